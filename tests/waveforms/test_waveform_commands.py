import json
import re

import numpy as np
import pandas as pd
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal
from scipy import io, signal

from edge_mevt import NoveltyDetector, load
from edge_mevt.logs import signals
from edge_mevt.logs.options import ReadOptions
from edge_mevt.logs.waveform import Waveform
from firmware_bridge.packets import encode_readings
from tests.firmware_bridge.bench import piped
from tests.references.simulated import vibration, with_tone

HEALTHY, FAULTY = vibration(4.096), with_tone(vibration(2.048, 1), 1, 1)


@pytest.fixture
def run(shell):
    soundfile.write("healthy.wav", HEALTHY, 8000, "FLOAT")
    soundfile.write("faulty.wav", FAULTY, 8000, "FLOAT")
    return shell


def episodes(outcome):
    assert outcome.code == 0, outcome.err
    return json.loads(outcome.out)["recordings"][0]["episodes"]


def timed(x):
    return np.c_[np.arange(len(x)) / 8000, x]


def table(name, x, header="", separator=",", end="\n"):
    np.savetxt(name, x, "%.9g", separator, end, header, comments="")


FORMS = {
    "x.wav": lambda x: io.wavfile.write("x.wav", 8000, (x * 2**15).astype(np.int16)),
    "X.WAV": lambda x: soundfile.write("X.WAV", x, 8000, "PCM_24"),
    "fast.wav --resample 8000": lambda x: io.wavfile.write(
        "fast.wav", 24_000, 9 + signal.resample(x, 3 * len(x))
    ),
    "x.npy --sample-rate 8000": lambda x: np.save("x.npy", x),
    "rows.npy --sample-rate 8000": lambda x: np.save("rows.npy", timed(x).T),
    "clips.npy --sample-rate 8000": lambda x: np.save("clips.npy", x.reshape(-1, 8192, 3)),
    "x.mat": lambda x: io.savemat(
        "x.mat",
        {f"R{len(x)}_{a}": own for a, own in zip("txyz", timed(x).T, strict=True)} | {"Fs": 8000},
    ),
    "x.csv --sample-rate 8000": lambda x: table("x.csv", timed(x), "time,ax,ay,az"),
    "x.tsv --waveform a,b,c": lambda x: table(
        "x.tsv", timed(np.c_[x, 0 * x[:, 0]]), "Time (s)\ta\tb\tc\td", "\t"
    ),
    "bare.txt --sample-rate 8000": lambda x: table("bare.txt", x, separator=" "),
    "nano.txt --sample-rate 8000 --axes x,y,z": lambda x: table(
        "nano.txt", x.reshape(-1, 3 * 2048), "", " ", " \r\n"
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_fits_and_its_alarm_names_the_axis_and_the_band(run, form):
    FORMS[form](HEALTHY)
    assert run(f"fit {form} -o own.mevt").code == run("fit healthy.wav -o wav.mevt").code == 0
    assert episodes(run("scan own.mevt healthy.wav --json")) == []
    FORMS[form](FAULTY)
    for model in ("own.mevt", "wav.mevt")[
        : 1 if "resample" in form else 2
    ]:  # which dims the top band
        chosen = form if "--waveform" in form else form.split()[0]
        (alarm,) = episodes(run(f"scan {model} {chosen} --json"))
        axis, low, high = re.fullmatch(r"(\w+) (\d+)-(\d+) Hz", alarm["channel"]).groups()
        assert (axis, alarm["reason"]) == (load(model).model.axes[1], "too-high")
        assert int(low) < 2625 < int(high)
        assert float(alarm["start"]) == pytest.approx(1.08, abs=0.08)


@pytest.mark.parametrize("rate", [8000, 4000, 2900])
def test_chunks_leave_no_seam(run, monkeypatch, tmp_path, rate):
    monkeypatch.setattr(signals, "_CHUNK", 1001)
    runs = list(Waveform(tmp_path / "healthy.wav", ReadOptions(needed_rate=rate)).runs())
    x = HEALTHY - np.median(HEALTHY[:1001], axis=0) * (rate != 8000)
    expected = signal.resample_poly(x.astype(float), rate, 8000)
    assert_allclose(np.concatenate([one.samples for one in runs]), expected, atol=1e-7)
    assert runs[-1].start == pytest.approx((len(expected) - len(runs[-1].samples)) / rate)


def test_a_lost_sample_costs_only_its_own_frames_when_resampling(run):
    np.save("x.npy", np.where(np.arange(len(HEALTHY))[:, None] == 999, np.nan, HEALTHY))
    assert run("fit-peaks x.npy --sample-rate 8000 --resample 4000 -o m.mevt").code == 0


def test_like_keeps_the_front_end_and_makes_an_episode_normal(run):
    run("fit healthy.wav -o old.mevt --false-alarms 1/day")
    outcome = run("fit healthy.wav faulty.wav --like old.mevt -o new.mevt")
    old, new = load("old.mevt"), load("new.mevt")
    assert "→" in outcome.out
    assert (new.model.shape, new.false_alarms) == (old.model.shape, "1/day")
    assert_array_equal(new.features(FAULTY), old.features(FAULTY))
    assert old.scan(FAULTY).alarm.any() and not new.scan(FAULTY).alarm.any()


def test_the_report_draws_each_axis(run, tmp_path):
    run("fit healthy.wav -o m.mevt")
    assert run("scan m.mevt faulty.wav --report r.html").code == 0
    page = (tmp_path / "r.html").read_text()
    assert page.count("data:image/png") == len(re.findall(r'class="spread" d="M', page)) == 3
    assert len(re.findall(r'stroke="#d1392f" d="M', page)) == 3


STREAMS = {
    "lines": ("", lambda x: "".join(f"{a!r},{b!r},{c!r}\n" for a, b, c in x.tolist()).encode()),
    "packets": (
        "--axes x0,x1,x2",
        lambda x: b"".join(map(encode_readings, range(9999), x.reshape(-1, 48).tolist())),
    ),
}


@pytest.mark.parametrize("stream", STREAMS)
def test_monitor_and_a_recording_give_the_verdicts_of_scan(run, stream):
    run("fit healthy.wav -o m.mevt")
    options, sent = STREAMS[stream][0].split(), STREAMS[stream][1](FAULTY)
    rows = piped(sent, "monitor", "m.mevt", "-", "--json", *options)[1].splitlines()
    expected = load("m.mevt").scan(FAULTY).novelty
    assert_array_equal(np.float32([json.loads(row)["novelty"] for row in rows]), expected)
    assert piped(sent, "record", "-", "-o", "log.csv", *options)[0] == 0
    assert_array_equal(pd.read_csv("log.csv").iloc[:, 1:].astype(np.float32), FAULTY)


def test_no_frame_spans_two_blocks_in_a_file_or_on_a_port(run, tmp_path):
    clips = FAULTY[:16_000].reshape(-1, 1000, 3)
    table("nano.txt", clips.reshape(len(clips), -1), end=",\n")
    NoveltyDetector(sample_rate=8000).fit(HEALTHY).save("m.mevt")
    expected = load("m.mevt").scan(clips).novelty
    run("scan m.mevt nano.txt -o scores.csv")
    rows = piped((tmp_path / "nano.txt").read_bytes(), "monitor", "m.mevt", "-", "--json")[1]
    assert_array_equal(pd.read_csv("scores.csv")["novelty"].astype(np.float32), expected)
    assert_array_equal(
        np.float32([json.loads(row)["novelty"] for row in rows.splitlines()]), expected
    )


@pytest.mark.parametrize(
    "command", ["fit healthy.wav", "blank --sample-rate 8000 --channels 3 --learn 40"]
)
def test_hil_sends_samples(run, need, command):
    need("arm-none-eabi-gcc", "qemu-system-arm")
    run(f"{command} --fft-size 64 -o m.mevt")
    soundfile.write("short.wav", with_tone(HEALTHY, 0, 0.25, size=5), 8000, "FLOAT")
    result = json.loads(run("hil m.mevt short.wav --emulate cortex-m4f --frames 80 --json").out)
    assert (result["frames"], result["mismatches"]) == (80, 0)
    assert result["in_alarm"]


@pytest.mark.parametrize(
    ("command", "rate"), [("fit", 12_000), ("fit", 3200), ("fit-peaks", 12_000)]
)
def test_three_bearing_faults_and_no_healthy_alarm(run, data, command, rate):
    folder = data / "cwru_bearing"
    halves = np.array_split(io.loadmat(folder / "Normal_0.mat")["X097_DE_time"], 2)
    for name, half in zip(("first.npy", "second.npy"), halves, strict=True):
        np.save(name, half)
    run(f"{command} first.npy --sample-rate 48000 --resample {rate} -o m.mevt")
    assert episodes(run("scan m.mevt second.npy --sample-rate 48000 --json")) == []
    for name in ("IR007_0.mat", "B007_0.mat", "OR007@6_0.mat"):
        options = "--waveform DE_time --sample-rate 12000 --json"
        alarms = episodes(run(f"scan m.mevt '{folder / name}' {options}"))
        assert sum(alarm["seconds"] for alarm in alarms) > 9


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("fit healthy.wav --resample 1e-9", "cannot be taken from 8000"),
        ("fit healthy.wav --resample 1", "less than one FFT"),
        ("fit healthy.wav --resample 16000", "the bands need 16000"),
        ("fit healthy.wav --sample-rate inf", "cannot be taken"),
        ("fit healthy.wav --fft-size 100", "power of two"),
        ("fit healthy.wav --bands 0", "from 1 to 64"),
        ("fit healthy.wav --rate 5", "--sample-rate"),
        ("fit healthy.wav --waveform a,b", "holds x0, x1, x2"),
        ("fit healthy.wav x.npy --sample-rate 8000", "x.npy holds x0, where"),
        ("fit absent.mat", "absent.mat: No such file"),
        ("fit x.npy", "--sample-rate"),
        ("fit wide.npy --sample-rate 1", "choose some"),
        ("fit-peaks zipped.npy", "cannot be read"),
        ("fit-peaks bare.wav", "cannot be read"),
        ("fit-peaks junk.mat", "cannot be read"),
        ("blank --channels 7 --sample-rate 1", "up to 6 axes"),
        ("blank --channels 1 --bands 4", "give sample_rate"),
    ],
)
def test_a_bad_request_is_explained(run, tmp_path, line, complaint):
    np.save("x.npy", HEALTHY[:, 0])
    np.save("wide.npy", np.eye(200))
    with (tmp_path / "zipped.npy").open("wb") as file:
        np.savez(file, HEALTHY)
    (tmp_path / "bare.wav").write_bytes(b"RIFF\4\0\0\0WAVE")
    (tmp_path / "junk.mat").write_bytes(np.random.default_rng(0).bytes(500))
    outcome = run(f"{line} -o m.mevt")
    assert outcome.code == 2
    assert complaint in outcome.err
