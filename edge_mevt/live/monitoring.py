"""A live source through a model: verdicts, silence, and the rate at which frames really come."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable

from edge_mevt.estimator import Detector
from edge_mevt.live.framing import Framer
from edge_mevt.live.pace import Pace, stamp_of
from edge_mevt.logs.gaps import Restarts, is_gap
from edge_mevt.model.abi import State
from edge_mevt.model.model import Model
from edge_mevt.model.summary import rate_mismatch
from edge_mevt.runtime.stream import Stream, Verdict
from firmware_bridge.source import FrameSource
from firmware_bridge.text.account import Frame

SILENCE = Verdict(math.nan, math.nan, State.NO_DATA, alarm=False, degraded=False, channel=-1)
_LEAST_TIMEOUT, _TIMEOUT_PERIODS = 2.0, 3
_RATE_SECONDS, _RATE_FRAMES = 1.5, 8  # that a measurement of the rate needs
_SHORTEST_RUN = 0.3  # seconds
_LEAST_LEAD = 300  # frames, in which the bank's slowest averages settle


class Monitor:
    def __init__(
        self,
        detector: Detector,
        source: FrameSource,
        timeout: float | None,
        warn: Callable[[str], None],
    ) -> None:
        """`timeout` is the seconds of silence that count as no data, if not the default."""
        self.source, self._timeout, self.warn = source, timeout, warn
        self._last_frame = self._last_row = self._rate_since = time.monotonic()
        self._rate_frames, self._rate_warned = 0.0, False
        self._pace, self._silent = Pace(), False
        self.frames = 0
        self.rate: float | None = None
        self.rows: list[Frame] = []  # of the last step, as they came: frames, or samples
        self.latest: Frame = []
        self.verdicts: list[Verdict] = []  # of the last step, as they would be without a latch
        # The latch is kept here, where it can outlast a state and a model, and hide no later fault.
        self.latched: Verdict | None = None
        self._start(detector, ())
        self._start_framing()

    @property
    def lead_rows(self) -> int:
        """Enough for a fresh stream to give about the verdicts that this one does."""
        return max(2 * self.model.span * self.hop, _LEAST_LEAD)

    def adopt(self, detector: Detector) -> None:
        """Another model takes over. It sees the latest frames first, so it starts with no gap."""
        old, new = self.model, detector.model
        is_alike = old.names == new.names and _framing(old) == _framing(new)
        self._start(detector, self._recent if is_alike else ())
        if not is_alike:
            self._start_framing()
            self.latest = []
            self.latched = self.latched and self.latched._replace(channel=-1, partner=-1)

    def acknowledge(self) -> None:
        self.latched = None

    def step(self, most: int | None) -> list[Verdict]:
        """Verdicts on at most `most` new frames, or one row of silence, or nothing."""
        rows, now = self.source.poll(), time.monotonic()
        self.rows = rows[: most and most * self.hop]
        if news := self.source.news():
            self.warn(f"link: {news}")
        if not rows:
            self.verdicts = self._silence(now)
            return self.verdicts
        frames, gaps = rows, self._gaps(now)
        if self._framer:
            frames, gaps = self._framer.frames(rows, self.source.assembler.account.blocks, gaps)
        frames, verdicts, start = frames[:most], [], 0
        push = self._push_unlatched if self.model.latch else self.stream.push
        for gap in gaps:
            if gap <= len(frames) and self._restarts.at(self.frames + gap):
                verdicts += list(map(push, frames[start:gap]))
                self.stream.reset()
                self._recent.clear()
                start = gap
        verdicts += list(map(push, frames[start:]))
        self._recent.extend(frames[start:])
        self._measure_rate(len(rows) / self.hop, now)
        self._last_frame = self._last_row = now
        self._silent, self.frames = False, self.frames + len(frames)
        self.latest, self.verdicts = frames[-1] if frames else self.latest, verdicts
        return list(map(self._latch, verdicts)) if self.model.latch or self.latched else verdicts

    def _start(self, detector: Detector, recent: Iterable[Frame]) -> None:
        self.model, self.stream = detector.model, Stream(detector.engine_)
        self._restarts = Restarts(self.model.span)
        self._recent: deque[Frame] = deque(recent, max(2 * self.model.span, _LEAST_LEAD))
        for frame in () if self.model.body.learn else self._recent:  # they may hold a fault
            self._push_unlatched(frame)
        feed, rate = self.source.feed, self.model.rate
        feed.expect(None if self.model.front_end else rate)
        period = max(1 / rate if rate else 0, feed.period or 0)
        self.timeout = self._timeout or max(_LEAST_TIMEOUT, _TIMEOUT_PERIODS * period)

    def _push_unlatched(self, frame: Frame) -> Verdict:
        if (verdict := self.stream.push(frame)).alarm:
            self.stream.acknowledge()
        return verdict

    def _start_framing(self) -> None:
        front = self.model.front_end
        self._framer, self.hop = Framer(front) if front else None, front.hop if front else 1

    def _latch(self, verdict: Verdict) -> Verdict:
        if verdict.alarm:
            self.latched = verdict
        elif self.latched and verdict.state != State.NO_DATA:
            return self.latched._replace(
                novelty=verdict.novelty, score=verdict.score, degraded=verdict.degraded
            )
        return verdict

    def _gaps(self, now: float) -> list[int]:
        """The new rows that follow a gap: by their own times, or for want of any by ours."""
        asides = self.source.assembler.account.asides.items()
        stamps = ((i, stamp_of(aside)) for i, aside in asides)
        periods = {i: self._pace.periods(stamp) for i, stamp in stamps if stamp is not None}
        if self._silent and not periods.get(0, -1) >= 0:  # a shorter lull may be only a buffer's
            rate = self.hop * (self.model.rate or self.rate or 0)
            periods = periods | {0: (now - self._last_frame) * rate}
        return sorted(i for i, step in periods.items() if is_gap(step / self.hop, self.model.span))

    def _silence(self, now: float) -> list[Verdict]:
        just_unplugged = not (self._silent or self.source.feed.connected)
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
            self.source.feed.is_live or not self.source.assembler.account.asides
        )  # or else a log
        if is_live and not self._rate_warned and (warning := rate_mismatch(self.rate, self.model)):
            self._rate_warned = True
            self.warn(warning)

    def finish(self) -> None:
        """Says what a short run has not had time to."""
        seconds = self._last_frame - self._rate_since
        if not self.rate and self._rate_frames >= _RATE_FRAMES and seconds > _SHORTEST_RUN:
            self._judge_rate(self._last_frame)


def _framing(model: Model) -> bytes | None:
    return model.front_end.encode() if model.front_end else None
