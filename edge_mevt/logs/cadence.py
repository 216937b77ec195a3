"""How often to make a frame of sensors that report by themselves, in a file or live."""

from typing import NamedTuple

import numpy as np

from edge_mevt.arrays import Floats
from edge_mevt.logs.gaps import JITTER

_OPEN_FOR = 0.8  # of a period; what comes later is nearer to the next frame
_MOST_FILLED = 100  # periods; a longer silence is a gap, however quiet the sensors are
SKIPPED = 1.5  # periods; a longer step has passed over a frame


class Cadence(NamedTuple):
    period: float
    long_step: float

    @classmethod
    def of(cls, steps: Floats, period: float | None) -> "Cadence":
        """From the busiest sensor's steps. If it reports on change, the short ones are polls."""
        short, long = np.quantile(steps, [0.25, 0.9], method="lower")
        return cls(period or float(np.median(steps[steps < SKIPPED * short])), float(long))

    @property
    def open_for(self) -> float:
        """How long a frame takes readings."""
        return _OPEN_FOR * self.period

    @property
    def longest_silence(self) -> float:
        """That is filled with held frames."""
        return min(JITTER * max(self.long_step, self.period), _MOST_FILLED * self.period)
