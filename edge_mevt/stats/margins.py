"""Where a statistic stops being ordinary, from its peak in each of a few long blocks.

Blocks take care of dependence in time: a slow statistic has few distinct peaks, a heavy tail
scatters them, and so does a difference between recordings. Each widens the limit.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge_mevt.arrays import Floats, Ints, Mask

_TOP = 8  # peaks that describe the tail
_LEAST_SCALE = 0.03  # added to the tail's relative scale, since a few peaks may agree by chance
_LEAST_REACH = 3
_FURTHEST = 3  # times the largest peak: thin evidence widens a limit only so far
_SURPRISE = 3  # the excess, under the other parts' limit, that marks an episode of its own,
_ABSORBED = 0.5  # and the excess that it is left with


class Margins(NamedTuple):
    """Distances from the statistic's usual value."""

    threshold: Floats
    limit: Floats

    def excess(self, distance: Floats) -> Floats:
        return (distance - self.threshold) / (self.limit - self.threshold)


@dataclass(frozen=True, eq=False)
class Tail:
    """How to get from peaks, which are positive and run down axis 0, to their margins."""

    share: float  # of the peaks that pass the threshold
    reach: float  # the limit is passed e^reach times more rarely
    light: Mask | bool = False  # exponential, as a clipped statistic's is; otherwise Pareto

    @classmethod
    def of(cls, blocks: int, expected: float = np.inf, light: Mask | bool = False) -> "Tail":
        """`expected` is how many false alarms so much data may hold."""
        top = min(_TOP, blocks / 2)
        return cls(top / blocks, float(np.log(max(top / expected, np.exp(_LEAST_REACH)))), light)

    def margins(self, peaks: Floats) -> Margins:
        threshold = np.quantile(peaks, 1 - self.share, axis=0, method="weibull")
        ratios = np.maximum(peaks / threshold, 1)
        linear, hill = (  # the mean excess, and Hill's estimate of the tail index
            excess.mean(axis=0) / self.share + _LEAST_SCALE
            for excess in (ratios - 1, np.log(ratios))
        )
        growth = np.where(self.light, 1 + self.reach * linear, np.exp(self.reach * hill))
        return Margins(threshold, np.minimum(threshold * growth, _FURTHEST * peaks.max(axis=0)))

    def held_out(self, peaks: Floats, part: Ints) -> tuple[list[Margins], Mask]:
        """By part: the other parts' margins, and where its highest peak is far past their limit."""
        parts = [part == index for index in range(part.max() + 1)]
        others = [self.margins(peaks[~own | own.all()]) for own in parts]
        highest = [peaks[own].max(axis=0) for own in parts]
        return others, np.array(list(map(Margins.excess, others, highest))) > _SURPRISE

    def cross_fitted(self, peaks: Floats, part: Ints) -> tuple[Margins, list[Margins], Mask]:
        """The margins of all blocks; those without each part; and where an episode was absorbed.

        An episode that no other part foresaw is still said to be normal. The limits that it passed
        widen to take it in, so that it need not raise an alarm level which others share.
        """
        others, surprised = self.held_out(peaks, part)
        absorbed = np.logical_or.reduce(surprised)
        threshold, limit = self.margins(peaks)
        widened = np.maximum(threshold + (peaks.max(axis=0) - threshold) / _ABSORBED, limit)
        return Margins(threshold, np.where(absorbed, widened, limit)), others, absorbed
