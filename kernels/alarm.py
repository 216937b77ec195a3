"""From a frame's score to its verdict: the window, the alarm's two levels, and precedence."""

from math import isnan

from numba import int32

from kernels.build import inlined, outlined
from kernels.intake import DEAD, DEGRADED, EMPTY, NAN, Intake
from kernels.keys import channel_of, key_of, larger, score_of
from kernels.lanes import Int, Real, bits
from kernels.layout import Model, State, abi, as_verdict, built_with, open_model, open_state
from kernels.memory import Pointer, Record
from kernels.projection import blame
from kernels.table import novelty
from kernels.window import is_ranked, slide

# The state's flags. With none set, only a score at the alarm level needs attention.
RAISED = 1
LATCHED = 2
INHIBITED = 4
LOST = 8  # some channel went missing while it was to blame, and has not come back


@inlined
def conclude(
    model: Model,
    state: State,
    y: Pointer,
    intake: Intake,
    score: Real,
    terms: Pointer,
    stride: Int,
    out: Pointer,
) -> None:
    header, status = model.header, state.status
    key = key_of(score) if bits(score) > 0 else int32(0)  # rounding can leave s just below 0
    if key >= bits(header.clear_level) and could_be_blamed(header, status, key):
        key = int32(key | blame(model.words, y, terms, stride))
    extreme = slide(model, state, larger(key, intake.level))

    verdict = as_verdict(out)
    verdict.novelty, verdict.score = novelty(model, score_of(extreme)), score
    warming = status.unfilled > 0
    if warming:
        status.unfilled -= 1
    verdict.state = abi.WARMING if warming else abi.NORMAL
    verdict.alarm, verdict.degraded, verdict.channel = 0, 0, -1
    if extreme >= bits(header.alarm_level) or status.flags | intake.trouble:
        attend(model.words, state.words, y, intake.trouble, extreme, out)


@inlined
def could_be_blamed(header: Record, status: Record, key: Int) -> bool:
    """Whether a key past the clear level can ever be the one that an alarm names.

    In a running maximum, a lesser key that precedes the alarm leaves the window before it.
    """
    return key >= bits(header.alarm_level) or status.flags & RAISED != 0 or is_ranked(header)


@outlined
def attend(
    model_words: Pointer, state_words: Pointer, y: Pointer, trouble: Int, extreme: Int, out: Pointer
) -> None:
    """Corrects a calm verdict for whatever is out of the ordinary, most pressing first."""
    model = open_model(model_words)
    state, verdict = open_state(state_words, model.n), as_verdict(out)
    header, status = model.header, state.status
    if trouble & EMPTY:
        verdict.novelty = verdict.score = NAN
    else:
        verdict.degraded = trouble & DEGRADED != 0
    if status.flags & INHIBITED:
        verdict.state = abi.NO_DATA if trouble & EMPTY else abi.INHIBITED
        return

    lost = lost_channel(model, state, y)
    level = header.clear_level if status.flags & RAISED else header.alarm_level
    status.flags &= ~RAISED
    if extreme >= bits(level):
        latch = built_with(abi.LATCH) and header.features & abi.LATCH != 0
        status.flags |= RAISED | LATCHED if latch else RAISED
        status.blamed = channel_of(extreme)

    if trouble & EMPTY:
        verdict.state = abi.NO_DATA
    elif status.flags & (RAISED | LATCHED):
        verdict.state, verdict.alarm, verdict.channel = abi.ALARM, 1, status.blamed
    elif lost >= 0:
        verdict.state, verdict.channel = abi.SENSOR_FAULT, lost
    elif trouble & DEAD:
        verdict.state, verdict.channel = abi.SENSOR_FAULT, channel_of(trouble)


@inlined
def lost_channel(model: Model, state: State, y: Pointer) -> Int:
    """A channel that vanished during its own alarm and is still missing, or -1."""
    status, was_lost = state.status, state.history.lost
    if status.flags & RAISED and isnan(y[status.blamed]):
        was_lost[status.blamed] = 1
        status.flags |= LOST
    lost = int32(-1)
    if status.flags & LOST:
        for j in range(model.n):
            if not isnan(y[j]):
                was_lost[j] = 0
            elif was_lost[j]:
                lost = j
        if lost < 0:
            status.flags &= ~LOST
    return lost
