"""tail="exact", read through the kernel's table, against references that share no code with it."""

import time
from collections.abc import Iterator

import numpy as np

from benchmarks.tables import print_table
from edge_mevt import NoveltyDetector
from edge_mevt.arrays import Floats
from tests.references.exact_law import LAYOUTS, random_mixture, worst_errors

SHAPES = [(1, 2), (1, 15), (2, 3), (3, 8), (4, 5), (6, 15), (9, 2), (12, 6), (16, 3), (16, 15)]


def _rows() -> Iterator[list[object]]:
    def row(n: object, K: int, errors: list[Floats]) -> list[object]:
        return [n, K, *(f"{error:.2%}" for error in np.max(errors, axis=0))]

    yield row("1 to 16", 1, [worst_errors(random_mixture(n, 1, "unequal")) for n in range(1, 17)])
    for n, K in SHAPES:
        yield row(n, K, [worst_errors(random_mixture(n, K, layout)) for layout in LAYOUTS])


def _build_seconds(layout: str) -> float:
    mixture, start = random_mixture(6, 15, layout), time.process_time()
    NoveltyDetector.from_mixture(*mixture)
    return time.process_time() - start


def main() -> None:
    header = ["n", "K", "p, ranks 1 to 3", "G, ranks 5 to 30", "Reference's standard error"]
    print_table("Worst error from p = 0.5 to 1e-9", header, _rows())
    seconds = [[_build_seconds(layout) for layout in LAYOUTS]]
    print_table("CPU seconds to build the n = 6, K = 15 model", list(LAYOUTS), seconds)


if __name__ == "__main__":
    main()
