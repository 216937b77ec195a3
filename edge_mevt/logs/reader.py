"""A log as blocks of frames, in bounded memory. Every command reads files through `Log`.

`formats` turns a file into cells, `survey` gives each column its role, `long` and `reshaping` make
a row of each frame, `rows` picks out the frames, and `clock` times them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from edge_mevt.arrays import Floats, Ints
from edge_mevt.errors import EdgeMevtError, NoReadings
from edge_mevt.logs.cells import spread_sample
from edge_mevt.logs.columns import CHANNEL, Column, with_role
from edge_mevt.logs.formats import open_source
from edge_mevt.logs.gaps import usual_step
from edge_mevt.logs.long import frames_of_long_table
from edge_mevt.logs.notes import NUMBER, Notes
from edge_mevt.logs.options import ReadOptions
from edge_mevt.logs.reshaping import oldest_first, refuse_sideways
from edge_mevt.logs.rows import Sieve
from edge_mevt.logs.sampling import Stamps
from edge_mevt.logs.source import LINE
from edge_mevt.logs.survey import Survey
from edge_mevt.logs.timing import Timing
from edge_mevt.text import canonical
from firmware_bridge.text.cells import PADDING

WAVEFORMS = (".wav", ".npy", ".mat")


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
    spectra: Floats | None = None  # of a waveform's frames, for a report

    def when(self, rows: slice | Ints, index: int) -> tuple[int, str]:
        """The line of one of these rows, and its time or else that line in words."""
        row = index if isinstance(rows, slice) else int(rows[index])
        time, line = None if self.times is None else self.times[row], int(self.lines[row])
        return line, f"line {line}" if time is None else str(time).strip(PADDING + "[]")


class Log:
    """Opening one surveys its columns. `notes` is complete once `blocks` has run to its end."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        if path.suffix.lower() in WAVEFORMS:
            raise NoReadings(f"{path} is a waveform, where a table of readings is needed")
        if path.suffix.lower() == ".npz":
            raise NoReadings(f"{path} is an archive of arrays: save one of them with numpy.save")
        self.path, self._options, self._notes = path, options, Notes()
        self.notes = self._notes.said
        self._latest: dict[str, Floats] = {}  # each recording's last time so far
        self._usual_step: float | None = None  # from the first block that shows one
        self._recording = ""  # the last one named
        self._file = path.open("rb")
        try:
            self._survey = self._surveyed()
        except BaseException:
            self._file.close()
            raise
        self.columns, self.has_header = self._survey.columns, self._survey.has_header
        self.period, self.has_blocks = self._survey.source.period, self._survey.source.has_blocks
        clock = self._survey.clock
        self._timing: Timing | None = Timing(clock.unit if clock else None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()

    @property
    def bytes_read(self) -> int:
        return self._file.tell() if not self._file.closed and self._file.seekable() else 0

    @property
    def stamps(self) -> Stamps | None:
        clock = self._survey.clock
        if not (clock and clock.unit):
            return None
        steps = self._survey.steps(self._survey.group) * clock.unit
        return Stamps(steps, None if clock.is_guess else 1)

    @property
    def lists_gaps(self) -> bool:
        return self._timing is not None

    def heed(self, stamps: Stamps) -> None:
        """Its gaps and changes of rate are told in their unit, and not at all if they are rough."""
        clock = self._survey.clock
        assert clock and clock.unit
        self._timing = Timing(clock.unit * stamps.scale) if stamps.rate else None

    def with_role(self, role: str) -> list[Column]:
        return with_role(self.columns, role)

    def named(self, names: Sequence[str]) -> list[Column]:
        return [self.columns[self._survey.position(name)] for name in names]

    def matching(self, channels: Sequence[str], by_order: bool) -> list[Column | None]:
        """The column of each channel: by name or, if either side has no names, by order."""
        found = self.with_role(CHANNEL)
        present = set(map(canonical, self._survey.names))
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
        survey, readings = self._survey, 0
        self._tell_of_roles()
        spelt = (*survey.time, survey.group)
        survey.source.numeric.update(
            c.key for c in wanted if c and c not in spelt and not c.gauge.unit
        )
        for cells, frames in map(Sieve(survey, wanted, self._notes).frames, survey.blocks()):
            if len(cells):
                readings += len(cells) * sum(column.numeric for column in self.columns)
                yield self._block(cells, frames)
        self._notes.sum_up()
        for remark in self._timing.remarks() if self._timing else ():
            self._notes.add(remark)
        if not readings:
            raise EdgeMevtError(f"{self.path} has no numbers in the columns that are needed")
        self._refuse_unexplained_lines(readings)

    def _surveyed(self) -> Survey:
        path, options, notes = self.path, self._options, self._notes
        survey = Survey(open_source(self._file, path, options, notes), path, options, notes)
        for reshape in (frames_of_long_table, oldest_first):
            if source := reshape(survey, notes):
                return Survey(source, path, options, notes)
        if not options.channels:
            refuse_sideways(survey)
            _refuse_unexplained_cells(survey)
        return survey

    def _tell_of_roles(self) -> None:
        survey = self._survey
        if survey.time and not survey.clock:
            self._notes.add(f"the times in {survey.time[0].name!r} make no sense, and are not used")
        elif survey.clock and not survey.clock.unit:
            self._notes.add(
                f"nothing says what unit {survey.time[0].name!r} is in, so it gives no rate; "
                "see --time-unit"
            )
        if survey.group:
            self._notes.add(f"split into recordings by {survey.group.name!r}")

    def _refuse_unexplained_lines(self, readings: int) -> None:
        """Unless the channels were named, and so found."""
        numbers, line, text = self._notes.unexplained()
        if numbers > readings and not (self._options.channels and self._survey.source.is_labelled):
            raise EdgeMevtError(
                f"{self.path}: most of its numbers are on lines that were not understood, such as "
                f"line {line}: {text[:80]!r}; if those are no readings, remove them"
                + ", or name the channels with --columns"
                * self._survey.source.is_labelled
            )

    def _block(self, cells: pl.DataFrame, frames: Floats) -> Block:
        survey, clock = self._survey, self._survey.clock
        lines, times = cells[LINE].to_numpy(), survey.times(cells)
        recordings = self._recordings(cells[survey.group.key]) if survey.group else None
        members = {"": slice(None)} if recordings is None else _members(recordings)
        steps = np.full(len(cells), np.nan)
        if clock and times is not None:
            ticks = clock.ticks(times)
            for name, rows in members.items():
                before = self._latest.get(name, np.full((len(ticks), 1), np.nan))
                own = np.hstack([before, ticks[:, rows]])
                steps[rows], self._latest[name] = clock.steps(own), own[:, -1:].copy()
            for template, odd in (
                ("could not read the time of {}", lines[np.isnan(ticks).all(axis=0)]),
                ("kept the file's order though time goes back on {}", lines[steps < 0]),
            ):
                if len(odd):
                    self._notes.count(template, int(odd[0]), len(odd))
        self._usual_step = self._usual_step or usual_step(steps)
        seconds = steps * ((clock and clock.unit) or np.nan)
        periods = steps / (self._usual_step or np.nan)
        parts = [Part(name, rows, seconds[rows], periods[rows]) for name, rows in members.items()]
        block = Block(frames, lines, times, recordings, parts)
        if self._usual_step and self._timing:
            for name, rows in members.items():
                self._timing.add(name, steps[rows], self._usual_step, partial(block.when, rows))
        return block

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


def _refuse_unexplained_cells(survey: Survey) -> None:
    """Columns of text that hold more numbers than the others do show a wrong reading."""
    samples = {
        c: spread_sample(survey.sample[c.key], 50) for c in with_role(survey.columns, "text")
    }
    counts = {
        column: np.mean([len(NUMBER.findall(cell)) for cell in cells])
        * survey.sample[column.key].count()
        / len(survey.sample)
        for column, cells in samples.items()
        if 2 * len(set(cells)) > len(cells)
    }
    if sum(counts.values()) > sum(column.numeric for column in survey.columns):
        column = max(counts, key=counts.__getitem__)
        raise EdgeMevtError(
            f"{survey.path}: most of its numbers are inside the text of {column.name!r}, such as "
            f"{samples[column][0][:60]!r}; give --separator, or name the channels with --columns"
        )
