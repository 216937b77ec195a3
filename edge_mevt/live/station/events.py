"""Episodes as they happen, and the events that tell of them."""

import math
import secrets
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from edge_mevt.analysis.episodes import ABNORMAL, BRIEF, Episode
from edge_mevt.live.monitoring import SILENCE, Monitor
from edge_mevt.model.abi import State
from edge_mevt.runtime.reasons import named_cause
from edge_mevt.runtime.stream import Verdict

_cause_of = attrgetter("channel", "reason", "partner")


class Event(NamedTuple):
    id: str
    event: str  # "start" or "end"
    episode: str
    time: str
    state: str
    channel: str | None
    reason: str | None
    partner: str | None
    peak: float | None  # novelty
    duration: float  # seconds
    frames: int
    evidence: str | None
    cut_short: bool = False  # it was the monitor that ended, and not the episode


@dataclass
class LiveEpisode(Episode):
    """Its `when` is also its id. A count could come round again after a power cut."""

    began: float = 0.0  # seconds since 1970
    evidence: str | None = None

    @classmethod
    def starting(cls, state: State, frame: int, now: float) -> "LiveEpisode":
        stamp = datetime.fromtimestamp(now, UTC).strftime("%Y%m%dT%H%M%S.%f")
        return cls(state, frame, f"{stamp}Z-{secrets.token_hex(3)}", began=now)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "LiveEpisode":
        causes = Counter({tuple(cause): frames for cause, frames in saved["causes"]})
        return replace(cls(**saved), state=State(saved["state"]), causes=causes)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"causes": list(self.causes.items())}

    def extend(self, verdicts: Sequence[Verdict]) -> None:
        if verdicts:
            self.frames += len(verdicts) * (verdicts[0] is not SILENCE)
            self.peak = max(self.peak, *(verdict.novelty for verdict in verdicts))  # never NaN
            self.causes.update(map(_cause_of, verdicts))

    def forget_channels(self) -> None:
        """For when their numbers come to mean others."""
        self.causes = Counter({(-1, self.reason, -1): 1})

    def event(self, kind: str, names: Sequence[str], now: float, seconds: float) -> Event:
        return Event(
            id=f"{self.when}-{kind}",
            event=kind,
            episode=self.when,
            time=datetime.fromtimestamp(now, UTC).isoformat(timespec="milliseconds"),
            state=str(self.state),
            **named_cause(self.channel, self.reason, self.partner, names),
            peak=float(f"{self.peak:.5g}") if self.state == State.ALARM else None,
            duration=round(seconds, 3),
            frames=self.frames,
            evidence=self.evidence,
        )


Change = tuple[int, str, LiveEpisode]  # the place of a verdict in its step, "start" or "end"


class Episodes:
    """Those of a monitor. Only a verdict that shows the trouble to be over ends one."""

    def __init__(self, monitor: Monitor) -> None:
        self.open: dict[State, LiveEpisode] = {}
        self.held: LiveEpisode | None = None  # an alarm that is over, but for its latch
        self._monitor, self._dropout = monitor, list[tuple[float, Verdict]]()

    def __iter__(self) -> Iterator[LiveEpisode]:
        return filter(None, [self.held, *self.open.values()])

    def follow(self, now: float) -> Iterator[Change]:
        """Through the monitor's last step. An alarm that comes to be held gives the kind ""."""
        place = 0
        for state, own in groupby(self._monitor.verdicts, attrgetter("state")):
            run = list(own)
            for episode in [one for one in self.open.values() if self._is_over(one, run)]:
                del self.open[episode.state]
                if (
                    is_held := episode.state == State.ALARM
                    and self._monitor.latched
                    and not self.held
                ):
                    self.held = episode
                yield place, "" if is_held else "end", episode
            if state != State.NO_DATA:
                self._dropout.clear()
            if state in self.open:
                self.open[state].extend(run)
            elif state == State.NO_DATA:
                yield from self._drop_out(run, place, now)
            elif state in ABNORMAL:
                self.open[state] = episode = LiveEpisode.starting(state, place, now)
                episode.extend(run[:1])
                yield place, "start", episode
                episode.extend(run[1:])
            place += len(run)

    def _is_over(self, episode: LiveEpisode, run: Sequence[Verdict]) -> bool:
        state = run[0].state
        if state == episode.state or episode.state == State.NO_DATA:
            return state != episode.state
        # After a restart, a dead sensor takes a while to count as one again.
        is_still_dead = (
            episode.state == State.SENSOR_FAULT
            and episode.channel >= 0
            and all(verdict.degraded for verdict in run)
            and math.isnan(self._monitor.latest[episode.channel])
        )
        return not (state in (State.NO_DATA, State.WARMING) or is_still_dead)

    def _drop_out(self, run: Sequence[Verdict], place: int, now: float) -> Iterator[Change]:
        """A few empty frames are no episode."""
        self._dropout += [(now, verdict) for verdict in run]
        since = self._dropout[0][0]
        if run[0] is SILENCE or len(self._dropout) >= BRIEF or now - since >= self._monitor.timeout:
            self.open[State.NO_DATA] = episode = LiveEpisode.starting(State.NO_DATA, place, since)
            episode.extend([verdict for _, verdict in self._dropout])
            yield place, "start", episode
