"""numba source -> LLVM IR (`frontend`) -> an object for one CPU and shape (`backend`).

Each stage is a filter from standard input to standard output, run in its own process.
"""

_UNROLL_CHANNELS = 16  # beyond this, unrolled code is too large to pay


def is_unrolled(shape: dict[str, int]) -> bool:
    return not shape["generic"] and shape["channels"] <= _UNROLL_CHANNELS
