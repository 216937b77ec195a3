"""From a log's time column to the seconds between its rows."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from edge_mevt.arrays import Floats
from edge_mevt.logs.cells import CLOCK, DATE, PADDING, ZONE, to_numbers
from edge_mevt.logs.gaps import JITTER

_DAY = 86400
_UNITS = {
    r"ns|nanos(econds?)?": 1e-9,
    r"[uµμ]s(ec)?|micros(econds?)?": 1e-6,
    r"ms(ecs?)?|millis(econds?)?": 1e-3,
    r"s|secs?|seconds?": 1,
    r"min(ute)?s?": 60,
    r"h|hrs|hours?": 3600,
    r"days?": _DAY,
}


def words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def epoch_unit(time: float) -> float | None:
    """The unit in which this is a plausible time since 1970."""
    return next((unit for unit in (1, 1e-3, 1e-6, 1e-9) if 9e8 < time * unit < 4e9), None)


@dataclass(frozen=True)
class Clock:
    """Numbers in some unit, or text in any of several formats.

    Only steps matter, so 01/02 need not be guessed: every order of day and month that fits
    is kept, and each step is the smallest that any of them gives.
    """

    formats: tuple[str, ...] = ()
    unit: float = 1
    decimal: str = "."
    remark: str = ""

    @classmethod
    def of_numbers(cls, name: str, sample: pl.Series, decimal: str) -> "Clock":
        for pattern, unit in _UNITS.items():
            if any(re.fullmatch(pattern, word) for word in words(name)):
                return cls(unit=unit, decimal=decimal)
        typical = to_numbers(sample, decimal).fill_nan(None).quantile(0.5) or 0.0
        if since_1970 := epoch_unit(typical):
            return cls(unit=since_1970, decimal=decimal)
        if "date" in name.lower() and 3e4 < typical < 7e4:  # a spreadsheet's day count
            return cls(unit=_DAY, decimal=decimal)
        return cls(decimal=decimal, remark=f"took {name!r} to be in seconds; if not, give --rate")

    @classmethod
    def of_text(cls, sample: pl.Series) -> "Clock | None":
        """None if the clock is broken."""
        sample = sample.drop_nulls().str.strip_chars(PADDING)
        sample = sample.gather_every(1 + len(sample) // 200)
        formats = dict.fromkeys(f for i in (0, len(sample) // 2) for f in _formats(sample[i]))
        parsed = {f: int(np.isfinite(cls((f,)).seconds(sample)).sum()) for f in formats}
        enough = max(0.9 * max(parsed.values(), default=0), len(sample) / 2)
        usable = tuple(f for f, count in parsed.items() if count >= enough)
        return cls(usable) if usable else None

    def seconds(self, cells: pl.Series) -> Floats:
        """A row per format, with NaN where a cell does not fit."""
        if not self.formats:
            times = to_numbers(cells, self.decimal).to_numpy()
            return np.where(np.abs(times) < 1e30, times, np.nan)[None] * self.unit
        return np.array([_parse_by_minute(cells, pattern) for pattern in self.formats])

    def steps(self, seconds: Floats) -> Floats:
        steps = np.diff(seconds)
        if self.formats and "%d" not in self.formats[0]:  # a time of day, which wraps at midnight
            steps = np.where(steps < -_DAY / 2, steps + _DAY, steps)
        if len(steps) == 1:
            return steps[0]
        smallest = np.nan_to_num(np.abs(steps), nan=np.inf).argmin(axis=0)
        return np.take_along_axis(steps, smallest[None], axis=0)[0]


def _parse_by_minute(cells: pl.Series, pattern: str) -> Floats:
    """As `_parse`, but faster where the seconds come last: each minute is parsed only once."""
    minute, found, suffix = pattern.partition("%S%.f")
    if found and "%" not in suffix and cells[0]:
        cut = cells[0].rfind(":") + 1
        tails = (cells.str.strip_suffix(suffix) if suffix else cells).str.slice(cut)
        seconds = tails.cast(pl.Float64, strict=False).to_numpy()
        if ((seconds >= 0) & (seconds < 60)).all():
            runs = cells.str.slice(0, cut).rle().struct
            starts = _parse(runs.field("value") + "00", minute + "%S")
            if not np.isnan(starts).any():
                return np.repeat(starts, runs.field("len").to_numpy()) + seconds
    return _parse(cells, pattern)


def _parse(cells: pl.Series, pattern: str) -> Floats:
    text = cells.str.strip_chars(PADDING)
    if "%,f" in pattern:
        text, pattern = text.str.replace(r"(:\d+),(\d)", "${1}.${2}"), pattern.replace("%,f", "%.f")
    if "%d" not in pattern:
        text, pattern = "2000-01-01 " + text, "%Y-%m-%d " + pattern
    try:
        moments = text.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
    except pl.exceptions.PolarsError:  # not a pattern that it can read
        return np.full(len(cells), np.nan)
    return moments.dt.epoch("us").to_numpy() / 1e6


def _formats(example: str) -> list[str]:
    """Patterns that a time like this one might follow."""

    def clock(match: re.Match[str]) -> str:
        seconds = "" if not match[2] else ":%S%,f" if "," in match[2] else ":%S%.f"
        noon = re.sub(r"\S+", "%p", match[4] or "")
        return f"{'%I' if noon else '%H'}:%M{seconds}{noon}"

    pattern = CLOCK.sub(clock, example.replace("%", "%%"), 1)
    if "%M" in pattern:
        pattern = re.sub(r"[-+]\d\d:?\d\d$", "%#z", pattern) if ZONE.search(example) else pattern
    pattern = re.sub(r"(?i)\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*", "%A", pattern)
    if not (date := DATE.search(pattern)):
        return [pattern]
    if not date[2]:  # the month is a word
        year = "%Y" if re.search(r"\d{4}$", date[0]) else "%y"
        day_and_month = re.sub(
            r"\d+", "%d", re.sub("[A-Za-z]+", "%B", date[0].rstrip("0123456789"))
        )
        spellings = [day_and_month + year]
    else:
        long_first, long_last = len(date[1]) == 4, len(date[3]) == 4
        orders = ["Ymd"] if long_first else ["dmY", "mdY"] if long_last else ["dmy", "mdy", "ymd"]
        spellings = [date[2].join(f"%{part}" for part in order) for order in orders]
    return [pattern.replace(date[0], spelling) for spelling in spellings]


def usual_step(steps: Floats) -> float | None:
    """The tick of the time stamps, which is the frame period unless several rows share one."""
    forward = steps[steps > 0]
    return float(np.median(forward)) if len(forward) else None


def frame_rate(steps: Floats) -> float | None:
    """Frames per second, leaving out gaps and jumps back."""
    if not (usual := usual_step(steps)):
        return None
    return float(f"{1 / steps[(steps >= 0) & (steps <= JITTER * usual)].mean():.5g}")
