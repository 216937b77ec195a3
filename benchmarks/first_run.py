"""The first `scan` from a newly built wheel, with an empty cache, beside a later one."""

import os
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from benchmarks.csv_scan import write_log
from benchmarks.tables import print_table

_ROOT = Path(__file__).parents[1]


def seconds(folder: Path, cache: str, *arguments: str) -> float:
    places = {"PYTHONPATH": str(folder / "site"), "EDGE_MEVT_CACHE": str(folder / cache)}
    command, start = [sys.executable, "-m", "edge_mevt", *arguments], time.perf_counter()
    subprocess.run(command, cwd=folder, env=os.environ | places, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, rows = Path(name), []
        build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", name, str(_ROOT)]
        subprocess.run(build, check=True, capture_output=True)
        with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
            wheel.extractall(folder / "site")
        write_log(folder / "log.csv", 20_000, timed=True)
        for job in ("fit log.csv -o m", "scan m log.csv", "export m --target cortex-m4f -o out"):
            command = job.split()
            first, later = (seconds(folder, command[0], *command) for _ in range(2))
            rows.append([command[0], first, later, first / later])
    print_table("From a wheel, in seconds", ["command", "first", "later", "ratio"], rows)


if __name__ == "__main__":
    main()
