"""Where a statistic stops being ordinary, from its peak in each of a few long blocks.

Blocks take care of dependence in time: a slow statistic has few distinct peaks, a heavy tail
scatters them, and so does a difference between recordings. Each widens the limit.
"""

from typing import NamedTuple

import numpy as np

from edge_mevt.arrays import Floats

_TOP = 8  # peaks that describe the tail
_LEAST_INDEX = 0.05  # added to the tail index, since a few peaks may agree by chance
_REACH = 3  # a limit is passed e^3 times more rarely than its threshold
_FURTHEST = 3  # times the largest peak: thin evidence widens a limit only so far


class Margins(NamedTuple):
    """Distances from the statistic's usual value."""

    threshold: Floats
    limit: Floats

    def excess(self, distance: Floats) -> Floats:
        return (distance - self.threshold) / (self.limit - self.threshold)


def margins(peaks: Floats) -> Margins:
    """By Hill's estimate of the tail index. `peaks` are positive, and blocks run down axis 0."""
    top = np.sort(peaks, axis=0)[::-1][: min(_TOP, max(len(peaks) // 2, 1)) + 1]
    index = np.log(top[: max(len(top) - 1, 1)] / top[-1]).mean(axis=0) + _LEAST_INDEX
    return Margins(top[-1], np.minimum(top[-1] * np.exp(_REACH * index), _FURTHEST * top[0]))
