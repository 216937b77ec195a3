"""Rows with gaps under a mixture: how likely their readings are, and draws for what they lack.

A row costs a factorisation for each component: of the covariance of its readings or of the
precision of its gaps, whichever is the smaller. Rows run along the last axis, to be done at once.
"""

from collections.abc import Iterator

import numpy as np

from edge_mevt.arrays import Floats, Ints
from edge_mevt.stats.mixture import Mixture, soft_minimum

_CHUNK = 1 << 18  # floats in a temporary array, so that it stays in cache


def marginal_score(mixture: Mixture, x: Floats) -> Floats:
    """-ln density of each row's readings alone."""
    whole = ~np.isnan(x).any(axis=1)
    scores = np.empty(len(x))
    scores[whole] = mixture.score(x[whole])
    for rows, alike in _by_count(x):
        scores[rows] = soft_minimum(alike.terms(mixture))
    return scores


def filled(mixture: Mixture, x: Floats, rng: np.random.Generator) -> Floats:
    """x with each NaN drawn from its law given the rest of its row."""
    result = x.copy()
    for rows, alike in _by_count(x):
        chosen = np.zeros(len(rows), int)
        if mixture.K > 1:  # with Gumbel noise, the least is a draw from the posterior
            chosen = (alike.terms(mixture) - rng.gumbel(size=(mixture.K, len(rows)))).argmin(axis=0)
        result[rows] = alike.filled(mixture, chosen, rng)
    return result


def _by_count(x: Floats) -> Iterator[tuple[Ints, "_Alike"]]:
    gaps, n = np.isnan(x).sum(axis=1), x.shape[1]
    for count in np.unique(gaps[gaps > 0]):
        rows = np.flatnonzero(gaps == count)
        for part in np.array_split(
            rows, 1 + len(rows) * max(min(count, n - count) ** 2, n) // _CHUNK
        ):
            yield part, _Alike(x[part])


class _Alike:
    """Rows that all lack the same number of channels."""

    def __init__(self, x: Floats) -> None:
        self._x, self._gap = x, np.isnan(x)
        self._by_gaps = 2 * self._gap[0].sum() <= x.shape[1]
        fewer = self._gap if self._by_gaps else ~self._gap
        self._channels = np.nonzero(fewer)[1].reshape(len(x), -1).T  # a column to a row of x
        codes = fewer @ (np.uint64(1) << np.arange(x.shape[1], dtype=np.uint64))
        _, self._examples, self._pattern = np.unique(codes, return_index=True, return_inverse=True)

    def terms(self, mixture: Mixture) -> Floats:
        """-ln of each weighted component's marginal density, a row to a component."""
        terms, own = np.empty((mixture.K, len(self._x))), self._channels[:, self._examples]
        cells, constant = own[:, None] * mixture.n + own, len(own) * np.log(2 * np.pi) / 2
        for k, matrix in enumerate(self._matrices(mixture)):
            factors = _cholesky(matrix.take(cells))
            half_log_det = np.log(factors.diagonal()).sum(axis=1)[self._pattern]
            d = np.where(self._gap, 0, self._x - mixture.means[k])
            pull = d @ matrix if self._by_gaps else d
            z = _forward(factors.take(self._pattern, axis=2), self._fewer_of(pull))
            if self._by_gaps:
                distances = (d * pull).sum(axis=1) - (z * z).sum(axis=0)
                terms[k] = mixture.costs[k] - constant + half_log_det + distances / 2
            else:
                cost = constant - np.log(mixture.weights[k])
                terms[k] = cost + half_log_det + (z * z).sum(axis=0) / 2
        return terms

    def filled(self, mixture: Mixture, chosen: Ints, rng: np.random.Generator) -> Floats:
        """A draw from each row's component, moved to agree with the row's readings (Matheron)."""
        matrices, own = self._matrices(mixture), self._channels
        draw = mixture.means[chosen] + _each(
            mixture.factors, chosen, rng.standard_normal(self._x.shape)
        )
        miss = np.where(self._gap, 0, self._x - draw)
        factors = _cholesky(matrices[chosen, own[:, None], own])
        z = _forward(
            factors, self._fewer_of(-_each(matrices, chosen, miss) if self._by_gaps else miss)
        )
        solved = np.zeros(miss.shape)
        np.put_along_axis(
            solved.T, own, _forward(factors[::-1, ::-1].swapaxes(0, 1), z[::-1])[::-1], 0
        )
        shift = solved if self._by_gaps else _each(matrices, chosen, solved)
        return np.where(self._gap, draw + shift, self._x)

    def _matrices(self, mixture: Mixture) -> Floats:
        return mixture.precisions if self._by_gaps else mixture.covariances

    def _fewer_of(self, values: Floats) -> Floats:
        return np.take_along_axis(values.T, self._channels, axis=0)


def _each(matrices: Floats, chosen: Ints, vectors: Floats) -> Floats:
    """Each row times its own matrix."""
    products = np.empty(vectors.shape)
    for k, matrix in enumerate(matrices):
        products[chosen == k] = vectors[chosen == k] @ matrix.T
    return products


def _cholesky(A: Floats) -> Floats:
    """In place. What is above the diagonals is left as it was."""
    for j in range(len(A)):
        least = 1e-15 * A[j, j]
        A[j:, j] -= np.einsum("ikr,kr->ir", A[j:, :j], A[j, :j])
        A[j, j] = np.maximum(A[j, j], least)
        A[j:, j] /= np.sqrt(A[j, j])
    return A


def _forward(L: Floats, b: Floats) -> Floats:
    """Solves L z = b."""
    z = np.empty(b.shape)
    for i in range(len(b)):
        z[i] = (b[i] - np.einsum("kr,kr->r", L[i, :i], z[:i])) / L[i, i]
    return z
