"""Text for people: channel names, amounts in words, and templates."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from edge_mevt.errors import EdgeMevtError

FORMULA = r"^[-=+@\t\r]"
_SPANS = (("years", 365 * 86400), ("days", 86400), ("h", 3600), ("min", 60), ("s", 1))


def canonical(name: str) -> str:
    """A name without its letter case and padding."""
    return " ".join(name.casefold().split())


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


def duration(seconds: float) -> str:
    unit, size = next((span for span in _SPANS if seconds >= 2 * span[1]), _SPANS[-1])
    return f"{rounded(seconds / size, 3)} {unit}"


def rounded(value: float, digits: int = 2) -> str:
    """To significant digits, without an exponent for everyday sizes."""
    return f"{float(f'{value:.{digits}g}'):,g}"


def percent(share: float) -> str:
    return f"{rounded(100 * share, 3 if share > 0.095 else 2)}%"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def frame_count(count: float, rate: float | None) -> str:
    """With how long they last, if the rate is known."""
    text = plural(round(count), "frame")
    return f"{text} ({duration(count / rate)})" if rate else text


def render(template: Path, /, **values: Any) -> bytes:
    """Fills in a Jinja template. That of an HTML page escapes whatever it is given."""
    from jinja2 import StrictUndefined, Template

    parsed = Template(
        template.read_text("utf-8"),
        autoescape=".html" in template.suffixes,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return parsed.render(values).encode()
