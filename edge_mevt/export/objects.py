"""Checking that an object is fit for firmware, and packing it as a static library."""

import io
import re
import struct
from typing import NamedTuple

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from edge_mevt.errors import EdgeMevtError

# Single precision only, as Arm's EABI and libgcc name them; and the long product by which LLVM
# may find the size of a triangle, for which a Cortex-M0 has no instruction.
_HELPERS = re.compile(
    r"__aeabi_(f(add|r?sub|mul|div|cmp(eq|lt|le|gt|ge|un)|2u?iz)|u?i2f|lmul)"
    r"|__((add|sub|mul|div)sf3|(eq|ne|lt|le|gt|ge|unord)sf2|fix(uns)?sfsi|float(un)?sisf)"
)


class Contents(NamedTuple):
    flash: int  # bytes
    entry_points: list[str]
    helpers: list[str]  # soft-float routines that the toolchain supplies


def audit(code: bytes) -> Contents:
    """Refuses an object that needs a library or has a writable global."""
    elf = ELFFile(io.BytesIO(code))
    loaded = [s for s in elf.iter_sections() if s["sh_flags"] & SH_FLAGS.SHF_ALLOC and s["sh_size"]]
    if writable := [s.name for s in loaded if s["sh_flags"] & SH_FLAGS.SHF_WRITE]:
        raise EdgeMevtError(f"the kernel has writable globals, in {', '.join(writable)}")
    symbols = [s for s in elf.get_section_by_name(".symtab").iter_symbols() if s.name]
    undefined = [s.name for s in symbols if s["st_shndx"] in ("SHN_UNDEF", "SHN_COMMON")]
    if foreign := [name for name in undefined if not _HELPERS.fullmatch(name)]:
        raise EdgeMevtError(f"the kernel needs symbols from outside: {', '.join(foreign)}")
    visible = [s.name for s in symbols if s["st_info"]["bind"] == "STB_GLOBAL"]
    entry_points = [name for name in visible if name not in undefined]
    return Contents(sum(section["sh_size"] for section in loaded), entry_points, undefined)


def without_notes(code: bytes) -> bytes:
    """For a bare chip. An SDK's linker script has no place for LLVM's note on the stack, and older
    RISC-V linkers refuse its attributes. A section whose header is all zeros is not there."""
    elf, stripped = ELFFile(io.BytesIO(code)), bytearray(code)
    for index, section in enumerate(elf.iter_sections()):
        if section.name in (".note.GNU-stack", ".riscv.attributes"):
            start = elf["e_shoff"] + index * elf["e_shentsize"]
            stripped[start : start + elf["e_shentsize"]] = bytes(elf["e_shentsize"])
    return bytes(stripped)


def static_library(code: bytes, symbols: list[str]) -> bytes:
    """An `ar` archive of one object, with the index that linkers require."""

    def member(name: str, content: bytes) -> bytes:
        header = f"{name:<16}{0:<12}{0:<6}{0:<6}{644:<8}{len(content):<10}`\n"
        return header.encode() + content + b"\n" * (len(content) % 2)

    def index(offset: int) -> bytes:
        table = struct.pack(f">{1 + len(symbols)}I", len(symbols), *[offset] * len(symbols))
        return b"!<arch>\n" + member("/", table + b"".join(s.encode() + b"\0" for s in symbols))

    return index(len(index(0))) + member("kernel.o/", code)
