"""The peak detector: each set's extreme under a weighted sum of Gumbel laws.

Each track has a normal-gamma posterior (mean, beta, a, b) over the mean and the precision of a
set's top values. Its plane is cut into K x K regions of equal mass, and each region's centroid
gives one Gumbel law. With K = 1 and no learning this is the sub-sample method. A track's gain
gives it a limit of its own under the one alarm level.
"""

from typing import NamedTuple

from numba import float32, int32

from kernels.alarm import INHIBITED, write_learning_verdict, write_verdict
from kernels.bounds import Breach, with_breach
from kernels.density import lesser
from kernels.elementary import HALF, HUGE, ONE, ZERO, exp, fixed_exp, log, log_fixed, sqrt
from kernels.keys import key_of
from kernels.layout import (
    PEAKS_WORDS,
    POSTERIOR_WORDS,
    SET_WORDS,
    Model,
    State,
    abi,
    as_peaks,
    as_posterior,
    as_set,
    as_verdict,
    as_watch,
    built_with,
    has,
    learnt_words,
    open_state,
    tracks,
)
from kernels.learner import RESOLUTION, TINY, TOO_LARGE
from kernels.support.build import inlined, outlined
from kernels.support.lanes import Int, Real, bits
from kernels.support.memory import Pointer, Record, as_floats, as_words, at
from kernels.window import slide

_TOO_ODD_TO_TEACH = float32(16)  # whatever a cautious alarm level may let pass
_NEARLY_LINEAR = float32(4)


class Peaks(NamedTuple):
    settings: Record
    posterior: Record
    mean: Pointer
    b: Pointer
    set: Record
    top: Pointer  # for each track, its largest values so far, in falling order
    tracks: Int
    size: Int  # of each track's top


@inlined
def open_peaks(model: Model, state: State) -> Peaks:
    count, mean = tracks(model.body, model.n), as_floats(at(state.learnt, POSTERIOR_WORDS))
    settings, posterior = as_peaks(model.body), as_posterior(state.learnt)
    current, top = as_set(state.working), as_floats(at(state.working, SET_WORDS))
    return Peaks(
        settings,
        posterior,
        mean,
        at(mean, count),
        current,
        top,
        count,
        min(settings.top, abi.MAX_TOP),
    )


@inlined
def centroid(model: Model, k: Int) -> Real:
    return model.body[int32(PEAKS_WORDS + k)]


@inlined
def gain(model: Model, track: Int) -> Real:
    return model.body[int32(PEAKS_WORDS + model.K + learnt_words(model) + track)]


@inlined
def peaks_in_range(model: Model) -> bool:
    settings = as_peaks(model.body)
    for track in range(tracks(model.body, model.n)):
        if gain(model, track) <= ZERO:
            return False
    return (
        1 <= settings.top <= abi.MAX_TOP
        and settings.top <= settings.set_size <= abi.MAX_SET
        and abi.MAXIMA <= settings.sides <= abi.MAXIMA | abi.MINIMA
        and settings.scale > ZERO
    )


@inlined
def forget_peaks(model: Model, state: State) -> None:
    prior = as_words(at(model.body, PEAKS_WORDS + model.K))
    for i in range(learnt_words(model)):
        state.learnt[i] = prior[i]


@inlined
def restart_peaks(model: Model, state: State) -> Int:
    """Returns the size of a set."""
    peaks = open_peaks(model, state)
    start_set(peaks)
    peaks.set.extreme, peaks.set.score = 0, 0
    return peaks.settings.set_size


@inlined
def start_set(peaks: Peaks) -> None:
    peaks.set.filled = peaks.set.spoilt = peaks.set.breach = peaks.set.reason = 0
    for i in range(int32(peaks.tracks * peaks.size)):
        peaks.top[i] = -HUGE


@outlined
def judge_peaks(words: Pointer, y: Pointer, faults: Int, breach: Breach, out: Pointer) -> None:
    """One frame. Its verdict is that of the last finished set, or of a worse breach since."""
    model, state = open_state(words)
    peaks = open_peaks(model, state)
    for track in range(peaks.tracks):
        value = y[track] if track < model.n else y[int32(track - model.n)]
        if track >= model.n or peaks.settings.sides == abi.MINIMA:
            value = -value
        keep_if_top(at(peaks.top, track * peaks.size), peaks.size, value)
        peaks.set.spoilt |= not abs(value) < TOO_LARGE
    peaks.set.spoilt |= faults | is_out_of_bounds(model, state) | state.status.flags & INHIBITED
    peaks.set.filled += 1
    if built_with(abi.BOUNDS) and breach.key > peaks.set.breach:
        peaks.set.breach, peaks.set.reason = breach
    worst = Breach(peaks.set.breach, peaks.set.reason)

    ready = peaks.posterior.sets >= peaks.settings.warm_up
    if peaks.set.filled >= peaks.settings.set_size:
        key = score_set(model, state, peaks) if ready else int32(0)
        peaks.set.extreme = slide(model, state, with_breach(state, key, worst))
        calm = key < bits(min(model.header.alarm_level, _TOO_ODD_TO_TEACH)) and not peaks.set.spoilt
        if calm and peaks.posterior.sets < model.header.learn:
            update(peaks)
        start_set(peaks)
    if ready:
        as_verdict(out).score = peaks.set.score
        write_verdict(model, state, y, faults, with_breach(state, peaks.set.extreme, worst), out)
    else:
        write_learning_verdict(words, y, faults, out)


@inlined
def is_out_of_bounds(model: Model, state: State) -> bool:
    """Even short of a breach, since the first frames of a fault must not teach either."""
    for j in range(model.n if has(model.header, abi.BOUNDS) else 0):
        if as_watch(state.watch, model.n).outside[j]:
            return True
    return False


@inlined
def keep_if_top(top: Pointer, size: Int, value: Real) -> None:
    if value <= -HUGE:  # an overflow alarms, whichever side is watched
        value = HUGE
    for i in range(size):
        if value > top[i]:
            top[i], value = value, top[i]


@inlined
def update(peaks: Peaks) -> None:
    """The conjugate update from each track's top j values (claims 27 and 28)."""
    posterior, j = peaks.posterior, float32(peaks.size)
    beta = posterior.beta + j
    for track in range(peaks.tracks):
        top, total, squares = at(peaks.top, track * peaks.size), ZERO, ZERO
        for i in range(peaks.size):  # about the largest, so that an offset cannot cancel
            total, squares = (
                total + (top[i] - top[0]),
                squares + (top[i] - top[0]) * (top[i] - top[0]),
            )
        shift = (top[0] - peaks.mean[track]) + total / j
        scatter = squares - total * total / j
        peaks.b[track] += HALF * (scatter + posterior.beta * j / beta * shift * shift)
        peaks.mean[track] += j / beta * shift
    posterior.sets, posterior.beta, posterior.a = posterior.sets + 1, beta, posterior.a + HALF * j


@inlined
def score_set(model: Model, state: State, peaks: Peaks) -> Int:
    """The key of the highest peak, in units of its own track's posterior and gain."""
    posterior, highest, which = peaks.posterior, -HUGE, int32(0)
    for track in range(peaks.tracks):
        mean, peak = peaks.mean[track], peaks.top[int32(track * peaks.size)]
        variance = peaks.b[track] / posterior.a + (mean * RESOLUTION) * (mean * RESOLUTION)
        t = gain(model, track) * (peak - mean) / sqrt(variance + TINY)
        if t > highest:
            highest, which = t, track
    is_minimum = which >= model.n or peaks.settings.sides == abi.MINIMA
    which = which if which < model.n else int32(which - model.n)
    state.reason[which] = abi.TOO_LOW if is_minimum else abi.TOO_HIGH
    t = highest / (ONE + peaks.settings.caution / float32(max(posterior.sets, 1)))

    nearest, weight = HUGE, int32(0)
    for region in range(int32(2 * model.K)):  # the least term first, then the sum
        precision = slice_precision(
            model, posterior.a, region if region < model.K else region - model.K
        )
        for k in range(model.K):
            offset = centroid(model, k) / sqrt(posterior.beta)
            term = gumbel_score(peaks.settings, precision * t - offset)
            if region < model.K:
                nearest = lesser(term, nearest)
            else:
                weight = int32(weight + fixed_exp(term - nearest))
    score = lesser(nearest - log_fixed(weight) + log(float32(int32(model.K * model.K))), HUGE)
    peaks.set.score = max(score, ZERO)
    return int32(key_of(peaks.set.score) | which)


@inlined
def slice_precision(model: Model, a: Real, k: Int) -> Real:
    """The root of the precision at the centroid of its k-th slice, relative to the mean one.

    The cube root of a gamma variable is all but normal (Wilson and Hilferty).
    """
    spread = ONE / (float32(3) * sqrt(a))
    root = max(ONE - spread * spread + centroid(model, k) * spread, RESOLUTION)
    return root * sqrt(root)


@outlined
def gumbel_score(settings: Record, z: Real) -> Real:
    """-ln(1 - exp(-exp(-w))), the surprise of a standardised maximum z."""
    w = (z - settings.location) / settings.scale
    e = exp(-min(max(w, -_NEARLY_LINEAR), float32(80)))
    return w + HALF * e if w > _NEARLY_LINEAR else -log(ONE - exp(-e))
