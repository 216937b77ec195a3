"""The steps from recordings to a peak detector."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edge_mevt.arrays import Floats
from edge_mevt.errors import EdgeMevtError
from edge_mevt.fitting.assembly import assemble
from edge_mevt.fitting.bounds import close_in, dwell_for
from edge_mevt.fitting.calibration import Calibration, calibrate
from edge_mevt.fitting.heldout import HeldoutLaw
from edge_mevt.fitting.preparation import sound_channels
from edge_mevt.fitting.probes import probe
from edge_mevt.fitting.replay import Replay
from edge_mevt.fitting.table import Levels
from edge_mevt.fitting.training import FOLDS, Recording, Timeline
from edge_mevt.model.abi import FORMAT, PEAKS, POSTERIOR
from edge_mevt.model.bounds import open_bounds
from edge_mevt.model.detectors.peaks import SIDES, PeaksBody
from edge_mevt.model.metadata import Reading, TargetRate, Training
from edge_mevt.model.model import Model
from edge_mevt.model.settings import DEFAULT_P, PeakSettings, Settings
from edge_mevt.model.table import Table
from edge_mevt.runtime.stream import Engine, Stream
from edge_mevt.stats.peaks import (
    LIMIT,
    Posterior,
    most_gaussian_size,
    slice_centroids,
    top_values,
    track_gains,
)
from edge_mevt.stats.published import classical_gumbel

SLICES = 7  # of each axis of the posterior's plane
WARM_UP = 10  # sets
_HEAVY_TAILED = 0.5  # a track with a gain below this
_LEAST_RANGE = 1e-3  # of y, for the bounds of a constant channel


def peak_model(
    recordings: Sequence[Recording],
    names: Sequence[str],
    settings: PeakSettings,
    reading: Reading | None = None,
) -> Model:
    timeline, size = Timeline.of(recordings), settings.set_size
    channels, y, steps, set_aside = sound_channels(recordings, names, timeline, settings.shared)
    sets = _complete_sets(y, timeline, size)
    if settings.subsample == "auto":
        top = most_gaussian_size(sets, settings.side, FORMAT["MAX_TOP"])
    else:
        top = int(settings.subsample)
    tops = top_values(sets, top, settings.side)

    gains: Floats
    if settings.tail == "published":
        gains, bounds, calibration = np.ones(tops.shape[2]), None, as_published(settings)
    else:
        gains, dwell = track_gains(tops), dwell_for(Settings.window, Settings.rank)
        bounds = close_in(open_bounds(len(names)), y, y, np.maximum(steps, _LEAST_RANGE), dwell)
        replay = Replay(_heldout_scores(sets, tops, settings), np.zeros(len(sets), bool), 1, 1)
        law = HeldoutLaw(replay, np.zeros(len(sets), int), np.positive)
        calibration = calibrate(law, settings.shared, float(timeline.lengths.mean()) / size)
        if gains.min() < _HEAVY_TAILED:
            calibration = _assured_only_if_seen(calibration)
    peaks = peaks_body(Posterior.of(tops), gains, top, settings)
    training = Training(
        len(sets) * size, len(recordings), "blocks", int(set_aside.any(axis=1).sum())
    )
    return assemble(channels, peaks, calibration, names, settings, reading, training, bounds=bounds)


def _complete_sets(y: Floats, timeline: Timeline, size: int) -> Floats:
    """By set, frame and channel."""
    parts = [y[start : stop - (stop - start) % size] for start, stop in timeline.stretches]
    sets = np.concatenate(parts).reshape(-1, size, y.shape[1])
    sets = sets[~np.isnan(sets).any(axis=(1, 2))]
    if len(sets) < WARM_UP:
        raise EdgeMevtError(
            f"too little data: {len(sets)} complete sets of {size}, and {WARM_UP} are needed"
        )
    return sets


def _heldout_scores(sets: Floats, tops: Floats, settings: PeakSettings) -> Floats:
    """The kernel's score of each set, under a posterior and gains from the other blocks.

    A track that passes the limit which they gave it is scored as the final model will score it:
    the logs say that its episode was normal, and it must not raise the level for all.
    """
    count, size, n = sets.shape
    final, final_gains, scores = Posterior.of(tops), track_gains(tops), np.empty(count)
    for own in np.array_split(np.arange(count), FOLDS):
        others = np.delete(tops, own, axis=0)
        unseen, gains = Posterior.of(others), track_gains(others)
        surprised = gains * unseen.standardised(tops[own, 0].max(axis=0)) > LIMIT
        posterior = replace(
            unseen,
            mean=np.where(surprised, final.mean, unseen.mean),
            b=np.where(surprised, final.b / final.a * unseen.a, unseen.b),
        )
        gains = np.where(surprised, final_gains, gains)
        gains *= np.median(final_gains / gains)  # a factor common to all would only move the level
        peaks = peaks_body(posterior, gains, tops.shape[1], replace(settings, learn=0))
        verdicts = Stream(Engine(probe(n, peaks)), specialise=False).scan(np.concatenate(sets[own]))
        scores[own] = verdicts.score[size - 1 :: size]
    return scores


def _assured_only_if_seen(calibration: Calibration) -> Calibration:
    """A gain evens out a heavy tail as far as the logs reach. Past that it is heavy again."""
    target, evidence = calibration.target, calibration.target.evidence
    if evidence and evidence.expected < 1:
        target = replace(target, evidence=replace(evidence, assured=False))
    return replace(calibration, target=target)


def as_published(settings: PeakSettings) -> Calibration:
    """Each channel's own Gumbel probability, taken at its word."""
    p = settings.p or DEFAULT_P
    return Calibration(Table.identity(), Levels.of_table(Table.identity(), p), TargetRate(p))


def peaks_body(posterior: Posterior, gains: Floats, top: int, settings: PeakSettings) -> PeaksBody:
    bayes = settings.method == "bayes"
    posterior = posterior if bayes else posterior.sharpened()
    warm_up = min(WARM_UP, posterior.sets or WARM_UP)
    record = (settings.set_size, top, SIDES[settings.side], warm_up, *classical_gumbel(top), 0)
    shared = np.array([(posterior.sets, posterior.beta, posterior.a)], POSTERIOR)[0]
    centroids, learn = slice_centroids(SLICES if bayes else 1), int(settings.learn) if bayes else 0
    return PeaksBody(
        np.array([record], PEAKS)[0], centroids, shared, posterior.mean, posterior.b, gains, learn
    )
