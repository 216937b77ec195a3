"""A default `fit` beside one default scikit-learn fit, on simulated rows and one thread."""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from benchmarks import shapes
from benchmarks.tables import print_table
from edge_mevt import NoveltyDetector


def measure(ours: bool, rows: int, seed: int) -> list[float]:
    """In a process of its own: seconds, peak megabytes, components, and held-out ln f per frame."""
    for warm in (NoveltyDetector(), GaussianMixture(2)):  # so that neither is timed loading
        warm.fit(np.random.default_rng(0).normal(size=(200, 2)))
    mixture = shapes.random_mixture(6, 15, seed)
    x, unseen = (mixture.sample(count, np.random.default_rng(count)) for count in (rows, 9999))
    with threadpool_limits(1):
        start = time.perf_counter()
        model = NoveltyDetector().fit(x) if ours else GaussianMixture(15, random_state=0).fit(x)
        seconds = time.perf_counter() - start
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    if isinstance(model, NoveltyDetector):
        return [
            seconds,
            megabytes,
            model.model.shape.components,
            float(model.log_density(unseen).mean()),
        ]
    return [seconds, megabytes, 15, float(model.score(unseen))]


def row(rows: int, seed: int) -> list[object]:
    results = []
    for ours in (True, False):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            results.append(pool.submit(measure, ours, rows, seed).result())
    (seconds, memory, K, likelihood), (their_seconds, their_memory, _, theirs) = results
    costs = f"{seconds:.1f} / {their_seconds:.1f}", f"{memory:.0f} / {their_memory:.0f}"
    return [f"{rows:,}", seed, *costs, K, f"{likelihood - theirs:+.3f}"]


def sparse_row(K: int) -> list[object]:
    mixture, results = shapes.random_mixture(19, K), []
    x, unseen = (mixture.sample(count, np.random.default_rng(count)) for count in (20_000, 3000))
    for share in (0, 0.7):
        x[np.random.default_rng(0).random(x.shape) < share] = np.nan
        with threadpool_limits(1):
            start = time.perf_counter()
            detector = NoveltyDetector().fit(x)
        results.append((time.perf_counter() - start, float(detector.log_density(unseen).mean())))
    (whole, likelihood), (sparse, sparse_likelihood) = results
    return [K, whole, sparse, sparse / whole, f"{sparse_likelihood - likelihood:+.1f}"]


def main() -> None:
    header = [
        "Rows",
        "Mixture",
        "Seconds",
        "Peak MB",
        "K chosen",
        "Held-out ln f, ours less theirs",
    ]
    rows = (row(*case) for case in product((10**5, 10**6), range(3)))
    print_table(
        "Fitting 6 channels from 15 components: ours / scikit-learn's with K=15", header, rows
    )
    header = [
        "Components",
        "Complete, s",
        "70% empty, s",
        "Ratio",
        "Held-out ln f, less the complete's",
    ]
    print_table("Fitting 20,000 rows of 19 channels", header, map(sparse_row, (1, 5, 15)))


if __name__ == "__main__":
    main()
