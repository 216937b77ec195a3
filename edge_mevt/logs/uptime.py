"""Telling a board's `millis()` from a meter. Both only rise, but a meter follows the process."""

import re
from collections.abc import Iterable

import numpy as np

from edge_mevt.arrays import Floats
from firmware_bridge.text.stamps import words

_METER_WORD = re.compile(
    r"total\w*|sum|cumulative|meter|odo(meter)?|distance|energy|[km]?wh|volume|lit(re|er)s|ml"
    r"|pulses|counts?|revs|revolutions|strokes|steps|position|encoder|bytes"
)
_LEAST_ROWS = 20
_LEAST_TICKS = 4  # in a row's step; with fewer, rounding would make any meter look even
_TICKS_PER_SECOND = (1e3, 1e6)


def is_uptime(name: str, values: Floats, others: Iterable[Floats], seconds: Floats | None) -> bool:
    """`others` are the other columns, and `seconds` the log's own steps in time, if it has any."""
    steps = _steps(values)
    known = steps[~np.isnan(steps)]
    if len(known) < _LEAST_ROWS or (known % 1).any() or (known <= 0).mean() > 0.005:
        return False
    if any(map(_METER_WORD.fullmatch, words(name))):
        return False
    if seconds is not None and _keeps_time(steps, seconds):
        return True
    low, usual, high = np.quantile(known, [0.05, 0.5, 0.95])
    even = usual >= _LEAST_TICKS and high - low <= 1 + usual / 20
    return bool(even) and not follows_a_process(values, others)


def follows_a_process(values: Floats, others: Iterable[Floats]) -> bool:
    """Whether its steps go with another column or with the steps before, as jitter does not."""
    steps = _steps(values)
    rises = np.where(steps >= 0, steps, np.nan)  # a fall is a restart
    if np.isnan(rises).all():
        return False
    usual = np.nanmedian(rises)
    rises = np.minimum(rises, 2 * usual).round(6)
    if _correlation(rises[1:], rises[:-1]) > 0:
        return True
    return any(_correlation(rises, other[1:]) for other in others)


def _steps(values: Floats) -> Floats:
    return np.diff(np.where(np.abs(values) < 1e30, values, np.nan).astype(float))


def _keeps_time(steps: Floats, seconds: Floats) -> bool:
    """However uneven the rows, to within a ceramic resonator's error and a port's buffering."""
    both = (steps > 0) & (seconds >= 0)
    ticks, elapsed = np.cumsum(steps[both]), np.cumsum(seconds[both])
    if len(elapsed) < _LEAST_ROWS or elapsed[-1] < 5:
        return False
    slack = 0.01 * elapsed + 0.25
    return any((np.abs(ticks / rate - elapsed) < slack).mean() > 0.95 for rate in _TICKS_PER_SECOND)


def _correlation(a: Floats, b: Floats) -> float:
    """0 if it is weak, or might be chance."""
    both = (np.abs(a) < 1e30) & (np.abs(b) < 1e30)
    if both.sum() < _LEAST_ROWS or not (np.ptp(a[both]) and np.ptp(b[both])):
        return 0
    r = float(np.corrcoef(a[both], b[both])[0, 1])
    return r if abs(r) > max(0.3, 4 / both.sum() ** 0.5) else 0
