"""The bridge over pseudo-terminals: python -m benchmarks.serial_port. It needs Linux."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import serial

from benchmarks.processes import cpu_share, megabytes
from benchmarks.tables import print_table
from edge_mevt import NoveltyDetector, load
from edge_mevt.live.monitoring import Monitor
from firmware_bridge.source import FrameSource, Receiver
from tests.references.faulty_link import BAUD, CHANNELS, inject_faults, meanwhile, pty, send
from tests.support import draw

BARE = "{:.2f},{:.2f},{:.2f},{:.2f}\r\n"
LABELLED = "hr:{:.2f},resp:{:.2f},spo2:{:.2f},abp:{:.2f}\r\n"
_MEANS, _BLOCK = np.array([75.0, 16, 97, 85]), 1000

Row = tuple[str, str]


def _text(form: str, frames: int) -> list[bytes]:
    readings = _MEANS + np.random.default_rng(0).normal(size=(_BLOCK, 4))
    return [b"\n", *["".join(form.format(*x) for x in readings).encode()] * (frames // _BLOCK)]


def _faults() -> Iterator[Row]:
    injected, found = inject_faults(1_000_000)
    for name in ("wrong", "delivered", "lost", "corrupt", "repeated"):
        yield f"A million packets with faults: {name}", f"{found[name]:,} of {injected[name]:,}"


def _readline_rate(form: str, frames: int = 4000) -> float:
    with (
        pty() as (ours, name),
        serial.Serial(name, timeout=5) as port,
        meanwhile(partial(send, ours, _text(form, frames))),
    ):
        port.readline()
        start = time.perf_counter()
        for _ in range(frames):
            [float(cell.rpartition(b":")[2]) for cell in port.readline().split(b",")]
        return frames / (time.perf_counter() - start)


def _monitor_rate(model: Path, form: str, frames: int = 100_000) -> float:
    with pty() as (ours, name), Receiver(name, BAUD) as receiver:
        monitor = Monitor(load(model), FrameSource(receiver, CHANNELS), 60, print)
        with meanwhile(partial(send, ours, _text(form, frames))):
            start = time.perf_counter()
            while monitor.frames < frames:
                monitor.step(None)
            return frames / (time.perf_counter() - start)


def _throughput(model: Path) -> Iterator[Row]:
    for name, form in ("Bare", BARE), ("Labelled", LABELLED):
        runs = [(_monitor_rate(model, form), _readline_rate(form)) for _ in range(5)]
        ours, theirs = np.median(runs, axis=0)
        figure = f"{ours:,.0f}/s against {theirs:,.0f}/s: {ours / theirs:.0f}×"
        yield f"{name} text read, parsed and scored, against `readline()`", figure


def _command(model: Path, port: str) -> list[str]:
    return [sys.executable, "-m", "edge_mevt", "monitor", str(model), port, "--timeout", "60"]


@contextmanager
def _running(command: Callable[[str], list[str]]) -> Iterator[tuple[int, int, int]]:
    """A command on a pty: the sensor's descriptor, that of its output, and its process id."""
    with pty() as (ours, name), subprocess.Popen(command(name), stdout=subprocess.PIPE) as process:
        assert process.stdout
        try:
            process.stdout.readline()
            yield ours, process.stdout.fileno(), process.pid
        finally:
            process.kill()


def _delays(command: Callable[[str], list[str]], frames: int = 5000) -> str:
    line, delays = BARE.format(*_MEANS).encode(), []
    with _running(command) as (sensor, rows, _):
        os.write(sensor, b"\n" + line)
        time.sleep(0.1)
        os.read(rows, 1 << 16)
        start = time.perf_counter()
        for number in range(frames):
            time.sleep(max(start + number / 1000 - time.perf_counter(), 0))
            sent = time.perf_counter()
            os.write(sensor, line)
            os.read(rows, 1 << 16)
            delays.append(1e3 * (time.perf_counter() - sent))
    return "p50 {:.2f} ms, p99 {:.2f} ms".format(*np.percentile(delays, [50, 99]))


def _latency(model: Path) -> Iterator[Row]:
    yield "Last byte to `monitor`'s row, at 1 kHz", _delays(partial(_command, model))
    floor = _delays(lambda port: ["sh", "-c", f"echo; exec cat {port}"])
    yield "The same through `cat`, which is the machine's floor", floor


def _idle(model: Path, seconds: float = 5) -> Iterator[Row]:
    with _running(partial(_command, model)) as (_, _, pid):
        yield "CPU on an idle port", f"{cpu_share(pid, seconds):.1%} of a core"


def _memory(model: Path, frames: int = 10_000_000) -> Iterator[Row]:
    with (
        _running(partial(_command, model)) as (sensor, rows, pid),
        meanwhile(partial(send, sensor, _text(BARE, frames))),
    ):
        seen, sizes = 0, []
        for goal in (frames // 100, frames):
            while seen < goal:
                seen += os.read(rows, 1 << 16).count(b"\n")
            sizes.append(f"{megabytes(pid):.1f} MB")
    yield f"Memory after {frames // 100:,} and {frames:,} frames", ", ".join(sizes)


def _start(model: Path) -> Iterator[Row]:
    def seconds(command: list[str]) -> float:
        start = time.perf_counter()
        subprocess.run(command, input=b"75,16,97,85\n", capture_output=True, check=True)
        return time.perf_counter() - start

    commands = _command(model, "-"), [sys.executable, "-c", "import sklearn.mixture"]
    ours, theirs = np.median([list(map(seconds, commands)) for _ in range(3)], axis=0)
    figure = f"{ours:.2f} s against {theirs:.2f} s: {ours / theirs:.2f}"
    yield "Start, first verdict and exit, against `import sklearn.mixture`", figure


def main(*names: str) -> None:
    parts = {"text": _throughput, "latency": _latency, "idle": _idle, "start": _start}
    parts |= {"faults": lambda model: _faults(), "memory": _memory}
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "model.mevt"
        frames = draw(
            (np.full(8, 1 / 8), _MEANS + rng.normal(size=(8, 4)), np.tile(np.eye(4), (8, 1, 1))),
            20_000,
        )
        detector = NoveltyDetector(components=8).fit(frames, channels=CHANNELS)
        detector.save(model)
        rows = (row for name in names or parts for row in parts[name](model))
        print_table("The serial bridge", ("What", "Measured"), rows)
    print(f"\nLoad average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main(*sys.argv[1:])
