"""The path of FRAME_LANES consecutive frames, with the bits of `judge.py`.

Whatever keeps no state is taken in lanes. A channel or a frame that is out of the ordinary goes by
itself, and leaves the others there.
"""

from math import isnan
from typing import NamedTuple

from numba import int32, uint32

from kernels.alarm import write_calm_verdict, write_verdict
from kernels.bounds import (
    Breach,
    from_baseline,
    has_baseline,
    is_quiet,
    open_channel,
    watch_reading,
    with_breach,
)
from kernels.context import context_score
from kernels.density import (
    Component,
    Mixture,
    block_scores,
    lesser,
    mixture_of,
    one_component,
    values_of,
)
from kernels.elementary import HUGE, ZERO
from kernels.intake import (
    DEAD,
    DEGRADED,
    EMPTY,
    NAN,
    UNFAMILIAR,
    UNSCORED,
    standardise,
    take_absence,
    take_reading,
    take_run,
)
from kernels.judge import bounded, density_key, score_density, tested_key
from kernels.keys import key_of
from kernels.kinds import has_density
from kernels.layout import (
    ROW_ALIGNMENT,
    STATUS_WORDS,
    VERDICT_WORDS,
    Model,
    State,
    abi,
    as_status,
    as_verdict,
    has,
    is_kind,
    row_words,
    signal_count,
)
from kernels.projection import Gaps, fill, no_gaps, partial_term, survey_gaps
from kernels.signals import INSTANT, RESIDUAL, joint_signal, open_bank, residuals, row, take_signals
from kernels.support.build import (
    COMPONENT_LANES,
    FRAME_LANES,
    inlined,
    max_channels,
    max_components,
)
from kernels.support.lanes import (
    Int,
    Real,
    any_lane,
    bits,
    component_lanes,
    every_lane,
    frame_lanes,
    highest_word,
    interleave,
    like,
    where,
)
from kernels.support.memory import (
    Pointer,
    as_floats,
    as_words,
    at,
    copy_words,
    gather,
    load_like,
    scratch,
    store,
)
from kernels.window import slide

_FRAMES = int32(FRAME_LANES)


class Block(NamedTuple):
    """A frame to a lane."""

    y: Pointer  # by channel
    faults: Pointer
    breaches: Pointer  # keys, then reasons
    scores: Pointer
    nearest: Pointer  # components


@inlined
def judge_block(model: Model, state: State, frames: Pointer, out: Pointer) -> bool:
    """Does nothing while learning, or if a channel might get stuck."""
    reals, words = frame_lanes(ZERO), frame_lanes(int32(0))
    y, signals = scratch(reals, max_channels()), scratch(reals, 3 * max_channels() + ROW_ALIGNMENT)
    block = Block(y, scratch(words, 1), scratch(words, 2), scratch(reals, 1), scratch(words, 1))
    own, space = scratch(ZERO, max_channels()), scratch(ZERO, 3 * max_channels() + ROW_ALIGNMENT)
    for j in range(model.n):
        if state.history.repeats_left[j] <= uint32(FRAME_LANES):
            return False
    if not has_density(model, state):
        return False
    take_block(model, state, frames, block)
    score_block(model, block, own, space)
    has_bank = is_kind(model.header, abi.BANK)
    if has_bank:
        sense_block(model, state, block, signals)
    elif is_calm(state, block):
        pass_calmly(model, state, as_floats(block.scores), out)
        return True

    now, breaches = row(open_bank(model, state), INSTANT), as_words(block.breaches)
    for i in range(_FRAMES):
        verdict, faults = at(out, i * VERDICT_WORDS), as_words(block.faults)[i]
        as_verdict(verdict).score = as_floats(block.scores)[i]
        if faults or not has_bank:
            one_frame(model, y, i, own)
        if has_bank:
            for first in range(
                int32(0), signal_count(model.header, model.n), int32(COMPONENT_LANES)
            ):
                its_own = at(as_floats(at(signals, first)), i * COMPONENT_LANES)
                store(at(now, first), load_like(component_lanes(ZERO), its_own))
            key = tested_key(state.words, space)
        else:
            mixture, gaps = mixture_of(model), no_gaps(space)
            if (
                faults & UNSCORED
                and uint32(bits(as_verdict(verdict).score)) >= state.status.blame_from
            ):
                gaps = survey_gaps(mixture, own, int32(1), space, True)
            key = density_key(state, own, as_words(block.nearest)[i], gaps, verdict)
        key = with_breach(state, key, Breach(breaches[i], breaches[int32(_FRAMES + i)]))
        write_verdict(model, state, own, faults, slide(model, state, key), verdict)
    return True


@inlined
def one_frame(model: Model, y: Pointer, i: Int, own: Pointer) -> None:
    for j in range(model.n):
        own[j] = as_floats(at(y, j))[i]


@inlined
def take_block(model: Model, state: State, frames: Pointer, block: Block) -> None:
    has_bounds, none = has(model.header, abi.BOUNDS), frame_lanes(int32(0))
    block.faults[0], block.breaches[0], block.breaches[1] = like(none, int32(EMPTY)), none, none
    faults, keys, reasons = (
        as_words(block.faults),
        as_words(block.breaches),
        as_words(at(block.breaches, 1)),
    )
    for j in range(model.n):
        y = block.y[j] = standardise(model, j, gather(frame_lanes(ZERO), at(frames, j), model.n))
        own, (bounds, watch) = as_floats(at(block.y, j)), open_channel(model, state, j)
        is_present = every_lane(y == y)
        shared = int32(take_absence(model, state, j, _FRAMES) if every_lane(y != y) else 0)
        if is_present:
            take_run(model, state, j, at(frames, j), _FRAMES)
            block.faults[0] = block.faults[0] & int32(~EMPTY)
        elif shared:
            is_first_dead = block.faults[0] & int32(DEAD) == int32(0)
            block.faults[0] = block.faults[0] | where(
                is_first_dead, shared, int32(DEGRADED | UNSCORED)
            )
        else:
            take_each(model, state, j, frames, own, faults)
        if (
            has_bounds
            and (is_present or not has_baseline(bounds))
            and is_quiet(bounds, watch, block.y[j])
        ):
            for i in range(_FRAMES if has_baseline(bounds) else int32(0)):
                own[i] = from_baseline(bounds, watch, own[i])
            continue
        for i in range(_FRAMES if has_bounds else int32(0)):
            worst = Breach(keys[i], reasons[i])
            faults[i], (keys[i], reasons[i]) = watch_reading(
                model, state, j, at(own, i), faults[i], worst
            )


@inlined
def take_each(
    model: Model, state: State, j: Int, frames: Pointer, y: Pointer, faults: Pointer
) -> None:
    for i in range(_FRAMES):
        y[i], faults[i] = take_reading(model, state, j, frames[int32(i * model.n + j)], faults[i])


@inlined
def score_block(model: Model, block: Block, own: Pointer, space: Pointer) -> None:
    """In lanes, unless a frame's gaps are its own."""
    filled = scratch(block.y[0], max_channels())
    mixture, y = mixture_of(model), block.y
    alone = not is_kind(model.header, abi.BANK)
    has_gaps = gaps_are_alike = not every_lane(is_whole(block))
    for j in range(model.n if has_gaps else int32(0)):
        gaps_are_alike &= every_lane(y[j] == y[j]) or every_lane(y[j] != y[j])
    if gaps_are_alike:
        fill(mixture, y, filled)
        gaps = survey_gaps(mixture, as_floats(y), _FRAMES, space, alone)
        block.scores[0], block.nearest[0] = score_lanes(mixture, filled, gaps, alone)
        return
    block.scores[0], block.nearest[0] = score_lanes(mixture, y, no_gaps(space), alone)
    for i in range(_FRAMES if has_gaps else int32(0)):
        if as_words(block.faults)[i] & UNSCORED:
            one_frame(model, y, i, own)
            score, k, _ = score_density(model, own, int32(UNSCORED), space)
            as_floats(block.scores)[i], as_words(block.nearest)[i] = score, k


@inlined
def score_lanes(model: Mixture, y: Pointer, gaps: Gaps, alone: bool) -> tuple[Real, Int]:
    terms, z = scratch(y[0], max_components()), scratch(y[0], max_channels())
    least = frame_lanes(HUGE)
    for k in range(model.K):
        terms[k] = partial_term(one_component(model, k), y, gaps, alone, z)
        least = lesser(terms[k], least)
    return block_scores(model, terms, least)


@inlined
def is_whole(block: Block) -> Int:
    return block.faults[0] & int32(UNSCORED) == int32(0)


@inlined
def sense_block(model: Model, state: State, block: Block, signals: Pointer) -> None:
    """The bank's signals, in groups that `transpose` has turned."""
    joint = scratch(block.y[0], 1)
    bank, n, r = open_bank(model, state), model.n, at(signals, RESIDUAL * model.n)
    joint[0] = block.scores[0] = bounded(block.scores[0])
    is_unfamiliar = isnan(row(bank, INSTANT)[joint_signal(model)])
    for i in range(_FRAMES if has(model.header, abi.CONTEXT) else int32(0)):
        explained = context_score(state.words, at(as_floats(block.y), i), _FRAMES, is_unfamiliar)
        as_floats(joint)[i] -= explained
        is_unfamiliar = isnan(explained)
        as_words(block.faults)[i] |= UNFAMILIAR * is_unfamiliar

    k = as_words(block.nearest)[0]
    if any_lane(is_whole(block)):
        if every_lane(block.nearest[0] == k):
            residuals(one_component(mixture_of(model), k), at(bank.spreads, k), block.y, r)
        else:
            chosen = Component(values_of(mixture_of(model), int32(0)), n, model.K, block.nearest[0])
            residuals(chosen, bank.spreads, block.y, r)
    take_signals(state.words, block.y, joint[0], is_whole(block), signals)
    for i in range(bank.count, row_words(bank.count)):
        signals[i] = frame_lanes(NAN)
    for first in range(int32(0), bank.count, int32(COMPONENT_LANES)):
        transpose(at(signals, first))


@inlined
def transpose(rows: Pointer) -> None:
    """From a signal's frames together to a frame's signals together, by three perfect shuffles."""
    shuffled, half = scratch(rows[0], COMPONENT_LANES), COMPONENT_LANES // 2
    for _ in range(3):
        for i in range(half):
            shuffled[2 * i], shuffled[2 * i + 1] = interleave(rows[i], rows[half + i])
        for i in range(COMPONENT_LANES):
            rows[i] = shuffled[i]


@inlined
def is_calm(state: State, block: Block) -> bool:
    is_plain = every_lane((block.faults[0] == int32(0)) & (block.breaches[0] == int32(0)))
    highest = uint32(highest_word(bits(block.scores[0])))
    return is_plain and state.status.flags == 0 and highest < state.status.blame_from


@inlined
def pass_calmly(model: Model, state: State, scores: Pointer, out: Pointer) -> None:
    """A block in which nothing needs attention. Its own copy of the status stays in registers."""
    copy = scratch(int32(0), STATUS_WORDS)
    copy_words(copy, state.words, STATUS_WORDS)
    words, _, history, lost, reason, learnt, working, watch, window = state
    own = State(words, as_status(copy), history, lost, reason, learnt, working, watch, window)
    for i in range(_FRAMES):
        verdict = at(out, i * VERDICT_WORDS)
        as_verdict(verdict).score = scores[i]
        write_calm_verdict(model, own.status, slide(model, own, key_of(scores[i])), verdict)
    copy_words(state.words, copy, STATUS_WORDS)
