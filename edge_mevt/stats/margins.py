"""Where a statistic stops being ordinary, from its peak in each of a few long blocks.

Blocks take care of dependence in time: a slow statistic has few distinct peaks, a heavy tail
scatters them, and so does a difference between recordings. Each widens the limit.
"""

from typing import NamedTuple

import numpy as np

from edge_mevt.arrays import Floats, Ints, Mask

_TOP = 8  # peaks that describe the tail
_LEAST_INDEX = 0.03  # added to the tail index, since a few peaks may agree by chance
_REACH = 3  # a limit is passed e^3 times more rarely than its threshold
_FURTHEST = 3  # times the largest peak: thin evidence widens a limit only so far
_SURPRISE = 4  # the excess, under the other parts' limit, that marks an episode of its own,
_ABSORBED = 0.5  # and the excess that it is left with


class Margins(NamedTuple):
    """Distances from the statistic's usual value."""

    threshold: Floats
    limit: Floats

    def excess(self, distance: Floats) -> Floats:
        return (distance - self.threshold) / (self.limit - self.threshold)


def margins(peaks: Floats, blocks: int | None = None) -> Margins:
    """By Hill's estimate of the tail index. `peaks` are positive, and blocks run down axis 0.

    If they are only some of `blocks`, the margins are an estimate of those of all.
    """
    share = min(_TOP / (blocks or len(peaks)), 0.5)
    threshold = np.quantile(peaks, 1 - share, axis=0, method="weibull")
    index = np.log(peaks / threshold).clip(0).mean(axis=0) / share + _LEAST_INDEX
    limit = np.minimum(threshold * np.exp(_REACH * index), _FURTHEST * peaks.max(axis=0))
    return Margins(threshold, limit)


def cross_fitted(peaks: Floats, part: Ints) -> tuple[Margins, list[Margins], Mask]:
    """The margins of all blocks; those without each part; and where an episode was absorbed.

    An episode that no other part foresaw is still said to be normal. The limits that it passed
    widen to take it in, so that it need not raise an alarm level which others share.
    """
    parts = [part == index for index in range(part.max() + 1)]
    others = [margins(peaks[~own | own.all()], len(peaks)) for own in parts]
    excess = [
        theirs.excess(peaks[own].max(axis=0)) for own, theirs in zip(parts, others, strict=True)
    ]
    absorbed, (threshold, limit) = np.max(excess, axis=0) > _SURPRISE, margins(peaks)
    widened = np.maximum(threshold + (peaks.max(axis=0) - threshold) / _ABSORBED, limit)
    return Margins(threshold, np.where(absorbed, widened, limit)), others, absorbed
