"""Measurements behind the docs. Run one with `python -m benchmarks.NAME`."""
