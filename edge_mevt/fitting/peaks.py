"""Models for the peak detector: fitted to recordings, or blank to learn on the device."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np
from scipy import optimize, special, stats

from edge_mevt.arrays import Floats
from edge_mevt.errors import EdgeMevtError
from edge_mevt.fitting.assembly import assemble
from edge_mevt.fitting.calibration import Calibration, calibrate
from edge_mevt.fitting.channels import unlearnt_channels
from edge_mevt.fitting.heldout import HeldoutLaw
from edge_mevt.fitting.preparation import sound_channels
from edge_mevt.fitting.probes import SILENT
from edge_mevt.fitting.replay import Replay
from edge_mevt.fitting.table import Levels
from edge_mevt.fitting.training import FOLDS, Recording, Timeline
from edge_mevt.model.abi import FORMAT, PEAKS, POSTERIOR
from edge_mevt.model.detectors.peaks import SIDES, PeaksBody
from edge_mevt.model.metadata import Reading, TargetRate, Training
from edge_mevt.model.model import Model, plain_channels
from edge_mevt.model.settings import PeakSettings
from edge_mevt.model.table import Table
from edge_mevt.runtime.stream import Engine, Stream
from edge_mevt.stats.published import classical_gumbel

SLICES = 7  # of each axis of the posterior's plane
WARM_UP = 10  # sets
_CERTAIN = 1e12  # a posterior this sharp is a point estimate
_SIMULATED_SETS = 40_000


@dataclass(frozen=True, eq=False)
class Posterior:
    """Normal-gamma, for each track. The prior is vague: beta, a and b all 0."""

    sets: int
    beta: float
    a: float
    mean: Floats
    b: Floats

    @classmethod
    def of(cls, tops: Floats) -> "Posterior":
        """From values by set, rank and track (claims 27 and 28)."""
        values = tops.reshape(-1, tops.shape[2])
        count = len(values)
        return cls(len(tops), count, count / 2, values.mean(axis=0), count * values.var(axis=0) / 2)

    def sharpened(self) -> "Posterior":
        return replace(self, beta=_CERTAIN, a=_CERTAIN, b=self.b / self.a * _CERTAIN)


def slice_centroids(count: int) -> Floats:
    """The means of a standard normal's slices of equal mass."""
    return -count * np.diff(stats.norm.pdf(special.ndtri(np.linspace(0, 1, count + 1))))


def top_values(sets: Floats, top: int, side: str) -> Floats:
    """By set, falling rank and track, from values by set, frame and channel."""
    tracks = {"max": [sets], "min": [-sets], "both": [sets, -sets]}[side]
    return -np.sort(-np.concatenate(tracks, axis=2), axis=1)[:, :top]


def most_gaussian_size(sets: Floats, side: str) -> int:
    """The sub-sample size whose top values lie straightest on a normal plot (claims 2 and 3)."""

    def straightness(size: int) -> float:
        values = np.sort(np.concatenate(top_values(sets, size, side)), axis=0)
        values = values[:, np.ptp(values, axis=0) > 0]
        normal = special.ndtri((np.arange(len(values)) + 0.5) / len(values))
        return float(
            (normal @ stats.zscore(values)).sum() / np.linalg.norm(normal) / len(values) ** 0.5
        )

    return max(range(3, min(FORMAT["MAX_TOP"], sets.shape[1] - 1) + 1), key=straightness)


def peak_model(
    recordings: Sequence[Recording],
    names: Sequence[str],
    settings: PeakSettings,
    reading: Reading | None = None,
) -> Model:
    timeline, size = Timeline.of(recordings), settings.set_size
    channels, y, _, far = sound_channels(recordings, names, timeline, settings.shared)
    n = len(names)
    segments = np.split(y, np.flatnonzero(timeline.restarts)[1:])
    sets = np.concatenate([part[: len(part) // size * size] for part in segments])
    sets = sets.reshape(-1, size, n)
    sets = sets[~np.isnan(sets).any(axis=(1, 2))]
    if len(sets) < WARM_UP:
        raise EdgeMevtError(
            f"too little data: {len(sets)} complete sets of {size}, and {WARM_UP} are needed"
        )
    auto = settings.subsample == "auto"
    top = most_gaussian_size(sets, settings.side) if auto else int(settings.subsample)

    calibration = _as_published(settings)
    if settings.tail == "heldout":
        replay = Replay(_heldout_scores(sets, top, settings), np.zeros(len(sets), bool), 1, 1)
        law = HeldoutLaw(replay, np.zeros(len(sets), int), np.positive)
        calibration = calibrate(law, settings.shared, None)
    peaks = _peaks(Posterior.of(top_values(sets, top, settings.side)), top, settings)
    set_aside = int(far.any(axis=1).sum())
    training = Training(len(sets) * size, len(recordings), "blocks", set_aside)
    return assemble(channels, peaks, calibration, names, settings, reading, training)


def _heldout_scores(sets: Floats, top: int, settings: PeakSettings) -> Floats:
    """The kernel's score of each set, under a posterior from the other blocks."""
    count, size, n = sets.shape
    tops, scores = top_values(sets, top, settings.side), np.empty(count)
    fold = np.arange(count) * FOLDS // count
    for index in range(FOLDS):
        peaks = _peaks(Posterior.of(tops[fold != index]), top, replace(settings, learn=0))
        trial = Model(plain_channels(n), peaks, Table.identity(), 1, 1, *astuple(SILENT))
        verdicts = Stream(Engine(trial), specialise=False).scan(np.concatenate(sets[fold == index]))
        scores[fold == index] = verdicts.score[size - 1 :: size]
    return scores


def blank_peak_model(
    names: Sequence[str], settings: PeakSettings, reading: Reading | None = None
) -> Model:
    """With no data, the rate can only be held for independent Gaussian readings."""
    if settings.method != "bayes" or settings.subsample == "auto" or settings.learn < WARM_UP:
        raise EdgeMevtError(
            f"learning on the device needs method bayes, a fixed subsample, and learn >= {WARM_UP}"
        )
    top, size = int(settings.subsample), settings.set_size
    tracks = len(names) * SIDES[settings.side].bit_count()
    peaks = _peaks(Posterior(0, 0, 0, np.zeros(tracks), np.zeros(tracks)), top, settings)
    if settings.tail == "published":
        calibration = _as_published(settings)
    else:
        count = max(_SIMULATED_SETS * 10 // size, 100 * WARM_UP) // WARM_UP * WARM_UP
        tops = top_values(np.random.default_rng(0).standard_normal((count, size, 1)), top, "max")
        gumbel = classical_gumbel(top)

        def law(scores: Floats) -> Floats:
            w = -np.log(-np.log1p(-np.exp(-scores.clip(1e-12, 30)))) + np.maximum(scores - 30, 0)
            peak = tops.mean() + tops.std() * (gumbel.location + gumbel.scale * w)
            return _any_exceeds(peak, size * tracks)

        calibration = calibrate(law, settings.shared, None)
        peaks.settings["caution"] = _caution(
            tops.reshape(-1, WARM_UP * top), size, settings.p / tracks
        )
    channels = unlearnt_channels(names, settings.shared)
    channels["stuck_limit"] = FORMAT["MIN_STUCK_LIMIT"]
    return assemble(channels, peaks, calibration, names, settings, reading)


def _any_exceeds(level: Any, count: int) -> Any:
    return -np.expm1(count * special.log_ndtr(level))


def _caution(samples: Floats, size: int, p: float) -> float:
    """What keeps p under the law integrated over estimates from the first sets, a row each."""

    def threshold(mean: Any, spread: Any) -> float:
        return optimize.brentq(
            lambda t: np.mean(_any_exceeds(mean + spread * t, size)) - p, -50, 1e3
        )

    early = threshold(samples.mean(axis=1), samples.std(axis=1))
    return WARM_UP * max(early / threshold(samples.mean(), samples.std()) - 1, 0)


def _as_published(settings: PeakSettings) -> Calibration:
    """Each channel's own Gumbel probability, taken at its word."""
    return Calibration(
        Table.identity(), Levels.of_table(Table.identity(), settings.p), TargetRate(settings.p)
    )


def _peaks(posterior: Posterior, top: int, settings: PeakSettings) -> PeaksBody:
    bayes = settings.method == "bayes"
    posterior = posterior if bayes else posterior.sharpened()
    warm_up = min(WARM_UP, posterior.sets or WARM_UP)
    record = (settings.set_size, top, SIDES[settings.side], warm_up, *classical_gumbel(top), 0)
    shared = np.array([(posterior.sets, posterior.beta, posterior.a)], POSTERIOR)[0]
    centroids, learn = slice_centroids(SLICES if bayes else 1), int(settings.learn) if bayes else 0
    return PeaksBody(
        np.array([record], PEAKS)[0], centroids, shared, posterior.mean, posterior.b, learn
    )
