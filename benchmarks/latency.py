"""The time of one push through the C ABI, on simulated frames. Needs a C compiler, and no peer."""

from collections.abc import Iterator

import numpy as np

from benchmarks import shapes
from benchmarks.tables import print_table
from benchmarks.timing import our_c
from edge_mevt import NoveltyDetector, PeakDetector
from edge_mevt.arrays import Floats
from edge_mevt.estimator import Detector

_FRAMES = 100_000


def cases() -> Iterator[tuple[str, Detector, Floats]]:
    for n, K in [(2, 1), (6, 15), (8, 8), (52, 1)]:
        mixture = shapes.random_mixture(n, K)
        detector, x = shapes.default_detector(mixture), shapes.frames(mixture, _FRAMES)
        yield f"Default, n={n}, K={K}", detector, x
        if (n, K) == (6, 15):
            yield "Default, n=6, K=15, alarming", detector, x + 30
    for n, K in [(2, 1), (6, 1), (13, 1), (52, 1), (6, 5), (6, 15), (6, 40), (8, 8)]:
        mixture = shapes.random_mixture(n, K)
        yield f"n={n}, K={K}", shapes.detector(mixture), shapes.frames(mixture, _FRAMES)
    mixture = shapes.random_mixture(6, 15)
    x = shapes.frames(mixture, _FRAMES)
    for window, rank in [(65_535, 1), (30, 15), (1000, 500), (65_535, 100)]:
        detector = shapes.detector(mixture, window=window, rank=rank)
        yield f"n=6, K=15, window {window:,}, rank {rank}", detector, x
    detector = shapes.detector(mixture)
    yield "n=6, K=15, alarming", detector, x + 30
    yield "n=6, K=15, one channel missing", detector, np.where(np.arange(6) == 2, np.nan, x)
    yield "Gaussian learner, n=6, learning", NoveltyDetector.blank(6, learn=_FRAMES), x
    yield "Peak detector, n=6, learning", PeakDetector.blank(6, learn=_FRAMES), x


def row(name: str, detector: Detector, frames: Floats) -> list[object]:
    times = our_c(detector.model, frames)
    return [
        name,
        float(times[0]),
        *np.percentile(times[2:] - times[1], [50, 99, 99.9, 100]).tolist(),
    ]


def main() -> None:
    header = ["Nanoseconds", "back to back", "p50", "p99", "p99.9", "max"]
    print_table(
        "One push from C; window 30 and rank 1 unless said", header, (row(*c) for c in cases())
    )


if __name__ == "__main__":
    main()
