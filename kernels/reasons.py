"""Which channel the bank's evidence is against, and why."""

from math import isnan

from numba import float32, int32

from kernels.bank import tests_of
from kernels.density import greater, mean, mixture_of, one_component
from kernels.elementary import HUGE, ONE, ZERO
from kernels.layout import (
    Model,
    State,
    abi,
    as_bounds,
    as_front_end,
    front_end_of,
    has,
    has_steps,
    open_state,
)
from kernels.signals import INSTANT, RESIDUAL, SLOW, STEP, joint_signal, open_bank, row
from kernels.support.build import inlined, outlined
from kernels.support.lanes import Int, Real
from kernels.support.memory import Pointer, at

# Signals echo each other: an offset also moves the residual and the step. One of those names the
# fault in place of the plainer signal only if it is this much stronger.
_CLEARLY = float32(4)
_MOMENT = float32(2)  # spreads, of 2 σ each: a band that is further out is named before any moment


@outlined
def excess_of(words: Pointer, span: Int, i: Int) -> Real:
    """Negative on the low side."""
    model, state = open_state(words)
    bank = open_bank(model, state, i)
    x, test = row(bank, span)[0], tests_of(bank, span)
    if x < test.low[0]:
        return (x - test.low[0]) * test.low_gain[0]
    return greater((x - test.high[0]) * test.high_gain[0], ZERO) if x > test.high[0] else ZERO


@outlined
def blame_by_tests(words: Pointer, excesses: Pointer) -> Int:
    """The channel with the most excess, with its reason, unless it is mostly the joint test's."""
    model, state = open_state(words)
    if is_far_from_all(model, state, excesses):
        return furthest_band(model, state)
    n, blamed, most = model.n, int32(-1), ZERO
    front, feature = as_front_end(front_end_of(model)), int32(0)
    for j in range(n):
        total = excesses[j] + excesses[int32(RESIDUAL * n + j)]
        if has_steps(model.header):
            total += excesses[int32(STEP * n + j)]
        else:  # a band that is past its limit says more than the moments, which follow it
            total = total if feature < front.bands else min(total, ONE)
            feature = int32(feature + 1 if feature + 1 < front.features else 0)
        if total > most:
            blamed, most = j, total
    if blamed < 0 or most < min(ONE, excesses[joint_signal(model)]):
        return most_unexpected(model, state)
    if has_steps(model.header):
        state.reason[blamed] = reason(words, excesses, n, blamed)
    else:  # a band that is too strong for its speed shows only in its residual
        residual = int32(RESIDUAL * n + blamed)
        is_level = excesses[blamed] >= min(ONE, excesses[residual] / _CLEARLY)
        is_too_low = is_low(words, blamed if is_level else residual)
        state.reason[blamed] = abi.TOO_LOW if is_too_low else abi.TOO_HIGH
    if state.reason[blamed] == abi.OUT_OF_LINE:
        open_bank(model, state).lags.partner[blamed] = partner(
            at(excesses, RESIDUAL * n), n, blamed
        )
    return blamed


@inlined
def is_far_from_all(model: Model, state: State, excesses: Pointer) -> bool:
    """Of a machine's speeds. The densest component is then the broadest and not the right one, so
    the residuals say nothing of the cause."""
    return (
        not has_steps(model.header)
        and not has(model.header, abi.CONTEXT)
        and model.K > 1
        and excess_of(state.words, int32(INSTANT), joint_signal(model)) >= ONE
    )


@inlined
def furthest_band(model: Model, state: State) -> Int:
    """In its own σ, from the speed that most of the frame agrees with."""
    bank, mixture = open_bank(model, state), mixture_of(model)
    y, nearest, least = row(bank, INSTANT), int32(0), HUGE
    for k in range(model.K):
        distance = ZERO
        for j in range(model.n):
            if not isnan(y[j]):
                distance += abs(y[j] - mean(one_component(mixture, k), j))
        if distance < least:
            nearest, least = k, distance
    front, feature = as_front_end(front_end_of(model)), int32(0)
    blamed, most = int32(0), ZERO
    for j in range(model.n):
        spread = bank.spreads[int32(j * model.K + nearest)]
        deviation = (y[j] - mean(one_component(mixture, nearest), j)) / spread
        if feature >= front.bands and abs(deviation) > _MOMENT:
            deviation = _MOMENT if deviation > ZERO else -_MOMENT
        feature = int32(feature + 1 if feature + 1 < front.features else 0)
        if not isnan(y[j]) and abs(deviation) > abs(most):
            blamed, most = j, deviation
    state.reason[blamed] = abi.TOO_LOW if most < ZERO else abi.TOO_HIGH
    return blamed


@inlined
def most_unexpected(model: Model, state: State) -> Int:
    """By its residual or, in a frame without those, its level."""
    signals, role = row(open_bank(model, state), INSTANT), as_bounds(model.bounds, model.n).role
    if not isnan(signals[int32(RESIDUAL * model.n)]):
        signals = at(signals, RESIDUAL * model.n)
    blamed, most = int32(0), float32(-1)
    for j in range(model.n):
        if abs(signals[j]) > most and not role[j] & abi.ROLE_CONTEXT:
            blamed, most = j, abs(signals[j])
    state.reason[blamed] = abi.TOO_LOW if signals[blamed] < ZERO else abi.TOO_HIGH
    return blamed


@inlined
def reason(words: Pointer, excesses: Pointer, n: Int, level: Int) -> Int:
    """`level` is the place of the channel's first signal."""
    residual, step = int32(RESIDUAL * n + level), int32(STEP * n + level)
    shift = max(
        abs(excess_of(words, int32(SLOW), level)), abs(excess_of(words, int32(SLOW), residual))
    )
    roughness = abs(excess_of(words, int32(SLOW), step))
    if roughness < max(ONE, _CLEARLY * shift):
        if abs(excess_of(words, int32(INSTANT), step)) >= ONE and shift < ONE:
            return abi.SPIKE
        if excesses[level] >= min(ONE, max(excesses[residual], excesses[step]) / _CLEARLY):
            return abi.TOO_LOW if is_low(words, level) else abi.TOO_HIGH
        if excesses[residual] >= excesses[step]:
            return abi.OUT_OF_LINE
    if is_low(words, step):
        return abi.TOO_QUIET
    return abi.NOISY if roughness > ZERO else abi.SPIKE


@outlined
def is_low(words: Pointer, i: Int) -> bool:
    """By the quickest of its tests that it fails."""
    for span in range(int32(SLOW + 1)):
        size = excess_of(words, span, i)
        if size != ZERO:
            return size < ZERO
    return False


@inlined
def partner(residuals: Pointer, n: Int, blamed: Int) -> Int:
    """Two channels that disagree both have a large excess in their residuals."""
    other, most = int32(-1), residuals[blamed] / _CLEARLY
    for j in range(n):
        if j != blamed and residuals[j] > most:
            other, most = j, residuals[j]
    return other
