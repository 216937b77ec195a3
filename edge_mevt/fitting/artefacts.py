"""Telling a few artefacts from a heavy tail. This is the only place where readings are left out."""

import numpy as np

from edge_mevt.arrays import Floats, Mask, runs

LONGEST_ARTEFACT = 15  # frames
_FEW = 10  # bursts; more may be a rare but real way of running
_RATIO = 2  # artefacts are at least this many times as far out as any other reading,
_SURPRISE = 10  # and that gap is this many times what the tail below it leads one to expect
_NEIGHBOURS = 30


def artefacts(y: Floats, resolution: float = 0) -> Mask:
    """The readings of one channel, about its median, in a few brief bursts far from all others.

    In a Pareto tail, j ln(x_j / x_(j+1)) of the sorted values is exponential with one mean for
    every j, so a gap is judged against the gaps below it. A heavy tail keeps all its members.
    """
    distance = np.nan_to_num(np.abs(y)) + resolution + np.finfo(np.float32).eps
    most = min(_FEW * LONGEST_ARTEFACT, len(y) // _NEIGHBOURS)
    count = min(most + _NEIGHBOURS + 1, len(y))
    top = np.sort(np.partition(distance, -count)[-count:])[::-1]
    gaps = np.log(top[:-1] / top[1:])
    spacings = gaps * np.arange(1, count)
    for j in np.flatnonzero(gaps[:most] > np.log(_RATIO))[::-1]:
        if j >= _FEW and top[j + 1] == top[-1]:  # with no tail at all, it is leaving its rest
            continue
        starts, stops = runs(far := distance >= top[j])
        few_and_brief = len(starts) <= _FEW and (stops - starts).max() <= LONGEST_ARTEFACT
        if few_and_brief and spacings[j] > _SURPRISE * spacings[j + 1 :][:_NEIGHBOURS].mean():
            return far
    return np.zeros(len(y), bool)
