"""Questions that a report puts to the kernel: who is to blame, and where normal ends."""

from dataclasses import replace

import numpy as np

from edge_mevt.arrays import Floats
from edge_mevt.fitting.replay import identity_table
from edge_mevt.runtime.model import NEVER, Model
from edge_mevt.runtime.stream import Engine, Stream


class Probe:
    """The model without its window or hold, so that novelty is one frame's own score."""

    def __init__(self, model: Model) -> None:
        channels = model.channels.copy()
        channels["hold"], channels["frozen_limit"], channels["absent_limit"] = 0, NEVER, NEVER
        alone = replace(model, channels=channels, window=1, rank=1, table=identity_table())
        self._engine, self._n = Engine(alone), len(channels)

    def _scores(self, before: Floats, frames: Floats) -> Floats:
        """Each frame after its own predecessor, which a drifting channel is judged against."""
        pairs = np.stack([np.broadcast_to(before, frames.shape), frames], axis=1).reshape(
            -1, self._n
        )
        return np.nan_to_num(
            Stream(self._engine, specialise=False).scan(pairs).novelty[1::2]
        ).astype(float)

    def shares(self, before: Floats, frame: Floats) -> Floats:
        """By channel, how much of the frame's score goes when that channel is left out."""
        without = np.where(np.eye(self._n + 1, self._n, dtype=bool), np.nan, frame)
        scores = self._scores(before, without)
        drops = (scores[-1] - scores[:-1]).clip(0)
        return drops / (drops.sum() or 1)

    def plane(self, i: int, j: int, x: Floats, y: Floats) -> Floats:
        """Scores on a grid of two channels, with the others at their most favourable."""
        frames = np.full((len(y), len(x), self._n), np.nan)
        frames[..., i], frames[..., j] = x, y[:, None]
        return self._scores(np.full(self._n, np.nan), frames.reshape(-1, self._n)).reshape(
            len(y), -1
        )
