import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
PIN = r"cortex-m4f:\n  3\.\d+ s: the pin goes high\n"


@pytest.mark.parametrize(
    ("name", "findings", "header"),
    [
        ("bedside", [r"sensor-fault +breathing rate", r" alarm +\w+ rate"], "bedside_detector.h"),
        ("engine", [r"1 alarm\b", r" alarm +x2 1700-4000 Hz", PIN], "engine_detector.h"),
    ],
)
def test_an_example_goes_from_logs_to_firmware(need, tmp_path, name, findings, header):
    need("arm-none-eabi-gcc", "qemu-system-arm")
    command = [sys.executable, EXAMPLES / f"{name}.py", tmp_path / "new"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    for finding in findings:
        assert re.search(finding, done.stdout), done.stdout
    assert (tmp_path / "new" / "firmware" / header).exists()
