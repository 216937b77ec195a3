"""The score s = -ln f(y) of a Gaussian mixture.

Component k contributes the term t = c + |W (y - mean)|^2, where W is the inverse Cholesky
factor of twice its covariance, and s = -ln sum(exp(-t)). The costs c are shifted so that s >= 0.
"""

from typing import NamedTuple

from numba import float32, int32

from kernels.elementary import fixed_exp, log_fixed
from kernels.layout import Model, triangle
from kernels.support.build import COMPONENT_LANES, inlined, max_channels
from kernels.support.lanes import (
    Int,
    Real,
    first_lanes,
    lane_total,
    least_lane,
    like,
    where,
    wrap,
)
from kernels.support.memory import Pointer, as_floats, as_vectors, at, scratch

ZERO, ONE = float32(0), float32(1)
HUGE = float32(3e38)  # stands for a term that overflowed


class Mixture(NamedTuple):
    """The part of a `Model` that a density needs. A context has one of its own."""

    mixture: Pointer
    n: Int
    K: Int


class Component(NamedTuple):
    """One component or, if `values` loads vectors, a group of neighbours with one to a lane."""

    values: Pointer
    n: Int
    K: Int


@inlined
def one_component(model: Model | Mixture, k: Int) -> Component:
    return Component(at(model.mixture, k), model.n, model.K)


@inlined
def group(model: Model | Mixture, g: Int) -> Component:
    return Component(as_vectors(at(model.mixture, g * COMPONENT_LANES)), model.n, model.K)


@inlined
def group_count(model: Model | Mixture) -> Int:
    return int32((model.K + (COMPONENT_LANES - 1)) // COMPONENT_LANES)


@inlined
def real_only(model: Model | Mixture, g: Int, terms: Real) -> Real:
    """The last group's spare lanes hold no component: give them no weight."""
    return where(first_lanes(terms, model.K - g * COMPONENT_LANES), terms, HUGE)


@inlined
def cost(component: Component) -> Real:
    return component.values[0]


@inlined
def mean(component: Component, j: Int) -> Real:
    return component.values[int32((1 + j) * component.K)]


@inlined
def W(component: Component, i: Int, j: Int) -> Real:
    row = 1 + component.n + triangle(i)
    return component.values[int32((row + j) * component.K)]


@inlined
def term(component: Component, y: Pointer) -> Real:
    """c + |W (y - mean)|^2."""
    d = scratch(y[0] - cost(component), max_channels())
    for j in range(component.n):
        d[j] = y[j] - mean(component, j)
    total = like(d[0], cost(component))
    for i in range(component.n):
        z = W(component, i, 0) * d[0]
        for j in range(int32(1), int32(i + 1)):
            z = z + W(component, i, j) * d[j]
        total = total + z * z
    return total


@inlined
def lesser(a: Real, b: Real) -> Real:
    """The smaller of the two, or b if a is NaN."""
    return where(a < b, a, b)


@inlined
def greater(a: Real, b: Real) -> Real:
    """The larger of the two, or b if a is NaN."""
    return where(a > b, a, b)


@inlined
def clip(x: Real, low: Real, high: Real) -> Real:
    return lesser(greater(x, low), high)


@inlined
def least(terms: Pointer, count: Int) -> Real:
    result = like(terms[0], HUGE)
    for k in range(count):
        result = lesser(terms[k], result)
    return result


@inlined
def weight(terms: Pointer, count: Int, nearest: Real) -> Int:
    """sum(exp(nearest - t)), in fixed point."""
    total = like(terms[0], int32(0))
    for k in range(count):
        total = wrap(total + fixed_exp(terms[k] - nearest))
    return total


@inlined
def frame_score(model: Model | Mixture, terms: Pointer) -> Real:
    """s of one frame, from its terms: a component to a lane."""
    if model.K == 1:
        return as_floats(terms)[0]
    nearest = least_lane(least(terms, group_count(model)))
    return nearest - log_fixed(lane_total(weight(terms, group_count(model), nearest)))


@inlined
def block_scores(model: Model | Mixture, terms: Pointer) -> Real:
    """s of a block of frames, from their terms: a frame to a lane."""
    if model.K == 1:
        return terms[0]
    nearest = least(terms, model.K)
    return nearest - log_fixed(weight(terms, model.K, nearest))
