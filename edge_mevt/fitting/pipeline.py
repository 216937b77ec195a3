"""The steps from recordings, or from a given mixture, to a model."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from edge_mevt.arrays import Floats, Records
from edge_mevt.fitting import drift, guards
from edge_mevt.fitting.artefacts import stray_episodes
from edge_mevt.fitting.assembly import assemble, mixture_body
from edge_mevt.fitting.calibration import Calibration, calibrate
from edge_mevt.fitting.channels import (
    centre_on,
    is_constant,
    place,
    unlearnt_channels,
)
from edge_mevt.fitting.density import fit_density
from edge_mevt.fitting.findings import extreme_episodes, sensitivity
from edge_mevt.fitting.heldout import HeldoutLaw
from edge_mevt.fitting.preparation import Prepared, prepare
from edge_mevt.fitting.replay import Replay
from edge_mevt.fitting.tails import theoretical_law
from edge_mevt.fitting.training import Recording, Timeline
from edge_mevt.model.abi import FORMAT
from edge_mevt.model.metadata import Reading, Training
from edge_mevt.model.model import Model
from edge_mevt.model.settings import Settings, check_channel_count, check_count
from edge_mevt.stats.exact import Law
from edge_mevt.stats.mixture import Mixture

_GUARD_MARGIN = 0.05  # of the span between a guard's limits, over which its score rises


def model_from_mixture(mixture: Mixture, names: Sequence[str], settings: Settings) -> Model:
    check_count("the number of components", mixture.K, 1, FORMAT["MAX_COMPONENTS"])
    channels = unlearnt_channels(names, settings)
    for channel, name, centre, spread in zip(channels, names, *mixture.moments(), strict=True):
        place(channel, name, centre, spread)
    mixture = mixture.transformed(channels["centre"].astype(float), channels["scale"].astype(float))
    calibration = calibrate([theoretical_law(mixture, settings, None)], settings, None)
    return _mixture_model(channels, mixture, calibration, names, settings)


def model_from_recordings(
    recordings: Sequence[Recording],
    names: Sequence[str],
    settings: Settings,
    reading: Reading | None = None,
) -> Model:
    check_channel_count(len(names))
    data = prepare(recordings, names, settings)
    timeline, channels, y, usable = data.timeline, data.channels, data.y, data.usable

    # The density, and scores from fits that never saw the frame.
    fold, by_recording = timeline.folds(usable, bool(data.drifts))
    density = fit_density(y, data.floor, fold, usable & ~data.glitches, settings)
    mixture, scores = density.mixture, density.heldout_scores(y, fold, usable)
    strays = stray_episodes(np.where(data.glitches, np.nan, scores), settings.window)
    set_aside, constant = data.glitches | strays, is_constant(channels)
    training = Training(
        frames=int(usable.sum()),
        recordings=len(recordings),
        held_out="recordings" if by_recording else "blocks",
        set_aside=int(set_aside.sum()),
        constant=list(compress(names, constant)),
        twins=[[names[i], names[j]] for i, j in data.twins],
        extremes=extreme_episodes(scores, y, set_aside, mixture, recordings, settings.window),
    )
    scores[set_aside] = y[set_aside] = np.nan

    # The tail. A constant channel adds nothing to a normal frame's score, so it is no dimension.
    laws: Sequence[Law]
    if settings.tail == "heldout":
        laws = _measured_laws(scores, y, int((~constant).sum()), timeline, settings)
    else:
        varying = mixture if constant.all() else mixture.marginal(~constant)
        laws = [theoretical_law(varying, settings, int((usable & ~set_aside).sum()))]
    mixture, calibration = _set_levels(mixture, laws, data, settings)
    if settings.components != "auto":
        mixture = mixture.padded(int(settings.components))
    return _mixture_model(channels, mixture, calibration, names, settings, reading, training)


def _set_levels(
    mixture: Mixture, laws: Sequence[Law], data: Prepared, settings: Settings
) -> tuple[Mixture, Calibration]:
    """The alarm level, and the level tests of channels that drift or that it is insensitive to."""
    channels, length = data.channels, float(data.timeline.lengths.mean())
    margins = {j: found.margin for j, found in data.drifts.items()}
    spare = drift.reserve(data.drifts.values(), mixture.n)
    calibration = calibrate(laws, settings, length, spare)
    if settings.tail == "heldout" and settings.drift != "off":
        reach = sensitivity(mixture, calibration.levels.alarm)
        if limits := guards.find_guards(data, reach, calibration.target.p, settings):
            shift = np.zeros(mixture.n)
            for j, (low, high) in limits.items():
                margins[j] = _GUARD_MARGIN * (high - low)
                shift[j] = centre_on(channels[j], low + margins[j], high - margins[j])
            mixture = mixture.transformed(shift, np.ones(mixture.n))
            calibration = calibrate(laws, settings, length, spare + guards.SHARE)
    for j, margin in margins.items():
        channels[j]["level_gain"] = calibration.levels.alarm / margin**2
    return mixture, calibration


def _measured_laws(
    scores: Floats, y: Floats, n: int, timeline: Timeline, settings: Settings
) -> list[HeldoutLaw]:
    """Draws that fill gaps have lighter tails than readings, so complete frames get a say too."""
    series, complete = [scores], ~np.isnan(y).any(axis=1)
    if max(0.1 * len(scores), 10 * settings.window) <= complete.sum() < 0.98 * len(scores):
        series.append(np.where(complete, scores, np.nan))
    replays = (Replay(one, timeline.restarts, settings.window, settings.rank) for one in series)
    return [HeldoutLaw(replay, timeline.recording, n) for replay in replays]


def _mixture_model(
    channels: Records,
    mixture: Mixture,
    calibration: Calibration,
    names: Sequence[str],
    settings: Settings,
    reading: Reading | None = None,
    training: Training | None = None,
) -> Model:
    body, scale = mixture_body(mixture), channels["scale"].astype(float)
    least_score = mixture.least_score - float(np.log(scale).sum())
    jumps = (sensitivity(mixture, calibration.levels.alarm) / scale).tolist()
    return assemble(
        channels, body, calibration, names, settings, reading, training, least_score, jumps
    )
