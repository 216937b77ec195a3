"""The tail laws that follow from a density alone, for independent frames."""

import numpy as np

from edge_mevt.errors import EdgeMevtError
from edge_mevt.model.settings import ONE_GAUSSIAN_TAILS, Settings
from edge_mevt.stats import published
from edge_mevt.stats.exact import Law, frame_law, window_law
from edge_mevt.stats.mixture import Mixture

_EXTREMA, _DRAWS = 20_000, 3_000_000


def theoretical_law(mixture: Mixture, settings: Settings, frames: int | None) -> Law:
    """p of a window's score, as the kernel counts it: from the mixture's least.

    `frames` is how many the mixture was fitted to. It is in standardised units, as Psi needs.
    """
    tail, n, m, rank = settings.tail, mixture.n, settings.window, settings.rank
    least = mixture.least_score
    if tail in ONE_GAUSSIAN_TAILS and mixture.K > 1:
        raise EdgeMevtError(f"the {tail} tail is for one Gaussian, not {mixture.K} components")
    if tail == "weibull":
        return published.Weibull.closed_form(n, m).survival
    if tail == "gumbel":
        return lambda s: published.classical_gumbel(m).survival(np.sqrt(2 * s))
    if tail == "psi-gumbel":
        count = int(np.clip(_DRAWS // m, 200, _EXTREMA))
        extrema = published.sample_extrema(mixture, m, count, np.random.default_rng(0), rank)
        radii = published.psi(mixture.score(extrema), n)
        if np.mean(radii == 0) > 0.5:
            raise EdgeMevtError("this density is too concentrated for Psi, which is 0: use exact")
        gumbel = published.fitted_gumbel(radii)
        return lambda s: gumbel.survival(published.psi(s + least, n))
    if tail in ("exact", "single-frame"):
        G = frame_law(mixture)
        return window_law(lambda s: G(s + least), *((m, rank) if tail == "exact" else (1, 1)))
    if frames is None:
        raise EdgeMevtError(f"the {tail} tail needs data: use fit, or tail='exact'")
    return window_law(lambda s: published.hotelling_survival(2 * s, n, frames), m, rank)
