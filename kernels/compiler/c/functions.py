"""Python functions to C: one for each set of argument types that they are called with."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from kernels.compiler.c import statements, values
from kernels.compiler.c.expressions import OPERATORS, Expressions
from kernels.compiler.c.program import FUNCTION, Program
from kernels.compiler.c.sources import source_of
from kernels.compiler.c.statements import Statement, walk
from kernels.compiler.c.values import BOOL, FLOAT, INT, VOID, Untranslatable, Value


def call(program: Program, function: Any, arguments: Sequence[Value]) -> Value:
    """A test that the build decides becomes true or false, so that unused features drop out."""
    function = getattr(function, "py_func", function)
    left_out = function.__code__.co_argcount - len(arguments)
    arguments = [*arguments, *map(values.literal, (function.__defaults__ or ())[:left_out])]
    kinds = tuple(argument.type for argument in arguments)
    if function.__annotations__["return"] is bool and all(one.is_pure for one in arguments):
        trial = _instance(program, function, kinds, tuple(one.known for one in arguments))
        if trial.decided:
            return trial.decided
    own = _instance(program, function, kinds, (None,) * len(kinds))
    if not all(one.is_pure or is_used for one, is_used in zip(arguments, own.is_used, strict=True)):
        raise Untranslatable(f"an argument of {function.__name__} would lose its effect")
    if own.decided:
        return own.decided
    if own.result == VOID and own.is_pure:
        return Value("", VOID)
    used = (one for one, is_used in zip(arguments, own.is_used, strict=True) if is_used)
    return values.call(own.symbol, own.result, *used, is_pure=own.is_pure)


def _instance(
    program: Program, function: Any, kinds: tuple[str, ...], known: tuple[Any, ...]
) -> "_Function":
    key = function, kinds, known
    if key not in program.instances:
        draft = _Function(program, function, kinds, known, frozenset())
        settled = frozenset(name for name, count in draft.assignments.items() if count == 1)
        program.instances[key] = _Function(program, function, kinds, known, settled).defined()
    return program.instances[key]


class _Function:
    def __init__(
        self,
        program: Program,
        function: Any,
        kinds: Sequence[str],
        known: Sequence[Any],
        settled: frozenset[str],
    ) -> None:
        """`settled` has the variables that are assigned only once."""
        self._program, self._function, self._settled = program, function, settled
        self._source, self._node = source_of(function.__module__).definition(function.__name__)
        self._value = Expressions(program, self._source, lambda *given: call(program, *given))
        names = [argument.arg for argument in self._node.args.args]
        self._parameters = dict(zip(names, kinds, strict=True))
        for name, kind, number in zip(names, kinds, known, strict=True):
            self._value.locals[name] = Value(name, kind, known=number)
        self._variables: dict[str, str] = {}
        self.assignments = Counter(names)
        self._has_effects = False
        self._body = self._block(self._node.body[bool(ast.get_docstring(self._node)) :])

    def defined(self) -> "_Function":
        body, node = self._body, self._node
        self.result = self._finish_returns()
        statements.prune(body)
        self.is_pure, read = not self._has_effects, statements.names_read(body)
        self.is_used = [name in read for name in self._parameters]
        only = body[0].returns if len(body) == 1 else None
        self.decided = only if only and only.known is not None and not any(self.is_used) else None
        statements.declare(body, self._variables)

        own = self._program.define(node.name, self._source, FUNCTION)
        used = [values.declarator(k, n) for n, k in self._parameters.items() if n in read]
        is_apart = self._function.__qualname__.startswith(("outlined_", "rolled_"))
        result = values.declarator(self.result, own.symbol)
        head = f"{'OUTLINED' if is_apart else 'INLINED'} {result}({', '.join(used) or 'void'})"
        own.uses = " ".join([head.replace(own.symbol + "(", "("), *(s.code for s in walk(body))])
        own.variant, self.symbol = self._variant(), own.symbol

        def text(named: Callable[[str], str]) -> list[str]:
            for statement in walk(body):
                statement.code = named(statement.code)
            about = statements.comment(ast.get_docstring(node) or "")
            return [*about, *statements.line(named(head), ""), "{", *statements.printed(body), "}"]

        own.text = text
        return self

    def _variant(self) -> str:
        """What tells it from earlier instances of its function."""
        earlier = (key[1] for key in self._program.instances if key[0] is self._function)
        usual = next(earlier, tuple(self._parameters.values()))
        odd = (
            own for own, other in zip(self._parameters.values(), usual, strict=True) if own != other
        )
        return "".join(
            "_" + re.sub(r"(_t)?( \*)?$", "", self._program.name_of(k)).lower() for k in odd
        )

    def _finish_returns(self) -> str:
        returns = [(one, one.returns) for one in walk(self._body) if one.returns]
        given = [value for _, value in returns if value.type != VOID]
        if not given:
            return VOID
        kind = BOOL if self._function.__annotations__["return"] is bool else given[0].type
        if kind == "tuple":
            kind = self._program.plain_tuple([part.type for part in given[0].parts], self._source)
        for statement, value in returns:
            if value.type == "tuple":
                value = self._value.packed(kind, value.parts)
            statement.returns = values.converted(value, kind)
            statement.code = f"return {statement.returns.code}"
        return kind

    def _block(self, nodes: Sequence[ast.stmt]) -> list[Statement]:
        block: list[Statement] = []
        for node in nodes:
            try:
                made = list(self._statement(node))
            except Untranslatable as error:
                raise RuntimeError(f"{self._source.name}, line {node.lineno}: {error}") from error
            if made and not (isinstance(node, ast.If) and self._value(node.test).known is not None):
                made[0].above, made[0].beside = self._source.above(node), self._source.beside(node)
            block += made
            if block and block[-1].returns:
                break
        return block

    def _statement(self, node: ast.stmt) -> Iterator[Statement]:
        match node:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(sources)):
                yield from self._assign_together(targets, sources)
            case ast.Assign([*others, last], source):
                yield from self._assign_together([last], [source])
                for target in others:
                    value = self._value(source)
                    yield from self._assign(
                        target, self._value(last) if "(" in value.code else value
                    )
            case ast.AugAssign(target, operator, source):
                sign, old = OPERATORS[type(operator)], self._value(target)
                for statement in self._assign(
                    target, values.binary(old, sign, self._value(source))
                ):
                    yield _shortened(statement, old, sign)
            case ast.Expr(source):
                yield self._effect(self._value(source))
            case ast.Return(source):
                value = self._value(source) if source else Value("", VOID)
                self._has_effects |= not all(one.is_pure for one in (value, *value.parts))
                yield Statement("return", returns=value)
            case ast.Break() | ast.Continue():
                yield Statement(ast.unparse(node))
            case ast.If(test, body, orelse):
                if (condition := self._condition(test)).known is not None:
                    yield from self._block(body if condition.known else orelse)
                else:
                    inner, otherwise = self._block(body), self._block(orelse)
                    yield Statement(
                        f"if ({condition.code})", "", condition.is_pure, inner, otherwise
                    )
            case ast.While(test, body, []):
                yield Statement(f"while ({self._condition(test).code})", body=self._block(body))
            case ast.For(ast.Name(name), ast.Call(ast.Name("range"), bounds), body, []):
                yield from self._loop(name, list(map(self._value, bounds)), body)
            case _:
                raise Untranslatable(ast.unparse(node))

    def _condition(self, node: ast.expr) -> Value:
        condition = values.converted(self._value(node), BOOL)
        self._has_effects |= not condition.is_pure
        return condition

    def _effect(self, value: Value) -> Statement:
        self._has_effects |= not value.is_pure
        return Statement("(void)" * (value.type != VOID) + value.code, is_pure=value.is_pure)

    def _loop(self, name: str, bounds: list[Value], nodes: list[ast.stmt]) -> Iterator[Statement]:
        bounds = [values.literal(0)] * (len(bounds) == 1) + bounds + [values.literal(1)]
        start, stop, step = (values.converted(bound, INT) for bound in bounds[:3])
        if stop.known == start.known is not None:
            return
        counter = self._value.locals[name] = Value(
            name.replace("_", "turn") if name == "_" else name, INT
        )
        body, test = (
            self._block(nodes),
            values.binary(counter, "<" if step.known > 0 else ">", stop),
        )
        if {one.assigns for one in walk(body)} & Statement(test.code).names() - {""}:
            raise Untranslatable("the loop changes its own range")
        advance = {1: "++", -1: "--"}.get(step.known, f" += {step.code}")
        head = f"for (int32_t {counter.code} = {start.code}; {test.code}; {counter.code}{advance})"
        yield Statement(
            "UNROLLED " * _is_worth_unrolling(stop, start, body, self._function) + head,
            "",
            True,
            body,
        )

    def _assign_together(
        self, targets: Sequence[ast.expr], sources: Sequence[ast.expr]
    ) -> Iterator[Statement]:
        """Python reads every value before it assigns any."""
        pairs = []
        for target, source in zip(targets, sources, strict=True):
            match target, source:
                case ast.Name(name), ast.Call(ast.Name("scratch"), [prototype, count]):
                    stored = "real" if self._value(prototype).type == FLOAT else "word"
                    self._variables[name] = f"{stored}[{self._value(count).code}]"
                    self._value.locals[name] = Value(name, f"{stored} *")
                case _:
                    pairs.append((target, self._value(source), ast.unparse(source)))
        for i, (target, value, text) in enumerate(pairs):
            earlier = (re.escape(ast.unparse(one)) for one, *_ in pairs[:i])
            if any(re.search(rf"(?<![\w.]){one}(?!\w)", text) for one in earlier):
                name = "next_" + re.findall(r"\w+", ast.unparse(target).partition("[")[0])[-1]
                yield from self._assign(ast.Name(name), value)
                pairs[i] = target, self._value.locals[name], text
        for target, value, _ in pairs:
            yield from self._assign(target, value)

    def _assign(self, target: ast.expr, value: Value) -> Iterator[Statement]:
        self._has_effects |= not value.is_pure
        match target:
            case ast.Tuple(parts):
                if "(" in value.code:  # a call, which must be made only once
                    texts = (re.sub(r"\[.*", "", ast.unparse(part)) for part in parts)
                    name = "_and_".join(text.rpartition(".")[2] for text in texts if text != "_")
                    name += "_and_others" * ("_and_" not in name)
                    yield from self._assign(ast.Name(name), value)
                    value = self._value.locals[name]
                for part, own in zip(parts, self._value.parts(value), strict=True):
                    yield from self._assign(part, own)
            case ast.Name("_"):
                pass
            case ast.Name(name):
                self.assignments[name] += 1
                if name in self._settled and value.type == BOOL and value.known is not None:
                    self._value.locals[name] = value
                    return
                kind = self._parameters.get(name) or self._variables.setdefault(name, value.type)
                known = value.known if name in self._settled and kind != FLOAT else None
                self._value.locals[name] = Value(name, kind, known=known)
                if value.code != name:
                    yield Statement(values.converted(value, kind).code, name, value.is_pure)
            case _:
                place = self._value.place(target)
                self._has_effects |= "[" not in self._variables.get(
                    place.code.partition("[")[0], ""
                )
                yield Statement(f"{place.code} = {values.converted(value, place.type).code}")


def _shortened(statement: Statement, old: Value, sign: str) -> Statement:
    """From x = x + y to x += y, where that is all there is to it."""
    start = f"{old.code} = " * (not statement.assigns) + f"{old.code} {sign} "
    if not statement.code.startswith(start):
        return statement
    rest = statement.code.removeprefix(start)
    if statement.assigns:
        return replace(statement, code=rest, operator=f"{sign}=")
    return replace(statement, code=f"{old.code} {sign}= {rest}")


def _is_worth_unrolling(stop: Value, start: Value, body: list[Statement], function: Any) -> bool:
    """Over channels, without a branch, and in the path of every frame."""
    is_straight = all(one.body is None or one.code.startswith("UNROLLED") for one in walk(body))
    is_apart = function.__qualname__.startswith(("outlined_", "rolled_"))
    ends = f"{start.code} {stop.code}"
    return is_straight and not is_apart and bool(re.search(r"\b[ni]\b", ends)) and "(" not in ends
