"""A log through a model, block by block."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from edge_mevt.arrays import Floats
from edge_mevt.episodes import Tally
from edge_mevt.estimator import Detector
from edge_mevt.logs.cells import PADDING
from edge_mevt.logs.clock import frame_rate, gaps, usual_step
from edge_mevt.logs.columns import Column
from edge_mevt.logs.reader import Block, Log, Part, ReadOptions
from edge_mevt.runtime.abi import VERDICT
from edge_mevt.runtime.model import Model
from edge_mevt.runtime.stream import Stream, Verdicts, scan_stretches
from edge_mevt.summary import plural, rate_mismatch


class Scan:
    """Iterate for each block and its verdicts. `tallies` fills up, one per recording."""

    def __init__(self, detector: Detector, log: Log) -> None:
        self.log, self._detector = log, detector
        self.tallies: dict[str, Tally] = {}
        self._streams: dict[str, Stream] = {}
        self._usual_step: float | None = None
        self._rate, self._restarts = detector.model.rate, 0

    def __iter__(self) -> Iterator[tuple[Block, Verdicts]]:
        for block in self.log.blocks(_columns(self.log, self._detector.model)):
            if self._usual_step is None:
                self._read_rate(np.concatenate([part.steps for part in block.parts]))
            records = np.empty(len(block.frames), VERDICT)
            for part in block.parts:
                verdicts = self._score(block.frames[part.rows], part)
                records[part.rows] = verdicts.records
                tally = self.tallies.setdefault(part.recording, Tally())
                tally.add(verdicts, self._rate, partial(when, block, part))
            yield block, Verdicts(records)
        if self._restarts:
            self.log.notes.append(
                f"restarted the window after {plural(self._restarts, 'gap')} in time"
            )

    def _read_rate(self, steps: Floats) -> None:
        self._usual_step, rate = usual_step(steps), frame_rate(steps)
        if rate and (warning := rate_mismatch(rate, self._detector.model)):
            self.log.notes.append(warning)
        self._rate = rate or self._rate

    def _score(self, frames: Floats, part: Part) -> Verdicts:
        if part.recording not in self._streams:
            self._streams[part.recording] = self._detector.stream()
        stream = self._streams[part.recording]
        restarts = gaps(part.steps, self._usual_step, self._detector.model.span)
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
    pieces, room = defaultdict(list), most
    with Log(path, options) as log:
        for block in log.blocks([*_columns(log, model), *log.named([label] if label else [])]):
            for part in block.parts:
                frames = block.frames[part.rows][:room]
                pieces[part.recording].append((frames, part.steps[: len(frames)]))
                room = room and room - len(frames)
            if room == 0:
                break
    whole = [
        [np.concatenate(arrays) for arrays in zip(*own, strict=True)] for own in pieces.values()
    ]
    return [
        np.split(x, gaps(steps, usual_step(steps), model.span)) for x, steps in whole if len(x)
    ], log.notes


def when(block: Block, part: Part, index: int) -> str:
    row = index if isinstance(part.rows, slice) else int(part.rows[index])
    time = None if block.times is None else block.times[row]
    return f"line {block.lines[row]}" if time is None else str(time).strip(PADDING + "[]")
