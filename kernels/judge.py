"""The path of a frame, and of a block of frames, from readings to verdicts.

Only its two ends keep state, so a block takes the middle, the density, in lanes.
"""

from numba import int32, uint32

from kernels.alarm import write_calm_verdict, write_verdict
from kernels.density import (
    HUGE,
    ZERO,
    block_scores,
    cost,
    frame_score,
    group,
    group_count,
    lesser,
    one_component,
    real_only,
    term,
)
from kernels.intake import (
    UNSCORED,
    can_predict,
    has_levels,
    level_key,
    predict,
    standardise,
    take_irregular,
    take_regular,
)
from kernels.keys import key_of, larger
from kernels.kinds import has_density, judge_without_density
from kernels.layout import (
    STATUS_WORDS,
    VERDICT_WORDS,
    Model,
    State,
    as_status,
    as_verdict,
)
from kernels.projection import blame, partial_terms
from kernels.support.build import inlined, max_channels, max_components, outlined
from kernels.support.lanes import COMPONENT_LANES, FRAME_LANES, Int, Real, bits, highest_word, like
from kernels.support.memory import Pointer, as_floats, as_words, at, copy_words, gather, scratch
from kernels.window import slide


@inlined
def judge_frame(model: Model, state: State, frame: Pointer, out: Pointer) -> None:
    y = scratch(ZERO, max_channels())
    terms = scratch(cost(group(model, 0)), (max_components() - 1) // COMPONENT_LANES + 1)
    for j in range(model.n):
        y[j] = standardise(model, j, frame[j])
    faults = int32(0)
    if not take_regular(model, state, frame, y):
        faults = take_irregular(state.words, frame, y)
    if not has_density(model, state):
        judge_without_density(model, state, y, faults, out)
        return

    level = int32(0)
    if has_levels(model):
        level = level_key(model, y)
        faults = int32(faults | UNSCORED) if predict(model, state, y) else faults
    if faults & UNSCORED:
        partial_terms(state.words, y, terms)
    elif model.K == 1:
        terms[0] = like(terms[0], term(one_component(model, 0), y))
    else:
        for g in range(group_count(model)):
            terms[g] = real_only(model, g, term(group(model, g), y))
    key = keyed(state, frame_score(model, terms), y, as_floats(terms), int32(1), out)
    key = larger(key, level) if has_levels(model) else key
    write_verdict(model, state, y, faults, slide(model, state, key), out)


@inlined
def judge_block(model: Model, state: State, frames: Pointer, out: Pointer) -> bool:
    """FRAME_LANES consecutive frames, if they are all regular; else does nothing."""
    lanes = gather(frames, 0)
    y, terms = scratch(lanes, max_channels()), scratch(lanes, max_components())
    scores, levels = scratch(lanes, 1), scratch(bits(lanes), 1)
    if not has_density(model, state):
        return False
    if has_levels(model) and not can_predict(model, state):
        return False
    for j in range(model.n):
        y[j] = standardise(model, j, gather(at(frames, j), model.n))
    if not take_regular(model, state, frames, y):
        return False
    levels[0] = like(lanes, int32(0))
    if has_levels(model):
        levels[0] = level_key(model, y)
        predict(model, state, y)
    for k in range(model.K):
        terms[k] = term(one_component(model, k), y)
    scores[0] = block_scores(model, terms)

    highest = max(uint32(highest_word(bits(scores[0]))), uint32(highest_word(levels[0])))
    if state.status.flags == 0 and highest < state.status.blame_from:
        pass_calmly(model, state, as_floats(scores), as_words(levels), out)
        return True
    for i in range(int32(FRAME_LANES)):
        its_y, its_terms = at(as_floats(y), i), at(as_floats(terms), i)
        verdict = at(out, i * VERDICT_WORDS)
        key = keyed(state, as_floats(scores)[i], its_y, its_terms, int32(FRAME_LANES), verdict)
        extreme = slide(model, state, larger(key, as_words(levels)[i]))
        write_verdict(model, state, its_y, int32(0), extreme, verdict)
    return True


@inlined
def pass_calmly(model: Model, state: State, scores: Pointer, levels: Pointer, out: Pointer) -> None:
    """A block in which nothing needs attention. Its own copy of the status stays in registers."""
    copy = scratch(int32(0), STATUS_WORDS)
    copy_words(copy, state.words, STATUS_WORDS)
    words, _, history, lost, learnt, working, window = state
    own = State(words, as_status(copy), history, lost, learnt, working, window)
    for i in range(int32(FRAME_LANES)):
        verdict = at(out, i * VERDICT_WORDS)
        as_verdict(verdict).score = scores[i]
        key = larger(key_of(scores[i]), levels[i]) if has_levels(model) else key_of(scores[i])
        write_calm_verdict(model, own.status, slide(model, own, key), verdict)
    copy_words(state.words, copy, STATUS_WORDS)


@inlined
def keyed(state: State, score: Real, y: Pointer, terms: Pointer, stride: Int, out: Pointer) -> Int:
    """Records a frame's score and returns its key. Unsigned, a NaN or a negative is large too."""
    as_verdict(out).score = score
    if uint32(bits(score)) < state.status.blame_from:
        return key_of(score)
    return extreme_key(state.words, y, terms, stride, out)


@outlined
def extreme_key(words: Pointer, y: Pointer, terms: Pointer, stride: Int, out: Pointer) -> Int:
    verdict = as_verdict(out)
    if verdict.score <= ZERO:  # by rounding, where all the components peak together
        verdict.score = ZERO
        return int32(0)
    verdict.score = lesser(verdict.score, HUGE)
    return int32(key_of(verdict.score) | blame(words, y, terms, stride))
