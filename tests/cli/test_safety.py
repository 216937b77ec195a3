"""Slips at the command line, and logs that a detector could sleep through."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from edge_mevt import NoveltyDetector, load
from edge_mevt.logs.options import ReadOptions
from edge_mevt.logs.waveform import Waveform
from tests.firmware_bridge.bench import TIMEOUT, started, until, vitals_model
from tests.references.simulated import noise


def save(path, frames, seconds=None):
    seconds = np.arange(len(frames)) if seconds is None else seconds
    np.savetxt(path, np.c_[seconds, frames], "%.3f", ",", header="time [s],hr,spo2", comments="")
    return path


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for day in (1, 2):
        save(tmp_path / f"day{day}.csv", noise(200, 2, day))
    vitals_model(tmp_path / "m")
    return tmp_path


@pytest.mark.parametrize(
    "command",
    [
        "fit -o day1.csv day2.csv",
        "fit-peaks -o day1.csv day2.csv",
        "blank --channels 2 -o day1.csv",
        "scan m -o day1.csv day2.csv",
        "scan m day2.csv --report day1.csv",
        "scan m day2.csv -o x --report ./x",
        "scan m day2.csv -o m",
        "evaluate m day2.csv --label hr -o day1.csv",
        "demo -o day1.csv",
    ],
)
def test_an_output_replaces_no_log(cli, folder, command):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert cli(*command.split()).code == 2
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_folders_strays_and_earlier_outputs_are_no_obstacle(cli, folder):
    np.save("hum.npy", np.zeros(9))
    (folder / "notes.txt").write_text("Pump 3 was serviced.\n")
    for _ in range(2):
        fitted = cli("fit", ".", "-o", "m")
        scanned = cli("scan", "m", ".", "-o", "scores.csv", "--report", "page.html")
        assert (fitted.code, scanned.code, scanned.out.count("200 frames")) == (0, 0, 2)
    assert scanned.err.count("passed over") == fitted.err.count("passed over") == 3


@pytest.mark.parametrize("bursty_training", [True, False])
def test_a_burst_logger_alarms(cli, folder, bursty_training):
    seconds = np.arange(2000) % 10 + np.arange(2000) // 10 * 600
    save("normal.csv", noise(2000), seconds if bursty_training else None)
    save("fault.csv", noise(200) + 100 * (np.arange(200) >= 100)[:, None], seconds[:200])
    assert cli("fit", "normal.csv", "-o", "m", "--rank", 15).code == 0
    (found,) = json.loads(cli("scan", "m", "fault.csv", "--json").out)["recordings"]
    assert (found["alarms"], found["episodes"][0]["frame"]) == (1, 114)
    assert found["seconds"] == seconds[199] + 1


def test_a_given_rate_times_a_log_whose_unit_is_unknown(cli, folder):
    np.savetxt("log.csv", np.c_[np.arange(200) * 20, noise(200)], "%g", ",", header="timestamp,a,b")
    assert "give rate" in cli("fit", "log.csv", "-o", "m", "--false-alarms", "1/day").err
    assert cli("fit", "log.csv", "-o", "m", "--rate", 50).code == 0
    scanned = cli("scan", "m", "log.csv")
    assert "(4 s)" in scanned.out
    assert "Hz" not in scanned.err


def test_sigterm_leaves_no_draft(folder):
    with started("scan", "m", "/dev/stdin", "-o", "scores.csv", stdin=subprocess.PIPE) as process:
        until(lambda: list(folder.glob(".*.part")))
        process.send_signal(signal.SIGTERM)
        process.wait(TIMEOUT)
    assert not list(folder.glob(".*.part"))


@pytest.mark.parametrize(
    "command", ["monitor m -", "replay long.csv - --rate 1e6", "scan m day1.csv day2.csv -o s"]
)
def test_a_closed_pipe_is_no_failure(folder, command):
    with (
        save(folder / "long.csv", noise(20_000)).open() as log,
        started(*command.split(), stdin=log) as process,
    ):
        process.stdout.close()
        assert process.wait(TIMEOUT) == 0
        assert b"Error" not in process.stderr.read()
    assert (folder / "s").exists() == ("-o" in command)


def test_signals_inside_a_struct(tmp_path):
    savemat(tmp_path / "a.mat", {"rig": {"fan": {"x": np.arange(9.0) % 5}, "name": "one"}})
    assert next(Waveform(tmp_path / "a.mat", ReadOptions(sample_rate=100)).runs()).samples[
        :, 0
    ].tolist() == [0, 1, 2, 3, 4, 0, 1, 2, 3]


def test_threads_take_turns_at_a_stream(folder):
    stream, before = load("m").stream(), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    with ThreadPoolExecutor(2) as pool:
        scores = list(
            pool.map(lambda x: {stream.push([x, 0]).score for _ in range(20_000)}, [0, 2])
        )
    sys.setswitchinterval(before)
    assert [len(own) for own in scores] == [1, 1]


@pytest.mark.parametrize(
    "shape",
    [
        lambda table: table,
        lambda table: table.set_index("when"),
        lambda table: table.set_index("when").tz_localize("Europe/Rome")["level"],
        lambda table: table.astype({"when": str}),
        lambda table: table[::-1],
        lambda table: table.assign(when=table["when"].dt.as_unit("s").astype(int)).rename(
            columns={"when": "time"}
        ),
    ],
    ids=["column", "index", "series", "text", "newest first", "epoch"],
)
def test_pandas_times_give_the_rate_and_the_gaps(shape):
    when = pd.Timestamp("2025-05-06") + pd.to_timedelta(np.r_[0:200, 900:1100], unit="min")
    table = shape(pd.DataFrame({"when": when, "level": noise(400, 1)[:, 0]}))
    detector = NoveltyDetector(false_alarms="1/day").fit(table)
    assert (detector.channels, detector.model.rate) == (["level"], pytest.approx(1 / 60, rel=1e-4))
    expected = [detector.scan(part).novelty for part in np.split(noise(400, 1), 2)]
    order = np.argsort(table["when"].to_numpy() if "when" in table else table.index)
    assert detector.scan(table).novelty[order].tolist() == np.concatenate(expected).tolist()
