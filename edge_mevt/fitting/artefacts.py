"""Telling a few artefacts from a heavy tail. This is the only place where readings are left out."""

import numpy as np

from edge_mevt.arrays import Floats, Mask

_FEW = 10  # readings; more may be a rare but real way of running
_RATIO = 2  # artefacts are at least this many times as far out as any other reading,
_SURPRISE = 10  # and that gap is this many times what the tail below it leads one to expect
_NEIGHBOURS = 30


def artefacts(y: Floats) -> Mask:
    """The readings of one channel, about its median, that are few and far from all the others.

    In a Pareto tail, j ln(x_j / x_(j+1)) of the sorted values is exponential with one mean for
    every j, so a gap is judged against the gaps below it. A heavy tail keeps all its members.
    """
    distance = np.nan_to_num(np.abs(y)) + np.finfo(np.float32).eps
    count = min(_FEW + _NEIGHBOURS + 1, len(y))
    top = np.sort(np.partition(distance, -count)[-count:])[::-1]
    gaps = np.log(top[:-1] / top[1:])
    spacings = gaps * np.arange(1, count)
    for j in np.flatnonzero(gaps[: min(_FEW, len(y) // _NEIGHBOURS)] > np.log(_RATIO))[::-1]:
        if spacings[j] > _SURPRISE * spacings[j + 1 : j + 1 + _NEIGHBOURS].mean():
            return distance >= top[j]
    return np.zeros(len(y), bool)
