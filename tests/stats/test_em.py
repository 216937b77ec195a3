import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.mixture import GaussianMixture

from edge_mevt.stats import em

NO_FLOOR = np.zeros(2)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def blobs(rng, count=3000):
    centres = np.array([[0, 0], [4, 1], [-2, 6]])
    which = rng.choice(3, count, p=[0.5, 0.3, 0.2])
    return centres[which] + rng.standard_normal((count, 2)) * np.array([1, 0.5, 1.5])[which, None]


def test_one_gaussian_is_the_sample_moments_without_the_artefacts(rng):
    clean = rng.standard_normal((1000, 2))
    gaussian = em.fit_gaussian(np.vstack([clean, np.full((3, 2), 500)]), NO_FLOOR)
    assert_allclose(gaussian.means[0], clean.mean(axis=0))
    assert_allclose(gaussian.covariances[0], np.cov(clean.T), rtol=1e-6)


def test_heldout_likelihood_matches_scikit_learn(rng):
    training, test = blobs(rng), blobs(rng)
    reference = -GaussianMixture(3, random_state=0).fit(training).score(test)
    assert em.fit_mixture(training, 3, NO_FLOOR).score(test).mean() < reference + 0.01


def test_components_do_not_collapse_on_quantised_readings(rng):
    mixture = em.fit_mixture(rng.normal(0, 0.7, (3000, 2)).round(), 8, np.full(2, 1 / 12))
    assert mixture.covariances.diagonal(axis1=1, axis2=2).min() >= 1 / 12


def test_parzen_kernels_share_a_width_and_keep_the_mean(rng):
    x = blobs(rng)
    parzen = em.fit_parzen(x, 20, 0.5, NO_FLOOR)
    assert_allclose(parzen.covariances, np.tile(0.25 * np.eye(2), (20, 1, 1)))
    assert_allclose(parzen.moments()[0], x.mean(axis=0), atol=0.05)
