import numpy as np
import pytest

from edge_mevt import NoveltyDetector, State
from tests.references.simulated import noise
from tests.support import standard, states

NAN, CALM, FAR = np.nan, [0.1, 0.2], [9.0, 0.3]


def test_warms_until_the_window_is_full_but_may_alarm_before():
    detector = standard(window=3)
    assert states(detector.scan([CALM] * 4)) == ["warming", "warming", "normal", "normal"]
    assert states(detector.scan([FAR, CALM, CALM, CALM])) == ["alarm"] * 3 + ["normal"]


def test_rank_is_an_on_delay():
    alarm = standard(window=5, rank=3).scan([FAR, CALM, FAR, CALM, FAR, CALM]).alarm
    assert alarm.tolist() == [False] * 4 + [True, False]


def test_an_alarm_rises_at_its_p_and_clears_lower():
    up = np.linspace(2.5, 4, 400)
    result = standard(1, window=1, p=1e-3).scan(np.r_[up, up[::-1]][:, None])
    first, last = np.flatnonzero(result.alarm)[[0, -1]]
    assert result.p[[first, last]] == pytest.approx([1e-3, 3e-3], rel=0.02)


def test_noise_at_the_level_does_not_chatter():
    alarm = standard(1, window=1).scan(3.29 + 0.05 * noise(2000, 1)).alarm
    assert np.count_nonzero(np.diff(alarm)) <= 1
    assert alarm[-1]


def test_blame_belongs_to_the_frame_that_made_the_window_extreme():
    result = standard(window=3).scan([[0, 20], [9, 0], CALM, CALM, CALM])
    assert result.channel.tolist() == [1, 1, 1, 0, -1]


def test_losing_the_blamed_channel_is_a_fault_until_it_returns():
    result = standard(window=2).scan([FAR, [NAN, 0], [NAN, 0.1], [NAN, NAN], [NAN, 0.2], CALM])
    assert states(result) == ["alarm", "alarm", "sensor-fault", "no-data", "sensor-fault", "normal"]
    assert result.channel.tolist() == [0, 0, 0, -1, 0, -1]


def test_an_alarm_outranks_a_dead_sensor():
    x = noise(300) / 3
    x[:, 1], x[-1, 0] = NAN, 9
    result = standard(window=1).scan(x)
    assert states(result)[-2:] == ["sensor-fault", "alarm"]
    assert result.channel[-2:].tolist() == [1, 0]


def test_a_latched_alarm_outlives_its_cause_and_a_reset():
    stream = standard(window=1, latch=True).stream()
    assert stream.scan([FAR, CALM, CALM]).alarm.all()
    stream.reset()
    assert stream.push(CALM).alarm
    stream.acknowledge()
    assert not stream.push(CALM).alarm
    stream.push(FAR)
    stream.acknowledge()
    assert stream.push(FAR).alarm


def test_what_happens_under_an_inhibit_never_alarms():
    stream = standard(window=5, latch=True).stream()
    stream.inhibit()
    assert states(stream.scan([FAR, [NAN, NAN], FAR])) == ["inhibited", "no-data", "inhibited"]
    stream.inhibit(False)
    assert stream.push(CALM).state == State.WARMING


def test_reset_is_a_fresh_start():
    detector, x = standard(window=6, rank=2), 3 * noise(50)
    stream = detector.stream()
    stream.scan(x[::-1])
    stream.reset()
    assert stream.scan(x).records.tobytes() == detector.scan(x).records.tobytes()


def test_markers_and_hold_happen_in_the_kernel():
    detector = standard(window=1, missing={0: -99}, hold={0: 2})
    result = detector.scan([[2, 0], [-99, 0], [NAN, 0], [-99, 0], [0, -99]])
    assert result.score[:4].tolist() == pytest.approx([2, 2, 2, 0], abs=1e-5)
    assert result.degraded.tolist() == [False, False, False, True, False]
    assert result.alarm[-1]


def test_a_drifting_channel_may_move_during_a_long_gap_but_not_behind_one_empty_cell():
    x = noise(6000, ar1=0.995)
    detector = NoveltyDetector(window=1, drift=[0], components=1).fit(x)
    low, high = np.quantile(x[:, 0], [0.05, 0.95])
    assert detector.scan([[low, 0], [high, 0]]).alarm[-1]
    assert detector.scan([[low, 0], [NAN, 0], [high, 0]]).alarm[-1]
    after_gap = detector.scan([[low, 0], *[[NAN, 0]] * 100, [high, 0], [high, 0]])
    assert not after_gap.alarm.any()
    assert after_gap.degraded.tolist() == [False, *[True] * 100, False, False]
