"""Stretches of alarm, sensor fault or no data, followed across the chunks of a recording."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from edge_mevt.model.abi import State
from edge_mevt.runtime.stream import Verdicts
from edge_mevt.text import duration, percent, plural, rounded

ABNORMAL = (State.ALARM, State.SENSOR_FAULT, State.NO_DATA)
_BRIEF = 30  # frames
MAX_LISTED = 1000  # of each state; more are only counted


@dataclass
class Episode:
    state: State
    start: int  # frame of the recording
    when: str  # its time as the log spells it, or its line
    frames: int = 0
    seconds: float = 0.0  # NaN if the log has no clock
    peak: float = 0.0  # novelty
    blame: Counter[int] = field(default_factory=Counter)  # frames for which each channel was named

    @property
    def channel(self) -> int:
        return self.blame.most_common(1)[0][0]


class Tally:
    """What happened in one recording so far."""

    def __init__(self) -> None:
        self.episodes: list[Episode] = []
        self.frames, self.degraded, self.seconds = 0, 0, 0.0
        self.frames_in = np.zeros(max(State) + 1, int)  # by state
        self.onsets = np.zeros(max(State) + 1, int)
        self._state = 0

    def add(self, verdicts: Verdicts, rate: float | None, when: Callable[[int], str]) -> None:
        """`when` says where a frame of these verdicts is."""
        period = 1 / (rate or np.nan)
        state = np.ascontiguousarray(verdicts.state)
        bounds = np.r_[0, np.flatnonzero(state[1:] != state[:-1]) + 1, len(state)]
        states = state[bounds[:-1]]
        for code in ABNORMAL:
            room = MAX_LISTED - sum(episode.state == code for episode in self.episodes)
            for run in np.flatnonzero(states == code):
                start, stop = bounds[run : run + 2].tolist()
                if start or self._state != code:
                    if (room := room - 1) < 0:
                        break
                    self.episodes.append(Episode(code, self.frames + start, when(start)))
                self._extend(code, start, Verdicts(verdicts.records[start:stop]), period)
        self.episodes.sort(key=lambda episode: episode.start)
        np.add.at(self.frames_in, states, np.diff(bounds))
        np.add.at(self.onsets, states[int(states[0] == self._state) :], 1)
        self.frames, self._state = self.frames + len(state), int(states[-1])
        self.degraded += int(np.count_nonzero(verdicts.degraded))
        self.seconds += len(state) * period

    def notable(self, most: int) -> list[Episode]:
        """In time order, with alarms taking precedence. Brief dropouts would only bury them."""
        notable = [e for e in self.episodes if e.state != State.NO_DATA or e.frames >= _BRIEF]
        chosen = sorted(notable, key=lambda episode: episode.state != State.ALARM)[:most]
        return sorted(chosen, key=lambda episode: episode.start)

    def _extend(self, code: State, start: int, verdicts: Verdicts, period: float) -> None:
        episode = next(e for e in reversed(self.episodes) if e.state == code)
        if (
            episode.start + episode.frames == self.frames + start
        ):  # else it was one too many to list
            episode.frames += len(verdicts)
            episode.seconds += len(verdicts) * period
            episode.peak = max(episode.peak, float(np.nan_to_num(verdicts.novelty).max()))
            channels, counts = np.unique(verdicts.channel, return_counts=True)
            episode.blame.update(dict(zip(channels.tolist(), counts.tolist(), strict=True)))


def headline(tally: Tally) -> str:
    span = "" if np.isnan(tally.seconds) else f" ({duration(tally.seconds)})"
    counts = {str(state): tally.frames_in[state] for state in ABNORMAL} | {
        "degraded": tally.degraded
    }
    shares = (f"{percent(count / tally.frames)} {what}" for what, count in counts.items() if count)
    alarms = plural(tally.onsets[State.ALARM], "alarm")
    return ", ".join([f"{plural(tally.frames, 'frame')}{span}", alarms, *shares])


def episode_row(episode: Episode, names: Sequence[str]) -> tuple[str, ...]:
    """Its start, duration, state, channel and peak novelty, as text."""
    return (
        episode.when,
        plural(episode.frames, "frame") if np.isnan(episode.seconds) else duration(episode.seconds),
        str(episode.state),
        names[episode.channel] if episode.channel >= 0 else "",
        rounded(episode.peak, 3) if episode.state == State.ALARM else "",
    )
