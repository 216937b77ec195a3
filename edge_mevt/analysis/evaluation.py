"""A detector against labelled logs. Nothing is point-adjusted: every frame counts as itself."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge_mevt.arrays import Floats, Ints, Mask, runs
from edge_mevt.errors import EdgeMevtError
from edge_mevt.model.abi import State
from edge_mevt.model.model import Model
from edge_mevt.model.table import Table
from edge_mevt.runtime.stream import Engine, Stream, Verdicts, scan_stretches

_WINDOWS = ((10, 1), (10, 5), (30, 1), (30, 15), (30, 27), (100, 50))
EVENT_TIME = 0.9  # the share at which the paper compares methods


@dataclass(frozen=True)
class Outcome:
    """At the model's own threshold."""

    events: int
    detected: int
    median_delay_frames: float
    false_alarms: int  # onsets outside events
    normal_frames: int
    normal_alert_time: float
    event_alert_time: float
    f1: float
    unfamiliar_time: float  # of all labelled frames


@dataclass(frozen=True, eq=False)
class Curve:
    """A score's sorted values on normal frames and within events."""

    name: str
    normal: Floats
    event: Floats

    def normal_time_at(self, event_time: float) -> float:
        threshold = self.event[int((1 - event_time) * len(self.event))]
        return float(alert_time(self.normal, threshold))

    def event_time_at(self, normal_time: float) -> float:
        passing = len(self.normal) - round(normal_time * len(self.normal))
        threshold = np.nextafter(self.normal[passing - 1], np.inf) if passing else -np.inf
        return float(alert_time(self.event, threshold))


def alert_time(ordered: Floats, thresholds: Floats | float) -> Floats:
    """The share of sorted scores at or above each threshold."""
    return 1 - np.searchsorted(ordered, thresholds) / len(ordered)


def evaluate(model: Model, recordings: Sequence[Sequence[Floats]]) -> tuple[Outcome, list[Curve]]:
    """Recordings are lists of stretches whose last column is the label: 0 for normal.

    The curves are the model's, its density's alone on single frames, per-channel limits', and
    then those of other windows and ranks.
    """
    table = np.concatenate([stretch for recording in recordings for stretch in recording])
    sizes = np.array([sum(map(len, recording)) for recording in recordings])

    def scanned(model: Model) -> Verdicts:
        engine = Engine(model)
        parts = (
            scan_stretches(Stream(engine, specialise=False), [x[:, :-1] for x in own]).records
            for own in recordings
        )
        return Verdicts(np.concatenate(list(parts)))

    verdicts, labels = scanned(model), table[:, -1]
    known = ~np.isnan(labels) & ~np.isnan(verdicts.novelty)
    event, normal = known & (labels != 0), known & (labels == 0)
    if not (event.any() and normal.any()):
        raise EdgeMevtError("the labels must mark some scored frames 0 (normal) and some not")
    outcome = _outcome(verdicts, np.nan_to_num(labels) != 0, event, normal, np.cumsum(sizes)[:-1])

    def curve(name: str, scores: Floats) -> Curve:
        return Curve(name, *(np.sort(np.nan_to_num(scores[rows])) for rows in (normal, event)))

    def window_scores(window: int, rank: int) -> Floats:
        return scanned(replace(model, window=window, rank=rank, table=Table.identity())).novelty

    curves = [curve("this model", verdicts.novelty)]
    if model.body.frames_per_score == 1:
        curves += [
            curve("single frame", verdicts.score),
            curve("per-channel limits", _furthest(model, table[:, :-1], normal)),
        ]
        curves += [curve(f"window {m}, rank {k}", window_scores(m, k)) for m, k in _WINDOWS]
    return outcome, curves


def _outcome(verdicts: Verdicts, labelled: Mask, event: Mask, normal: Mask, cuts: Ints) -> Outcome:
    alarm, delays, events, false_alarms = verdicts.alarm, [], 0, 0
    for alarms, labels, calm in zip(
        *(np.split(x, cuts) for x in (alarm, labelled, normal)), strict=True
    ):
        starts, stops = runs(labels)
        during = [alarms[start:stop] for start, stop in zip(starts, stops, strict=True)]
        delays += [int(part.argmax()) for part in during if part.any()]
        events, false_alarms = events + len(starts), false_alarms + int(calm[runs(alarms)[0]].sum())
    hits, strays = int(alarm[event].sum()), int(alarm[normal].sum())
    return Outcome(
        events,
        len(delays),
        float(np.median(delays)) if delays else np.nan,
        false_alarms,
        int(normal.sum()),
        strays / int(normal.sum()),
        hits / int(event.sum()),
        2 * hits / (hits + strays + int(event.sum())),
        float((verdicts.state[event | normal] == State.UNFAMILIAR).mean()),
    )


def _furthest(model: Model, frames: Floats, normal: Mask) -> Floats:
    """How many spreads the furthest channel is from its median on the normal frames here."""
    readings, furthest = (
        np.where(frames == model.channels["marker"], np.nan, frames),
        np.zeros(len(frames)),
    )
    for channel in readings.T:
        if len(usual := channel[normal & np.isfinite(channel)]):
            furthest = np.fmax(furthest, np.abs(channel - np.median(usual)) / (usual.std() + 1e-30))
    return furthest
