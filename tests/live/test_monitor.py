import csv
import json
import os
import signal
import subprocess
import sys
import termios
from contextlib import suppress

import numpy as np
import pytest

from edge_mevt import NoveltyDetector, load
from firmware_bridge.link import Link
from firmware_bridge.packets import encode_readings
from tests.firmware_bridge.bench import (
    TIMEOUT,
    line_from,
    piped,
    started,
    until,
    vitals_model,
)
from tests.references.rig import RIG, rig, troubled_rig
from tests.references.simulated import noise
from tests.support import standard, states


@pytest.fixture
def model(tmp_path):
    return vitals_model(tmp_path / "model.mevt")


def test_rows_are_the_verdicts_of_scan(model):
    frames = noise(300)
    frames[200, 1] = 9
    text = "Booting\n" + "\n".join(f"spo2:{b!r},hr:{a!r}" for a, b in frames.tolist())
    code, out, _ = piped(text.encode(), "monitor", model, "-")
    rows, verdicts = list(csv.DictReader(out.splitlines())), load(model).stream().scan(frames)
    assert code == 0
    assert [np.float32(row["novelty"]) for row in rows] == list(verdicts.novelty)
    assert [row["state"] for row in rows] == states(verdicts)
    assert (rows[200]["alarm"], rows[200]["channel"]) == ("1", "spo2")
    assert [(row["reason"], row["partner"]) for row in (rows[0], rows[200])] == [
        ("", ""),
        ("too-high", ""),
    ]


def test_json_lines_name_a_partner_and_an_unfamiliar_state(tmp_path):
    text = "".join(f"{a},{b},{c}\n" for a, b, c in troubled_rig()).encode()

    def row(frame, **settings):
        NoveltyDetector(components=1, **settings).fit(rig(4000), channels=RIG).save(tmp_path / "m")
        out = piped(text, "monitor", tmp_path / "m", "-", "--json")[1]
        return json.loads(out.splitlines()[frame])

    leak, new = row(350), row(850, context=["load"])
    assert {leak["channel"], leak["partner"]} == {"inflow", "outflow"}
    assert (leak["reason"], new["reason"], new["state"]) == ("out-of-line", None, "unfamiliar")


def test_packets_as_json_lines(model):
    wire = b"".join(map(encode_readings, [0, 2, 3], [[0, 0], [np.inf, 0], [0, 0]]))
    _, out, err = piped(wire, "monitor", model, "-", "--json", "--frames", 2)
    rows = [json.loads(line, parse_constant=pytest.fail) for line in out.splitlines()]
    assert [(row["state"], row["channel"]) for row in rows] == [("normal", None), ("alarm", "hr")]
    assert "1 lost" in err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_silence_is_no_data_and_a_signal_stops_cleanly(model, board, number):
    with started("monitor", model, board.port, "--timeout", 0.2) as process:
        line_from(process.stdout)
        board.send(b"\n0,0\n")
        until(lambda: ",normal," in line_from(process.stdout))
        assert ",no-data," in line_from(process.stdout)
        process.send_signal(number)
        assert process.wait(TIMEOUT) == 0
        assert b"Traceback" not in process.stderr.read()


def test_sigusr1_releases_a_latched_alarm(board, tmp_path):
    standard(2, window=1, latch=True).save(tmp_path / "latching")
    with started("monitor", tmp_path / "latching", board.port, "--timeout", 60) as process:
        line_from(process.stdout)
        board.send(b"\n9,0\n" + b"0,0\n" * 5)
        assert all(",alarm," in line_from(process.stdout) for _ in range(6))
        process.send_signal(signal.SIGUSR1)
        until(lambda: board.send(b"0,0\n") or ",normal," in line_from(process.stdout))


def test_a_closed_reader_ends_it_quietly(model, board):
    with started("monitor", model, board.port) as process:
        line_from(process.stdout)
        process.stdout.close()
        board.send(b"\n0,0\n")
        process.wait(TIMEOUT)
        assert process.stderr.read() == b""


def test_a_slow_reader_is_told_how_many_rows_it_lost(model, board):
    count = 200_000
    with started("monitor", model, board.port, "--json", "--frames", count) as process:
        until(lambda: "no data" in line_from(process.stderr))
        board.send(b"\n" + b"0,0\n" * count)
        until(lambda: "rows are being dropped" in line_from(process.stderr))
        out, err = process.communicate(timeout=TIMEOUT)
    assert process.returncode == 1
    assert f"dropped {count - out.count(b'normal'):,} rows" in err.decode()


def test_the_view_on_a_terminal(model, board):
    screen, terminal = os.openpty()
    shown = bytearray()

    def shows(text, step=lambda: None):
        def look():
            with suppress(BlockingIOError):
                shown.extend(os.read(screen, 1 << 16))

        until(lambda: step() or look() or text in shown)

    os.set_blocking(screen, False)
    options = {"stdout": terminal, "env": os.environ | {"TERM": "xterm", "COLUMNS": "100"}}
    vitals_model(model, latch=True)
    with started("monitor", model, board.port, "--timeout", 60, stdin=terminal, **options):
        shows(b"NO-DATA")
        board.send(b"\n0.25,9\n")
        for text in (b"ALARM", b"spo2 too high", b"0.25", b"1 frame", b"press Enter"):
            shows(text)
        os.write(screen, b"\n")
        shows(b"NORMAL", lambda: board.send(b"0,0\n"))
        board.unplug()
        shows(b"the port is gone")
    os.close(screen)
    os.close(terminal)


def test_closing_a_port_leaves_dtr_raised(board):
    line = os.open(board.port, os.O_RDWR | os.O_NOCTTY)
    attributes = termios.tcgetattr(line)
    attributes[2] |= termios.HUPCL
    termios.tcsetattr(line, termios.TCSANOW, attributes)
    Link(board.port, 9600).close()
    assert not termios.tcgetattr(line)[2] & termios.HUPCL
    os.close(line)


def test_what_needs_a_pty_says_so_where_there_is_none(cli, model, tmp_path, monkeypatch):
    monkeypatch.delattr(os, "openpty")
    (log := tmp_path / "log.csv").write_text("hr,spo2\n" + "1,2\n3,4\n" * 5)
    for command in (
        ("replay", log, "pty", "--rate", 9),
        ("hil", model, log, "--emulate", "cortex-m0"),
    ):
        code, _, err = cli(*command)
        assert (code, "needs a pseudo-terminal" in err) == (2, True)


def test_input_without_frames_is_an_error(model):
    code, _, err = piped(b"1,2,3\n", "monitor", model, "-")
    assert code == 2
    assert "sends 3 values, but the channels are hr, spo2" in err


@pytest.mark.parametrize("port", [[], ["no-such-port"]])
def test_without_a_port_it_lists_those_present(cli, model, port):
    code, _, err = cli("monitor", model, *port)
    assert code == 2
    assert "present" in err


def test_a_warm_start_imports_nothing_heavy(model):
    load(model).stream()
    command = [sys.executable, "-X", "importtime", "-m", "edge_mevt", "monitor", model, "-"]
    done = subprocess.run(command, input="0,0\n", capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert "serial" in imported
    assert not imported & {"numba", "scipy", "sklearn", "pandas", "polars", "matplotlib"}
