"""`monitor` with its state and a real mosquitto: python -m benchmarks.gateway. It needs Linux."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from pymodbus.simulator import DataType, SimData, SimDevice

from benchmarks.processes import cpu_share, megabytes, written_bytes
from benchmarks.tables import print_table
from edge_mevt import NoveltyDetector
from tests.references.faulty_link import CHANNELS, meanwhile, pty, send
from tests.references.killing import kill_repeatedly
from tests.references.plant import Listener, Mosquitto, modbus_server

Row = tuple[str, str]

_RNG = np.random.default_rng(0)
_SPIKE = np.array([[90.0, 0, 0, 0]])


def _calm(count: int) -> np.ndarray:
    return _RNG.normal(size=(count, 4))


def _lines(frames: np.ndarray) -> bytes:
    return "".join(",".join(f"{x:.2f}" for x in frame) + "\n" for frame in frames).encode()


@contextmanager
def _monitor(folder: Path, source: str = "", *options: str) -> Iterator[tuple[int, Listener, int]]:
    """On a pty unless a source is named: the sensor's descriptor, a subscriber, the process id."""
    model = folder / "model.mevt"
    NoveltyDetector(p=1e-6).fit(_calm(20_000), channels=CHANNELS).save(model)
    with Mosquitto(folder) as broker, Listener(broker) as hub, pty() as (sensor, port):
        command = [sys.executable, "-m", "edge_mevt", "monitor", model, "--timeout", "600"]
        command += [source.format(broker.url) or port, "--state", folder / "state", "--events"]
        command += ["--mqtt", f"{broker.url}/out", *options]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            try:
                while not hub.texts("state"):
                    time.sleep(0.1)
                os.write(sensor, b"\n")
                yield sensor, hub, process.pid
            finally:
                process.terminate()


def _await_event(hub: Listener) -> float:
    while not (arrival := hub.arrivals.get(timeout=60))[0].endswith("/events"):
        pass
    return arrival[1]


def _latency(folder: Path, count: int = 1000) -> Iterator[Row]:
    for name, source in {"a serial port": "", "an MQTT topic": "{}/in"}.items():
        (own := folder / name).mkdir()
        with _monitor(own, source) as (sensor, hub, pid):
            write = partial(hub.publish, "in") if source else partial(os.write, sensor)
            delays, before = [], written_bytes(pid)
            for _ in range(count):
                spike = _lines(_SPIKE)
                sent = time.perf_counter()
                write(spike)
                delays.append(1e3 * (_await_event(hub) - sent))
                write(_lines(_calm(400)))
                _await_event(hub)
                time.sleep(0.02)
            written = (written_bytes(pid) - before) / count
        figures = "p50 {:.1f} ms, p99 {:.1f} ms".format(*np.percentile(delays, [50, 99]))
        yield f"Last byte on {name} to the event at a subscriber", figures
    yield "Written to the disk for an episode", f"{written / 1e3:.0f} KB"


def _idle(folder: Path) -> Iterator[Row]:
    block = SimData(0, values=[0] * 4, datatype=DataType.REGISTERS)

    async def wander(*arguments: list[int]) -> None:
        arguments[4][:4] = (100 * _calm(1)[0] + 1000).astype(int).tolist()

    with modbus_server([SimDevice(1, [block], action=wander)], "tcp") as device:
        lines = (
            f"{name} = {{address = {j}, scale = 0.01, offset = -10}}"
            for j, name in enumerate(CHANNELS)
        )
        (file := folder / "a.toml").write_text(
            "\n".join([f'device = "{device}"\n[registers]', *lines])
        )
        sources = {"a silent port": "", "a silent wildcard": "{}/in/#", "Modbus at 1 Hz": str(file)}
        for name, source in sources.items():
            (own := folder / name).mkdir()
            with _monitor(own, source) as (_, _, pid):
                time.sleep(2)
                before, share = written_bytes(pid), cpu_share(pid, 30)
                written = written_bytes(pid) - before
            yield f"CPU and writes in 30 s, with {name}", f"{share:.2%} of a core, {written} bytes"


def _endurance(folder: Path, episodes: int = 10_000, cap: int = 20) -> Iterator[Row]:
    def on_disk() -> float:
        said = subprocess.run(["du", "-sB1", folder / "state"], capture_output=True, check=False)
        return int(said.stdout.split()[0]) / 1e6

    pieces = [_lines(np.r_[_SPIKE, _calm(999)])] * episodes
    with (
        _monitor(folder, "", "--max-disk", str(cap)) as (sensor, hub, pid),
        meanwhile(partial(send, sensor, pieces)),
    ):
        sizes, disk = [], 0.0
        for count in range(1, 2 * episodes + 1):
            _await_event(hub)
            disk = max(disk, on_disk()) if count % 50 == 0 else disk
            sizes += [f"{megabytes(pid):.1f} MB"] * (count in (episodes // 5, 2 * episodes))
    yield f"Memory after {100 * episodes:,} and {1000 * episodes:,} frames", ", ".join(sizes)
    yield f"Most on the disk in those {episodes:,} episodes", f"{disk:.1f} MB of {cap}"


def _kills(folder: Path, kills: int = 100) -> Iterator[Row]:
    counts = kill_repeatedly(folder, kills)
    yield f"{kills} kills", ", ".join(f"{what} {count:,}" for what, count in counts.items())


def main(*names: str) -> None:
    parts = {"latency": _latency, "idle": _idle, "endurance": _endurance, "kills": _kills}

    def rows() -> Iterator[Row]:
        for name in names or parts:
            with tempfile.TemporaryDirectory() as folder:
                yield from parts[name](Path(folder))

    print_table("The gateway", ("What", "Measured"), rows())


if __name__ == "__main__":
    main(*sys.argv[1:])
