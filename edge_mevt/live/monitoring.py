"""A live source through a model: verdicts, silence, and the rate at which frames really come."""

import math
import time
from collections.abc import Callable

from edge_mevt.estimator import Detector
from edge_mevt.logs.gaps import is_gap
from edge_mevt.model.abi import State
from edge_mevt.model.summary import rate_mismatch
from edge_mevt.runtime.stream import Verdict
from firmware_bridge.source import Frame, FrameSource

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
        self.model, self.source, self.stream = detector.model, source, detector.stream()
        self.timeout, self.warn = timeout, warn
        self._last_frame = self._last_row = self._rate_since = time.monotonic()
        self._rate_frames, self._rate_warned, self._next_complaint = 0, False, 0.0
        self._reported, self._silent = source.error_counts(), False
        self.frames = 0
        self.rate: float | None = None
        self.latest: Frame = []

    def step(self, most: int | None) -> list[Verdict]:
        """Verdicts on at most `most` new frames, or one row of silence, or nothing."""
        frames, now = self.source.poll()[:most], time.monotonic()
        if now >= self._next_complaint:
            self._report_errors(now)
        if not frames:
            return self._silence(now)
        periods = (now - self._last_frame) * (self.model.rate or self.rate or 0)
        if self._silent and is_gap(
            periods, self.model.span
        ):  # a shorter lull may be only a buffer's
            self.stream.reset()
        self._measure_rate(len(frames), now)
        self._last_frame = self._last_row = now
        self._silent, self.latest, self.frames = False, frames[-1], self.frames + len(frames)
        return list(map(self.stream.push, frames))

    def _silence(self, now: float) -> list[Verdict]:
        just_unplugged = not (self._silent or self.source.receiver.connected)
        if now - self._last_row < self.timeout and not just_unplugged:
            return []
        if not self._silent:
            self.warn(f"no data: {self.source.diagnosis()}")
        self._silent, self._last_row = True, now
        return [SILENCE]

    def _measure_rate(self, count: int, now: float) -> None:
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
        if not self._rate_warned and (warning := rate_mismatch(self.rate, self.model)):
            self._rate_warned = True
            self.warn(warning)

    def _report_errors(self, now: float) -> None:
        counts = self.source.error_counts()
        if counts != self._reported:
            self._reported, self._next_complaint = counts, now + _COMPLAIN_EVERY
            self.warn(f"link: {describe_errors(counts)}")

    def finish(self) -> None:
        """Says what a short run has not had time to."""
        seconds = self._last_frame - self._rate_since
        if not self.rate and self._rate_frames >= _RATE_FRAMES and seconds > _SHORTEST_RUN:
            self._judge_rate(self._last_frame)
        self._report_errors(0)


def describe_errors(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or "no errors"
