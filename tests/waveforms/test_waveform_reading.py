"""Times, rates, shapes and names: what is guessed, and what is said of it."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from numpy.testing import assert_array_equal
from scipy import io

from edge_mevt import EdgeMevtError, NoveltyDetector, load
from tests.references.simulated import vibration

X = vibration(2.6)
N = np.arange(len(X))


@cache
def detector():
    return NoveltyDetector(sample_rate=8000).fit(vibration(5, 1), channels=["x", "y", "z"])


@pytest.fixture
def run(shell):
    detector().save("m.mevt")
    return shell


def table(name, times):
    return pd.DataFrame({name: times} | dict(zip("xyz", X.T, strict=True)))


def moments(seconds):
    return pd.Timestamp("2025-01-01") + pd.to_timedelta(np.round(seconds * 1e6), "us")


def arrivals(burst, pace):
    late = np.random.default_rng(0).uniform(0, 0.3, len(N))[N // burst]
    return moments((N // burst + late) * burst / 8000 + N % burst * pace)


STAMPS = {
    "bursts with one stamp": ("time", arrivals(128, 0)),
    "bursts read line by line": ("time", arrivals(600, 5e-6)),
    "bursts after a backlog": ("time", moments(np.maximum(N // 100 / 80, 0.4))),
    "piped all at once": ("time", moments(N // 3000 * 0.002)),
    "whole seconds": ("time", moments(N // 8000)),
    "whole seconds from 1970": ("timestamp", 1_700_000_000 + N // 8000),
    "milliseconds": ("timestamp", N / 8),
    "whole milliseconds": ("timestamp", N // 8),
    "whole milliseconds under t": ("t", N // 8),
    "microseconds under any name": ("board", N * 125.0),
    "seconds": ("time", N / 8000),
}


@pytest.mark.parametrize("kind", STAMPS)
def test_no_kind_of_stamp_changes_a_verdict_or_becomes_an_axis(run, kind):
    (data := table(*STAMPS[kind])).to_csv("x.csv", index=False)
    outcome = run("scan m.mevt x.csv -o scores.csv")
    assert outcome.code == 0 and "gap" not in outcome.err
    assert ("suggest" in outcome.err) == (kind == "piped all at once")
    expected = detector().scan(X).novelty
    assert_array_equal(pd.read_csv("scores.csv")["novelty"].astype(np.float32), expected)
    assert_array_equal(detector().scan(data).novelty, expected)
    assert run("fit x.csv --sample-rate 8000 -o own.mevt").code == 0
    fitted = NoveltyDetector(sample_rate=8000).fit(data)
    assert load("own.mevt").model.axes == fitted.model.axes == ["x", "y", "z"]


@pytest.mark.parametrize(
    ("stamps", "line", "words"),
    [
        (("timestamp", N / 16), "scan m.mevt x.csv", "resampled from 16000 to 8000"),
        (("timestamp", N / 8 + 5000 * (N > 999)), "scan m.mevt x.csv", "gap in time: 5 s before"),
        (("time", N / 4000), "scan m.mevt x.csv", "or give --sample-rate"),
        (("t", N // 2), "scan m.mevt x.csv", "suggest 2,000 Hz, but it was taken at 8000"),
        (("time", N / 4000), "fit x.csv --sample-rate 8000 -o o", "suggest 4,000 Hz"),
        (STAMPS["whole seconds"], "fit x.csv --waveform x -o o", "give --sample-rate"),
        (("time", N / 8000), "fit x.csv --components 1 -o o", "raw vibration"),
    ],
)
def test_a_doubtful_rate_is_told_of(run, stamps, line, words):
    table(*stamps).to_csv("x.csv", index=False)
    assert words in run(line).err


def test_a_rate_is_found_in_a_struct_or_a_column_of_times(run):
    io.savemat("x.mat", {"rig": {"acc": X, "setup": {"Fs": 4000}}})
    io.savemat("t.mat", {"acc": X, "t": N / 4000})
    np.save("x.npy", np.c_[N / 4000, X])
    for name in ("x.mat", "t.mat", "x.npy"):
        assert run(f"fit {name} -o o.mevt").code == 0
        assert (load("o.mevt").sample_rate, load("o.mevt").n_features_in_) == (4000, 3)


def test_no_frame_spans_a_gap_in_an_array_s_times(run):
    np.save("x.npy", timed := np.c_[N / 8 + 5000 * (N >= 10_000), X])
    parts = np.concatenate([detector().features(x) for x in np.split(X, [10_000])])
    assert_array_equal(detector().features(timed), parts)
    (result,) = json.loads(run("scan m.mevt x.npy --json").out)["recordings"]
    assert result["frames"] == len(parts) and "1 gap in time" in result["notes"]


def test_the_rows_of_an_array_are_signals_unless_its_axes_are_given(run):
    np.save("x.npy", vibration(6, axes=1).reshape(3, -1))
    assert "if they are clips, give --axes" in run("fit x.npy --sample-rate 8000 -o o").err
    assert "a clip of 16,000" in run("fit x.npy --sample-rate 8000 --axes 1 -o o").err
    assert load("o").n_features_in_ == 1
    np.save("x.npy", X.reshape(13, -1))
    run("scan m.mevt x.npy --axes x,y,z -o scores.csv")
    expected = detector().scan(X.reshape(13, -1, 3)).novelty
    assert_array_equal(pd.read_csv("scores.csv")["novelty"].astype(np.float32), expected)


@pytest.mark.parametrize(
    ("name", "code", "words"),
    [
        ("x.wav", 0, "took x0, x1, x2 in order as x, y, z"),
        ("x.wav --sample-rate 8400", 0, "it says 8000 Hz"),
        ("mono.wav", 2, "it has 1 signal, and 3 axes are needed"),
        ("0.wav", 2, "counts 0 samples, but more follow"),
        ("6000.wav", 0, "counts 1,000 samples, but more follow"),
        ("x.npz", 2, "numpy.save"),
    ],
)
def test_an_odd_file_is_explained(run, name, code, words):
    soundfile.write("x.wav", X, 8000, "PCM_16")
    soundfile.write("mono.wav", X[:, 0], 8000)
    np.savez("x.npz", X)
    whole = Path("x.wav").read_bytes()
    for size in (0, 6000):
        Path(f"{size}.wav").write_bytes(whole[:40] + size.to_bytes(4, "little") + whole[44:])
    outcome = run(f"scan m.mevt {name}")
    assert (outcome.code, words in outcome.err) == (code, True)


def test_an_ambiguous_list_is_refused():
    with pytest.raises(EdgeMevtError, match="column_stack"):
        NoveltyDetector(sample_rate=8000).fit(list(X.T))
    assert NoveltyDetector(sample_rate=8000).fit(list(X.T), channels=["x"]).n_features_in_ == 1
    with pytest.raises(EdgeMevtError, match="one recording"):
        detector().scan([table("time", N / 8000)] * 2)


def test_counts_with_points_between_their_thousands_are_not_read_as_fractions(run):
    counts = (X * 10_000).round().astype(int)
    lines = (";".join(f"{count:,}".replace(",", ".") for count in row) for row in counts)
    Path("x.csv").write_text("\n".join(["x;y;z", *lines]))
    assert "thousands separator" in run("fit x.csv --sample-rate 8000 -o o").err
    assert run("fit x.csv --sample-rate 8000 --decimal , -o o").code == 0
    expected = NoveltyDetector(sample_rate=8000).fit(counts).scan(counts).novelty
    assert_array_equal(load("o").scan(counts).novelty, expected)
