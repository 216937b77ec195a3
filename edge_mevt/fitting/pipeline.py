"""The steps from recordings, or from a given mixture, to a model."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from edge_mevt.arrays import Records
from edge_mevt.fitting import sensitivity
from edge_mevt.fitting.assembly import Findings, assemble
from edge_mevt.fitting.bank import fit_bank
from edge_mevt.fitting.bounds import for_density_alone, with_limits
from edge_mevt.fitting.calibration import calibrate
from edge_mevt.fitting.channels import is_constant, place, unlearnt_channels
from edge_mevt.fitting.density import fit_density
from edge_mevt.fitting.findings import artefact_episodes, extreme_episodes, twins
from edge_mevt.fitting.heldout import HeldoutLaw
from edge_mevt.fitting.preparation import Prepared, prepare
from edge_mevt.fitting.probes import mixture_body, probe
from edge_mevt.fitting.rehearsal import Models, Rehearsal
from edge_mevt.fitting.replay import Replay
from edge_mevt.fitting.tails import theoretical_law
from edge_mevt.fitting.training import Recording
from edge_mevt.model.abi import FORMAT
from edge_mevt.model.bounds import is_unsettled, open_bounds
from edge_mevt.model.metadata import Reading, Training
from edge_mevt.model.model import Model
from edge_mevt.model.settings import Settings, check_channel_count, check_count
from edge_mevt.stats.exact import Law
from edge_mevt.stats.mixture import Mixture

# A short log in which channels were still moving has not shown all that is normal. The alarm level
# doubles if their share of the channels is the log's length over this many frames. It may triple.
_STILL_MOVING, _MOST_RESERVE = 3000, 3


def model_from_mixture(mixture: Mixture, names: Sequence[str], settings: Settings) -> Model:
    check_count("the number of components", mixture.K, 1, FORMAT["MAX_COMPONENTS"])
    channels = unlearnt_channels(names, settings)
    for channel, name, centre, spread in zip(channels, names, *mixture.moments(), strict=True):
        place(channel, name, centre, spread)
    scaled = mixture.transformed(channels["centre"].astype(float), channels["scale"].astype(float))
    return assemble(
        channels,
        mixture_body(scaled),
        calibrate(theoretical_law(scaled, settings, None), settings, None),
        names,
        settings,
        least_score=_least_score(scaled, channels),
        bounds=for_density_alone(with_limits(open_bounds(mixture.n), channels, names, settings)),
        findings=lambda model: (sensitivity.on_draws(model, mixture), ()),
    )


def model_from_recordings(
    recordings: Sequence[Recording],
    names: Sequence[str],
    settings: Settings,
    reading: Reading | None = None,
    are_features: bool = False,
) -> Model:
    """`are_features` if the frames were made from waveforms."""
    check_channel_count(n := len(names))
    data = prepare(recordings, names, settings)
    recording_length = float(data.timeline.lengths.mean())
    dealt = (data.timeline.dealt(), np.zeros(len(recordings), bool)) if are_features else None
    data = replace(data, timeline=data.timeline.filling(settings.window))
    channels, constant = data.channels, is_constant(data.channels)
    bounds = with_limits(data.bounds, channels, names, settings)
    fold, whole = dealt or data.timeline.folds(data.usable)
    density = fit_density(data.y, data.floor, fold, data.usable, settings)
    rehearsal, mixture = Rehearsal(data, density, fold, whole, settings), density.mixture
    padded = mixture if settings.components == "auto" else mixture.padded(int(settings.components))

    law: Law
    if settings.tail == "heldout":
        final, held_out, unforgiving = fit_bank(data, padded, rehearsal, settings, not are_features)
        law, bank = _measured_law(data, rehearsal, final, held_out, settings), final.bank
    else:  # A constant channel adds nothing to a normal frame's score, so it is no dimension.
        varying = mixture if constant.all() else mixture.marginal(~constant)
        law, bank = theoretical_law(varying, settings, int(data.usable.sum())), None
        held_out = unforgiving = [probe(n, mixture_body(one)) for one in rehearsal.mixtures]

    def findings(model: Model) -> Findings:
        extremes = extreme_episodes(rehearsal, unforgiving, recordings, settings.window)
        left_out = artefact_episodes(model, data.set_aside, recordings)
        return sensitivity.on_held_out(model, held_out, rehearsal, recordings), left_out + extremes

    training = Training(
        frames=int(data.usable.sum()),
        recordings=len(recordings),
        held_out="recordings" if whole.all() else "blocks",
        set_aside=int(data.set_aside.any(axis=1).sum()),
        constant=list(compress(names, constant)),
        twins=[[names[i], names[j]] for i, j in twins(mixture)],
    )
    return assemble(
        channels,
        mixture_body(padded),
        calibrate(law, settings, recording_length),
        names,
        settings,
        reading,
        training,
        _least_score(padded, channels),
        bounds if bank else for_density_alone(bounds),
        bank,
        findings,
    )


def _measured_law(
    data: Prepared, rehearsal: Rehearsal, final: Model, held_out: Models, settings: Settings
) -> HeldoutLaw:
    """Never below the final model's own scores, or a training file could alarm on itself."""
    scores = np.maximum(rehearsal.scores(held_out), rehearsal.scores([final] * len(held_out)))
    scores *= min(1 + is_unsettled(data.bounds).mean() * _STILL_MOVING / len(scores), _MOST_RESERVE)
    replay = Replay(scores, data.timeline.restarts, settings.window, settings.rank)
    # A gap silences its channel's tests and every residual's. Should the gaps end, the rate may
    # double, but no more.
    present = ~np.isnan(data.y[data.usable])
    share_run = (present.mean() + present.all(axis=1).mean()) / 2
    return HeldoutLaw(replay, data.timeline.recording, np.sqrt, max(1 / (2 * share_run), 1))


def _least_score(mixture: Mixture, channels: Records) -> float:
    return mixture.least_score - float(np.log(channels["scale"].astype(float)).sum())
