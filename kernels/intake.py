"""From raw readings to the vector y that is scored: markers, centring, hold, and the watch
for dead sensors. A NaN in y means that the channel cannot be scored.

If it may run on an RP2040, whose arithmetic takes NaN for infinity, none is trusted to carry one.
"""

from math import isnan, nan

from numba import float32, int32, uint32

from kernels.layout import NEVER, Model, State, abi, built_with
from kernels.support.build import inlined, may_lose_nan
from kernels.support.lanes import Int, Real, bits, rarely, where
from kernels.support.memory import Pointer

NAN = float32(nan)

# A frame's fault flags. With DEAD, the low bits name the channel, as a key's do.
DEAD = 1 << 8
DEGRADED = 1 << 9
EMPTY = 1 << 10
UNSCORED = 1 << 11  # y holds a NaN
UNFAMILIAR = 1 << 12  # the context is outside the logs


@inlined
def is_missing(model: Model, j: Int, reading: Real) -> Real:
    if built_with(abi.MARKERS):
        return (reading != reading) | (reading == model.channel.marker[j])
    return reading != reading


@inlined
def scaled(model: Model, j: Int, reading: Real) -> Real:
    return (reading - model.channel.centre[j]) * model.channel.scale[j]


@inlined
def standardise(model: Model, j: Int, reading: Real) -> Real:
    if not (may_lose_nan() or built_with(abi.MARKERS)):
        return scaled(model, j, reading)
    return where(is_missing(model, j, reading), NAN, scaled(model, j, reading))


@inlined
def take_reading(
    model: Model, state: State, j: Int, reading: Real, faults: Int
) -> tuple[Real, Int]:
    """y, and the frame's flags with this channel's. They start from EMPTY."""
    channel, history = model.channel, state.history
    if not rarely(is_missing(model, j, reading) or bits(reading) == bits(history.last[j])):
        history.last[j], history.repeats_left[j], history.absent[j] = (
            reading,
            model.stuck_limit[j],
            0,
        )
        return scaled(model, j, reading), int32(faults & ~EMPTY)
    y, absent, left = standardise(model, j, reading), uint32(0), history.repeats_left[j]
    if isnan(y):
        absent = uint32(history.absent[j] + (history.absent[j] != NEVER))
        if built_with(abi.HOLD) and absent <= channel.hold[j]:
            y = standardise(model, j, history.last[j])
    else:  # `take_run` counts down even from NEVER, but stops short of 0
        left = NEVER if model.stuck_limit[j] == NEVER else uint32(left - (left != 0))
        history.repeats_left[j] = left
    history.absent[j] = absent
    if (left == 0 or absent > channel.absent_limit[j]) and not faults & DEAD:
        faults = int32(faults | DEAD | j)
    return y, int32(faults | DEGRADED | UNSCORED if isnan(y) else faults & ~EMPTY)


@inlined
def take_run(model: Model, state: State, j: Int, readings: Pointer, count: Int) -> None:
    """As `take_reading`, for frames in which channel j is present and cannot get stuck.

    Only the run of equal readings at their end matters.
    """
    history = state.history
    newest, run = readings[int32((count - 1) * model.n)], int32(1)
    while run < count and bits(readings[int32((count - 1 - run) * model.n)]) == bits(newest):
        run = int32(run + 1)
    unbroken = (run == count) & (bits(history.last[j]) == bits(newest))
    afresh = uint32(model.stuck_limit[j] - (run - 1))
    history.repeats_left[j] = where(unbroken, uint32(history.repeats_left[j] - run), afresh)
    history.last[j], history.absent[j] = newest, 0


@inlined
def take_absence(model: Model, state: State, j: Int, count: Int) -> Int:
    """As `take_reading`, for frames that all lack channel j. Returns the flags that they all get;
    or 0, and does nothing, if a hold or the channel's limit ends among them."""
    absent, limit = state.history.absent[j], model.channel.absent_limit[j]
    is_dead = absent >= limit and limit != NEVER
    if (
        absent < model.channel.hold[j]
        or absent > NEVER - count
        or (absent + count > limit) != is_dead
    ):
        return int32(0)
    state.history.absent[j] = absent + count
    return int32(DEGRADED | UNSCORED | (DEAD | j if is_dead else 0))
