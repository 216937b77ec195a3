"""Raw samples, a run at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from edge_mevt.arrays import Floats, Mask
from edge_mevt.logs.gaps import JITTER

_STALL = 64  # sample periods, for which a buffer on the way to a logger may hold them up


@dataclass(frozen=True, eq=False)
class Run:
    samples: Floats  # by axis
    start: float = 0  # seconds into its recording
    after_break: bool = False  # a gap in time, or the end of a clip
    recording: str = ""  # if its file holds several
    unfiltered_steps: Floats | None = None  # `steps` before it was resampled

    @property
    def steps(self) -> Floats:
        """By axis, the least change: one count, if the samples are counts. Infinite if none."""
        if self.unfiltered_steps is not None:
            return self.unfiltered_steps
        with np.errstate(invalid="ignore"):
            changes = np.abs(np.diff(self.samples.astype(float), axis=0))
        return changes.min(axis=0, initial=np.inf, where=changes > 0)


def is_break(steps: Floats, periods: Floats, sample_rate: float) -> Mask:
    """From each row's step in time: in seconds, and in usual steps.

    The wait for a burst of samples, which arrive faster than they were taken, is no break.
    """
    waits = np.where(np.isnan(steps), periods, steps * sample_rate)  # in samples
    breaks = (periods > JITTER) & (waits > _STALL)
    if len(starts := np.flatnonzero(breaks)):
        counts = np.diff(starts, append=len(waits))
        lasted = np.add.reduceat(np.where(breaks, 0, np.fmax(waits, 0)), starts)
        breaks[starts] = (2 * lasted >= counts - 1) | (waits[starts] > JITTER * counts)
    return breaks


class Splitter:
    """Cuts a recording's samples at their breaks, and keeps its time."""

    def __init__(self, sample_rate: float, recording: str = "") -> None:
        self._rate, self._recording, self._count, self._lost = sample_rate, recording, 0, 0.0

    def runs(
        self, samples: Floats, breaks: Mask | None = None, steps: Floats | None = None
    ) -> Iterator[Run]:
        """`breaks` marks the samples that follow one, and `steps` the seconds before each."""
        cuts = [] if breaks is None else np.flatnonzero(breaks).tolist()
        for i, (start, stop) in enumerate(pairwise([0, *cuts, len(samples)])):
            if i and steps is not None and steps[start] > 0:
                self._lost += steps[start] - 1 / self._rate
            if stop > start:
                seconds = self._count / self._rate + self._lost
                self._count += stop - start
                yield Run(samples[start:stop], seconds, i > 0, self._recording)
