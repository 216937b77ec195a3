"""Instructions, flash and RAM on an emulated Cortex-M4F, beside emlearn's density alone.

Unicorn counts instructions exactly. They are not cycles.
"""

import shlex
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from elftools.elf.elffile import ELFFile
from unicorn import UC_ARCH_ARM, UC_HOOK_CODE, UC_MODE_MCLASS, UC_MODE_THUMB, Uc, arm_const

from benchmarks import shapes
from benchmarks.tables import print_table
from edge_mevt import NoveltyDetector, State
from edge_mevt.arrays import Floats, Ints
from edge_mevt.export.bundle import bundle
from edge_mevt.export.targets import TARGETS
from edge_mevt.stats.mixture import Mixture

_OURS = """#include "d_detector.h"
static d_state state; static edge_mevt_verdict verdict;
int start(void) { return d_init(&state, sizeof state, d_model, sizeof d_model); }
int step(const float *x) { return d_push(&state, x, &verdict); }
"""
_EMLEARN = """#include "gmm.h"
static float scratch[64], score;
int start(void) { return 0; }
int step(const float *x) { return gmm_score(x, %d, scratch, &score); }
"""
_MEMORY, _FRAME, _RETURN = 1 << 21, 1 << 20, 1 << 19


class Chip:
    """A linked program with `start` and `step`."""

    def __init__(self, folder: Path, source: str, *inputs: str) -> None:
        (folder / "main.c").write_text(source)
        flags = "-O2 -ffunction-sections -fdata-sections -nostartfiles --specs=nano.specs"
        link = "-Wl,--gc-sections,-e,start,-u,step -o main.elf main.c"
        command = shlex.split(f"{TARGETS['cortex-m4f']['gcc']} {flags} {link}")
        subprocess.run([*command, *inputs], cwd=folder, check=True)
        self._cpu = cpu = Uc(UC_ARCH_ARM, UC_MODE_THUMB | UC_MODE_MCLASS)
        cpu.ctl_set_cpu_model(arm_const.UC_CPU_ARM_CORTEX_M4)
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


def our_chip(detector: NoveltyDetector, folder: Path) -> tuple[Chip, dict[str, int]]:
    made = bundle(detector.model, "cortex-m4f", "d")
    made.write(folder)
    return Chip(folder, _OURS, "d_detector.c", "libd_kernel.a"), made.sizes


def measure(kind: str, mixture: Mixture, folder: Path) -> list[object]:
    n, detector = mixture.n, shapes.MAKERS[kind](mixture)
    x = shapes.frames(mixture, 100)
    include = shapes.emlearn_header(mixture, str(folder / "gmm.h"))
    peer = Chip(folder, _EMLEARN % n, f"-I{include}", "-lm")
    theirs = peer.instructions(x[:30]).max()

    ours, sizes = our_chip(detector, folder)
    assert not (detector.scan(x).state == State.ALARM).any()
    calm = ours.instructions(x).max()
    far = x[:20] + 50
    alarming = ours.instructions(far).max()
    worst = []
    for missing in (1, n - 1):
        lacking = far[:4].copy()
        lacking[:, :missing] = np.nan
        worst.append(ours.instructions(lacking).max())
    ram = sizes["state"] + sizes["stack"]
    flash = sizes["kernel"] + sizes["model"]
    return [
        f"{kind}, {n}, {mixture.K}",
        theirs,
        calm,
        f"{theirs / calm:.1f}×",
        alarming,
        *worst,
        flash,
        ram,
        peer.flash,
    ]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        mixtures = [shapes.random_mixture(*shape) for shape in shapes.HEADLINE]
        rows = [measure(kind, one, Path(folder)) for kind in shapes.MAKERS for one in mixtures]
    header = [
        "detector, n, K",
        "emlearn",
        "edge_mevt",
        "ratio",
        "alarming",
        "and 1 missing",
        "and n−1 missing",
    ]
    header += ["flash, bytes", "RAM, bytes", "emlearn's flash"]
    print_table("Instructions in the worst frame, emulated Cortex-M4F, window 30", header, rows)


if __name__ == "__main__":
    main()
