"""How often each loop of optimised IR can run, marked so that it shows in the machine code.

A loop's counter is followed back to the build's constants. The kernel's counts and indices are
never below -1, which is the only thing that is assumed.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

_FUNCTION = re.compile(r"^define [^@]*@(\S+?)\((.*?)\)[^()\n]*\{\n(.*?)^\}", re.M | re.S)
_NAME = r'(?:[-\w.$]+|"[^"]*")'
_VALUE = rf"%{_NAME}|(?<![\w%.$])-?\d+\b|\btrue\b|\bfalse\b"


@dataclass
class _Function:
    name: str
    parameters: list[str]
    blocks: dict[str, list[str]]  # their instructions, the entry block's first

    @classmethod
    def of(cls, found: re.Match[str]) -> "_Function":
        _, *parts = re.split(rf"^({_NAME}):.*\n", found[3], flags=re.M)
        pairs = zip(parts[::2], parts[1::2], strict=True)
        blocks = {
            f"%{label}": re.sub(r"\n(    |  \])", r" \1", text).strip("\n").split("\n")
            for label, text in pairs
        }
        return cls(found[1], re.findall(rf"(%{_NAME})(?:,|$)", found[2]), blocks)

    @cached_property
    def definitions(self) -> dict[str, tuple[str, str]]:
        """Each value's block and instruction."""
        lines = (
            (label, line.strip().partition(" = "))
            for label, own in self.blocks.items()
            for line in own
        )
        return {value: (label, instruction) for label, (value, _, instruction) in lines}

    def successors(self, label: str) -> list[str]:
        return re.findall(rf"label (%{_NAME})", self.blocks[label][-1])

    def reach(self, starts: list[str], avoiding: str) -> set[str]:
        seen, waiting = set(), list(starts)
        while waiting:
            if (label := waiting.pop()) != avoiding and label not in seen:
                seen.add(label)
                waiting += self.successors(label)
        return seen

    @cached_property
    def loops(self) -> dict[str, tuple[list[str], list[str]]]:
        """By its header: the blocks that enter a loop, and those that go round again."""
        loops = {}
        for header in self.blocks:
            outside = self.reach(list(self.blocks)[:1], avoiding=header)
            before = [label for label in self.blocks if header in self.successors(label)]
            if latches := [label for label in before if label not in outside]:
                loops[header] = [label for label in before if label in outside], latches
        for outer in filter(self.only_leads_on, list(loops)):
            (inner,), (entries, latches) = self.successors(outer), loops.pop(outer)
            loops[inner] = entries, latches + loops[inner][1]
        return loops

    def only_leads_on(self, label: str) -> bool:
        """Whether it heads the outer of two loops into which LLVM has split one."""
        return ".outer" in label and len(self.successors(label)) == 1

    def is_settled(self, value: str, header: str) -> bool:
        """Whether it is the same on every pass but the first, as LLVM writes a loop of two."""
        block, instruction = self.definitions.get(value, ("", ""))
        if block == header and instruction.startswith("phi"):
            later = {own for own, source in self.incoming(value) if source in self.loops[header][1]}
            return len(later) == 1 and not later.pop().startswith("%")
        inputs = [own for own in _operands(instruction) if own.startswith("%")]
        is_plain = instruction.startswith(("add", "icmp")) and len(inputs) == 1
        return is_plain and self.is_settled(inputs[0], header)

    def incoming(self, phi: str) -> Iterator[tuple[str, str]]:
        """Each value that it takes, and the block that it comes from."""
        for value, source in re.findall(rf"\[ ({_VALUE}), (%{_NAME}) \]", self.definitions[phi][1]):
            block, instruction = self.definitions.get(value, ("", ""))
            if block == source and self.only_leads_on(source) and instruction.startswith("phi"):
                yield from self.incoming(value)
            else:
                yield value, source


def _operands(instruction: str) -> list[str]:
    return re.findall(_VALUE, re.sub(r"range\(.*?\)|, !.*|#\d+|align \d+", "", instruction))


class _Bounds:
    def __init__(self, functions: list[_Function]) -> None:
        self._functions, self._open = functions, set[tuple[str, str]]()

    def passes(self, function: _Function, header: str) -> float:
        """Through a loop's header, each time that it is entered."""
        return min(self._by_each_test(function, header), default=math.inf)

    def _by_each_test(self, function: _Function, header: str) -> Iterator[float]:
        latches = function.loops[header][1]
        for label in function.reach([header], avoiding=""):
            if label != header and not function.reach([header], avoiding=label).isdisjoint(latches):
                continue  # not every pass goes through it
            condition = re.match(rf" *br i1 (%{_NAME})", function.blocks[label][-1])
            onward = (
                function.reach([one], avoiding=header)
                for one in function.successors(label)
                if one != header
            )
            if not (condition and any(seen.isdisjoint(latches) for seen in onward)):
                continue  # it is no way out
            if function.is_settled(condition[1], header):
                yield 2
            test = function.definitions.get(condition[1], ("", ""))[1]
            if not test.startswith("icmp"):
                continue
            a, b = _operands(test)
            for value, limit in ((a, b), (b, a)):
                if counter := self._counter(function, header, value):
                    start, step = counter
                    high, low = (limit, start) if step > 0 else (start, limit)
                    span = self.most(function, high) - (int(low) if low[0] != "%" else -1)
                    is_stepped = not function.definitions[value][1].startswith("phi")
                    is_exact = is_stepped and test.split()[1] in ("eq", "ne")
                    yield max(span // abs(step), 1) + (not is_exact) if span < math.inf else span

    def _counter(self, function: _Function, header: str, value: str) -> tuple[str, int] | None:
        """Its start and its step, if the value is a counter of this loop, or that once stepped."""
        for phi in (value, *_operands(function.definitions.get(value, ("", ""))[1])[:1]):
            block, instruction = function.definitions.get(phi, ("", ""))
            if block != header or not instruction.startswith("phi i"):
                continue
            pairs = list(function.incoming(phi))
            starts = {own for own, source in pairs if source not in function.loops[header][1]}
            stepped = {own for own, _ in pairs} - starts
            if len(starts) == len(stepped) == 1 and value in (phi, *stepped):
                add = function.definitions.get(stepped.pop(), ("", ""))[1]
                if step := re.fullmatch(rf"add [\w ]+ {re.escape(phi)}, (-?\d+)", add):
                    return starts.pop(), int(step[1])
        return None

    def most(self, function: _Function, value: str) -> float:
        if not value.startswith("%"):
            return int(value) if value[-1].isdigit() else 1
        if (function.name, value) in self._open:
            return math.inf
        self._open.add((function.name, value))
        most = self._argument if value in function.parameters else self._result
        result = most(function, value)
        self._open.remove((function.name, value))
        return result

    def _argument(self, function: _Function, value: str) -> float:
        place, call = function.parameters.index(value), f"@{function.name}("
        lines = ((f, line) for f in self._functions for own in f.blocks.values() for line in own)
        calls = ((f, line.partition(call)[2]) for f, line in lines if call in line)
        given = ((f, re.sub(r"\(.*?\)", "", text).split(",")[place]) for f, text in calls)
        return max(
            (self.most(f, (_operands(text) or ["0"])[-1]) for f, text in given), default=math.inf
        )

    def _result(self, function: _Function, value: str) -> float:
        block, instruction = function.definitions[value]
        intrinsic = re.search(r"@llvm\.[su](min|max)", instruction)
        operation, operands = (
            intrinsic[1] if intrinsic else instruction.split()[0],
            _operands(instruction),
        )
        if operation == "phi":
            if block in function.loops and (counter := self._counter(function, block, value)):
                start, step = counter
                return self.most(function, start) + (
                    step > 0 and step * (self.passes(function, block) - 1)
                )
            return max(self.most(function, own) for own in operands[::2])
        if operation in ("load", "call", "tail"):
            return math.inf
        most = [self.most(function, own) for own in operands[operation == "select" :]]
        match operation:
            case "max" | "select" | "zext" | "sext" | "trunc" | "freeze":
                return max(most)
            case "min":
                return min(most)
            case "add" | "or":
                return sum(most)
            case "sub":
                return most[0] + 1
            case "mul":
                return most[0] * most[1]
            case "shl":
                return most[0] * 2 ** most[1]
            case "lshr" | "ashr" if operands[1].isdigit() and most[0] < math.inf:
                return most[0] // 2 ** most[1]
            case "and":
                return min(own if own >= 0 else math.inf for own in most)
        return math.inf


def mark_loops(source: str, heap_depth: int) -> str:
    """A mark has no code, and two numbers: its loop's, and either 0 on entering or, each time
    round, the most passes."""
    functions = [_Function.of(found) for found in _FUNCTION.finditer(source)]
    bounds, count = _Bounds(functions), 0
    marks: dict[tuple[str, str], list[tuple[int, str]]] = {}
    for function in functions:
        for header, (entries, _) in function.loops.items():
            # A heap is the one thing that is walked without a counter.
            most = (
                heap_depth + 1 if "_settle_" in function.name else bounds.passes(function, header)
            )
            if most < math.inf:
                count += 1
                first = sum(" = phi " in line for line in function.blocks[header])
                marks.setdefault((function.name, header), []).append(
                    (first, f"i32 {count}, i32 {int(most)}")
                )
                for label in entries:
                    last = len(function.blocks[label]) - 1
                    marks.setdefault((function.name, label), []).append(
                        (last, f"i32 {count}, i32 0")
                    )

    def marked(found: re.Match[str]) -> str:
        function, text = _Function.of(found), ""
        for label, lines in function.blocks.items():
            for place, mark in sorted(marks.get((function.name, label), []), reverse=True):
                lines.insert(place, f'  call void asm sideeffect "", "i,i"({mark})')
            text += "\n".join([f"{label[1:]}:", *lines, ""])
        return found[0].replace(found[3], text)

    return _FUNCTION.sub(marked, source)
