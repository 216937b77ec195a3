"""Kinds of fault that users of such tools report, each with the right answer."""

import numpy as np
import pytest

from edge_mevt import EdgeMevtError, NoveltyDetector, Reason, State, load
from tests.references.simulated import noise
from tests.support import states

NAN = np.nan


def fitted(mean, spread, count=5000, **settings):
    return NoveltyDetector(**settings).fit(mean + spread * noise(count, len(mean)))


def test_large_readings_keep_their_precision():
    assert fitted(np.array([5e7, 80]), np.array([3e6, 5])).scan([[8e7, 80]]).alarm[0]


def test_the_kernel_does_the_scaling():
    detector = fitted(np.array([75, 101_325]), np.array([8, 200]), window=1)
    assert states(detector.scan([[75, 101_325]])) == ["normal"]


def test_clean_training_data_gives_the_stated_rate():
    novelty = NoveltyDetector().fit(noise(20_000, 3)).scan(noise(2_000_000, 3, seed=1)).novelty
    assert 0.2e-3 < np.mean(novelty >= -np.log(1e-3)) < 2e-3


def test_severity_never_saturates():
    detector = fitted(np.zeros(2), np.ones(2))
    results = [
        detector.stream().push([size, 0]) for size in (10, 100, 1e6, 1e20, 1e300, np.inf, -np.inf)
    ]
    assert all(r.alarm and r.channel == 0 and np.isfinite(r.novelty) for r in results)
    assert results[0].novelty < results[1].novelty < results[2].novelty < results[3].novelty


@pytest.mark.parametrize("channel", range(3))
def test_the_shifted_channel_is_named(channel):
    x = noise(40, 3, seed=5)
    x[-1, channel] += 8
    assert fitted(np.zeros(3), np.ones(3)).scan(x).channel[-1] == channel


def test_a_missing_value_does_not_silence_the_alarm():
    detector = fitted(np.array([75, 97]), np.array([8, 1]), window=1)
    result = detector.scan([[75, NAN], [190, NAN], [NAN, NAN]])
    assert states(result) == ["normal", "alarm", "no-data"]
    assert result.degraded.tolist() == [True, True, False]
    assert np.isnan(result.novelty).tolist() == [False, False, True]


@pytest.mark.parametrize("drift", ["auto", [0]])
def test_a_sustained_shift_does_not_fade(drift):
    heart_rate = 84 + 18 * noise(20_000, 1, ar1=0.98)
    x = np.vstack([heart_rate[:100], np.full((3600, 1), 200)])
    assert NoveltyDetector(drift=drift).fit(heart_rate).scan(x).alarm[100:].all()


@pytest.mark.parametrize("stuck", [0.0, NAN])
def test_a_dead_sensor_is_named(stuck):
    x = noise(400, seed=3)
    x[100:, 1] = stuck
    result = fitted(np.zeros(2), np.ones(2)).scan(x)
    assert (result.state[250:] == State.SENSOR_FAULT).all()
    assert (result.channel[250:] == 1).all()
    assert (result.state[30:100] == State.NORMAL).all()
    early = result.reason[100:210][result.alarm[100:210]]  # a standstill is heard sooner
    assert set(early) == (set() if np.isnan(stuck) else {Reason.TOO_QUIET})


def test_quantised_readings_do_not_collapse_the_fit():
    x = (np.array([80, 98]) + np.array([6, 0.7]) * noise(6000)).round().clip(0, 100)
    detector = NoveltyDetector(components=15).fit(x)
    between, low = (detector.stream().push([80, spo2]).novelty for spo2 in (98.5, 94))
    assert between < low


def test_a_constant_channel_is_named_and_alarms_on_change():
    x = np.c_[noise(3000, 1), np.full(3000, 37.0)]
    detector = NoveltyDetector().fit(x, channels=["pulse", "temperature"])
    assert "temperature: any change" in detector.summary()
    assert State.SENSOR_FAULT not in detector.scan(x).state
    assert detector.stream().push([0, 42]).channel == 1


@pytest.mark.parametrize("tail", ["heldout", "exact"])
def test_a_lone_constant_channel_fits(tail):
    detector = NoveltyDetector(window=1, tail=tail).fit(np.full((500, 1), 37.0))
    assert states(detector.scan([[37], [42], [37]])) == ["normal", "alarm", "normal"]


def test_a_duplicated_channel_is_named_and_harmless():
    celsius = 37 + 0.3 * noise(6000, 1)
    x = np.c_[celsius, celsius * 1.8 + 32]
    detector = NoveltyDetector().fit(x[:3000], channels=["C", "F"])
    assert "C and F" in detector.summary()
    assert detector.scan(x[3000:]).alarm.mean() < 0.02
    assert [detector.stream().push(f).alarm for f in ([42, 107.6], [37, 99], [37.3, NAN])] == [
        True,
        True,
        False,
    ]


def test_units_do_not_change_the_alarms():
    x = noise(8000, 3, ar1=0.5)
    x[4000:] *= 1.4
    alarms = [
        NoveltyDetector().fit(x[:4000] * unit + unit).scan(x[4000:] * unit + unit).alarm
        for unit in (1e-6, 1, 1e6)
    ]
    assert 0 < alarms[1].mean() < 1
    assert (alarms[0] == alarms[1]).all() and (alarms[2] == alarms[1]).all()


def test_an_unresolvable_channel_is_refused_with_its_offset():
    with pytest.raises(EdgeMevtError, match=r"'x0'.*subtract an offset of 1000000000\b"):
        NoveltyDetector().fit(1e9 + 2 * noise(1000, 1) / 1.5)


def test_running_variance_never_goes_negative():
    x = np.r_[1e8, np.full(1100, 0.1)][:, None]
    result = NoveltyDetector.blank(1, learn=1001, window=1).scan(x)
    assert (result.score[1001:] >= 0).all()


def test_a_damaged_model_does_not_load(tmp_path):
    fitted(np.zeros(2), np.ones(2), 500).save(path := tmp_path / "m.mevt")
    data = path.read_bytes()
    for damaged in (
        bytes(len(data)),
        data[:-9],
        data[:99] + bytes([data[99] ^ 4]) + data[100:],
        b"",
    ):
        path.write_bytes(damaged)
        with pytest.raises(EdgeMevtError, match=r"m\.mevt"):
            load(path)
