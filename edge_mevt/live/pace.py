"""The steps between the times that a device's own lines carry, read as a log's would be."""

import math
from bisect import insort

from firmware_bridge.text.account import Aside
from firmware_bridge.text.cells import Gauge, decimal_mark
from firmware_bridge.text.labels import STAMP
from firmware_bridge.text.stamps import DAY, TIME_NAME, instants, is_time, shortest, spelt

_ENOUGH_STEPS = 1000  # to settle the usual one


def stamp_of(aside: Aside) -> float | str | None:
    times = (
        value
        for label, value in aside.items()
        if (is_time(value) if isinstance(value, str) else TIME_NAME.fullmatch(spelt(label)))
    )
    return aside[STAMP] if STAMP in aside else next(times, None)


def own_time(aside: Aside) -> str | None:
    """A line's time, if it is in words."""
    stamp = stamp_of(aside)
    return stamp if isinstance(stamp, str) and is_time(stamp) else None


class Pace:
    def __init__(self) -> None:
        self._last, self._steps = [math.nan], list[float]()

    def periods(self, stamp: float | str) -> float:
        """Since the last stamp, in usual steps; NaN if that is not known."""
        last, self._last = self._last, _instants(stamp)
        dated = not isinstance(stamp, str) or not is_time(stamp) or self._last[0] > DAY
        steps = [shortest(now - then, dated) for now, then in zip(self._last, last, strict=False)]
        step = min((step for step in steps if not math.isnan(step)), key=abs, default=math.nan)
        if step > 0 and len(self._steps) < _ENOUGH_STEPS:
            insort(self._steps, step)
        return step / self._steps[(len(self._steps) - 1) // 2] if self._steps else math.nan


def _instants(stamp: float | str) -> list[float]:
    if not isinstance(stamp, str):
        return [stamp]
    if is_time(stamp):
        return instants(stamp)
    count = Gauge(decimal_mark([stamp], ";")[0]).read(stamp)
    return [math.nan if count is None else count]
