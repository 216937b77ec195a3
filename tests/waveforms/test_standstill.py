"""A sensor at rest, whose counts only flicker."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from edge_mevt import NoveltyDetector, State
from edge_mevt.logs.resampling import resampled
from edge_mevt.logs.runs import Run
from tests.references.simulated import noise, vibration, with_tone

GRAVITY = np.array([0, 3, 1000])


def at_rest(seconds, seed, share):
    rng, shape = np.random.default_rng(seed), (seconds * 8000, 3)
    return GRAVITY + (rng.random(shape) < share) * rng.choice([-1, 1], shape)


def running(seconds, seed):
    return GRAVITY + (2000 * vibration(seconds, seed, 25)).round()


@pytest.mark.parametrize(
    ("seen", "later", "also_runs"),
    [
        (1e-5, 1e-5, False),
        (1e-2, 1e-2, False),
        (0, 1e-4, True),
        (1e-4, 0, True),
        (1e-4, 1e-3, True),
    ],
)
def test_a_flicker_of_one_count_is_normal_but_a_hum_of_two_is_not(seen, later, also_runs):
    recordings = [at_rest(30, 0, seen)] + [running(20, 0)] * also_runs
    detector = NoveltyDetector(sample_rate=8000).fit([x / 16384 for x in recordings])
    assert set(detector.scan(at_rest(150, 1, later) / 16384).state[30:]) == {State.NORMAL}
    hum = with_tone(at_rest(2, 2, later).astype(float), 1, 0, size=2).round()
    assert detector.scan(hum / 16384).alarm[-1]


def test_a_rare_peak_of_two_counts_is_normal():
    healthy, later = ((0.3 * noise(8000 * t, 3, t) + [0, 0.2, 0]).round() for t in (30, 150))
    assert not NoveltyDetector(sample_rate=8000).fit(healthy).scan(later).alarm.any()


def test_silence_has_the_power_of_each_axis_s_own_rounding():
    steps = np.array([1, 0.01, 50])
    detector = NoveltyDetector(sample_rate=8000).fit(running(5, 0) * steps)
    (silence,) = detector.features(np.zeros((512, 3))).reshape(1, 3, -1)
    assert_allclose((10 ** (silence[:, :-3] / 10)).sum(axis=1), steps**2 / 12, rtol=1e-4)
    assert_allclose(silence[:, -3], steps / 12**0.5, rtol=1e-4)


def test_resampling_remembers_the_step():
    runs = resampled([Run(at_rest(1, 0, 1e-3))], 8000, 3000)
    assert_allclose(np.min([run.steps for run in runs], axis=0), 1)
