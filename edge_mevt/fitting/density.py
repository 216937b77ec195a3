"""Choosing and fitting the density, and scoring every frame with a fit that never saw it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from edge_mevt.arrays import Floats, Ints, Mask
from edge_mevt.model.settings import ONE_GAUSSIAN_TAILS, Settings
from edge_mevt.stats import em
from edge_mevt.stats.gaps import filled, marginal_score
from edge_mevt.stats.mixture import Mixture

COMPONENT_COUNTS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
PARZEN_KERNELS = 64
_BANDWIDTHS = tuple(np.geomspace(1.2, 0.02, 19))
_CHOICE_ROWS, _FINAL_ROWS = 10_000, 50_000
_LEAST_SHARE = 0.45
_WORTHWHILE = 0.01  # nats per frame that a larger model must gain
_FILL_ROUNDS, _STEPS_A_FILL = 4, 2


@dataclass(frozen=True, eq=False)
class Density:
    mixture: Mixture
    by_fold: dict[int, Mixture]  # each fitted without that fold


def fit_density(y: Floats, floor: Floats, fold: Ints, sound: Mask, settings: Settings) -> Density:
    budget, everything = em.row_budget(y.shape[1]), np.flatnonzero(sound)
    # A row with many gaps costs several times a whole one.
    present = max(1 - np.isnan(y[everything]).mean(), _LEAST_SHARE)
    chosen = _some(everything, min(int(_CHOICE_ROWS * present**2), budget))
    sample, sample_fold = y[chosen], fold[chosen]
    folds = np.unique(fold[everything]).tolist()
    parzen = settings.density == "parzen"
    kernels = PARZEN_KERNELS if settings.components == "auto" else int(settings.components)

    def fit(x: Floats, size: Any, start: Mixture | None, filler: Mixture | None) -> Mixture:
        if parzen:
            return _fit_with_gaps(
                x, lambda full, *_: em.fit_parzen(full, kernels, size, floor), None, filler
            )
        return _fit_with_gaps(
            x, lambda full, *rest: em.fit_mixture(full, size, floor, *rest), start, filler
        )

    latest: dict[int, Mixture] = {}  # by fold

    def validate(size: Any) -> Iterator[tuple[int, Mixture, float]]:
        for index in folds:
            own = sample_fold == index
            latest[index] = fit(sample[~own], size, None, latest.get(index))
            loss = marginal_score(latest[index], sample[own]).mean() if own.any() else np.nan
            yield index, latest[index], float(loss)

    size, by_fold = _simplest_good(_candidates(settings, sample), validate)
    start = min(by_fold.values(), key=lambda mixture: marginal_score(mixture, sample).mean())
    rows = everything if size == 1 and not parzen else _some(everything, min(_FINAL_ROWS, budget))
    return Density(fit(y[rows], size, start, start), by_fold)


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
    candidates: Sequence[Any], validate: Callable[[Any], Iterator[tuple[int, Mixture, float]]]
) -> tuple[Any, dict[int, Mixture]]:
    """A candidate must beat the best so far by more than the folds disagree."""
    best, best_trials = candidates[0], list(validate(candidates[0]))
    for candidate in candidates[1:]:
        trials, gains = [], []
        for trial, (*_, best_loss) in zip(validate(candidate), best_trials, strict=True):
            trials.append(trial)
            gains += [] if np.isnan(best_loss) else [best_loss - trial[2]]
            if sum(gain <= 0 for gain in gains) > 1:  # it can no longer pass
                break
        spread = 2 * np.std(gains) / np.sqrt(max(len(gains) - 1, 1))
        if len(trials) == len(best_trials) and np.mean(gains) > max(_WORTHWHILE, spread):
            best, best_trials = candidate, trials
        elif (
            candidate >= best + 3 or candidate <= best / 2
        ):  # more components, or a narrower window
            break
    return best, {index: mixture for index, mixture, _ in best_trials}


def _fit_with_gaps(
    y: Floats, fit: Callable[..., Mixture], start: Mixture | None, filler: Mixture | None
) -> Mixture:
    """Stochastic EM: fill the gaps with draws from the fit so far, at first `filler`; fit again."""
    gaps, rng = np.isnan(y), np.random.default_rng(0)
    if not gaps.any():
        return fit(y, start)
    complete = ~gaps.any(axis=1)
    if complete.sum() >= max(len(y) / 10, 10 * y.shape[1]):
        mixture, rounds = start or fit(y[complete], None), 2
    elif filler:
        mixture, rounds = fit(filled(filler, y, rng), start, _STEPS_A_FILL), _FILL_ROUNDS
    else:
        mixture, rounds = (
            fit(np.where(gaps, rng.standard_normal(y.shape), y), None),
            2 * _FILL_ROUNDS,
        )
    for _ in range(rounds):
        mixture = fit(filled(mixture, y, rng), mixture, _STEPS_A_FILL)
    return mixture


def _some(rows: Ints, count: int) -> Ints:
    """Drawn at random, since every so-many-th row could fall in step with a machine's cycle."""
    if len(rows) <= count:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, count, replace=False))
