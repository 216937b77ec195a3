"""Known frames and the verdicts that the host gives them, for a power-on self-test."""

from typing import NamedTuple

import numpy as np

from edge_mevt.arrays import Floats
from edge_mevt.runtime.model import Model, Peaks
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
    n, ordinary, lesson, run = len(centre), _ORDINARY, model.learn, model.rank
    usual, spread = np.zeros(n), np.ones(n)
    if isinstance(model.density, Peaks):  # the sets of a warm-up and one more; a whole set to alarm
        size, warm_up = (int(model.density.settings[name]) for name in ("set_size", "warm_up"))
        lesson, run = (warm_up + 1) * size, 2 * size
    elif model.learn:  # a covariance needs more frames than channels
        ordinary += n
    else:  # about the densest component, whose mean for a drifting channel is not a level
        component = model.density[1:, model.density[0].argmin()]
        usual = np.where(model.channels["persistence"] > 0, 0, component[:n])
        spread = 1 / component[n:][np.equal(*np.tril_indices(n))].clip(1)
    y = usual + _NEAR * spread * np.random.default_rng(0).standard_normal((ordinary + 3, n))
    y[-3, 0] = np.nan
    y[-2:, -1] = _FAR, -_FAR  # by turns: either side may be watched, and a repeat looks frozen
    frames = (centre + y / scale).clip(-3e38, 3e38).astype(np.float32)
    plan = [(0, ordinary, lesson + 2 * _ORDINARY), (ordinary, 1, 1), (ordinary + 1, 2, run)]
    stream, steps = Stream(Engine(model), specialise=False), []
    for first, cycle, pushes in plan:
        verdicts = stream.scan(frames[first + np.arange(pushes) % cycle])
        steps.append(Step(first, cycle, pushes, verdicts.records[-1].tobytes()))
    return frames, steps
