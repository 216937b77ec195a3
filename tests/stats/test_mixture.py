import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from edge_mevt import EdgeMevtError
from edge_mevt.stats.mixture import Mixture

PARTS = [0.3, 0.7], [[0, 0], [10, -4]], [[[1, 0.8], [0.8, 1]], [[4, -1], [-1, 2]]]
MIXTURE = Mixture.checked(*PARTS)
X = np.array([[0, 0], [5, -2], [9, -3], [1e3, 1e3]], float)


def test_score_is_minus_the_log_density():
    terms = [
        np.log(w) + stats.multivariate_normal.logpdf(X, *g) for w, *g in zip(*PARTS, strict=True)
    ]
    assert_allclose(MIXTURE.score(X), -special.logsumexp(terms, axis=0))


def test_padding_keeps_the_density():
    assert MIXTURE.padded(5).K == 5
    assert_allclose(MIXTURE.padded(5).score(X), MIXTURE.score(X))


def test_a_change_of_units_shifts_the_score_by_its_jacobian():
    centre, scale = np.array([3.0, -1]), np.array([2.0, 5])
    moved = MIXTURE.transformed(centre, scale).score((X - centre) * scale)
    assert_allclose(moved, MIXTURE.score(X) + np.log(10))


def test_samples_have_the_stated_moments():
    x = MIXTURE.sample(100_000, np.random.default_rng(0))
    assert_allclose([x.mean(axis=0), x.std(axis=0)], MIXTURE.moments(), rtol=0.01)


@pytest.mark.parametrize(
    ("parts", "complaint"),
    [
        (([1], [0], [[1]]), "shapes"),
        (([1], [[np.nan]], [[[1]]]), "finite"),
        (([0.5], [[0]], [[[1]]]), "sum to 1"),
        (([1], [[0, 0]], [[[1, 2], [2, 1]]]), "positive definite"),
        (([1], [[0, 0]], [[[1, 0.5], [0, 1]]]), "symmetric"),
    ],
)
def test_arrays_that_are_no_mixture_are_refused(parts, complaint):
    with pytest.raises(EdgeMevtError, match=complaint):
        Mixture.checked(*parts)
