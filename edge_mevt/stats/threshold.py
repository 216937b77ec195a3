"""Choosing where a Pareto tail begins, in a series of dependent scores."""

import numpy as np
from scipy import special

from edge_mevt.arrays import Floats, Ints
from edge_mevt.stats.pareto import ParetoTail, cluster_starts

_WIDEST = 0.25  # share of the series
_MOST_EPISODES, _FEWEST_EPISODES = 300, 10
_TOO_LONG, _TOO_SHORT = 0.05, 0.15  # chances at which a tail is rejected; short is the worse


def episodes(series: Floats, level: float, least_gap: int) -> tuple[Ints, Floats]:
    """The size and the peak of each cluster of values above a level."""
    times = np.flatnonzero(series > level)
    if len(times) == 0:
        return times, np.empty(0)
    starts = cluster_starts(times, least_gap)
    return np.diff(starts, append=len(times)), np.maximum.reduceat(series[times], starts)


def independent_count(sizes: Ints) -> float:
    """How many equal episodes would pin their total down as well as these unequal ones do."""
    return float(sizes.sum() ** 2 / (sizes.astype(float) ** 2).sum()) if len(sizes) else 1.0


def fit_tail(series: Floats, window: int) -> tuple[float, ParetoTail]:
    """The lowest threshold whose tail also fits the top of a series of window scores."""
    ordered, ladder = np.sort(series), []
    for share in _WIDEST * 0.6 ** np.arange(24):
        threshold = float(ordered[int((1 - share) * len(ordered))])
        count = len(sizes := episodes(series, threshold, window // 2)[0])
        ladder.append((threshold, count, independent_count(sizes)))
    rungs = [rung for rung in ladder if rung[1] >= _FEWEST_EPISODES] or ladder[:1]
    rungs = [rung for rung in rungs if rung[2] <= _MOST_EPISODES] or rungs[-1:]
    for threshold, _, independent in rungs:
        excesses = ordered[ordered > threshold] - threshold
        crowding = -np.log1p(-len(excesses) / len(ordered)) * (1 - 1 / window)
        # In theory an excess has a mean of 1, which stands in if every score is the same.
        tail = ParetoTail.fit(excesses if len(excesses) else np.ones(1), independent, crowding)
        higher = (rung for rung in rungs if rung[0] > threshold)
        if all(_fits_above(tail, excesses, top - threshold, count) for top, _, count in higher):
            break
    return threshold, tail


def _fits_above(tail: ParetoTail, excesses: Floats, start: float, independent: float) -> bool:
    """If the tail is right, -ln of its survival from `start` on is standard exponential."""
    top = excesses[excesses > start]
    top = top[(np.linspace(0.5, 63.5, 64) / 64 * len(top)).astype(int)]
    survival = tail.survival(np.r_[start, top]).clip(1e-300)
    mean = -np.log(survival[1:] / survival[0]).mean()
    return bool(_TOO_LONG < special.gammainc(independent, independent * mean) < 1 - _TOO_SHORT)
