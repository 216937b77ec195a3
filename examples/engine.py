"""From an engine's vibration to firmware for a Cortex-M4F. The engine is simulated.

Run: python examples/engine.py FOLDER
"""

import contextlib
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
from scipy.io import wavfile

RATE = 8000  # samples per second
SHAFT, RESONANCE = 50, 2600  # Hz


def edge_mevt(arguments: str) -> None:
    print(f"\n$ edge-mevt {arguments}", flush=True)
    subprocess.run([sys.executable, "-m", "edge_mevt", *shlex.split(arguments)], check=True)


def record(name: str, seconds: int, rng: np.random.Generator, fault_from: float = np.inf) -> None:
    """Shaft harmonics in noise. A damaged bearing rings the casing 180 times a second."""
    t = np.arange(seconds * RATE) / RATE
    shaft = sum(np.sin(2 * np.pi * SHAFT * k * t) / k for k in (1, 2, 3))
    ringing = np.exp(-4 * (180 * t % 1)) * np.sin(2 * np.pi * RESONANCE * t) * (t >= fault_from)
    samples = 0.1 * shaft + 0.02 * rng.normal(size=len(t)) + 0.2 * ringing
    wavfile.write(name, RATE, (32767 * samples).astype(np.int16))


def main() -> None:
    print("Simulating two healthy minutes, then a run whose bearing fails after 20 s.")
    rng = np.random.default_rng(0)
    record("healthy.wav", 120, rng)
    record("run.wav", 30, rng, fault_from=20)

    edge_mevt("fit-peaks healthy.wav -o engine.mevt --bands 8 --false-alarms 1/hour")
    edge_mevt("scan engine.mevt run.wav")
    # The firmware makes the bands with its own FFT: see firmware/engine_bands.h.
    edge_mevt("export engine.mevt --target cortex-m4f -o firmware")

    # With no logs at all, each unit can learn its own engine.
    edge_mevt("blank --channels rpm,oil,exhaust --rate 1 --learn 3600 -o unit.mevt")
    edge_mevt("export unit.mevt --target cortex-m4f -o learning_firmware")


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    with contextlib.chdir(sys.argv[1]):
        main()
