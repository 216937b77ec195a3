"""Known frames and the verdicts that the host gives them, for a power-on self-test."""

from typing import NamedTuple

import numpy as np

from edge_mevt.arrays import Floats
from edge_mevt.model.bounds import with_role
from edge_mevt.model.detectors.body import SelfTestPlan
from edge_mevt.model.model import Model
from edge_mevt.runtime.stream import Engine, Stream

_ORDINARY = 4
_NEAR, _FAR = (0.1, 0.5, 0.01, 0.001), 1e17  # spreads: short of any alarm level, and past it
_INSIDE = 1e-3  # the user's limits, by more than a reading's rounding


class Step(NamedTuple):
    """Push `pushes` frames, going round the `cycle` frames from `first`; then compare."""

    first: int
    cycle: int
    pushes: int
    verdict: bytes


def self_test(model: Model) -> tuple[Floats, list[Step]]:
    """Ordinary frames, one that lacks a channel, and last enough far ones to raise an alarm.

    A model that learns is first given enough ordinary frames to have learnt. A bank may find
    frames too noisy or too quiet, so the first amount of noise that leaves it calm is taken.
    """
    engine, plan = Engine(model), model.body.self_test_plan(model)
    ordinary, calm = _ORDINARY + plan.extra_frames, plan.learning_period + 2 * _ORDINARY
    script = [(0, ordinary, calm), (ordinary, 1, 1), (ordinary + 1, 2, plan.run)]
    for near in _NEAR:
        frames, stream = _frames(model, plan, ordinary, near), Stream(engine, specialise=False)
        ends = [
            stream.scan(frames[first + np.arange(pushes) % cycle]).records[-1]
            for first, cycle, pushes in script
        ]
        if not (ends[0]["alarm"] or ends[1]["alarm"]):
            break
    return frames, [Step(*step, end.tobytes()) for step, end in zip(script, ends, strict=True)]


def _frames(model: Model, plan: SelfTestPlan, ordinary: int, near: float) -> Floats:
    centre, scale = (model.channels[name].astype(float) for name in ("centre", "scale"))
    bounds = model.any_bounds
    totalisers = with_role(bounds, "TOTALISER")
    noise = np.random.default_rng(0).standard_normal((ordinary + 3, len(centre)))
    noise[-3] = noise[0]  # a learner knows only the frames that it was given
    y = plan.usual + near * plan.spread * noise * ~totalisers
    y[:, totalisers] = y[:, totalisers].clip(0).cumsum(axis=0)  # going round resets them
    y = y.clip(bounds["limit_low"] + _INSIDE, bounds["limit_high"] - _INSIDE)
    y[-3, 0] = np.nan
    # By turns: either side may be watched, and a repeat looks stuck. A totaliser that fell by
    # half would only have been reset.
    last = np.flatnonzero(~with_role(bounds, "CONTEXT"))[-1]
    y[-2:, last] = _FAR, 0.75 * _FAR if totalisers[last] else -_FAR
    return np.asarray((centre + y / scale).clip(-3e38, 3e38), np.float32)
