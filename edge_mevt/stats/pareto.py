"""Extrapolating a tail from few, clustered extremes."""

from dataclasses import dataclass

import numpy as np

from edge_mevt.arrays import Floats, Ints

# The shape's prior. Gaussian scores have shape 0, so that value has weight of its own. None goes
# to negative shapes: a bounded tail would imply that false alarms stop altogether. Little goes
# near 1, where readings have no variance: a sensor's range is finite, and believing otherwise on
# thin evidence makes a detector insensitive.
_SHAPES = np.r_[0, np.linspace(0.15, 1.3, 32) ** 2 - 0.01]
_SLAB = np.gradient(_SHAPES[1:]) * np.exp(-((_SHAPES[1:] / 0.6) ** 4))
_PRIOR = np.r_[0.75, 0.25 * _SLAB / _SLAB.sum()]
_SUMMARY = 512  # quantiles that stand for a longer list of excesses


def extremal_index(times: Ints) -> float:
    """Clusters per exceedance, by the intervals estimator of Ferro and Segers (2003)."""
    gaps = np.diff(times).astype(float)
    if len(gaps) == 0:
        return 1.0
    if gaps.max() <= 2:
        return 1 / len(times)  # one unbroken run, where the estimator would say "independent"
    return float(min(1, 2 * (gaps - 1).sum() ** 2 / (len(gaps) * ((gaps - 1) * (gaps - 2)).sum())))


def cluster_starts(times: Ints, least_gap: int) -> Ints:
    """Where each cluster begins in `times`: after the longest gaps, as the index counts them."""
    gaps = np.diff(times)
    wanted = int(extremal_index(times) * len(times))
    longest_within = np.sort(gaps)[-wanted] if 1 <= wanted <= len(gaps) else 0
    return np.r_[0, np.flatnonzero(gaps > max(longest_within, least_gap)) + 1]


def _log_survival(excess: Floats, shape: Floats, scale: Floats) -> Floats:
    shape = np.maximum(shape, 1e-9)
    return -np.log1p(shape * excess / scale) / shape


@dataclass(frozen=True, eq=False)
class ParetoTail:
    """A posterior over generalised Pareto laws for the excess over a threshold.

    Averaging over it, where a point estimate would pick one law, makes the tail heavier the
    less evidence there is, so a threshold from little data errs towards fewer false alarms.
    """

    shapes: Floats
    scales: Floats
    weights: Floats

    @classmethod
    def fit(cls, excesses: Floats, independent: float, crowding: float = 0) -> "ParetoTail":
        """`independent` is how many independent values the excesses are worth.

        If they are maxima of windows, `crowding` is the mean number of exceedances in a window:
        the larger hide the smaller, which would otherwise pass for a longer tail.
        """
        if len(excesses) > _SUMMARY:
            parts = np.array_split(np.sort(excesses), _SUMMARY)
            sample, counts = np.array([(part.mean(), len(part)) for part in parts]).T
        else:
            sample, counts = excesses, np.ones(len(excesses))
        reach = min(3, 0.3 + 6 / np.sqrt(independent))
        medians = np.median(excesses) * np.exp(np.linspace(-reach, reach, 61))
        shapes, medians = (grid.ravel() for grid in np.meshgrid(_SHAPES, medians))
        scales = medians * np.maximum(shapes, 1e-9) / np.expm1(np.log(2) * np.maximum(shapes, 1e-9))
        survival = _log_survival(sample[:, None], shapes, scales)
        density = (1 + shapes) * survival - np.log(scales) - crowding * np.exp(survival)
        likelihood = counts @ density / counts.sum()
        weights = np.exp(independent * (likelihood - likelihood.max())) * np.tile(_PRIOR, 61)
        kept = weights > 1e-7 * weights.max()
        return cls(shapes[kept], scales[kept], weights[kept] / weights[kept].sum())

    def survival(self, excess: Floats) -> Floats:
        parts = np.array_split(excess[:, None], 1 + len(excess) // 32)  # small enough for the cache
        by_law = (np.exp(_log_survival(part, self.shapes, self.scales)) for part in parts)
        return np.concatenate([survival @ self.weights for survival in by_law])

    def draws(self, excess: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Plausible values of the true survival: a row per excess, a column per law."""
        law = rng.choice(len(self.weights), count, p=self.weights)
        return np.exp(_log_survival(excess[:, None], self.shapes[law], self.scales[law]))
