"""Known frames and the verdicts that the host gives them, for a power-on self-test."""

from typing import NamedTuple

import numpy as np

from edge_mevt.arrays import Floats
from edge_mevt.runtime.model import Model
from edge_mevt.runtime.stream import Engine, Stream

_ORDINARY = 5
_FAR = 1e17  # spreads: past any alarm level


class Step(NamedTuple):
    """Push `pushes` frames, going round the `cycle` frames from `first`; then compare."""

    first: int
    cycle: int
    pushes: int
    verdict: bytes


def self_test(model: Model) -> tuple[Floats, list[Step]]:
    """Ordinary frames, one that lacks a channel, and last a frame that raises an alarm."""
    centre, scale = (model.channels[name].astype(float) for name in ("centre", "scale"))
    y = np.random.default_rng(0).standard_normal((_ORDINARY + 2, len(centre)))
    y[-2, 0], y[-1, -1] = np.nan, _FAR
    frames = (centre + y / scale).clip(-3e38, 3e38).astype(np.float32)
    plan = [(0, _ORDINARY, 2 * _ORDINARY), (_ORDINARY, 1, 1), (_ORDINARY + 1, 1, model.rank)]
    stream, steps = Stream(Engine(model), specialise=False), []
    for first, cycle, pushes in plan:
        verdicts = stream.scan(frames[first + np.arange(pushes) % cycle])
        steps.append(Step(first, cycle, pushes, verdicts.records[-1].tobytes()))
    return frames, steps
