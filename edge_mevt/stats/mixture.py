"""A Gaussian mixture with full covariances."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from edge_mevt.arrays import Floats, Mask
from edge_mevt.errors import EdgeMevtError

_CHUNK = 1 << 18  # floats in a temporary array, so that it stays in cache


@dataclass(frozen=True, eq=False)
class Mixture:
    weights: Floats  # (K,)
    means: Floats  # (K, n)
    covariances: Floats  # (K, n, n)

    @classmethod
    def checked(cls, weights: ArrayLike, means: ArrayLike, covariances: ArrayLike) -> "Mixture":
        """A mixture from a caller's arrays, refused if they do not describe one."""
        w, mu, sigma = (np.array(a, dtype=float) for a in (weights, means, covariances))
        if mu.ndim != 2 or w.shape != mu.shape[:1] or sigma.shape != (*mu.shape, mu.shape[1]):
            raise EdgeMevtError(
                "weights, means and covariances must have shapes (K,), (K, n) and (K, n, n), "
                f"not {w.shape}, {mu.shape} and {sigma.shape}"
            )
        if not (mu.size and all(np.isfinite(a).all() for a in (w, mu, sigma))):
            raise EdgeMevtError("weights, means and covariances must be finite and not empty")
        if (w < 0).any() or abs(w.sum() - 1) > 1e-3:
            raise EdgeMevtError(f"weights must be at least 0 and sum to 1, not {w.sum():g}")
        for k, matrix in enumerate(sigma):
            spread = np.sqrt(np.abs(matrix.diagonal())) + np.finfo(float).tiny ** 0.5
            unit = matrix / np.outer(spread, spread)
            if not np.allclose(unit, unit.T, atol=1e-6) or np.linalg.eigvalsh(unit)[0] <= 1e-14:
                raise EdgeMevtError(f"covariance {k} is not symmetric and positive definite")
        return cls(w[w > 0] / w.sum(), mu[w > 0], sigma[w > 0])

    @classmethod
    def standard(cls, n: int) -> "Mixture":
        """n independent standard normal channels."""
        return cls(np.ones(1), np.zeros((1, n)), np.eye(n)[None])

    @property
    def n(self) -> int:
        return self.means.shape[1]

    @property
    def K(self) -> int:
        return len(self.weights)

    @cached_property
    def factors(self) -> Floats:
        """Lower Cholesky factors L."""
        return np.linalg.cholesky(self.covariances)

    @cached_property
    def whiteners(self) -> Floats:
        """Their inverses."""
        return np.tril(np.linalg.inv(self.factors))

    @cached_property
    def precisions(self) -> Floats:
        return self.whiteners.mT @ self.whiteners

    @cached_property
    def costs(self) -> Floats:
        """-ln of each weighted component's density at its mean."""
        half_log_det = np.log(self.factors.diagonal(axis1=1, axis2=2)).sum(axis=1)
        return half_log_det + self.n / 2 * np.log(2 * np.pi) - np.log(self.weights)

    @cached_property
    def least_score(self) -> float:
        """A bound below every score, reached if all the means coincide."""
        return float(-logsumexp(-self.costs))

    def moments(self) -> tuple[Floats, Floats]:
        """Each channel's mean and standard deviation."""
        mean = self.weights @ self.means
        spread = self.covariances.diagonal(axis1=1, axis2=2) + (self.means - mean) ** 2
        return mean, np.sqrt(self.weights @ spread)

    def transformed(self, centre: Floats, scale: Floats) -> "Mixture":
        """The law of (x - centre) * scale."""
        covariances = self.covariances * np.outer(scale, scale)
        return Mixture(self.weights, (self.means - centre) * scale, covariances)

    def marginal(self, channels: Mask) -> "Mixture":
        covariances = self.covariances[:, channels][:, :, channels]
        return Mixture(self.weights, self.means[:, channels], covariances)

    def padded(self, K: int) -> "Mixture":
        """The same density written with K components, by repeating the heaviest."""
        source = np.r_[np.arange(self.K), np.full(K - self.K, self.weights.argmax())]
        weights = self.weights[source] / np.bincount(source)[source]
        return Mixture(weights, self.means[source], self.covariances[source])

    def squared_distances(self, x: Floats) -> Floats:
        """Squared Mahalanobis distances, a row per component."""
        z = (self.whiteners.reshape(-1, self.n) @ x.T).reshape(self.K, self.n, -1)
        z -= self.whiteners @ self.means[:, :, None]
        return np.einsum("kir,kir->kr", z, z)

    def score(self, x: Floats) -> Floats:
        """s = -ln f(x) of each row."""
        scores, step = np.empty(len(x)), max(_CHUNK // self.means.size, 256)
        for start in range(0, len(x), step):
            terms = self.costs[:, None] + self.squared_distances(x[start : start + step]) / 2
            scores[start : start + step] = soft_minimum(terms)
        return scores

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        component = rng.choice(self.K, count, p=self.weights)
        x = rng.standard_normal((count, self.n))
        for k in range(self.K):
            x[component == k] = self.means[k] + x[component == k] @ self.factors[k].T
        return x


def soft_minimum(terms: Floats) -> Floats:
    """-ln sum(exp(-t)) down the first axis. Overwrites `terms` with the unnormalised weights."""
    least = terms.min(axis=0)
    np.subtract(least, terms, out=terms)
    np.maximum(terms, -60, out=terms)  # denormal results are slow
    np.exp(terms, out=terms, dtype=np.float32, casting="same_kind")  # ample, and far quicker
    return least - np.log(terms.sum(axis=0))
