import csv
import struct
import time

import numpy as np
import pytest
from pymodbus.simulator import DataType, SimData, SimDevice

from edge_mevt import NoveltyDetector
from firmware_bridge.modbus import ModbusFeed
from tests.firmware_bridge.bench import piped, until
from tests.live.skab import assert_scans_verdicts, skab_run
from tests.references.plant import free_port, modbus_server
from tests.references.simulated import noise


def words(form, *values):
    packed = struct.pack(f">{len(values)}{form}", *values)
    return list(struct.unpack(f">{len(packed) // 2}H", packed))


def block(address, values):
    return [SimData(address, values=values, datatype=DataType.REGISTERS)]


def registers(folder, device, text, head="period = 0.001\ntimeout = 5"):
    (path := folder / "plant.toml").write_text(f'device = "{device}"\n{head}\n[registers]\n{text}')
    return path


def next_frame(feed):
    while not (frames := feed.poll()):
        pass
    return frames[0]


@pytest.mark.parametrize("link", ["tcp", "rtu"])
def test_a_skab_run_gives_scans_verdicts_live_and_recorded(data, tmp_path, link):
    detector, frames = skab_run(tmp_path)
    rows = iter(np.r_[frames, frames[:20]].tolist())

    async def advance(function, start, address, count, current, written):
        current[:16] = words("f", *next(rows))

    lines = (
        f'"{name}" = {{ address = {2 * j}, type = "float32" }}\n'
        for j, name in enumerate(detector.channels)
    )
    with modbus_server([SimDevice(1, block(0, [0] * 16), action=advance)], link) as device:
        file = registers(tmp_path, device, "".join(sorted(lines)))
        _, out, _ = piped(b"", "monitor", tmp_path / "model", file, "--frames", len(frames))
        piped(b"", "record", file, "-o", tmp_path / "log.csv", "--frames", 20)
    assert_scans_verdicts(out, detector, frames)
    logged = list(csv.DictReader((tmp_path / "log.csv").open()))
    readings = [[row[name] for name in detector.channels] for row in logged]
    assert (np.float32(readings) == np.float32(frames[:20])).all()


def test_types_orders_scales_and_tables(tmp_path):
    holding = words("h", -217) + words("f", 1.5)[::-1] + words("I", 70_000) + words("d", np.pi)
    bits = [SimData(0, values=[False, True] + [False] * 14, datatype=DataType.BITS)]
    device = SimDevice(7, (bits, bits, block(10, holding), block(0, words("q", -5, 9))))
    text = """
        temperature = { address = 10, type = "int16", scale = 0.1 }
        swapped = { address = 11, type = "float32", word_order = "little" }
        hours = { address = 13, type = "uint32", offset = -1 }
        pi = { address = 15, type = "float64" }
        long = { address = 0, type = "int64", table = "input" }
        off = { address = 0, table = "coil" }
        on = { address = 1, table = "coil" }
        door = { address = 1, table = "discrete" }
    """
    with (
        modbus_server([device], "tcp") as address,
        ModbusFeed(registers(tmp_path, address, text, "unit = 7")) as feed,
    ):
        assert next_frame(feed) == [-21.7, 1.5, 69_999, np.pi, -5, 0, 1, 1]


@pytest.mark.parametrize("link", ["tcp", "rtu"])
def test_a_refusal_or_a_timeout_costs_only_its_own_reading(tmp_path, link):
    async def dawdle(*_):
        time.sleep(0.7)

    devices = [SimDevice(1, block(0, [11, 12])), SimDevice(2, block(0, [21]), action=dawdle)]
    text = "a = {address = 1}\nnone = {address = 2}\nslow = {address = 0, unit = 2}"
    with (
        modbus_server(devices, link) as address,
        ModbusFeed(registers(tmp_path, address, text, "period = 0.9\ntimeout = 0.5")) as feed,
    ):
        for _ in range(3):  # in the last, the silent unit is let rest
            np.testing.assert_equal(next_frame(feed), [12, np.nan, np.nan])
        assert feed.error_counts() == {"refused": 3, "timeouts": 2}


def test_a_device_may_come_late_leave_and_return(tmp_path):
    port = free_port()
    with ModbusFeed(registers(tmp_path, f"tcp://127.0.0.1:{port}", "a = {address = 0}")) as feed:
        for value in (1, 2):
            until(lambda: np.isnan(next_frame(feed)[0]) and "cannot reach" in feed.trouble)
            with modbus_server([SimDevice(1, block(0, [value]))], "tcp", port):
                until(lambda: next_frame(feed) == [value])  # noqa: B023


@pytest.mark.parametrize(
    ("device", "text", "cause"),
    [
        ("tcp://127.0.0.1", "a = {adress = 0}", "registers.a.adress: no such key"),
        ("tcp://127.0.0.1", "a = {address = 400001}", "less than or equal to 65535"),
        ("tcp://127.0.0.1", 'a = {address = 0, type = "real"}', "'float32'"),
        ("tcp://127.0.0.1", 'a = {address = 0, table = "coil", type = "int32"}', "single bit"),
        ("tcp://127.0.0.1", "a = {address = 0}\nA = {address = 1}", "differ only in case"),
        ("tcp://127.0.0.1", "a = 0 0", "not TOML"),
        ("tcp://127.0.0.1", "b = {address = 0}", "do not include a"),
        ("tcp://127.0.0.1:x", "a = {address = 0}", "tcp://HOST:PORT"),
        ("127.0.0.1:502", "a = {address = 0}", "tcp://HOST:PORT"),
        ("tcp://127.0.0.1", "a = 0", "{ address = 0 }"),
        ("no-such-port", "a = {address = 0}", "cannot open no-such-port"),
    ],
)
def test_a_bad_file_of_registers_names_its_fault(cli, tmp_path, device, text, cause):
    NoveltyDetector(components=1).fit(noise(300, 1), channels=["a"]).save(tmp_path / "model")
    code, _, err = cli("monitor", tmp_path / "model", registers(tmp_path, device, text))
    assert code == 2
    assert cause in err
