"""Slow, obvious references and small models that several test files use."""

import zlib

import numpy as np
from scipy import special, stats

from edge_mevt import NoveltyDetector, State
from edge_mevt.model.abi import HEADER


def mixture(n, K, seed=0):
    rng = np.random.default_rng(seed)
    roots = rng.normal(size=(K, n, n)) / np.sqrt(n)
    return (
        rng.dirichlet(np.full(K, 5.0)),
        2 * rng.normal(size=(K, n)),
        roots @ roots.mT + 0.3 * np.eye(n),
    )


def draw(parts, count, seed=1):
    rng = np.random.default_rng(seed)
    weights, means, covariances = parts
    k = rng.choice(len(weights), count, p=weights)
    noise = np.linalg.cholesky(covariances)[k] @ rng.normal(size=(count, means.shape[1], 1))
    return (means[k] + noise[:, :, 0]).astype(np.float32)


def log_density(parts, x):
    terms = [
        np.log(w) + stats.multivariate_normal(m, c).logpdf(x)
        for w, m, c in zip(*parts, strict=True)
    ]
    return special.logsumexp(np.reshape(terms, (len(terms), -1)), axis=0)


def standard(n=2, **settings):
    """A detector for n independent standard normal channels."""
    return NoveltyDetector.from_mixture([1], np.zeros((1, n)), np.eye(n)[None], **settings)


def roughen(x, seed=0):
    """With dropouts, a dead stretch, spikes, and huge and infinite values."""
    rng = np.random.default_rng(seed)
    x = np.array(x, np.float32)
    for value in (np.nan, np.nan, np.nan, np.inf, -np.inf, 3e38, -1e20, 1e6, 1e-42):
        rows = rng.integers(len(x), size=1 + len(x) // 400)
        x[rows, rng.integers(x.shape[1], size=len(rows))] = value
    third = len(x) // 3
    x[third : third + 5] = np.nan
    x[2 * third : 2 * third + 140, 0] = np.nan
    return x


def states(verdicts):
    return [str(State(code)) for code in verdicts.state]


def resealed(data, **fields):
    """Model bytes with header fields changed, and a checksum that is right again."""
    data = bytearray(data)
    header = np.frombuffer(data, HEADER, 1)
    for name, value in fields.items():
        header[name] = value
    header["checksum"] = zlib.crc32(data[8 : int(header["size"][0])])
    return bytes(data)
