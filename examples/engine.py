"""From recordings of an engine's vibration to firmware that raises a pin. The engine is simulated.

Run: python examples/engine.py FOLDER

The last step runs the firmware on an emulated Cortex-M4F, and needs Arm's gcc and QEMU.
"""

import contextlib
import shlex
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import serial
import soundfile

from edge_mevt.export.targets import find_target
from firmware_bridge import BridgeError, emulator

RATE, RESONANCE = 8000, 2600  # Hz
TARGET = "cortex-m4f"
FIRMWARE = Path(__file__).resolve().with_name("engine_firmware")


def edge_mevt(arguments: str) -> None:
    print(f"\n$ edge-mevt {arguments}", flush=True)
    subprocess.run([sys.executable, "-m", "edge_mevt", *shlex.split(arguments)], check=True)


def record(name: str, seconds: int, shaft: float, fault_from: float = np.inf) -> None:
    """Three axes of shaft harmonics in noise. A damaged bearing rings the casing, mostly upward."""
    t = np.arange(seconds * RATE)[:, None] / RATE
    harmonics = sum(np.sin(2 * np.pi * shaft * k * t + [0, k, 2 * k]) / k for k in (1, 2, 3))
    ringing = np.exp(-4 * (3.6 * shaft * t % 1)) * np.sin(2 * np.pi * RESONANCE * t)
    noise = np.random.default_rng(list(name.encode())).normal(size=harmonics.shape)
    samples = (shaft / 150) ** 2 * harmonics + (0.002 + shaft / 4000) * noise
    soundfile.write(
        name, samples + [0.01, 0.01, 0.06] * ringing * (t >= fault_from), RATE, "PCM_16"
    )


def run_firmware(recording: str) -> None:
    emulator.check_tools(TARGET)
    soundfile.read(recording, dtype="int16")[0].tofile("recording.raw")
    program = emulator.build(TARGET, find_target(TARGET)["gcc"], Path("firmware"), FIRMWARE)
    print(f"\nPlaying {recording} into the firmware, on an emulated {TARGET}:")
    with emulator.booted(TARGET, program) as port, serial.Serial(port, timeout=0.5) as uart:
        event, said = b"", b""
        while event != b".":
            uart.write(b"\n")
            if len(said := said + uart.read(5 - len(said))) == 5:
                (event, samples), said = struct.unpack("<cI", said), b""
                what = {b"1": "the pin goes high", b"0": "the pin goes low", b".": "the end"}[event]
                print(f"  {samples / RATE:.2f} s: {what}")


def main() -> None:
    print("Simulating a healthy engine when stopped and at two speeds, then a bearing that fails.")
    for name, shaft in {"stopped": 0, "idle": 25, "cruise": 50}.items():
        record(f"{name}.wav", 30, shaft)
    record("run.wav", 5, 50, fault_from=3)

    edge_mevt("fit stopped.wav idle.wav cruise.wav -o engine.mevt")
    edge_mevt("scan engine.mevt run.wav --report report.html")
    edge_mevt(f"export engine.mevt --target {TARGET} -o firmware")
    run_firmware("run.wav")


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    with contextlib.chdir(sys.argv[1]):
        try:
            main()
        except BridgeError as error:
            sys.exit(str(error))
