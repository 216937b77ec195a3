"""A function's body in C: dropping what the build has left unused, declaring, and printing."""

import re
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from kernels.compiler.c.values import Value, declarator

WIDTH = 100
_NAME = re.compile(r"(?<![\w.$])(?<!->)[A-Za-z_]\w*")


@dataclass(eq=False)
class Statement:
    code: str  # without its semicolon; or a block's heading
    assigns: str = ""  # the local variable that gets `code`, if any
    is_pure: bool = False  # whether it does nothing else
    body: "list[Statement] | None" = None
    otherwise: "list[Statement]" = field(default_factory=list)
    above: list[str] = field(default_factory=list)  # lines of comment, and "" for a blank one
    beside: str = ""  # a comment
    operator: str = "="  # of its assignment
    returns: Value | None = None

    @property
    def blocks(self) -> "list[list[Statement]]":
        return [] if self.body is None else [self.body, self.otherwise]

    def names(self) -> set[str]:
        """That it reads or assigns, at any depth."""
        return {name for one in walk([self]) for name in (*_NAME.findall(one.code), one.assigns)}


def walk(block: list[Statement]) -> Iterator[Statement]:
    for statement in block:
        yield statement
        for inner in statement.blocks:
            yield from walk(inner)


def names_read(block: list[Statement]) -> set[str]:
    """Other than to update themselves."""
    return {
        n for s in walk(block) for n in _NAME.findall(s.code) if n != s.assigns or not s.is_pure
    }


def prune(body: list[Statement]) -> None:
    while _pruned(body, names_read(body)):
        pass


def _pruned(block: list[Statement], read: set[str]) -> bool:
    has_changed = False
    for statement in block.copy():
        for inner in statement.blocks:
            has_changed |= _pruned(inner, read)
        if statement.assigns and statement.assigns not in read:
            statement.assigns, has_changed = "", True
        if statement.is_pure and not (statement.assigns or any(statement.blocks)):
            block.remove(statement)
            has_changed = True
    return has_changed


def declare(body: list[Statement], variables: Mapping[str, str]) -> None:
    """Each in the innermost block that has all its uses, and with its first value if possible.

    An array's type is its element's and its size, as in `real[3]`.
    """
    assigned = [statement.assigns for statement in walk(body)]
    for name, kind in variables.items():
        block = body
        while len(users := [statement for statement in block if name in statement.names()]) == 1:
            if "[" in kind:  # what is in it may outlast the block that fills it
                break
            inner = [own for own in users[0].blocks if any(name in s.names() for s in own)]
            if len(inner) != 1 or name in _NAME.findall(users[0].code):
                break
            block = inner[0]
        if not users:
            continue
        first, (kind, bracket, size) = users[0], kind.partition("[")
        declaration = declarator(kind, name) + bracket + size
        if first.assigns == name:
            is_constant = assigned.count(name) == 1 and not kind.endswith("*")
            first.code = f"{'const ' * is_constant}{declaration} = {first.code}"
            first.assigns = ""
        else:
            block.insert(block.index(first), Statement(declaration, above=first.above))
            first.above = []


def printed(block: list[Statement], depth: int = 1) -> Iterator[str]:
    indent = "    " * depth
    for i, statement in enumerate(block):
        above = "\n".join(statement.above)
        if above.startswith("\n" if above.strip() else "") and statement.above and i:
            yield ""
        yield from comment(above, indent)
        code = (
            f"{statement.assigns} {statement.operator} " * bool(statement.assigns) + statement.code
        )
        yield from line(code + (";" if statement.body is None else " {"), indent, statement.beside)
        is_chain = False
        while statement.body is not None:
            yield from printed(statement.body, depth + 1)
            rest = statement.otherwise
            if len(rest) == 1 and rest[0].code.startswith("if ") and not rest[0].above:
                statement, is_chain = rest[0], True
                yield from line(f"}} else {statement.code} {{", indent, statement.beside)
                continue
            if rest or is_chain:  # which MISRA wants to see closed
                yield f"{indent}}} else {{"
                yield from printed(rest, depth + 1) if rest else [f"{indent}    /* nothing */"]
            yield f"{indent}}}"
            break


def comment(text: str, indent: str = "") -> list[str]:
    if not (text := text.strip()):
        return []
    lines = []
    for paragraph in text.split("\n\n"):
        lines += ["", *textwrap.wrap(" ".join(paragraph.split()), WIDTH - len(indent) - 6)]
    marked = [f"{indent} * {text}".rstrip() for text in lines[1:]]
    marked[0] = f"{indent}/* {lines[1]}"
    return [*marked[:-1], f"{marked[-1]} */"]


def line(code: str, indent: str, beside: str = "") -> list[str]:
    """A long one is broken as far outside its brackets as will do."""
    if beside and len(whole := f"{indent}{code} /* {beside} */") <= WIDTH:
        return [whole]
    lines, margin, opened = comment(beside, indent), indent, 0
    while len(margin + code) > WIDTH:
        depths = {
            found.end(): len(re.findall(r"[({\[]", head)) - len(re.findall(r"[)}\]]", head))
            for found in re.finditer(r"(?:,|&&|\|\|| [-+?:=|]|\){) ", code)
            if WIDTH // 4 < len(margin + (head := code[: found.end()])) <= WIDTH
        }
        if not depths:
            break
        end = max(depths, key=lambda end: (-depths[end], end))
        lines.append(margin + code[:end].rstrip())
        code, margin, opened = code[end:], indent + " " * 8, opened + depths[end]
    return [*lines, margin + code]
