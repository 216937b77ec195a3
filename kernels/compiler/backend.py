"""Turns the IR on standard input into a line of figures, then an object.

The argument is a JSON request: see `build`. The figures are the deepest stack and, on a Cortex-M,
the most instructions of a push.
"""

import json
import re
import sys
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir

from kernels.compiler import is_unrolled
from kernels.compiler.loops import mark_loops
from kernels.compiler.stack import emit_and_measure

_PREFIX = "edge_mevt_"
_HELPERS = re.compile("outlined_(excess_of|is_low|sqrt|gumbel_score)")


def _parse(source: str) -> Any:
    """With what llvmlite has no calls for: attributes of arguments, of calls, and by name."""

    def declare(definition: re.Match[str]) -> str:
        head, arguments = definition[1], definition[2]
        if "@" + _PREFIX in head:
            arguments = re.sub(r"\bptr ", "ptr noalias ", arguments)
        # Without "no-builtins", a loop that clears memory becomes a call to the C library.
        return f'{head}({arguments}) "no-builtins" "no-jump-tables"="true" {{'

    source, count = re.subn(r"^(define [^@]*@\S+?)\((.*)\)[^()]*\{$", declare, source, flags=re.M)
    source = re.sub(r"^(.* call .*\)) #\d+$", r"\1", source, flags=re.M)  # numba's "never inline"
    module = llvm.parse_assembly(source)
    if count != len(_definitions(module)):
        raise RuntimeError("LLVM spells a function's definition in a new way")
    return module


def _definitions(module: Any) -> list[Any]:
    return [function for function in module.functions if not function.is_declaration]


def _constants(shape: dict[str, int]) -> str:
    constants = ir.Module()
    for name, value in shape.items():
        constant = ir.GlobalVariable(constants, ir.IntType(32), f"shape_{name}")
        constant.global_constant, constant.initializer = True, ir.IntType(32)(value)
    return str(constants)


def _link(module: Any, source: str) -> None:
    definitions = llvm.parse_assembly(source)
    definitions.triple, definitions.data_layout = module.triple, module.data_layout
    module.link_in(definitions)


def _permute(features: str) -> str:
    """IR for `lanes.permute`, which is one instruction with AVX2."""
    floats, places = "<8 x float>", "<8 x i32>"
    head = f"define {floats} @native_permute({floats} %table, {places} %places) {{\n"
    if "+avx2" in features:
        call = f"{floats} @llvm.x86.avx2.permps({floats} %table, {places} %places)"
        return f"declare {call}\n{head}%r8 = call {call}\nret {floats} %r8\n}}\n"
    steps = (
        f"%p{i} = extractelement {places} %places, i32 {i}\n%q{i} = and i32 %p{i}, 7\n"
        f"%x{i} = extractelement {floats} %table, i32 %q{i}\n"
        f"%r{i + 1} = insertelement {floats} {f'%r{i}' if i else 'poison'}, float %x{i}, i32 {i}\n"
        for i in range(8)
    )
    return f"{head}{''.join(steps)}ret {floats} %r8\n}}\n"


def _attributes(function: str, small: bool) -> list[str]:
    if function.startswith(_PREFIX):
        return ["noinline"] + ["optsize", "minsize"] * (small and not function.endswith("_push"))
    if "rolled_" in function and small:
        return ["noinline", "optsize"]
    if "outlined_" not in function:
        return ["alwaysinline"]
    if small:
        return ["noinline", "optsize", "minsize"]
    # Only what a frame's path calls stays apart; its own helpers may join it.
    return [] if _HELPERS.search(function) else ["noinline"]


def _refuse_doubles_and_varying_stacks(module: Any) -> None:
    if found := re.search(r" double |stacksave|= alloca .*, i\d+ %", str(module)):
        raise RuntimeError(f"a double, or a stack of varying size: {found[0]}")


def _rename(module: Any, name: str, entry_points: list[str]) -> None:
    """Only the entry points stay visible, and the rest get names that a profile can show."""
    for index, symbol in enumerate((*module.functions, *module.global_variables)):
        if symbol.name.removeprefix(_PREFIX) in entry_points:
            symbol.name = f"{name}_{symbol.name.removeprefix(_PREFIX)}"
        elif not symbol.is_declaration:
            symbol.linkage = "internal"
            if outlined := re.search(r"(?:outlined|rolled)_([a-z_]+)", symbol.name):
                symbol.name = f"{name}_{outlined[1]}_{index}"


def build(
    source: str,
    target: dict[str, Any],
    shape: dict[str, int],
    name: str,
    entry_points: list[str],
    heap_depth: int,
) -> tuple[bytes, int, int | None]:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    hosted, simd = "-none-" not in target["triple"], target.get("simd", False)
    llvm.set_option("", "-non-global-value-max-name-size=100000")  # numba spells out every type
    if simd:  # enough to unroll the loop over signals, which then stay in registers
        llvm.set_option("", "-unroll-threshold=1000")
    else:  # flash is dear: unroll a loop wholly or not at all
        llvm.set_option("", "-unroll-allow-partial=false")
        llvm.set_option("", "-unroll-runtime=false")
        llvm.set_option(
            "", "-unroll-threshold-default=300"
        )  # as at level 3, which would also copy loops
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
    _link(module, _constants(shape | {"may_lose_nan": target.get("may_lose_nan", 0)}))
    _link(module, _permute(target.get("features", "")))
    for function in _definitions(module):
        for attribute in ("nounwind", *_attributes(function.name, small=not simd)):
            function.add_function_attribute(attribute)
    _rename(module, name, entry_points)

    unroll = is_unrolled(shape)
    for _ in range(
        1 if not unroll else 2 if simd else 3
    ):  # the inner loops of a triangle unroll only after the outer one has
        tuning = llvm.create_pipeline_tuning_options(speed_level=3 if simd else 2)
        tuning.loop_vectorization = tuning.slp_vectorization = simd
        tuning.loop_unrolling = unroll
        passes = llvm.create_pass_builder(machine, tuning)
        passes.getModulePassManager().run(module, passes)
    module.verify()
    _refuse_doubles_and_varying_stacks(module)
    is_cortex_m = target["triple"].startswith("thumb")
    if is_cortex_m:
        preheaders = llvm.create_new_module_pass_manager()  # where a loop's entries can be counted
        preheaders.add_loop_simplify_pass()
        preheaders.run(module, llvm.create_pass_builder(machine, tuning))
        module = llvm.parse_assembly(mark_loops(str(module), heap_depth))
        llvm.set_option("", "-print-after=stack-frame-layout")  # the last pass but the printer
    code, stack, listing = emit_and_measure(machine, module, simd)
    worst = _worst_push(listing, name) if is_cortex_m else None
    return code, stack, worst


def _worst_push(listing: str, name: str) -> int:
    from kernels.compiler.longest_path import most_instructions  # scipy is slow to load

    return most_instructions(listing, f"{name}_push")


if __name__ == "__main__":
    code, *figures = build(sys.stdin.buffer.read().decode(), **json.loads(sys.argv[1]))
    sys.stdout.buffer.write(json.dumps(figures).encode() + b"\n" + code)
