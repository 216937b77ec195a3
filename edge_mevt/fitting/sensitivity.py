"""The smallest faults that a model detects, found by adding them to normal frames."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from edge_mevt.arrays import Floats
from edge_mevt.fitting.rehearsal import LEAD_IN, Models, Piece, Rehearsal
from edge_mevt.fitting.training import Recording
from edge_mevt.model.bounds import with_role
from edge_mevt.model.metadata import Sensitivity
from edge_mevt.model.model import Model
from edge_mevt.runtime.stream import Engine, Stream
from edge_mevt.stats.mixture import Mixture

_PLACES = 4
_LENGTH = 96  # frames of a fault, besides the delay of the model's rank
_LONGEST_RANK = 1000  # past which nothing is measured
_SIZES = 2 ** np.linspace(-8, 12, 127)  # in spreads of the channel
_DETECTED = 0.75  # share of the trials, of which half go up and half down


class Place(NamedTuple):
    stream: Stream  # after its lead-in
    frames: Floats


def on_draws(model: Model, mixture: Mixture) -> Sensitivity | None:
    """For a model that was given its density."""
    rng, count = np.random.default_rng(0), LEAD_IN + _length(model)
    return _measure(model, ((model, mixture.sample(count, rng)) for _ in range(_PLACES)))


def on_held_out(
    model: Model, held_out: Models, rehearsal: Rehearsal, recordings: Sequence[Recording]
) -> Sensitivity | None:
    """At a few places with the most readings, each under a mixture that never saw it."""
    frames = np.concatenate([recording.frames for recording in recordings])
    readings = np.r_[0, np.cumsum((~np.isnan(rehearsal.y)).sum(axis=1))]

    def first(piece: Piece) -> int:
        return max(piece.lead, piece.stop - LEAD_IN - _length(model))

    def samples() -> Iterator[tuple[Model, Floats]]:
        pieces, step = rehearsal.pieces, -(-len(rehearsal.pieces) // _PLACES)
        for some in (pieces[start : start + step] for start in range(0, len(pieces), step)):
            piece = max(some, key=lambda piece: readings[piece.stop] - readings[first(piece)])
            unseen = held_out[piece.part]
            if (bank := unseen.bank) and model.bank:
                bank = replace(bank, signals=model.bank.signals, tests=model.bank.tests)
            yield replace(model, body=unseen.body, bank=bank), frames[first(piece) : piece.stop]

    return _measure(model, samples())


def _length(model: Model) -> int:
    return _LENGTH + model.rank - 1


def _measure(model: Model, samples: Iterable[tuple[Model, Floats]]) -> Sensitivity | None:
    places = []
    for unseen, frames in samples if model.rank <= _LONGEST_RANK else ():
        stream, cut = Stream(Engine(unseen)), max(len(frames) - _length(model), 0)
        stream.scan(frames[:cut])
        if not copy(stream).scan(frames[cut:]).alarm.any():
            places.append(Place(stream, frames[cut:].astype(np.float32)))
    if not places:
        return None
    judged = ~with_role(model.any_bounds, "CONTEXT")
    return Sensitivity(
        *(
            [_smallest(model, places, j, kind) if judged[j] else np.nan for j in range(len(judged))]
            for kind in ("offset", "ramp", "spike", "noise")
        )
    )


def _smallest(model: Model, places: Sequence[Place], j: int, kind: str) -> float:
    """By bisection. A fault is detected if it is in alarm in the last third of its course."""
    spread, counts_up = 1 / model.channels["scale"][j], with_role(model.any_bounds, "TOTALISER")[j]
    trials = []
    for place in places:
        fault = spread * _shape(kind, len(place.frames))
        trials += [(place, sign * (fault.cumsum() if counts_up else fault)) for sign in (1, -1)]

    def detected(size: float) -> bool:
        misses = 0
        for (stream, frames), fault in trials:
            faulty = frames.copy()
            faulty[:, j] += size * fault
            misses += not copy(stream).scan(faulty).alarm[2 * len(frames) // 3 :].any()
            if misses > (1 - _DETECTED) * len(trials):
                return False
        return True

    index = bisect_left(_SIZES, True, key=detected)
    return float(spread * _SIZES[index]) if index < len(_SIZES) else np.inf


def _shape(kind: str, length: int) -> Floats:
    t = np.arange(length)
    return {
        "offset": np.ones(length),
        "ramp": (t + 1) / length,
        "spike": 1.0 * (t == 2 * length // 3),
        "noise": np.random.default_rng(0).standard_normal(length),
    }[kind]
