"""Prints the kernel as one file of C. The argument is a JSON request: see `translate`."""

import json
import re
import sys
from pathlib import Path

from kernels import detector, headers
from kernels.compiler import is_unrolled
from kernels.compiler.c import statements
from kernels.compiler.c.functions import call
from kernels.compiler.c.program import Program
from kernels.compiler.c.sources import source_of
from kernels.compiler.c.values import REALS, WORDS, Value, cast

_PRELUDE = Path(detector.__file__).with_name("support") / "prelude.h"


def translate(shape: dict[str, int], name: str, entry_points: list[str]) -> str:
    program = Program(shape | {"may_lose_nan": 1}, name)
    wrappers = "\n\n".join(_entry_point(program, entry) for entry in entry_points)
    unrolled = shape["channels"] * is_unrolled(shape)
    prelude = _PRELUDE.read_text("utf-8").replace("NAME_detector", f"{name}_detector")
    prelude = prelude.replace("UNROLL_COUNT", str(unrolled))
    return f"{prelude}\n{program.text(source_of(detector.__name__), wrappers)}\n"


def _entry_point(program: Program, entry: str) -> str:
    parameters, arguments = " ".join(headers.ENTRY_POINTS[entry].split()), []
    for kind, star, name in re.findall(r"(\w+) (\*?)(\w+)[,)]", parameters):
        value = Value(name, kind)
        arguments.append(cast(value, REALS if kind == "float" else WORDS) if star else value)
    result = call(program, getattr(detector, entry), arguments)
    unused = [
        f"    (void){v};"
        for v in re.findall(r"(\w+)[,)]", parameters)
        if not re.search(rf"\b{v}\b", result.code)
    ]
    head = statements.line(f"int32_t {program.prefix}_{entry}{parameters}", "")
    return "\n".join([*head, "{", *unused, *statements.line(f"return {result.code};", "    "), "}"])


if __name__ == "__main__":
    sys.stdout.buffer.write(translate(**json.loads(sys.argv[1])).encode())
