"""The true law of a window's score, for independent frames from any Gaussian mixture."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy import special, stats

from edge_mevt.arrays import Floats
from edge_mevt.stats.mixture import Mixture, soft_minimum

# A law gives, for each score, the probability of one at least as large.
Law: TypeAlias = Callable[[Floats], Floats]

_RADII = 36
_BINS = 1 << 13
_DIRECTIONS = 256  # per component and round
_TOLERANCE = 0.003  # standard error of ln G at which to stop
_MIN_ROUNDS = 6
_BUDGET = 4e8  # component terms evaluated, at which to stop regardless
_CUT_OFF, _TRUSTED = 1e-20, 1e-17  # mass beyond the rays' ends; the least G that this leaves exact


def window_law(frame_law: Law, window: int, rank: int = 1) -> Law:
    """The rank-th most extreme of `window` independent frames: p = I_G(k, m - k + 1)."""
    return lambda s: special.betainc(rank, window - rank + 1, frame_law(s))


def frame_law(mixture: Mixture) -> Law:
    """G(s), the probability that one frame scores at least s."""
    if mixture.K == 1:
        return lambda s: special.chdtrc(mixture.n, 2 * np.maximum(s - mixture.least_score, 0))
    levels, log_G = _along_rays(mixture)
    slope = np.diff(np.interp([levels[-1] - 3, levels[-1]], levels, log_G))[0] / 3
    return lambda s: np.exp(np.interp(s, levels, log_G) + slope * np.maximum(s - levels[-1], 0))


def _along_rays(mixture: Mixture) -> tuple[Floats, Floats]:
    """ln G on a grid of scores, by integrating along rays from each component's mean.

    On the ray mean + r L u the radius r has a chi law, so evenly spaced radii weighted by its
    density reach 1e-17 as easily as 0.5. Directions u and the radii's offset come from a
    scrambled Sobol sequence; independent rounds of them give the error.
    """
    n, K, rng = mixture.n, mixture.K, np.random.default_rng(0)
    chi = stats.chi(n)
    first, last = chi.ppf(1e-9), chi.isf(_CUT_OFF)
    span = mixture.costs.max() - mixture.least_score + last**2 / 2
    bins = _BINS * (8 if n == 1 else 1)  # one channel's G has a cusp at each peak of the density
    levels = mixture.least_score + span * np.linspace(0, 1, bins + 1) ** 2

    def one_round() -> Floats:
        points = stats.qmc.Sobol(n + 1, rng=rng).random(_DIRECTIONS)
        u = special.ndtri(points[:, 1:].clip(1e-12, 1 - 1e-12))
        u /= np.linalg.norm(u, axis=1, keepdims=True)
        r = first + (last - first) / _RADII * (np.arange(_RADII)[:, None] + points[:, 0])
        density, mass = chi.pdf(r).ravel(), np.zeros(bins + 1)
        for k in range(K):
            excess = _scores_on_rays(mixture, k, u, r).ravel().clip(0, span)
            places = (np.sqrt(excess / span) * bins).astype(np.intp)
            mass += mixture.weights[k] * np.bincount(places, density, bins + 1)
        beyond = np.cumsum(mass[::-1])[::-1]
        return beyond / beyond[0]  # mass.sum() rounds differently, and G must not pass 1

    rounds = [one_round() for _ in range(_MIN_ROUNDS)]
    while len(rounds) < min(_BUDGET / (_DIRECTIONS * _RADII * K * K), 512):
        G = np.mean(rounds, axis=0)
        used = G > 1e-12
        error = np.std(rounds, axis=0, ddof=1)[used] / G[used] / np.sqrt(len(rounds))
        if np.quantile(error, 0.9) < _TOLERANCE:
            break
        rounds += [one_round() for _ in range(len(rounds) // 3)]
    G = np.mean(rounds, axis=0)
    return levels[G > _TRUSTED], np.log(G[G > _TRUSTED])


def _scores_on_rays(mixture: Mixture, k: int, u: Floats, r: Floats) -> Floats:
    """s - least score, by radius and direction. Each component's term is quadratic in r."""
    offset = mixture.whiteners @ (mixture.means[k] - mixture.means)[:, :, None]
    slope = mixture.whiteners @ mixture.factors[k] @ u.T
    linear, square = (offset * slope).sum(axis=1), (slope**2).sum(axis=1) / 2
    nearest = -linear / (2 * square)
    constant = mixture.costs[:, None] - mixture.least_score + (offset**2).sum(axis=1) / 2
    least = constant + linear * nearest / 2
    # With the square completed nothing large cancels, so the bulk of the work can be float32.
    terms = r.astype(np.float32) - nearest[:, None].astype(np.float32)
    terms *= terms
    terms *= square[:, None].astype(np.float32)
    terms += least[:, None].astype(np.float32)
    return soft_minimum(terms)
