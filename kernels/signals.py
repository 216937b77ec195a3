"""What the bank tests: each channel's level, residual and step, and the root of the score s.

A signal that cannot be had in this frame is NaN.
"""

from typing import NamedTuple

from numba import int32

from kernels.density import HUGE, ZERO, Component, W, cost, least, mean, one_component
from kernels.elementary import rough_sqrt
from kernels.intake import NAN
from kernels.layout import (
    BOUNDS_WORDS,
    PREDICTOR_WORDS,
    SIGNAL_WORDS,
    SPANS,
    TEST_WORDS,
    WATCH_WORDS,
    Model,
    State,
    abi,
    as_lags,
    as_predictors,
    as_signals,
    has,
    row_words,
    signal_count,
)
from kernels.support.build import inlined, max_channels
from kernels.support.lanes import Int, Real, any_lane, like, where
from kernels.support.memory import Pointer, Record, as_floats, at, scratch

LEVEL, RESIDUAL, STEP, JOINT = range(4)  # signal i of channel j is at i n + j
INSTANT, FAST, SLOW = range(SPANS)


class Bank(NamedTuple):
    n: Int
    signal: Record
    tests: Pointer
    predictor: Record
    spreads: Pointer
    rows: Pointer  # in the state, as is the next
    lags: Record


@inlined
def open_bank(model: Model, state: State) -> Bank:
    n, count = model.n, signal_count(model.n)
    signals, rows = at(model.bounds, BOUNDS_WORDS * n), at(state.watch, WATCH_WORDS * n)
    tests = at(signals, SIGNAL_WORDS * count)
    predictors = at(tests, SPANS * TEST_WORDS * count)
    return Bank(
        n,
        as_signals(signals, count),
        tests,
        as_predictors(predictors, n),
        as_floats(at(predictors, PREDICTOR_WORDS * n)),
        as_floats(rows),
        as_lags(at(rows, SPANS * row_words(n)), n),
    )


@inlined
def row(bank: Bank, span: Int) -> Pointer:
    """Every signal, as it is or averaged."""
    return at(bank.rows, span * row_words(bank.n))


@inlined
def restart_bank(model: Model, state: State) -> None:
    bank = open_bank(model, state)
    for i in range(row_words(bank.n)):
        start = bank.signal.start[i] if i < signal_count(bank.n) else ZERO
        row(bank, INSTANT)[i] = start if i < signal_count(bank.n) else NAN
        row(bank, FAST)[i] = row(bank, SLOW)[i] = start
    for j in range(bank.n):
        bank.lags.lag_1[j] = bank.lags.lag_2[j] = NAN


@inlined
def residuals(component: Component, spreads: Pointer, y: Pointer, r: Pointer) -> None:
    """Each channel's distance from its mean given the others: W'W (y - mean), in its own σ."""
    d = scratch(y[0] - cost(component), max_channels())
    for j in range(component.n):
        d[j] = y[j] - mean(component, j)
    for i in range(component.n):
        z = W(component, i, 0) * d[0]
        for j in range(int32(1), int32(i + 1)):
            z = z + W(component, i, j) * d[j]
        for j in range(i):
            r[j] = r[j] + W(component, i, j) * z
        r[i] = W(component, i, i) * z
    for j in range(component.n):
        r[j] = r[j] * spreads[int32(j * component.K)]


@inlined
def block_residuals(model: Model, bank: Bank, y: Pointer, terms: Pointer, r: Pointer) -> None:
    """For frames in lanes, each under its own nearest component; the first, if two tie."""
    own, nearest = scratch(y[0], max_channels()), least(terms, model.K)
    for j in range(model.n):
        r[j] = like(nearest, NAN)
    for k in range(int32(model.K - 1), int32(-1), int32(-1)):
        if any_lane(terms[k] == nearest):
            residuals(one_component(model, k), at(bank.spreads, k), y, own)
            for j in range(model.n):
                r[j] = where(terms[k] == nearest, own[j], r[j])


@inlined
def take_signals(
    model: Model, bank: Bank, y: Pointer, r: Pointer, stride: Int, joint: Real
) -> None:
    """`stride` is the distance between one frame's values, in y and in r."""
    n, now, lags, predictor = bank.n, row(bank, INSTANT), bank.lags, bank.predictor
    for j in range(n):
        level = y[int32(j * stride)]
        residual = r[int32(j * stride)] if joint < HUGE else NAN  # an overflow spoils them all
        x = residual if has(model.header, abi.CONTEXT) else level
        predicted = predictor.lag_1[j] * lags.lag_1[j] + predictor.lag_2[j] * lags.lag_2[j]
        step = abs(x - (predicted + predictor.intercept[j]))
        # A jump predicts nothing, or it would count again in the next two frames.
        jumped = step > bank.signal.clip_high[int32(STEP * n + j)]
        lags.lag_1[j], lags.lag_2[j] = where(jumped, NAN, x), lags.lag_1[j]
        now[j], now[int32(RESIDUAL * n + j)], now[int32(STEP * n + j)] = level, residual, step
    now[int32(JOINT * n)] = rough_sqrt(joint) if joint > ZERO else joint - joint  # 0, or NaN


@inlined
def skip_stuck_steps(bank: Bank, state: State) -> None:
    """A stuck sensor is a fault of its own, and no longer a channel that is too quiet."""
    for j in range(bank.n):
        if state.history.repeats_left[j] == 0:
            row(bank, INSTANT)[int32(STEP * bank.n + j)] = NAN
