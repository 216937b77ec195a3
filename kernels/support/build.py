"""How functions are compiled, and the constants that specialise a kernel to a shape.

numba runs once, with the shape left as undefined constants. The back end defines them, and
LLVM unrolls the loops and drops the unused features.
"""

import sys
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import njit, types
from numba.extending import intrinsic

SIMD = sys.argv[1:] == ["simd"]  # the front end's argument
COMPONENT_LANES = 8 if SIMD else 1  # one frame is scored on this many components at once
FRAME_LANES = 32 if SIMD else 1  # a batch scores this many frames at once
PERMUTE = "native_permute"  # IR has no such instruction, so the back end defines it
_WORD = ir.IntType(32)
OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
_NO_WRAPPERS = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def inlined(function: Callable[..., Any]) -> Any:
    """For the path that every frame takes."""
    return njit(**OPTIONS, **_NO_WRAPPERS)(function)


def outlined(function: Callable[..., Any]) -> Any:
    """For rare paths: one compact copy, which costs the usual frame no registers."""
    function.__qualname__ = f"outlined_{function.__name__}"  # the back end looks for this
    return njit(**OPTIONS, **_NO_WRAPPERS)(function)


def rolled(function: Callable[..., Any]) -> Any:
    """For a frame's long loops: inlined where there is SIMD, and else kept apart as loops."""
    function.__qualname__ = f"rolled_{function.__name__}"
    return inlined(function)


def declare_external(symbol: str) -> str:
    """numba links what it compiles, though that never runs. The back end defines the symbol."""
    binding.add_symbol(symbol, 1)
    return symbol


def _constant(name: str, unit: int = 1) -> Any:
    """Counted in units, rounding up."""
    declare_external(name)

    def read(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        module = builder.module
        symbol = module.globals.get(name) or ir.GlobalVariable(module, _WORD, name)
        return builder.udiv(builder.add(builder.load(symbol), _WORD(unit - 1)), _WORD(unit))

    constant = intrinsic(lambda typing_context: (types.int32(), read))
    constant.shape_constant = name.removeprefix("shape_")  # for the translation to C
    return constant


max_channels = _constant("shape_channels")
max_components = _constant("shape_components")
max_groups = _constant("shape_components", COMPONENT_LANES)
built_features = _constant("shape_features")
is_generic = _constant("shape_generic")  # if not, a model has exactly the maxima above
may_lose_nan = _constant("shape_may_lose_nan")  # the RP2040's arithmetic takes it for infinity
built_names, built_name_set = _constant("shape_names"), _constant("shape_name_set")  # 0 for any
