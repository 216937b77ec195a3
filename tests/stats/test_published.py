import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

from edge_mevt.stats import published
from edge_mevt.stats.mixture import Mixture


def standard(n):
    return Mixture(np.ones(1), np.zeros((1, n)), np.eye(n)[None])


def test_classical_gumbel_has_the_published_constants():
    assert_allclose(published.classical_gumbel(100), [2.3663, 0.3295], atol=5e-5)


def test_fitted_gumbel_of_the_radius_matches_figure_5():
    extrema = published.sample_extrema(standard(2), 100, 10_000, np.random.default_rng(0))
    fitted = published.fitted_gumbel(np.linalg.norm(extrema, axis=1))
    assert_allclose(fitted, [3.04, 0.32], atol=0.03)


@pytest.mark.parametrize("rank", [1, 3])
def test_sampled_extrema_are_order_statistics(rank):
    extrema = published.sample_extrema(standard(3), 10, 4000, np.random.default_rng(0), rank)
    G = stats.chi2.sf((extrema**2).sum(axis=1), 3)
    assert stats.kstest(G, stats.beta(rank, 11 - rank).cdf).pvalue > 0.01


@pytest.mark.parametrize("n", range(1, 10))
def test_G_is_a_chi_squared_tail_and_the_integral_of_g(n):
    C, squared = 7.0, np.array([0.1, 2, 9, 60])
    y = np.exp(-squared / 2) / C
    assert_allclose(published.G(y, n, C), stats.chi2.sf(squared, n), rtol=1e-10)
    area = integrate.quad(published.g, y[2], y[1], args=(n, C))[0]
    assert area == pytest.approx(stats.chi2.sf(2, n) - stats.chi2.sf(9, n))


@pytest.mark.parametrize(("n", "alpha"), [(1, 1.1227), (2, 1), (4, 0.8691), (6, 0.7897)])
def test_weibull_shape(n, alpha):
    assert published.Weibull.closed_form(n, 100).alpha == pytest.approx(alpha, abs=5e-5)


def test_z1_of_two_channels_in_closed_form_however_far_out():
    squared = np.array([5.0, 20, 50])
    expected = -np.log(-np.expm1(-30 * np.exp(-squared / 2)))
    assert_allclose(published.z1(squared, 2, 30), expected)
    assert_allclose(published.z1(np.array([1e6]), 2, 30), 5e5 - np.log(30))


def test_z2_is_the_surprise_of_one_frame():
    assert published.z2(np.array(9.0)) == 4.5
    assert published.z2(np.array(9.0), 1) == pytest.approx(-np.log(2 * stats.norm.sf(3)))


def test_psi_recovers_the_radius_and_is_zero_above_the_standard_peak():
    x = np.random.default_rng(0).standard_normal((20, 4))
    scores = -stats.multivariate_normal(np.zeros(4)).logpdf(x)
    assert_allclose(published.psi(scores, 4), np.linalg.norm(x, axis=1))
    assert published.psi(np.array(1.0), 4) == 0


def test_nearest_component_goes_by_mahalanobis_distance():
    mixture = Mixture.checked([0.5, 0.5], [[0], [10]], [[[1]], [[4]]])
    p = published.nearest_component(mixture, np.array([[4.0]]), 100)
    assert_allclose(p, stats.gumbel_r.sf(3, 2.3663, 0.3295), rtol=1e-3)


def test_hotelling_law_is_uniform_for_new_frames():
    x = np.random.default_rng(0).standard_normal((4000, 9, 3))
    training, d = x[:, 1:], x[:, 0] - x[:, 1:].mean(axis=1)
    t_squared = [v @ np.linalg.solve(np.cov(t.T), v) for t, v in zip(training, d, strict=True)]
    p = published.hotelling_survival(np.array(t_squared), 3, 8)
    assert stats.kstest(p, "uniform").pvalue > 0.01


def test_anomaly_score_matches_the_tutorial():
    root = np.linalg.cholesky([[0.929, 0.937], [0.937, 4.005]])
    training = np.array([13.969, 9.853]) + np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]]) @ root.T
    scores = published.anomaly_score(np.array([[14, 10], [12, 10]]), training)
    assert_allclose(scores, [0.0054, 5.66], rtol=0.01)
