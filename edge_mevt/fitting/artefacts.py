"""Telling a few artefacts from a heavy tail."""

import numpy as np

from edge_mevt.arrays import Floats, Mask, runs
from edge_mevt.stats.mixture import Mixture

_RATIO = 3  # artefacts stand at least this far above everything else,
_SURPRISE = 10  # and the gap is this many times what the tail below it leads one to expect
_NEIGHBOURS = 30
_MAX_SHARE = 0.02  # of the frames; more is not "a few"
_GLITCH_FRAMES = 5  # anything longer may be a rare but real operating point
_STRAY_EPISODES = 20


def glitches(gaussian: Mixture, y: Floats, longest: int = _GLITCH_FRAMES) -> Mask:
    """Brief readings far from all others. A mixture would spend a wide component on them."""
    scores = gaussian.score(gaussian.filled(y, np.random.default_rng(0))) - gaussian.least_score
    far = scores > detached_from(scores, int(_MAX_SHARE * len(y)))
    for start, stop in zip(*runs(far), strict=True):
        far[start:stop] = stop - start <= longest
    return far


def stray_episodes(scores: Floats, window: int) -> Mask:
    """A few episodes whose held-out scores dwarf the rest. They would set the threshold alone."""
    excess = np.nan_to_num(scores - np.nanmedian(scores))
    starts, stops = runs(excess > np.quantile(excess, 0.9))
    stray = np.zeros(len(scores), bool)
    if len(starts) == 0:
        return stray
    first = np.r_[True, starts[1:] - stops[:-1] > min(window, _GLITCH_FRAMES)]
    starts, stops = starts[first], stops[np.roll(first, -1)]
    peaks = np.maximum.reduceat(excess, starts)
    detached = peaks > detached_from(peaks, _STRAY_EPISODES)
    for start, stop in zip(starts[detached], stops[detached], strict=True):
        stray[start:stop] = excess[start:stop] > peaks[~detached].max()
    return stray & (stray.mean() <= _MAX_SHARE)


def detached_from(excesses: Floats, most: int) -> float:
    """The value above which up to `most` of the largest are detached from the rest, or inf.

    In a Pareto tail, j ln(x_j / x_(j+1)) of the sorted values is exponential with one mean for
    every j, so a gap is judged against the gaps below it. A heavy tail keeps all its members.
    """
    top = np.sort(excesses[excesses > 0])[::-1][: most + _NEIGHBOURS + 1]
    gaps = np.log(top[:-1] / top[1:])
    spacings = gaps * np.arange(1, len(top))
    for j in np.flatnonzero(gaps[:most] > np.log(_RATIO))[::-1]:
        below = spacings[j + 1 : j + 1 + _NEIGHBOURS]
        if len(below) >= 5 and spacings[j] > _SURPRISE * below.mean():
            return float(np.sqrt(top[j] * top[j + 1]))
    return np.inf
