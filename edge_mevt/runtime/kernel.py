"""The kernel compiled for this machine, loaded without a linker and called through cffi."""

import os
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from edge_mevt.model.abi import ENTRY_POINTS, HOST_ENTRY_POINTS, Shape, ffi
from edge_mevt.runtime.compiler import build_object

ANY_SHAPE = Shape()
ALL_ENTRY_POINTS = ENTRY_POINTS | HOST_ENTRY_POINTS
_AVX2 = {"cpu": "x86-64-v3", "features": "+avx2,+bmi2,+fma", "simd": True}
USUAL_HOSTS: list[dict[str, Any]] = [
    {"triple": "x86_64-unknown-linux-gnu", **_AVX2},
    {"triple": "x86_64-pc-windows-msvc-elf", **_AVX2},
    {"triple": "aarch64-unknown-linux-gnu", "cpu": "cortex-a53", "features": "", "simd": True},
]


def host_target() -> dict[str, Any]:
    return {
        "triple": llvm.get_process_triple() + "-elf" * (os.name == "nt"),  # llvmlite loads no COFF
        "cpu": llvm.get_host_cpu_name(),
        "features": llvm.get_host_cpu_features().flatten(),
        "simd": True,
    }


def _usual_host() -> dict[str, Any] | None:
    """The one whose code runs here. LLVM calls the vendor by several names."""
    own = host_target()
    for host in USUAL_HOSTS:
        same_system = host["triple"].split("-")[::2] == own["triple"].split("-")[::2]
        if same_system and all(one in own["features"] for one in host["features"].split(",")):
            return host
    return None


class Kernel:
    """The functions of `edge_mevt.h` and `edge_mevt_host.h`, without their prefix."""

    state_size: Any
    init: Any
    push: Any
    push_many: Any
    push_samples: Any
    push_samples_i16: Any
    reset: Any
    inhibit: Any
    acknowledge: Any
    save_learnt: Any
    restore_learnt: Any
    relearn: Any
    trace: Any
    features: Any

    def __init__(self, code: bytes) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine()
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        for name, parameters in ALL_ENTRY_POINTS.items():
            address = self._engine.get_function_address(f"edge_mevt_{name}")
            setattr(self, name, ffi.cast(f"int32_t (*){parameters}", address))


@cache
def host_kernel(shape: Shape = ANY_SHAPE) -> Kernel:
    target = (shape.generic and _usual_host()) or host_target()  # a wheel has the first built
    return Kernel(build_object(target, shape, "edge_mevt", ALL_ENTRY_POINTS).code)


def aligned(data: bytes) -> Any:
    """A copy of the bytes in word-aligned memory, alive as long as the result is."""
    words = ffi.new("uint32_t[]", len(data) // 4 + 1)
    ffi.memmove(words, data, len(data))
    return words
