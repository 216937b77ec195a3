"""Runs every benchmark, or those named, and prints the tables of the docs."""

import sys
from importlib import import_module

ALL = ("speed", "latency", "fitting", "first_run", "cortex_m4", "csv_scan", "serial_port")
ALL += ("gateway",)
ALL += ("exact", "calibration", "detection", "faults", "context", "learning", "vibration", "paper")

if __name__ == "__main__":
    for name in sys.argv[1:] or ALL:
        import_module(f"benchmarks.{name}").main()
