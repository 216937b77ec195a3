"""Prints the kernel as unoptimised LLVM IR that suits any CPU. Its argument is simd or scalar."""

import os
import sys

# numba reads these on import. Left alone, it would bake this machine's vector code into the IR.
os.environ.update(NUMBA_OPT="0", NUMBA_LOOP_VECTORIZE="0", NUMBA_SLP_VECTORIZE="0")

import llvmlite.binding as llvm
from numba import cfunc

from kernels.detector import ENTRY_POINTS
from kernels.support.build import OPTIONS


def kernel_ir() -> str:
    kernel = llvm.parse_assembly("")
    for function, signature in ENTRY_POINTS.items():
        compiled = cfunc(signature, **OPTIONS)(function)
        module = llvm.parse_assembly(compiled.inspect_llvm())
        entry = module.get_function(compiled.native_name)
        entry.name = f"edge_mevt_{function.__name__}"
        kernel.link_in(module)
    return str(kernel)


if __name__ == "__main__":
    sys.stdout.buffer.write(kernel_ir().encode())
