"""The irregularities of a log's time: gaps, and changes of rate."""

from collections.abc import Callable
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from edge_mevt.arrays import Floats
from edge_mevt.logs.gaps import JITTER, RATE_TOLERANCE
from edge_mevt.text import duration, plural, rounded

_LISTED = 5
_RUN = 16  # a pace is the median of so many runs of so many steps, which evens out coarse stamps


class Gap(NamedTuple):
    periods: float
    line: int  # of the frame that ends it
    time: str
    usual: float  # the step at the time, in the clock's ticks


class Timing:
    def __init__(self, unit: float | None) -> None:
        self._unit, self._longest, self._gaps = unit, list[Gap](), 0
        self._paces: dict[str, float] = {}  # by recording
        self._changes: list[tuple[float, float, int, str]] = []

    def add(
        self, recording: str, steps: Floats, usual: float, where: Callable[[int], tuple[int, str]]
    ) -> None:
        """Steps are in the clock's ticks. `where` gives a frame's line and time."""
        paces = self._follow_pace(recording, steps, where)
        gaps = np.flatnonzero(steps > JITTER * (paces if self._changes else usual))
        self._gaps += len(gaps)
        longest = gaps[np.argsort(-steps[gaps], kind="stable")[:_LISTED]].tolist()
        found = [Gap(steps[i] / usual, *where(i), usual) for i in longest]
        self._longest = nlargest(_LISTED, self._longest + found, key=lambda gap: gap.periods)

    def _follow_pace(
        self, recording: str, steps: Floats, where: Callable[[int], tuple[int, str]]
    ) -> Floats:
        """Notes where the rate changes, and returns the pace at each step."""
        span, forward = _RUN * _RUN, np.fmax(steps, 0)
        runs = forward[: len(steps) // span * span].reshape(-1, _RUN, _RUN).mean(axis=2)
        paces, before = np.median(runs, axis=1), np.zeros(0)
        pace = self._paces.get(recording) or next(iter(paces[paces > 0]), 0.0)
        done = 0
        while len(self._changes) <= _LISTED and pace:
            ratios = paces[done:] / pace
            apart = (ratios > 0) & (np.maximum(ratios, 1 / ratios.clip(1e-99)) > RATE_TOLERANCE**2)
            if not (lasting := np.flatnonzero(apart[:-1] & apart[1:])).size:
                break
            done += int(lasting[0]) + 1
            new, start = float(paces[done]), max(done - 2, 0) * span
            is_slow = forward[start : done * span] > np.sqrt(pace * new)
            is_old = np.where(is_slow == (pace > new), 1, -1)
            at = start + int(np.r_[0, is_old.cumsum()].argmax())
            self._changes.append((pace, new, *where(at)))
            before, pace = np.r_[before, np.full(max(at - len(before), 0), pace)], new
        self._paces[recording] = pace
        return np.r_[before, np.full(len(steps) - len(before), pace or np.inf)]

    def remarks(self) -> list[str]:
        remarks = [
            f"the rate changes from {self._rate(old)} to {self._rate(new)} at {time} (line {line})"
            for old, new, line, time in self._changes[:_LISTED]
        ]
        if len(self._changes) > _LISTED:
            remarks[1:], remarks[0] = [], f"{remarks[0]}, and keeps changing"
        if self._gaps:
            listed = sorted(self._longest, key=lambda gap: gap.line)
            places = "; ".join(f"{self._length(g)} before {g.time} (line {g.line})" for g in listed)
            some = ", the longest" * (self._gaps > len(listed))
            remarks.append(f"{plural(self._gaps, 'gap')} in time{some}: {places}")
        return remarks

    def _rate(self, pace: float) -> str:
        if self._unit:
            return f"{rounded(1 / (pace * self._unit), 3)} Hz"
        return f"a frame in {rounded(pace, 3)}"

    def _length(self, gap: Gap) -> str:
        if self._unit:
            return duration(gap.periods * gap.usual * self._unit)
        return plural(round(gap.periods), "frame period")
