"""A live source through a model: verdicts, silence, and the rate at which frames really come."""

import math
import time
from collections.abc import Callable

from edge_mevt.estimator import Detector
from edge_mevt.live.framing import Framer
from edge_mevt.live.pace import Pace, stamp_of
from edge_mevt.logs.gaps import Restarts, is_gap
from edge_mevt.model.abi import State
from edge_mevt.model.summary import rate_mismatch
from edge_mevt.runtime.stream import Stream, Verdict
from firmware_bridge.source import FrameSource
from firmware_bridge.text.account import Frame

SILENCE = Verdict(math.nan, math.nan, State.NO_DATA, alarm=False, degraded=False, channel=-1)
_LEAST_TIMEOUT, _TIMEOUT_PERIODS = 2.0, 3
_RATE_SECONDS, _RATE_FRAMES = 1.5, 8  # that a measurement of the rate needs
_COMPLAIN_EVERY, _SHORTEST_RUN = 10.0, 0.3  # seconds


def default_timeout(rate: float | None) -> float:
    """Seconds of silence that count as no data."""
    return max(_LEAST_TIMEOUT, _TIMEOUT_PERIODS / (rate or math.inf))


class Monitor:
    def __init__(
        self, detector: Detector, source: FrameSource, timeout: float, warn: Callable[[str], None]
    ) -> None:
        self.model, self.source, self.stream = detector.model, source, Stream(detector.engine_)
        front = self.model.front_end
        self._framer, self._hop = Framer(front) if front else None, front.hop if front else 1
        self.timeout, self.warn = timeout, warn
        self._last_frame = self._last_row = self._rate_since = time.monotonic()
        self._rate_frames, self._rate_warned, self._next_complaint = 0.0, False, 0.0
        self._restarts, self._pace = Restarts(self.model.span), Pace()
        self._reported, self._silent = self._troubles(), False
        self.frames = 0
        self.rate: float | None = None
        self.latest: Frame = []

    def step(self, most: int | None) -> list[Verdict]:
        """Verdicts on at most `most` new frames, or one row of silence, or nothing."""
        rows, now = self.source.poll(), time.monotonic()
        if now >= self._next_complaint:
            self._report_errors(now)
        if not rows:
            return self._silence(now)
        frames, gaps = rows, self._gaps(now)
        if self._framer:
            frames, gaps = self._framer.frames(rows, self.source.assembler.account.blocks, gaps)
        frames, verdicts, start = frames[:most], [], 0
        for gap in gaps:
            if gap <= len(frames) and self._restarts.at(self.frames + gap):
                verdicts += list(map(self.stream.push, frames[start:gap]))
                self.stream.reset()
                start = gap
        self._measure_rate(len(rows) / self._hop, now)
        self._last_frame = self._last_row = now
        self._silent, self.frames = False, self.frames + len(frames)
        self.latest = frames[-1] if frames else self.latest
        return verdicts + list(map(self.stream.push, frames[start:]))

    def _gaps(self, now: float) -> list[int]:
        """The new rows that follow a gap: by their own times, or for want of any by ours."""
        asides = self.source.assembler.account.asides.items()
        stamps = ((i, stamp_of(aside)) for i, aside in asides)
        periods = {i: self._pace.periods(stamp) for i, stamp in stamps if stamp is not None}
        if self._silent and not periods.get(0, -1) >= 0:  # a shorter lull may be only a buffer's
            rate = self._hop * (self.model.rate or self.rate or 0)
            periods = periods | {0: (now - self._last_frame) * rate}
        return sorted(i for i, step in periods.items() if is_gap(step / self._hop, self.model.span))

    def _silence(self, now: float) -> list[Verdict]:
        just_unplugged = not (self._silent or self.source.receiver.connected)
        if now - self._last_row < self.timeout and not just_unplugged:
            return []
        if not self._silent:
            self.warn(f"no data: {self.source.diagnosis()}")
        self._silent, self._last_row = True, now
        return [SILENCE]

    def _measure_rate(self, count: float, now: float) -> None:
        """From the end of one burst to the end of another, since drivers deliver in bursts."""
        if self.frames == 0 or (self._silent and self.rate):
            self._rate_since, self._rate_frames = now, 0
            return
        self._rate_frames += count
        if self._rate_frames >= _RATE_FRAMES and now - self._rate_since >= _RATE_SECONDS:
            self._judge_rate(now)

    def _judge_rate(self, now: float) -> None:
        self.rate = self._rate_frames / (now - self._rate_since)
        self._rate_since, self._rate_frames = now, 0
        is_live = (
            self.source.receiver.is_port or not self.source.assembler.account.asides
        )  # or else a log
        if is_live and not self._rate_warned and (warning := rate_mismatch(self.rate, self.model)):
            self._rate_warned = True
            self.warn(warning)

    def _troubles(self) -> object:
        """What is worth a warning when it changes. A field that is never used is so only once."""
        return self.source.error_counts(), set(self.source.assembler.account.unused)

    def _report_errors(self, now: float) -> None:
        if (troubles := self._troubles()) != self._reported:
            self._reported, self._next_complaint = troubles, now + _COMPLAIN_EVERY
            self.warn(f"link: {self.source.report()}")

    def finish(self) -> None:
        """Says what a short run has not had time to."""
        seconds = self._last_frame - self._rate_since
        if not self.rate and self._rate_frames >= _RATE_FRAMES and seconds > _SHORTEST_RUN:
            self._judge_rate(self._last_frame)
