"""What holds whatever the statistics say: the user's limits, and bounds far outside the logs.

A channel that wanders, or only counts up, is replaced here by its distance from a baseline.
"""

from math import isnan
from typing import NamedTuple

from numba import float32, int32

from kernels.density import HUGE, ONE, ZERO, clip, greater, lesser
from kernels.intake import NAN
from kernels.keys import channel_of, key_of, larger, score_of
from kernels.layout import Model, State, abi, as_bounds, as_watch, built_with
from kernels.support.build import inlined, outlined
from kernels.support.lanes import Int, Real, any_lane, preceding
from kernels.support.memory import Pointer, Record

_HALF = float32(0.5)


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
def is_quiet(bounds: Record, watch: Record, j: Int, y: Real) -> bool:
    """Whether readings, in lanes or not, can breach nothing and will all be scored."""
    level = y
    if bounds.follow[j] > ZERO:
        if watch.missed[j] > ZERO or not abs(watch.baseline[j]) < HUGE:
            return False
        if bounds.role[j] & abi.ROLE_TOTALISER:
            level = y - preceding(y, watch.baseline[j])
            if any_lane(level < ZERO):
                return False
        # The baseline stays among the readings, so none of these can leap from it.
        elif is_outside(y - watch.baseline[j], -_HALF * bounds.leap[j], _HALF * bounds.leap[j]):
            return False
    if bounds.role[j] & abi.ROLE_LIMITED and is_outside(
        y, bounds.limit_low[j], bounds.limit_high[j]
    ):
        return False
    return watch.outside[j] == 0 and not is_outside(level, bounds.low[j], bounds.high[j])


@inlined
def is_outside(x: Real, low: Real, high: Real) -> bool:
    return any_lane(x < low) or any_lane(x > high)


@inlined
def watch_frame(model: Model, state: State, y: Pointer) -> tuple[Breach, bool]:
    """Also returns whether some y is now NaN for want of a baseline."""
    bounds, watch = as_bounds(model.bounds, model.n), as_watch(state.watch, model.n)
    worst, unscored = Breach(int32(0), abi.NONE), False
    for j in range(model.n):
        if bounds.follow[j] > ZERO or not is_quiet(bounds, watch, j, y[j]):
            breach = watch_channel(model.bounds, state.watch, model.n, model.header, j, y)
            worst, unscored = breach if breach.key > worst.key else worst, unscored or isnan(y[j])
    return worst, unscored


@outlined
def watch_channel(
    bounds_words: Pointer, watch_words: Pointer, n: Int, header: Record, j: Int, y: Pointer
) -> Breach:
    bounds, watch = as_bounds(bounds_words, n), as_watch(watch_words, n)
    reading = level = y[j]
    if bounds.follow[j] > ZERO:
        y[j] = from_baseline(bounds, watch, j, reading)
        level = y[j] if bounds.role[j] & abi.ROLE_TOTALISER else reading

    distance = greater(level - bounds.high[j], bounds.low[j] - level)
    score, is_low = (
        bounds.gain[j] * distance * distance if distance > ZERO else ZERO,
        level < bounds.low[j],
    )
    if bounds.follow[j] > ZERO and abs(y[j]) >= bounds.leap[j]:
        score, is_low = (
            greater(score, header.alarm_level * (abs(y[j]) / bounds.leap[j])),
            y[j] < ZERO,
        )
    if score > ZERO:
        watch.outside[j] = min(int32(watch.outside[j] + 1), int32(2 * bounds.dwell[j]))
    elif not isnan(level):
        watch.outside[j] = max(int32(watch.outside[j] - 1), int32(0))

    past = greater(reading - bounds.limit_high[j], bounds.limit_low[j] - reading)
    if bounds.role[j] & abi.ROLE_LIMITED and past > ZERO:
        return Breach(keyed(header.alarm_level * (ONE + past), j), abi.PAST_LIMIT)
    if score > ZERO and watch.outside[j] >= bounds.dwell[j]:
        reason = abi.TOO_LOW if is_low else abi.TOO_HIGH
        return Breach(keyed(lesser(score, bounds.ceiling[j]), j), reason)
    return Breach(int32(0), abi.NONE)


@inlined
def keyed(score: Real, channel: Int) -> Int:
    return int32(key_of(lesser(score, HUGE)) | channel)


@inlined
def from_baseline(bounds: Record, watch: Record, j: Int, y: Real) -> Real:
    """y less its baseline, which then moves on. NaN if there is none yet."""
    baseline, missed, slew = watch.baseline[j], watch.missed[j], bounds.slew[j]
    if isnan(y):
        watch.missed[j] = missed + ONE
        return y
    watch.missed[j] = ZERO
    if bounds.role[j] & abi.ROLE_TOTALISER:  # one that falls by half has been reset
        watch.baseline[j] = y
        return (y - baseline) / (ONE + missed) if y >= _HALF * baseline else NAN
    if not abs(baseline) < HUGE:
        watch.baseline[j] = (bounds.keep[j] + bounds.follow[j]) * y
        return NAN
    if missed > ZERO and abs(y - baseline) < bounds.leap[j] + missed * slew:  # it wandered unseen
        baseline = clip(y, baseline - missed * slew, baseline + missed * slew)
    if abs(y - baseline) < bounds.leap[j]:
        target = bounds.keep[j] * baseline + bounds.follow[j] * y
        watch.baseline[j] = clip(target, baseline - slew, baseline + slew)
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
