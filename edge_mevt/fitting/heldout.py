"""The law of window scores as measured on held-out data, and continued past it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from edge_mevt.arrays import Floats, Ints
from edge_mevt.fitting.replay import Replay
from edge_mevt.fitting.table import Levels, level_at
from edge_mevt.model.metadata import Evidence
from edge_mevt.stats.exact import Law
from edge_mevt.stats.threshold import episodes, fit_tail, independent_count

MAX_ALARM_SHARE = 0.2  # past this, onsets get rarer only because alarms never end
_TAIL_WINDOWS = 1000  # that a tail should be fitted to, end to end
_ENOUGH_ONSETS = 30
_SEEN_OFTEN = 5  # episodes: up to a score with so many above it, the share that was seen holds
_DRAWS = 4000
_FURTHEST = 2  # times the highest score seen, or 1, after the transform


class HeldoutLaw:
    """Empirical up to an anchor, and a generalised Pareto tail from there.

    A short log holds few independent windows. The maxima of shorter ones have a tail of the
    same shape and are more plentiful, so they give the shape, and real windows give its height.
    """

    def __init__(
        self,
        replay: Replay,
        recording: Ints,
        transform: Callable[[Floats], Floats],
        chances: float = 1,
    ) -> None:
        """`transform` is a rising map under which the scores' tail is about exponential.

        A window to come has `chances` times as many tests to fail as those that were replayed.
        """
        self.replay, self._chances = replay, chances
        counted, self._scores = replay.counted_windows(replay.window)
        self._recording = recording[counted]
        self._values, first = np.unique(np.sort(self._scores), return_index=True)
        self._log_shares = np.log1p(-first / len(self._scores))

        short = min(max(len(replay.frames) // _TAIL_WINDOWS, 1), replay.window)
        short = short if replay.rank == 1 else replay.window
        self._transform = transform
        series = self._transform(replay.counted_windows(short)[1])
        self._threshold, self._tail = fit_tail(series, short)

        lowest = np.searchsorted(self._transform(self._values), self._threshold)
        anchor = min(int(lowest), len(self._values) - 1)
        peaks = np.sort(episodes(self._scores, self._values[anchor], replay.window // 2)[1])
        if len(peaks) > _SEEN_OFTEN:
            anchor = int(np.searchsorted(self._values, peaks[-_SEEN_OFTEN]))
        self._anchor = float(self._values[anchor])
        # Of a window's exceedances, as if they came at random: p = 1 - exp(-intensity).
        self._intensity = -np.log1p(-min(np.exp(self._log_shares[anchor]), 0.9))

    def _excess(self, scores: Floats) -> Floats:
        return np.maximum(self._transform(scores) - self._threshold, 0)

    def _thinning(self, scores: Floats) -> Floats:
        """The share of the exceedances of the anchor that also exceed these scores."""
        survival = self._tail.survival(self._excess(np.r_[self._anchor, scores]))
        return np.minimum(survival[1:] / max(survival[0], 1e-300), 1)

    def __call__(self, scores: Floats) -> Floats:
        """Never below what was seen, even where the fitted tail is."""
        seen = np.exp(np.interp(scores, self._values, self._log_shares, right=-np.inf))
        fitted = -np.expm1(-self._intensity * self._thinning(scores))
        once = np.where(scores > self._anchor, np.maximum(seen, fitted), seen)
        return once * self._chances / (1 + once * (self._chances - 1))  # the odds multiply

    def held_to(self, p: float) -> tuple[Law, Evidence]:
        """The law itself, unless it would put p's level far past every score that was seen.

        Then it is steepened out there, since a detector that cannot alarm keeps no promise.
        """
        highest = max(float(self._transform(self._values[-1:])[0]), 1)

        def beyond(scores: Floats) -> Floats:
            return np.maximum(self._transform(scores) / highest - 1, 0) / (_FURTHEST - 1)

        ceiling = level_at(lambda scores: -beyond(scores), -1)
        level = level_at(self, p)
        if level <= ceiling:
            return self, self._evidence(level)
        shortfall = p / float(self(np.array([ceiling]))[0])
        evidence = self._evidence(ceiling)
        evidence = replace(
            evidence, low=evidence.low / shortfall, high=evidence.high / shortfall, assured=False
        )
        return lambda scores: self(scores) * shortfall ** beyond(scores), evidence

    def _evidence(self, level: float) -> Evidence:
        anchor, rng = min(level, self._anchor), np.random.default_rng(0)
        gap, thinning = self.replay.window // 2, float(self._thinning(np.array([level]))[0])
        sizes = episodes(self._scores, anchor, gap)[0]
        independent = min(independent_count(sizes), self._independent_recordings(anchor))
        at_anchor, at_level = self._tail.draws(self._excess(np.array([anchor, level])), _DRAWS, rng)
        ratios = rng.gamma(independent, 1 / independent, _DRAWS) * at_level / at_anchor.clip(1e-300)
        low, high = np.quantile(ratios / max(thinning, 1e-300), [0.05, 0.95])
        seen = len(episodes(self._scores, level, gap)[0])
        return Evidence(float(low), max(float(high), 1.0), seen, max(len(sizes), 1) * thinning)

    def _independent_recordings(self, level: float) -> float:
        """The same count, from how much recordings differ in their share above a level."""
        lengths = np.bincount(self._recording)
        above = np.bincount(self._recording, self._scores > level)
        count = np.count_nonzero(lengths)
        spread = ((above - above.sum() * lengths / lengths.sum()) ** 2).sum()
        if count < 5 or spread == 0:
            return np.inf
        return max(1.0, float(above.sum() ** 2 / spread * (count - 1) / count))


def p_for_onsets(replay: Replay, law: Law, per_frame: float) -> float:
    """The p at which the kernel's alarm logic would rise `per_frame` times a frame.

    p is the onset rate times the frames that an alarm spends at the level. Those are counted
    at the highest level with enough onsets. Higher up, excursions are briefer, in inverse
    proportion to novelty, until an alarm lasts only as long as the window holds its cause.
    """
    needed = max(_ENOUGH_ONSETS, per_frame * len(replay.frames))
    p = min(needed / len(replay.frames), MAX_ALARM_SHARE)  # an alarm lasts a frame at least
    while True:
        onsets, frames_at_level = replay.alarms(Levels.of_law(law, level_at(law, p)))
        if onsets >= needed or p == MAX_ALARM_SHARE:
            break
        p = min(p * np.clip(needed / max(onsets, 1), 1.2, 3), MAX_ALARM_SHARE)
    briefest = replay.window / replay.rank
    measured = frames_at_level / onsets if onsets else briefest
    length = measured
    for _ in range(4):
        shrinkage = np.log(p) / np.log(min(per_frame * length, p))
        length = min(measured, briefest + (measured - briefest) * shrinkage)
    return float(per_frame * length)
