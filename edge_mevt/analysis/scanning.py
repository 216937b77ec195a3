"""A log through a model, block by block."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from edge_mevt.analysis.episodes import Tally
from edge_mevt.analysis.waveforms import feature_blocks
from edge_mevt.arrays import Floats
from edge_mevt.estimator import Detector
from edge_mevt.logs.columns import Column
from edge_mevt.logs.gaps import Restarts, frame_rate
from edge_mevt.logs.options import ReadOptions
from edge_mevt.logs.reader import Block, Log, Part
from edge_mevt.logs.recordings import gather
from edge_mevt.logs.waveform import Waveform
from edge_mevt.model.abi import VERDICT
from edge_mevt.model.front_end import FrontEnd
from edge_mevt.model.model import Model
from edge_mevt.model.summary import rate_mismatch
from edge_mevt.runtime.stream import Stream, Verdicts, scan_stretches
from edge_mevt.text import plural


class Scan:
    """Iterate for each block and its verdicts. `tallies` fills up, one per recording."""

    def __init__(
        self,
        detector: Detector,
        log: Log | Waveform,
        fine: FrontEnd | None = None,
        before: "Scan | None" = None,
    ) -> None:
        """`fine` makes spectra of a waveform, for a report. A clip carries on from one `before`."""
        self.log, self._detector, model = log, detector, detector.model
        if isinstance(log, Log):
            self._blocks = log.blocks(_columns(log, model))
        else:
            assert model.front_end
            self._blocks = feature_blocks(log, model.front_end, fine)
        self._logged_rate = None if isinstance(log, Log) else model.rate
        self.tallies: dict[str, Tally] = {}
        self._streams: dict[str, tuple[Stream, Restarts]] = {}
        self._restarts, self._carries_on = 0, False
        self._inherited = before._streams[""][0] if before and before.is_clip else None

    @property
    def is_clip(self) -> bool:
        """Whether it was a waveform too short to fill the window, and so to show a faint fault."""
        model = self._detector.model
        is_one = bool(model.front_end) and list(self.tallies) == [""]
        return is_one and self.tallies[""].frames < model.span

    def __iter__(self) -> Iterator[tuple[Block, Verdicts]]:
        for block in self._blocks:
            if self._logged_rate is None:
                self._read_rate(np.concatenate([part.steps for part in block.parts]))
            records = np.empty(len(block.frames), VERDICT)
            for part in block.parts:
                tally = self.tallies.setdefault(part.recording, Tally())
                verdicts = self._score(block.frames[part.rows], part, tally.frames)
                records[part.rows] = verdicts.records
                tally.add(verdicts, self._seconds(part), partial(when, block, part))
            yield block, Verdicts(records)
        if self._restarts:
            self.log.notes.append(
                f"restarted the window after {plural(self._restarts, 'gap')} in time"
            )
        if self._carries_on:
            self.log.notes.append(
                "too short to fill the window, so it carried on from the file before, whose alarm "
                "may run on into it: see --fresh"
            )
        elif self.is_clip:
            self.log.notes.append(
                f"too short to fill the window of {plural(self._detector.model.span, 'frame')} "
                "from a fresh state, so only a gross fault can show in it"
            )

    def _read_rate(self, steps: Floats) -> None:
        self._logged_rate = rate = frame_rate(steps)
        if rate and (warning := rate_mismatch(rate, self._detector.model)):
            self.log.notes.append(warning)

    def _seconds(self, part: Part) -> Floats:
        """What each frame adds to the duration. Where the log does not say, a usual period."""
        period = 1 / (self._logged_rate or self._detector.model.rate or np.nan)
        steps = part.steps if self._logged_rate else part.periods * period
        return np.where(steps >= 0, steps, period)

    def _score(self, frames: Floats, part: Part, first: int) -> Verdicts:
        if part.recording not in self._streams:
            span = self._detector.model.span
            stream = Stream(self._detector.engine_, specialise=False)
            if self._inherited and not part.recording and len(frames) < span:
                stream, self._carries_on = self._inherited, True
            self._streams[part.recording] = stream, Restarts(span)
        stream, restarts = self._streams[part.recording]
        gaps = restarts.among(part.periods, first)
        self._restarts += len(gaps)
        return scan_stretches(stream, np.split(frames, gaps))


def open_for(model: Model, options: ReadOptions, path: Path) -> Log | Waveform:
    return Waveform(path, options) if model.front_end else Log(path, options)


def _columns(log: Log, model: Model) -> list[Column | None]:
    return log.matching(model.names, by_order=model.given_names is None)


def read_stretches(
    model: Model, log: Log, most: int | None = None, label: str | None = None
) -> list[list[Floats]]:
    """Each recording of a log, cut at its gaps in time.

    `most` stops after so many frames, and `label` adds that column after the channels.
    """
    found = gather(log, [*_columns(log, model), *log.named([label] if label else [])], most)
    return [np.split(logged.frames, logged.gaps(model.span)) for logged in found]


def when(block: Block, part: Part, index: int) -> str:
    return block.when(part.rows, index)[1]
