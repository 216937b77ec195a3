"""The kernel's Python as text: its syntax, its comments, and where each name is defined."""

import ast
import inspect
import io
import sys
import tokenize
from functools import cache
from types import ModuleType
from typing import Any


class Source:
    def __init__(self, module: ModuleType) -> None:
        self.module, self.name, self.text = module, module.__name__, inspect.getsource(module)
        self.tree, self._lines = ast.parse(self.text), ["", *self.text.split("\n")]
        tokens = tokenize.generate_tokens(io.StringIO(self.text).readline)
        self._comments = {
            t.start[0]: t.string[1:].strip() for t in tokens if t.type == tokenize.COMMENT
        }

    @property
    def imports(self) -> list["Source"]:
        names = (node.module or "" for node in self.tree.body if isinstance(node, ast.ImportFrom))
        return [source_of(name) for name in names if name.startswith("kernels.")]

    def definition(self, name: str) -> "tuple[Source, Any]":
        """The statement that defines a name here, or in the module that it is imported from."""
        for node in self.tree.body:
            if isinstance(node, ast.ImportFrom) and name in (alias.name for alias in node.names):
                return source_of(node.module or "").definition(name)
            targets = (one for target in getattr(node, "targets", ()) for one in ast.walk(target))
            if name in (getattr(node, "name", ""), *(getattr(one, "id", "") for one in targets)):
                return self, node
        raise KeyError(name)

    def above(self, node: Any) -> list[str]:
        """The comment over a statement, after "" if a blank line comes first."""
        lines, number = list[str](), node.lineno - 1
        while self._lines[number].lstrip().startswith("#"):
            lines.insert(0, self._comments[number])
            number -= 1
        return [""] * (not self._lines[number].strip()) + lines

    def beside(self, node: Any) -> str:
        last = getattr(node, "test", getattr(node, "iter", node)).end_lineno
        return " ".join(filter(None, map(self._comments.get, range(node.lineno, last + 1))))


@cache
def source_of(module: str) -> Source:
    return Source(sys.modules[module])
