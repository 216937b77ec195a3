import os
import re
import socket
import struct
import threading
import tracemalloc
import zlib
from contextlib import closing
from types import SimpleNamespace

import pytest
from serial import serial_for_url
from serial.rfc2217 import PortManager

from edge_mevt import State, load
from edge_mevt.live.monitoring import SILENCE, Monitor
from firmware_bridge import BridgeError
from firmware_bridge.outlet import Outlet
from firmware_bridge.packets import cobs_encode, encode, encode_readings
from firmware_bridge.source import FrameSource, Receiver
from tests.firmware_bridge.bench import Board, until, vitals_model
from tests.support import standard


@pytest.fixture
def board(tmp_path):
    with closing(Board(tmp_path)) as board:
        yield board


@pytest.fixture
def source(board):
    with Receiver(board.port, 115200) as receiver:
        yield FrameSource(receiver, ["hr", "spo2"])


@pytest.fixture
def monitor(source, tmp_path):
    warnings = []
    monitor = Monitor(load(vitals_model(tmp_path / "m", rate=1.0)), source, 0.2, warnings.append)
    monitor.warnings = warnings
    return monitor


def first(poll):
    found = []
    until(lambda: found, lambda: found.extend(poll()))
    return found


def scored(monitor):
    return first(lambda: [verdict for verdict in monitor.step(None) if verdict is not SILENCE])


def test_a_pause_does_not_split_a_line(board, source):
    board.send(b"\n72.0,9")
    assert source.poll() + source.poll() + source.poll() == []
    board.send(b"8.0\n")
    assert first(source.poll) == [[72, 98]]


def test_bytes_without_a_newline_give_no_data_in_bounded_memory(board, monitor):
    verdicts = []
    tracemalloc.start()
    for _ in range(1000):
        board.send(b"\x55" * 4000)
        verdicts += monitor.step(None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1 << 20
    verdicts += first(lambda: board.send(b"\x55" * 100) or monitor.step(None))
    assert {verdict.state for verdict in verdicts} == {State.NO_DATA}
    board.send(b"\r\n0,0\r\n")
    assert scored(monitor)[0].state == State.NORMAL


@pytest.mark.parametrize(("seconds", "state"), [(9, State.NORMAL), (11, State.WARMING)])
def test_a_silence_restarts_the_window_as_a_gap_in_a_log_does(
    board, source, monkeypatch, seconds, state
):
    now = [0]
    monkeypatch.setattr("edge_mevt.live.monitoring.time.monotonic", lambda: now[0])
    monitor = Monitor(standard(window=2, rate=1), source, 2, lambda warning: None)
    board.send(b"\n0,0\n")
    assert scored(monitor)[0].state == State.WARMING
    now[0] = seconds
    assert monitor.step(None) == [SILENCE]
    board.send(b"0,0\n")
    assert scored(monitor)[0].state == state


def test_a_wrong_rate_is_named_and_scoring_goes_on(board, monitor, monkeypatch):
    monkeypatch.setattr("edge_mevt.live.monitoring.time.monotonic", lambda: monitor.frames / 50)
    for _ in range(100):
        board.send(b"\n0,0\n")
        assert scored(monitor)[0].state == State.NORMAL
    (warning,) = monitor.warnings
    assert "come at 50 Hz" in warning
    assert "calibrated at 1 Hz" in warning


@pytest.mark.parametrize("frame", [b"\n0,0\n", encode_readings(0, [0, 0])])
def test_an_unplug_is_no_data_at_once_and_a_replug_carries_on(board, monitor, frame):
    monitor.timeout = 1e6
    board.send(frame + b"9,")
    assert scored(monitor)[0].state == State.NORMAL
    board.unplug()
    assert first(lambda: monitor.step(None)) == [SILENCE]
    assert "the port is gone" in monitor.warnings[-1]
    board.plug()
    until(lambda: monitor.source.feed.connected, lambda: monitor.step(None))
    board.send(b"9" + frame)
    assert [verdict.state for verdict in scored(monitor)] == [State.NORMAL]
    assert monitor.source.error_counts()["reconnects"] == 1


def test_a_damaged_first_packet_is_not_read_as_text(board, source):
    for byte in encode(1, 0, b"\n\n1,2\n\n\n")[:-2] + b"\0":
        board.send(bytes([byte]))
        assert source.poll() == []
    board.send(encode_readings(1, [3, 4]))
    assert first(source.poll) == [[3, 4]]


def test_noise_with_zeros_does_not_stop_text(board, source):
    board.send(b"\xe0\0\xfc\0\0\x1c\n1,2\n")
    assert first(source.poll) == [[1, 2]]


def test_another_version_is_refused(board, source):
    body = struct.pack("<BBH", 2, 1, 0)
    board.send(b"\0" + cobs_encode(body + struct.pack("<I", zlib.crc32(body))) + b"\0")
    with pytest.raises(BridgeError, match="version 2"):
        first(source.poll)


@pytest.mark.parametrize(
    ("line", "cause"),
    [(b"1,2,3", "3 values.*--fields"), (b"temp:1", "sends temp"), (b"\xf8\x80x", "--baud")],
)
def test_silence_is_diagnosed(board, source, line, cause):
    before = source.diagnosis()
    board.send(b"\n" + line + b"\n")
    until(lambda: source.diagnosis() != before, source.poll)
    assert re.search(cause, source.diagnosis())


def test_a_port_in_use_is_refused(board, source):
    with pytest.raises(BridgeError, match="another program"):
        Receiver(board.port, 115200)


def test_a_socket_is_a_port():
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        Receiver(f"socket://127.0.0.1:{server.getsockname()[1]}", 115200) as receiver,
        server.accept()[0] as board,
    ):
        board.sendall(b"\n1,2\n")
        assert first(receiver.poll) == ["1,2"]


@pytest.mark.parametrize("size", [100, 10_000])
def test_an_outlet_refuses_rather_than_waits_and_keeps_order(size):
    reading, writing = os.pipe()
    outlet, accepted, read = Outlet(writing, room=100_000), b"", b""
    while outlet.offer(row := b"%*d" % (size, len(accepted))):
        accepted += row
    while len(read) < len(accepted):
        read += os.read(reading, 1 << 16)
    assert read == accepted
    assert outlet.drain(60)
    os.close(reading)
    os.close(writing)


def test_a_replug_keeps_the_headers_order(board, source):
    board.send(b"\nspo2:\thr:\n98\t72\n")
    assert first(source.poll) == [[72, 98]]
    board.unplug()
    until(lambda: not source.feed.connected, source.poll)
    board.plug()
    until(lambda: source.feed.connected, source.poll)
    board.send(b"\n97\t71\n")
    assert first(source.poll) == [[71, 97]]


def test_a_peer_that_dies_silently_is_called_again(monkeypatch):
    monkeypatch.setattr("firmware_bridge.source._FIRST_PATIENCE", 0.3)
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        Receiver(f"socket://127.0.0.1:{server.getsockname()[1]}", 115200) as receiver,
        server.accept()[0],
    ):
        until(lambda: receiver.connections == 2, receiver.poll)
        with server.accept()[0] as board:
            board.sendall(b"\n1,2\n")
            assert first(receiver.poll) == ["1,2"]


def test_a_serial_server():
    def serve():
        with server.accept()[0] as client:
            manager = PortManager(serial_for_url("loop://"), SimpleNamespace(write=client.sendall))
            clients.append(client)
            while data := client.recv(1024):
                list(manager.filter(data))

    clients = []
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        with Receiver(f"rfc2217://127.0.0.1:{server.getsockname()[1]}", 115200) as receiver:
            clients[0].sendall(b"\n1,2\n")
            assert first(receiver.poll) == ["1,2"]
