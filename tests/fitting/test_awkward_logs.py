"""Normal logs that could leave a detector insensitive, or off its target rate."""

import numpy as np
import pytest

from edge_mevt import NoveltyDetector, PeakDetector
from edge_mevt.arrays import runs
from tests.references.simulated import noise

FAULT = noise(500, seed=9) + np.array([8, 0])


@pytest.mark.parametrize("kind", [NoveltyDetector, PeakDetector])
@pytest.mark.parametrize(("size", "frames", "count"), [(20, 1, 1), (1000, 1, 3), (1000, 8, 6)])
def test_artefacts_cost_no_sensitivity(kind, size, frames, count):
    x = noise(8000)
    for start in range(100, 1100 * count, 1100):
        x[start : start + frames, 0] = size * (1 + abs(x[start : start + frames, 1]))
    assert kind().fit(x).scan(FAULT).alarm[30:].mean() > 0.9


def test_a_channel_that_is_mostly_zero_keeps_the_rate():
    def pulsed(count, seed):
        rng = np.random.default_rng(seed)
        return np.c_[rng.normal(size=count), (rng.random(count) < 0.01) * rng.exponential(5, count)]

    detector = NoveltyDetector().fit(pulsed(20_000, 0))
    assert detector.scan(pulsed(300_000, 1)).alarm.mean() < 0.003
    assert detector.stream().push([9, 0]).alarm


@pytest.mark.parametrize("rank", [1, 5, 15])
def test_recordings_shorter_than_the_window_serve_a_long_stream(rank):
    logs, stream = [noise(6000, seed=seed) for seed in range(5)], noise(300_000, seed=9)
    fits = [NoveltyDetector(30, rank, p=0.01).fit(np.split(x, 600)) for x in logs]
    unbroken = NoveltyDetector(30, rank, p=0.01).fit(logs[0])
    assert fits[0].model.alarm_level == unbroken.model.alarm_level
    # One such log holds about two alarms, so its rate alone is too uncertain to judge.
    assert 0.002 < np.mean([np.mean(fit.predict(stream) == -1) for fit in fits]) < 0.02
    assert all(fit.scan(FAULT).alarm[30:].all() for fit in fits)


def test_a_slow_channel_that_wanders_is_held():
    x = noise(10_000)
    x[:, 1] = np.where(np.arange(10_000) % 10, np.nan, np.linspace(0, 5, 10_000) + x[:, 1] / 50)
    detector = NoveltyDetector().fit(x[:5000])
    assert "x1 for 18 frames" in detector.summary()
    assert detector.scan(x[5000:]).alarm.mean() < 0.02


def test_a_rate_too_loose_to_reach_is_reported_as_it_is():
    detector = NoveltyDetector(false_alarms="1/second", rate=1).fit(noise(10_000))
    onsets = len(runs(detector.scan(noise(100_000, seed=1)).alarm)[0]) / 100_000
    assert detector.model.target.false_alarms == pytest.approx(onsets, rel=0.4)
