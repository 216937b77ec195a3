import pickle
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

from edge_mevt import EdgeMevtError, NoveltyDetector, PeakDetector, Reason, State
from tests.references import datasets
from tests.references.simulated import noise, vibration, with_tone

SPEEDS = (1, 25, 50)


def named(detector, verdicts):
    return detector.channels[np.bincount(verdicts.channel[verdicts.alarm]).argmax()]


@pytest.mark.parametrize("in_one_recording", [False, True])
def test_one_model_covers_several_speeds_and_hears_a_fault_at_the_lower(in_one_recording):
    recordings = [vibration(15, shaft=shaft) for shaft in SPEEDS]
    X = np.concatenate(recordings) if in_one_recording else recordings
    detector = NoveltyDetector(sample_rate=8000).fit(X)
    assert not any(detector.scan(vibration(10, 1, shaft)).alarm.any() for shaft in SPEEDS)
    verdicts = detector.scan(with_tone(vibration(5, 1, 25), 2, 0, size=0.012))
    assert verdicts.alarm[40:].all()  # though that band is louder still at the higher speed
    assert named(detector, verdicts).startswith("x2 ")


@pytest.mark.parametrize(
    ("shaft", "axis", "gain"), [(30, 0, 2), (30, 2, 2), (20, 1, 2), (30, 0, 0.5)]
)
def test_among_several_speeds_the_line_that_changed_is_blamed(shaft, axis, gain):
    detector = NoveltyDetector(sample_rate=8000).fit([vibration(15, 0, s) for s in (1, 20, 30, 50)])
    x = vibration(3, 1, shaft)
    x[:, axis] += (
        (gain - 1) * shaft / 500 * np.sin(2 * np.pi * shaft * np.arange(len(x)) / 8000 + axis)
    )
    verdicts = detector.scan(x)
    name, low, high = re.fullmatch(r"(\w+) (.+)-(.+) Hz", named(detector, verdicts)).groups()
    assert name == f"x{axis}" and float(low) < shaft < float(high)
    assert verdicts.reason[-1] == (Reason.TOO_HIGH if gain > 1 else Reason.TOO_LOW)


def test_bands_narrow_downwards_and_set_a_line_apart():
    plain = NoveltyDetector(sample_rate=8000).fit(noise(50_000, 1)).model.front_end
    assert np.diff(plain.edges)[-1] > 8 * np.diff(plain.edges)[0]
    x = with_tone(noise(50_000, 1), 0, 0, size=10)
    hertz = NoveltyDetector(sample_rate=8000).fit(x).model.front_end.hertz
    assert np.diff(hertz)[np.searchsorted(hertz, 2625) - 1] < 100


@pytest.mark.parametrize("kind", [NoveltyDetector, PeakDetector])
def test_units_and_gravity_change_no_alarm(kind):
    healthy, faulty = vibration(10), with_tone(vibration(3, 1), 0, 1)
    alarms = [
        kind(sample_rate=8000).fit(scale * (healthy + offset)).scan(scale * (faulty + offset)).alarm
        for scale, offset in ((1, 0), (16384, 1), (1e-4, 9.8))
    ]
    assert alarms[0][-1] and not alarms[0][:25].any()
    assert_array_equal(alarms[1:], [alarms[0]] * 2)


def test_a_dataframe_names_the_axes_and_no_frame_spans_its_gap():
    times = pd.Timestamp("2025-01-01") + pd.to_timedelta(np.arange(80_000) * 125, "us")
    table = pd.DataFrame(vibration(10), times, ["x", "y", "z"])
    detector = NoveltyDetector(sample_rate=8000, limits={"z RMS": (None, 0.2)}).fit(table)
    assert set(detector.sensitivity()) == set(detector.channels) > {"y kurtosis"}
    broken = pd.concat([table[:1100], table[20_000:21_100]])[["z", "x", "y"]]
    parts = [detector.features(table[start:][:1100]) for start in (0, 20_000)]
    assert_array_equal(detector.features(broken), np.concatenate(parts))
    twin = pickle.loads(pickle.dumps(clone(detector).fit(table)))
    assert_array_equal(twin.predict(table), detector.predict(table))


def test_the_rate_asked_for_roughly_holds():
    detector = NoveltyDetector(sample_rate=8000, fft_size=128, p=0.02).fit(vibration(120))
    share = np.mean(detector.scan(vibration(600, 1)).p <= 0.02)
    assert 0.004 < share < 0.04


@pytest.mark.parametrize("kind", [NoveltyDetector, PeakDetector])
def test_a_blank_model_learns_from_samples(kind):
    verdicts = kind.blank(3, sample_rate=8000).scan(with_tone(vibration(100), 1, 95))
    assert verdicts.state[0] == State.LEARNING
    assert verdicts.alarm[-100:].all() and verdicts.alarm[:-200].mean() < 0.02


@pytest.mark.parametrize(
    ("settings", "X", "complaint"),
    [
        ({"sample_rate": 0}, vibration(1), "positive"),
        ({"fft_size": 64}, vibration(1), "give sample_rate"),
        ({"sample_rate": 1, "fft_size": 100}, vibration(1), "power of two"),
        ({"sample_rate": 1, "bands": 40}, vibration(1), "1 to 16 bands"),
        ({"sample_rate": 1, "missing": 0}, vibration(1), "use NaN"),
        ({"sample_rate": 1, "drift": [0]}, vibration(1), "no drift"),
        ({"sample_rate": 1}, vibration(1).T, "up to 6 axes"),
        ({"sample_rate": 1}, vibration(0.005), "less than one FFT"),
        ({"sample_rate": 1}, vibration(0.1), "too little data"),
        ({"sample_rate": 1}, vibration(1) * np.nan, "missing or infinite"),
        ({"sample_rate": 1}, [vibration(1), vibration(1, axes=2)], "one number of axes"),
        ({"sample_rate": 1}, np.empty((0, 3)), "need samples"),
    ],
)
def test_a_bad_request_is_explained(settings, X, complaint):
    with pytest.raises(EdgeMevtError, match=complaint):
        NoveltyDetector(**settings).fit(X)


def test_bearings_run_to_failure(data):
    for snapshots, _ in datasets.femto().values():
        young = len(snapshots) * 3 // 10
        detector = NoveltyDetector(sample_rate=25_600).fit(snapshots[:young:2])
        alarm = np.array([detector.scan(snapshot).alarm.any() for snapshot in snapshots])
        assert alarm[1:young:2].mean() < 0.05
        assert alarm[-round(len(alarm) / 50) :].mean() >= 0.9


def test_an_unbalanced_fan(data):
    halves = [np.array_split(datasets.ceiling_fan(s, 0), 2) for s in ("off", "low", "high")]
    detector = NoveltyDetector(sample_rate=200).fit([first for first, _ in halves])
    assert all(detector.scan(second).alarm.mean() < 0.02 for _, second in halves)
    assert detector.scan(datasets.ceiling_fan("low", 1)).alarm.mean() >= 0.9
    assert detector.scan(datasets.ceiling_fan("high", 1)).alarm.mean() >= 0.5
