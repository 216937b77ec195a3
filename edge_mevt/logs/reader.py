"""A log as blocks of frames, in bounded memory. Every command reads files through `Log`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from edge_mevt.arrays import Floats, Ints
from edge_mevt.errors import EdgeMevtError
from edge_mevt.logs.cells import PADDING, is_other_text, to_numbers
from edge_mevt.logs.clock import Clock
from edge_mevt.logs.columns import CHANNEL, GROUP, TIME, Column, classify, time_columns
from edge_mevt.logs.sources import LINE, SPARE, open_source
from edge_mevt.names import positions
from edge_mevt.summary import plural
from firmware_bridge.lines import canonical


@dataclass(frozen=True)
class ReadOptions:
    """For what a file does not make plain by itself."""

    separator: str | None = None
    decimal: str | None = None
    time: str | None = None
    by: str | None = None  # the column that names each row's recording
    missing_words: Sequence[str] = ()
    absent: Sequence[str] = ()  # channels that a file may lack


@dataclass(frozen=True, eq=False)
class Part:
    """The rows of a block that belong to one recording."""

    recording: str  # "" if the file holds only one
    rows: slice | Ints
    steps: Floats  # seconds since each row's predecessor; NaN where unknown


@dataclass(frozen=True, eq=False)
class Block:
    frames: Floats
    lines: Ints
    times: pl.Series | None  # as the file spells them
    recordings: pl.Series | None
    parts: list[Part]


class Log:
    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path, self._options = path, options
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

    def _survey(self) -> None:
        options = self._options
        self._source = source = open_source(
            self._file, self.path, options.separator, options.decimal
        )
        self.notes, self._first = source.notes, next(source.blocks, pl.DataFrame())
        if self._first.is_empty():
            raise EdgeMevtError(f"{self.path} has no rows of readings")
        self.has_header = any(source.names)
        self.columns = classify(source.names, self._first, source.decimal, options.missing_words)
        self._time = self._chosen(options.time, TIME) or time_columns(self.columns, self._first)
        self._group = self._chosen(options.by, GROUP) or self.with_role(GROUP)[:1]
        self._clock = self._find_clock()
        self._latest: dict[str, Floats] = {}

    def _chosen(self, name: str | None, role: str) -> list[Column]:
        if name is None:
            return []
        column = replace(self.named([name])[0], role=role)
        self.columns[int(column.key)] = column
        return [column]

    def _find_clock(self) -> Clock | None:
        if (times := self._times(self._first)) is None or not times.count():
            return None
        name, numeric = self._time[0].name, self._time[0].numeric
        clock = (
            Clock.of_numbers(name, times, self._source.decimal) if numeric else Clock.of_text(times)
        )
        if (
            remark := clock.remark
            if clock
            else f"the times in {name!r} make no sense, and are not used"
        ):
            self.notes.append(remark)
        return clock

    @property
    def bytes_read(self) -> int:
        return self._file.tell() if not self._file.closed and self._file.seekable() else 0

    def with_role(self, role: str) -> list[Column]:
        return [column for column in self.columns if column.role == role]

    def named(self, names: Sequence[str]) -> list[Column]:
        present = [column.name for column in self.columns]
        return [self.columns[i] for i in positions(names, present, str(self.path))]

    def matching(self, channels: Sequence[str], by_order: bool) -> list[Column | None]:
        """The column of each channel: by name or, if either side has no names, by order."""
        found = self.with_role(CHANNEL)
        present = {canonical(column.name) for column in self.columns}
        nameless = not self.has_header or (by_order and canonical(channels[0]) not in present)
        if nameless and len(found) == len(channels) and not present >= set(channels):
            self.notes.append(f"took the columns in order as {', '.join(channels)}")
            return list(found)
        if not self.has_header and not present >= set(channels):
            raise EdgeMevtError(
                f"{self.path} has no header, and its {len(found)} columns of readings cannot be "
                f"matched to {', '.join(channels)}; add a header line"
            )
        excused = {canonical(name) for name in self._options.absent} - present
        return [None if canonical(name) in excused else self.named([name])[0] for name in channels]

    def blocks(self, wanted: Sequence[Column | None]) -> Iterator[Block]:
        """Frames of these columns. None stands for a channel that is missing throughout."""
        stray, example, frames = 0, 0, 0
        for cells in chain([self._first], self._source.blocks):
            numbers, kept, skipped = self._numbers(cells, [column for column in wanted if column])
            stray, example = stray + len(skipped), example or next(iter(skipped), 0)
            if not kept.all():
                cells, numbers = cells.filter(kept), numbers.filter(kept)
            if len(cells):
                frames += len(cells)
                yield self._block(cells, numbers, wanted)
        if stray:
            self.notes.append(
                f"skipped {plural(stray, 'line')} of text, the first at line {example}"
            )
        if not frames:
            raise EdgeMevtError(f"{self.path} has no numbers in the columns that are needed")

    def _numbers(
        self, cells: pl.DataFrame, wanted: Sequence[Column]
    ) -> tuple[pl.DataFrame, pl.Series, pl.Series]:
        """The wanted columns as numbers, which rows are frames, and the lines that are text."""
        decimal, words = self._source.decimal, self._options.missing_words
        numbers = pl.DataFrame({c.key: to_numbers(cells[c.key], decimal) for c in wanted})
        text = pl.DataFrame(
            {k: is_other_text(cells[k], numbers[k], words) for k in numbers.columns}
        )
        unread = numbers.select(pl.all_horizontal(pl.all().is_null()))[:, 0]
        wordy = text.select(pl.any_horizontal(pl.all()))[:, 0]
        blank, stray = unread & False, unread & wordy
        if unread.any():
            filled = pl.exclude(LINE).cast(pl.String).str.strip_chars(PADDING).ne_missing("")
            filled = filled & pl.exclude(LINE).is_not_null()
            count = cells.select(pl.sum_horizontal(filled))[:, 0]
            lone_words = (
                cells["0"].cast(pl.String).str.contains(r"\p{L}{3}.*\s|^#").fill_null(False)
            )
            blank, stray = count == 0, stray | (unread & (count == 1) & lone_words)
        if self._clock and (times := cells[self._time[0].key]).dtype == pl.String:
            # A footer of totals has words where the time should be.
            stray = stray | times.str.contains(r"^\D*\p{L}{4}\D*$").fill_null(False)
        self._refuse_misfits(cells, text, ~stray)
        return numbers, ~(blank | stray), cells[LINE].filter(stray)

    def _refuse_misfits(self, cells: pl.DataFrame, text: pl.DataFrame, judged: pl.Series) -> None:
        if SPARE in cells.columns and cells[SPARE].count():
            extra = cells.filter(judged & (cells[SPARE].str.strip_chars(PADDING) != ""))
            if len(extra):
                raise EdgeMevtError(
                    f"{self.path}, line {extra[LINE][0]}: more than the {len(self.columns)} "
                    "cells that the other lines have"
                )
        for key in text.columns:
            if (wrong := text[key] & judged).any():
                row = cells.filter(wrong).row(0, named=True)
                raise EdgeMevtError(
                    f"{self.path}, line {row[LINE]}, column {self.columns[int(key)].name!r}: "
                    f"{row[key][:40]!r} is not a number; if it marks a missing reading, "
                    "name it with --missing"
                )

    def _times(self, cells: pl.DataFrame) -> pl.Series | None:
        halves = [cells[column.key] for column in self._time]
        if len(halves) == 2:
            return halves[0].str.strip_chars(PADDING) + " " + halves[1].str.strip_chars(PADDING)
        return halves[0] if halves else None

    def _block(
        self, cells: pl.DataFrame, numbers: pl.DataFrame, wanted: Sequence[Column | None]
    ) -> Block:
        frames = np.empty((len(cells), len(wanted)))
        for j, column in enumerate(wanted):
            frames[:, j] = numbers[column.key].to_numpy() if column else np.nan
        times, recordings = self._times(cells), None
        rows: dict[str, Any] = {"": slice(None)}
        if self._group:
            names = cells[self._group[0].key].cast(pl.String).str.strip_chars(PADDING)
            recordings = names.fill_null(strategy="forward").fill_null("").alias("name")
            members = recordings.to_frame().with_row_index().group_by("name", maintain_order=True)
            rows = {name: np.array(indices) for name, indices in members.all().iter_rows()}
        seconds = np.full((1, len(cells)), np.nan)
        if self._clock and times is not None:
            seconds = self._clock.seconds(times)
        parts = [Part(name, own, self._steps(name, seconds[:, own])) for name, own in rows.items()]
        return Block(frames, cells[LINE].to_numpy(), times, recordings, parts)

    def _steps(self, recording: str, seconds: Floats) -> Floats:
        before = self._latest.get(recording, np.full((len(seconds), 1), np.nan))
        self._latest[recording] = seconds[:, -1:].copy()
        return (self._clock or Clock()).steps(np.hstack([before, seconds]))


def log_files(paths: Sequence[Path]) -> list[Path]:
    """The files named, with each folder replaced by the logs in it."""
    suffixes = {".csv", ".tsv", ".txt", ".log", ".dat", ".gz", ".parquet"}
    files = []
    for path in paths:
        inside = sorted(path.iterdir()) if path.is_dir() else []
        logs = [p for p in inside if p.suffix.lower() in suffixes and not p.name.startswith(".")]
        if path.is_dir() and not logs:
            raise EdgeMevtError(f"{path} holds no logs ({', '.join(sorted(suffixes))})")
        files += logs or [path]
    return files
