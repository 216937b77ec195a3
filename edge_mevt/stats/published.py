"""The published methods, as published.

Equation numbers are those of Clifton, Hugueny and Tarassenko, "Novelty Detection with
Multivariate Extreme Value Statistics". There, y is a
density value f(x), and C = (2 pi)^(n/2) |covariance|^(1/2) is one over a Gaussian's peak.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from edge_mevt.arrays import Floats
from edge_mevt.stats.mixture import Mixture


class Gumbel(NamedTuple):
    location: float
    scale: float

    def survival(self, x: Floats) -> Floats:
        """One minus Eq. 2."""
        return -np.expm1(-np.exp(np.minimum((self.location - x) / self.scale, 50)))


def classical_gumbel(m: int) -> Gumbel:
    """The law that classical theory gives the largest of m standard normal values (Eq. 5)."""
    root = math.sqrt(2 * math.log(m))
    return Gumbel(root - (math.log(math.log(m)) + math.log(4 * math.pi)) / (2 * root), 1 / root)


def fitted_gumbel(extrema: Floats) -> Gumbel:
    """By maximum likelihood."""
    return Gumbel(*stats.gumbel_r.fit(extrema))


def nearest_component(mixture: Mixture, x: Floats, m: int) -> Floats:
    """p of each row as the extreme of m, judged by its nearest component alone (section 4.2).

    It is not a function of the density, so it cannot fill the kernel's table.
    """
    return classical_gumbel(m).survival(np.sqrt(mixture.squared_distances(x).min(axis=0)))


def psi(score: Floats, n: int) -> Floats:
    """The radius at which a standard Gaussian would have this -ln density (Eq. 10)."""
    return np.sqrt(np.maximum(2 * score - n * math.log(2 * math.pi), 0))


def sample_extrema(
    mixture: Mixture, m: int, count: int, rng: np.random.Generator, rank: int = 1
) -> Floats:
    """`count` times, the rank-th least probable of m draws (Definition 1), a row each."""
    extrema = []
    for sets in np.array_split(np.arange(count), min(count, 1 + count * m // 200_000)):
        x = mixture.sample(len(sets) * m, rng)
        place = np.argpartition(mixture.score(x).reshape(-1, m), m - rank)[:, m - rank]
        extrema.append(x[m * np.arange(len(sets)) + place])
    return np.concatenate(extrema)


def _solid_angle_by_volume(n: int, C: float) -> float:
    """The paper's Omega_n |covariance|^(1/2)."""
    return 2 * C / (2 ** (n / 2) * math.gamma(n / 2))


def g(y: Floats, n: int, C: float) -> Floats:
    """The density of a Gaussian's density values (Eq. 20, whose exponent is (n - 2) / 2)."""
    return _solid_angle_by_volume(n, C) * (-2 * np.log(C * y)) ** ((n - 2) / 2)


def G(y: Floats, n: int, C: float) -> Floats:
    """The probability of a density value below y (Eqs. 21 to 25)."""
    squared_radius = -2 * np.log(C * y)
    total = special.erfc(np.sqrt(squared_radius / 2)) if n % 2 else np.zeros_like(y)
    A = _solid_angle_by_volume(n, C)
    for power in range(n - 2, -1, -2):  # integration by parts, which Eqs. 24 and 25 write out
        total = total + y * A * squared_radius ** (power / 2)
        A *= power
    return total


class Weibull(NamedTuple):
    """The law of the least of m density values (Eq. 30). Its scale is c_m = exp(-depth) / C."""

    depth: float
    alpha: float

    @classmethod
    def closed_form(cls, n: int, m: int) -> "Weibull":
        """Eqs. 28 and 29. Neither depends on C, once y is measured in units of 1 / C."""
        depth = float(special.chdtri(n, 1 / m)) / 2  # G is a chi-squared tail
        c = np.array(math.exp(-depth))
        return cls(depth, float(c * g(c, n, 1) / G(c, n, 1)))

    def survival(self, half_squared_distance: Floats) -> Floats:
        """G_n^e, or one minus Eq. 32: a Gumbel law in M^2 / 2."""
        return Gumbel(self.depth, 1 / self.alpha).survival(half_squared_distance)


def z1(squared_distance: Floats, n: int, m: int) -> Floats:
    """The novelty of the extreme of m frames, from its squared Mahalanobis distance (Eq. 33)."""
    law = Weibull.closed_form(n, m)
    depth = law.alpha * (squared_distance / 2 - law.depth)  # the limit, where p would underflow
    return np.where(depth > 30, depth, -np.log(law.survival(squared_distance / 2).clip(1e-300)))


def z2(squared_distance: Floats, n: int = 2) -> Floats:
    """The novelty of one frame alone. For two channels it is M^2 / 2 (Eq. 35)."""
    return squared_distance / 2 if n == 2 else -stats.chi2.logsf(squared_distance, n)


def hotelling_survival(t_squared: Floats, n: int, N: int) -> Floats:
    """p of a new frame's T^2, with the mean and unbiased covariance taken from N frames."""
    return special.fdtrc(n, N - n, t_squared * (N - n) * N / (n * (N - 1) * (N + 1)))


def anomaly_score(x: Floats, training: Floats) -> Floats:
    """Hotelling's a(x) as tutorials give it: the squared distance, dividing the scatter by N."""
    covariance = np.atleast_2d(np.cov(training, rowvar=False, bias=True))
    gaussian = Mixture(np.ones(1), training.mean(axis=0)[None], covariance[None])
    return gaussian.squared_distances(np.atleast_2d(x))[0]
