"""Round times on an axis that is laid out by frames, and so skips the gaps in a log."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
from matplotlib import dates

from edge_mevt.analysis.report.charts import Axis
from edge_mevt.arrays import Floats
from edge_mevt.logs.epochs import epoch_unit
from firmware_bridge.text.cells import Gauge, decimal_mark
from firmware_bridge.text.stamps import DAY, instants, is_time

_ZONE = re.compile(r"(?<=\d:\d\d)(:[\d.,]+)? ?(Z|UTC|[-+]\d\d:?\d\d)$")
_FORMATS = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%H:%M:%S.%f"]  # by the unit that changes
_AT_ZERO = ["%Y", "%Y", "%d %b", "%d %b", "%H:%M", "%H:%M:%S.%f"]
_UNITS = {"µs": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600, "days": DAY}
_CLOSEST = 7  # percent of the axis, between ticks


class TimeAxis(NamedTuple):
    ticks: list[tuple[float, str]]  # each one's place as a percentage, and its text
    caption: str


def time_axis(times: Sequence[str], seconds: float = np.nan) -> TimeAxis:
    """From the time at which each column starts, as the log spells it, and the whole duration."""
    caption, is_clock = f"from {times[0]}", is_time(times[0])
    values = _seconds(times) if is_clock else _numbers(times)
    if not (np.diff(values) >= 0).all() or not values[-1] > values[0]:
        quarters = sorted({len(times) * quarter // 4 for quarter in (1, 2, 3)})
        return TimeAxis([(round(100 * i / len(times), 1), times[i]) for i in quarters], caption)
    if not is_clock and (unit := epoch_unit(values[0])):
        values, is_clock = values * unit, True
        caption += f", which is {datetime.fromtimestamp(values[0], UTC):%Y-%m-%d %H:%M:%S} UTC"
    marks = _round_times(values) if is_clock else Axis(values[0], values[-1]).round_values(8)
    if not (is_clock or times[0].startswith("line")):
        step = seconds / (values[-1] - values[0])
        name = next((name for name, size in _UNITS.items() if 0.8 < step / size < 1.25), "")
        marks = [(value, f"{text} {name}".rstrip()) for value, text in marks]
    ticks: list[tuple[float, str]] = []
    for value, text in marks:
        column = np.interp(value, values, np.arange(len(values)), np.nan, np.nan)
        place = round(100 * float(column) / len(values), 1)
        if place >= (ticks[-1][0] + _CLOSEST if ticks else 0):
            ticks.append((place, text))
    return TimeAxis(ticks, caption)


def _seconds(times: Sequence[str]) -> Floats:
    """On the log's own clock, and under the order of day and month that spans the least."""
    orders = np.array([instants(_ZONE.sub(r"\1", text)) for text in times]).T
    seconds = min(orders, key=lambda order: np.nan_to_num(np.ptp(order), nan=np.inf))
    return seconds if seconds[0] > DAY else np.unwrap(seconds, period=DAY)


def _numbers(times: Sequence[str]) -> Floats:
    gauge = Gauge(decimal_mark(times, ";")[0])
    return np.array([gauge.read(text.removeprefix("line ")) for text in times], float)


def _round_times(seconds: Floats) -> list[tuple[float, str]]:
    first, last = (datetime.fromtimestamp(seconds[i], UTC) for i in (0, -1))
    locator = dates.AutoDateLocator(UTC, minticks=4, maxticks=10)
    days = locator.tick_values(first, last)
    at_zero = _AT_ZERO if seconds[0] > DAY else _FORMATS
    formatter = dates.ConciseDateFormatter(locator, UTC, _FORMATS, zero_formats=at_zero)
    moments = (moment.timestamp() for moment in dates.num2date(days, UTC))
    return list(zip(moments, formatter.format_ticks(list(days)), strict=True))
