"""What runs on the device, written once in numba, and the compiler that makes objects of it.

Start at `judge.py`. `support/` has the few primitives that plain numba lacks, and `compiler/`
turns the rest into a freestanding object for any target.
"""
