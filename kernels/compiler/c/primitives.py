"""What `kernels/support` and Python's builtins come to, when lanes are one wide.

Those that are calls are in `support/prelude.h`.
"""

from collections.abc import Callable
from dataclasses import replace

from kernels.compiler.c.values import (
    BOOL,
    FLOAT,
    INT,
    REALS,
    UNSIGNED,
    VOID,
    WORDS,
    Value,
    binary,
    call,
    cast,
    choice,
    common,
    converted,
    element,
    literal,
    loaded,
)

_ZERO = literal(0)


def _at(pointer: Value, index: Value) -> Value:
    if index.known == 0 and index.is_literal:
        return pointer
    if pointer.parts:
        pointer, index = pointer.parts[0], binary(pointer.parts[1], "+", index)
    return Value(f"&{element(pointer, index).code}", pointer.type, "unary", parts=(pointer, index))


def _view(kind: str) -> Callable[[Value], Value]:
    return lambda pointer: pointer if pointer.type == kind else cast(pointer, kind)


def _prelude(name: str, result: str, *kinds: str) -> Callable[..., Value]:
    return lambda *values: call(name, result, *map(converted, values, kinds))


def _extreme(name: str) -> Callable[[Value, Value], Value]:
    def typed(a: Value, b: Value) -> Value:
        a, b = common(a, b)
        return call(f"{name}_{a.type.removesuffix('_t')}", a.type, a, b)

    return typed


def _load_like(prototype: Value, pointer: Value) -> Value:
    if prototype.type == WORDS:
        return call("load_pointer", WORDS, pointer)
    return loaded(element(pointer, _ZERO))


def _store(pointer: Value, value: Value) -> Value:
    if value.type == WORDS:
        return call("store_pointer", VOID, pointer, value, is_pure=False)
    return Value(f"{element(pointer, _ZERO).code} = {value.code}", VOID, is_pure=False)


def _rarely(condition: Value) -> Value:
    condition = converted(condition, BOOL)
    return call("RARELY", BOOL, condition) if condition.known is None else condition


def _frexp(x: Value) -> Value:
    return Value("", "tuple", parts=(call("mantissa_of", FLOAT, x), call("exponent_of", FLOAT, x)))


def _shift(operator: str) -> Callable[[Value, Value], Value]:
    return lambda x, places: binary(converted(x, UNSIGNED), operator, converted(places, UNSIGNED))


_ALONE = ("any_lane", "every_lane", "lane_total", "least_lane", "lowest_word", "last_lane")
PRIMITIVES: dict[str, Callable[..., Value]] = {
    **dict.fromkeys((*_ALONE, "component_lanes"), lambda x: x),
    "like": lambda prototype, x: x,
    "preceding": lambda x, first: first,
    "lane_count": lambda x: literal(1),
    "lane_numbers": lambda x: _ZERO,
    "first_lanes": lambda x, count: literal(True),
    "where": choice,
    "rarely": _rarely,
    "min": _extreme("min"),
    "max": _extreme("max"),
    "int32": lambda x: converted(x, INT),
    "wrap": lambda x: converted(x, INT),
    "truncate": lambda x: converted(x, INT),
    "uint32": lambda x: converted(x, UNSIGNED),
    "float32": lambda x: converted(x, FLOAT),
    "to_float": lambda x: converted(x, FLOAT),
    "shift_left": _shift("<<"),
    "shift_right": _shift(">>"),
    "isnan": _prelude("is_nan", BOOL, FLOAT),
    "abs": _prelude("magnitude", FLOAT, FLOAT),
    "magnitude": _prelude("magnitude", FLOAT, FLOAT),
    "bits": _prelude("bits", INT, FLOAT),
    "from_bits": _prelude("from_bits", FLOAT, INT),
    "ldexp": _prelude("times_power_of_2", FLOAT, FLOAT, INT),
    "frexp": _frexp,
    "at": _at,
    "anchored": lambda pointer, index: pointer,
    "gather": lambda prototype, pointer, stride: loaded(element(pointer, _ZERO)),
    "pick": lambda values, start, count, chosen: loaded(element(values, start)),
    "load_like": _load_like,
    "store": _store,
    "is_null": lambda pointer: Value(f"{pointer.operand} == NULL", BOOL, "=="),
    "is_aligned": lambda pointer: call("is_aligned", BOOL, pointer),
    "null_like": lambda pointer: replace(pointer, code="NULL", operator="", parts=()),
    "as_words": _view(WORDS),
    "as_floats": _view(REALS),
    "as_vectors": _view(REALS),
    "as_bytes": _view("uint8_t *"),
    "as_shorts": _view("half_word *"),
    "as_signed_shorts": _view("int16_t *"),
}
