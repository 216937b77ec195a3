"""numba source -> LLVM IR (`frontend`) -> an object for one CPU and shape (`backend`).

Each stage is a filter from standard input to standard output, run in its own process.
"""
