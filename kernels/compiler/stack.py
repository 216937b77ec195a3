"""How much stack a call into the kernel can take."""

import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any

import llvmlite.binding as llvm

# llvmlite cannot ask for a .stack_sizes section, so frame sizes come from LLVM's remarks.
_ASK_FOR_REMARKS = "-pass-remarks-analysis=prologepilog"
_REMARK = re.compile(r"(\d+) stack bytes in function '(\w+)'")
_REALIGNMENT = 128  # that a frame with SIMD scratch may add; it covers x86's return address too
_X86_RED_ZONE = 128


def emit_and_measure(machine: Any, module: Any, simd: bool) -> tuple[bytes, int, str]:
    """The object, the bytes of its deepest chain of frames, and all that LLVM said meanwhile."""
    calls = {f.name: _callees(f) for f in module.functions if not f.is_declaration}
    llvm.set_option("", _ASK_FOR_REMARKS)
    with tempfile.TemporaryFile("w+") as remarks:
        stderr = os.dup(2)
        os.dup2(remarks.fileno(), 2)
        try:
            code = bytes(machine.emit_object(module))
        finally:
            os.dup2(stderr, 2)
        remarks.seek(0)
        said = remarks.read()
    depth = deepest(calls, said, _REALIGNMENT * simd)
    return code, depth + _X86_RED_ZONE * module.triple.startswith("x86"), said


def deepest(calls: Mapping[str, Sequence[str]], remarks: str, padding: int) -> int:
    """`calls` has each function's callees. The kernel has no recursion."""
    frames = {name: int(size) for size, name in _REMARK.findall(remarks)}
    if unknown := calls.keys() - frames.keys():
        raise RuntimeError(f"LLVM gave no stack size for {', '.join(sorted(unknown))}")

    def depth(name: str) -> int:
        callees = (callee for callee in calls[name] if callee in calls)  # not LLVM's intrinsics
        return frames[name] + padding + max(map(depth, callees), default=0)

    return max(map(depth, calls))


def _callees(function: Any) -> list[str]:
    instructions = (one for block in function.blocks for one in block.instructions)
    return [list(one.operands)[-1].name for one in instructions if one.opcode == "call"]
