from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_mevt import NoveltyDetector
from edge_mevt.runtime.stream import Stream
from tests.references.simulated import noise
from tests.support import draw, mixture, roughen, standard


def brute_force(detector, x):
    """Novelty of each window's rank-th largest frame, found by sorting."""
    m, k = detector.window, detector.rank
    padded = np.r_[np.zeros(m - 1), np.abs(x)]
    chosen = np.sort(np.lib.stride_tricks.sliding_window_view(padded, m), axis=1)[:, -k]
    values, which = np.unique(chosen, return_inverse=True)
    return np.array([detector.scan(np.full((k, 1), value)).novelty[-1] for value in values])[which]


@given(st.data(), st.integers(1, 40), st.lists(st.integers(-60, 60), min_size=1, max_size=150))
def test_window_equals_brute_force_in_any_chunks(data, window, tenths):
    detector = standard(1, window=window, rank=data.draw(st.just(1) | st.integers(1, window)))
    x = np.array(tenths) / 10
    cuts = sorted(data.draw(st.lists(st.integers(0, len(x)), max_size=4)))
    stream = detector.stream()
    novelty = np.concatenate([stream.scan(chunk[:, None]).novelty for chunk in np.split(x, cuts)])
    assert novelty.tolist() == brute_force(detector, x).tolist()


@pytest.mark.parametrize("rank", [1, 3])
def test_the_longest_window_forgets_on_time(rank):
    x = np.zeros((66_000, 1))
    x[100 : 100 + rank] = 50
    alarm = Stream(standard(1, window=65_535, rank=rank).engine_, specialise=False).scan(x).alarm
    assert np.flatnonzero(alarm)[[0, -1]].tolist() == [99 + rank, 100 + 65_534]


@cache
def eventful(kind):
    if kind == "plain":
        parts = mixture(3, 11)
        return NoveltyDetector.from_mixture(*parts, window=9), draw(parts, 12_000)
    x = noise(12_000, 3, ar1=0.9).round(1)
    settings = {
        "window": 8,
        "rank": 3,
        "drift": [1],
        "hold": {2: 2},
        "missing": {0: 0.5},
        "latch": False,
    }
    return NoveltyDetector(components=2, **settings).fit(x[:3000]), x


@pytest.mark.parametrize("kind", ["plain", "every feature"])
def test_push_batch_and_specialised_kernels_give_the_same_bits(kind):
    detector, x = eventful(kind)
    x = roughen(x)
    x[5000:5300, 1] = x[5000, 1]
    specialised = detector.scan(x)
    assert len(set(specialised.state)) >= 5
    for size in (1, 7, 33, 1000):
        stream = detector.stream()
        chunks = [stream.scan(x[start : start + size]).records for start in range(0, len(x), size)]
        assert np.concatenate(chunks).tobytes() == specialised.records.tobytes()
    stream = detector.stream()
    pushed = np.array([tuple(stream.push(frame)) for frame in x], specialised.records.dtype)
    assert pushed.tobytes() == specialised.records.tobytes()
