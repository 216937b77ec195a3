"""Simulated frames that the tests and the benchmarks share."""

import numpy as np
from scipy import signal

from edge_mevt.arrays import Floats


def noise(count: int, n: int = 2, seed: int = 0, ar1: float = 0.0) -> Floats:
    shocks = np.random.default_rng(seed).normal(size=(count, n))
    shocks[1:] *= np.sqrt(1 - ar1**2)
    return signal.lfilter([1], [1, -ar1], shocks, axis=0)


def vibration(seconds: float, seed: int = 0, shaft: float = 50, axes: int = 3) -> Floats:
    """At 8 kHz: two harmonics in noise, both of which grow with the speed."""
    t = np.arange(int(seconds * 8000))[:, None] / 8000
    lines = sum(np.sin(2 * np.pi * k * shaft * t + k * np.arange(axes)) / k for k in (1, 3))
    return (shaft / 500 * (lines + 0.2 * noise(len(t), axes, seed))).astype(np.float32)


def with_tone(samples: Floats, axis: int, start: float, size: float = 0.05) -> Floats:
    """Of 2,625 Hz, from a time on."""
    t, faulty = np.arange(len(samples)) / 8000, samples.copy()
    faulty[:, axis] += size * np.sin(2 * np.pi * 2625 * t) * (t >= start)
    return faulty
