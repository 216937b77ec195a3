"""How much stack a call into the kernel can take."""

import os
import re
import tempfile
from typing import Any

# LLVM tells a frame's size only as a warning, to functions that ask for one.
REPORT_FRAME = '"warn-stack-size"="0"'
_WARNING = re.compile(r"stack frame size \((\d+)\) exceeds limit \(0\) in function '(\w+)'")
_REALIGNMENT = 128  # that a frame with SIMD scratch may add; it covers x86's return address too
_X86_RED_ZONE = 128


def emit_and_measure(machine: Any, module: Any, simd: bool) -> tuple[bytes, int]:
    """The object, and the deepest chain of frames in it. The kernel has no recursion."""
    calls = {f.name: set(re.findall(r"call [^@\n]*@(\w+)\(", str(f))) for f in module.functions}
    with tempfile.TemporaryFile("w+") as warnings:
        stderr = os.dup(2)
        os.dup2(warnings.fileno(), 2)
        try:
            code = bytes(machine.emit_object(module))
        finally:
            os.dup2(stderr, 2)
        warnings.seek(0)
        frames = {name: int(size) for size, name in _WARNING.findall(warnings.read())}

    def depth(name: str) -> int:
        below = max(map(depth, calls.get(name, ())), default=0)
        return frames.get(name, 0) + _REALIGNMENT * simd + below

    return code, max(map(depth, calls)) + _X86_RED_ZONE * module.triple.startswith("x86")
