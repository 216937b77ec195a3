"""Working out a delimited file's separator, header and decimal mark from its first lines."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from edge_mevt.errors import EdgeMevtError
from edge_mevt.logs.cells import PADDING, decimal_marks, kind_of

SEPARATORS = (",", ";", "\t", "|", " ")
MAX_COLUMNS = 4096
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 400, 200_000
_JOINED_NUMBERS = re.compile(r"\d[,;\t| ]+[-+]?\d|^[,;|]|[,;|]$")


@dataclass(frozen=True)
class Layout:
    separator: str  # " " stands for any run of blanks
    names: list[str]  # "" where the file gives none
    first_row: int  # lines before the first row of readings
    skipped: int  # of those, the ones that are neither blank nor the header
    decimal: str


def split(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == " " else line[:100_000]
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip(PADDING) for cell in cells]


def sample_lines(text: str) -> list[str]:
    lines = text[:_SAMPLE_CHARACTERS].split("\n")
    return lines[: _SAMPLE_LINES if len(text) <= _SAMPLE_CHARACTERS else -1][:_SAMPLE_LINES]


def find_layout(
    lines: list[str], source: str, separator: str | None, decimal: str | None
) -> Layout:
    separator = separator or _best_separator(lines)
    rows = [split(line, separator) for line in lines]
    kinds = [[kind_of(cell) for cell in row] for row in rows]
    widths = Counter(len(row) for row in kinds if "number" in row)
    if not widths:
        raise EdgeMevtError(f"{source} has no rows of numbers in its first {_SAMPLE_LINES} lines")
    width = max(widths, key=lambda count: count * widths[count])
    if width > MAX_COLUMNS:
        raise EdgeMevtError(f"{source} has {width:,} columns; the limit is {MAX_COLUMNS:,}")
    usual = [_usual_kind(kinds, column) for column in range(width)]
    first = next((i for i, row in enumerate(kinds) if _is_readings(row, usual)), 0)
    if rows[first] == [str(j) for j in range(max(width, 2))]:  # how pandas heads nameless columns
        first += 1

    names = _header(rows[:first], kinds[:first], usual)
    filled = (len(row) for row in kinds[first:] if row[-1:] == ["number"])
    names += [""] * (width - len(names))
    numbers = [
        cell
        for row, its_kinds in zip(rows[first:], kinds[first:], strict=True)
        for cell, kind in zip(row, its_kinds, strict=True)
        if kind == "number"
    ]
    if not any(names):
        names = [""] * max([width, *filled])
    skipped = sum(any(row) for row in rows[:first]) - any(names)
    return Layout(separator, names, first, skipped, decimal or _decimal(numbers, separator, source))


def _best_separator(lines: list[str]) -> str:
    """The one that leaves the most cells understood, and the fewest as numbers stuck together."""
    written = [line for line in lines if line.strip()]

    def merit(separator: str) -> float:
        total = 0
        for line in written[-40:]:
            for cell in split(line, separator):
                kind = kind_of(cell)
                total += 2 * (kind == "time") + (kind == "number")
                total -= 2 * (kind == "text" and bool(_JOINED_NUMBERS.search(cell)))
        # Splitting a time from its date, or "1,5" in two, makes more cells than the header has.
        width = max((len(split(line, separator)) for line in written[-3:]), default=0)
        headers = [line for line in written[:-3] if not re.search(r"(?<![^\W\d])\d", line)]
        headed = any(len(split(line, separator)) == width for line in headers[-2:])
        return total * (3 if headed and total > 0 else 1)

    return max(SEPARATORS, key=merit)


def _usual_kind(kinds: list[list[str]], column: int) -> str:
    cells = (row[column] for row in kinds if len(row) > column and "number" in row)
    seen = Counter(kind for kind in cells if kind != "missing")
    return seen.most_common(1)[0][0] if seen else "missing"


def _is_readings(row: list[str], usual: list[str]) -> bool:
    pairs = list(zip(row, usual, strict=False))
    agree = sum(kind == expected != "text" and kind != "missing" for kind, expected in pairs)
    clash = sum(kind != expected and "missing" not in (kind, expected) for kind, expected in pairs)
    starts_well = bool(pairs) and (row[0] != "text" or usual[0] == "text")
    return starts_well and agree > 2 * clash and 2 * len(row) > len(usual)


def _header(rows: list[list[str]], kinds: list[list[str]], usual: list[str]) -> list[str]:
    """The row with the most distinct names. Units come after it, and a title has few cells."""
    best: list[str] = []
    most, width = 0, len(usual)
    for row, its_kinds in zip(rows, kinds, strict=True):
        if len(row) == width - 1 and usual[:2] == ["time", "time"]:  # one name for date and time
            row = [row[0], "", *row[1:]]
        if row[:1] == ["#"] and len(row) == width + 1:
            row = row[1:]
        names = len({cell for cell in row if cell})
        fits = len(row) >= sum(kind != "missing" for kind in usual) and len(row) <= 2 * width
        wordy = 2 * its_kinds.count("text") > len(its_kinds) - its_kinds.count("missing")
        if fits and wordy and (names > most or (names == most and _heads_better(row, best))):
            best, most = [row[0].lstrip("# "), *row[1:]], names
    return best if 2 * most >= sum(kind != "missing" for kind in usual) else []


def _heads_better(later: list[str], earlier: list[str]) -> bool:
    """Between equals, the later row wins only over what reads as a title or a comment."""
    return earlier[0].endswith(":") or (len(later) == 1 and " " in earlier[0])


def _decimal(numbers: list[str], separator: str, source: str) -> str:
    marks, example = decimal_marks(numbers)
    if len(marks) == 1 or not example:
        return marks[0]
    if separator == ";":  # which is the separator of the places that write decimal commas
        return ","
    raise EdgeMevtError(
        f"{source}: {example} could have a decimal comma or a thousands separator; "
        "say which mark is decimal with --decimal , or --decimal ."
    )
