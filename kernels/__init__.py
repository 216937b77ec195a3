"""What runs on the device, written once in numba, and the compiler that makes objects of it.

Start at `judge.py`. `lanes.py`, `memory.py` and `build.py` are the few primitives that
plain numba lacks; `compiler/` turns the rest into a freestanding object for any target.
"""
