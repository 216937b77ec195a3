"""From raw readings to the vector y that is scored: markers, centring, hold, and the watch
for dead sensors. A NaN in y means that the channel cannot be scored.

Where y is in lanes, they hold consecutive frames.
"""

from math import isnan, nan

from numba import float32, int32, uint32

from kernels.layout import NEVER, Model, State, abi, built_with, open_state
from kernels.support.build import inlined, outlined
from kernels.support.lanes import Int, Real, any_lane, bits, lane_count, where
from kernels.support.memory import Pointer, at

NAN = float32(nan)

# A frame's fault flags. With DEAD, the low bits name the channel, as a key's do.
DEAD = 1 << 8
DEGRADED = 1 << 9
EMPTY = 1 << 10
UNSCORED = 1 << 11  # y holds a NaN
UNFAMILIAR = 1 << 12  # the context is outside the logs


@inlined
def standardise(model: Model, j: Int, reading: Real) -> Real:
    y = (reading - model.channel.centre[j]) * model.channel.scale[j]
    return where(reading != model.channel.marker[j], y, NAN) if built_with(abi.MARKERS) else y


@inlined
def take_regular(model: Model, state: State, frames: Pointer, y: Pointer) -> bool:
    """Takes in frames if no reading is missing and none can be stuck; else does nothing."""
    history, count = state.history, lane_count(y[0])
    total, unstuck = y[0], history.repeats_left[0] > uint32(count)
    for j in range(int32(1), model.n):
        total = total + y[j]
        unstuck &= history.repeats_left[j] > uint32(count)
    if built_with(abi.BOUNDS):  # a baseline would turn two infinities into a NaN
        total = total - total
    if any_lane(total != total) or not unstuck:
        return False
    for j in range(model.n):
        count_repeats(model, state, j, at(frames, j), count)
    state.status.had_gap = 0
    return True


@inlined
def count_repeats(model: Model, state: State, j: Int, readings: Pointer, count: Int) -> None:
    """After `count` frames of channel j, only the run of equal readings at their end matters."""
    history = state.history
    newest, run = readings[int32((count - 1) * model.n)], int32(1)
    while run < count and bits(readings[int32((count - 1 - run) * model.n)]) == bits(newest):
        run = int32(run + 1)
    unbroken = (run == count) & (bits(history.last[j]) == bits(newest))
    afresh = uint32(model.stuck_limit[j] - (run - 1))
    history.repeats_left[j] = where(unbroken, uint32(history.repeats_left[j] - run), afresh)
    history.last[j] = newest


@outlined
def take_irregular(words: Pointer, frame: Pointer, y: Pointer) -> Int:
    """Takes in any one frame. Holds slow channels, and reports missing and dead ones."""
    model, state = open_state(words)
    channel, history = model.channel, state.history
    faults = int32(EMPTY)
    for j in range(model.n):
        y[j] = standardise(model, j, frame[j])
        absent = history.absent[j] if state.status.had_gap and isnan(y[j]) else uint32(0)
        if isnan(y[j]):
            absent = uint32(absent + (absent != NEVER))
            if built_with(abi.HOLD) and absent <= channel.hold[j]:
                y[j] = standardise(model, j, history.last[j])
        else:
            least = NEVER if model.stuck_limit[j] == NEVER else uint32(1)  # so that it cannot wrap
            history.repeats_left[j] = max(history.repeats_left[j], least)
            count_repeats(model, state, j, at(frame, j), int32(1))
        history.absent[j] = absent
        if (history.repeats_left[j] == 0 or absent > channel.absent_limit[j]) and not faults & DEAD:
            faults = int32(faults | DEAD | j)
        faults = int32(faults | DEGRADED | UNSCORED if isnan(y[j]) else faults & ~EMPTY)
    state.status.had_gap = 1
    return faults
