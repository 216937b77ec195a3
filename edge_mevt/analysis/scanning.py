"""A log through a model, block by block."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from edge_mevt.analysis.episodes import Tally
from edge_mevt.arrays import Floats
from edge_mevt.estimator import Detector
from edge_mevt.logs.cells import PADDING
from edge_mevt.logs.clock import frame_rate
from edge_mevt.logs.columns import Column
from edge_mevt.logs.gaps import is_gap
from edge_mevt.logs.reader import Block, Log, Part, ReadOptions
from edge_mevt.logs.recordings import gather
from edge_mevt.model.abi import VERDICT
from edge_mevt.model.model import Model
from edge_mevt.model.summary import rate_mismatch
from edge_mevt.runtime.stream import Stream, Verdicts, scan_stretches
from edge_mevt.text import plural


class Scan:
    """Iterate for each block and its verdicts. `tallies` fills up, one per recording."""

    def __init__(self, detector: Detector, log: Log) -> None:
        self.log, self._detector = log, detector
        self.tallies: dict[str, Tally] = {}
        self._streams: dict[str, Stream] = {}
        self._logged_rate: float | None = None
        self._restarts = 0

    def __iter__(self) -> Iterator[tuple[Block, Verdicts]]:
        for block in self.log.blocks(_columns(self.log, self._detector.model)):
            if self._logged_rate is None:
                self._read_rate(np.concatenate([part.steps for part in block.parts]))
            records = np.empty(len(block.frames), VERDICT)
            for part in block.parts:
                verdicts = self._score(block.frames[part.rows], part)
                records[part.rows] = verdicts.records
                tally = self.tallies.setdefault(part.recording, Tally())
                rate = self._logged_rate or self._detector.model.rate
                tally.add(verdicts, rate, partial(when, block, part))
            yield block, Verdicts(records)
        if self._restarts:
            self.log.notes.append(
                f"restarted the window after {plural(self._restarts, 'gap')} in time"
            )

    def _read_rate(self, steps: Floats) -> None:
        self._logged_rate = rate = frame_rate(steps)
        if rate and (warning := rate_mismatch(rate, self._detector.model)):
            self.log.notes.append(warning)

    def _score(self, frames: Floats, part: Part) -> Verdicts:
        if part.recording not in self._streams:
            self._streams[part.recording] = self._detector.stream()
        stream = self._streams[part.recording]
        restarts = np.flatnonzero(is_gap(part.periods, self._detector.model.span))
        self._restarts += len(restarts)
        return scan_stretches(stream, np.split(frames, restarts))


def _columns(log: Log, model: Model) -> list[Column | None]:
    return log.matching(model.names, by_order=model.given_names is None)


def read_stretches(
    model: Model,
    path: Path,
    options: ReadOptions,
    most: int | None = None,
    label: str | None = None,
) -> tuple[list[list[Floats]], list[str]]:
    """Each recording of a log, cut at its gaps in time, and the reader's notes.

    `most` stops after so many frames, and `label` adds that column after the channels.
    """
    with Log(path, options) as log:
        found = gather(log, [*_columns(log, model), *log.named([label] if label else [])], most)
    return [np.split(logged.frames, logged.gaps(model.span)) for logged in found], log.notes


def when(block: Block, part: Part, index: int) -> str:
    row = index if isinstance(part.rows, slice) else int(part.rows[index])
    time = None if block.times is None else block.times[row]
    return f"line {block.lines[row]}" if time is None else str(time).strip(PADDING + "[]")
