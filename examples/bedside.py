"""From a bedside monitor's logs to firmware for a Cortex-M4F. The patient is simulated.

Run: python examples/bedside.py FOLDER
"""

import contextlib
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np

from edge_mevt import simulation
from edge_mevt.arrays import Floats


def edge_mevt(arguments: str) -> None:
    print(f"\n$ edge-mevt {arguments}", flush=True)
    subprocess.run([sys.executable, "-m", "edge_mevt", *shlex.split(arguments)], check=True)


def write_log(name: str, frames: Floats) -> None:
    """As many monitors do, it logs 0 while a probe is off."""
    rows = np.c_[np.arange(len(frames)), np.nan_to_num(frames)]
    header = ",".join(["time [s]", *simulation.CHANNELS])
    np.savetxt(name, rows, fmt="%d", delimiter=",", header=header, comments="")


def main() -> None:
    print("Simulating a stable day, then three hours with a probe off and a decline from 2:00.")
    rng = np.random.default_rng(0)
    write_log("stable.csv", simulation.stable_patient(24 * simulation.HOUR, rng))
    write_log("night.csv", simulation.eventful_patient(rng))

    # The ward's own limit holds beside what is learnt.
    options = "--missing 0 --false-alarms 1/day --limit 'heart rate=..180'"
    edge_mevt(f"fit stable.csv -o bedside.mevt {options}")
    edge_mevt("scan bedside.mevt night.csv")
    edge_mevt("export bedside.mevt --target cortex-m4f -o firmware")


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    with contextlib.chdir(sys.argv[1]):
        main()
