"""Learning one Gaussian from a device's first frames, in the place where it will be used.

Until then the mixture's rows hold the mean about the first reading, and Welford's scatter.
"""

from math import isnan

from numba import float32, int32, uint32

from kernels.alarm import INHIBITED, write_learning_verdict
from kernels.elementary import ONE, ZERO, sqrt
from kernels.intake import NAN
from kernels.layout import (
    NEVER,
    Model,
    State,
    abi,
    as_recent,
    as_statistics,
    learnt_words,
    open_state,
    triangle,
)
from kernels.support.build import inlined, outlined
from kernels.support.lanes import Int, Real
from kernels.support.memory import Pointer, Record, at

_TWO = float32(2)
TOO_LARGE = float32(1e15)  # its square would swamp float32
RESOLUTION = float32(1e-6)  # of a reading: a constant channel alarms on any real change
TINY = float32(1e-24)
_RIDGE = float32(1e-5)  # of each variance, so that duplicated channels stay invertible
_MAX_AR1 = float32(0.999)


@inlined
def frames_learnt(model: Model, state: State) -> Pointer:
    return at(state.learnt, triangle(model.n + 1))


@inlined
def is_learning(model: Model, state: State) -> bool:
    return frames_learnt(model, state)[0] < model.header.learn


@inlined
def statistics_of(model: Model, state: State) -> Record:
    return as_statistics(at(frames_learnt(model, state), 1), model.n)


@inlined
def row(model: Model, i: Int) -> Pointer:
    """Row i of the lower triangle: the scatter, then the covariance, its factor, and at last W."""
    return at(model.mixture, 1 + model.n + triangle(i))


@inlined
def forget_gaussian(model: Model, state: State) -> None:
    for i in range(learnt_words(model)):
        state.learnt[i] = 0
    for j in range(model.n):
        model.stuck_limit[j] = abi.MIN_STUCK_LIMIT


@inlined
def restart_learner(model: Model, state: State) -> None:
    recent = as_recent(state.working, model.n)
    for j in range(model.n):
        recent.previous[j], recent.repeats[j] = NAN, 0


@outlined
def learn(words: Pointer, y: Pointer, faults: Int, out: Pointer) -> None:
    """One frame of the learning period. Only complete and finite ones teach. y is overwritten."""
    write_learning_verdict(words, y, faults, out)
    model, state = open_state(words)
    n, mean, statistics = model.n, at(model.mixture, 1), statistics_of(model, state)
    recent = as_recent(state.working, n)
    for j in range(n):
        if not abs(y[j]) < TOO_LARGE or state.status.flags & INHIBITED:
            return
    frames_learnt(model, state)[0] += 1
    count = float32(frames_learnt(model, state)[0])
    for j in range(n):
        if count == ONE:
            statistics.origin[j] = y[j]
        step = NAN if isnan(recent.previous[j]) else abs(y[j] - recent.previous[j])
        note_step(statistics, recent.repeats, state, j, step)
        recent.previous[j] = y[j]
        y[j] = (y[j] - statistics.origin[j]) - mean[j]
        mean[j] += y[j] / count
    for i in range(n):
        scatter, weighted = row(model, i), y[i] * ((count - ONE) / count)
        for j in range(int32(i + 1)):
            scatter[j] += weighted * y[j]
    if not is_learning(model, state):
        finish(model, state, count)


@inlined
def note_step(statistics: Record, repeats: Pointer, state: State, j: Int, step: Real) -> None:
    """The stuck limit keeps well ahead of the repeats."""
    repeats[j] = repeats[j] + 1 if step == ZERO else 0
    limit = max(statistics.stuck_limit[j], uint32(abi.STUCK_FACTOR * repeats[j]))
    statistics.stuck_limit[j] = state.history.repeats_left[j] = limit
    if step > ZERO:
        statistics.roughness[j] += step * step
        if statistics.finest[j] == ZERO or step < statistics.finest[j]:
            statistics.finest[j] = step


@inlined
def finish(model: Model, state: State, count: Real) -> None:
    mean, statistics = at(model.mixture, 1), statistics_of(model, state)
    scale = _TWO * inflation(model, statistics, count) / (count - ONE)
    for i in range(model.n):
        mean[i] += statistics.origin[i]
        twice = row(model, i)  # the covariance, which is what W is the inverse factor of
        for j in range(int32(i + 1)):
            twice[j] *= scale
        step, least = statistics.finest[i], mean[i] * RESOLUTION
        twice[i] += twice[i] * _RIDGE + step * step / float32(6) + least * least + TINY
        if step == ZERO:
            statistics.stuck_limit[i] = state.history.repeats_left[i] = NEVER
    factorise(model)
    invert(model)


@inlined
def inflation(model: Model, statistics: Record, count: Real) -> Real:
    """How much to widen the covariance because correlated frames are worth fewer.

    With lag-1 correlation r, a mean is worth (1 - r) / (1 + r) of its frames and a covariance
    (1 - r^2) / (1 + r^2). The table has Hotelling's law for all of them, and this is the
    first-order change in its alarm quantile.
    """
    n, extra = float32(model.n), ZERO
    for j in range(model.n):
        if statistics.roughness[j] > ZERO:
            r = ONE - statistics.roughness[j] / (_TWO * row(model, j)[j])
            r = min(max(r + (ONE + float32(4) * r) / count, ZERO), _MAX_AR1)  # unbiased
            for_mean, for_covariance = _TWO * r / (ONE - r), _TWO * r * r / (ONE - r * r)
            extra += _TWO * for_mean + (model.header.alarm_level + n / _TWO + ONE) * for_covariance
    return ONE + extra / (n * count)


@inlined
def factorise(model: Model) -> None:
    """Cholesky, in place."""
    for i in range(model.n):
        L = row(model, i)
        for j in range(int32(i + 1)):
            other, rest = row(model, j), L[j]
            for k in range(j):
                rest -= L[k] * other[k]
            L[j] = rest / other[j] if j < i else sqrt(max(rest, L[i] * _RIDGE))


@inlined
def invert(model: Model) -> None:
    """A lower triangle, in place."""
    for i in range(model.n):
        L = row(model, i)
        for j in range(i):
            total = ZERO
            for k in range(j, i):
                total -= L[k] * row(model, k)[j]
            L[j] = total / L[i]
        L[i] = ONE / L[i]
