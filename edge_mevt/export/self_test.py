"""Known frames and the verdicts that the host gives them, for a power-on self-test."""

from typing import NamedTuple

import numpy as np

from edge_mevt.arrays import Floats
from edge_mevt.model.model import Model
from edge_mevt.runtime.stream import Engine, Stream

_ORDINARY = 4
_NEAR, _FAR = 0.1, 1e17  # spreads: short of any alarm level, and past it


class Step(NamedTuple):
    """Push `pushes` frames, going round the `cycle` frames from `first`; then compare."""

    first: int
    cycle: int
    pushes: int
    verdict: bytes


def self_test(model: Model) -> tuple[Floats, list[Step]]:
    """Ordinary frames, one that lacks a channel, and last enough far ones to raise an alarm.

    A model that learns is first given enough ordinary frames to have learnt.
    """
    centre, scale = (model.channels[name].astype(float) for name in ("centre", "scale"))
    plan = model.body.self_test_plan(model)
    ordinary = _ORDINARY + plan.extra_frames
    noise = np.random.default_rng(0).standard_normal((ordinary + 3, len(centre)))
    y = plan.usual + _NEAR * plan.spread * noise
    y[-3, 0] = np.nan
    y[-2:, -1] = _FAR, -_FAR  # by turns: either side may be watched, and a repeat looks stuck
    frames = (centre + y / scale).clip(-3e38, 3e38).astype(np.float32)
    calm = plan.learning_period + 2 * _ORDINARY
    script = [(0, ordinary, calm), (ordinary, 1, 1), (ordinary + 1, 2, plan.run)]
    stream, steps = Stream(Engine(model), specialise=False), []
    for first, cycle, pushes in script:
        verdicts = stream.scan(frames[first + np.arange(pushes) % cycle])
        steps.append(Step(first, cycle, pushes, verdicts.records[-1].tobytes()))
    return frames, steps
