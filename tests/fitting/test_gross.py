"""Faults that anyone would see on a chart, after logs that make them hard for a threshold."""

from typing import NamedTuple

import numpy as np
import pytest

from edge_mevt import NoveltyDetector
from tests.references.simulated import noise

FRAMES, START, GRACE = 1200, 400, 100
SINCE = np.arange(FRAMES - START)


class Case(NamedTuple):
    logs: list
    healthy: np.ndarray
    channel: int
    readings: np.ndarray  # of that channel, from START on


def offset(logs, healthy, channel, size):
    return Case(logs, healthy, channel, healthy[START:, channel] + size)


def pinned(rng, logs, healthy, channel, level):
    return Case(logs, healthy, channel, rng.normal(level, 0.4, len(SINCE)))


def wander(rng, count, n, ar1):
    return noise(count, n, rng.integers(2**32), ar1)


def compressor(rng, count):
    """Pressure, current and temperature."""
    return [7, 31, 80] + [0.1, 0.8, 0.25] * rng.normal(size=(count, 3))


def heavy_tails(rng):
    x = 20 + 0.5 * rng.standard_t(3, (2500 + FRAMES, 3))
    return offset([x[:2500]], x[2500:], 2, -2)


def short_skewed_logs(rng):
    x = 10 * np.exp(rng.normal(size=(600 + FRAMES, 2)))
    return offset([x[:600]], x[600:], 1, 60)


def after_a_warm_up(rng, size):
    """The temperature rises by 60 in the logs."""
    x = compressor(rng, 9000 + FRAMES)
    x[:, 2] -= 60 * np.exp(-np.arange(len(x)) / 1400)
    return offset([x[:9000]], x[9000:], 2, size)


def step_on_an_unsettled_channel(rng):
    return after_a_warm_up(rng, 38)


def step_after_a_missing_reading(rng):
    return after_a_warm_up(rng, np.where(SINCE == 0, np.nan, 38))


def ramp_on_an_unsettled_channel(rng):
    return after_a_warm_up(rng, 68 * np.minimum(SINCE / 90, 1))


def lesser_fault_in_the_logs(rng):
    log = compressor(rng, 6000)
    log[1500:1700, 1] += 16
    return offset([log], compressor(rng, FRAMES), 1, 40)


def dead_fan_with_its_switch_on(rng):
    def fan(on):
        speed = np.where(on, rng.normal(1400, 25, len(on)), rng.normal(0, 1, len(on)))
        return np.column_stack([on, speed])

    log, healthy = fan(np.arange(8000) % 700 < 400), fan(np.arange(FRAMES) >= START)
    return pinned(rng, [log], healthy, 1, 0)


def constant_logs_with_a_glitch(rng):
    log = np.full((400, 1), 3.3)
    log[rng.integers(len(log))] = -127
    return offset([log], np.full((FRAMES, 1), 3.3), 0, -70)


def noise_falls_to_a_tenth(rng):
    healthy = compressor(rng, FRAMES)
    return Case([compressor(rng, 4000)], healthy, 1, rng.normal(31, 0.08, len(SINCE)))


def oscillation_within_the_range(rng):
    x = wander(rng, 10_000 + FRAMES, 2, 0.98)
    return offset([x[:10_000]], x[10_000:], 1, np.sin(2 * np.pi * SINCE / 6.5))


def meter_counts_too_fast(rng):
    x = compressor(rng, 6000 + FRAMES)
    x[:, 0] = 500 + rng.uniform(0.1, 0.3, len(x)).cumsum()
    return offset([x[:6000]], x[6000:], 0, SINCE)


def wild_recording_of_another_channel(rng):
    logs = [compressor(rng, 400) for _ in range(9)]
    logs[6][:, 0] += 5 * wander(rng, 400, 1, 0.9)[:, 0] - 4
    return offset(logs, compressor(rng, FRAMES), 1, 8)


def overheating_after_cold_starts(rng):
    def drive(count, cold):
        load = np.maximum(wander(rng, count, 1, 0.95)[:, 0] + 0.5, 0)
        revs = 800 + 900 * load + rng.normal(0, 20, count)
        coolant = 88 + 2 * wander(rng, count, 1, 0.99)[:, 0]
        coolant -= cold * np.exp(-np.arange(count) / 250)
        return np.column_stack([revs, 30 + 25 * load + rng.normal(0, 2, count), coolant]).round()

    logs = [drive(1100, cold) for cold in (75, 10, 60, 0, 70, 35)]
    return pinned(rng, logs, drive(FRAMES, 0), 2, 180)


def on_a_ward(rng, channel, level):
    """Heart rate, mean pressure and breathing rate. Patients differ, and probes get knocked."""

    def patient(count, build, knocks):
        x = [85, 82, 18] + [9, 6, 2] * np.array(build) + [4, 4, 2] * wander(rng, count, 3, 0.9)
        for start in rng.integers(count - 3, size=knocks):
            x[start : start + 3, rng.integers(2)] *= rng.uniform(0.3, 2.5)
        return x.round()

    logs = [patient(800, rng.uniform(-1.5, 1.5, 3), 3) for _ in range(8)]
    return pinned(rng, logs, patient(FRAMES, [0, 0, 0], 0), channel, level)


def hypotension(rng):
    return on_a_ward(rng, 1, 45)


def tachycardia(rng):
    return on_a_ward(rng, 0, 190)


@pytest.mark.parametrize("rank", [1, 15])
@pytest.mark.parametrize(
    "kind",
    [
        heavy_tails,
        short_skewed_logs,
        step_on_an_unsettled_channel,
        step_after_a_missing_reading,
        ramp_on_an_unsettled_channel,
        lesser_fault_in_the_logs,
        dead_fan_with_its_switch_on,
        constant_logs_with_a_glitch,
        noise_falls_to_a_tenth,
        oscillation_within_the_range,
        meter_counts_too_fast,
        wild_recording_of_another_channel,
        overheating_after_cold_starts,
        hypotension,
        tachycardia,
    ],
)
def test_a_gross_fault_alarms_and_stays_in_alarm(kind, rank):
    logs, healthy, channel, readings = kind(np.random.default_rng(0))
    faulty = healthy.copy()
    faulty[START:, channel] = readings
    detector = NoveltyDetector(rank=rank).fit(logs)
    assert detector.scan(healthy).alarm.mean() < 0.05
    assert detector.scan(faulty).alarm[START + GRACE :].mean() > 0.9
