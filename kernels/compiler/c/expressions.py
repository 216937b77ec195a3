"""Python expressions to C."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from kernels.compiler.c import values
from kernels.compiler.c.primitives import PRIMITIVES
from kernels.compiler.c.program import Program
from kernels.compiler.c.sources import Source
from kernels.compiler.c.values import BOOL, INT, UNSIGNED, VOID, Untranslatable, Value

OPERATORS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "/"},
    **{ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.RShift: ">>", ast.LShift: "<<"},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="},
}
_NONE = Value("", VOID)


class Expressions:
    """`calls` translates a call of another of the kernel's functions."""

    def __init__(
        self, program: Program, source: Source, calls: Callable[[Any, list[Value]], Value]
    ) -> None:
        self._program, self._source, self._calls = program, source, calls
        self.locals: dict[str, Value] = {}

    def __call__(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(value):
                return _NONE if value is None else values.literal(value)
            case ast.Name(name):
                return self.locals.get(name) or self._constant(name)
            case ast.Attribute(ast.Name("abi"), name):
                return self._program.enumerator(name, getattr(self._source.module.abi, name))
            case ast.Attribute() | ast.Subscript():
                return values.loaded(self.place(node))
            case ast.BinOp(left, operator, right):
                return values.binary(self(left), OPERATORS[type(operator)], self(right))
            case ast.Compare(left, operators, rest):
                pairs = zip(pairwise(map(self, [left, *rest])), operators, strict=True)
                return values.logical(
                    "&&", [_compared(a, OPERATORS[type(o)], b) for (a, b), o in pairs]
                )
            case ast.BoolOp(operator, operands):
                return self._short_circuit(isinstance(operator, ast.Or), operands)
            case ast.UnaryOp(operator, operand):
                return _unary(operator, self(operand))
            case ast.IfExp(test, body, orelse):
                if (condition := self(test)).known is not None:
                    return self(body if condition.known else orelse)
                return values.choice(condition, self(body), self(orelse))
            case ast.Tuple(parts):
                return Value("", "tuple", parts=tuple(map(self, parts)))
            case ast.Call(ast.Name("uint32" | "shift_left" | "shift_right" as name), [x, *others]):
                return PRIMITIVES[name](self._modular(x), *map(self, others))
            case ast.Call(ast.Name(name), arguments, []):
                return self._call(name, list(map(self, arguments)))
        raise Untranslatable(ast.unparse(node))

    def place(self, node: ast.expr) -> Value:
        """With the type that it is stored as."""
        match node:
            case ast.Attribute(owner, name):
                return self.member(self(owner), name)
            case ast.Subscript(owner, index):
                if (container := self(owner)).type.endswith("*"):
                    return values.element(container, self(index))
                return self.parts(container)[self(index).known]
        raise Untranslatable(ast.unparse(node))

    def member(self, owner: Value, name: str) -> Value:
        kind = self._program.fields_of(owner.type).get(name, VOID)
        return Value(owner.postfix + ("->" if owner.type.endswith("*") else ".") + name, kind)

    def parts(self, whole: Value) -> Sequence[Value]:
        if whole.type == "tuple":
            return whole.parts
        return [self.member(whole, name) for name in self._program.fields_of(whole.type)]

    def packed(self, kind: str, parts: Sequence[Value]) -> Value:
        members = list(map(values.converted, parts, self._program.fields_of(kind).values()))
        code = f"({kind}){{ {', '.join(member.code for member in members)} }}"
        return Value(code, kind, "unary", is_pure=all(member.is_pure for member in members))

    def _modular(self, node: ast.expr) -> Value:
        """What will be made unsigned is computed so, since a signed overflow is undefined."""
        if isinstance(node, ast.BinOp) and not isinstance(node.op, ast.RShift | ast.LShift):
            left, right = self._modular(node.left), self._modular(node.right)
            return values.binary(left, OPERATORS[type(node.op)], right)
        return values.converted(self(node), UNSIGNED)

    def _short_circuit(self, is_or: bool, operands: list[ast.expr]) -> Value:
        translated = []
        for operand in operands:
            translated.append(values.converted(self(operand), BOOL))
            if translated[-1].known is is_or:
                break
        return values.logical("||" if is_or else "&&", translated)

    def _constant(self, name: str) -> Value:
        number, (source, node) = getattr(self._source.module, name), self._source.definition(name)
        if isinstance(number, bool):
            return values.literal(number)
        return self._program.constant(name, source, number, node)

    def _call(self, name: str, arguments: list[Value]) -> Value:
        program, callee = self._program, getattr(self._source.module, name, None)
        if hasattr(callee, "py_func"):
            return self._calls(callee, arguments)
        if name in PRIMITIVES:
            return PRIMITIVES[name](*arguments)
        if shape := getattr(callee, "shape_constant", None):
            source, node = self._source.definition(name)
            number = program.shape[shape]
            return program.constant(
                name.upper(), source, np.uint32(number) if "name" in shape else number, node
            )
        if (layout := getattr(callee, "record", None)) is not None:
            return values.cast(arguments[0], f"{program.record(layout)} *")
        if (layout := getattr(callee, "columns", None)) is not None:
            return program.columns(layout, *arguments)
        if isinstance(callee, type):
            given = {
                f: v
                for f, v in zip(vars(callee)["_fields"], arguments, strict=False)
                if v.type != VOID
            }
            kind = program.named_tuple(callee, {name: v.type for name, v in given.items()})
            return self.packed(kind, list(given.values()))
        if name == "_push_entry":
            words, frame, out = arguments
            verdict = values.cast(out, "edge_mevt_verdict *")
            return values.call(f"{program.prefix}_push", INT, words, frame, verdict, is_pure=False)
        raise Untranslatable(name)


def _compared(a: Value, operator: str, b: Value) -> Value:
    if a == b and operator in ("==", "!="):
        is_nan = PRIMITIVES["isnan"](a)
        return is_nan if operator == "!=" else values.negated(is_nan)
    return values.binary(a, operator, b)


def _unary(operator: ast.unaryop, x: Value) -> Value:
    if isinstance(operator, ast.Not):
        return values.negated(x)
    sign = "-" if isinstance(operator, ast.USub) else "~"
    known = None if x.known is None else -x.known if sign == "-" else ~x.known
    if x.is_literal:
        return values.literal(known, x.type)
    return replace(x, code=sign + x.postfix, operator="unary", known=known, parts=())
