"""Missing channels and blame, which are the same projection.

Over all values of channel j, the least |z|^2 is what remains of z = W (y - mean) once its part
along column j of W is removed. Scoring a frame at that most favourable value can only lower s,
so a dropout cannot raise an alarm. The part removed is channel j's share of the blame.
"""

from math import isnan

from numba import float32, int32

from kernels.density import (
    HUGE,
    ZERO,
    Component,
    Mixture,
    W,
    cost,
    group,
    group_count,
    mean,
    one_component,
    real_only,
)
from kernels.layout import abi, as_bounds, has, open_state
from kernels.support.build import inlined, max_channels, outlined
from kernels.support.lanes import Int, Real, like
from kernels.support.memory import Pointer, at, scratch

_FAR = float32(1e9)  # blame clips deviations here, so that its squares stay finite


@outlined
def dot(a: Pointer, b: Pointer, n: Int) -> Real:
    total = like(a[0], ZERO)
    for i in range(n):
        total = total + a[i] * b[i]
    return total


@outlined
def remove_along(vector: Pointer, direction: Pointer, n: Int) -> None:
    amount = dot(vector, direction, n) / dot(direction, direction, n)
    for i in range(n):
        vector[i] = vector[i] - amount * direction[i]


@outlined
def next_direction(component: Component, j: Int, basis: Pointer, found: Int) -> Pointer:
    """Column j of W, made orthogonal to the `found` directions before it (Gram-Schmidt)."""
    n = component.n
    direction = at(basis, found * n)
    for i in range(n):
        direction[i] = W(component, i, j) if i >= j else like(cost(component), ZERO)
    for earlier in range(found):
        remove_along(direction, at(basis, earlier * n), n)
    return direction


@outlined
def whiten(component: Component, y: Pointer, z: Pointer) -> None:
    """z = W (y - mean), with each missing channel at its mean."""
    n = component.n
    for i in range(n):
        z[i] = like(cost(component), ZERO)
    for j in range(n):
        if not isnan(y[j]):
            d = y[j] - mean(component, j)
            for i in range(j, n):
                z[i] = z[i] + W(component, i, j) * d


@inlined
def residual(component: Component, y: Pointer, z: Pointer, basis: Pointer) -> Int:
    """Sets z to W (y - mean), less its part along the missing channels. Returns their count."""
    whiten(component, y, z)
    missing = int32(0)
    for j in range(component.n):
        if isnan(y[j]):
            remove_along(z, next_direction(component, j, basis, missing), component.n)
            missing = int32(missing + 1)
    return missing


@outlined
def partial_terms(model: Mixture, y: Pointer, terms: Pointer) -> None:
    """Each component's term for a frame in which some y are NaN."""
    z = scratch(terms[0], max_channels())
    basis = scratch(terms[0], max_channels() * max_channels())
    for g in range(group_count(model)):
        components = group(model, g)
        residual(components, y, z, basis)
        terms[g] = real_only(model, g, cost(components) + dot(z, z, model.n))


@inlined
def nearest_component(terms: Pointer, stride: Int, K: Int) -> Int:
    nearest, least = int32(0), HUGE
    for k in range(K):
        if terms[int32(k * stride)] < least:
            nearest, least = k, terms[int32(k * stride)]
    return nearest


@inlined
def blame(words: Pointer, y: Pointer, terms: Pointer, stride: Int) -> Int:
    """The channel whose removal would most lower the nearest component's term, with its reason.

    `stride` is the distance between one frame's values, in y and in `terms`.
    """
    clipped = scratch(ZERO, max_channels())
    z = scratch(ZERO, max_channels())
    basis = scratch(ZERO, max_channels() * max_channels())
    model, state = open_state(words)
    n = model.n
    component = one_component(model, nearest_component(terms, stride, model.K))
    for j in range(n):
        d = y[int32(j * stride)] - mean(component, j)
        clipped[j] = mean(component, j) + (_FAR if d > _FAR else -_FAR if d < -_FAR else d)
    missing = residual(component, clipped, z, basis)
    blamed, largest, reason = int32(0), float32(-1), abi.TOO_HIGH
    for j in range(n):
        context = (
            has(model.header, abi.CONTEXT) and as_bounds(model.bounds, n).role[j] & abi.ROLE_CONTEXT
        )
        if not (isnan(clipped[j]) or context):
            direction = next_direction(component, j, basis, missing)
            along = dot(z, direction, n)
            share = along * (along / dot(direction, direction, n))
            if share > largest:
                blamed, largest, reason = j, share, abi.TOO_LOW if along < ZERO else abi.TOO_HIGH
    state.reason[blamed] = reason
    return blamed
