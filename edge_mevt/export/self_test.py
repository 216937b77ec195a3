"""Known frames and the verdicts that the host gives them, for a power-on self-test."""

from typing import NamedTuple

import numpy as np

from edge_mevt.arrays import Floats
from edge_mevt.model.bounds import with_role
from edge_mevt.model.detectors.body import SelfTestPlan
from edge_mevt.model.front_end import FrontEnd
from edge_mevt.model.model import Model
from edge_mevt.runtime.analyser import Analyser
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


class WaveformTest(NamedTuple):
    """Push this many samples of `_noise`, at this scale; then compare."""

    samples: int
    scale: Floats
    verdict: bytes


def self_test(model: Model) -> tuple[Floats, list[Step], WaveformTest | None]:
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
    steps = [Step(*step, end.tobytes()) for step, end in zip(script, ends, strict=True)]
    front = model.front_end
    return frames, steps, _waveform_test(model, front, stream) if front else None


def _waveform_test(model: Model, front: FrontEnd, stream: Stream) -> WaveformTest:
    """About as loud as the logs, and long enough for a score that only these samples have made."""
    count = (model.body.frames_per_score + 1) * front.hop
    decibels = model.channels["centre"][: front.bands].max() - 10 * np.log10(
        front.gains[0] * front.size**2
    )
    scale = np.array([10 ** (decibels / 20) / 2**15], np.float32)
    stream.reset()
    frames = Analyser(front).frames(scale * _noise(count * front.axes).reshape(count, -1))
    return WaveformTest(count, scale, stream.scan(frames).records[-1].tobytes())


def _noise(count: int) -> Floats:
    """As the template makes it, so that no flash goes on samples."""
    seeds = np.full(count, 1664525, np.uint32).cumprod(dtype=np.uint32)
    return (seeds >> 16).astype(np.float32) - 32768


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
