"""Linking an export into a program with the target's own gcc, and running it."""

import io
import shlex
import struct
import subprocess
from pathlib import Path

import numpy as np
import unicorn
from elftools.elf.elffile import ELFFile
from unicorn import Uc, arm_const, riscv_const

from edge_mevt.export.bundle import bundle
from edge_mevt.export.targets import find_target
from edge_mevt.model.abi import VERDICT
from edge_mevt.model.codec import for_device

HARNESS = Path(__file__).with_name("harness.c")
STRICT = "-Wall -Wextra -Wpedantic -Werror"
MOST_FRAMES = 8192
OUTPUT = np.dtype(
    [(name, "<i4") for name in ("self_test", "init", "stack", "learnt_size")]
    + [("learnt", "u1", 4096), ("pushed", VERDICT, MOST_FRAMES), ("batched", VERDICT, MOST_FRAMES)]
)
LINUX = {
    "host": "",
    "aarch64-linux": "qemu-aarch64 -cpu cortex-a53",
    "armv7-linux": "qemu-arm -cpu cortex-a7",
}
MEMORY, RETURN = 1 << 22, 0x100


def tools(target):
    return [find_target(target)["gcc"].split()[0], *LINUX.get(target, "").split()[:1]]


def run_on_chip(path, cpu, job):
    """Calls main under Unicorn."""
    thumb = cpu.startswith("cortex")
    if thumb:
        chip = Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
        chip.ctl_set_cpu_model(getattr(arm_const, f"UC_CPU_ARM_{cpu.upper().replace('-', '_')}"))
        stack, link = arm_const.UC_ARM_REG_SP, arm_const.UC_ARM_REG_LR
    else:
        chip = Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
        stack, link = riscv_const.UC_RISCV_REG_SP, riscv_const.UC_RISCV_REG_RA
    chip.mem_map(0, MEMORY)
    elf = ELFFile(io.BytesIO(path.read_bytes()))
    at = {s.name: s["st_value"] for s in elf.get_section_by_name(".symtab").iter_symbols()}
    for segment in elf.iter_segments("PT_LOAD"):
        chip.mem_write(segment["p_vaddr"], segment.data())
    chip.mem_write(at["job"], job)
    chip.reg_write(stack, MEMORY)
    chip.reg_write(link, RETURN | thumb)
    chip.emu_start(at["main"], RETURN, timeout=60 * unicorn.UC_SECOND_SCALE)
    return chip.mem_read(at["out"], OUTPUT.itemsize)


def run(command, folder, given=b""):
    done = subprocess.run(
        shlex.split(command), cwd=folder, input=given, capture_output=True, timeout=120
    )
    assert (done.returncode, done.stderr) == (0, b""), f"{command}\n{done.stderr.decode()}"
    return done.stdout


def counts(samples):
    """As an accelerometer would give them."""
    return np.where(np.abs(samples) < 2**15, samples, 0).astype("<i2")


class Program:
    def __init__(self, model, target, folder, capacity=None, compiler=None, extra=""):
        """With a compiler, the kernel is C source."""
        self.model, self.target, self.folder = model, target, folder
        self.compiler, self.extra = compiler, extra
        self.made = bundle(model, "c" if compiler else target, "d", capacity)
        self.made.write(folder)
        self.link()

    def link(self):
        compiler = self.compiler or f"{find_target(self.target)['gcc']} -O1 -static -DPAINTS"
        bare = "" if self.target in LINUX else "-nostdlib -e main -lgcc -Wl,--no-warn-rwx-segments"
        bare += " -Wl,--no-relax" * (self.target == "rv32imc")  # nothing sets the global pointer
        bare += " -ffreestanding" if bare and not self.compiler else " -lc" * bool(bare)
        kernel = "d_kernel.c" if self.compiler else "libd_kernel.a"
        sources = f"{shlex.quote(str(HARNESS))} d_detector.c {kernel} {self.extra}"
        run(f"{compiler} -I. {sources} {bare} -o program", self.folder)

    def __call__(self, frames, model=None):
        """Loads the model as an update in the field would, and scores the frames."""
        data, frames = for_device(model or self.model), np.asarray(frames, "<f4")
        job = struct.pack("<3I", len(data), frames.shape[1], len(frames))
        job += data.ljust(1 << 16, b"\0") + counts(frames).tobytes()[: 12 * MOST_FRAMES].ljust(
            12 * MOST_FRAMES
        )
        job += frames.tobytes()
        if self.target in LINUX:
            output = run(f"{LINUX[self.target]} ./program", self.folder, job)
        else:
            output = run_on_chip(self.folder / "program", find_target(self.target)["cpu"], job)
        return np.frombuffer(output, OUTPUT)[0]

    def agrees(self, detector, frames):
        """Asserts the host's exact bits."""
        stream, got = detector.stream(), self(frames, detector.model)
        expected = stream.scan(frames).records.tobytes()
        assert (got["self_test"], got["init"]) == (0, 0)
        assert got["pushed"].tobytes()[: len(expected)] == expected
        if detector.model.front_end:
            expected = detector.scan(counts(frames)).records.tobytes()
        assert got["batched"].tobytes()[: len(expected)] == expected
        if detector.model.body.learn:
            assert got["learnt"][: got["learnt_size"]].tobytes() == stream.learnt()
        if not (self.made.helpers or self.compiler):  # theirs is not in the figure
            assert 0 < got["stack"] <= self.made.sizes["stack"], (got["stack"], self.made.sizes)
