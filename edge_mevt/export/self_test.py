"""Known frames and the verdicts that the host gives them, for a power-on self-test."""

from typing import NamedTuple

import numpy as np

from edge_mevt.arrays import Floats
from edge_mevt.runtime.model import Model, Peaks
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
    """Ordinary frames, one that lacks a channel, and last a frame that raises an alarm.

    A model that learns is first given enough ordinary frames to have learnt.
    """
    centre, scale = (model.channels[name].astype(float) for name in ("centre", "scale"))
    y = np.random.default_rng(0).standard_normal((len(centre) + _ORDINARY, len(centre)))
    y[-2, 0], y[-1, -1] = np.nan, _FAR
    frames = (centre + y / scale).clip(-3e38, 3e38).astype(np.float32)
    cycle, lesson, run = len(y) - 2 if model.learn else _ORDINARY - 1, model.learn, model.rank
    if isinstance(model.density, Peaks):  # the sets of a warm-up and one more; a whole set to alarm
        size, warm_up = (int(model.density.settings[name]) for name in ("set_size", "warm_up"))
        lesson, run = (warm_up + 1) * size, 2 * size
    frames = np.concatenate([frames[:cycle], frames[-2:]])
    plan = [(0, cycle, lesson + 2 * _ORDINARY), (cycle, 1, 1), (cycle + 1, 1, run)]
    stream, steps = Stream(Engine(model), specialise=False), []
    for first, cycle, pushes in plan:
        verdicts = stream.scan(frames[first + np.arange(pushes) % cycle])
        steps.append(Step(first, cycle, pushes, verdicts.records[-1].tobytes()))
    return frames, steps
