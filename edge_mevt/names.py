"""Channel names: matching them, and keeping them plain text wherever they are shown."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from edge_mevt.errors import EdgeMevtError
from firmware_bridge.lines import canonical

FORMULA = r"^[-=+@\t\r]"


def positions(wanted: Sequence[str], present: Sequence[str], source: str) -> list[int]:
    """Where each wanted name is. An exact spelling settles names that differ only in case."""
    found = []
    for name in wanted:
        matches = [i for i, other in enumerate(present) if other == name]
        matches = matches or [i for i, x in enumerate(present) if canonical(x) == canonical(name)]
        if len(matches) != 1:
            problem = "more than one column" if matches else "no column"
            raise EdgeMevtError(f"{source} has {problem} {name!r}; it has {', '.join(present)}")
        found += matches
    return found


def numbered(count: int) -> list[str]:
    """Names for channels that came without any."""
    return [f"x{j}" for j in range(count)]


def as_cell(text: str) -> str:
    """Text that a spreadsheet will not take for a formula."""
    return f"'{text}" if re.match(FORMULA, text) else text


def csv_line(texts: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(map(as_cell, texts))
    return line.getvalue()


def printable(text: str) -> str:
    """Text that cannot steer a terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "\ufffd", text)
