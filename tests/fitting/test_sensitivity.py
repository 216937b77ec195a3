"""What a fit says that it can detect, and what must not make it detect less."""

import numpy as np
import pytest

from edge_mevt import NoveltyDetector
from tests.references.simulated import noise

KINDS = ["offset", "ramp", "spike", "noise"]
LEAD, COURSE = 300, 96  # frames before a fault, and of it


def plant(count, seed=0):
    """In unlike units: a white channel, a slow one, and one that follows the slow one."""
    white, slow = noise(count, 2, seed), noise(count, 1, seed + 1000, ar1=0.9)[:, 0]
    return [1000, 0.5, -20] + [50, 0.01, 3] * np.c_[white[:, 0], slow, slow + 0.3 * white[:, 1]]


@pytest.fixture(scope="module")
def detector():
    return NoveltyDetector().fit(plant(8000))


def smallest(detector, channel):
    return detector.sensitivity()[detector.channels[channel]]


def share_detected(detector, channel, kind, size, trials=40):
    """On fresh frames, with faults that go up and down in turn."""
    detected = 0
    for trial in range(trials):
        x = plant(LEAD + COURSE, seed=1 + trial)
        shape = {
            "offset": 1,
            "ramp": np.linspace(0, 1, COURSE),
            "spike": np.arange(COURSE) == COURSE - 20,
            "noise": noise(COURSE, 1, seed=500 + trial)[:, 0],
        }[kind]
        x[LEAD:, channel] += (-1) ** trial * size * shape
        detected += detector.scan(x).alarm[-COURSE // 3 :].any()
    return detected / trials


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("channel", range(3))
def test_the_smallest_fault_is_detected_and_a_third_of_it_is_not(detector, channel, kind):
    size = smallest(detector, channel)[kind]
    assert share_detected(detector, channel, kind, 1.3 * size) >= 0.75
    assert share_detected(detector, channel, kind, size / 3) <= 0.1


@pytest.mark.parametrize("episode", ["shift", "noise"])
@pytest.mark.parametrize("spreads", [10, 100])
def test_an_episode_on_one_channel_does_not_dull_another(detector, episode, spreads):
    added = plant(1000, seed=99)
    added[400:700, 0] += spreads * 50 * (1 if episode == "shift" else noise(300, 1, seed=98)[:, 0])
    refitted = NoveltyDetector().fit([plant(8000), added])
    assert not refitted.scan(added).alarm.any()
    for channel in (1, 2):
        for kind, before in smallest(detector, channel).items():
            assert smallest(refitted, channel)[kind] < 2 * before
            assert share_detected(refitted, channel, kind, 2 * before, trials=12) >= 0.75


def test_a_rate_that_the_logs_cannot_show_is_not_assured_and_faults_still_alarm():
    detector = NoveltyDetector(p=1e-12).fit(plant(1000))
    assert not detector.model.target.evidence.assured
    assert "not assured" in " ".join(str(detector.summary()).split())
    assert share_detected(detector, 0, "offset", 5 * 50) == 1  # short of the gross bound
    assert share_detected(detector, 0, "offset", 0) == 0


def test_a_rate_that_the_logs_can_show_is_assured():
    detector = NoveltyDetector(p=0.05).fit(plant(8000))
    assert detector.model.target.evidence.assured
    assert "not assured" not in " ".join(str(detector.summary()).split())


def at_rest_but_for_one_swing(seed):
    x, t = 1e-4 * noise(700, 2, seed, ar1=0.95), np.arange(90)
    x[200:290] += 0.2 * np.sin(np.pi * t / 90)[:, None] * np.c_[np.sin(t / 5), np.cos(t / 7)]
    return x


def heavy_tailed(seed):
    return np.random.default_rng(seed).standard_t(3, (3000, 3))


def random_walk(seed):
    return noise(1500, 3, seed).cumsum(axis=0)


def with_a_change_of_level(seed):
    return plant(2000, seed) + np.outer(np.arange(2000) >= 1700, [600, 0, 0])


def short(seed):
    return plant(200, seed)


@pytest.mark.parametrize(
    "log", [at_rest_but_for_one_swing, heavy_tailed, random_walk, with_a_change_of_level, short]
)
@pytest.mark.parametrize("seed", range(2))
def test_a_log_does_not_alarm_on_itself(log, seed):
    """These are so short that the default p promises at most 0.1 alarms."""
    x = log(seed)
    detector = NoveltyDetector().fit(x)
    assert not detector.scan(x).alarm.any()
