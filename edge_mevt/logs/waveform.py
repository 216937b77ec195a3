"""A file of raw samples, whether a WAV, NumPy or MATLAB file or any table."""

import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np

from edge_mevt.arrays import Floats, Mask
from edge_mevt.errors import EdgeMevtError, NoReadings
from edge_mevt.logs.columns import CHANNEL
from edge_mevt.logs.gaps import usual_step
from edge_mevt.logs.options import ReadOptions
from edge_mevt.logs.reader import WAVEFORMS, Log
from edge_mevt.logs.runs import Run, Splitter, is_break
from edge_mevt.logs.sampling import SAME_RATE, Stamps
from edge_mevt.logs.signals import open_signals
from edge_mevt.text import canonical, plural, rounded


class Waveform:
    """Its axes are `options.channels` or else all its signals, at `options.needed_rate` if any."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path, self._options, self._samples_read = path, options, 0
        self._gaps = 0
        is_table = path.suffix.lower() not in WAVEFORMS
        self._table = Log(path, replace(options, are_samples=True)) if is_table else None
        self.notes = self._table.notes if self._table else []
        try:
            if self._table:
                wanted = set(map(canonical, options.channels))
                columns = self._table.columns
                names = [
                    c.name * (c.role == CHANNEL or canonical(c.name) in wanted) for c in columns
                ]
            else:
                self._signals = open_signals(path, options.axes)
                names = self._signals.names
                self.notes += self._signals.notes
            self._chosen = self._choose(names)
            self.axes = list(options.channels) or _shortened([names[j] for j in self._chosen])
            if stamps := self._stamps():
                stamps = stamps.near(options.sample_rate or self._stated_rate or options.usual_rate)
                if self._table:
                    self._table.heed(stamps)
            self._scale = stamps.scale if stamps else 1
            self._own_rate = self._usable(self._find_rate(stamps))
        except BaseException:
            self.__exit__()
            raise
        self.sample_rate = options.needed_rate or self._own_rate

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._table:
            self._table.__exit__()

    @property
    def bytes_read(self) -> int:
        if self._table:
            return self._table.bytes_read
        return int(self._samples_read * self._signals.bytes_per_sample)

    def runs(self) -> Iterator[Run]:
        runs = self._of_table(self._table) if self._table else self._of_signals()
        if self._own_rate / self.sample_rate >= 1 + SAME_RATE:
            from edge_mevt.logs.resampling import resampled

            self.notes.append(f"resampled from {self._own_rate:g} to {self.sample_rate:g} Hz")
            runs = resampled(runs, self._own_rate, self.sample_rate)
        yield from runs
        if self._gaps and not (self._table and self._table.lists_gaps):
            self.notes.append(f"{plural(self._gaps, 'gap')} in time")

    def _of_signals(self) -> Iterator[Run]:
        splitter, time, latest = Splitter(self._own_rate), self._signals.time, np.nan
        clock = self._signals.read([time]) if time is not None else None
        for samples, begins_clip in self._signals.read(self._chosen):
            self._samples_read += len(samples)
            breaks, steps = np.zeros(len(samples), bool), None
            if clock:
                times = next(clock)[0][:, 0] * np.float64(self._scale)
                steps, latest = np.diff(times, prepend=latest), times[-1]
                breaks = self._breaks(steps, steps / (usual_step(steps) or np.nan))
            breaks[0] |= begins_clip
            yield from splitter.runs(samples, breaks, steps)

    def _of_table(self, table: Log) -> Iterator[Run]:
        """A line that holds a block of samples is a clip."""
        splitters: dict[str, Splitter] = {}
        for block in table.blocks([table.columns[j] for j in self._chosen]):
            for part in block.parts:
                breaks = self._breaks(steps := part.steps * self._scale, part.periods)
                breaks |= table.has_blocks & (np.diff(block.lines[part.rows], prepend=0) != 0)
                new = Splitter(self._own_rate, part.recording)
                splitter = splitters.setdefault(part.recording, new)
                yield from splitter.runs(block.frames[part.rows], breaks, steps)

    def _breaks(self, steps: Floats, periods: Floats) -> Mask:
        breaks = is_break(steps, periods, self._own_rate)
        self._gaps += int(breaks.sum())
        return breaks

    def _choose(self, names: Sequence[str]) -> list[int]:
        """By name, or the end of one; or in order, if either side has no names to go by."""
        present, wanted = [j for j, name in enumerate(names) if name], self._options.channels
        if not present:
            raise NoReadings(f"{self.path} holds no signal")
        chosen = [_answering(name, names) for name in wanted]
        if all(len(found) == 1 for found in chosen):
            return [found[0] for found in chosen] or present
        has_names = not (_are_numbered(wanted) or _are_numbered([names[j] for j in present]))
        held = textwrap.shorten(", ".join(filter(None, names)), 200, placeholder=" ...")
        if len(present) == len(wanted) and not (has_names and (self._table or wanted[1:])):
            self.notes.append(f"took {held} in order as {', '.join(wanted)}")
            return present
        advice = "choose with --waveform"
        if len(present) < len(wanted):
            advice = f"it has {plural(len(present), 'signal')}, and {len(wanted)} axes are needed"
        raise EdgeMevtError(
            f"{self.path} holds {held}, where {', '.join(wanted)} should be: {advice}"
        )

    @property
    def _stated_rate(self) -> float | None:
        return None if self._table else self._signals.sample_rate

    def _stamps(self) -> Stamps | None:
        if self._table:
            return self._table.stamps
        if self._signals.time is None:
            return None
        return Stamps.of_numbers(next(self._signals.read([self._signals.time]))[0][:, 0])

    def _find_rate(self, stamps: Stamps | None) -> float:
        """The one given, the file's own or the model's. Rough stamps can only cast doubt."""
        given, usual = self._options.sample_rate, self._options.usual_rate
        stated, timed = self._stated_rate, stamps.rate if stamps else None
        if stamps and not stamps.unit and timed and timed <= 1:  # whole numbers, of any unit
            timed = None
        if not (rate := given or stated or timed or usual):
            why = "has times that do not show" if stamps else "does not say"
            raise EdgeMevtError(f"{self.path} {why} its sample rate: give --sample-rate")
        if stated and abs(stated / rate - 1) > SAME_RATE:
            self.notes.append(f"it says {stated:g} Hz, but was taken at {rate:g}, as given")
        elif stamps and stamps.rough_rate and stamps.contradict(rate):
            self.notes.append(
                f"its times suggest {rounded(stamps.rough_rate, 3)} Hz, but it was taken at "
                f"{rate:g}: check --sample-rate"
            )
        elif not (given or stated or timed):
            self.notes.append(f"took the sample rate to be the model's, {rate:g} Hz")
        elif not (given or stated) and stamps and not stamps.unit:
            self.notes.append(f"took its times as seconds, for {rate:g} Hz: see --sample-rate")
        return rate

    def _usable(self, rate: float) -> float:
        needed = self._options.needed_rate
        if not 0 < rate / (needed or rate) < 1e6 or rate == math.inf:
            raise EdgeMevtError(
                f"{self.path} cannot be taken from {rate:g} to {needed or rate:g} Hz"
            )
        if needed and rate / needed < 1 - SAME_RATE:  # the top bands would miss any fault there
            raise EdgeMevtError(
                f"{self.path} is sampled at {rate:g} Hz, but the bands need {needed:g}: "
                f"fit with --resample {rate:g}, or give --sample-rate if that is not its rate"
            )
        return rate


def _answering(wanted: str, names: Sequence[str]) -> list[int]:
    spelt, own = list(map(canonical, names)), canonical(wanted)
    exact = [j for j, name in enumerate(spelt) if name == own]
    return exact or [j for j, name in enumerate(spelt) if name and name.endswith(own)]


def _are_numbered(names: Sequence[str]) -> bool:
    return all(re.fullmatch(r"x?\d+", name) for name in names)


def _shortened(names: list[str]) -> list[str]:
    """Without a serial number that all begin with, as X097_DE and X097_FE do in one file only."""
    serials, rest = zip(
        *(re.split(r"(?<=\d[_.])|$", name, maxsplit=1) for name in names), strict=True
    )
    return list(rest) if len(set(serials)) == 1 and all(rest) else names
