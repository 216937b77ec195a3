"""Frames from sensors that report one at a time, made as `logs/alignment.py` makes them of a file.

A frame ends when every sensor has reported, when one comes round again, or when its time is up.
Each sensor's last reading stands until its next.
"""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Sequence

import numpy as np

from edge_mevt.logs.cadence import SKIPPED, Cadence

Readings = dict[str, float | str]

_LATENESS = 0.5  # seconds for which a network may hold a message back
_JITTER = 0.025  # seconds by which it usually may, so that no shorter period can be told
_ENOUGH_TIMES, _REMEMBERED = 5, 200  # of a sensor's reports, to tell its cadence


class Aligner:
    def __init__(self, sensors: Sequence[str], period: float | None) -> None:
        """It learns whichever of these it is not given."""
        self.held: Readings = dict.fromkeys(sensors, math.nan)
        self._knows_sensors = bool(sensors)
        self.retime(period)
        self._times = defaultdict[str, deque[float]](lambda: deque(maxlen=_REMEMBERED))
        self._reports = Counter[str]()
        self._fresh = set[str]()  # in the open frame
        self._opened = self._heard = -math.inf  # when the last frame began, and a reading last came

    def retime(self, period: float | None) -> None:
        self._period, self._cadence = period, Cadence(period, period) if period else None

    def take(self, readings: Readings, moment: float) -> list[Readings]:
        frames = self._up_to(moment, _LATENESS * (not self._is_on_change))
        if self._fresh & readings.keys():
            frames.append(self._close())
        if not self._fresh:
            self._opened = moment
        self.held.update(readings)
        self._fresh.update(readings)
        self._heard = moment
        self._reports.update(readings.keys())
        for sensor in readings:
            self._times[sensor].append(moment)
        if self._knows_sensors and len(self._fresh) == len(self.held):
            frames.append(self._close())
        return frames

    def due(self, now: float) -> list[Readings]:
        """The frames whose time is up."""
        return self._up_to(now, _LATENESS)

    def interrupt(self) -> None:
        """We are cut off from the sensors, so their silence says nothing."""
        self._heard = -math.inf

    @property
    def _is_on_change(self) -> bool:
        """Only from such sensors is silence a reading. From others it is delay, or no data."""
        period, long_step = self._cadence or (0, 0)
        return period > _JITTER and long_step > max(SKIPPED * period, period + _JITTER)

    def _up_to(self, now: float, lateness: float) -> list[Readings]:
        if not (cadence := self._cadence):
            return []
        is_up = self._fresh and now - self._opened > max(cadence.open_for, lateness)
        frames = [self._close()] if is_up else []
        if self._is_on_change and not self._fresh:
            wait = max(SKIPPED * cadence.period, cadence.period + lateness)
            while self._opened + wait < now < self._heard + cadence.longest_silence:
                self._opened += cadence.period
                frames.append(dict(self.held))
        return frames

    def _close(self) -> Readings:
        self._fresh.clear()
        busiest, reports = self._reports.most_common(1)[0]
        self._knows_sensors |= reports >= _ENOUGH_TIMES
        # The cadence is slow to find, and soon settles.
        if reports >= _ENOUGH_TIMES and (reports < _REMEMBERED // 10 or reports % 10 == 0):
            steps = np.diff(self._times[busiest])
            self._cadence = Cadence.of(steps[steps > 0], self._period) if steps.any() else None
        return dict(self.held)
