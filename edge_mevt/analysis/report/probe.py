"""Asking the kernel where normal ends."""

from dataclasses import replace

import numpy as np

from edge_mevt.arrays import Floats
from edge_mevt.model.abi import State
from edge_mevt.model.model import Model
from edge_mevt.model.table import Table
from edge_mevt.runtime.stream import Engine, Stream

_SPREADS = np.geomspace(0.1, 1000, 200)  # from a channel's centre, at which to look for its ends
_OUTSIDE = 2.0


def extremity(model: Model, readings: dict[int, Floats]) -> Floats:
    """For each set of readings, as a first frame that lacks the other channels: 1 is extreme.

    It grows like a distance. Unfamiliar points count as outside too, as do gross faults that
    would alarm only if they lasted.
    """
    bounds = model.any_bounds.copy()
    bounds["dwell"] = 0
    alone = replace(model, window=1, rank=1, latch=False, bounds=bounds, table=Table.identity())
    stream, grids = Stream(Engine(alone), specialise=False), np.broadcast_arrays(*readings.values())
    frames = np.full((grids[0].size, len(model.channels)), np.nan, np.float32)
    frames[:, list(readings)] = np.column_stack([grid.ravel() for grid in grids])

    def judged(frame: Floats) -> float:
        stream.reset()
        verdict = stream.push(frame)
        share = verdict.novelty / model.alarm_level
        return share**0.5 if verdict.state in (State.NORMAL, State.ALARM) else _OUTSIDE

    return np.reshape(list(map(judged, frames)), grids[0].shape)


def normal_span(model: Model, j: int) -> Floats:
    """The least and the most that channel j may read by itself."""
    centre, scale = (float(model.channels[field][j]) for field in ("centre", "scale"))
    readings = centre + np.r_[-_SPREADS, _SPREADS] / scale
    inside = np.r_[centre, readings[extremity(model, {j: readings}) < 1]]
    return np.array([inside.min(), inside.max()])
