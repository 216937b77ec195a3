"""From the rows of a long table to a column for each sensor."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from edge_mevt.errors import EdgeMevtError
from edge_mevt.logs.alignment import aligned_frames, cadence_of
from edge_mevt.logs.cadence import Cadence
from edge_mevt.logs.cells import to_numbers
from edge_mevt.logs.clock import Clock
from edge_mevt.logs.columns import CHANNEL, Column
from edge_mevt.logs.notes import Notes
from edge_mevt.logs.rows import refuse_new_order, spelt_cells
from edge_mevt.logs.source import LINE, Source
from edge_mevt.logs.survey import Survey
from edge_mevt.text import canonical, duration, plural
from firmware_bridge.text.bare import WIDE
from firmware_bridge.text.cells import PADDING, SWITCHES, Gauge
from firmware_bridge.text.rows import BLANK, TEXT
from firmware_bridge.text.stamps import DAY, spelt

_MAX_SERIES = 100_000


class Pivot:
    """Its readings go to temporary files, since the last sensor may not appear until the end."""

    def __init__(
        self, survey: Survey, clock: Clock, naming: list[Column], values: list[Column], notes: Notes
    ) -> None:
        self._survey, self._clock, self._values, self._notes = survey, clock, values, notes
        self._naming = naming + ([survey.group] if survey.group else [])
        self._folder = TemporaryDirectory()
        self._series: dict[tuple[str, ...], int] = {}  # numbered, by their names and value column
        self._gauges: dict[int, Gauge] = {}
        self._words: dict[
            int, tuple[int, str]
        ] = {}  # each one's first that is no number, and where

    def source(self) -> Source:
        for number, cells in enumerate(self._survey.blocks()):
            file = Path(self._folder.name, f"{number:09}")
            self._readings(cells).write_parquet(file, compression="lz4")
        readings = pl.scan_parquet(sorted(Path(self._folder.name).iterdir()), glob=False)
        readings = readings.with_columns(tick=self._likeliest_order(readings)).drop_nulls("tick")
        names, recordings = self._channels(readings)
        channels = list(dict.fromkeys(names.values()))
        own = [s for s in names if recordings[s] == recordings[next(iter(names))]]
        cadence = cadence_of(readings.filter(pl.col("series").is_in(own)), self._period())
        self._tell(channels, cadence)

        def blocks() -> Iterator[pl.DataFrame]:
            with self._folder:
                for recording in dict.fromkeys(recordings[series] for series in names):
                    slots = {
                        s: channels.index(names[s]) for s in names if recordings[s] == recording
                    }
                    for frames in aligned_frames(readings, slots, len(channels), cadence):
                        extra = {
                            str(len(channels)): self._spelt(),
                            str(len(channels) + 1): pl.lit(recording),
                        }
                        yield frames.with_columns(**extra).drop("tick")

        time, group = self._survey.time[0].name, self._survey.group
        is_split = group and any(recordings.values())
        columns = [*channels, time, *([group.name] if group and is_split else [])]
        return Source(
            columns,
            blocks(),
            time=len(channels),
            units={str(len(channels)): self._clock.unit},
            period=cadence.period * (self._clock.unit or 1),
        )

    def _readings(self, cells: pl.DataFrame) -> pl.DataFrame:
        times = self._survey.times(cells)
        assert times is not None
        ticks = self._clock.ticks(times)
        untimed = pl.Series(np.asarray(np.isnan(ticks).all(axis=0)))
        for row in cells.filter(untimed).iter_rows(named=True):
            texts = spelt_cells(row, self._survey.columns)
            refuse_new_order(texts, self._survey.columns, self._survey.path, row[LINE])
            self._notes.skip(TEXT if any(texts) else BLANK, row[LINE], ",".join(texts))
        ticks_by_order = {f"tick{i}": pl.Series(t, nan_to_null=True) for i, t in enumerate(ticks)}
        cells = cells.with_columns(**ticks_by_order).filter(~untimed)
        keys = cells.select(pl.col(c.key for c in self._naming).cast(pl.String).fill_null(""))
        distinct = keys.unique(maintain_order=True)
        which = keys.join(distinct.with_row_index("i"), on=keys.columns, maintain_order="left")["i"]
        pieces = []
        for column in self._values:
            own = [(*(key.strip(PADDING) for key in row), column.name) for row in distinct.rows()]
            numbers = [self._series.setdefault(key, len(self._series)) for key in own]
            series = pl.Series(numbers, dtype=pl.UInt32).gather(which)
            piece = cells.select(pl.col(LINE).cast(pl.Int64), *ticks_by_order, series=series)
            pieces.append(piece.with_columns(value=self._numbers(cells, column, series)))
        if len(self._series) > _MAX_SERIES:
            raise EdgeMevtError(f"{self._survey.path} names over {_MAX_SERIES:,} sensors")
        return pl.concat(pieces)

    def _numbers(self, cells: pl.DataFrame, column: Column, series: pl.Series) -> pl.Series:
        """Each sensor has a unit of its own, and may be a switch."""
        texts = cells[column.key]
        numbers = to_numbers(texts, replace(column.gauge, unit=""))
        odd = (
            cells.select(LINE, series=series, text=texts).with_row_index().filter(numbers.is_null())
        )
        for (own,), rows in odd.group_by("series"):
            words = rows["text"].str.strip_chars(PADDING)
            words = words.str.to_lowercase().replace_strict(SWITCHES, default=words)
            gauge = self._gauges.setdefault(own, replace(column.gauge, unit=None))
            gauge.unit = gauge.unit or None
            numbers.scatter(rows["index"], read := to_numbers(words, gauge))
            for line, text in rows.filter(read.is_null()).select(LINE, "text").head(1).rows():
                self._words.setdefault(own, (line, text))
        for quality in (c for c in self._survey.columns if spelt(c.name) == "quality "):
            is_bad = cells[quality.key].cast(pl.String).str.contains("(?i)^bad").fill_null(False)
            numbers = numbers.set(is_bad, np.nan)
        return numbers

    def _likeliest_order(self, readings: pl.LazyFrame) -> pl.Expr:
        """Of day and month: the one that reads the most dates, and spans the least time."""
        orders = [pl.col(f"tick{i}") for i in range(len(self._clock.orders))]
        misfits = [
            readings.select(unread=t.null_count(), span=t.max() - t.min())
            .collect(engine="streaming")
            .row(0)
            for t in orders
        ]
        if not self._clock.dated and misfits[0][1] > 0.99 * DAY:
            raise EdgeMevtError(f"{self._survey.path} passes midnight, but its times have no date")
        return orders[misfits.index(min(misfits, key=lambda m: (m[0], m[1] or 0)))]

    def _channels(self, readings: pl.LazyFrame) -> tuple[dict[int, str], dict[int, str]]:
        """The channel and the recording of each series that is wanted."""
        value, path = pl.col("value"), self._survey.path
        counts = readings.group_by("series").agg(
            numbers=value.is_not_nan().sum(), words=value.null_count()
        )
        numeric = {
            s for s, n, words in counts.collect(engine="streaming").rows() if 4 * n >= max(words, 1)
        }
        names, recordings = self._names()
        asked = set(map(canonical, self._survey.options.channels))
        wanted = {s: name for s, name in names.items() if canonical(name) in asked}
        if not wanted:
            if wordy := dict.fromkeys(name for s, name in names.items() if s not in numeric):
                self._notes.add(f"left out the sensors without numbers: {_some(list(wordy))}")
            wanted = {s: name for s, name in names.items() if s in numeric}
        if not 0 < len(found := dict.fromkeys(wanted.values())) <= WIDE:
            raise EdgeMevtError(
                f"{path} has readings of {plural(len(found), 'sensor')}, and a model takes 1 to "
                f"{WIDE}: {_some(list(found))}; choose among them with --columns"
            )
        for line, word, name in sorted(
            (*self._words[s], wanted[s]) for s in wanted.keys() & self._words
        ):
            raise EdgeMevtError(
                f"{path}, line {line}, sensor {name!r}: {word[:40]!r} is not a number; if it marks "
                "a missing reading, name it with --missing"
            )
        return wanted, recordings

    def _names(self) -> tuple[dict[int, str], dict[int, str]]:
        """By as few columns as tell the series apart."""

        def kinds(places: Sequence[int]) -> int:
            return len({tuple(key[j] for j in places) for key in self._series})

        last, has_group = len(self._naming), bool(self._survey.group)
        group = [last - 1] if has_group and kinds([0, last - 1]) > kinds([0]) else []
        places = [0, last] if len(self._values) > 1 else [0]
        for j in range(1, last - has_group):
            if kinds([j, *places, *group]) > kinds([*places, *group]):
                places.insert(0, j)
        names = {s: " ".join(key[j] for j in places).strip() for key, s in self._series.items()}
        return names, {s: "".join(key[j] for j in group) for key, s in self._series.items()}

    def _period(self) -> float | None:
        period = self._survey.options.period
        return period and period / (self._clock.unit or 1)

    def _spelt(self) -> pl.Expr:
        tick, clock = pl.col("tick"), self._clock
        if clock.gauge:
            return tick
        moment = (tick * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us"))
        return moment.dt.to_string("%Y-%m-%d %H:%M:%S%.f" if clock.dated else "%H:%M:%S%.f")

    def _tell(self, channels: Sequence[str], cadence: Cadence) -> None:
        unit, period = self._clock.unit, cadence.period
        every = duration(period * unit) if unit else f"{period:g}"
        self._notes.add(
            f"a row for each reading: aligned {plural(len(channels), 'sensor')} of "
            f"{self._naming[0].name!r} into a frame every {every}, and held each reading until "
            "its sensor's next"
        )
        used = {*self._naming, *self._values, *self._survey.time}
        if others := [
            c.name
            for c in self._survey.columns
            if c.role == CHANNEL and c not in used and self._survey.sample[c.key].count()
        ]:
            self._notes.add(f"left out the other columns: {_some(others)}")


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:12]) + ", ..." * (len(names) > 12)
