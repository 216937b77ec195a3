"""C expressions and their types.

numba computes every integer in 64 bits, and the kernel narrows each result. Here they stay in 32,
whatever the width of `int`, and every conversion is written out.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

INT, UNSIGNED, FLOAT, BOOL, VOID = "int32_t", "uint32_t", "float", "bool", "void"
WORDS, REALS = "word *", "real *"
# What memory of each kind is declared as, and what a value loaded from it is.
STORED = {"int32": "word", "uint32": "uword", "float32": "real", "uint16": "half_word"}
STORED |= {"uint8": "uint8_t", "int8": "int8_t", "int16": "int16_t"}
_LOADED = {"word": INT, "uword": UNSIGNED, "real": FLOAT}
_NARROW = ("half_word", "uint8_t", "int8_t", "int16_t")


class Untranslatable(Exception):
    pass


@dataclass(frozen=True)
class Value:
    code: str
    type: str
    operator: str = ""  # the outermost, if it has one
    known: Any = None  # if the build decides it
    is_pure: bool = True
    parts: tuple["Value", ...] = ()  # of a tuple, of `&base[index]`, or what has been widened

    @property
    def operand(self) -> str:
        return f"({self.code})" if self.operator not in ("", "unary") else self.code

    @property
    def postfix(self) -> str:
        """To go before `.`, `->` or `[`."""
        return f"({self.code})" if self.operator else self.code

    @property
    def is_literal(self) -> bool:
        return self.known is not None and self.code.lstrip("-")[0].isdigit()


def literal(number: Any, kind: str | None = None) -> Value:
    kind = kind or type_of(number)
    if kind == BOOL:
        return Value(str(bool(number)).lower(), BOOL, known=bool(number))
    if kind == FLOAT:
        return Value(f"{np.float32(number)!s}f", FLOAT, "unary" * bool(number < 0), float(number))
    whole = int(number) % 2**32 if kind == UNSIGNED else int(number)
    digits = f"0x{whole:X}" if whole > 1_000_000 else str(whole)
    return Value(digits + "u" * (kind == UNSIGNED), kind, "unary" * (whole < 0), whole)


def type_of(number: Any) -> str:
    if isinstance(number, bool | np.bool_):
        return BOOL
    if isinstance(number, float | np.floating):
        return FLOAT
    return UNSIGNED if isinstance(number, np.uint32) else INT


def converted(value: Value, kind: str) -> Value:
    """To a type of value, or of memory."""
    if value.type == _LOADED.get(kind, kind):
        return value
    if kind == BOOL:
        zero = literal(0, value.type)
        return binary(value, "!=", zero) if value.known is None else literal(value.known, BOOL)
    if value.is_literal:
        return literal(value.known, _LOADED.get(kind, INT if kind in _NARROW else kind))
    if not {value.type, kind} <= {INT, UNSIGNED, FLOAT, BOOL, *_LOADED, *_NARROW}:
        raise Untranslatable(f"{value.code} is a {value.type}, and not a {kind}")
    return cast(value, _LOADED.get(kind, kind))


def cast(value: Value, kind: str) -> Value:
    if value.type == INT and value.parts:
        (value,) = value.parts
    return replace(value, code=f"({kind}){value.operand}", type=kind, operator="unary", parts=())


def loaded(place: Value) -> Value:
    """A narrow integer is widened at once, since C would make it an `int`."""
    if place.type in _NARROW:
        return replace(cast(place, INT), parts=(place,))
    return replace(place, type=_LOADED.get(place.type, place.type))


def element(pointer: Value, index: Value) -> Value:
    """A place in memory."""
    if pointer.parts:
        pointer, start = pointer.parts
        index = start if index.known == 0 else binary(start, "+", index)
    return Value(f"{pointer.postfix}[{index.code}]", pointer.type.removesuffix(" *"))


def common(*values: Value) -> list[Value]:
    """In one type. No signed value that meets an unsigned one in the kernel is negative."""
    kinds = {value.type for value in values}
    if FLOAT in kinds and not all(v.type == FLOAT or v.is_literal for v in values):
        raise Untranslatable(f"{values[0].code} would be a double")
    kind = next((kind for kind in (FLOAT, UNSIGNED, INT) if kind in kinds), values[0].type)
    return [converted(value, kind) for value in values]


def binary(a: Value, operator: str, b: Value) -> Value:
    if operator in ("&", "|") and a.type == b.type == BOOL and b.is_pure:
        return logical(2 * operator, [a, b])
    if operator not in (">>", "<<"):
        a, b = common(a, b)
    if operator == "+" and b.code == "0":
        return a
    is_test = operator in ("<", "<=", ">", ">=", "==", "!=")
    known = None
    if None not in (a.known, b.known) and a.type != FLOAT:
        known = eval(f"{a.known} {operator.replace('/', '//')} {b.known}")
        if is_test or (a.is_literal and b.is_literal):
            return literal(known, BOOL if is_test else a.type)
        if a.type == INT and max(abs(a.known), abs(b.known)) < 2**15 <= abs(known):
            a = cast(a, INT)  # an `int` may have only 16 bits

    def bare(side: Value, is_left: bool) -> bool:
        sums, products = ("+", "-"), ("*", "/")
        alike = any({side.operator, operator} <= set(own) for own in (sums, products, "|", "&"))
        return (side.operator in products and operator in sums) or (is_left and alike)

    left = a.code if bare(a, is_left=True) else a.operand
    right = b.code if bare(b, is_left=False) else b.operand
    kind = BOOL if is_test else a.type
    return Value(f"{left} {operator} {right}", kind, operator, known, a.is_pure and b.is_pure)


def logical(operator: str, operands: list[Value]) -> Value:
    """Without what the build decides."""
    decisive, kept = operator == "||", list[Value]()
    for operand in (converted(one, BOOL) for one in operands):
        if operand.known is decisive and all(one.is_pure for one in kept):
            return operand
        if operand.known is not (not decisive):
            kept.append(operand)
    if len(kept) < 2:
        return kept[0] if kept else literal(not decisive)
    code = f" {operator} ".join(v.code if v.operator == operator else v.operand for v in kept)
    return Value(code, BOOL, operator, is_pure=all(one.is_pure for one in kept))


def negated(value: Value) -> Value:
    if value.known is not None:
        return literal(not value.known)
    if value.type != BOOL:
        return binary(value, "==", literal(0))
    if value.operator == "==" and value.code.endswith(" == NULL"):
        return replace(value, code=value.code.replace(" == NULL", " != NULL"), operator="!=")
    return Value(f"!{value.operand}", BOOL, "unary", is_pure=value.is_pure)


def choice(condition: Value, a: Value, b: Value) -> Value:
    condition = converted(condition, BOOL)
    if condition.known is not None:
        return a if condition.known else b
    a, b = common(a, b)
    is_pure = condition.is_pure and a.is_pure and b.is_pure
    return Value(f"{condition.operand} ? {a.operand} : {b.operand}", a.type, "?", is_pure=is_pure)


def call(name: str, kind: str, *arguments: Value, is_pure: bool = True) -> Value:
    code = f"{name}({', '.join(argument.code for argument in arguments)})"
    return Value(code, kind, is_pure=is_pure and all(one.is_pure for one in arguments))


def declarator(kind: str, name: str) -> str:
    return kind + name if kind.endswith("*") else f"{kind} {name}"
