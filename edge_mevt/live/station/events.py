"""Episodes as they happen, and the events that tell of them."""

import secrets
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from edge_mevt.analysis.episodes import ABNORMAL, BRIEF, Episode
from edge_mevt.live.monitoring import SILENCE
from edge_mevt.model.abi import Reason, State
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


def named_cause(channel: int, reason: Reason, partner: int, names: Sequence[str]) -> dict[str, Any]:
    return {
        "channel": names[channel] if channel >= 0 else None,
        "reason": str(reason) if reason else None,
        "partner": names[partner] if partner >= 0 else None,
    }


class Episodes:
    """A want of data ends no other episode, since it does not show that the machine is well."""

    def __init__(self, timeout: float) -> None:
        """Empty frames are an episode once they last so many seconds, or BRIEF frames."""
        self.open: dict[State, LiveEpisode] = {}
        self._timeout, self._dropout = timeout, list[tuple[float, Verdict]]()

    def follow(
        self, verdicts: Sequence[Verdict], now: float
    ) -> Iterator[tuple[int, str, LiveEpisode]]:
        """Each start and end, after the place of the verdict that made it."""
        place = 0
        for state, own in groupby(verdicts, attrgetter("state")):
            run = list(own)
            if state != State.NO_DATA:
                self._dropout.clear()
                for other in [other for other in self.open if other != state]:
                    yield place, "end", self.open.pop(other)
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

    def _drop_out(
        self, run: Sequence[Verdict], place: int, now: float
    ) -> Iterator[tuple[int, str, LiveEpisode]]:
        self._dropout += [(now, verdict) for verdict in run]
        since = self._dropout[0][0]
        if run[0] is SILENCE or len(self._dropout) >= BRIEF or now - since >= self._timeout:
            self.open[State.NO_DATA] = episode = LiveEpisode.starting(State.NO_DATA, place, since)
            episode.extend([verdict for _, verdict in self._dropout])
            yield place, "start", episode
