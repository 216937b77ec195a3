"""What a source's first block shows: its columns and their roles, its clock, its recordings."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from edge_mevt.arrays import Floats
from edge_mevt.errors import NoReadings
from edge_mevt.logs.cells import to_numbers
from edge_mevt.logs.clock import Clock, guess_unit, named_unit
from edge_mevt.logs.columns import (
    CHANNEL,
    GROUP,
    TIME,
    Column,
    by_recording,
    classify,
    time_columns,
    with_role,
)
from edge_mevt.logs.epochs import epoch_unit
from edge_mevt.logs.notes import Notes
from edge_mevt.logs.options import ReadOptions
from edge_mevt.logs.sampling import is_time
from edge_mevt.logs.source import Source
from edge_mevt.text import canonical, positions
from firmware_bridge.text.cells import PADDING

_ROWS = 50_000


class Survey:
    def __init__(self, source: Source, path: Path, options: ReadOptions, notes: Notes) -> None:
        self.source, self.path, self.options = source, path, options
        self._first = next(filter(len, source.blocks), pl.DataFrame())
        if self._first.is_empty():
            raise NoReadings(f"{path} has no rows of readings")
        self.sample = self._first.head(_ROWS)
        names = _tidy(source.names, notes)
        self.has_header = source.has_header and any(names)
        self.names = [name or f"x{position}" for position, name in enumerate(names)]

        by = self.chosen(options.by, options.usual_by)
        time = self.chosen(options.time, options.usual_time) if source.time is None else source.time
        self.columns = classify(names, self.sample, source.decimal, options.missing_words, by)
        if options.are_samples:
            self.columns = list(map(self._among_samples, self.columns))
        self.group = next(iter(with_role(self.columns, GROUP)), None)
        self.time = time_columns(self.columns, self.sample)  # two if the date stands apart
        if time is not None:
            self.columns[time] = replace(self.columns[time], role=TIME)
            self.time = self.time if self.columns[time] in self.time else [self.columns[time]]
        # To ask for a column's readings overrules a guess at its role.
        asked = set(map(canonical, options.channels))
        if by is None and self.group and canonical(self.group.name) in asked:
            self.group = None
        if time is None and self.time and canonical(self.time[0].name) in asked:
            self.time = []
        self.clock = self._find_clock()

    def blocks(self) -> Iterator[pl.DataFrame]:
        return filter(len, chain([self._first], self.source.blocks))

    def position(self, name: str) -> int:
        return positions([name], self.names, str(self.path))[0]

    def chosen(self, given: str | None, usual: str | None) -> int | None:
        """The position of a column that must be there, or else of one that may be."""
        if not given and usual and canonical(usual) in map(canonical, self.names):
            given = usual
        return self.position(given) if given else None

    def times(self, cells: pl.DataFrame) -> pl.Series | None:
        halves = [cells[column.key] for column in self.time]
        if len(halves) == 2:
            return halves[0].str.strip_chars(PADDING) + " " + halves[1].str.strip_chars(PADDING)
        return halves[0] if halves else None

    def steps(self, by: Column | None = None) -> Floats:
        """In the sample, in the clock's ticks; with the rows of each value of `by` together."""
        times = self.times(self.sample)
        if self.clock is None or times is None:
            return np.zeros(0)
        order = by_recording(self.sample[by.key]) if by else slice(None)
        return self.clock.steps(self.clock.ticks(times)[:, order])

    def _among_samples(self, column: Column) -> Column:
        """A reading may keep rising, but an axis cannot."""
        if column.role != CHANNEL:
            return column
        values = to_numbers(self.sample[column.key], column.gauge).to_numpy()
        return replace(column, role=TIME) if is_time(values) else column

    def _find_clock(self) -> Clock | None:
        times = self.times(self.sample)
        if times is None or not times.count():
            return None
        if not (column := self.time[0]).numeric:
            return Clock.of_text(times)
        said = (self.options.time_unit, column.name, column.gauge.unit)
        named = next(filter(None, (named_unit(words or "") for words in said)), None)
        ticks = to_numbers(times, column.gauge).to_numpy()
        unit = self.source.units.get(column.key, guess_unit(column.name, ticks, self.names))
        is_guess = not named and unit == 1 and not epoch_unit(float(np.fmax.reduce(ticks)))
        return Clock(column.gauge, named or unit, is_guess=is_guess)


def _tidy(names: Sequence[str], notes: Notes) -> list[str]:
    """Names that are distinct, and spelt alike in every file that has them."""
    seen: Counter[str] = Counter()
    tidy = []
    for name in names:
        name = unicodedata.normalize("NFC", " ".join(name.split()))
        name, garbled = re.subn("Â(?=[°µ²³])", "", name)
        if garbled:
            notes.add("mended unit signs that were encoded twice in the header")
        seen[name] += 1
        if name and seen[name] > 1:
            notes.add(f"numbered the columns that share the name {name!r}")
            name = f"{name} ({seen[name]})"
        tidy.append(name)
    return tidy
