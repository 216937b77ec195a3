"""Stretches that are not normal, followed across the chunks of a recording."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from edge_mevt.arrays import Floats
from edge_mevt.model.abi import Reason, State
from edge_mevt.runtime.reasons import in_words
from edge_mevt.runtime.stream import Verdicts
from edge_mevt.text import duration, percent, plural, rounded

ABNORMAL = (State.ALARM, State.SENSOR_FAULT, State.NO_DATA, State.UNFAMILIAR)  # gravest first
EPISODE_TITLES = ("start", "duration", "state", "channel", "reason", "peak novelty")
BRIEF = 30  # frames
MAX_LISTED = 1000  # of each state; more are only counted


@dataclass
class Episode:
    state: State
    start: int  # frame of the recording
    when: str  # its time as the log spells it, or its line
    frames: int = 0
    seconds: float = 0.0  # NaN if the log has no clock
    peak: float = 0.0  # novelty
    # Frames for which each channel, reason and partner were named together.
    causes: Counter[tuple[int, ...]] = field(default_factory=Counter)

    @property
    def blame(self) -> Counter[int]:
        """Frames for which each channel was named."""
        return self._after()

    @property
    def channel(self) -> int:
        return self.blame.most_common(1)[0][0]

    @property
    def reason(self) -> Reason:
        """The commonest for that channel."""
        return Reason(self._after(self.channel).most_common(1)[0][0])

    @property
    def partner(self) -> int:
        """The channel most often named with that channel and reason, or -1."""
        partners = self._after(self.channel, self.reason).most_common()
        return next((partner for partner, _ in partners if partner >= 0), -1)

    def _after(self, *start: int) -> Counter[int]:
        """Frames by what comes next, among the causes that start so."""
        counts: Counter[int] = Counter()
        for cause, frames in self.causes.items():
            if cause[: len(start)] == start:
                counts[cause[len(start)]] += frames
        return counts


class Tally:
    """What happened in one recording so far."""

    def __init__(self) -> None:
        self.episodes: list[Episode] = []
        self.frames, self.degraded, self.seconds = 0, 0, 0.0
        self.frames_in = np.zeros(max(State) + 1, int)  # by state
        self.onsets = np.zeros(max(State) + 1, int)
        self._state = 0

    def add(self, verdicts: Verdicts, seconds: Floats, when: Callable[[int], str]) -> None:
        """`seconds` is the time that led up to each frame, and `when` says where one is."""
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
                self._extend(
                    code, start, Verdicts(verdicts.records[start:stop]), seconds[start:stop]
                )
        self.episodes.sort(key=lambda episode: episode.start)
        np.add.at(self.frames_in, states, np.diff(bounds))
        np.add.at(self.onsets, states[int(states[0] == self._state) :], 1)
        self.frames, self._state = self.frames + len(state), int(states[-1])
        self.degraded += int(np.count_nonzero(verdicts.degraded))
        self.seconds += float(seconds.sum())

    def notable(self, most: int) -> list[Episode]:
        """In time order, with the graver taking precedence. Brief dropouts would only bury them."""
        notable = [e for e in self.episodes if e.state != State.NO_DATA or e.frames >= BRIEF]
        chosen = sorted(notable, key=lambda episode: ABNORMAL.index(episode.state))[:most]
        return sorted(chosen, key=lambda episode: episode.start)

    def _extend(self, code: State, start: int, verdicts: Verdicts, seconds: Floats) -> None:
        episode = next(e for e in reversed(self.episodes) if e.state == code)
        if (
            episode.start + episode.frames == self.frames + start
        ):  # else it was one too many to list
            lead = seconds[0] if episode.frames else np.median(seconds)  # a gap is not its doing
            episode.frames += len(verdicts)
            episode.seconds += float(lead + seconds[1:].sum())
            episode.peak = max(episode.peak, float(np.nan_to_num(verdicts.novelty).max()))
            episode.causes.update(_causes(verdicts))


def _causes(verdicts: Verdicts) -> Counter[tuple[int, ...]]:
    """Counted run by run, since a cause seldom changes."""
    named = np.array([verdicts.channel, verdicts.reason, verdicts.partner])
    starts = np.r_[0, np.flatnonzero(np.diff(named).any(axis=0)) + 1]
    lengths = np.diff(starts, append=len(verdicts)).tolist()
    causes: Counter[tuple[int, ...]] = Counter()
    for cause, frames in zip(named[:, starts].T.tolist(), lengths, strict=True):
        causes[tuple(cause)] += frames
    return causes


def headline(tally: Tally) -> str:
    if tally.frames_in[State.LEARNING] == tally.frames:
        return f"nothing was judged: still learning after {plural(tally.frames, 'frame')}"
    span = "" if np.isnan(tally.seconds) else f" ({duration(tally.seconds)})"
    counts = {str(state): tally.frames_in[state] for state in (*ABNORMAL, State.LEARNING)}
    counts["degraded"] = tally.degraded
    shares = (f"{percent(count / tally.frames)} {what}" for what, count in counts.items() if count)
    alarms = plural(tally.onsets[State.ALARM], "alarm")
    return ", ".join([f"{plural(tally.frames, 'frame')}{span}", alarms, *shares])


def episode_row(episode: Episode, names: Sequence[str]) -> tuple[str, ...]:
    """A cell for each of EPISODE_TITLES."""
    return (
        episode.when,
        plural(episode.frames, "frame") if np.isnan(episode.seconds) else duration(episode.seconds),
        str(episode.state),
        names[episode.channel] if episode.channel >= 0 else "",
        in_words(episode.reason, episode.partner, names),
        rounded(episode.peak, 3) if episode.state == State.ALARM else "",
    )
