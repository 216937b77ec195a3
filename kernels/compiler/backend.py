"""Turns the IR on standard input into a line with the stack's depth, then an object.

The argument is a JSON request: a target, a shape and a name.
"""

import json
import re
import sys
from typing import Any

import llvmlite.binding as llvm

from kernels.compiler.stack import REPORT_FRAME, emit_and_measure

_PREFIX = "edge_mevt_"
_HELPERS = re.compile("outlined_(dot|remove_along|next_direction|whiten|sqrt|gumbel_score)")
_UNROLL_CHANNELS = 16  # beyond this, unrolled code is too large to pay


def _annotate(ir: str, shape: dict[str, int], small: bool) -> str:
    """Defines the shape, and says what llvmlite has no calls for."""
    for name, value in shape.items():
        ir = ir.replace(
            f"@shape_{name} = external global i32", f"@shape_{name} = constant i32 {value}"
        )

    def attributes(definition: re.Match[str]) -> str:
        head, arguments = definition[1], definition[2]
        if "@" + _PREFIX in head:
            arguments = re.sub(r"\bptr ", "ptr noalias ", arguments)
            role = "noinline" + " optsize minsize" * (small and not head.endswith("_push"))
        elif "outlined_" not in head:
            role = "alwaysinline"
        elif small:
            role = "noinline optsize minsize cold"
        else:  # only what a frame's path calls stays apart; its own helpers may join it
            role = "" if _HELPERS.search(head) else "noinline"
        # Without "no-builtins", a loop that clears memory becomes a call to the C library.
        return f'{head}({arguments}) {role} nounwind "no-builtins" {REPORT_FRAME} {{'

    ir = re.sub(r"^(define [^@]*@\S+?)\((.*)\)[^()]*\{$", attributes, ir, flags=re.M)
    return re.sub(r"^(.* call .*\)) #\d+$", r"\1", ir, flags=re.M)  # numba's "never inline"


def _rename(module: Any, name: str) -> None:
    """Only the entry points stay visible, and the rest get names that a profile can show."""
    for index, symbol in enumerate((*module.functions, *module.global_variables)):
        if symbol.name.startswith(_PREFIX):
            symbol.name = f"{name}_{symbol.name.removeprefix(_PREFIX)}"
        elif not symbol.is_declaration:
            symbol.linkage = "internal"
            if outlined := re.search(r"outlined_([a-z_]+)", symbol.name):
                symbol.name = f"{name}_{outlined[1]}_{index}"


def build(ir: str, target: dict[str, Any], shape: dict[str, int], name: str) -> tuple[bytes, int]:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    hosted, simd = "-none-" not in target["triple"], target.get("simd", False)
    if not simd:  # flash is dear: unroll a loop wholly or not at all
        llvm.set_option("", "-unroll-allow-partial=false")
        llvm.set_option("", "-unroll-runtime=false")
    machine = llvm.Target.from_triple(target["triple"]).create_target_machine(
        cpu=target["cpu"],
        features=target.get("features", ""),
        abiname=target.get("abi", ""),
        opt=3,
        reloc="pic" if hosted else "static",
        codemodel="small",
    )
    module = llvm.parse_assembly(_annotate(ir, shape, small=not simd))
    module.triple, module.data_layout = target["triple"], str(machine.target_data)
    _rename(module, name)

    unroll = not shape["generic"] and shape["channels"] <= _UNROLL_CHANNELS
    for _ in range(2):  # the inner loops of a triangle unroll only after the outer one has
        tuning = llvm.create_pipeline_tuning_options(speed_level=3)
        tuning.loop_vectorization = tuning.slp_vectorization = simd
        tuning.loop_unrolling = unroll
        passes = llvm.create_pass_builder(machine, tuning)
        passes.getModulePassManager().run(module, passes)
    module.verify()
    if flaw := re.search(r"^.*(\bdouble\b|stacksave|alloca .*, i\d+ %).*", str(module), re.M):
        sys.exit(f"the kernel may use neither doubles nor a stack of varying size: {flaw[0]}")
    code, stack = emit_and_measure(machine, module, simd)
    if not hosted:  # one object with this note makes GNU ld warn of each that lacks it
        code = code.replace(b".note.GNU-stack", b".note.bare-chip")
    return code, stack


if __name__ == "__main__":
    code, stack = build(sys.stdin.buffer.read().decode(), **json.loads(sys.argv[1]))
    sys.stdout.buffer.write(b"%d\n" % stack + code)
