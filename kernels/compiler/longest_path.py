"""The most instructions that a call can take, from LLVM's listing of the final machine code.

This is the implicit path enumeration of Li and Malik: a linear programme finds the costliest flow
through the blocks that keeps to every loop's bound. It ignores what the data would allow.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog

_FUNCTION = re.compile(r"^# Machine code for function (\w+):(.*?)^# End machine code", re.M | re.S)
_NO_CODE = re.compile(r"\b(CFI_INSTRUCTION|INLINEASM|KILL|IMPLICIT_DEF|BUNDLE|CONSTPOOL_ENTRY)\b")
_CALL = re.compile(r"\bt(?:BL|TAILJMP)\w* .*?[@&](\w+)")
_MARK = re.compile(r"INLINEASM .*\[imm\], (\d+), .*\[imm\], (\d+)")
# Allowances for the toolchain's soft-float routines, above the most that libgcc's take.
_HELPERS = {"fdiv": 600, "fmul": 300, "fadd": 200, "fsub": 200, "fcmp": 80, "": 100}


class _Block(NamedTuple):
    instructions: int
    successors: list[str]  # "" for the caller
    marks: list[tuple[int, int]]  # as `loops.mark_loops` leaves them


def most_instructions(listing: str, entry: str) -> int:
    bodies = dict(_FUNCTION.findall(listing))

    @cache
    def most(name: str) -> int:
        if name.startswith("__aeabi_"):
            return next(count for kind, count in _HELPERS.items() if kind in name)
        _, *parts = re.split(r"^bb\.(\d+)", bodies[name], flags=re.M)
        blocks = {
            label: _block(text, most) for label, text in zip(parts[::2], parts[1::2], strict=True)
        }
        return _longest_flow(blocks, name)

    return most(entry)


def _block(text: str, cost_of_call: Callable[[str], int]) -> _Block:
    heading, *lines = text.splitlines()
    code = [line for line in lines if re.match(r" +(?!successors:|liveins:|\})\S", line)]
    padding = sum(int(size) // 2 - 1 for size in re.findall(r"align (\d+)", heading))
    count = sum(not _NO_CODE.search(line) for line in code) + padding
    successors = re.findall(r"%bb\.(\d+)\(0x", "".join(re.findall(r"successors:.*", text)))
    return _Block(
        count + sum(map(cost_of_call, _CALL.findall(text))),
        successors + [""] * bool(re.search(r"_RET\b|TAILJMP", text)),
        [(int(loop), int(most)) for loop, most in _MARK.findall(text)],
    )


def _longest_flow(blocks: dict[str, _Block], name: str) -> int:
    """The unknowns are how often each edge is taken."""
    edges = [(label, target) for label, block in blocks.items() for target in block.successors]
    sources, targets = np.array(edges).T
    balance = [(sources == label) * 1 - (targets == label) for label in blocks]
    bounds = dict(mark for block in blocks.values() for mark in block.marks if mark[1])
    spare = defaultdict[int, np.ndarray](lambda: np.zeros(len(edges)))  # passes, less those allowed
    for label, block in blocks.items():
        for loop, is_pass in block.marks:
            spare[loop] += (sources == label) * (1 if is_pass else -bounds.get(loop, 0))
    gains, once = [-blocks[label].instructions for label in sources], [1] + [0] * (len(blocks) - 1)
    limits = [np.zeros(len(edges)), *spare.values()]
    flow = linprog(gains, limits, [0] * len(limits), balance, once)
    if not flow.success:
        raise RuntimeError(f"a loop of {name} has no bound")
    return math.ceil(-flow.fun - 1e-6)
