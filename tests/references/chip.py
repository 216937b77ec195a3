"""An emulated Cortex-M that counts instructions exactly. They are not cycles."""

import shlex
import subprocess
from pathlib import Path

import numpy as np
from elftools.elf.elffile import ELFFile
from unicorn import UC_ARCH_ARM, UC_HOOK_CODE, UC_MODE_MCLASS, UC_MODE_THUMB, Uc, arm_const

from edge_mevt.arrays import Floats, Ints
from edge_mevt.export.bundle import Bundle, Capacity, bundle
from edge_mevt.export.targets import TARGETS
from edge_mevt.model.model import Model

_OURS = """#include "d_detector.h"
static d_state state; static edge_mevt_verdict verdict;
int start(void) { return d_init(&state, sizeof state, d_model, sizeof d_model); }
#ifdef D_AXES
int step(const float *x) { return d_push_samples(&state, x, D_HOP, &verdict, 1) < 0; }
#else
int step(const float *x) { return d_push(&state, x, &verdict); }
#endif
int control(const int *which) {
    return *which == 0 ? d_reset(&state) : *which == 1 ? d_acknowledge(&state)
         : *which == 2 ? start() : d_inhibit(&state, *which == 3);
}
"""
_MEMORY, _FRAME, _RETURN = 1 << 21, 1 << 20, 1 << 19


class Chip:
    """A linked program with `start` and `step`."""

    def __init__(self, folder: Path, source: str, *inputs: str, target: str = "cortex-m4f") -> None:
        (folder / "main.c").write_text(source)
        flags = "-O2 -ffunction-sections -fdata-sections -nostartfiles --specs=nano.specs"
        link = "-Wl,--gc-sections,-e,start,-u,step,-u,control -o main.elf main.c"
        command = shlex.split(f"{TARGETS[target]['gcc']} {flags} {link}")
        subprocess.run([*command, *inputs], cwd=folder, check=True)
        self._cpu = cpu = Uc(UC_ARCH_ARM, UC_MODE_THUMB | UC_MODE_MCLASS)
        cpu.ctl_set_cpu_model(
            arm_const.UC_CPU_ARM_CORTEX_M33 if "m33" in target else arm_const.UC_CPU_ARM_CORTEX_M7
        )
        cpu.mem_map(0, _MEMORY)
        with (folder / "main.elf").open("rb") as file:
            elf = ELFFile(file)
            self._at = {
                s.name: s["st_value"] for s in elf.get_section_by_name(".symtab").iter_symbols()
            }
            for segment in elf.iter_segments("PT_LOAD"):
                cpu.mem_write(segment["p_vaddr"], segment.data())
            self.flash = sum(
                s["sh_size"] for s in elf.iter_sections() if s.name in (".text", ".rodata")
            )
        self._count = 0
        assert self._call("start") == 0
        cpu.hook_add(UC_HOOK_CODE, self._tick)
        cpu.ctl_flush_tb()

    def _tick(self, cpu: Uc, address: int, size: int, _: object) -> None:
        self._count += 1
        # Unicorn passes over an IT block's skipped instructions, which a real core still issues.
        opcode = int.from_bytes(cpu.mem_read(address, 2), "little")
        if opcode & 0xFF00 == 0xBF00 and opcode & 0xF:
            length, end = 5 - (opcode & -opcode).bit_length(), address + 2
            for _ in range(length):
                end += 4 if cpu.mem_read(end + 1, 1)[0] >= 0xE8 else 2
            self._count, self._block = self._count + length, range(address + 2, end)
        elif address in getattr(self, "_block", ()):
            self._count -= 1

    def _call(self, function: str) -> int:
        self._cpu.reg_write(arm_const.UC_ARM_REG_R0, _FRAME)
        self._cpu.reg_write(arm_const.UC_ARM_REG_SP, _MEMORY)
        self._cpu.reg_write(arm_const.UC_ARM_REG_LR, _RETURN | 1)
        self._cpu.emu_start(self._at[function] | 1, _RETURN)
        return int(self._cpu.reg_read(arm_const.UC_ARM_REG_R0))

    def instructions(self, frames: Floats) -> Ints:
        counts = []
        for frame in frames:
            self._cpu.mem_write(_FRAME, frame.astype(np.float32).tobytes())
            self._count = 0
            assert self._call("step") == 0
            counts.append(self._count)
        return np.array(counts)

    def control(self, which: int) -> None:
        """0 to 4: reset, acknowledge, start again, inhibit, and end an inhibit."""
        self._cpu.mem_write(_FRAME, np.int32(which).tobytes())
        assert self._call("control") == 0


def our_chip(
    model: Model,
    folder: Path,
    target: str = "cortex-m4f",
    capacity: Capacity | None = None,
    as_source: bool = False,
) -> tuple[Chip, Bundle]:
    made = bundle(model, "c" if as_source else target, "d", capacity)
    made.write(folder)
    return Chip(
        folder, _OURS, "d_detector.c", "d_kernel.c" if as_source else "libd_kernel.a", target=target
    ), made


def worst_found(chip: Chip, normal: Floats, count: int, seed: int = 0) -> int:
    """By a random search over gaps, magnitudes, repeats, resets and states, in runs of frames."""
    rng, worst, n = np.random.default_rng(seed), 0, normal.shape[1]
    centre, spread = normal.mean(axis=0), normal.std(axis=0)
    while count > 0:
        length = rng.choice([1, 2, 4, 30], p=[0.3, 0.3, 0.3, 0.1])
        size = rng.choice([0, 1, 3, 10, 1e3, 1e9, 1e30, 1e-42, np.inf])
        frames = normal[rng.integers(len(normal), size=length)].astype(float)
        with np.errstate(all="ignore"):
            offset = size * spread * rng.normal(size=(rng.choice([1, length]), n))
            frames = (centre + (frames - centre) * rng.choice([0, 1]) + offset).astype(np.float32)
        frames[:, rng.permutation(n)[: rng.choice([0, 0, 1, 1, 2, rng.integers(n + 1)])]] = np.nan
        if rng.random() < 0.15:
            chip.control(rng.choice([0, 0, 1, 2, 3, 4, 4, 4]))
        worst, count = max(worst, int(chip.instructions(frames).max())), count - length
    return worst
