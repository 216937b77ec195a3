"""What a report keeps of a recording: a bounded amount, however long the recording is."""

from collections.abc import Callable

import numpy as np

from edge_mevt.analysis.episodes import Episode
from edge_mevt.arrays import Floats, Mask
from edge_mevt.model.abi import State
from edge_mevt.model.model import Model
from edge_mevt.runtime.stream import Verdicts

COLUMNS = 800  # at most, and half as many at least


class Digest:
    """For each column of a chart, the least and the most of every trace, and one whole frame."""

    def __init__(self, model: Model) -> None:
        self._markers, self._level = model.channels["marker"], model.alarm_novelty
        traces = len(self._markers) + 1  # novelty comes last
        self.low, self.high, self.sample = (np.zeros((0, traces)) for _ in range(3))
        self.states = np.zeros(0, np.uint16)  # a bit for each state that occurs
        self.times: list[str] = []
        self.frames, self.step = 0, 1  # frames in all, and in a column
        self.windows = self.reached = 0  # full windows, and those at the alarm level
        self.worst: dict[int, tuple[float, Floats]] = {}  # by an alarm's start: a score, its frame

    @property
    def columns(self) -> int:
        return -(-self.frames // self.step)

    def holds(self, state: State) -> Mask:
        """For each column so far, whether any of its frames was in that state."""
        return self.states[: self.columns] >> int(state) & 1 == 1

    def add(
        self,
        frames: Floats,
        verdicts: Verdicts,
        episodes: list[Episode],
        when: Callable[[int], str],
    ) -> None:
        self._make_room(min(self.frames + len(frames), COLUMNS) - len(self.states))
        while self.frames + len(frames) > self.step * COLUMNS:
            self._halve()
        traces = np.c_[np.where(frames == self._markers, np.nan, frames), verdicts.novelty]
        traces[np.isinf(traces)] = np.nan
        column = (self.frames + np.arange(len(frames))) // self.step
        starts = np.flatnonzero(np.diff(column, prepend=-1))
        at = column[starts]
        self.low[at] = np.fmin(self.low[at], np.fmin.reduceat(traces, starts))
        self.high[at] = np.fmax(self.high[at], np.fmax.reduceat(traces, starts))
        self.states[at] |= np.bitwise_or.reduceat(np.uint16(1) << verdicts.state, starts)
        self.sample[at] = traces[starts]
        for start, index in zip(starts.tolist(), at.tolist(), strict=True):
            self.times[index] = self.times[index] or when(start)

        judged = np.isin(verdicts.state, (State.NORMAL, State.ALARM, State.SENSOR_FAULT))
        self.windows += int(judged.sum())
        self.reached += int((verdicts.novelty[judged] >= self._level).sum())
        self._keep_worst(frames, verdicts.score, episodes)
        self.frames += len(frames)

    def _keep_worst(self, frames: Floats, scores: Floats, episodes: list[Episode]) -> None:
        for episode in episodes:
            start, stop = episode.start - self.frames, episode.start + episode.frames - self.frames
            if episode.state == State.ALARM and stop > 0:
                peak = max(start, 0) + int(scores[max(start, 0) : stop].argmax())
                if scores[peak] > self.worst.get(episode.start, (-1,))[0]:
                    self.worst[episode.start] = float(scores[peak]), frames[peak].copy()

    def _make_room(self, columns: int) -> None:
        blank = np.full((columns, self.low.shape[1]), np.nan)
        self.low, self.high, self.sample = (
            np.r_[a, blank] for a in (self.low, self.high, self.sample)
        )
        self.states = np.r_[self.states, np.zeros(columns, np.uint16)]
        self.times += [""] * columns

    def _halve(self) -> None:
        half = COLUMNS // 2
        for values, merge, empty in (
            (self.low, np.fmin, np.nan),
            (self.high, np.fmax, np.nan),
            (self.states, np.bitwise_or, 0),
        ):
            values[:half], values[half:] = merge(values[::2], values[1::2]), empty
        self.sample[:half], self.sample[half:] = self.sample[::2].copy(), np.nan
        self.times, self.step = self.times[::2] + [""] * half, 2 * self.step
