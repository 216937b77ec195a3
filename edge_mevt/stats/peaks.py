"""The top values of sets of frames: their posterior, and a gain that evens out their tails."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special, stats

from edge_mevt.arrays import Floats
from edge_mevt.stats.margins import Tail

LIMIT = 6  # about where a Gaussian track's limit falls, so that its gain is near 1
_BLOCKS = 32
_HEADROOM = 1.3  # a limit is at least this many times the highest peak in the logs
_ALIKE = 0.15  # gains this close, in logarithm, differ by chance, and so are made equal
_MOST_GAIN = 2  # on thin evidence, one of many tracks looks light-tailed by chance
_CERTAIN = 1e12  # a posterior this sharp is a point estimate


@dataclass(frozen=True, eq=False)
class Posterior:
    """Normal-gamma, for each track. The prior is vague: beta, a and b all 0."""

    sets: int
    beta: float
    a: float
    mean: Floats
    b: Floats

    @classmethod
    def of(cls, tops: Floats) -> "Posterior":
        """From values by set, rank and track (claims 27 and 28)."""
        values = tops.reshape(-1, tops.shape[2])
        count = len(values)
        return cls(len(tops), count, count / 2, values.mean(axis=0), count * values.var(axis=0) / 2)

    def standardised(self, peaks: Floats) -> Floats:
        return (peaks - self.mean) / (np.sqrt(self.b / self.a) + np.finfo(np.float32).eps)

    def sharpened(self) -> "Posterior":
        return replace(self, beta=_CERTAIN, a=_CERTAIN, b=self.b / self.a * _CERTAIN)


def slice_centroids(count: int) -> Floats:
    """The means of a standard normal's slices of equal mass."""
    return -count * np.diff(stats.norm.pdf(special.ndtri(np.linspace(0, 1, count + 1))))


def top_values(sets: Floats, top: int, side: str) -> Floats:
    """By set, falling rank and track, from values by set, frame and channel."""
    tracks = {"max": [sets], "min": [-sets], "both": [sets, -sets]}[side]
    return -np.sort(-np.concatenate(tracks, axis=2), axis=1)[:, :top]


def most_gaussian_size(sets: Floats, side: str, largest: int) -> int:
    """The sub-sample size whose top values lie straightest on a normal plot (claims 2 and 3)."""

    def straightness(size: int) -> float:
        values = np.sort(np.concatenate(top_values(sets, size, side)), axis=0)
        values = values[:, np.ptp(values, axis=0) > 0]
        normal = special.ndtri((np.arange(len(values)) + 0.5) / len(values))
        return float(
            (normal @ stats.zscore(values)).sum() / np.linalg.norm(normal) / len(values) ** 0.5
        )

    return max(range(3, min(largest, sets.shape[1] - 1) + 1), key=straightness)


def track_gains(tops: Floats) -> Floats:
    """What takes the limit of each track's standardised peaks to LIMIT."""
    peaks = np.maximum(Posterior.of(tops).standardised(tops[:, 0]), 1)
    blocks = np.array([one.max(axis=0) for one in np.array_split(peaks, min(_BLOCKS, len(peaks)))])
    limits = np.maximum(Tail.of(len(blocks)).margins(blocks).limit, _HEADROOM * blocks.max(axis=0))
    gains = np.minimum(LIMIT / limits, _MOST_GAIN)
    usual = np.exp(np.median(np.log(gains)))
    return np.where(np.abs(np.log(gains / usual)) < _ALIKE, usual, gains)
