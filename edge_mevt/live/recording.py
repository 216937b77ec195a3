"""From a port to a log, and from a log back to timed frames."""

import itertools
import os
import stat
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from edge_mevt.text import csv_line, duration
from firmware_bridge.source import Frame, FrameSource, Receiver, Record, Survey

if TYPE_CHECKING:
    from edge_mevt.logs.corpus import Corpus

_SYNC_EVERY, _LEAST_TIMEOUT = 1.0, 5.0  # seconds


class LogWriter:
    """Hands whole lines straight to the system, and has them on the disk within a second."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._on_disk = file, stat.S_ISREG(os.fstat(file.fileno()).st_mode)
        # Times count from here, so a later jump of the wall clock leaves them in order.
        self._epoch = datetime.now(UTC) - timedelta(seconds=time.monotonic())
        self._synced, self._unsynced = time.monotonic(), False

    def begin(self, channels: Sequence[str]) -> None:
        clock = "host time" if "time" in map(str.lower, channels) else "time"
        self._write(csv_line([clock, *channels]))

    def add(self, frames: Sequence[Frame], moment: float) -> None:
        stamp = (self._epoch + timedelta(seconds=moment)).isoformat(timespec="microseconds")
        self._write("".join(f"{stamp},{','.join(map(repr, frame))}\n" for frame in frames))

    def sync(self, at_once: bool = False) -> None:
        if self._unsynced and (at_once or time.monotonic() - self._synced > _SYNC_EVERY):
            os.fsync(self._file.fileno())
            self._synced, self._unsynced = time.monotonic(), False

    def _write(self, text: str) -> None:
        self._file.write(text.encode())
        self._file.flush()
        self._unsynced = self._on_disk


class Recorder:
    """Finds the device's channels, unless they are named, and logs its frames."""

    def __init__(
        self,
        receiver: Receiver,
        log: LogWriter,
        columns: Sequence[str],
        fields: Sequence[str],
        tell: Callable[[str], None],
    ) -> None:
        self._receiver, self._log, self._tell = receiver, log, tell
        self._named, self._fields = columns or fields, fields
        self._heard, self._timeout, self._warned = time.monotonic(), _LEAST_TIMEOUT, False
        self.source: FrameSource | None = None
        self.frames = 0

    def run(self, stopped: Callable[[], bool], most: int | None) -> None:
        survey, arrivals = Survey(most), self._arrivals(stopped)
        channels = self._named or survey.channels(arrivals)
        if not channels:
            return
        self.source = source = FrameSource(self._receiver, channels, self._fields)
        self._log.begin(channels)
        self._tell(f"Recording {', '.join(channels)}")
        for records, moment in itertools.chain(survey.arrivals, arrivals):
            if frames := source.frames(records)[: most and most - self.frames]:
                self._log.add(frames, moment)
                self.frames += len(frames)
                self._hear(moment)
            if self.frames == most:
                break
            self._log.sync()
        self._log.sync(at_once=True)

    def diagnosis(self) -> str:
        return (self.source or self._receiver).diagnosis()

    def _arrivals(self, stopped: Callable[[], bool]) -> Iterator[tuple[Sequence[Record], float]]:
        while not (stopped() or self._receiver.ended):
            yield self._receiver.poll(), time.monotonic()
            if not self._warned and time.monotonic() - self._heard > self._timeout:
                self._warned = True
                self._tell(f"warning: no frames for {duration(self._timeout)}: {self.diagnosis()}")

    def _hear(self, moment: float) -> None:
        """A slow sensor is not warned of at every frame."""
        self._timeout = max(_LEAST_TIMEOUT, 3 * (moment - self._heard))
        self._heard, self._warned = moment, False


def timed_frames(corpus: "Corpus", rate: float, as_logged: bool) -> Iterator[tuple[float, Frame]]:
    """Each frame with its seconds from the first: evenly spaced, unless the log's stamps serve."""
    steps = np.concatenate([recording.steps for recording in corpus.recordings])
    as_logged = as_logged and not (steps == 0).any()  # its stamps may be coarser than its frames
    steps = np.where((steps > 0) & as_logged, steps, 1 / rate)
    frames = (frame.tolist() for recording in corpus.recordings for frame in recording.frames)
    return zip(np.cumsum(steps) - steps[0], frames, strict=True)
