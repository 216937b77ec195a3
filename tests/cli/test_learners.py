import json
import shlex

import numpy as np
import pytest
from scipy import io

from edge_mevt import State, load
from tests.references.simulated import noise

RATE = 8000
HEALTHY = 0.05 * noise(8 * RATE, 1)[:, 0]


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


def test_peaks_of_an_ordinary_log(run):
    write_table("log.csv", "a,b,c", noise(2000, 3))
    assert run("fit-peaks log.csv --columns c,a --side both --rate 5 -o m.mevt").code == 0
    detector = load("m.mevt")
    assert (detector.channels, detector.side, detector.rate) == (["c", "a"], "both", 5)


@pytest.mark.parametrize(
    "command", ["fit-peaks healthy.wav", "blank --peaks --channels 2 --rate 31.25"]
)
@pytest.mark.parametrize(("option", "per"), [("", "hour"), ("--false-alarms 1/day", "day")])
def test_the_rate_is_one_an_hour_unless_another_is_asked_for(run, command, option, per):
    target = json.loads(run(f"{command} {option} -o m.mevt --json").out)["promise"]
    sets = RATE / 256 / 10 * {"hour": 3600, "day": 86400}[per]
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
        ("fit-peaks healthy.wav --set-size 400", "too little data"),
    ],
)
def test_a_bad_request_is_explained(run, line, complaint):
    outcome = run(f"{line} -o m.mevt")
    assert outcome.code == 2
    assert complaint in outcome.err
