import json
import shlex

import numpy as np
import pytest
from scipy import io, signal

from edge_mevt import PeakDetector, State, load
from edge_mevt.logs.bands import Recipe
from tests.references.simulated import noise

RATE = 8000
HEALTHY = 0.05 * noise(8 * RATE, 1)[:, 0]
TIME = np.arange(len(HEALTHY)) / RATE
FAULTY = 0.05 * noise(8 * RATE, 1, 1)[:, 0] + 0.3 * np.sin(2 * np.pi * 2625 * TIME) * (TIME > 4)


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    io.wavfile.write("healthy.wav", RATE, HEALTHY.astype(np.float32))
    return lambda line: cli(*shlex.split(line))


def write_table(name, header, *columns):
    np.savetxt(name, np.column_stack(columns), "%.6f", ",", header=header, comments="")


def episodes(outcome):
    assert outcome.code == 0, outcome.err
    return json.loads(outcome.out)["recordings"][0]["episodes"]


FORMS = {
    "x.wav": lambda x: io.wavfile.write("x.wav", RATE, (x * 2**15).astype(np.int16)),
    "u.wav": lambda x: io.wavfile.write("u.wav", RATE, (x * 128 + 128).round().astype(np.uint8)),
    "s.wav --waveform 1": lambda x: io.wavfile.write("s.wav", RATE, np.c_[0 * x, x]),
    "fast.wav": lambda x: io.wavfile.write("fast.wav", 3 * RATE, 9 + signal.resample_poly(x, 3, 1)),
    "x.npy --sample-rate 8000": lambda x: np.save("x.npy", x),
    "x.mat --sample-rate 8000 --waveform de": lambda x: io.savemat("x.mat", {"X_DE": x, "Y": -x}),
    "x.csv --waveform ax": lambda x: write_table("x.csv", "time,ay,ax", TIME, -TIME, x),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_waveform_fits_and_its_alarm_names_the_band(run, form):
    FORMS[form](HEALTHY)
    assert run(f"fit-peaks {form} --resample {RATE} -o own.mevt").code == 0
    assert run("fit-peaks healthy.wav -o wav.mevt").code == 0
    assert episodes(run("scan own.mevt healthy.wav --json")) == []
    FORMS[form](FAULTY)
    for model in ("own.mevt", "wav.mevt"):
        (alarm,) = episodes(run(f"scan {model} {form} --json"))
        assert (alarm["state"], alarm["channel"]) == ("alarm", "2500-2750 Hz")
        assert alarm["frame"] == pytest.approx(4 * RATE / 128, abs=12)


def test_a_long_waveform_is_read_in_blocks_without_a_seam(run):
    x = noise(2**20 + 5000, 1)[:, 0]
    np.save("long.npy", x)
    run("fit-peaks long.npy --sample-rate 8000 -o m.mevt")
    whole = PeakDetector().fit(Recipe(RATE).apply(x))
    assert load("m.mevt").model.body.b == pytest.approx(whole.model.body.b, rel=1e-4)


def test_a_lost_sample_costs_only_its_own_frames_when_resampling(run):
    np.save("x.npy", np.where(TIME == 2, np.nan, HEALTHY))
    assert run("fit-peaks x.npy --sample-rate 8000 --resample 4000 -o m.mevt").code == 0


def test_the_three_bearing_faults_are_flagged_and_the_healthy_half_is_quiet(run, data):
    folder = data / "cwru_bearing"
    halves = np.array_split(io.loadmat(folder / "Normal_0.mat")["X097_DE_time"], 2)
    for name, half in zip(("first.npy", "second.npy"), halves, strict=True):
        np.save(name, half)
    run("fit-peaks first.npy --sample-rate 48000 --resample 12000 -o m.mevt")
    assert episodes(run("scan m.mevt second.npy --sample-rate 48000 --json")) == []
    for name in ("IR007_0.mat", "B007_0.mat", "OR007@6_0.mat"):
        options = "--waveform DE_time --sample-rate 12000 --json"
        (alarm,) = episodes(run(f"scan m.mevt '{folder / name}' {options}"))
        assert (alarm["state"], alarm["frame"], alarm["frames"] > 900) == ("alarm", 9, True)


def test_peaks_of_an_ordinary_log(run):
    write_table("log.csv", "a,b,c", noise(2000, 3))
    assert run("fit-peaks log.csv --columns c,a --side both --rate 5 -o m.mevt").code == 0
    detector = load("m.mevt")
    assert (detector.channels, detector.side, detector.rate) == (["c", "a"], "both", 5)


@pytest.mark.parametrize(
    "command", ["fit-peaks healthy.wav", "blank --peaks --channels 2 --rate 62.5"]
)
@pytest.mark.parametrize(("option", "per"), [("", "hour"), ("--false-alarms 1/day", "day")])
def test_the_rate_is_one_an_hour_unless_another_is_asked_for(run, command, option, per):
    target = json.loads(run(f"{command} {option} -o m.mevt --json").out)["promise"]
    sets = RATE / 128 / 10 * {"hour": 3600, "day": 86400}[per]
    assert (target["false_alarms"], target["per"]) == (1, per)
    assert target["p"] == pytest.approx(1 / sets, rel=0.1)


@pytest.mark.parametrize(("options", "frames"), [("--learn 50", 50), ("--peaks", 100)])
def test_a_blank_model_learns_from_what_it_scans(run, options, frames):
    assert run(f"blank --channels a,b {options} -o m.mevt").code == 0
    x = noise(400)
    x[350, 1] = 40
    write_table("log.csv", "a,b", x)
    assert (load("m.mevt").scan(x).state == State.LEARNING).sum() == frames
    assert episodes(run("scan m.mevt log.csv --json"))[-1]["channel"] == "b"


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("blank --channels ''", "number of channels"),
        ("blank --channels a,a", "distinct"),
        ("blank --channels 2 --learn 3", "from 12"),
        ("blank --channels 2 --side min", "needs --peaks"),
        ("blank --channels 2 --peaks --rank 2", "does not go with"),
        ("blank --channels 2 --peaks --subsample auto", "fixed subsample"),
        ("blank --channels 2 --peaks --false-alarms 1/day", "need the frame rate"),
        ("fit-peaks healthy.wav --false-alarms 1/day --p 0.01", "not both"),
        ("fit-peaks healthy.wav --false-alarms 1/day --tail published", "give p"),
        ("fit-peaks healthy.wav --resample 0", "must be positive"),
        ("fit-peaks healthy.wav --resample 1e-9", "less than one FFT"),
        ("fit-peaks healthy.wav --resample 16000", "the bands need 16000"),
        ("fit-peaks healthy.wav --sample-rate inf --resample 8000", "less than one FFT"),
        ("fit-peaks healthy.wav --fft-size 100", "power of two"),
        ("fit-peaks healthy.wav --bands 0", "1 to 64 bands"),
        ("fit-peaks healthy.wav --columns a", "--waveform"),
        ("fit-peaks healthy.wav --set-size 400", "too little data"),
        ("fit-peaks absent.mat", "absent.mat: No such file"),
        ("fit-peaks x.npy", "--sample-rate"),
        ("fit-peaks wide.npy", "...: choose one with --waveform"),
        ("fit-peaks zipped.npy", "cannot be read"),
        ("fit-peaks bare.wav", "cannot be read"),
        ("fit-peaks junk.mat", "cannot be read"),
    ],
)
def test_a_bad_request_is_explained(run, tmp_path, line, complaint):
    np.save("x.npy", HEALTHY)
    np.save("wide.npy", np.eye(200))
    with (tmp_path / "zipped.npy").open("wb") as file:
        np.savez(file, HEALTHY)
    (tmp_path / "bare.wav").write_bytes(b"RIFF\4\0\0\0WAVE")
    (tmp_path / "junk.mat").write_bytes(np.random.default_rng(0).bytes(500))
    outcome = run(f"{line} -o m.mevt")
    assert outcome.code == 2
    assert complaint in outcome.err
