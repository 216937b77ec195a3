"""Scoring a frame that lacks channels. Its terms can only fall, so a dropout raises no alarm.

Over all values of one channel m, the least |z|^2 is what remains of z = W d once its part along
column m of W is removed. More gaps would take a factorisation for each component, so there are two
bounds instead. The entries of z before the second gap depend on no later channel. And for any v
that is 0 at the gaps, |z|^2 is at least (v'd)^2 / |u|^2, where W'u = v.
"""

from math import isnan
from typing import NamedTuple

from numba import float32, int32

from kernels.density import (
    Component,
    Mixture,
    W,
    cost,
    deviations,
    frame_score,
    group,
    group_count,
    lesser,
    mean,
    one_component,
    real_only,
    term,
    whiten,
    whole_term,
)
from kernels.elementary import HUGE, ONE, ZERO
from kernels.support.build import SIMD, inlined, max_channels, max_groups, outlined, rolled
from kernels.support.lanes import (
    Int,
    Real,
    component_lanes,
    every_lane,
    like,
    magnitude,
    rarely,
    where,
)
from kernels.support.memory import Pointer, scratch

_FAR = float32(1e12)  # deviations are clipped here, so that squares stay finite


class Gaps(NamedTuple):
    count: Int
    first: Int
    space: Pointer  # two rows of n, as `mark_gaps` or else `weigh_channels` leaves them


@inlined
def no_gaps(space: Pointer) -> Gaps:
    return Gaps(int32(0), int32(0), space)


@rolled
def mark_gaps(n: Int, y: Pointer, stride: Int, space: Pointer) -> tuple[Int, Int]:
    """Fills in 1 or 0: for each entry of z whether it counts, then for each of the gap's column."""
    count, first, counts, is_in_column = int32(0), int32(0), ONE, ZERO
    for j in range(n):
        if rarely(isnan(y[int32(j * stride)])):
            count, first = int32(count + 1), first if count else j
            counts = is_in_column = ONE if count == 1 else ZERO
        space[j], space[int32(n + j)] = counts, is_in_column
    return count, first


@inlined
def find_gaps(n: Int, y: Pointer, stride: Int, space: Pointer) -> Gaps:
    count, first = mark_gaps(n, y, stride, space)
    return Gaps(count, first, space)


@outlined
def weigh_channels(model: Mixture, y: Pointer, stride: Int, weights: Pointer) -> None:
    """v is these times d. A lone Gaussian may be in raw units, so its weights undo their scales."""
    gaussian = one_component(model, int32(0))
    for i in range(model.n):
        weights[i] = ONE
        if model.K == 1:  # a bound on the channel's standard deviation
            for j in range(i):
                weights[i] += abs(W(gaussian, i, j)) * weights[j]
            weights[i] /= W(gaussian, i, i)
    for j in range(model.n):
        weights[j] = ZERO if isnan(y[int32(j * stride)]) else ONE / (weights[j] * weights[j])


@inlined
def survey_gaps(model: Mixture, y: Pointer, stride: Int, space: Pointer, alone: bool) -> Gaps:
    """`alone` if no other test watches the channels, so that the second bound is needed."""
    gaps = find_gaps(model.n, y, stride, space)
    if alone and gaps.count > 1:
        weigh_channels(model, y, stride, space)
    return gaps


@rolled
def fill(model: Mixture, y: Pointer, filled: Pointer) -> None:
    """Any value will do for a gap, but one near the means rounds best."""
    for j in range(model.n):
        usual = mean(one_component(model, int32(0)), j)
        filled[j] = y[j]
        if rarely(not every_lane(magnitude(y[j] - usual) < _FAR)):
            far = where(y[j] < usual, usual - _FAR, where(y[j] > usual, usual + _FAR, usual))
            filled[j] = where(magnitude(y[j] - usual) < _FAR, y[j], far)


@inlined
def gap_column(component: Component, gaps: Gaps, i: Int) -> Real:
    return W(component, i, gaps.first) * gaps.space[int32(component.n + i)]


@inlined
def project(component: Component, gaps: Gaps, z: Pointer) -> None:
    along, length = like(z[0], ZERO), like(cost(component), ZERO)
    for i in range(component.n):
        w = gap_column(component, gaps, i)
        along, length = along + w * z[i], length + w * w
    share = along / length
    for i in range(component.n):
        z[i] = z[i] * gaps.space[i] - share * gap_column(component, gaps, i)


@inlined
def second_bound(component: Component, y: Pointer, weights: Pointer, v: Pointer) -> Real:
    deviations(component, y, v)
    product = length = like(v[0], ZERO)
    for j in range(component.n):
        d, v[j] = v[j], weights[j] * v[j]
        product = product + v[j] * d
    for i in range(int32(component.n - 1), int32(-1), int32(-1)):
        u = v[i] / W(component, i, i)
        for j in range(i):
            v[j] = v[j] - W(component, i, j) * u
        length = length + u * u
    return cost(component) + where(length == ZERO, ZERO, product * (product / length))


@inlined
def partial_term(component: Component, y: Pointer, gaps: Gaps, alone: bool, z: Pointer) -> Real:
    """For a y whose gaps, if any, have been filled. z is working space."""
    if alone and gaps.count > 1:
        return second_bound(component, y, gaps.space, z)
    if SIMD and not gaps.count:
        return whole_term(component, y, z)
    whiten(component, y, z)
    if gaps.count:
        project(component, gaps, z)
    return term(component, z)


@inlined
def score_frame(model: Mixture, y: Pointer, gaps: Gaps, alone: bool) -> tuple[Real, Int]:
    """s, and the nearest component."""
    terms, least = scratch(component_lanes(ZERO), max_groups()), component_lanes(HUGE)
    z, own = scratch(least, max_channels()), scratch(ZERO, max_channels())
    if model.K == 1:
        return partial_term(one_component(model, int32(0)), y, gaps, alone, own), int32(0)
    for g in range(group_count(model.K)):
        terms[g] = real_only(model, g, partial_term(group(model, g), y, gaps, alone, z))
        least = lesser(terms[g], least)
    return frame_score(model.K, terms, least)
