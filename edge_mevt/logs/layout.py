"""Working out a delimited file's separator, header and decimal mark from its first lines."""

import csv
import math
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from edge_mevt.errors import EdgeMevtError
from edge_mevt.logs.cells import PADDING, decimal_marks, kind_of
from edge_mevt.text import plural

SEPARATORS = (",", ";", "\t", "|", " ")
MAX_COLUMNS = 4096
_JOINED_NUMBERS = re.compile(r"\d[,;\t| ]+[-+]?\d|[,;|][-+]?\d|^[,;|]|[,;|]$")


@dataclass(frozen=True)
class Layout:
    separator: str  # " " stands for any run of blanks
    names: list[str]  # "" where the file gives none
    first_row: int  # lines before the first row of readings
    decimal: str  # "" if no number shows it
    remarks: list[str]


class _Row(NamedTuple):
    cells: list[str]
    kinds: list[str]

    @classmethod
    def of(cls, line: str, separator: str) -> "_Row":
        cells = split(line, separator)
        return cls(cells, [kind_of(cell) for cell in cells])


def split(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == " " else line
    cells = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip(PADDING) for cell in cells]


def find_layout(lines: list[str], path: Path, separator: str | None, decimal: str | None) -> Layout:
    guessed = separator is None
    separator = separator or _best_separator(lines)
    rows = [_Row.of(line, separator) for line in lines]
    usual = _usual_kinds(rows, path)
    first = next((i for i, row in enumerate(rows) if _is_readings(row.kinds, usual)), 0)
    first += _is_column_numbers(rows[first].cells)
    preamble, body = [row for row in rows[:first] if any(row.cells)], rows[first:]
    numbers = [c for row in body for c, kind in zip(*row, strict=True) if kind == "number"]

    names = _header(preamble, usual)
    if preamble and not names and guessed and separator == ",":
        _refuse_bare_decimal_commas(preamble[-1], len(usual), numbers, path)
    names += [""] * (len(usual) - len(names))
    remarks = []
    if skipped := len(preamble) - any(names):
        remarks.append(f"skipped {plural(skipped, 'line')} of titles or units")
    decimal = decimal or _decimal(numbers, separator, path)
    if any("," in number for number in numbers):
        meaning = "decimal marks" if decimal == "," else "thousands separators"
        remarks.append(f"read commas as {meaning}")
    return Layout(separator, names, first, decimal, remarks)


def _best_separator(lines: list[str]) -> str:
    """The one that leaves the most cells understood, and the fewest as numbers stuck together."""
    written = [line for line in lines if line.strip()]
    sample = written[len(written) // 4 :: 1 + len(written) // 40]
    headers = [line for line in written[:-1] if not re.search(r"(?<![^\W\d])\d", line)]

    def merit(separator: str) -> float:
        rows = [_Row.of(line, separator) for line in sample]
        if not any("number" in row.kinds for row in rows):
            return -math.inf
        total = sum(_merit(*cell) for row in rows for cell in zip(*row, strict=True))
        # Splitting a time from its date, or "1,5" in two, makes more cells than the header has.
        width = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
        headed = any(len(split(line, separator)) == width for line in headers)
        return total * (3 if headed and total > 0 else 1)

    return max(SEPARATORS, key=merit)


def _merit(cell: str, kind: str) -> int:
    if kind == "text":
        return -2 if _JOINED_NUMBERS.search(cell) else 0
    return {"time": 2, "number": 1}.get(kind, 0)


def _usual_kinds(rows: list[_Row], path: Path) -> list[str]:
    """What each column of the rows of readings mostly holds."""
    readings = [row.kinds for row in rows if "number" in row.kinds]
    widths = Counter(map(len, readings))
    if not widths:
        raise EdgeMevtError(f"{path} has no rows of numbers in its first {len(rows)} lines")
    width = max(widths, key=lambda count: count * widths[count])
    if width > MAX_COLUMNS:
        raise EdgeMevtError(f"{path} has {width:,} columns; the limit is {MAX_COLUMNS:,}")
    usual = []
    for column in range(width):
        seen = Counter(row[column] for row in readings if len(row) > column)
        del seen["missing"]
        usual.append(seen.most_common(1)[0][0] if seen else "missing")
    return usual


def _is_column_numbers(cells: list[str]) -> bool:
    """How pandas heads nameless columns, after its index if it writes one."""
    cells = cells[1:] if cells[:1] == [""] else cells
    return cells == [str(j) for j in range(max(len(cells), 2))]


def _is_readings(row: list[str], usual: list[str]) -> bool:
    pairs = list(zip(row, usual, strict=False))
    agree = sum(kind == expected != "text" and kind != "missing" for kind, expected in pairs)
    clash = sum(kind != expected and "missing" not in (kind, expected) for kind, expected in pairs)
    if len(row) == len(usual) and (agree > clash or (agree == clash > 0 and row[0] != "text")):
        return row[0] != "text" or usual[0] != "time"  # a bad cell is not to pass for a title
    starts_well = bool(pairs) and (row[0] != "text" or usual[0] == "text")
    return starts_well and agree > 2 * clash and 2 * len(row) > len(usual)


def _header(preamble: list[_Row], usual: list[str]) -> list[str]:
    """The row with the most distinct names. Units come after it, and a title has few cells."""
    best: list[str] = []
    most, width, filled = 0, len(usual), len(usual) - usual.count("missing")
    for cells, kinds in preamble:
        if cells[0] == "#" and len(cells) == width + 1:
            cells = cells[1:]
        if len(cells) == width - 1 and usual[:2] == ["time", "time"]:  # one name for date and time
            cells = [cells[0], "", *cells[1:]]
        while len(cells) > width and not cells[-1]:
            cells = cells[:-1]
        names = len(set(cells) - {""})
        wordy = 2 * kinds.count("text") > len(kinds) - kinds.count("missing")
        wordy |= (kinds[0], usual[0], names) == ("text", "time", width)  # time,400,450,500
        better = names > most or (names == most and _heads_better(cells, best))
        if filled <= len(cells) <= 2 * width and wordy and better:
            best, most = [cells[0].lstrip("# "), *cells[1:]], names
    return best if 2 * most >= filled else []


def _heads_better(later: list[str], earlier: list[str]) -> bool:
    """Between equals, the later row wins only over what reads as a title or a comment."""
    return earlier[0].endswith(":") or (len(later) == 1 and " " in earlier[0])


def _refuse_bare_decimal_commas(above: _Row, width: int, numbers: list[str], path: Path) -> None:
    names = len(above.cells)
    if 1 < names < width <= 2 * names and not any("." in number for number in numbers):
        raise EdgeMevtError(
            f"{path} has {names} names over rows of {width} cells, as if commas were both decimal "
            "marks and separators; save it with semicolons or, if it has no header, give "
            "--separator ,"
        )


def _decimal(numbers: list[str], separator: str, path: Path) -> str:
    marks, example = decimal_marks(numbers)
    if len(marks) == 1:
        return marks[0]
    if not example:
        return "." if any("." in number for number in numbers) else ""
    if separator == ";":  # which is the separator of the places that write decimal commas
        return ","
    raise EdgeMevtError(
        f"{path}: {example} could have a decimal comma or a thousands separator; "
        "say which mark is decimal with --decimal , or --decimal ."
    )
