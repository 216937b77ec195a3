"""Turns the IR on standard input into a line with the stack's depth, then an object.

The argument is a JSON request: a target, a shape, a name, and the entry points to keep.
"""

import json
import re
import sys
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir

from kernels.compiler.stack import emit_and_measure

_PREFIX = "edge_mevt_"
_HELPERS = re.compile("outlined_(dot|remove_along|next_direction|whiten|sqrt|gumbel_score)")
_UNROLL_CHANNELS = 16  # beyond this, unrolled code is too large to pay

_STACK_NOTE, _NO_STACK_NOTE = b".note.GNU-stack", b".note.bare-chip"


def _parse(source: str) -> Any:
    """With what llvmlite has no calls for: attributes of arguments, of calls, and by name."""

    def declare(definition: re.Match[str]) -> str:
        head, arguments = definition[1], definition[2]
        if "@" + _PREFIX in head:
            arguments = re.sub(r"\bptr ", "ptr noalias ", arguments)
        # Without "no-builtins", a loop that clears memory becomes a call to the C library.
        return f'{head}({arguments}) "no-builtins" {{'

    source, count = re.subn(r"^(define [^@]*@\S+?)\((.*)\)[^()]*\{$", declare, source, flags=re.M)
    source = re.sub(r"^(.* call .*\)) #\d+$", r"\1", source, flags=re.M)  # numba's "never inline"
    module = llvm.parse_assembly(source)
    if count != len(_definitions(module)):
        raise RuntimeError("LLVM spells a function's definition in a new way")
    return module


def _definitions(module: Any) -> list[Any]:
    return [function for function in module.functions if not function.is_declaration]


def _define_shape(module: Any, shape: dict[str, int]) -> None:
    constants = ir.Module()
    for name, value in shape.items():
        constant = ir.GlobalVariable(constants, ir.IntType(32), f"shape_{name}")
        constant.global_constant, constant.initializer = True, ir.IntType(32)(value)
    definitions = llvm.parse_assembly(str(constants))
    definitions.triple, definitions.data_layout = module.triple, module.data_layout
    module.link_in(definitions)


def _attributes(function: str, small: bool) -> list[str]:
    if function.startswith(_PREFIX):
        return ["noinline"] + ["optsize", "minsize"] * (small and not function.endswith("_push"))
    if "outlined_" not in function:
        return ["alwaysinline"]
    if small:
        return ["noinline", "optsize", "minsize", "cold"]
    # Only what a frame's path calls stays apart; its own helpers may join it.
    return [] if _HELPERS.search(function) else ["noinline"]


def _refuse_doubles_and_varying_stacks(module: Any) -> None:
    for function in _definitions(module):
        for instruction in (one for block in function.blocks for one in block.instructions):
            values = [instruction, *instruction.operands]
            double = any("double" in str(value.type) for value in values)
            varying = instruction.opcode == "alloca" and not values[1].is_constant
            if double or varying or "stacksave" in values[-1].name:
                raise RuntimeError(f"a double, or a stack of varying size: {instruction}")


def _without_stack_note(code: bytes) -> bytes:
    """One object with it makes GNU ld warn of each that lacks it, and LLVM always emits it."""
    if code.count(_STACK_NOTE) != 1:
        raise RuntimeError(f"expected one {_STACK_NOTE.decode()} in the object")
    return code.replace(_STACK_NOTE, _NO_STACK_NOTE)


def _rename(module: Any, name: str, entry_points: list[str]) -> None:
    """Only the entry points stay visible, and the rest get names that a profile can show."""
    for index, symbol in enumerate((*module.functions, *module.global_variables)):
        if symbol.name.removeprefix(_PREFIX) in entry_points:
            symbol.name = f"{name}_{symbol.name.removeprefix(_PREFIX)}"
        elif not symbol.is_declaration:
            symbol.linkage = "internal"
            if outlined := re.search(r"outlined_([a-z_]+)", symbol.name):
                symbol.name = f"{name}_{outlined[1]}_{index}"


def build(
    source: str, target: dict[str, Any], shape: dict[str, int], name: str, entry_points: list[str]
) -> tuple[bytes, int]:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    hosted, simd = "-none-" not in target["triple"], target.get("simd", False)
    if not simd:  # flash is dear: unroll a loop wholly or not at all
        llvm.set_option("", "-unroll-allow-partial=false")
        llvm.set_option("", "-unroll-runtime=false")
        llvm.set_option("", "-lsr-exp-narrow")  # fewer address sums in the loop over components
    machine = llvm.Target.from_triple(target["triple"]).create_target_machine(
        cpu=target["cpu"],
        features=target.get("features", ""),
        abiname=target.get("abi", ""),
        opt=3,
        reloc="pic" if hosted else "static",
        codemodel="small",
    )
    module = _parse(source)
    module.triple, module.data_layout = target["triple"], str(machine.target_data)
    _define_shape(module, shape)
    for function in _definitions(module):
        for attribute in ("nounwind", *_attributes(function.name, small=not simd)):
            function.add_function_attribute(attribute)
    _rename(module, name, entry_points)

    unroll = not shape["generic"] and shape["channels"] <= _UNROLL_CHANNELS
    for _ in range(2):  # the inner loops of a triangle unroll only after the outer one has
        tuning = llvm.create_pipeline_tuning_options(speed_level=3)
        tuning.loop_vectorization = tuning.slp_vectorization = simd
        tuning.loop_unrolling = unroll
        passes = llvm.create_pass_builder(machine, tuning)
        passes.getModulePassManager().run(module, passes)
    module.verify()
    _refuse_doubles_and_varying_stacks(module)
    code, stack = emit_and_measure(machine, module, simd)
    return code if hosted else _without_stack_note(code), stack


if __name__ == "__main__":
    code, stack = build(sys.stdin.buffer.read().decode(), **json.loads(sys.argv[1]))
    sys.stdout.buffer.write(b"%d\n" % stack + code)
