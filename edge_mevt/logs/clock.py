"""From a log's time column to the steps between its rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from edge_mevt.arrays import Floats
from edge_mevt.logs.cells import spread_sample, to_numbers
from edge_mevt.logs.epochs import epoch_unit
from edge_mevt.logs.gaps import frame_rate
from firmware_bridge.text.cells import Gauge
from firmware_bridge.text.stamps import DAY, ORDERS, halves, instants, shortest, words

_UNITS = {
    r"ns|nanos(econds?)?": 1e-9,
    r"[uµμ]s(ec)?|micros(econds?)?": 1e-6,
    r"ms(ecs?)?|millis(econds?)?": 1e-3,
    r"s|secs?|seconds?": 1,
    r"min(ute)?s?": 60,
    r"h|hrs|hours?": 3600,
    r"d|days?": DAY,
}
# Layouts that fix the unit of a bare number: the time column's name, and another column's.
_LAYOUTS = {
    ("timestamp", r"(acc|gyro?|mag)[XYZ]|audio"): 1e-3,  # Edge Impulse
    ("timestamp", r"timestamp_sample|(roll|pitch|yaw)speed|(q|xyz|gyro_rad)\[0\]"): 1e-6,  # PX4
    ("X_Value", r".*"): 1,  # LabVIEW
}


def named_unit(name: str) -> float | None:
    """In seconds."""
    found = (
        unit for word in words(name) for key, unit in _UNITS.items() if re.fullmatch(key, word)
    )
    return next(found, None)


def guess_unit(name: str, times: Floats, columns: Sequence[str]) -> float | None:
    """For plain numbers whose name gives none. No unit is better than a wrong one."""
    if not len(times := times[np.abs(times) < 1e30]):
        return None
    typical, rate = float(np.median(times)), frame_rate(np.abs(np.diff(times)))
    for (own, other), unit in _LAYOUTS.items():
        if name == own and any(re.fullmatch(other, column) for column in columns):
            return unit
    if since_1970 := epoch_unit(typical):
        return since_1970
    if 3e4 < typical < 7e4 and ("date" in name.lower() or _divides_an_hour(DAY / (rate or 1))):
        return DAY  # as a spreadsheet counts
    return 1 if rate and rate > 1 else None  # finer units are counted in whole numbers


def _divides_an_hour(seconds: float) -> bool:
    whole = round(seconds)
    return not whole or (3600 % whole == 0 and abs(seconds / whole - 1) < 0.01)


@dataclass(frozen=True)
class Clock:
    """Numbers that a gauge reads, or else text."""

    gauge: Gauge | None = None
    unit: float | None = 1  # in seconds, if it is known
    orders: tuple[int, ...] = (0,)  # of day, month and year, that may be meant
    dated: bool = True
    is_guess: bool = False  # only the size of its steps suggests seconds

    @classmethod
    def of_text(cls, cells: pl.Series) -> "Clock | None":
        """None if the clock is broken."""
        sample = spread_sample(cells, 60)
        ticks = np.array([instants(cell) for cell in sample]).reshape(-1, len(ORDERS))
        read = np.isfinite(ticks).sum(axis=0)
        orders = np.flatnonzero(read >= max(0.9 * read.max(), len(sample) / 3, 1)).tolist()
        times = [cell for cell, row in zip(sample, ticks, strict=True) if np.isfinite(row).any()]
        day = halves(times[len(times) // 2])[0] if times else ""
        if not re.fullmatch(r"(\D+ )?\d\d?\W+\d\d?\W+\d+\W?", day):
            orders = orders[:1]  # nothing is ambiguous
        return cls(orders=tuple(orders), dated=bool(day)) if orders else None

    def ticks(self, cells: pl.Series) -> Floats:
        """A row for each order, with NaN where a cell does not fit."""
        if self.gauge:
            times = to_numbers(cells, self.gauge).to_numpy()
            return np.where(np.abs(times) < 1e30, times, np.nan)[None]
        return _by_the_minute(cells.cast(pl.String).fill_null(""), list(self.orders))

    def steps(self, ticks: Floats) -> Floats:
        steps = shortest(np.diff(ticks), self.dated)
        if len(steps) == 1:
            return steps[0]
        smallest = np.nan_to_num(np.abs(steps), nan=np.inf).argmin(axis=0)
        return np.take_along_axis(steps, smallest[None], axis=0)[0]


def _by_the_minute(cells: pl.Series, orders: list[int]) -> Floats:
    """A shortcut for cells of one width that end in their seconds, as fast logs' mostly do."""
    if form := re.fullmatch(r"(.*\d:\d\d:)[\d.]+(Z|[-+][\d:]+)?", cells[0]):
        cut, zone = len(form[1]), form[2] or ""
        tails = (cells.str.strip_suffix(zone) if zone else cells).str.slice(cut)
        seconds = tails.cast(pl.Float64, strict=False).to_numpy()
        if ((seconds >= 0) & (seconds < 60)).all():
            runs = cells.str.slice(0, cut).rle().struct
            minutes = _by_the_hour(runs.field("value") + f"00{zone}", orders)
            if runs.field("value").str.ends_with(":").all():
                return np.repeat(minutes, runs.field("len").to_numpy(), axis=1) + seconds
    return _by_the_hour(cells, orders)


def _by_the_hour(cells: pl.Series, orders: list[int]) -> Floats:
    """As `instants` of each cell, but all save the minutes and seconds is read once an hour."""
    hour, minutes, rest = cells.str.splitn(":", 3).struct.unnest()
    after = rest.str.strip_chars_start("0123456789.")
    seconds = rest.str.head(rest.str.len_chars() - after.str.len_chars())
    within = 60 * minutes.cast(pl.Float64, strict=False) + seconds.cast(pl.Float64, strict=False)
    plain = ((within >= 0) & (within < 3600) & ~after.str.contains("^[,:]")).fill_null(False)
    if not plain.all():
        blank = pl.repeat("", len(cells), eager=True)
        hour, after = hour.zip_with(plain, cells), after.zip_with(plain, blank)
    changes = (hour != hour.shift()) | (after != after.shift()) | (plain != plain.shift())
    starts = changes.fill_null(True).arg_true()
    own = zip(hour.gather(starts), after.gather(starts), plain.gather(starts), strict=True)
    hours = np.array([instants(f"{a}:00:00{b}" if split else a) for a, b, split in own])
    runs = np.diff(starts.to_numpy().astype(int), append=len(cells))
    return np.repeat(hours[:, orders].T, runs, axis=1) + np.where(plain, within.to_numpy(), 0)
