"""Choosing and fitting the density, and scoring every frame with a fit that never saw it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from edge_mevt.arrays import Floats, Ints, Mask
from edge_mevt.model.settings import ONE_GAUSSIAN_TAILS, Settings
from edge_mevt.stats import em
from edge_mevt.stats.mixture import Mixture

COMPONENT_COUNTS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
PARZEN_KERNELS = 64
_BANDWIDTHS = tuple(np.geomspace(1.2, 0.02, 19))
_CHOICE_ROWS, _FINAL_ROWS = 16_000, 100_000
_WORTHWHILE = 0.01  # nats per frame that a larger model must gain
_FILL_ROUNDS = 4


@dataclass(frozen=True, eq=False)
class Density:
    mixture: Mixture
    by_fold: dict[int, Mixture]  # each fitted without that fold


def fit_density(y: Floats, floor: Floats, fold: Ints, sound: Mask, settings: Settings) -> Density:
    budget, everything = em.row_budget(y.shape[1]), np.flatnonzero(sound)
    chosen = _some(everything, min(_CHOICE_ROWS, budget))
    sample, sample_fold = y[chosen], fold[chosen]
    folds = np.unique(fold[everything]).tolist()
    parzen = settings.density == "parzen"
    kernels = PARZEN_KERNELS if settings.components == "auto" else int(settings.components)

    def fit(x: Floats, size: Any, start: Mixture | None = None) -> Mixture:
        if parzen:
            return _fit_with_gaps(x, lambda full, _: em.fit_parzen(full, kernels, size, floor))
        return _fit_with_gaps(x, lambda full, old: em.fit_mixture(full, size, floor, old), start)

    def validate(size: Any) -> tuple[dict[int, Mixture], Floats]:
        by_fold = {index: fit(sample[sample_fold != index], size) for index in folds}
        losses = [_loss(by_fold[index], sample[sample_fold == index]) for index in set(sample_fold)]
        return by_fold, np.array(losses)

    size, by_fold = _simplest_good(_candidates(settings, sample), validate)
    start = min(by_fold.values(), key=lambda mixture: _loss(mixture, sample))
    rows = everything if size == 1 and not parzen else _some(everything, min(_FINAL_ROWS, budget))
    return Density(fit(y[rows], size, start), by_fold)


def _candidates(settings: Settings, sample: Floats) -> Sequence[Any]:
    """From the simplest to the most flexible."""
    if settings.density == "parzen":
        return _BANDWIDTHS
    if settings.components != "auto":
        return [int(settings.components)]
    if settings.tail in ONE_GAUSSIAN_TAILS:
        return [1]
    rows, n = sample.shape
    return [K for K in COMPONENT_COUNTS if K == 1 or rows >= 10 * K * (n + 1)]


def _simplest_good(
    candidates: Sequence[Any], validate: Callable[[Any], tuple[dict[int, Mixture], Floats]]
) -> tuple[Any, dict[int, Mixture]]:
    """A candidate must beat the best so far by more than the folds disagree."""
    best = candidates[0]
    best_fits, best_losses = validate(best)
    for candidate in candidates[1:]:
        fits, losses = validate(candidate)
        gains = best_losses - losses
        if gains.mean() > max(_WORTHWHILE, 2 * gains.std() / np.sqrt(max(len(gains) - 1, 1))):
            best, best_fits, best_losses = candidate, fits, losses
        elif (
            candidate >= best + 3 or candidate <= best / 2
        ):  # more components, or a narrower window
            break
    return best, best_fits


def _loss(mixture: Mixture, y: Floats) -> float:
    return float(mixture.score(mixture.filled(y, np.random.default_rng(0))).mean())


def _fit_with_gaps(
    y: Floats, fit: Callable[[Floats, Mixture | None], Mixture], start: Mixture | None = None
) -> Mixture:
    """Stochastic EM: fill the gaps with draws from the fit so far, and fit again."""
    gaps, rng = np.isnan(y), np.random.default_rng(0)
    if not gaps.any():
        return fit(y, start)
    complete = ~gaps.any(axis=1)
    if start is None and complete.sum() >= max(len(y) / 10, 10 * y.shape[1]):
        start = fit(y[complete], None)
    mixture = start or fit(np.where(gaps, rng.standard_normal(y.shape), y), None)
    for _ in range(2 if start else 2 * _FILL_ROUNDS):
        mixture = fit(mixture.filled(y, rng), mixture)
    return mixture


def _some(rows: Ints, count: int) -> Ints:
    """Drawn at random, since every so-many-th row could fall in step with a machine's cycle."""
    if len(rows) <= count:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, count, replace=False))
