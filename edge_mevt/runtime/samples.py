"""Scoring raw samples: a verdict for each frame of features that they complete."""

from collections.abc import Sequence
from dataclasses import replace
from threading import RLock
from typing import Any, Self

import numpy as np

from edge_mevt.arrays import Floats
from edge_mevt.errors import EdgeMevtError
from edge_mevt.logs.gaps import usual_step
from edge_mevt.logs.runs import Run, Splitter, is_break
from edge_mevt.logs.sampling import Stamps, is_time
from edge_mevt.model.abi import FORMAT
from edge_mevt.model.front_end import FrontEnd
from edge_mevt.runtime.analyser import Analyser
from edge_mevt.runtime.frames import as_frames, column_names
from edge_mevt.runtime.stream import Engine, Stream, Verdict, Verdicts
from edge_mevt.runtime.timed import Timed
from edge_mevt.text import numbered, positions


class SampleStream(Stream):
    """A detector part-way through a waveform."""

    def __init__(self, engine: Engine, front_end: FrontEnd, specialise: bool = True) -> None:
        super().__init__(engine, specialise)
        self._front_end, self._axes = front_end, engine.model.axes
        self._analyser, self._turn, self._inhibited = Analyser(front_end), RLock(), False

    def push(self, frame: Any) -> Verdict | None:  # type: ignore[override]
        """Takes one sample of each axis. Returns None unless that completes a frame."""
        if hasattr(frame, "keys"):
            keys = list(frame.keys())
            frame = [frame[keys[i]] for i in positions(self._axes, keys, "the sample")]
        with self._turn:
            features = self._analyser.frames(as_samples([np.ravel(frame)], self._axes))
            return super().push(features[0]) if len(features) else None

    def scan(self, frames: Any) -> Verdicts:
        """Takes any number of samples, by axis, carrying on from those before."""
        with self._turn:
            return super().scan(self._analyser.frames(as_samples(frames, self._axes)))

    def __copy__(self) -> Self:
        twin = type(self)(self._engine, self._front_end, self._specialise)
        with self._turn:
            twin._state, twin._inhibited = super().__copy__()._state, self._inhibited
            twin._analyser.carry_on_from(self._analyser)
        return twin

    def reset(self) -> None:
        with self._turn:
            super().reset()
            self._analyser.reset()

    def inhibit(self, on: bool = True) -> None:
        with self._turn:
            super().inhibit(on)
            if self._inhibited and not on:
                self.reset()
            self._inhibited = bool(on)

    def restore(self, learnt: bytes) -> None:
        super().restore(learnt)
        self.reset()

    def relearn(self) -> None:
        super().relearn()
        self.reset()


def as_samples(data: Any, axes: Sequence[str] | None = None) -> Floats:
    """A row to a sample. One axis needs no second dimension, and counts stay whole numbers."""
    if not hasattr(data, "columns") and np.ndim(data) == 1:
        data = np.asanyarray(data)[:, None]
    if not (type(data) is np.ndarray and data.dtype.kind in "iu" and data.ndim == 2):
        data = as_frames(data, None if axes == numbered(len(axes or ())) else axes)
    if axes and data.shape[1] != len(axes):
        raise EdgeMevtError(
            f"the model takes raw samples of {', '.join(axes)}, a column each, not an array of "
            f"shape {data.shape}"
        )
    return data


def runs_of(data: Any, sample_rate: float, axes: Sequence[str] | None = None) -> list[Run]:
    """Of an array or a DataFrame, whose times show its breaks; or of a 3-D array of clips."""
    splitter = Splitter(sample_rate)
    if len(getattr(data, "shape", ())) == 3:
        breaks = np.arange(data.shape[0] * data.shape[1]) % data.shape[1] == 0
        return list(splitter.runs(as_samples(data.reshape(-1, data.shape[2]), axes), breaks))
    timed = _timed(data, sample_rate, axes or ())
    periods = timed.steps / (usual_step(timed.steps) or np.nan)
    samples = as_samples(timed.table, axes)[timed.order]
    return list(splitter.runs(samples, is_break(timed.steps, periods, sample_rate), timed.steps))


def axis_names(data: Any, sample_rate: float) -> list[str] | None:
    return column_names(_timed(data, sample_rate, ()).table)


def recordings_in(data: Any) -> list[Any]:
    """A list holds recordings, unless its items are as small as one sample."""
    several = isinstance(data, list | tuple) and data and np.size(data[0]) > FORMAT["MAX_AXES"]
    return list(data) if several else [data]


def _timed(data: Any, sample_rate: float, axes: Sequence[str]) -> Timed:
    """Among samples, plain numbers that keep rising are times too, unless they are axes."""
    timed = Timed.of(data)
    table, names = timed.table, column_names(timed.table)
    if len(getattr(table, "shape", ())) != 2 or not max(len(axes), 1) < table.shape[1] < len(table):
        return timed
    columns = [np.asarray(table[name]) for name in names] if names else list(np.asarray(table).T)
    unclaimed = (j for j in range(len(columns)) if not (names and names[j] in axes))
    times = [j for j in unclaimed if columns[j].dtype.kind in "fiu" and is_time(columns[j])]
    if not times:
        return timed
    kept = [j for j in range(len(columns)) if j not in times]
    table = table[[names[j] for j in kept]] if names else np.asanyarray(table)[:, kept]
    if len(timed.steps):
        return replace(timed, table=table)
    stamps = Stamps.of_numbers(columns[times[0]]).near(sample_rate)
    return Timed(table, timed.order, np.r_[np.nan, stamps.steps * stamps.scale])
