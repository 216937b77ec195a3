"""`edge-mevt scan` of a long CSV file, beside pandas and scikit-learn: time and peak memory.

Each job is a process of its own, timed from start to exit.
"""

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.tables import print_table

CHANNELS, COMPONENTS = list("abcdef"), 15
_CHUNK = 100_000  # rows

_PEER = """
import pickle, sys, pandas
model, log, *output = sys.argv[1:]
table = pandas.read_csv(log)
time = table[["time"]] if "time" in table else table[[]]
scores = pickle.load(open(model, "rb")).score_samples(table.drop(columns=time.columns).to_numpy())
for path in output:
    time.assign(score=scores).to_csv(path, index=False)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def write_log(path: Path, rows: int, timed: bool) -> None:
    """Readings around fifteen operating points, ten to the second."""
    import numpy as np
    import polars as pl

    random = np.random.default_rng(0)
    centres = random.normal(50, 15, (COMPONENTS, len(CHANNELS)))
    with path.open("wb") as file:
        for start in range(0, rows, _CHUNK):
            index = np.arange(start, min(start + _CHUNK, rows))
            frames = random.normal(centres[random.integers(COMPONENTS, size=len(index))], 2)
            table = pl.DataFrame(frames, CHANNELS)
            if timed:
                table.insert_column(0, pl.Series("time", np.datetime64("2024", "ms") + 100 * index))
            table.write_csv(file, include_header=not start, float_precision=4)


def fit_models(folder: Path) -> None:
    import numpy as np
    from sklearn.mixture import GaussianMixture

    training = folder / "training.csv"
    write_log(training, 20_000, timed=True)
    frames = np.loadtxt(training, delimiter=",", skiprows=1, usecols=range(1, 1 + len(CHANNELS)))
    (folder / "peer").write_bytes(
        pickle.dumps(GaussianMixture(COMPONENTS, random_state=0).fit(frames))
    )
    run("-m", "edge_mevt", "fit", training, "-o", folder / "ours", "--components", COMPONENTS)
    run("-m", "edge_mevt", "scan", folder / "ours", training)  # fills the kernel's cache


def run(*arguments: object) -> Cost:
    command, start = [sys.executable, *map(str, arguments)], time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as job:
        _, status, usage = os.wait4(job.pid, 0)
    if status:
        raise SystemExit(f"failed: {command}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost(time.perf_counter() - start, usage.ru_maxrss * unit / 1e6)


def prepare(call: str) -> None:
    """In another process, because a child's peak memory starts from its parent's."""
    run("-c", f"from pathlib import *; from benchmarks.csv_scan import *; {call}")


def measure(folder: Path, rows: int) -> Iterator[list[object]]:
    log, scores = folder / "log.csv", folder / "scores.csv"
    for timed in (False, True):
        for count in (rows // 10, rows):
            prepare(f"write_log({log!r}, {count}, {timed})")
            for output in ([], [scores]):
                option = ["-o", *output] if output else []
                ours = run("-m", "edge_mevt", "scan", folder / "ours", log, *option)
                peer = run("-c", _PEER, folder / "peer", log, *(f"{path}.peer" for path in output))
                case = [f"{count:,}", "ISO" if timed else "none", "yes" if output else "no"]
                yield [*case, *ours, *peer, peer.seconds / ours.seconds]


def lengthen(log: Path) -> None:
    """A row for each reading, one sensor after another, as Home Assistant exports them."""
    import polars as pl

    wide = pl.read_csv(log)
    wide.unpivot(index="time", variable_name="entity_id", value_name="state").write_csv(log)


def measure_long(folder: Path, rows: int) -> Iterator[list[object]]:
    log = folder / "log.csv"
    for count in (rows // 10, rows):
        prepare(f"write_log({log!r}, {count // len(CHANNELS)}, True); lengthen({log!r})")
        yield [f"{count:,}", *run("-m", "edge_mevt", "scan", folder / "ours", log)]


def main(rows: int = 10**7) -> None:
    header = ["rows", "time column", "scores saved", "s", "MB", "peer s", "peer MB", "speed-up"]
    with tempfile.TemporaryDirectory() as folder:
        prepare(f"fit_models({Path(folder)!r})")
        print_table("Scanning a 6-channel CSV file", header, measure(Path(folder), rows))
        print_table("Scanning a long table", ["rows", "s", "MB"], measure_long(Path(folder), rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10**7)
    main(parser.parse_args().rows)
