import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from edge_mevt.stats.exact import frame_law, window_law
from edge_mevt.stats.mixture import Mixture
from tests.references.exact_law import random_mixture, worst_errors


def test_window_law_is_a_binomial_tail():
    G = np.array([0.3, 1e-3, 1e-12])
    assert_allclose(window_law(lambda s: s, 30, 3)(G), stats.binom.sf(2, 30, G))


def test_frame_law_matches_quadrature():
    x = np.linspace(-40, 40, 800_001)
    f = 0.7 * stats.norm.pdf(x, -1, 1) + 0.3 * stats.norm.pdf(x, 2, 3)
    levels = np.array([2.0, 4, 8, 16, 28])
    expected = [f[f < np.exp(-level)].sum() * 1e-4 for level in levels]
    mixture = Mixture.checked([0.7, 0.3], [[-1], [2]], [[[1]], [[9]]])
    assert_allclose(frame_law(mixture)(levels), expected, rtol=0.01)


@pytest.mark.parametrize("K", range(2, 8))
def test_frame_law_never_rounds_above_one(K):
    mixture = Mixture(*random_mixture(2, K, "separated"))
    assert frame_law(mixture)(mixture.least_score + np.linspace(0, 1, 50)).max() == 1


@pytest.mark.parametrize(
    ("n", "K", "layout"), [(1, 1, "unequal"), (16, 1, "unequal"), (2, 3, "separated")]
)
def test_the_kernel_reports_the_true_probability(n, K, layout):
    p_error, G_error, _ = worst_errors(random_mixture(n, K, layout), draws=100_000)
    assert p_error < 0.03
    assert G_error < 0.01
