"""What a waveform's times say of its sample rate, and how far they can be trusted."""

import math
from dataclasses import dataclass

import numpy as np

from edge_mevt.arrays import Floats
from edge_mevt.logs.epochs import epoch_unit
from edge_mevt.logs.gaps import RATE_TOLERANCE, frame_rate, usual_step

SAME_RATE = 0.03  # a sensor's own clock is out by as much, and a device does not resample
_MOST = 0.95  # of the steps. The others may be gaps, or restarts
_FEW = 3  # long steps, which are gaps. More may be waits for a buffer


def is_time(x: Floats) -> bool:
    """No vibration keeps rising, but a clock does, though it may stall or start again."""
    rises, falls = np.count_nonzero(x[1:] > x[:-1]), np.count_nonzero(x[1:] < x[:-1])
    return bool(rises > max(1, _MOST * (rises + falls)))


@dataclass(frozen=True, eq=False)
class Stamps:
    """The times of a recording's first samples."""

    steps: Floats  # between them
    unit: float | None = 1  # of those, in seconds. None if they may as well be ms, µs or ns

    @classmethod
    def of_numbers(cls, times: Floats) -> "Stamps":
        return cls(np.diff(times.astype(float)), epoch_unit(float(times[0])))

    def near(self, rate: float | None) -> "Stamps":
        """With the unit that comes closest to the expected rate, if it had none."""
        if self.unit or not (rate and (own := self._pace or self._mean_rate)):
            return self
        return Stamps(self.steps, 1e3 ** min(round(math.log(own / rate, 1e3)), 0))

    @property
    def scale(self) -> float:
        return self.unit or 1

    @property
    def rate(self) -> float | None:
        """None if they are too coarse to tell samples apart, or may tell when bursts arrived."""
        steps = np.sort(self._seconds)[:-_FEW]
        return pace if (pace := self._pace) and pace * steps.sum() < 2 * len(steps) else None

    @property
    def rough_rate(self) -> float | None:
        return self.rate or self._mean_rate

    def contradict(self, rate: float) -> bool:
        """However they are read. Their mean may be out by their longest step."""
        if self._pace and abs(self._pace / rate - 1) <= SAME_RATE:
            return False
        if self.rate or not (mean := self._mean_rate):
            return bool(self.rate)
        doubt = self._later.max() / self._later.sum()
        return bool(abs(rate / mean - 1) > SAME_RATE + doubt)

    @property
    def _seconds(self) -> Floats:
        return self.scale * self.steps[self.steps >= 0]

    @property
    def _pace(self) -> float | None:
        """The rate between waits, if the steps are even there."""
        if not (usual := usual_step(self._seconds)):
            return None
        is_even = np.abs(self._seconds / usual - 1) <= RATE_TOLERANCE - 1
        return frame_rate(self._seconds) if is_even.mean() >= _MOST else None

    @property
    def _mean_rate(self) -> float | None:
        return len(self._later) / float(self._later.sum()) if self._later.any() else None

    @property
    def _later(self) -> Floats:
        """A log often begins with a backlog, which arrives all at once."""
        return self._seconds[len(self._seconds) // 2 :]
