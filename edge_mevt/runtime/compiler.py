"""Runs the kernel's compiler in a subprocess, unless the wheel or the cache has the result."""

import hashlib
import json
import os
import subprocess
import sys
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_cache_path

from edge_mevt.errors import EdgeMevtError
from edge_mevt.files import write_file
from edge_mevt.model.abi import ENTRY_POINTS, FEATURE, KERNELS, Shape


class Built(NamedTuple):
    code: bytes
    stack: int  # bytes, at the deepest
    worst_instructions: int | None  # of a push, on a Cortex-M


class Job(NamedTuple):
    name: str  # which changes with all that the result is made from
    make: Callable[[], bytes]

    def result(self) -> bytes:
        """Entries are compressed for zlib's checksum: a damaged one is rebuilt, never run."""
        folder = Path(os.environ.get("EDGE_MEVT_CACHE") or user_cache_path("edge_mevt"))
        for place in (KERNELS.with_name("compiled"), folder):
            with suppress(OSError, zlib.error):
                return zlib.decompress((place / self.name).read_bytes())
        content = self.make()
        with suppress(OSError):  # a read-only disk only costs time
            folder.mkdir(parents=True, exist_ok=True)
            write_file(folder / self.name, zlib.compress(content))
        return content


def build_object(
    target: dict[str, Any],
    shape: Shape,
    name: str,
    entry_points: Iterable[str] = ENTRY_POINTS,
    window: int = 1,
) -> Built:
    """An object file whose entry points are `<name>_push` and so on.

    It takes a model with any window, but its worst case is for those up to `window`.
    """
    figures, code = object_job(target, shape, name, entry_points, window).result().split(b"\n", 1)
    return Built(code, *json.loads(figures))


def object_job(
    target: dict[str, Any], shape: Shape, name: str, entry_points: Iterable[str], window: int = 1
) -> Job:
    request = json.dumps(
        {
            "target": target,
            "shape": _numbers(shape),
            "name": name,
            "entry_points": list(entry_points),
            "heap_depth": window.bit_length() if shape.features & FEATURE["RANK"] else 0,
        }
    )
    ir = ir_job(bool(target.get("simd")))
    return Job(_name(request, back_end=True), lambda: _run("backend", request, ir.result()))


def translate(shape: Shape, name: str, entry_points: Iterable[str]) -> bytes:
    """The same kernel as C source."""
    request = json.dumps(
        {"shape": _numbers(shape), "name": name, "entry_points": list(entry_points)}
    )
    return Job(_name(request, back_end=True), lambda: _run("c", request)).result()


def ir_job(simd: bool) -> Job:
    """The IR suits any machine and any Python."""
    lanes = "simd" if simd else "scalar"
    return Job(_name(lanes, back_end=False), lambda: _run("frontend", lanes))


def _numbers(shape: Shape) -> dict[str, int]:
    return {field: int(value) for field, value in shape._asdict().items()}


def _run(stage: str, argument: str, given: bytes = b"") -> bytes:
    if stage == "frontend" and sys.stderr and sys.stderr.isatty():
        print("Compiling the kernel; this happens once.", file=sys.stderr)
    # The user's numba settings are meant for their own code.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA_")}
    environment["PYTHONPATH"] = os.pathsep.join([str(KERNELS.parent), *filter(None, sys.path)])
    command = [sys.executable, "-P", "-m", f"kernels.compiler.{stage}", argument]
    done = subprocess.run(command, input=given, capture_output=True, env=environment, check=False)
    if done.returncode:
        raise EdgeMevtError(f"the kernel did not compile:\n{done.stderr.decode()[-2000:]}")
    return done.stdout


def _name(request: str, back_end: bool) -> str:
    return hashlib.sha256(_sources(back_end) + request.encode()).hexdigest()[:32]


@cache
def _sources(back_end: bool) -> bytes:
    paths = sorted(path for path in KERNELS.rglob("*") if path.suffix in (".py", ".h"))
    later = {*KERNELS.glob("compiler/**/*"), KERNELS / "support/prelude.h"}
    used = (p for p in paths if back_end or p not in later or p.stem == "frontend")
    llvm = version("llvmlite").rpartition(".")[0]
    return hashlib.sha256(llvm.encode() + b"".join(map(Path.read_bytes, used))).digest()
