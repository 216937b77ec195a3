"""What the rows of a table are like: their separator, and the kind of cell in each column."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from firmware_bridge.text.cells import SEPARATORS, kind_of, split

_SAMPLE_LINES, _SAMPLE_CHARACTERS = 300, 200_000
_JOINED_NUMBERS = re.compile(r"\d[,;\t|]+ *[-+]?\d|[,;|][-+]?\d|^[,;|]|[,;|]$|^[-+\d.,:/ ]+$")


class Row(NamedTuple):
    cells: list[str]
    kinds: list[str]

    @classmethod
    def of(cls, line: str, separator: str) -> "Row":
        cells = split(line, separator)
        return cls(cells, [kind_of(cell) for cell in cells])

    @property
    def has_readings(self) -> bool:
        return "number" in self.kinds or "quantity" in self.kinds

    def merits(self) -> list[int]:
        """For cells that are understood, and against numbers that are stuck together."""
        worth = {"time": 2, "number": 1, "quantity": 1, "missing": 0}
        return [
            worth.get(kind, -2 if kind == "text" and _JOINED_NUMBERS.search(cell) else 0)
            for cell, kind in zip(*self, strict=True)
        ]

    def is_like(self, usual: Sequence[str]) -> bool:
        row, pairs = self.kinds, list(zip(self.kinds, usual, strict=False))
        agree = sum(kind == expected != "text" and kind != "missing" for kind, expected in pairs)
        clash = sum(
            kind != expected and "missing" not in (kind, expected) for kind, expected in pairs
        )
        leads_well = bool(pairs) and (row[0] != "text" or usual[0] == "text")
        if len(row) == len(usual) and (agree > clash or (agree == clash > 0 and leads_well)):
            return row[0] != "text" or usual[0] != "time"  # a bad cell is not to pass for a title
        return leads_well and agree > 2 * clash and 2 * len(row) > len(usual)


def spread(lines: Sequence[str]) -> list[str]:
    """A sample from all over."""
    written = [line for line in lines if line]
    size = min(_SAMPLE_LINES, 3 + _SAMPLE_CHARACTERS // max(map(len, written[-3:]), default=1))
    if len(written) < 2 * size:
        return written
    # Not at a fixed stride, since lines may come in a cycle.
    return [written[i] for i in sorted(Random(0).sample(range(len(written)), size))]


def best_separator(lines: Sequence[str], top: Sequence[str]) -> str:
    """For a sample of lines, under some that may hold their header."""
    sample = lines[len(lines) // 4 :: 1 + len(lines) // 40]
    headers = [line for line in top if line and not re.search(r"(?<![^\W\d])\d", line)]
    marks = [mark for mark in SEPARATORS if mark in "".join(sample) + ",;"]
    rows = {mark: [Row.of(line, mark) for line in sample] for mark in marks}

    def suffices(mark: str) -> bool:
        clean = (len(r.cells) > 1 and r.has_readings and min(r.merits()) >= 0 for r in rows[mark])
        return 2 * sum(clean) > len(sample)

    def merit(mark: str) -> float:
        if not any(row.has_readings for row in rows[mark]):
            return -math.inf
        total = sum(sum(row.merits()) for row in rows[mark])
        # Splitting a time from its date, or "1,5" in two, makes more cells than the header has.
        width = Counter(len(row.cells) for row in rows[mark]).most_common(1)[0][0]
        is_headed = any(len(split(line, mark)) == width for line in headers)
        return total * (3 if is_headed and total > 0 else 1)

    explicit = [mark for mark in marks if mark != " "]  # dates and units have spaces too
    return max(explicit if any(map(suffices, explicit)) else marks, key=merit)


def usual_kinds(rows: Sequence[Row]) -> list[str]:
    """What each column of the rows of readings mostly holds."""
    readings = [row.kinds for row in rows if row.has_readings]
    widths: Counter[int] = Counter()
    for kinds in readings:
        widths[len(kinds)] += len(kinds) - kinds.count("text")
    usual = []
    for column in range(max(widths, key=widths.__getitem__, default=0)):
        seen = Counter(row[column] for row in readings if len(row) > column)
        del seen["missing"]
        usual.append(seen.most_common(1)[0][0] if seen else "missing")
    return usual
