"""The steps from recordings, or from a given mixture, to a model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from edge_mevt.arrays import Floats, Mask, Records
from edge_mevt.errors import EdgeMevtError
from edge_mevt.fitting import drift, guards
from edge_mevt.fitting.artefacts import glitches, stray_episodes
from edge_mevt.fitting.calibration import Calibration, calibrate
from edge_mevt.fitting.channels import (
    centre_on,
    is_constant,
    learn_channel,
    place,
    spread_of,
    unlearnt_channels,
)
from edge_mevt.fitting.density import fit_density, rough_gaussian
from edge_mevt.fitting.findings import extreme_episodes, sensitivity, twins
from edge_mevt.fitting.heldout import HeldoutLaw
from edge_mevt.fitting.replay import Replay
from edge_mevt.fitting.settings import Settings, channel_indices, check_channel_count, check_count
from edge_mevt.fitting.tails import theoretical_law
from edge_mevt.fitting.training import Recording, Timeline
from edge_mevt.runtime.abi import FORMAT
from edge_mevt.runtime.model import Model
from edge_mevt.stats.exact import Law
from edge_mevt.stats.mixture import Mixture
from edge_mevt.summary import plural

_GUARD_MARGIN = 0.05  # of the span between a guard's limits, over which its score rises
_RIDGE = 1e-6  # of each variance, so that duplicated channels stay invertible in float32


def model_from_mixture(mixture: Mixture, names: Sequence[str], settings: Settings) -> Model:
    check_count("the number of components", mixture.K, 1, FORMAT["MAX_COMPONENTS"])
    channels = unlearnt_channels(names, settings)
    for channel, name, centre, spread in zip(channels, names, *mixture.moments(), strict=True):
        place(channel, name, centre, spread)
    mixture = mixture.transformed(channels["centre"].astype(float), channels["scale"].astype(float))
    calibration = calibrate([theoretical_law(mixture, settings, None)], settings, None)
    return _assemble(channels, mixture, calibration, names, settings, {})


def model_from_recordings(
    recordings: Sequence[Recording], names: Sequence[str], settings: Settings
) -> Model:
    check_channel_count(len(names))
    timeline, n = Timeline.of(recordings), len(names)
    _check_enough(len(timeline.restarts), n, settings)

    # Each channel alone, which makes y of the readings as the kernel will.
    channels = unlearnt_channels(names, settings)
    y, steps = np.empty((len(timeline.restarts), n)), np.empty(n)
    for j, name in enumerate(names):
        raw = np.concatenate([recording.frames[:, j] for recording in recordings])
        y[:, j], steps[j] = learn_channel(channels[j], name, raw, timeline.restarts)
    _check_enough(int(_usable(y).sum()), n, settings)
    if is_constant(channels).all():
        raise EdgeMevtError("every channel is constant, so there is nothing to learn")
    floor = steps**2 / 12 + _RIDGE
    rough = rough_gaussian(y, floor)
    set_aside = glitches(rough, y)

    drifts = _drifting(y, timeline, ~set_aside, names, settings)
    margins = {j: found.margin for j, found in drifts.items()}
    for j, found in drifts.items():
        channels[j]["persistence"] = found.persistence
        y[:, j] -= centre_on(channels[j], found.low, found.high)
        y[:, j] = drift.prediction_errors(y[:, j], found.persistence, timeline.restarts)
        floor[j] = steps[j] ** 2 / 12 + _RIDGE * max(spread_of(y[:, j]) ** 2, _RIDGE)
    if drifts:  # a glitch also spoils the next frame's prediction
        set_aside |= np.roll(set_aside, 1)

    # The density, and scores from fits that never saw the frame.
    usable = _usable(y)
    _check_enough(int((usable & ~set_aside).sum()), n, settings)
    fold, by_recording = timeline.folds(usable, bool(drifts))
    density = fit_density(y, floor, fold, usable & ~set_aside, settings)
    mixture, scores = density.mixture, density.heldout_scores(y, fold, usable)
    set_aside |= stray_episodes(np.where(set_aside, np.nan, scores), settings.window)
    facts = {
        "frames": int(usable.sum()),
        "recordings": len(recordings),
        "held_out": "recordings" if by_recording else "blocks",
        "set_aside": int(set_aside.sum()),
        "constant": [names[j] for j in np.flatnonzero(is_constant(channels)).tolist()],
        "twins": [[names[i], names[j]] for i, j in twins(rough)],
        "extremes": extreme_episodes(scores, y, set_aside, mixture, timeline, settings.window),
    }
    scores[set_aside] = y[set_aside] = np.nan

    # The tail, the levels, and limits for any channel that those leave unheard.
    laws: Sequence[Law]
    varying = ~is_constant(channels)  # a constant channel adds nothing to a normal frame's score
    if settings.tail == "heldout":
        laws = _measured_laws(scores, y, int(varying.sum()), timeline, settings)
    else:
        laws = [
            theoretical_law(mixture.marginal(varying), settings, int((usable & ~set_aside).sum()))
        ]
    length = float(timeline.lengths.mean())
    spare = drift.reserve(drifts.values(), n)
    calibration = calibrate(laws, settings, length, spare)
    if settings.tail == "heldout" and settings.drift != "off":
        eligible = varying & ~np.isin(np.arange(n), list(drifts))
        reach, p = sensitivity(mixture, calibration.levels.alarm), calibration.promise["p"]
        shift = np.zeros(n)
        for j, (low, high) in guards.find_guards(y, eligible, reach, p, timeline, settings).items():
            margins[j] = _GUARD_MARGIN * (high - low)
            shift[j] = centre_on(channels[j], low + margins[j], high - margins[j])
        if len(margins) > len(drifts):
            calibration = calibrate(laws, settings, length, spare + guards.SHARE)
            mixture = mixture.transformed(shift, np.ones(n))
    for j, margin in margins.items():
        channels[j]["level_gain"] = calibration.levels.alarm / margin**2

    if settings.components != "auto":
        mixture = mixture.padded(int(settings.components))
    return _assemble(channels, mixture, calibration, names, settings, facts)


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


def _drifting(
    y: Floats, timeline: Timeline, sound: Mask, names: Sequence[str], settings: Settings
) -> dict[int, drift.Drift]:
    if not isinstance(settings.drift, str):
        asked = channel_indices(settings.drift, names)
        return {j: drift.study(y[:, j], timeline, sound) for j in asked}
    candidates = range(len(names) if settings.drift == "auto" else 0)
    studies = {j: drift.study(y[:, j], timeline, sound) for j in candidates}
    return {j: found for j, found in studies.items() if found.wanders}


def _measured_laws(
    scores: Floats, y: Floats, n: int, timeline: Timeline, settings: Settings
) -> list[HeldoutLaw]:
    """Draws that fill gaps have lighter tails than readings, so complete frames get a say too."""
    series, complete = [scores], ~np.isnan(y).any(axis=1)
    if max(0.1 * len(scores), 10 * settings.window) <= complete.sum() < 0.98 * len(scores):
        series.append(np.where(complete, scores, np.nan))
    replays = (Replay(one, timeline.restarts, settings.window, settings.rank) for one in series)
    return [HeldoutLaw(replay, timeline.recording, n) for replay in replays]


def _assemble(
    channels: Records,
    mixture: Mixture,
    calibration: Calibration,
    names: Sequence[str],
    settings: Settings,
    facts: dict[str, Any],
) -> Model:
    i, j = np.tril_indices(mixture.n)
    costs, W = mixture.costs - mixture.least_score, mixture.whiteners[:, i, j] / np.sqrt(2)
    rows = np.vstack([costs, mixture.means.T, W.T]).astype(np.float32)
    levels, scale = calibration.levels, channels["scale"].astype(float)
    notes = {
        "channels": list(names),
        "rate": settings.rate and float(settings.rate),
        "least_score": mixture.least_score - float(np.log(scale).sum()),
        "settings": settings.as_json(),
        "promise": calibration.promise,
        "sensitivity": (sensitivity(mixture, levels.alarm) / scale).tolist(),
        "training": facts,
    }
    window, rank, latch = int(settings.window), int(settings.rank), bool(settings.latch)
    return Model(
        channels,
        rows,
        calibration.table,
        window,
        rank,
        levels.alarm,
        levels.clear,
        latch,
        notes=notes,
    )
