"""The score s = -ln f(y) of a Gaussian mixture.

Component k contributes the term t = c + |W (y - mean)|^2, where W is the inverse Cholesky
factor of twice its covariance, and s = -ln sum(exp(-t)). The costs c are shifted so that s >= 0.
"""

from typing import NamedTuple

from numba import int32

from kernels.elementary import HUGE, NEGLIGIBLE, fixed_exp, log_fixed
from kernels.layout import Model, triangle
from kernels.support.build import COMPONENT_LANES, SIMD, inlined, rolled
from kernels.support.lanes import (
    Int,
    Real,
    any_lane,
    bits,
    first_lanes,
    lane_numbers,
    lane_total,
    least_lane,
    like,
    lowest_word,
    where,
    wrap,
)
from kernels.support.memory import Pointer, anchored, as_vectors, at, pick


class Mixture(NamedTuple):
    """The part of a `Model` that a density needs. A context has one of its own."""

    mixture: Pointer
    n: Int
    K: Int


class Component(NamedTuple):
    """One component or, if `values` loads vectors, a group of neighbours with one to a lane.

    Or else, for frames in lanes, the one that `chosen` numbers in each.
    """

    values: Pointer
    n: Int
    K: Int
    chosen: Int = None


@inlined
def mixture_of(model: Model) -> Mixture:
    return Mixture(model.mixture, model.n, model.K)


@inlined
def values_of(model: Mixture, k: Int) -> Pointer:
    return anchored(at(model.mixture, k), (triangle(model.n + 1) >> 1) * model.K)


@inlined
def one_component(model: Mixture, k: Int) -> Component:
    return Component(values_of(model, k), model.n, model.K, None)


@inlined
def group(model: Mixture, g: Int) -> Component:
    return Component(as_vectors(values_of(model, g * COMPONENT_LANES)), model.n, model.K, None)


@inlined
def group_count(K: Int) -> Int:
    return int32((K + (COMPONENT_LANES - 1)) // COMPONENT_LANES)


@inlined
def real_only(model: Mixture, g: Int, terms: Real) -> Real:
    """The last group's spare lanes hold no component: give them no weight."""
    return where(first_lanes(terms, model.K - g * COMPONENT_LANES), terms, HUGE)


@inlined
def entry(component: Component, row: Int) -> Real:
    return pick(component.values, row * component.K, component.K, component.chosen)


@inlined
def cost(component: Component) -> Real:
    return entry(component, int32(0))


@inlined
def mean(component: Component, j: Int) -> Real:
    return entry(component, int32(1 + j))


@inlined
def W(component: Component, i: Int, j: Int) -> Real:
    return entry(component, 1 + component.n + triangle(i) + j)


@inlined
def deviations(component: Component, y: Pointer, d: Pointer) -> None:
    for j in range(component.n):
        d[j] = y[j] - mean(component, j)


@inlined
def whitened(component: Component, d: Pointer, i: Int) -> Real:
    """Entry i of z = W d."""
    z = W(component, i, 0) * d[0]
    for j in range(int32(1), int32(i + 1)):
        z = z + W(component, i, j) * d[j]
    return z


@inlined
def whiten(component: Component, y: Pointer, z: Pointer) -> None:
    """z = W (y - mean)."""
    deviations(component, y, z)
    for i in range(int32(component.n - 1), int32(-1), int32(-1)):
        z[i] = whitened(component, z, i)


@inlined
def term(component: Component, z: Pointer) -> Real:
    """c + |z|^2."""
    total = like(z[0], cost(component))
    for i in range(component.n):
        total = total + z[i] * z[i]
    return total


@inlined
def whole_term(component: Component, y: Pointer, d: Pointer) -> Real:
    """The same from y, without keeping z. d is working space."""
    deviations(component, y, d)
    total = like(d[0], cost(component))
    for i in range(component.n):
        z = whitened(component, d, i)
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
def weigh(terms: Pointer, count: Int, nearest: Real, step: Int) -> tuple[Int, Int]:
    """sum(exp(nearest - t)) in fixed point, and `step` times the first place of the nearest."""
    total, place = like(terms[0], int32(0)), like(terms[0], int32(count * step))
    for k in range(int32(count - 1), int32(-1), int32(-1)):
        excess = terms[k] - nearest
        if SIMD or any_lane(excess < NEGLIGIBLE):
            total = wrap(total + fixed_exp(excess))
            place = where(bits(excess) == int32(0), int32(k * step), place)
    return total, place


@rolled
def frame_score(K: Int, terms: Pointer, least: Real) -> tuple[Real, Int]:
    """s of one frame and its nearest component, from its terms and their least in each lane."""
    nearest = least_lane(least)
    total, place = weigh(terms, group_count(K), nearest, int32(COMPONENT_LANES))
    k = lowest_word(wrap(place + lane_numbers(place)))
    return nearest - log_fixed(lane_total(total)), min(k, int32(K - 1))


@inlined
def block_scores(model: Mixture, terms: Pointer, nearest: Real) -> tuple[Real, Int]:
    """The same of a block of frames, from their terms: a frame to a lane."""
    if model.K == 1:
        return terms[0], like(terms[0], int32(0))
    total, k = weigh(terms, model.K, nearest, int32(1))
    return nearest - log_fixed(total), where(k == model.K, int32(model.K - 1), k)
