"""Timing Python calls, and C programs built around an export or around emlearn."""

import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from benchmarks import shapes
from edge_mevt.arrays import Floats
from edge_mevt.export.bundle import bundle
from edge_mevt.model.model import Model
from edge_mevt.stats.mixture import Mixture

_DRIVER = Path(__file__).with_name("driver.c")
_PEER_FLAGS = (["-O2"], ["-O3", "-march=native"])


def best_seconds(call: Callable[[], object], budget: float = 0.12) -> float:
    """The best of several runs, after one to warm up."""
    call()
    times: list[float] = []
    while len(times) < 2 or sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def _run(folder: Path, arguments: Sequence[str], frames: Floats) -> Floats:
    """Nanoseconds: the best pass's mean, the clock's own cost, then each call with the clock."""
    command = ["cc", f"-DCHANNELS={frames.shape[1]}", "-I.", str(_DRIVER), *arguments]
    subprocess.run(command, cwd=folder, check=True)
    given = frames.astype(np.float32).tobytes()
    done = subprocess.run([folder / "a.out"], input=given, capture_output=True, check=True)
    return np.frombuffer(done.stdout)


def our_c(model: Model, frames: Floats) -> Floats:
    with tempfile.TemporaryDirectory() as folder:
        bundle(model, "host", "d").write(Path(folder))
        return _run(Path(folder), ["-O2", "d_detector.c", "libd_kernel.a"], frames)


def emlearn_c(mixture: Mixture, frames: Floats) -> float:
    """Nanoseconds for a call, with whichever flags are faster."""
    with tempfile.TemporaryDirectory() as folder:
        include = shapes.emlearn_header(mixture, f"{folder}/gmm.h")
        runs = ([*flags, "-DEMLEARN", f"-I{include}", "-lm"] for flags in _PEER_FLAGS)
        return min(float(_run(Path(folder), arguments, frames)[0]) for arguments in runs)
