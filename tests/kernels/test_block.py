"""Frames in lanes against frames one by one, through every kind of trouble."""

import numpy as np
import pytest

from edge_mevt import NoveltyDetector
from tests.references.simulated import noise

SETTINGS = [
    {},
    {"tail": "single-frame"},
    {"tail": "single-frame", "hold": 40},
    {"drift": [0], "hold": 3, "missing": 0.0},
    {"context": [0]},
    {"rank": 3, "limits": {0: (-3, 8)}, "latch": True},
]


@pytest.mark.parametrize("settings", SETTINGS, ids=lambda own: ",".join(own))
@pytest.mark.parametrize(("n", "K"), [(2, 1), (5, 9)])
def test_a_block_has_the_bits_of_its_frames(settings, n, K):
    rng = np.random.default_rng(n)
    normal = noise(2000, n, n, 0.5) + 3 * rng.integers(3, size=(2000, 1))
    detector = NoveltyDetector(components=K, **settings).fit(normal)
    frames = np.tile(normal, (4, 1)).astype(np.float32)
    for start in rng.integers(len(frames), size=60):
        rows = slice(start, start + rng.choice([1, 3, 40, 300], p=[0.3, 0.3, 0.3, 0.1]))
        columns = rng.permutation(n)[: rng.choice([1, 1, 2, n])]
        troubles = [np.nan, np.nan, frames[start, columns], frames[rows, columns] + 50, np.inf, 0]
        frames[rows, columns] = troubles[rng.integers(len(troubles))]
    stream = detector.stream()
    one_by_one = [stream.scan(few).records for few in np.split(frames, len(frames) // 8)]
    assert detector.scan(frames).records.tobytes() == np.concatenate(one_by_one).tobytes()
