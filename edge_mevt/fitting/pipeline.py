"""The steps from recordings, or from a given mixture, to a model."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from edge_mevt.arrays import Floats, Records
from edge_mevt.fitting import sensitivity
from edge_mevt.fitting.assembly import Findings, assemble
from edge_mevt.fitting.bank import fit_bank
from edge_mevt.fitting.bounds import with_limits
from edge_mevt.fitting.calibration import calibrate
from edge_mevt.fitting.channels import is_constant, place, unlearnt_channels
from edge_mevt.fitting.density import fit_density
from edge_mevt.fitting.findings import artefact_episodes, extreme_episodes, twins
from edge_mevt.fitting.heldout import HeldoutLaw
from edge_mevt.fitting.preparation import prepare
from edge_mevt.fitting.probes import mixture_body, probe
from edge_mevt.fitting.rehearsal import Models, Piece, Rehearsal
from edge_mevt.fitting.replay import Replay
from edge_mevt.fitting.tails import theoretical_law
from edge_mevt.fitting.training import Recording
from edge_mevt.model.abi import FORMAT
from edge_mevt.model.bounds import open_bounds
from edge_mevt.model.metadata import Reading, Training
from edge_mevt.model.model import Model
from edge_mevt.model.settings import Settings, check_channel_count, check_count
from edge_mevt.stats.exact import Law
from edge_mevt.stats.mixture import Mixture


def model_from_mixture(mixture: Mixture, names: Sequence[str], settings: Settings) -> Model:
    check_count("the number of components", mixture.K, 1, FORMAT["MAX_COMPONENTS"])
    channels = unlearnt_channels(names, settings)
    for channel, name, centre, spread in zip(channels, names, *mixture.moments(), strict=True):
        place(channel, name, centre, spread)
    scaled = mixture.transformed(channels["centre"].astype(float), channels["scale"].astype(float))

    def findings(model: Model) -> Findings:
        rng, length = np.random.default_rng(0), sensitivity.frames_needed(model)
        return sensitivity.measure(
            model, [(model, mixture.sample(length, rng)) for _ in range(2)]
        ), ()

    return assemble(
        channels,
        mixture_body(scaled),
        calibrate(theoretical_law(scaled, settings, None), settings, None),
        names,
        settings,
        least_score=_least_score(scaled, channels),
        bounds=_needed(with_limits(open_bounds(mixture.n), channels, names, settings)),
        findings=findings,
    )


def model_from_recordings(
    recordings: Sequence[Recording],
    names: Sequence[str],
    settings: Settings,
    reading: Reading | None = None,
) -> Model:
    check_channel_count(n := len(names))
    data = prepare(recordings, names, settings)
    timeline, channels, constant = data.timeline, data.channels, is_constant(data.channels)
    fold, by_recording = timeline.folds(data.usable)
    density = fit_density(data.y, data.floor, fold, data.usable, settings)
    rehearsal, mixture = Rehearsal(data, density, fold, settings.window), density.mixture
    if settings.components != "auto":
        density = replace(density, mixture=mixture.padded(int(settings.components)))

    law: Law
    bounds: Records | None = with_limits(data.bounds, channels, names, settings)
    if settings.tail == "heldout":
        fitted = fit_bank(data, density, rehearsal, settings)
        bank, held_out, unforgiving = fitted.bank, fitted.held_out, fitted.unforgiving
        # Never below the final model's own scores, or a training file could alarm on itself.
        in_sample = rehearsal.scores(dict.fromkeys(held_out, fitted.whole))
        scores = np.maximum(rehearsal.scores(held_out), in_sample)
        replay = Replay(scores, timeline.restarts, settings.window, settings.rank)
        law = HeldoutLaw(replay, timeline.recording, np.sqrt)
    else:  # A constant channel adds nothing to a normal frame's score, so it is no dimension.
        bank, bounds = None, _needed(_only_with_baselines(bounds))
        held_out = {index: probe(n, mixture_body(one)) for index, one in density.by_fold.items()}
        varying, unforgiving = mixture if constant.all() else mixture.marginal(~constant), held_out
        law = theoretical_law(varying, settings, int(data.usable.sum()))

    def findings(model: Model) -> Findings:
        scores = rehearsal.scores(unforgiving)
        extremes = extreme_episodes(rehearsal, unforgiving, scores, recordings, settings.window)
        samples = _held_out_samples(model, held_out, rehearsal, recordings)
        left_out = artefact_episodes(model, data.set_aside, recordings)
        return sensitivity.measure(model, samples), [*left_out, *extremes]

    training = Training(
        frames=int(data.usable.sum()),
        recordings=len(recordings),
        held_out="recordings" if by_recording else "blocks",
        set_aside=int(data.set_aside.any(axis=1).sum()),
        constant=list(compress(names, constant)),
        twins=[[names[i], names[j]] for i, j in twins(mixture)],
    )
    return assemble(
        channels,
        mixture_body(density.mixture),
        calibrate(law, settings, float(timeline.lengths.mean())),
        names,
        settings,
        reading,
        training,
        _least_score(density.mixture, channels),
        bounds,
        bank,
        findings,
    )


def _least_score(mixture: Mixture, channels: Records) -> float:
    return mixture.least_score - float(np.log(channels["scale"].astype(float)).sum())


def _only_with_baselines(bounds: Records) -> Records:
    """The paper's detector has bounds only where a baseline would hide a slow ramp from it."""
    kept, bare = bounds.copy(), bounds["follow"] == 0
    for field in ("low", "high", "gain"):
        kept[field][bare] = open_bounds(1)[field]
    return kept


def _needed(bounds: Records) -> Records | None:
    return bounds if bounds["follow"].any() or bounds["role"].any() else None


def _held_out_samples(
    model: Model, held_out: Models, rehearsal: Rehearsal, recordings: Sequence[Recording]
) -> list[tuple[Model, Floats]]:
    """From each fold, the end of its most complete piece, under that fold's mixture."""
    starts = np.cumsum([0, *(len(recording.frames) for recording in recordings)])
    length, samples = sensitivity.frames_needed(model), []
    for fold, unseen in held_out.items():

        def readings(piece: Piece) -> int:
            return int(
                (~np.isnan(rehearsal.y[max(piece.lead, piece.stop - length) : piece.stop])).sum()
            )

        piece = max((piece for piece in rehearsal.pieces if piece.fold == fold), key=readings)
        first = max(piece.lead, piece.stop - length)
        own = range(
            np.searchsorted(starts, first, "right") - 1, np.searchsorted(starts, piece.stop)
        )
        frames = np.concatenate(
            [recordings[i].frames[max(first - starts[i], 0) : piece.stop - starts[i]] for i in own]
        )
        bank = (
            model.bank
            and unseen.bank
            and replace(unseen.bank, tests=model.bank.tests, signals=model.bank.signals)
        )
        samples.append((replace(model, body=unseen.body, bank=bank), frames))
    return samples
