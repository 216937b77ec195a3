import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from edge_mevt.stats.gaps import filled, marginal_score
from edge_mevt.stats.mixture import Mixture

RNG = np.random.default_rng(0)
ROOTS = RNG.normal(size=(2, 5, 5))
MIXTURE = Mixture(np.array([0.3, 0.7]), RNG.normal(size=(2, 5)), ROOTS @ ROOTS.mT + np.eye(5))


def marginal_terms(x):
    known = ~np.isnan(x)
    parts = zip(MIXTURE.weights, MIXTURE.means, MIXTURE.covariances, strict=True)
    return np.array(
        [
            np.log(w) + stats.multivariate_normal(m[known], c[known][:, known]).logpdf(x[known])
            for w, m, c in parts
        ]
    )


def test_the_score_is_that_of_the_readings_alone():
    x = MIXTURE.sample(200, RNG)
    x[:, 1:][RNG.random((200, 4)) < 0.5] = np.nan
    expected = [-special.logsumexp(marginal_terms(row)) for row in x]
    assert_allclose(marginal_score(MIXTURE, x), expected, rtol=1e-6)


@pytest.mark.parametrize("missing", [[1], [1, 3], [1, 2, 4], [0, 1, 2, 3]])
def test_gaps_are_drawn_from_the_conditional_law(missing):
    x = np.array([2.0, 1, -3, 0.5, 4])
    x[missing] = np.nan
    known, draws = ~np.isnan(x), filled(MIXTURE, np.tile(x, (5000, 1)), np.random.default_rng(1))
    laws = []
    for mean, covariance in zip(MIXTURE.means, MIXTURE.covariances, strict=True):
        slopes = np.linalg.solve(covariance[known][:, known], covariance[known, 1])
        spread = np.sqrt(covariance[1, 1] - slopes @ covariance[known, 1])
        laws.append(stats.norm(mean[1] + slopes @ (x - mean)[known], spread))
    shares = special.softmax(marginal_terms(x))
    assert (draws[:, known] == x[known]).all()
    assert stats.kstest(draws[:, 1], lambda t: shares @ [law.cdf(t) for law in laws]).pvalue > 0.01
