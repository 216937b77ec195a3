"""The smallest faults that a model detects, found by adding them to normal frames."""

from bisect import bisect_left
from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

import numpy as np

from edge_mevt.arrays import Floats
from edge_mevt.model.bounds import with_role
from edge_mevt.model.metadata import Sensitivity
from edge_mevt.model.model import Model
from edge_mevt.runtime.stream import Engine, Stream

_LENGTH = 96  # frames of a fault, beyond the model's rank
_LONGEST_RANK = 1000  # past which nothing is measured
_SIZES = 2 ** np.linspace(-8, 12, 128)  # in spreads of the channel
_DETECTED = 0.75  # share of the trials


class Trial(NamedTuple):
    stream: Stream  # after its lead-in
    frames: Floats


def frames_needed(model: Model) -> int:
    """In a sample: a lead-in, and a fault's course."""
    return 2 * _LENGTH + min(model.rank, _LONGEST_RANK) - 1


def measure(model: Model, samples: Sequence[tuple[Model, Floats]]) -> Sensitivity | None:
    """Each sample is raw frames, with the model as it would be had it never seen them.

    A fault is detected if it is in alarm in the last third of its course, going up or down.
    """
    length, trials = _LENGTH + model.rank - 1, []
    for unseen, frames in samples if model.rank <= _LONGEST_RANK else ():
        stream, cut = Stream(Engine(unseen), specialise=False), max(len(frames) - length, 0)
        stream.scan(frames[:cut])
        if not copy(stream).scan(frames[cut:]).alarm.any():
            trials.append(Trial(stream, frames[cut:].astype(np.float32)))
    if not trials:
        return None
    context, spreads = with_role(model.any_bounds, "CONTEXT"), 1 / model.channels["scale"]
    totalisers = with_role(model.any_bounds, "TOTALISER")
    sizes = {
        kind: [
            np.nan if context[j] else _smallest(trials, j, kind, float(spread), totalisers[j])
            for j, spread in enumerate(spreads)
        ]
        for kind in ("offset", "ramp", "spike", "noise")
    }
    return Sensitivity(**sizes)


def _shape(kind: str, length: int) -> Floats:
    t = np.arange(length)
    if kind == "noise":
        return np.random.default_rng(0).standard_normal(length)
    return {
        "offset": np.ones(length),
        "ramp": (t + 1) / length,
        "spike": 1.0 * (t == -length // 3 + length),
    }[kind]


def _smallest(trials: Sequence[Trial], j: int, kind: str, spread: float, counts_up: bool) -> float:
    """By bisection. A totaliser's fault is in its increments."""
    shapes = [_shape(kind, len(trial.frames)) for trial in trials]
    cases = [
        (trial, sign * spread * (shape.cumsum() if counts_up else shape))
        for trial, shape in zip(trials, shapes, strict=True)
        for sign in (1, -1)
    ]

    def detected(size: float) -> bool:
        misses = 0
        for (stream, frames), fault in cases:
            faulty = frames.copy()
            faulty[:, j] += size * fault
            misses += not copy(stream).scan(faulty).alarm[-len(frames) // 3 :].any()
            if misses > (1 - _DETECTED) * len(cases):
                return False
        return True

    index = bisect_left(_SIZES, True, key=detected)
    return float(spread * _SIZES[index]) if index < len(_SIZES) else np.inf
