"""From raw readings to the vector y that the density scores: markers, hold, centring, drift,
and the watch for dead sensors. A NaN in y means that the channel cannot be scored."""

from math import isnan, nan
from typing import NamedTuple

from numba import float32, int32, uint32

from kernels.build import inlined, outlined
from kernels.density import HUGE, ZERO, lesser
from kernels.keys import key_of, larger
from kernels.lanes import Int, Real, where
from kernels.layout import Model, State, abi, built_with, open_model, open_state
from kernels.memory import Pointer

NAN = float32(nan)

# What was wrong with a frame. The low bits of DEAD's word name the channel, as a key's do.
DEAD = 1 << 8
DEGRADED = 1 << 9
EMPTY = 1 << 10
UNSCORED = 1 << 11  # y holds a NaN


class Intake(NamedTuple):
    trouble: Int
    level: Int  # the largest key of the level tests


@inlined
def standardise(model: Model, j: Int, reading: Real) -> Real:
    return (reading - model.channel.centre[j]) * model.channel.scale[j]


@inlined
def take_in(model: Model, state: State, frame: Pointer, y: Pointer) -> Intake:
    channel, history = model.channel, state.history
    suspect = False
    for j in range(model.n):  # without branches, so that it vectorises
        reading = frame[j]
        if built_with(abi.MARKERS):
            reading = where(reading == channel.marker[j], NAN, reading)
        last, repeats = history.last[j], history.repeats[j]
        missing = isnan(reading)
        repeats = where(reading == last, uint32(repeats + 1), where(missing, repeats, uint32(0)))
        history.last[j], history.repeats[j] = where(missing, last, reading), repeats
        suspect |= missing | (repeats > channel.frozen_limit[j])
        y[j] = standardise(model, j, reading)
    trouble = int32(0)
    if suspect:
        trouble = triage(model.words, state.words, y)
    else:
        state.status.had_gap = 0
    if built_with(abi.LEVELS) and model.header.features & abi.LEVELS:
        return predict(model, state, y, trouble)
    return Intake(trouble, int32(0))


@outlined
def triage(model_words: Pointer, state_words: Pointer, y: Pointer) -> Int:
    """Holds slow channels, and reports missing and dead ones."""
    model = open_model(model_words)
    state = open_state(state_words, model.n)
    channel, history = model.channel, state.history
    trouble, usable = int32(0), False
    for j in range(model.n):
        absent = history.absent[j] if state.status.had_gap else uint32(0)
        absent = count_up(absent) if isnan(y[j]) else uint32(0)
        history.absent[j] = absent
        if built_with(abi.HOLD) and isnan(y[j]) and absent <= channel.hold[j]:
            y[j] = standardise(model, j, history.last[j])
        frozen = history.repeats[j] > channel.frozen_limit[j]
        if frozen:
            history.repeats[j] = channel.frozen_limit[j] + 1  # so that it cannot wrap round
        if (frozen or absent > channel.absent_limit[j]) and not trouble & DEAD:
            trouble = int32(trouble | DEAD | j)
        if isnan(y[j]):
            trouble = int32(trouble | DEGRADED | UNSCORED)
        else:
            usable = True
    state.status.had_gap = 1
    return trouble if usable else int32(trouble | EMPTY)


@inlined
def count_up(count: Int) -> Int:
    return uint32(count + 1) if uint32(count + 1) else count


@inlined
def predict(model: Model, state: State, y: Pointer, trouble: Int) -> Intake:
    """Tests levels, and turns each drifting channel into its one-step prediction error."""
    channel, history = model.channel, state.history
    level = int32(0)
    for j in range(model.n):
        if channel.level_gain[j] > ZERO:
            excess = abs(y[j]) - channel.level_range[j]
            if excess > ZERO:
                score = lesser(channel.level_gain[j] * excess * excess, HUGE)
                level = larger(level, int32(key_of(score) | j))
        if channel.persistence[j] > ZERO:
            y[j], history.previous[j] = y[j] - channel.persistence[j] * history.previous[j], y[j]
            if isnan(y[j]):  # no predecessor: only the level counts
                trouble = int32(trouble | UNSCORED)
    return Intake(trouble, level)
