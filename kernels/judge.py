"""The path of a frame, and of a block of frames, from readings to verdicts.

The density keeps no state, so a block takes it in lanes.
"""

from math import isnan

from numba import int32, uint32

from kernels.alarm import write_calm_verdict, write_verdict
from kernels.bank import run_tests
from kernels.bounds import Breach, from_baseline, is_quiet, watch_frame, with_breach
from kernels.context import context_score
from kernels.density import (
    HUGE,
    ZERO,
    Mixture,
    block_scores,
    frame_score,
    greater,
    group,
    group_count,
    lesser,
    one_component,
    real_only,
    term,
)
from kernels.intake import (
    DEAD,
    NAN,
    UNFAMILIAR,
    UNSCORED,
    standardise,
    take_irregular,
    take_regular,
)
from kernels.keys import key_of
from kernels.kinds import has_density, judge_without_density
from kernels.layout import (
    STATUS_WORDS,
    VERDICT_WORDS,
    Model,
    State,
    abi,
    as_bounds,
    as_status,
    as_verdict,
    as_watch,
    has,
    open_state,
)
from kernels.projection import blame, nearest_component, partial_terms
from kernels.reasons import blame_by_tests
from kernels.signals import block_residuals, open_bank, residuals, skip_stuck_steps, take_signals
from kernels.support.build import (
    FRAME_LANES,
    inlined,
    max_channels,
    max_components,
    max_groups,
    outlined,
)
from kernels.support.lanes import Int, Real, bits, component_lanes, highest_word, like
from kernels.support.memory import Pointer, as_floats, at, copy_words, gather, scratch
from kernels.window import slide


@inlined
def judge_frame(model: Model, state: State, frame: Pointer, out: Pointer) -> None:
    y, terms = scratch(ZERO, max_channels()), scratch(component_lanes(ZERO), max_groups())
    for j in range(model.n):
        y[j] = standardise(model, j, frame[j])
    faults, breach = int32(0), Breach(int32(0), abi.NONE)
    if not take_regular(model, state, frame, y):
        faults = take_irregular(state.words, frame, y)
    if has(model.header, abi.BOUNDS):
        breach, unscored = watch_frame(model, state, y)
        faults = int32(faults | UNSCORED) if unscored else faults
    if not has_density(model, state):
        judge_without_density(model, state, y, faults, breach, out)
        return

    if faults & UNSCORED:
        partial_terms(Mixture(model.mixture, model.n, model.K), y, terms)
    elif model.K == 1:
        terms[0] = like(terms[0], term(one_component(model, 0), y))
    else:
        for g in range(group_count(model)):
            terms[g] = real_only(model, g, term(group(model, g), y))
    score = as_verdict(out).score = frame_score(model, terms)
    if has(model.header, abi.BANK):
        score, faults = test_frame(model, state, y, as_floats(terms), faults, out)
    key = with_breach(state, keyed(state, score, y, as_floats(terms), int32(1), out), breach)
    write_verdict(model, state, y, faults, slide(model, state, key), out)


@inlined
def test_frame(
    model: Model, state: State, y: Pointer, terms: Pointer, faults: Int, out: Pointer
) -> tuple[Real, Int]:
    """The bank's score, and the frame's fault flags."""
    r, bank, joint = scratch(ZERO, max_channels()), open_bank(model, state), bounded_score(out)
    if has(model.header, abi.CONTEXT):
        joint -= context_score(state.words, y)
        faults = int32(faults | UNFAMILIAR) if isnan(joint) else faults
    if faults & UNSCORED:  # given fewer channels, a residual could grow
        for j in range(model.n):
            r[j] = NAN
    else:
        k = nearest_component(terms, int32(1), model.K)
        residuals(one_component(model, k), at(bank.spreads, k), y, r)
    take_signals(model, bank, y, r, int32(1), joint)
    if faults & DEAD:
        skip_stuck_steps(bank, state)
    return run_tests(bank), faults


@inlined
def judge_block(model: Model, state: State, frames: Pointer, out: Pointer) -> bool:
    """FRAME_LANES consecutive frames, if they are all regular; else does nothing."""
    lanes, stride = gather(frames, 0), int32(FRAME_LANES)
    y, terms = scratch(lanes, max_channels()), scratch(lanes, max_components())
    r, scores = scratch(lanes, max_channels()), scratch(lanes, 1)
    if not has_density(model, state) or has(model.header, abi.CONTEXT):
        return False
    for j in range(model.n):
        y[j] = standardise(model, j, gather(at(frames, j), model.n))
    if not take_block(model, state, frames, y):
        return False
    for k in range(model.K):
        terms[k] = term(one_component(model, k), y)
    scores[0] = block_scores(model, terms)

    bank, has_bank = open_bank(model, state), has(model.header, abi.BANK)
    if has_bank:
        block_residuals(model, bank, y, terms, r)
    elif (
        state.status.flags == 0 and uint32(highest_word(bits(scores[0]))) < state.status.blame_from
    ):
        pass_calmly(model, state, as_floats(scores), out)
        return True
    for i in range(stride):
        its_y, its_terms = at(as_floats(y), i), at(as_floats(terms), i)
        verdict = at(out, i * VERDICT_WORDS)
        score = as_verdict(verdict).score = as_floats(scores)[i]
        if has_bank:
            take_signals(model, bank, its_y, at(as_floats(r), i), stride, bounded_score(verdict))
            score = run_tests(bank)
        extreme = slide(model, state, keyed(state, score, its_y, its_terms, stride, verdict))
        write_verdict(model, state, its_y, int32(0), extreme, verdict)
    return True


@inlined
def take_block(model: Model, state: State, frames: Pointer, y: Pointer) -> bool:
    if not has(model.header, abi.BOUNDS):
        return take_regular(model, state, frames, y)
    bounds, watch = as_bounds(model.bounds, model.n), as_watch(state.watch, model.n)
    for j in range(model.n):
        if not is_quiet(bounds, watch, j, y[j]):
            return False
    if not take_regular(model, state, frames, y):
        return False
    for j in range(model.n):
        readings = as_floats(at(y, j))
        for i in range(int32(FRAME_LANES if bounds.follow[j] > ZERO else 0)):
            readings[i] = from_baseline(bounds, watch, j, readings[i])
    return True


@inlined
def pass_calmly(model: Model, state: State, scores: Pointer, out: Pointer) -> None:
    """A block in which nothing needs attention. Its own copy of the status stays in registers."""
    copy = scratch(int32(0), STATUS_WORDS)
    copy_words(copy, state.words, STATUS_WORDS)
    words, _, history, lost, reason, learnt, working, watch, window = state
    own = State(words, as_status(copy), history, lost, reason, learnt, working, watch, window)
    for i in range(int32(FRAME_LANES)):
        verdict = at(out, i * VERDICT_WORDS)
        as_verdict(verdict).score = scores[i]
        write_calm_verdict(model, own.status, slide(model, own, key_of(scores[i])), verdict)
    copy_words(state.words, copy, STATUS_WORDS)


@inlined
def bounded_score(out: Pointer) -> Real:
    """The verdict's, mended: rounding can take it below 0, and an overflow makes it NaN."""
    verdict = as_verdict(out)
    verdict.score = greater(lesser(verdict.score, HUGE), ZERO)
    return verdict.score


@inlined
def keyed(state: State, score: Real, y: Pointer, terms: Pointer, stride: Int, out: Pointer) -> Int:
    """Unsigned, a NaN or a negative score is large too."""
    if uint32(bits(score)) < state.status.blame_from:
        return key_of(score)
    return extreme_key(state.words, score, y, terms, stride, out)


@outlined
def extreme_key(
    words: Pointer, score: Real, y: Pointer, terms: Pointer, stride: Int, out: Pointer
) -> Int:
    channel = int32(-1)
    if has(open_state(words)[0].header, abi.BANK):
        channel = blame_by_tests(words)
    else:
        score = bounded_score(out)
    if score == ZERO:
        return int32(0)
    return int32(key_of(score) | (channel if channel >= 0 else blame(words, y, terms, stride)))
