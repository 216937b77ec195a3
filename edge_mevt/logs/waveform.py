"""A file of raw samples, whether a WAV, NumPy or MATLAB file or any table."""

import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np

from edge_mevt.errors import EdgeMevtError, NoReadings
from edge_mevt.logs.columns import CHANNEL
from edge_mevt.logs.options import ReadOptions
from edge_mevt.logs.reader import WAVEFORMS, Log
from edge_mevt.logs.runs import Run, Splitter, is_break
from edge_mevt.logs.signals import open_signals
from edge_mevt.text import canonical

_SAME_RATE = 0.03  # a sensor's own clock is out by as much, and a device does not resample


class Waveform:
    """Its axes are `options.channels` or else all its signals, at `options.needed_rate` if any."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path, self._options, self._samples_read = path, options, 0
        self._table = None if path.suffix.lower() in WAVEFORMS else Log(path, options)
        self.notes = self._table.notes if self._table else []
        try:
            if self._table:
                wanted = set(map(canonical, options.channels))
                columns = self._table.columns
                names = [
                    c.name * (c.role == CHANNEL or canonical(c.name) in wanted) for c in columns
                ]
            else:
                self._signals = open_signals(path)
                names = self._signals.names
            self._chosen = self._choose(names)
            self.axes = list(options.channels) or _shortened([names[j] for j in self._chosen])
            self._own_rate = self._find_rate()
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
        if self._own_rate / self.sample_rate < 1 + _SAME_RATE:
            return runs
        from edge_mevt.logs.resampling import resampled

        self.notes.append(f"resampled from {self._own_rate:g} to {self.sample_rate:g} Hz")
        return resampled(runs, self._own_rate, self.sample_rate)

    def _of_signals(self) -> Iterator[Run]:
        splitter = Splitter(self._own_rate)
        for samples, begins_clip in self._signals.read(self._chosen):
            self._samples_read += len(samples)
            yield replace(next(splitter.runs(samples)), after_break=begins_clip)

    def _of_table(self, table: Log) -> Iterator[Run]:
        """A line that holds a block of samples is a clip."""
        splitters: dict[str, Splitter] = {}
        for block in table.blocks([table.columns[j] for j in self._chosen]):
            for part in block.parts:
                breaks = is_break(part.steps, part.periods, self._own_rate)
                breaks |= table.has_blocks & (np.diff(block.lines[part.rows], prepend=0) != 0)
                new = Splitter(self._own_rate, part.recording)
                splitter = splitters.setdefault(part.recording, new)
                yield from splitter.runs(block.frames[part.rows], breaks, part.steps)

    def _choose(self, names: Sequence[str]) -> list[int]:
        """By name, or the end of one; or in order, if either side has no names to go by."""
        present, wanted = [j for j, name in enumerate(names) if name], self._options.channels
        if not present:
            raise NoReadings(f"{self.path} holds no signal")
        chosen = [_answering(name, names) for name in wanted]
        if all(len(found) == 1 for found in chosen):
            return [found[0] for found in chosen] or present
        has_names = not (_are_numbered(wanted) or _are_numbered([names[j] for j in present]))
        if len(present) == len(wanted) and not (has_names and (self._table or wanted[1:])):
            return present
        held = textwrap.shorten(", ".join(filter(None, names)), 200, placeholder=" ...")
        raise EdgeMevtError(
            f"{self.path} holds {held}, where {', '.join(wanted)} should be: choose with --waveform"
        )

    def _find_rate(self) -> float:
        given, needed = self._options.sample_rate, self._options.needed_rate
        rate = given or (self._table.rate if self._table else self._signals.sample_rate)
        if not rate and (rate := self._options.usual_rate):
            self.notes.append(f"took the sample rate to be the model's, {rate:g} Hz")
        if not rate:
            raise EdgeMevtError(f"{self.path} does not say its sample rate: give --sample-rate")
        if not 0 < rate / (needed or rate) < 1e6 or rate == math.inf:
            raise EdgeMevtError(
                f"{self.path} cannot be taken from {rate:g} to {needed or rate:g} Hz"
            )
        if needed and rate / needed < 1 - _SAME_RATE:  # the top bands would miss any fault there
            raise EdgeMevtError(
                f"{self.path} is sampled at {rate:g} Hz, but the bands need {needed:g}: "
                f"fit with --resample {rate:g}"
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
