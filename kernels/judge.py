"""The path of a frame, from readings to a verdict."""

from math import isnan

from numba import int32, uint32

from kernels.alarm import write_verdict
from kernels.bank import run_tests
from kernels.blame import blame_by_density
from kernels.bounds import (
    Breach,
    is_unwatched,
    open_channel,
    watch_reading,
    with_breach,
)
from kernels.context import context_score
from kernels.density import greater, lesser, mixture_of, one_component
from kernels.elementary import HUGE, ZERO
from kernels.intake import (
    DEAD,
    EMPTY,
    UNFAMILIAR,
    UNSCORED,
    is_missing,
    scaled,
    take_reading,
    take_run,
)
from kernels.keys import key_of
from kernels.kinds import has_density, judge_without_density
from kernels.layout import (
    ROW_ALIGNMENT,
    Model,
    State,
    abi,
    as_verdict,
    built_with,
    has,
    has_steps,
    is_kind,
    open_state,
)
from kernels.projection import Gaps, fill, no_gaps, score_frame, survey_gaps
from kernels.reasons import blame_by_tests
from kernels.signals import (
    INSTANT,
    RESIDUAL,
    joint_signal,
    open_bank,
    residuals,
    row,
    skip_stuck_steps,
    take_signals,
)
from kernels.support.build import SIMD, inlined, max_channels, rolled
from kernels.support.lanes import Int, Real, bits
from kernels.support.memory import Pointer, at, scratch
from kernels.window import slide


@inlined
def judge_frame(model: Model, state: State, frame: Pointer, out: Pointer) -> None:
    y, space = scratch(ZERO, max_channels()), scratch(ZERO, 3 * max_channels() + ROW_ALIGNMENT)
    faults, breach = take_frame(model, state, frame, y)
    if not has_density(model, state):
        judge_without_density(model, state, y, faults, breach, out)
        return
    as_verdict(out).score, k, gaps = score_density(model, y, faults, space)
    if is_kind(model.header, abi.BANK):
        faults = sense_frame(model, state, y, k, faults, out)
        key = tested_key(state.words, space)
    else:
        key = density_key(state, y, k, gaps, out)
    write_verdict(
        model, state, y, faults, slide(model, state, with_breach(state, key, breach)), out
    )


@inlined
def take_frame(model: Model, state: State, frame: Pointer, y: Pointer) -> tuple[Int, Breach]:
    if (SIMD or not built_with(abi.BOUNDS)) and take_plain_frame(model, state, frame, y):
        return int32(0), Breach(int32(0), abi.NONE)
    return take_any_frame(state.words, frame, y)


@inlined
def take_plain_frame(model: Model, state: State, frame: Pointer, y: Pointer) -> bool:
    """A shortcut with one branch, for a frame in which no channel needs watching."""
    is_plain = True
    for j in range(model.n):
        y[j] = scaled(model, j, frame[j])
        is_plain &= (not is_missing(model, j, frame[j])) & (
            state.history.repeats_left[j] > uint32(1)
        )
    for j in range(model.n if has(model.header, abi.BOUNDS) else int32(0)):
        bounds, watch = open_channel(model, state, j)
        is_plain &= is_unwatched(bounds, watch, y[j])
    if not is_plain:
        return False
    for j in range(model.n):
        take_run(model, state, j, at(frame, j), int32(1))
    return True


@rolled
def take_any_frame(words: Pointer, frame: Pointer, y: Pointer) -> tuple[Int, Breach]:
    model, state = open_state(words)
    faults, breach = int32(EMPTY), Breach(int32(0), abi.NONE)
    for j in range(model.n):
        y[j], faults = take_reading(model, state, j, frame[j], faults)
    for j in range(model.n if has(model.header, abi.BOUNDS) else int32(0)):
        faults, breach = watch_reading(model, state, j, at(y, j), faults, breach)
    return faults, breach


@inlined
def score_density(model: Model, y: Pointer, faults: Int, space: Pointer) -> tuple[Real, Int, Gaps]:
    """s, the nearest component, and the gaps, which `space` holds."""
    scored = at(space, 2 * model.n)
    mixture, alone = mixture_of(model), not is_kind(model.header, abi.BANK)
    gaps = no_gaps(space)
    if SIMD and not faults & UNSCORED:  # with room for it, a copy of the loop that tests no gaps
        score, k = score_frame(mixture, y, gaps, alone)
        return score, k, gaps
    if faults & UNSCORED:
        gaps = survey_gaps(mixture, y, int32(1), space, alone)
        fill(mixture, y, scored)
    else:
        for j in range(model.n):
            scored[j] = y[j]
    score, k = score_frame(mixture, scored, gaps, alone)
    return score, k, gaps


@inlined
def sense_frame(model: Model, state: State, y: Pointer, k: Int, faults: Int, out: Pointer) -> Int:
    """Takes the bank's signals, and returns the frame's fault flags."""
    bank, joint = open_bank(model, state), bounded(as_verdict(out).score)
    now, as_verdict(out).score = row(bank, INSTANT), joint
    if has(model.header, abi.CONTEXT):
        explained = context_score(state.words, y, int32(1), isnan(now[joint_signal(model)]))
        if isnan(explained):
            joint, faults = explained, int32(faults | UNFAMILIAR)
        else:
            joint -= explained
    is_whole = faults & UNSCORED == 0  # given fewer channels, a residual could grow
    if is_whole:
        residuals(
            one_component(mixture_of(model), k), at(bank.spreads, k), y, at(now, RESIDUAL * model.n)
        )
    take_signals(state.words, y, joint, is_whole, now)
    if faults & DEAD and has_steps(model.header):
        skip_stuck_steps(state.words)
    return faults


@inlined
def bounded(score: Real) -> Real:
    """Rounding can take a score below 0, and an overflow makes it NaN."""
    return greater(lesser(score, HUGE), ZERO)


@inlined
def tested_key(words: Pointer, excesses: Pointer) -> Int:
    """Of the signals just taken. `excesses` is working space."""
    score = run_tests(words, excesses)
    if uint32(bits(score)) < open_state(words)[1].status.blame_from:
        return key_of(score)
    return int32(key_of(score) | blame_by_tests(words, excesses))


@inlined
def density_key(state: State, y: Pointer, k: Int, gaps: Gaps, out: Pointer) -> Int:
    """Unsigned, a NaN or a negative score is large too."""
    verdict = as_verdict(out)
    if uint32(bits(verdict.score)) >= state.status.blame_from:
        verdict.score = bounded(verdict.score)
        if verdict.score > ZERO:
            blamed = blame_by_density(state.words, y, k, gaps)
            return int32(key_of(verdict.score) | blamed)
    return key_of(verdict.score)
