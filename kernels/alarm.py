"""From the window's score to a verdict: the alarm's two levels, and which state comes first."""

from math import isnan

from numba import int32

from kernels.elementary import ZERO
from kernels.intake import DEAD, DEGRADED, EMPTY, NAN, UNFAMILIAR
from kernels.keys import channel_of, score_of
from kernels.layout import Model, State, abi, as_verdict, has, is_kind, open_state
from kernels.signals import open_bank
from kernels.support.build import SIMD, inlined, outlined
from kernels.support.lanes import Int, bits
from kernels.support.memory import Pointer, Record
from kernels.table import novelty
from kernels.window import is_ranked

# The state's flags. With none set, only a score at the alarm level needs attention.
RAISED = 1
LATCHED = 2
INHIBITED = 4
LOST = 8  # some channel went missing while it was to blame, and has not come back


@inlined
def write_verdict(
    model: Model, state: State, y: Pointer, faults: Int, extreme: Int, out: Pointer
) -> None:
    """Fills in all of a verdict but its score. y is read only if a fault flag is set."""
    write_calm_verdict(model, state.status, extreme, out)
    if state.status.flags | faults or extreme >= bits(model.header.alarm_level):
        update_alarm_state(state.words, y, faults, extreme, out)


@inlined
def write_calm_verdict(model: Model, status: Record, extreme: Int, out: Pointer) -> None:
    if SIMD:  # a window's key seldom changes; a microcontroller cares only for its worst frame
        if extreme != status.seen:
            status.seen, status.seen_novelty = extreme, novelty(model, score_of(extreme))
        as_verdict(out).novelty = status.seen_novelty
    else:
        as_verdict(out).novelty = novelty(model, score_of(extreme))
    mark_normal(out)
    if status.filling:
        status.filling, as_verdict(out).state = status.filling - 1, abi.WARMING


@inlined
def mark_normal(out: Pointer) -> None:
    verdict = as_verdict(out)
    verdict.state, verdict.alarm, verdict.degraded, verdict.channel = abi.NORMAL, 0, 0, -1
    verdict.reason, verdict.partner = abi.NONE, -1


@outlined
def update_alarm_state(words: Pointer, y: Pointer, faults: Int, extreme: Int, out: Pointer) -> None:
    """Corrects a calm verdict for whatever is out of the ordinary, most pressing first."""
    model, state = open_state(words)
    header, status, verdict = model.header, state.status, as_verdict(out)
    lost = lost_channel(model, state, y, faults)
    level = header.clear_level if status.flags & RAISED else header.alarm_level
    status.flags &= ~RAISED
    if extreme >= bits(level) and not status.flags & INHIBITED:
        status.flags |= RAISED | LATCHED if has(header, abi.LATCH) else RAISED
        status.blamed = channel_of(extreme)
    set_blame_level(model, state)

    verdict.degraded = faults & (DEGRADED | EMPTY) == DEGRADED
    if faults & EMPTY:
        verdict.state, verdict.novelty, verdict.score = abi.NO_DATA, NAN, NAN
    elif status.flags & INHIBITED:
        verdict.state = abi.INHIBITED
    elif status.flags & (RAISED | LATCHED):
        verdict.state, verdict.alarm, verdict.channel = abi.ALARM, 1, status.blamed
        verdict.reason = state.reason[status.blamed]
        if is_kind(header, abi.BANK) and verdict.reason == abi.OUT_OF_LINE:
            verdict.partner = open_bank(model, state).lags.partner[status.blamed]
    elif lost >= 0:
        verdict.state, verdict.channel = abi.SENSOR_FAULT, lost
    elif faults & DEAD:
        verdict.state, verdict.channel = abi.SENSOR_FAULT, channel_of(faults)
    elif has(header, abi.CONTEXT) and faults & UNFAMILIAR:
        verdict.state = abi.UNFAMILIAR


@inlined
def set_blame_level(model: Model, state: State) -> None:
    """Blame is costly, so it is found only for keys that an alarm might come to name.

    In a running maximum, a lesser key from before the alarm leaves the window before it.
    """
    header = model.header
    cautious = state.status.flags & RAISED != 0 or is_ranked(header)
    state.status.blame_from = bits(header.clear_level if cautious else header.alarm_level)


@inlined
def lost_channel(model: Model, state: State, y: Pointer, faults: Int) -> Int:
    """A channel that vanished during its own alarm and is still missing, or -1."""
    status, was_lost = state.status, state.lost
    if status.flags & RAISED and faults & DEGRADED and isnan(y[status.blamed]):
        was_lost[status.blamed] = 1
        status.flags |= LOST
    lost = int32(-1)
    if status.flags & LOST:
        for j in range(model.n):
            if not (faults & DEGRADED and isnan(y[j])):
                was_lost[j] = 0
            elif was_lost[j]:
                lost = j
        if lost < 0:
            status.flags &= ~LOST
    return lost


@inlined
def write_learning_verdict(words: Pointer, y: Pointer, faults: Int, out: Pointer) -> None:
    """The verdict of a model that is still learning."""
    verdict = as_verdict(out)
    verdict.novelty = verdict.score = ZERO
    mark_normal(out)
    update_alarm_state(words, y, faults, int32(0), out)
    if verdict.state == abi.NORMAL:
        verdict.state, verdict.novelty, verdict.score = abi.LEARNING, NAN, NAN
