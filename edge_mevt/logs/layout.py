"""Where a delimited file's table starts, and how it is written."""

import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import numpy as np

from edge_mevt.errors import EdgeMevtError, NoReadings
from edge_mevt.logs.header import find_header, is_column_numbers
from edge_mevt.logs.shapes import Row, best_separator, spread, usual_kinds
from edge_mevt.text import plural
from firmware_bridge.text.cells import PADDING, decimal_mark

_RUN = 10  # lines that look like rows, to end a preamble
_TITLES = 30  # lines above the first row that may be the header
_GROUPED = re.compile(r"[1-9]\d{0,2}(\.\d{3})+")
_LIKE_A_ROW = re.compile(r"""[\s,;|"'\[]*[-+]?\.?\d|[^:=]*[,;\t|].*\d:\d\d""")


@dataclass(frozen=True)
class Layout:
    separator: str  # " " stands for any run of blanks
    names: list[str]  # "" where the file gives none
    units: list[str]  # from a row under the header, if there is one
    first_row: int  # lines before the first row of readings
    decimal: str  # "" if no number shows it
    remarks: list[str]
    is_all_numbers: bool


def table_after_settings(
    lines: list[str], path: Path, separator: str | None, decimal: str | None
) -> Layout | None:
    """A preamble may outweigh its table, or pass for readings. A header shows where it ends."""
    if any(map(_LIKE_A_ROW.match, lines[1:3])) and all(map(_LIKE_A_ROW.match, lines[3:_RUN])):
        return None
    is_row = np.array([bool(_LIKE_A_ROW.match(line)) for line in lines] + [False] * _RUN)
    to_come = is_row[::-1].cumsum()[::-1]
    runs = to_come[:-_RUN] - to_come[_RUN:] == _RUN
    for start in np.flatnonzero(runs & (2 * to_come[:-_RUN] > np.arange(len(lines), 0, -1)))[:1]:
        with suppress(EdgeMevtError):
            layout = find_layout(lines, path, separator, decimal, int(start))
            if any(layout.names) and layout.separator != " " and not _drops_a_row(lines, layout):
                return layout
    return None


def find_layout(
    lines: list[str], path: Path, separator: str | None, decimal: str | None, start: int = 0
) -> Layout:
    """The table is taken to be like the lines from `start` on."""
    sample, top = spread(lines[start:]), lines[max(start - _TITLES, 0) : start + 10 * _TITLES]
    mark = separator or best_separator(sample, top)
    rows = [Row.of(line, mark) for line in sample]
    if not (usual := usual_kinds(rows)):
        raise NoReadings(f"{path} has no rows of numbers")
    first = _first_row(lines, mark, usual, start)
    preamble = [line for line in lines[:first] if line.strip(PADDING + mark)]
    titles = [Row.of(line, mark) for line in preamble[-_TITLES:]]
    readings = [row for row in rows if row.is_like(usual)]
    cells = [cell for row in readings for cell in row.cells]

    names, units = find_header(titles, usual)
    if titles and not names and not separator and mark == ",":
        _refuse_bare_decimal_commas(titles[-1], len(usual), cells, path)
    if not names and "text" in usual and len(readings) < 3:
        raise NoReadings(f"{path} has no table of readings")
    remarks = []
    if skipped := len(preamble) - any(names):
        remarks.append(f"skipped {plural(skipped, 'line')} of titles or units")
    shown, example = decimal_mark(cells, mark)
    if not decimal and mark != "," and shown != ",":
        _refuse_grouping_points(readings, path)
    decimal = decimal or shown
    if example and not decimal:
        raise EdgeMevtError(
            f"{path}: {example} could have a decimal comma or a thousands separator; "
            "say which mark is decimal with --decimal , or --decimal ."
        )
    if example:
        meaning = "decimal marks" if decimal == "," else "thousands separators"
        remarks.append(f"read commas as {meaning}")
    names += [""] * (len(usual) - len(names))
    return Layout(mark, names, units, first, decimal, remarks, {"text", "time"}.isdisjoint(usual))


def _drops_a_row(lines: list[str], layout: Layout) -> bool:
    """As when the first has a word in its first cell."""
    return Row.of(lines[layout.first_row - 1], layout.separator).has_readings


def _first_row(lines: list[str], separator: str, usual: list[str], start: int) -> int:
    """Before `start`, a line that a word leads is a setting, whatever else it has."""
    for i, line in enumerate(lines):
        if i >= start or _LIKE_A_ROW.match(line):
            row = Row.of(line, separator)
            if row.is_like(usual):
                return i + is_column_numbers(row.cells)
    return 0


def _refuse_grouping_points(rows: list[Row], path: Path) -> None:
    """Counts that pass from 999 to 1.000 would fall a thousandfold."""
    for column in zip_longest(*(row.cells for row in rows), fillvalue=""):
        cells = [cell.strip(PADDING + '"+-') for cell in column]
        pointed = [cell for cell in cells if "." in cell]
        widest = max((len(cell) for cell in cells if cell.isdecimal()), default=0)
        if pointed and widest == 3 and all(map(_GROUPED.fullmatch, pointed)):
            raise EdgeMevtError(
                f"{path}: {pointed[0]}, among whole numbers, could have a decimal point or a "
                "thousands separator; say which mark is decimal with --decimal . or --decimal ,"
            )


def _refuse_bare_decimal_commas(above: Row, width: int, cells: list[str], path: Path) -> None:
    names = len(above.cells)
    if 1 < names < width <= 2 * names and not any("." in cell for cell in cells):
        raise EdgeMevtError(
            f"{path} has {names} names over rows of {width} cells, as if commas were both decimal "
            "marks and separators; save it with semicolons or, if it has no header, give "
            "--separator ,"
        )
