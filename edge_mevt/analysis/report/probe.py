"""Asking the kernel where normal ends."""

from dataclasses import replace

import numpy as np

from edge_mevt.arrays import Floats
from edge_mevt.model.abi import NEVER
from edge_mevt.model.model import Model
from edge_mevt.model.table import Table
from edge_mevt.runtime.stream import Engine, Stream


def plane_scores(model: Model, i: int, j: int, x: Floats, y: Floats) -> Floats:
    """Scores on a grid of two channels, with the others at their most favourable."""
    channels = model.channels.copy()
    channels["hold"], channels["stuck_limit"], channels["absent_limit"] = 0, NEVER, NEVER
    alone = replace(model, channels=channels, window=1, rank=1, table=Table.identity())
    # Each frame follows an empty one, so that a drifting channel is judged on its level.
    pairs = np.full((len(y), len(x), 2, len(channels)), np.nan)
    pairs[..., 1, i], pairs[..., 1, j] = x, y[:, None]
    verdicts = Stream(Engine(alone), specialise=False).scan(pairs.reshape(-1, len(channels)))
    return np.nan_to_num(verdicts.novelty[1::2]).astype(float).reshape(len(y), -1)
