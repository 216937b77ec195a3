"""What holds whatever the statistics say: the user's limits, and bounds far outside the logs.

A channel that wanders, or only counts up, is replaced here by its distance from a baseline.
"""

from math import isnan
from typing import NamedTuple

from numba import int32

from kernels.density import clip, greater, lesser
from kernels.elementary import HALF, HUGE, ONE, ZERO
from kernels.intake import NAN, UNSCORED
from kernels.keys import channel_of, key_of, larger, score_of
from kernels.layout import Model, State, abi, as_bounds, as_watch, built_with
from kernels.support.build import SIMD, inlined, is_generic
from kernels.support.lanes import Int, Real, any_lane, bits, preceding
from kernels.support.memory import Pointer, Record, anchored, at


class Breach(NamedTuple):
    """A frame's worst. With none, the key is 0."""

    key: Int
    reason: Int


@inlined
def restart_bounds(model: Model, state: State) -> None:
    watch = as_watch(state.watch, model.n)
    for j in range(model.n):
        watch.outside[j], watch.baseline[j], watch.missed[j] = 0, NAN, ZERO


@inlined
def open_channel(model: Model, state: State, j: Int) -> tuple[Record, Record]:
    """The columns of the bounds and of their watch, from channel j on."""
    return as_bounds(anchored(at(model.bounds, j), 0), model.n), as_watch(
        at(state.watch, j), model.n
    )


@inlined
def has_baseline(bounds: Record) -> bool:
    """A waveform has none, since wear is a slow drift."""
    return (is_generic() or not built_with(abi.WAVEFORM)) and bits(bounds.follow[0]) > 0


@inlined
def is_quiet(bounds: Record, watch: Record, y: Real) -> bool:
    """Whether readings, in lanes or not, can breach nothing and will all be scored."""
    level = y
    if has_baseline(bounds):
        if watch.missed[0] > ZERO or not abs(watch.baseline[0]) < HUGE:
            return False
        if bounds.role[0] & abi.ROLE_TOTALISER:
            level = y - preceding(y, watch.baseline[0])
            if any_lane(level < ZERO):
                return False
        # The baseline stays among the readings, so none of these can leap from it.
        elif is_outside(y - watch.baseline[0], -HALF * bounds.leap[0], HALF * bounds.leap[0]):
            return False
    if bounds.role[0] & abi.ROLE_LIMITED and is_outside(
        y, bounds.limit_low[0], bounds.limit_high[0]
    ):
        return False
    return watch.outside[0] == 0 and not is_outside(level, bounds.low[0], bounds.high[0])


@inlined
def is_unwatched(bounds: Record, watch: Record, y: Real) -> bool:
    """Inside its bounds, with no baseline, role or past to follow. It has no branch."""
    is_special = bits(bounds.follow[0]) | bounds.role[0] | watch.outside[0]
    return (is_special == 0) & (y >= bounds.low[0]) & (y <= bounds.high[0])


@inlined
def is_outside(x: Real, low: Real, high: Real) -> bool:
    return any_lane((x < low) | (x > high)) if SIMD else x < low or x > high


@inlined
def watch_reading(
    model: Model, state: State, j: Int, y: Pointer, faults: Int, worst: Breach
) -> tuple[Int, Breach]:
    """The frame's flags and its worst breach so far. y may become NaN, for want of a baseline."""
    (bounds, watch), reading = open_channel(model, state, j), y[0]
    if has_baseline(bounds):
        y[0] = from_baseline(bounds, watch, reading)
        faults = int32(faults | UNSCORED) if isnan(y[0]) else faults
    elif not bounds.role[0] | watch.outside[0] and not is_outside(
        reading, bounds.low[0], bounds.high[0]
    ):
        return faults, worst
    breach = breach_of(bounds, watch, model.header, j, reading, y[0])
    return faults, breach if breach.key > worst.key else worst


@inlined
def breach_of(
    bounds: Record, watch: Record, header: Record, j: Int, reading: Real, y: Real
) -> Breach:
    level = y if bounds.role[0] & abi.ROLE_TOTALISER else reading
    is_low, score = level < bounds.low[0], ZERO
    if is_low or level > bounds.high[0]:
        distance = bounds.low[0] - level if is_low else level - bounds.high[0]
        score = bounds.gain[0] * distance * distance
    if has_baseline(bounds) and abs(y) >= bounds.leap[0]:
        score, is_low = (
            greater(score, header.alarm_level * (abs(y) / bounds.leap[0])),
            y < ZERO,
        )
    if score > ZERO:
        watch.outside[0] = min(int32(watch.outside[0] + 1), int32(2 * bounds.dwell[0]))
    elif not isnan(level):
        watch.outside[0] = max(int32(watch.outside[0] - 1), int32(0))

    if bounds.role[0] & abi.ROLE_LIMITED and is_outside(
        reading, bounds.limit_low[0], bounds.limit_high[0]
    ):
        past = greater(reading - bounds.limit_high[0], bounds.limit_low[0] - reading)
        return Breach(keyed(header.alarm_level * (ONE + past), j), abi.PAST_LIMIT)
    if score > ZERO and watch.outside[0] >= bounds.dwell[0]:
        reason = abi.TOO_LOW if is_low else abi.TOO_HIGH
        return Breach(int32(key_of(lesser(score, bounds.ceiling[0])) | j), reason)
    return Breach(int32(0), abi.NONE)


@inlined
def keyed(score: Real, channel: Int) -> Int:
    return int32(key_of(lesser(score, HUGE)) | channel)


@inlined
def from_baseline(bounds: Record, watch: Record, y: Real) -> Real:
    """y less its baseline, which then moves on. NaN if there is none yet."""
    baseline, missed, slew = watch.baseline[0], watch.missed[0], bounds.slew[0]
    if isnan(y):
        watch.missed[0] = missed + ONE
        return y
    watch.missed[0] = ZERO
    if bounds.role[0] & abi.ROLE_TOTALISER:  # one that falls by half has been reset
        watch.baseline[0] = y
        if isnan(baseline) or not y >= HALF * baseline:
            return NAN
        return (y - baseline) / (ONE + missed)
    if not abs(baseline) < HUGE:
        watch.baseline[0] = (bounds.keep[0] + bounds.follow[0]) * y
        return NAN
    if missed > ZERO and abs(y - baseline) < bounds.leap[0] + missed * slew:  # it wandered unseen
        baseline = clip(y, baseline - missed * slew, baseline + missed * slew)
    if abs(y - baseline) < bounds.leap[0]:
        target = bounds.keep[0] * baseline + bounds.follow[0] * y
        watch.baseline[0] = clip(target, baseline - slew, baseline + slew)
    return y - baseline


@inlined
def with_breach(state: State, key: Int, breach: Breach) -> Int:
    """The larger score. A breach also takes the blame if it is of the user's own limit, or if the
    key only says that another channel is out of line, which the breach explains."""
    if not built_with(abi.BOUNDS) or breach.key < state.status.blame_from:
        return larger(key, breach.key)
    explains = breach.reason == abi.PAST_LIMIT or state.reason[channel_of(key)] == abi.OUT_OF_LINE
    if breach.key <= key and not explains:
        return key
    state.reason[channel_of(breach.key)] = breach.reason
    return keyed(score_of(larger(key, breach.key)), channel_of(breach.key))
