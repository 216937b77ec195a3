"""Which of the lines above a table names its columns."""

import re
from collections.abc import Sequence

from edge_mevt.logs.shapes import Row
from firmware_bridge.text.rows import header_names

_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[°%µ/].{0,4}|[munk]?(s|sec|V|A|W|g|m|Pa|Hz|N|Nm|bar)"
    r"|rpm|bpm|min|h|K|C|psi|deg.*|ppm|dB|(milli)?(seconds|volts|amps)"
)
_ANNOTATIONS = ("#group", "#datatype", "#default")  # InfluxDB's


def find_header(titles: Sequence[Row], usual: Sequence[str]) -> tuple[list[str], list[str]]:
    """The last row with the most distinct names; and the units, if a row of them follows."""
    best: list[str] = []
    units: list[str] = []
    most, filled = 0, len(usual) - usual.count("missing")
    for row in titles:
        cells = _fitted(row.cells, usual)
        names = len(set(cells) - {""})
        if not (filled <= len(cells) <= 2 * len(usual) and _is_words(row, usual)):
            continue
        are_units = 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in cells) >= names
        if are_units and len(cells) == len(best) and not _is_title(best):
            units = units or cells
        elif names > most or (names == most and (len(cells) > 1 or _is_title(best))):
            best, units, most = cells, [], names
    return (header_names(best), units) if best and 2 * most >= filled else ([], [])


def is_column_numbers(cells: list[str]) -> bool:
    """How pandas heads nameless columns, after its index if it writes one."""
    cells = cells[1:] if cells[:1] == [""] else cells
    return cells == [str(j) for j in range(max(len(cells), 2))]


def _fitted(cells: list[str], usual: Sequence[str]) -> list[str]:
    if cells[0] == "#" and len(cells) == len(usual) + 1:
        cells = cells[1:]
    if len(cells) == len(usual) - 1 and list(usual[:2]) == ["time", "time"]:  # one name for both
        cells = [cells[0], "", *cells[1:]]
    while len(cells) > len(usual) and not cells[-1]:
        cells = cells[:-1]
    return cells


def _is_words(row: Row, usual: Sequence[str]) -> bool:
    if row.cells[0] in _ANNOTATIONS or row.is_like(usual):
        return False
    words, filled = (
        sum(map(row.kinds.count, ("text", "quantity"))),
        len(row.kinds) - row.kinds.count("missing"),
    )
    heads_spectra = (row.kinds[0], usual[0]) == ("text", "time")  # time,400,450,500
    return 2 * words > filled or (heads_spectra and len(set(row.cells) - {""}) == len(usual))


def _is_title(cells: list[str]) -> bool:
    return cells[0].endswith(":") or (len(cells) == 1 and " " in cells[0])
