"""Running given frame scores through the kernel's own window and alarm logic."""

from dataclasses import astuple

import numpy as np

from edge_mevt.arrays import Floats, Ints, Mask, runs
from edge_mevt.fitting.probes import SILENT
from edge_mevt.fitting.table import MAX_SCORE, Levels
from edge_mevt.model.abi import State
from edge_mevt.model.detectors.mixture import MixtureBody
from edge_mevt.model.model import Model, plain_channels
from edge_mevt.model.table import Table
from edge_mevt.runtime.stream import Engine, Stream, Verdicts, scan_stretches

_SQUARE = MixtureBody(np.array([[0.0], [0.0], [1.0]]))  # one channel whose score is its square


class Replay:
    """Held-out frame scores, in time order, without the frames that have none."""

    def __init__(self, scores: Floats, restarts: Mask, window: int, rank: int) -> None:
        self.frames: Ints = np.flatnonzero(~np.isnan(scores))
        self.scores, self.window, self.rank = scores[self.frames].clip(0, MAX_SCORE), window, rank
        self._roots = np.sqrt(self.scores).astype(np.float32)[:, None]
        self._cuts = np.flatnonzero(np.diff(np.cumsum(restarts)[self.frames])) + 1

    def counted_windows(self, window: int) -> tuple[Ints, Floats]:
        """The last frame and the score of each full window.

        Partial windows score low. If recordings are too short for others, they are run together.
        """
        verdicts = self._run(window, SILENT, self._cuts)
        if np.mean(verdicts.state != State.WARMING) < 0.25:
            verdicts = self._run(window, SILENT, self._cuts[:0])
        full = verdicts.state != State.WARMING
        return self.frames[full], verdicts.novelty[full].astype(float)

    def alarms(self, levels: Levels) -> tuple[int, int]:
        """How many alarms these levels raise, and how many windows reach the alarm level."""
        verdicts = self._run(self.window, levels, self._cuts)
        return len(runs(verdicts.alarm)[0]), int((verdicts.novelty >= levels.alarm).sum())

    def _run(self, window: int, levels: Levels, cuts: Ints) -> Verdicts:
        model = Model(
            plain_channels(1), _SQUARE, Table.identity(), window, self.rank, *astuple(levels)
        )
        stream = Stream(Engine(model), specialise=False)
        return scan_stretches(stream, np.split(self._roots, cuts))
