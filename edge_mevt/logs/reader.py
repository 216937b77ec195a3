"""A log as blocks of frames, in bounded memory. Every command reads files through `Log`.

`formats` turns a file into cells, `columns` gives each column its role, `rows` picks out the
frames, and `clock` times them.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from edge_mevt.arrays import Floats, Ints
from edge_mevt.errors import EdgeMevtError
from edge_mevt.logs.cells import PADDING
from edge_mevt.logs.clock import Clock, usual_step
from edge_mevt.logs.columns import CHANNEL, GROUP, TIME, Column, classify, time_columns, with_role
from edge_mevt.logs.formats import open_source
from edge_mevt.logs.notes import Notes
from edge_mevt.logs.rows import Sieve
from edge_mevt.logs.source import LINE, Source
from edge_mevt.text import canonical, positions

_SUFFIXES = (".csv", ".dat", ".gz", ".log", ".mat", ".npy", ".parquet", ".tsv", ".txt", ".wav")
_NOT_LOGS = ("readme", "license", "licence", ".")
_SURVEY_ROWS = 50_000


@dataclass(frozen=True)
class ReadOptions:
    """For what a file does not make plain by itself."""

    separator: str | None = None
    decimal: str | None = None
    time: str | None = None
    by: str | None = None  # the column that names each row's recording
    missing_words: Sequence[str] = ()
    absent: Sequence[str] = ()  # channels that a file may lack
    usual_time: str | None = None  # as `time` and `by`, but only for files that have the column
    usual_by: str | None = None
    source: Callable[[Path, Notes], Source] | None = None  # for files that are not tables


@dataclass(frozen=True, eq=False)
class Part:
    """The rows of a block that belong to one recording."""

    recording: str  # "" if the file holds only one
    rows: slice | Ints
    steps: Floats  # seconds since each row's predecessor; NaN where unknown
    periods: Floats  # the same, in the file's usual steps


@dataclass(frozen=True, eq=False)
class Block:
    frames: Floats
    lines: Ints
    times: pl.Series | None  # as the file spells them
    recordings: pl.Series | None
    parts: list[Part]


class Log:
    """Opening one surveys its columns. `notes` is complete once `blocks` has run to its end."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path, self._options, self._notes = path, options, Notes()
        self.notes = self._notes.said
        self._latest: dict[str, Floats] = {}  # each recording's last time so far
        self._usual_step: float | None = None  # from the first block that shows one
        self._recording = ""  # the last one named
        self._time: list[Column] = []  # two if the date and the time of day are apart
        self._group: Column | None = None
        self._file = path.open("rb")
        try:
            self._survey()
        except BaseException:
            self._file.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()

    @property
    def bytes_read(self) -> int:
        return self._file.tell() if not self._file.closed and self._file.seekable() else 0

    def with_role(self, role: str) -> list[Column]:
        return with_role(self.columns, role)

    def named(self, names: Sequence[str]) -> list[Column]:
        return [self.columns[self._position(name)] for name in names]

    def matching(self, channels: Sequence[str], by_order: bool) -> list[Column | None]:
        """The column of each channel: by name or, if either side has no names, by order."""
        found = self.with_role(CHANNEL)
        present = set(map(canonical, self._names))
        wanted = set(map(canonical, channels))
        if self.has_header:
            in_order = by_order and not wanted <= present
        else:
            in_order = wanted != {column.name for column in found}
        if in_order and len(found) == len(channels):
            self._notes.add(f"took the columns in order as {', '.join(channels)}")
            return list(found)
        if not self.has_header and not wanted <= present:
            raise EdgeMevtError(
                f"{self.path} has no header, and its {len(found)} columns of readings cannot be "
                f"matched to {', '.join(channels)}; add a header line"
            )
        excused = set(map(canonical, self._options.absent)) - present
        return [None if canonical(name) in excused else self.named([name])[0] for name in channels]

    def blocks(self, wanted: Sequence[Column | None]) -> Iterator[Block]:
        """Frames of these columns. None stands for a channel that is missing throughout."""
        options, source = self._options, self._source
        # To ask for a column's readings overrules a guess at its role.
        if options.by is None and self._group in wanted:
            self._group = None
        if options.time is None and self._time and self._time[0] in wanted:
            self._time = []
        clock = self._find_clock()
        if self._group:
            self._notes.add(f"split into recordings by {self._group.name!r}")
        source.numeric.update(c.key for c in wanted if c and c not in (*self._time, self._group))

        sieve = Sieve(
            self.path, self.columns, wanted, source.decimal, options.missing_words, self._notes
        )
        empty = True
        for cells, frames in map(sieve.frames, filter(len, chain([self._first], source.blocks))):
            if len(cells):
                empty = False
                yield self._block(cells, frames, clock)
        self._notes.sum_up()
        if empty:
            raise EdgeMevtError(f"{self.path} has no numbers in the columns that are needed")

    def _survey(self) -> None:
        options = self._options
        if options.source:
            source = options.source(self.path, self._notes)
        else:
            source = open_source(
                self._file, self.path, options.separator, options.decimal, self._notes
            )
        self._source = source
        self._first = next(filter(len, source.blocks), pl.DataFrame())
        if self._first.is_empty():
            raise EdgeMevtError(f"{self.path} has no rows of readings")
        names = _tidy(source.names, self._notes)
        self.has_header = any(names)
        self._names = [name or f"x{position}" for position, name in enumerate(names)]

        present = set(map(canonical, self._names))
        usual = {"time": options.time or options.usual_time, "by": options.by or options.usual_by}
        found: dict[str, Any] = {k: v for k, v in usual.items() if v and canonical(v) in present}
        self._options = options = replace(options, **found)

        sample = self._first.head(_SURVEY_ROWS)
        by = None if options.by is None else self._position(options.by)
        self.columns = classify(names, sample, source.decimal, options.missing_words, by)
        self._group = next(iter(self.with_role(GROUP)), None)
        self._time = time_columns(self.columns, sample)
        if options.time is not None:
            position = self._position(options.time)
            self.columns[position] = replace(self.columns[position], role=TIME)
            if self.columns[position] not in self._time:
                self._time = [self.columns[position]]

    def _position(self, name: str) -> int:
        return positions([name], self._names, str(self.path))[0]

    def _find_clock(self) -> Clock | None:
        times = self._times(self._first.head(_SURVEY_ROWS))
        if times is None or not times.count():
            return None
        name = self._time[0].name
        if self._time[0].numeric:
            clock: Clock | None = Clock.of_numbers(name, times, self._source.decimal)
        else:
            clock = Clock.of_text(times)
        if clock is None:
            self._notes.add(f"the times in {name!r} make no sense, and are not used")
        elif clock.remark:
            self._notes.add(clock.remark)
        return clock

    def _times(self, cells: pl.DataFrame) -> pl.Series | None:
        halves = [cells[column.key] for column in self._time]
        if len(halves) == 2:
            return halves[0].str.strip_chars(PADDING) + " " + halves[1].str.strip_chars(PADDING)
        return halves[0] if halves else None

    def _block(self, cells: pl.DataFrame, frames: Floats, clock: Clock | None) -> Block:
        lines, times = cells[LINE].to_numpy(), self._times(cells)
        recordings = self._recordings(cells[self._group.key]) if self._group else None
        members = {"": slice(None)} if recordings is None else _members(recordings)
        steps = np.full(len(cells), np.nan)
        if clock and times is not None:
            seconds = clock.seconds(times)
            for name, rows in members.items():
                before = self._latest.get(name, np.full((len(seconds), 1), np.nan))
                own = np.hstack([before, seconds[:, rows]])
                steps[rows], self._latest[name] = clock.steps(own), own[:, -1:].copy()
            for template, odd in (
                ("could not read the time of {}", lines[np.isnan(seconds).all(axis=0)]),
                ("kept the file's order though time goes back on {}", lines[steps < 0]),
            ):
                if len(odd):
                    self._notes.count(template, int(odd[0]), len(odd))
        self._usual_step = self._usual_step or usual_step(steps)
        periods = steps / (self._usual_step or np.nan)
        parts = [Part(name, rows, steps[rows], periods[rows]) for name, rows in members.items()]
        return Block(frames, lines, times, recordings, parts)

    def _recordings(self, cells: pl.Series) -> pl.Series:
        """A row that names no recording belongs to the one above."""
        names = cells.cast(pl.String).str.strip_chars(PADDING).replace("", None)
        names = names.fill_null(strategy="forward").fill_null(self._recording)
        self._recording = names[-1]
        return names


def _members(recordings: pl.Series) -> dict[str, slice | Ints]:
    table = recordings.to_frame("name").with_row_index("rows")
    groups = table.group_by("name", maintain_order=True).all()
    return {name: rows.to_numpy() for name, rows in zip(*groups.get_columns(), strict=True)}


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


def log_files(paths: Sequence[Path]) -> list[Path]:
    """The files named, with each folder replaced by the logs in it."""
    return [file for path in paths for file in (_logs_in(path) if path.is_dir() else [path])]


def _logs_in(folder: Path) -> list[Path]:
    logs = [
        path
        for path in sorted(folder.iterdir())
        if path.suffix.lower() in _SUFFIXES and not path.name.lower().startswith(_NOT_LOGS)
    ]
    if not logs:
        raise EdgeMevtError(f"{folder} holds no logs ({', '.join(_SUFFIXES)})")
    return logs
