import signal
import time
from contextlib import closing

import numpy as np
import pytest

from edge_mevt import load
from edge_mevt.logs.corpus import read_corpus
from edge_mevt.logs.options import ReadOptions
from firmware_bridge.sensor import play
from tests.firmware_bridge.bench import TIMEOUT, Board, line_from, piped, started, until
from tests.references.simulated import noise


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log.csv"


def readings(log):
    return np.loadtxt(log, delimiter=",", skiprows=1, usecols=(1, 2), ndmin=2)


def test_fit_reads_a_recording_as_it_is(cli, log, tmp_path):
    frames = noise(600)
    text = "Sensor v2 ready\n" + "".join(f">hr:{a!r}\n>spo2:{b!r}\n" for a, b in frames.tolist())
    assert piped(text.encode(), "record", "-", "-o", log)[0] == 0
    assert (readings(log) == frames).all()
    assert cli("fit", log, "-o", tmp_path / "m", "--components", 1).code == 0
    assert load(tmp_path / "m").model.names == ["hr", "spo2"]


def test_a_boards_millis_is_recorded_but_neither_fitted_nor_monitored(cli, log, tmp_path):
    millis = 5000 + np.cumsum(np.random.default_rng(0).integers(100, 103, 600))
    text = "".join(f"{t},{a},{b}\n" for t, (a, b) in zip(millis, noise(600), strict=True)).encode()
    assert piped(text, "record", "-", "-o", log)[0] == 0
    said = cli("fit", log, "-o", tmp_path / "m", "--components", 1, "--rate", 10).out
    assert "Channels      x1, x2\nNot channels  time (time), x0 (a board's clock)\n" in said
    rows = piped(text, "monitor", tmp_path / "m", "-")[1].splitlines()[1:]
    expected = load(tmp_path / "m").scan(noise(600)).novelty
    assert [np.float32(row.split(",")[2]) for row in rows] == list(expected)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_signal_leaves_whole_lines(log, tmp_path, number):
    with (
        closing(Board(tmp_path)) as board,
        started("record", board.port, "-o", log, "--fields", "hr,spo2") as process,
    ):
        assert "hr, spo2" in line_from(process.stderr)
        board.send(b"\n" + b"72,98\n" * 3000 + b"72,9")
        until(lambda: log.stat().st_size > 10_000)
        process.send_signal(number)
        assert process.wait(TIMEOUT) == (-number if number == signal.SIGKILL else 0)
    (recording,) = read_corpus([log], [], ReadOptions(), keep_sparse=True).recordings
    assert (recording.frames == [72, 98]).all()


@pytest.mark.parametrize("protocol", [[], ["--binary"]])
def test_what_is_replayed_is_recorded(log, tmp_path, protocol):
    source = tmp_path / "source.csv"
    source.write_text("hr,spo2\n" + "".join(f"{60 + i % 7},{i / 4}\n" for i in range(5000)))
    with started("replay", source, "pty", "--rate", 200, *protocol) as sensor:
        port = line_from(sensor.stdout).split()[-1]
        assert piped(b"", "record", port, "-o", log, "--frames", 20)[0] == 0
    hr, spo2 = readings(log).T
    assert list(np.diff(spo2)) == [0.25] * 19
    assert (hr == 60 + 4 * spo2 % 7).all()


def test_no_frame_is_played_early():
    start, times = time.monotonic(), []
    frames = [(0.0, [1.0]), (0.05, [2.0]), (0.25, [3.0])]
    play(["x"], frames, lambda _: times.append(time.monotonic() - start), False, lambda: False)
    assert all(sent >= due for sent, (due, _) in zip(times[1:], frames, strict=True))


def test_a_recording_is_never_overwritten(cli, log):
    log.write_text("precious")
    assert cli("record", "-", "-o", log).code == 2
    assert log.read_text() == "precious"


def test_recording_nothing_is_an_error_and_leaves_no_file(log):
    code, _, err = piped(b"sensor not found\n", "record", "-", "-o", log)
    assert code == 2
    assert "sensor not found" in err
    assert not log.exists()
