"""From recordings to the vectors y that the kernel will score, and the records that say how."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge_mevt.arrays import Floats, Mask, Records
from edge_mevt.errors import EdgeMevtError
from edge_mevt.fitting import drift
from edge_mevt.fitting.artefacts import glitches
from edge_mevt.fitting.channels import centre_on, held, learn_channels, spread_of
from edge_mevt.fitting.density import rough_gaussian
from edge_mevt.fitting.findings import twins
from edge_mevt.fitting.training import Recording, Timeline
from edge_mevt.model.settings import Settings, channel_indices
from edge_mevt.text import plural

_RIDGE = 1e-6  # of each variance, so that duplicated channels stay invertible in float32


@dataclass(frozen=True, eq=False)
class Prepared:
    timeline: Timeline
    channels: Records
    y: Floats
    floor: Floats  # of each channel's variance
    usable: Mask  # frames with any reading
    glitches: Mask
    drifts: dict[int, drift.Drift]
    twins: list[list[int]]


def prepare(recordings: Sequence[Recording], names: Sequence[str], settings: Settings) -> Prepared:
    _check_enough(sum(len(recording.frames) for recording in recordings), len(names), settings)
    timeline = Timeline.of(recordings)
    channels, y, steps = learn_channels(recordings, names, timeline, settings)
    _check_enough(int(_usable(y).sum()), len(names), settings)
    floor = steps**2 / 12 + _RIDGE
    rough = rough_gaussian(y, floor)
    spoilt = glitches(rough, y)

    if settings.drift != "off":
        _hold_slow_wanderers(channels, y, timeline, ~spoilt)
    drifts = _drifting(y, timeline, ~spoilt, names, settings)
    for j, found in drifts.items():
        channels[j]["ar1"] = found.ar1
        y[:, j] -= centre_on(channels[j], found.low, found.high)
        y[:, j] = drift.prediction_errors(y[:, j], found.ar1, timeline.restarts)
        floor[j] = steps[j] ** 2 / 12 + _RIDGE * max(spread_of(y[:, j]) ** 2, _RIDGE)
    if drifts:  # a glitch also spoils the next frame's prediction
        spoilt |= np.roll(spoilt, 1)
    usable = _usable(y)
    _check_enough(int((usable & ~spoilt).sum()), len(names), settings)
    return Prepared(timeline, channels, y, floor, usable, spoilt, drifts, twins(rough))


def _usable(y: Floats) -> Mask:
    return np.asarray(~np.isnan(y).all(axis=1))


def _check_enough(frames: int, n: int, settings: Settings) -> None:
    needed = max(10, 2 * n + 4)
    if settings.tail == "heldout":
        needed = max(needed, 2 * settings.window)
    if frames < needed:
        raise EdgeMevtError(
            f"too little data: {plural(frames, 'usable frame')} (n_samples={frames}), where {n} "
            f"channels and a window of {settings.window} need at least {needed}"
        )


def _hold_slow_wanderers(channels: Records, y: Floats, timeline: Timeline, sound: Mask) -> None:
    """A channel that is logged only now and then has no predecessor to drift from, unless held."""
    for j in np.flatnonzero((np.isnan(y).mean(axis=0) > 0.4) & (channels["hold"] == 0)):
        absent = np.isnan(y[:, j])
        gaps = np.diff(np.flatnonzero(~absent)) - 1
        if len(gaps) and (frames := 2 * int(np.median(gaps))):
            trial = held(y[:, j], absent, timeline.restarts, frames)
            if drift.study(trial, timeline, sound).wanders:
                y[:, j], channels[j]["hold"] = trial, frames


def _drifting(
    y: Floats, timeline: Timeline, sound: Mask, names: Sequence[str], settings: Settings
) -> dict[int, drift.Drift]:
    if not isinstance(settings.drift, str):
        asked = channel_indices(settings.drift, names)
        return {j: drift.study(y[:, j], timeline, sound) for j in asked}
    candidates = range(len(names) if settings.drift == "auto" else 0)
    studies = {j: drift.study(y[:, j], timeline, sound) for j in candidates}
    return {j: found for j, found in studies.items() if found.wanders}
