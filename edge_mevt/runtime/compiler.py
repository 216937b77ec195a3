"""Runs the kernel's compiler in a subprocess, and caches what it makes."""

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
from edge_mevt.model.abi import ENTRY_POINTS, KERNELS, Shape


class Built(NamedTuple):
    code: bytes
    stack: int  # bytes, at the deepest


def build_object(
    target: dict[str, Any], shape: Shape, name: str, entry_points: Iterable[str] = ENTRY_POINTS
) -> Built:
    """An object file whose entry points are `<name>_push` and so on."""
    constants = {field: int(value) for field, value in shape._asdict().items()}
    request = json.dumps(
        {"target": target, "shape": constants, "name": name, "entry_points": list(entry_points)}
    )
    simd = bool(target.get("simd"))
    stack, code = _cached(request, lambda: _run("backend", request, _kernel_ir(simd))).split(
        b"\n", 1
    )
    return Built(code, int(stack))


@cache
def _kernel_ir(simd: bool) -> bytes:
    def compile_source() -> bytes:
        if sys.stderr and sys.stderr.isatty():
            print("Compiling the kernel; this happens once.", file=sys.stderr)
        return _run("frontend", "simd" if simd else "scalar")

    return _cached(f"ir {simd}", compile_source)


def _run(stage: str, argument: str, given: bytes = b"") -> bytes:
    # The user's numba settings are meant for their own code.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA_")}
    environment["PYTHONPATH"] = os.pathsep.join([str(KERNELS.parent), *filter(None, sys.path)])
    command = [sys.executable, "-P", "-m", f"kernels.compiler.{stage}", argument]
    done = subprocess.run(command, input=given, capture_output=True, env=environment, check=False)
    if done.returncode:
        raise EdgeMevtError(f"the kernel did not compile:\n{done.stderr.decode()[-2000:]}")
    return done.stdout


@cache
def _toolchain_digest() -> bytes:
    sources = sorted(path for path in KERNELS.rglob("*") if path.suffix in (".py", ".h"))
    versions = f"{version('numba')} {version('llvmlite')} {sys.version_info[:2]}"
    return hashlib.sha256(versions.encode() + b"".join(map(Path.read_bytes, sources))).digest()


def _cached(request: str, make: Callable[[], bytes]) -> bytes:
    """Entries are compressed for zlib's checksum: a damaged one is rebuilt, never run."""
    folder = Path(os.environ.get("EDGE_MEVT_CACHE") or user_cache_path("edge_mevt"))
    path = folder / hashlib.sha256(_toolchain_digest() + request.encode()).hexdigest()[:32]
    with suppress(OSError, zlib.error):
        return zlib.decompress(path.read_bytes())
    content = make()
    with suppress(OSError):  # a read-only disk only costs time
        folder.mkdir(parents=True, exist_ok=True)
        write_file(path, zlib.compress(content))
    return content
