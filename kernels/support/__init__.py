"""The few primitives that plain numba lacks: SIMD lanes, views of memory, and build flags."""
