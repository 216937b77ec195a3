"""What the bank tests: each channel's level, residual and step, and the root of the score s.

A signal that cannot be had in this frame is NaN.
"""

from typing import NamedTuple

from numba import int32

from kernels.density import Component, W, whiten
from kernels.elementary import HUGE, ZERO, rough_sqrt
from kernels.intake import NAN
from kernels.layout import (
    BOUNDS_WORDS,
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
    has_steps,
    open_state,
    predictor_words,
    row_words,
    signal_count,
)
from kernels.support.build import inlined, max_channels, may_lose_nan, outlined, rolled
from kernels.support.lanes import (
    Int,
    Real,
    any_lane,
    every_lane,
    lane_count,
    last_lane,
    magnitude,
    preceding,
    rarely,
    where,
)
from kernels.support.memory import Pointer, Record, anchored, as_floats, at, pick, scratch

LEVEL, RESIDUAL, STEP = range(3)  # signal i of channel j is at i n + j, and the joint one last
INSTANT, FAST, SLOW = range(SPANS)


class Bank(NamedTuple):
    n: Int
    count: Int  # of signals
    signal: Record
    tests: Pointer
    predictor: Record
    spreads: Pointer
    rows: Pointer  # in the state, as is the next
    lags: Record


@inlined
def open_bank(model: Model, state: State, first: Int = 0) -> Bank:
    """Its columns start at the signal, or the channel, `first`."""
    n, count = model.n, signal_count(model.header, model.n)
    signals = at(model.bounds, BOUNDS_WORDS * n + first)
    signals = anchored(signals, (SIGNAL_WORDS + SPANS * TEST_WORDS) // 2 * count)
    tests, rows = at(signals, SIGNAL_WORDS * count), at(state.watch, WATCH_WORDS * n + first)
    predictors = at(tests, SPANS * TEST_WORDS * count)
    return Bank(
        n,
        count,
        as_signals(signals, count),
        tests,
        as_predictors(predictors, n),
        as_floats(at(predictors, predictor_words(model.header, n))),
        as_floats(rows),
        as_lags(at(rows, SPANS * row_words(count)), n),
    )


@inlined
def joint_signal(model: Model) -> Int:
    return int32(signal_count(model.header, model.n) - 1)


@inlined
def row(bank: Bank, span: Int) -> Pointer:
    """Every signal, as it is or averaged."""
    return at(bank.rows, span * row_words(bank.count))


@inlined
def restart_bank(model: Model, state: State) -> None:
    bank = open_bank(model, state)
    for i in range(row_words(bank.count)):
        start = bank.signal.start[i] if i < bank.count else ZERO
        row(bank, INSTANT)[i] = start if i < bank.count else NAN
        row(bank, FAST)[i] = row(bank, SLOW)[i] = start
    for j in range(bank.n if has_steps(model.header) else int32(0)):
        bank.lags.lag_1[j] = bank.lags.lag_2[j] = NAN


@inlined
def residuals(component: Component, spreads: Pointer, y: Pointer, r: Pointer) -> None:
    """Each channel's distance from its mean given the others: W'W (y - mean), in its own σ."""
    z = scratch(y[0], max_channels())
    whiten(component, y, z)
    for i in range(component.n):  # row by row, as W is stored
        whitened, z[i] = z[i], W(component, i, i) * z[i]
        for j in range(i):
            z[j] = z[j] + W(component, i, j) * whitened
    for j in range(component.n):
        z[j] = z[j] * pick(spreads, int32(j * component.K), component.K, component.chosen)
    for j in range(component.n):
        r[j] = z[j]


@rolled
def take_signals(words: Pointer, y: Pointer, joint: Real, is_whole: bool, now: Pointer) -> None:
    """Fills in `now`, which has the residuals. They count only if the frame `is_whole`."""
    model, state = open_state(words)
    n = model.n
    has_residuals = is_whole & (joint < HUGE)  # an overflow spoils them all
    if not every_lane(has_residuals):
        for j in range(int32(RESIDUAL * n), int32(STEP * n)):
            now[j] = where(has_residuals, now[j], NAN)
    stepping = int32(RESIDUAL * n if has(model.header, abi.CONTEXT) else LEVEL)
    for j in range(n):
        now[j] = y[j]
        if has_steps(model.header):
            take_steps(open_bank(model, state, j), now[int32(stepping + j)], at(now, STEP * n + j))
    now[joint_signal(model)] = where(
        joint > ZERO, rough_sqrt(joint), where(joint != joint, NAN, ZERO)
    )


@inlined
def take_steps(bank: Bank, x: Real, step: Pointer) -> None:
    """Of the bank's first channel. A jump predicts nothing, or it would count in the next two."""
    lags, predictor = bank.lags, bank.predictor
    lag_1 = preceding(x, lags.lag_1[0])
    lag_2 = preceding(lag_1, lags.lag_2[0])
    predicted = predictor.lag_1[0] * lag_1 + predictor.lag_2[0] * lag_2
    step[0] = magnitude(x - (predicted + predictor.intercept[0]))
    if may_lose_nan():
        step[0] = where((x != x) | (lag_1 != lag_1) | (lag_2 != lag_2), NAN, step[0])
    lags.lag_1[0], lags.lag_2[0] = last_lane(x), last_lane(lag_1)
    jump = bank.signal.clip_high[int32(STEP * bank.n)]
    if rarely(any_lane(step[0] > jump)):
        steps, blind = as_floats(step), int32(0)  # frames that the latest jump leaves unpredicted
        for i in range(lane_count(x)):
            if blind:
                steps[i], blind = NAN, int32(blind - 1)
            elif steps[i] > jump:
                blind = int32(2)
        if blind:
            (lags.lag_1 if blind == 2 else lags.lag_2)[0] = NAN


@outlined
def skip_stuck_steps(words: Pointer) -> None:
    """A stuck sensor is a fault of its own, and no longer a channel that is too quiet."""
    model, state = open_state(words)
    bank = open_bank(model, state)
    for j in range(bank.n):
        if state.history.repeats_left[j] == 0:
            row(bank, INSTANT)[int32(STEP * bank.n + j)] = NAN
