"""The entry points of `edge_mevt.h`, where their contracts are.

A frame passes through three stages: `take_in` makes y of the raw readings, the density makes
a score of y, and `conclude` makes a verdict of the score. Only the first and last keep state,
so a batch runs the middle one on many frames at once.
"""

from numba import int32, types, uint32

from kernels.alarm import INHIBITED, LATCHED, conclude
from kernels.build import SIMD, inlined, max_channels, max_components, outlined, promise
from kernels.density import (
    ZERO,
    block_scores,
    cost,
    frame_score,
    group,
    group_count,
    one_component,
    real_only,
    term,
)
from kernels.intake import NAN, UNSCORED, Intake, take_in
from kernels.lanes import COMPONENT_LANES, FRAME_LANES, Int, like
from kernels.layout import (
    VERDICT_WORDS,
    Model,
    State,
    abi,
    as_header,
    as_status,
    as_verdict,
    attach,
    model_of,
    open_state,
)
from kernels.memory import (
    Pointer,
    address,
    as_floats,
    at,
    gather,
    scratch,
)
from kernels.projection import partial_terms
from kernels.validation import checked_state_size
from kernels.window import clear_window

_READY = 0x59444552  # "REDY"
_Words = types.CPointer(types.int32)
_Floats = types.CPointer(types.float32)
_push_entry = types.ExternalFunction(promise("edge_mevt_push"), int32(_Words, _Floats, _Words))


@inlined
def judge_frame(model: Model, state: State, y: Pointer, intake: Intake, out: Pointer) -> None:
    terms = scratch(cost(group(model, 0)), (max_components() - 1) // COMPONENT_LANES + 1)
    if intake.trouble & UNSCORED:
        partial_terms(model.words, y, terms)
    elif model.K == 1:
        terms[0] = like(terms[0], term(one_component(model, 0), y))
    else:
        for g in range(group_count(model)):
            terms[g] = real_only(model, g, term(group(model, g), y))
    conclude(model, state, y, intake, frame_score(model, terms), as_floats(terms), int32(1), out)


@inlined
def judge_block(model: Model, state: State, frames: Pointer, out: Pointer) -> None:
    """FRAME_LANES consecutive frames."""
    lanes = gather(frames, 0)
    rows = scratch(ZERO, FRAME_LANES * max_channels())
    intakes = scratch(Intake(int32(0), int32(0)), FRAME_LANES)
    y, terms = scratch(lanes, max_channels()), scratch(lanes, max_components())
    scores = scratch(lanes, 1)
    n = model.n
    for i in range(int32(FRAME_LANES)):
        intakes[i] = take_in(model, state, at(frames, i * n), at(rows, i * n))
    for j in range(n):
        y[j] = gather(at(rows, j), n)
    for k in range(model.K):
        terms[k] = term(one_component(model, k), y)
    scores[0] = block_scores(model, terms)
    for i in range(int32(FRAME_LANES)):
        row, intake, verdict = at(rows, i * n), intakes[i], at(out, i * VERDICT_WORDS)
        if intake.trouble & UNSCORED:
            judge_frame(model, state, row, intake, verdict)
        else:
            score, its_terms = as_floats(scores)[i], at(as_floats(terms), i)
            conclude(model, state, row, intake, score, its_terms, int32(FRAME_LANES), verdict)


@inlined
def readiness(state: Pointer) -> Int:
    if address(state) == 0:
        return abi.NULL_POINTER
    if as_status(state).ready != _READY:
        return abi.UNINITIALISED
    if model_of(state).header.checksum != as_status(state).checksum:
        return abi.MODEL_CHANGED
    return abi.OK


@outlined
def restart(words: Pointer) -> None:
    model = model_of(words)
    state = open_state(words, model.n)
    status, history = state.status, state.history
    status.flags &= INHIBITED | LATCHED
    status.unfilled, status.had_gap = model.header.window - 1, 0
    for j in range(model.n):
        history.last[j] = history.previous[j] = NAN
        history.repeats[j] = history.absent[j] = history.lost[j] = 0
    clear_window(model, state)


def state_size(model: Pointer, model_size: Int) -> Int:
    return checked_state_size(model, model_size)


def init(state: Pointer, size: Int, model: Pointer, model_size: Int) -> Int:
    if address(state) == 0:
        return abi.NULL_POINTER
    if address(state) & 3:
        return abi.MISALIGNED
    status = as_status(state)
    if size >= uint32(4):
        status.ready = 0
    needed = checked_state_size(model, model_size)
    if needed < 0:
        return needed
    if size < uint32(needed):
        return abi.STATE_TOO_SMALL
    attach(state, model)
    status.checksum, status.flags, status.blamed = as_header(model).checksum, 0, 0
    restart(state)
    status.ready = _READY
    return abi.OK


def push(words: Pointer, frame: Pointer, out: Pointer) -> Int:
    y = scratch(ZERO, max_channels())
    if address(out) == 0:
        return abi.NULL_POINTER
    status = readiness(words) if address(frame) else abi.NULL_POINTER
    if status != abi.OK:
        verdict = as_verdict(out)
        verdict.novelty = verdict.score = NAN
        verdict.state, verdict.alarm, verdict.degraded, verdict.channel = 0, 0, 0, -1
        return status
    model = model_of(words)
    state = open_state(words, model.n)
    judge_frame(model, state, y, take_in(model, state, frame, y), out)
    return abi.OK


def push_many(words: Pointer, frames: Pointer, count: Int, out: Pointer) -> Int:
    if address(out) == 0:
        return abi.NULL_POINTER
    status = readiness(words) if address(frames) else abi.NULL_POINTER
    n = int32(0)  # on failure, push only marks each verdict
    if status == abi.OK:
        model = model_of(words)
        n = model.n
        while SIMD and count >= uint32(FRAME_LANES):
            judge_block(model, open_state(words, n), frames, out)
            frames, out = at(frames, FRAME_LANES * n), at(out, FRAME_LANES * VERDICT_WORDS)
            count = uint32(count - FRAME_LANES)
    while count:
        _push_entry(words, frames, out)
        frames, out, count = at(frames, n), at(out, VERDICT_WORDS), uint32(count - 1)
    return status


def reset(state: Pointer) -> Int:
    status = readiness(state)
    if status == abi.OK:
        restart(state)
    return status


def inhibit(state: Pointer, on: Int) -> Int:
    status = readiness(state)
    if status == abi.OK and (on != 0) != (as_status(state).flags & INHIBITED != 0):
        as_status(state).flags ^= INHIBITED
        if not on:
            restart(state)
    return status


def acknowledge(state: Pointer) -> Int:
    status = readiness(state)
    if status == abi.OK:
        as_status(state).flags &= ~LATCHED
    return status


ENTRY_POINTS = {
    state_size: int32(_Words, uint32),
    init: int32(_Words, uint32, _Words, uint32),
    push: int32(_Words, _Floats, _Words),
    push_many: int32(_Words, _Floats, uint32, _Words),
    reset: int32(_Words),
    inhibit: int32(_Words, int32),
    acknowledge: int32(_Words),
}
