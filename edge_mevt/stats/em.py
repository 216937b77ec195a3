"""Fitting a Gaussian mixture to sensor data.

scikit-learn's EM has one variance floor for all channels and gives every row full weight, so
it collapses on quantised readings and swells around artefacts. This one floors each channel by
its own resolution and trims. It is also faster: over the quadratic features [1, x, x x^T] of
the rows, each of its two steps is a single matrix product.
"""

import numpy as np
from scipy.special import chdtri

from edge_mevt.arrays import Floats, Ints, Mask
from edge_mevt.stats.mixture import Mixture

_IMPLAUSIBLE = 1e-9  # a row this far out of its own component is trimmed,
_MAX_TRIMMED = 0.02  # up to this share of the rows
_TOLERANCE = 1e-3  # nats per row
_MAX_ITERATIONS = 60
_FEATURE_BUDGET = 1 << 24  # floats
_SEEDING_ROWS, _SEED_TRIALS, _LLOYD_STEPS = 2500, 8, 6


def row_budget(n: int) -> int:
    """How many rows of n channels EM can take in bounded memory."""
    return _FEATURE_BUDGET // ((n + 1) * (n + 2) // 2)


def _plausible(squared_distances: Floats, n: int) -> Mask:
    limit = chdtri(n, _IMPLAUSIBLE)
    if np.mean(squared_distances > limit) > _MAX_TRIMMED:
        limit = np.quantile(squared_distances, 1 - _MAX_TRIMMED)
    return squared_distances <= limit


def fit_gaussian(x: Floats, floor: Floats) -> Mixture:
    """Mean and unbiased covariance of the plausible rows, with `floor` added to each variance."""
    kept = np.abs(x).max(axis=1) < 1e6  # x is standardised; more would swamp float64's digits
    for _ in range(10):
        rows = x if kept.all() or kept.sum() < 2 else x[kept]
        covariance = np.atleast_2d(np.cov(rows, rowvar=False))
        covariance += np.diag(floor + 1e-9 * covariance.diagonal())
        gaussian = Mixture(np.ones(1), rows.mean(axis=0)[None], covariance[None])
        previous = kept
        kept = _plausible(2 * (gaussian.score(x) - gaussian.least_score), gaussian.n)
        if (kept == previous).all():
            break
    return gaussian


def clusters(x: Floats, K: int) -> tuple[Floats, Ints]:
    """k-means centres, the better of two tries, and the nearest one to each row."""
    rows, rng = x[:: 1 + len(x) // _SEEDING_ROWS], np.random.default_rng(0)
    tries = _k_means(rows, K, rng), _k_means(rows, K, rng)
    centres = min(tries, key=lambda own: ((rows - own[_nearest(rows, own)]) ** 2).sum())
    return centres, _nearest(x, centres)


def _k_means(rows: Floats, K: int, rng: np.random.Generator) -> Floats:
    """From greedy k-means++ seeds. scikit-learn's spends more on its checks than on so few rows."""
    squares = np.einsum("rj,rj->r", rows, rows)
    centres, distances = list[Floats](), np.full(len(rows), 4 * squares.max() + 1)
    while len(centres) < K and distances.max() > 1e-12 * squares.max():
        draws = np.searchsorted(distances.cumsum(), rng.random(_SEED_TRIALS) * distances.sum())
        trials = draws.clip(max=len(rows) - 1)
        after = (squares[trials, None] + squares - 2 * rows[trials] @ rows.T).clip(0, distances)
        best = after.sum(axis=1).argmin()
        centres, distances = [*centres, rows[trials[best]]], after[best]
    means = np.array(centres)
    for _ in range(_LLOYD_STEPS):
        members = _nearest(rows, means) == np.arange(len(means))[:, None]
        members = members[members.any(axis=1)].astype(float)
        means = members @ rows / members.sum(axis=1, keepdims=True)
    return means


def _nearest(x: Floats, centres: Floats) -> Ints:
    return (x @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)


def fit_mixture(
    x: Floats, K: int, floor: Floats, start: Mixture | None = None, steps: int = _MAX_ITERATIONS
) -> Mixture:
    """At most K components: one that is left with too few rows is dropped."""
    if K == 1:
        return fit_gaussian(x, floor)
    n = x.shape[1]
    i, j = np.tril_indices(n + 1)
    augmented = np.vstack([np.ones(len(x)), x.T])
    features = np.empty((len(i), len(x)))
    for row, a, b in zip(features, i, j, strict=True):
        np.multiply(augmented[a], augmented[b], out=row)

    def maximise(responsibility: Floats) -> Mixture:
        sums = responsibility @ features.T
        sums = sums[sums[:, 0] >= min(n + 2, sums[:, 0].max())]
        moments = np.empty((len(sums), n + 1, n + 1))
        moments[:, i, j] = moments[:, j, i] = sums
        counts = moments[:, :1, :1]
        means = moments[:, 1:, :1] / counts
        scatter = moments[:, 1:, 1:] - counts * means @ means.mT
        # A few rows' worth of the pooled covariance keeps a small component from overfitting.
        prior_rows, pooled = n + 2, scatter.sum(axis=0) / counts.sum()
        covariances = (scatter + prior_rows * pooled) / (counts + prior_rows)
        rounding = 1e-12 * (moments[:, 1:, 1:] / counts) * np.eye(n)
        covariances += np.diag(floor) + rounding
        return Mixture(counts.ravel() / counts.sum(), means[:, :, 0], covariances)

    def expect(mixture: Mixture) -> tuple[Floats, float]:
        W = mixture.whiteners
        shift = np.concatenate([-W @ mixture.means[:, :, None], W], 2)
        quadratics = (shift.mT @ shift)[:, i, j] * np.where(i == j, 0.5, 1)
        # The trace is what dithering by the floor would cost, so collapsing gains nothing.
        costs = mixture.costs + mixture.precisions.diagonal(axis1=1, axis2=2) @ floor / 2
        terms = quadratics @ features
        kept = _plausible(2 * terms.min(axis=0), n)
        terms += costs[:, None]
        least = terms.min(axis=0)
        shares = np.subtract(
            least, terms, out=np.empty(terms.shape, np.float32), casting="same_kind"
        )
        np.exp(np.maximum(shares, -60, out=shares), out=shares)  # denormal results are slow
        totals = shares.sum(axis=0)
        np.multiply(shares, kept / totals, out=terms)
        return terms, float((least - np.log(totals))[kept].mean())

    mixture = start or maximise((clusters(x, K)[1] == np.arange(K)[:, None]).astype(float))
    previous = np.inf
    for _ in range(steps):
        responsibility, loss = expect(mixture)
        mixture = maximise(responsibility)
        if abs(previous - loss) < _TOLERANCE:
            break
        previous = loss
    return mixture


def fit_parzen(x: Floats, K: int, bandwidth: float, floor: Floats) -> Mixture:
    """Parzen windows reduced to K: a spherical kernel on each k-means centre, by its share."""
    centres, nearest = clusters(x, K)
    weights = np.bincount(nearest, minlength=len(centres)) / len(x)
    kernel = np.diag(bandwidth**2 * (x.std(axis=0) > 0) + floor)
    used = weights > 0
    return Mixture(weights[used], centres[used], np.tile(kernel, (used.sum(), 1, 1)))
