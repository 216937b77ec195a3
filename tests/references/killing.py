"""A monitor that is killed again and again, while its broker comes and goes."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from edge_mevt import NoveltyDetector
from tests.references.faulty_link import pty
from tests.references.plant import Listener, Mosquitto


def kill_repeatedly(folder: Path, kills: int, seed: int = 0) -> Counter[str]:
    """Counts what happened, and each kind of damage.

    In every third run, spikes and acknowledgements make episodes as fast as they can. In the others
    nobody acknowledges, so a run that showed an alarm must be followed by one that opens with it.
    """
    rng, counts, printed = np.random.default_rng(seed), Counter[str](), list[dict[str, str]]()
    model, state = folder / "model.mevt", folder / "state"
    NoveltyDetector.from_mixture([1], [[0, 0]], [np.eye(2)], window=1, latch=True).save(model)
    with Mosquitto(folder) as broker, Listener(broker) as listener, pty() as (sensor, port):
        os.set_blocking(sensor, False)
        command = [sys.executable, "-m", "edge_mevt", "monitor", model, port, "--json"]
        command += ["--state", state, "--mqtt", f"{broker.url}/out", "--timeout", "60"]
        must_be_latched = False
        for run in range(kills):
            if run % 4 == 1:
                broker.stop()
            elif run % 4 == 3:
                broker.start()
            is_busy = run % 3 == 0
            if run % 5 == 4:  # and one that is killed as it starts
                with subprocess.Popen(command, stdout=subprocess.DEVNULL) as early:
                    time.sleep(rng.uniform(0.2, 0.8))
                    early.kill()
            lines = _run(command + ["--events"] * is_busy, sensor, is_busy, rng)
            if is_busy:
                printed += lines
                must_be_latched = False
            else:
                counts["latches checked"] += must_be_latched
                counts["latches lost"] += must_be_latched and not lines[0]["alarm"]
                must_be_latched = any(row["alarm"] for row in lines)
            counts["damaged files"] += _damaged(state, folder / "copy")
        if broker.process.poll() is not None:
            broker.start()
        while not listener.is_connected():
            time.sleep(0.01)
        last = [*command[:5], "-", *command[6:], "--events"]
        done = subprocess.run(last, input=b"0,0\n", capture_output=True, check=True)
        printed += map(json.loads, done.stdout.splitlines())
        raised, deadline = {event["id"] for event in printed}, time.monotonic() + 10
        while (
            raised - {e["id"] for e in listener.objects("events")} and time.monotonic() < deadline
        ):
            time.sleep(0.1)
        heard = listener.objects("events")
    ids = {event["id"] for event in heard}
    unpaired = Counter(name.rpartition("-")[0] for name in ids)
    counts["events"], counts["repeats"] = len(ids), len(heard) - len(ids)
    counts["events lost"] = len(raised - ids) + max(list(unpaired.values()).count(1) - 1, 0)
    counts["repeats that differ"] = len({json.dumps(event) for event in heard}) - len(ids)
    return counts


def _run(
    command: list[object], sensor: int, is_busy: bool, rng: np.random.Generator
) -> list[dict[str, str]]:
    """Its whole lines of output."""
    lines: list[bytes] = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        (reader := threading.Thread(target=lambda: lines.extend(process.stdout))).start()
        lifetime, deadline = rng.uniform(0, 0.5), np.inf
        while time.monotonic() < deadline:
            assert process.poll() is None
            if lines:
                deadline = min(deadline, time.monotonic() + lifetime)
            spike = (is_busy or lines) and rng.random() < 0.3
            with suppress(BlockingIOError):
                os.write(sensor, b"9,0\n" if spike else b"0,0\n")
            if is_busy and _catches(process.pid, signal.SIGUSR1):
                process.send_signal(signal.SIGUSR1)
            time.sleep(0.002)
        process.kill()
        reader.join()
    return [json.loads(line) for line in lines if line.endswith(b"\n")]


def _catches(process: int, number: int) -> bool:
    mask = Path(f"/proc/{process}/status").read_text().partition("SigCgt:")[2].split()[0]
    return bool(int(mask, 16) >> (number - 1) & 1)


def _damaged(state: Path, copy: Path) -> int:
    """Checked in a copy, so that the next run meets the files as the kill left them."""
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(state, copy)
    with closing(sqlite3.connect(copy / "state.db")) as database:
        count = database.execute("PRAGMA integrity_check").fetchall() != [("ok",)]
    for log in copy.glob("episodes/*.csv"):
        header, *rows, end = log.read_text().split("\n")
        count += header != "time,x0,x1" or end != "" or any(row.count(",") != 2 for row in rows)
    return count
