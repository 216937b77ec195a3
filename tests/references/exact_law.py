"""The law of a mixture's scores, by methods that share no code with tail="exact"."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from edge_mevt import NoveltyDetector
from edge_mevt.arrays import Floats

WINDOWS = [(1, 1), (30, 1), (1000, 1), (30, 2), (30, 3), (3, 3)]  # and their ranks; judged on p
HIGH_RANKS = [(30, 5), (30, 15), (30, 30)]  # judged on G
LAYOUTS = {  # how far apart the means are, and the ratio of the widest scale to the narrowest
    "overlapping": (0.7, 1.5),
    "separated": (8.0, 1.5),
    "unequal": (2.0, 20.0),
}
_BATCHES, _DRAWS = 8, 1 << 20


class Gaussians(NamedTuple):
    weights: Floats
    means: Floats
    covariances: Floats

    def score(self, x: Floats) -> Floats:
        """-ln f of each row."""
        terms = np.empty((len(self.weights), len(x)))
        for term, weight, mean, covariance in zip(terms, *self, strict=True):
            z = (x - mean) @ np.linalg.inv(np.linalg.cholesky(covariance)).T
            log_volume = np.linalg.slogdet(2 * np.pi * covariance)[1]
            term[:] = np.log(weight) - (np.einsum("ij,ij->i", z, z) + log_volume) / 2
        top = terms.max(axis=0)
        return -top - np.log(np.exp((terms - top).clip(-60)).sum(axis=0))


def random_mixture(n: int, K: int, layout: str) -> Gaussians:
    rng, (distance, ratio) = np.random.default_rng([n, K]), LAYOUTS[layout]
    roots = rng.standard_normal((K, n, 2 * n + 2)) / np.sqrt(2 * n + 2)
    roots *= np.geomspace(1, ratio, K)[:, None, None] / np.sqrt(ratio)
    means = distance * rng.standard_normal((K, n))
    return Gaussians(rng.dirichlet(np.full(K, 2)), means, roots @ roots.mT)


def probes(mixture: Gaussians) -> Floats:
    """Frames on a line out of each component, with scores from the least to far out."""
    radii = np.geomspace(0.05, 200, 2400 // len(mixture.weights))[:, None, None]
    x = mixture.means + radii * np.linalg.cholesky(mixture.covariances)[:, :, 0]
    return np.concatenate(x).astype(np.float32).astype(float)


def sampled_G(mixture: Gaussians, levels: Floats, draws: int, seed: int) -> Floats:
    """By importance sampling: from each component, with a uniform radius weighted by its law."""
    rng, (K, n) = np.random.default_rng(seed), mixture.means.shape
    chi, order = stats.chi(n), np.argsort(levels)
    reach, mass = chi.isf(1e-17), np.zeros(len(levels) + 1)
    points = stats.qmc.Sobol(n + 1, rng=rng).random_base2(round(np.log2(draws / K)))
    radius, z = reach * points[:, 0], stats.norm.ppf(points[:, 1:].clip(1e-12))
    z *= (radius / np.linalg.norm(z, axis=1))[:, None]
    likelihood = chi.pdf(radius) * reach / len(z)
    for weight, mean, covariance in zip(*mixture, strict=True):
        x = mean + z @ np.linalg.cholesky(covariance).T
        scores = np.concatenate([mixture.score(part) for part in np.array_split(x, 16)])
        mass += weight * np.bincount(np.searchsorted(levels[order], scores), likelihood, len(mass))
    return np.cumsum(mass[::-1])[::-1][1:][np.argsort(order)]


def reference_G(mixture: Gaussians, x: Floats, draws: int = _DRAWS) -> tuple[Floats, Floats]:
    """The chance of a frame less probable than each of x, and its standard error."""
    if len(mixture.weights) == 1:
        squared_distances = 2 * (mixture.score(x) - mixture.score(mixture.means))
        return stats.chi2.sf(squared_distances, x.shape[1]), np.zeros(len(x))
    batches = [sampled_G(mixture, mixture.score(x), draws, seed) for seed in range(_BATCHES)]
    return np.mean(batches, axis=0).clip(0, 1), stats.sem(batches)


def kernel_p(mixture: Gaussians, x: Floats, window: int, rank: int) -> Floats:
    """p of a window filled with each of x."""
    detector = NoveltyDetector.from_mixture(*mixture, window=window, rank=rank)
    novelty = detector.scan(np.repeat(x, window, axis=0)).novelty[window - 1 :: window]
    return np.exp(-novelty.astype(float))


def worst_errors(mixture: Gaussians, draws: int = _DRAWS) -> Floats:
    """Relative errors: of p up to rank 3, of G at higher ranks, and the reference's own of G."""
    x = probes(mixture)
    G, noise = reference_G(mixture, x, draws)
    worst = np.zeros(3)
    for window, rank in WINDOWS + HIGH_RANKS:
        law = stats.beta(rank, window - rank + 1)
        true = law.cdf(G)
        used = np.flatnonzero((true <= 0.5) & (true >= 1e-9))
        p = kernel_p(mixture, x[used], window, rank)
        ratio = p / true[used] if rank <= 3 else law.ppf(p) / G[used]
        worst[int(rank > 3)] = max(worst[int(rank > 3)], np.abs(ratio - 1).max())
        worst[2] = max(worst[2], (noise[used] / G[used]).max())
    return worst
