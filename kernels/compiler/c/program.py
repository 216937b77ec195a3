"""All that a translation has defined, and the file that it makes of what is used."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kernels import headers
from kernels.compiler.c.sources import Source, source_of
from kernels.compiler.c.statements import comment, line
from kernels.compiler.c.values import FLOAT, STORED, Value, call, declarator, literal, type_of

_PUBLIC = ("status", "state", "reason")  # the enums of edge_mevt.h
_LIBRARY = ("exp", "log", "sqrt")  # a compiler may know these
_RESERVED = {"NAN": "NOT_A_NUMBER", "_INFINITY": "INFINITE"}
_SYMBOL = re.compile(r"\$(\d+)")
CONSTANT, TYPE, FUNCTION = range(3)


@dataclass(eq=False)
class Definition:
    """Until all are known, code calls it by a number, since names may need telling apart."""

    name: str
    source: Source
    kind: int
    symbol: str
    place: int = 0  # in the source
    variant: str = ""
    uses: str = ""  # code that names all that it needs
    text: Callable[[Callable[[str], str]], list[str]] = lambda named: []
    fields: dict[str, str] = field(default_factory=dict)  # of a struct


class Program:
    def __init__(self, shape: Mapping[str, int], prefix: str) -> None:
        self.shape, self.prefix = shape, prefix
        self._definitions: list[Definition] = []
        self._by_key: dict[Any, Definition] = {}
        self.instances: dict[Any, Any] = {}

    def define(self, name: str, source: Source, kind: int, key: Any = None) -> Definition:
        definition = Definition(
            _RESERVED.get(name, name).lstrip("_"), source, kind, f"${len(self._definitions)}"
        )
        self._definitions.append(definition)
        self._by_key[key] = definition
        return definition

    def fields_of(self, kind: str) -> dict[str, str]:
        return self._definitions[int(kind.removesuffix(" *")[1:])].fields

    def name_of(self, kind: str) -> str:
        return _SYMBOL.sub(lambda found: self._definitions[int(found[1])].name, kind)

    def constant(self, name: str, source: Source, number: Any, node: Any = None) -> Value:
        kind, key = type_of(number), (name, source)
        if key not in self._by_key:
            if kind == FLOAT and not np.isfinite(number):
                code = f"from_bits(0x{np.float32(number).view(np.int32):X})"
            else:
                code = literal(number).postfix
            own = self.define(name, source, CONSTANT, key)
            above, beside = (source.above(node), source.beside(node)) if node else ([], "")
            own.place = node.lineno if node else 0
            own.text = lambda named: [
                *comment("\n".join(above) * self._is_first_of(own)),
                *line(named(f"#define {own.symbol} {code}"), "", beside * self._is_first_of(own)),
            ]
        return Value(self._by_key[key].symbol, kind, known=None if kind == FLOAT else int(number))

    def _is_first_of(self, own: Definition) -> bool:
        """Of the constants that one statement defines."""
        return own is next(d for d in self._used if (d.source, d.place) == (own.source, own.place))

    def enumerator(self, name: str, number: int) -> Value:
        if any(name in headers.ENUMS[enum] for enum in _PUBLIC):
            return Value(f"EDGE_MEVT_{name}", type_of(number), known=int(number))
        return self.constant(f"EDGE_MEVT_{name}", source_of("kernels.layout"), number)

    def struct(
        self,
        name: str,
        source: Source,
        fields: Mapping[str, str],
        remarks: Mapping[str, str] = {},
        attribute: str = "",
    ) -> str:
        """`remarks` has a comment for any field, and under "" for the whole."""
        key = (name, source) if remarks else tuple(fields.items())
        if (
            not attribute
            and [kind in ("int32_t", "float") for kind in fields.values()] == [True] * 3
        ):
            attribute = "THREE_WORDS "
        if key not in self._by_key:
            own = self.define(name, source, TYPE, key)
            own.fields, own.uses = dict(fields), " ".join(fields.values())

            def text(named: Callable[[str], str]) -> list[str]:
                lines = [*comment(remarks.get("", "")), f"typedef struct {attribute}{{"]
                for member, kind in fields.items():
                    kind, bracket, size = named(kind).partition("[")
                    code = f"{declarator(kind, member)}{bracket}{size};"
                    lines += line(code, "    ", remarks.get(member, ""))
                return [*lines, named(f"}} {own.symbol};")]

            own.text = text
        return self._by_key[key].symbol

    def named_tuple(self, kind: type, fields: Mapping[str, str]) -> str:
        source, node = source_of(kind.__module__).definition(kind.__name__)
        members = (one for one in node.body if isinstance(one, ast.AnnAssign))
        remarks = {ast.unparse(one.target): source.beside(one) for one in members}
        return self.struct(node.name, source, fields, remarks | {"": ast.get_docstring(node) or ""})

    def plain_tuple(self, kinds: Sequence[str], source: Source) -> str:
        """Its members go by their types if those are structs, and else by their order."""
        titles = [self.name_of(kind).removesuffix("32_t") for kind in kinds]
        members = [
            re.sub(r"(?<!^)(?=[A-Z])", "_", title).lower() if kind.startswith("$") else ordinal
            for kind, title, ordinal in zip(
                kinds, titles, ("first", "second", "third"), strict=False
            )
        ]
        name = "And".join(title[0].upper() + title[1:] for title in titles)
        return self.struct(name, source, dict(zip(members, kinds, strict=True)))

    def record(self, layout: np.dtype[np.void]) -> str:
        name, fields, remarks = _described(layout)
        return self.struct(f"{name}Record", _layout(), fields, remarks, "MAY_ALIAS ")

    def columns(self, layout: np.dtype[np.void], start: Value, count: Value) -> Value:
        name, fields, remarks = _described(layout)
        kind = self.struct(
            f"{name}Columns", _layout(), {f: f"{t} *" for f, t in fields.items()}, remarks
        )
        if (kind, FUNCTION) not in self._by_key:
            own = self.define(f"as_{name.lower()}", _layout(), FUNCTION, (kind, FUNCTION))
            starts = [
                f"({t} *)" * (t != "word") + ["start", "&start[n]", f"&start[{i} * n]"][min(i, 2)]
                for i, t in enumerate(fields.values())
            ]
            own.uses = kind
            own.text = lambda named: [
                named(f"INLINED {kind} {own.symbol}(word *start, int32_t n)"),
                "{",
                *line(named(f"return ({kind}){{ {', '.join(starts)} }};"), "    "),
                "}",
            ]
        return call(self._by_key[kind, FUNCTION].symbol, kind, start, count)

    def text(self, root: Source, entry_points: str) -> str:
        """A section for each module, after those that it imports."""
        self._used = list(dict.fromkeys(self._needed_by(entry_points)))
        names = self._distinct_names()

        def named(code: str) -> str:
            return _SYMBOL.sub(lambda found: names[found[0]], code)

        def of_kind(kind: int, source: Source | None = None) -> list[Definition]:
            return [d for d in self._used if d.kind == kind and source in (None, d.source)]

        parts = [
            _banner(
                "Types",
                "Records lie in the model or the state. Columns are records stored field by field.",
            )
        ]
        parts += (one.text(named) for one in of_kind(TYPE))
        for source in dict.fromkeys(_in_order(root)):
            constants = sorted(of_kind(CONSTANT, source), key=lambda one: one.place)
            functions = [one.text(named) for one in of_kind(FUNCTION, source)]
            if functions or constants:
                about = "" if ".support" in source.name else ast.get_docstring(source.tree)
                parts.append(_banner(source.name.replace(".", "/") + ".py", about or ""))
                parts.append([text for one in constants for text in one.text(named)])
                parts += functions
        return "\n\n".join([*("\n".join(part) for part in parts if part), named(entry_points)])

    def _needed_by(self, code: str, seen: set[str] | None = None) -> Iterator[Definition]:
        """Each after all that it needs."""
        seen = set() if seen is None else seen
        for number in _SYMBOL.findall(code):
            if number not in seen:
                seen.add(number)
                yield from self._needed_by(self._definitions[int(number)].uses, seen)
                yield self._definitions[int(number)]

    def _distinct_names(self) -> dict[str, str]:
        names, own_counts = {}, Counter((d.name, d.source) for d in self._used)
        for one in self._used:
            module = one.source.name.rpartition(".")[2]
            is_shared = any(d.name == one.name and d.source != one.source for d in self._used)
            prefix = f"{module.upper() if one.kind == CONSTANT else module}_"
            suffix = one.variant * (own_counts[one.name, one.source] > 1)
            names[one.symbol] = prefix * (is_shared or one.name in _LIBRARY) + one.name + suffix
        return names


def _layout() -> Source:
    return source_of("kernels.layout")


def _described(layout: np.dtype[np.void]) -> tuple[str, dict[str, str], dict[str, str]]:
    """A record's name, its fields' types, and their comments in a C header or in Python."""
    name = next(key for key, value in vars(_layout().module).items() if value is layout).strip("_")
    text = ast.get_source_segment(_layout().text, _layout().definition(f"_{name}")[1]) or ""
    if name.lower() in headers.STRUCTS:
        text = headers.TEXT.partition(f"}} edge_mevt_{name.lower()};")[0].rpartition("typedef")[2]
    remarks = dict(re.findall(r"(\w+)(?:;|=\"\w+\",) +(?:/\*|#) (.*?)(?: \*/)?$", text, re.M))
    fields = {
        field: STORED[layout[field].base.name] + "".join(f"[{n}]" for n in layout[field].shape)
        for field in layout.names or ()
    }
    return name.title().replace("_", ""), fields, remarks | {"": ""}


def _in_order(source: Source) -> Iterator[Source]:
    for imported in source.imports:
        yield from _in_order(imported)
    yield source


def _banner(title: str, about: str) -> list[str]:
    return [f"/* ---- {title} ".ljust(97, "-") + " */", *comment(about)]
