"""Simulated frames that the tests and the benchmarks share."""

import numpy as np
from scipy import signal

from edge_mevt.arrays import Floats


def noise(count: int, n: int = 2, seed: int = 0, ar1: float = 0.0) -> Floats:
    shocks = np.random.default_rng(seed).normal(size=(count, n))
    shocks[1:] *= np.sqrt(1 - ar1**2)
    return signal.lfilter([1], [1, -ar1], shocks, axis=0)
