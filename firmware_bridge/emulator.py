"""Building the reference firmware, and booting it in QEMU."""

import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from firmware_bridge import BridgeError
from firmware_bridge.link import need_pty

FIRMWARE = Path(__file__).parent / "firmware"
EXPORT_NAME = "device"  # the prefix that the firmware expects of its export

# The micro:bit gets the other boards' memory, so that it holds any model that they do.
_MICROBIT = "microbit -global nrf51-soc.sram-size=4194304 -global nrf51-soc.flash-size=4194304"
BOARDS = {  # target: the board's source file, and QEMU's machine
    "cortex-m0": ("microbit.c", _MICROBIT),
    "cortex-m4f": ("mps2.c", "mps2-an386"),
    "cortex-m4f-softfp": ("mps2.c", "mps2-an386"),
    "cortex-m7": ("mps2.c", "mps2-an500"),
    "cortex-m7-softfp": ("mps2.c", "mps2-an500"),
}
_PACKAGES = {
    "arm-none-eabi-gcc": "gcc-arm-none-eabi libnewlib-arm-none-eabi",
    "qemu-system-arm": "qemu-system-arm",
}


def check_tools(target: str) -> None:
    need_pty("emulation")
    if target not in BOARDS:
        raise BridgeError(f"cannot emulate {target!r}; these can be: {', '.join(BOARDS)}")
    if missing := [tool for tool in _PACKAGES if not shutil.which(tool)]:
        packages = " ".join(_PACKAGES[tool] for tool in missing)
        raise BridgeError(f"emulation needs {' and '.join(missing)}: sudo apt install {packages}")


def build(
    target: str, gcc: str, export: Path, firmware: Path = FIRMWARE, extra: Sequence[str] = ()
) -> Path:
    """Links a folder of firmware with the export in another, and returns the program."""
    boards, program = FIRMWARE / "boards", export / "firmware.elf"
    sources = [*sorted(firmware.glob("*.c")), boards / "startup.c", boards / BOARDS[target][0]]
    sources += [*export.glob("*_detector.c"), *export.glob("lib*_kernel.a")]
    flags = ["-std=c99", "-O2", "-Wall", "-Wextra", "-nostartfiles", "--specs=nano.specs"]
    paths = [f"-I{FIRMWARE}", f"-I{export}", f"-T{boards / 'memory.ld'}", f"-o{program}"]
    done = subprocess.run(
        [*shlex.split(gcc), *flags, *paths, *extra, *sources],
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise BridgeError(f"the firmware did not build:\n{done.stderr[-2000:]}")
    return program


@contextmanager
def booted(target: str, program: Path) -> Iterator[str]:
    """Runs the program, and gives the name of the port that is its UART."""
    options = f"-M {BOARDS[target][1]} -display none -monitor none -nic none -serial pty -kernel"
    command = ["qemu-system-arm", *options.split(), str(program)]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, **pipes) as qemu:  # type: ignore[call-overload]
        try:
            said = ""
            for line in qemu.stdout:
                if port := re.search(r"redirected to (\S+)", said := said + line):
                    yield port[1]
                    return
            raise BridgeError(f"QEMU did not start: {said}")
        finally:
            qemu.kill()
