"""Simulated mixtures of a given shape, as our detector and as scikit-learn's model."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.mixture import GaussianMixture

from edge_mevt import NoveltyDetector
from edge_mevt.arrays import Floats
from edge_mevt.stats.mixture import Mixture

HEADLINE = [(2, 1), (6, 15), (8, 8)]  # channels, components


def random_mixture(n: int, K: int, seed: int = 0) -> Mixture:
    rng = np.random.default_rng(seed)
    roots = rng.normal(size=(K, n, n)) / np.sqrt(n)
    weights, means = rng.dirichlet(np.full(K, 5.0)), 2 * rng.normal(size=(K, n))
    return Mixture(weights, means, roots @ roots.mT + 0.3 * np.eye(n))


def frames(mixture: Mixture, count: int) -> Floats:
    return mixture.sample(count, np.random.default_rng(1)).astype(np.float32)


def detector(mixture: Mixture, **settings: Any) -> NoveltyDetector:
    """The paper's, which has the density alone."""
    return NoveltyDetector.from_mixture(
        mixture.weights, mixture.means, mixture.covariances, **settings
    )


def default_detector(mixture: Mixture) -> NoveltyDetector:
    """What `fit` gives, with its bank of tests, held to the mixture's number of components."""
    return NoveltyDetector(components=mixture.K).fit(
        mixture.sample(20_000, np.random.default_rng(2))
    )


Maker = Callable[[Mixture], NoveltyDetector]
MAKERS: dict[str, Maker] = {"default": default_detector, "paper's": detector}


def sklearn_model(mixture: Mixture) -> GaussianMixture:
    """In float32, which is its faster."""
    model = GaussianMixture(mixture.K)
    arrays = (mixture.weights, mixture.means, mixture.covariances, mixture.whiteners.mT)
    model.weights_, model.means_, model.covariances_, model.precisions_cholesky_ = (
        np.ascontiguousarray(array, np.float32) for array in arrays
    )
    model.n_features_in_ = mixture.n
    return model


def emlearn_header(mixture: Mixture, path: str) -> str:
    """Writes emlearn's C for the mixture, and returns its include folder."""
    with np.errstate():  # importing it changes numpy's error handling
        import emlearn

        emlearn.convert(sklearn_model(mixture)).save(file=path, name="gmm")
    return str(emlearn.includedir)
