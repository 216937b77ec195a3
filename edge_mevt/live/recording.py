"""From a port to a log, and from a log back to timed frames."""

import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from edge_mevt.live.log_writer import LogWriter
from edge_mevt.live.pace import own_time
from edge_mevt.text import duration
from firmware_bridge.feed import Feed
from firmware_bridge.source import FrameSource, Survey
from firmware_bridge.text.account import Frame
from firmware_bridge.text.assembler import Record
from firmware_bridge.text.labels import Labeller, is_reading, unstamped

if TYPE_CHECKING:
    from edge_mevt.logs.corpus import Corpus

_LEAST_TIMEOUT = 5.0  # seconds
_MAX_CHANNELS, _MAX_STRANGERS = 256, 1000


class Recorder:
    """Finds the device's channels, unless they are named, and logs its frames."""

    def __init__(
        self,
        feed: Feed,
        log: LogWriter,
        columns: Sequence[str],
        fields: Sequence[str],
        tell: Callable[[str], None],
        blocks: bool = False,
    ) -> None:
        """`blocks` if a line or a packet may hold several frames."""
        self._blocks = blocks
        self._feed, self._log, self._tell = feed, log, tell
        self._named, self._fields = columns or fields or feed.fields, fields
        self._heard, self._warned = time.monotonic(), False
        self._timeout = max(_LEAST_TIMEOUT, 3 * (feed.period or 0))
        self._strangers: dict[str, tuple[int, float]] = {}  # labels seen once: the row, the value
        self._labeller = Labeller()
        self._most: int | None = None
        self.source: FrameSource | None = None
        self.frames = 0

    def run(self, stopped: Callable[[], bool], most: int | None) -> None:
        survey, arrivals, self._most = Survey(most), self._arrivals(stopped), most
        channels = self._named or survey.channels(arrivals)
        if not channels:
            return
        self.source = source = FrameSource(self._feed, channels, self._fields, (), self._blocks)
        self._log.begin(channels)
        self._tell(f"Recording {', '.join(channels)}")
        for records, moment in itertools.chain(survey.arrivals, arrivals):
            for record in itertools.takewhile(lambda _: self.frames != most, records):
                self._take(source, record, moment)
            if self.frames == most:
                break
            self._log.flush()
            if self._feed.trouble and (news := source.news()):
                self._tell(f"warning: link: {news}")
        self._write(source, source.frames([], final=True), self._heard)
        self._log.flush(at_once=True)

    def diagnosis(self) -> str:
        return (self.source or self._feed).diagnosis()

    def _take(self, source: FrameSource, record: Record, moment: float) -> None:
        """A label that comes round again is a channel, however slow or late."""
        assembler, strangers = source.assembler, {}
        if isinstance(record, str) and not (self._named or assembler.bare.table):
            fields = filter(is_reading, self._labeller.fields(unstamped(record.strip())[1]))
            strangers = {
                f.label: float(f.value) for f in fields if assembler.labelled.slot_of(f) is None
            }
        for label in [label for label in strangers if label in self._strangers]:
            row, value = self._strangers[label]
            room = len(assembler.channels) < _MAX_CHANNELS
            if row < self.frames and room and self._log.widen(label, row, value):
                assembler.labelled.add_channel(label)
                assembler.account.unused[label] -= 1
                self._tell(f"Recording {label} too")
        self._write(source, source.frames([record], final=False), moment)
        row = max(self.frames - (not assembler.labelled.waiting), 0)
        if len(self._strangers) < _MAX_STRANGERS:
            for label, value in strangers.items():
                self._strangers.setdefault(label, (row, value))

    def _write(self, source: FrameSource, frames: Sequence[Frame], moment: float) -> None:
        """What comes through a pipe may be an old log, so there a line's own time is the better."""
        for i, frame in enumerate(frames[: self._most and self._most - self.frames]):
            own = not self._feed.is_live and own_time(source.assembler.account.asides.get(i, {}))
            self._log.add(frame, own or moment)
            self.frames += 1
        if frames and moment > self._heard:  # a slow sensor is not warned of at every frame
            self._timeout = max(_LEAST_TIMEOUT, 3 * (moment - self._heard))
            self._heard, self._warned = moment, False

    def _arrivals(self, stopped: Callable[[], bool]) -> Iterator[tuple[Sequence[Record], float]]:
        while not (stopped() or self._feed.ended):
            yield self._feed.poll(), time.monotonic()
            if not self._warned and time.monotonic() - self._heard > self._timeout:
                self._warned = True
                self._tell(f"warning: no frames for {duration(self._timeout)}: {self.diagnosis()}")


def timed_frames(corpus: "Corpus", rate: float, as_logged: bool) -> Iterator[tuple[float, Frame]]:
    """Each frame with its seconds from the first: evenly spaced, unless the log's stamps serve."""
    steps = np.concatenate([recording.steps for recording in corpus.recordings])
    as_logged = as_logged and not (steps == 0).any()  # its stamps may be coarser than its frames
    steps = np.where((steps > 0) & as_logged, steps, 1 / rate)
    frames = (frame.tolist() for recording in corpus.recordings for frame in recording.frames)
    return zip(np.cumsum(steps) - steps[0], frames, strict=True)
