"""What a cell can hold: a number, perhaps with a unit; a missing reading; a time; or other text."""

import csv
import math
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from firmware_bridge.text.stamps import is_time

SEPARATORS = (",", ";", "\t", "|", " ")
SWITCHES = {"on": "1", "off": "0", "open": "1", "closed": "0"}  # as a sensor of its own reports
PADDING = " \t\u00a0\u202f'\""

_MISSING = re.compile(
    r"|-{1,3}|[?.]|n/?a|<na>|[-+]?nan|nat|null|none|\\n|unavailable|unknown|undefined"
    r"|#n/a|#nv|#\S+[!?]|#{3,}|-?1\.#(ind|qnan)0*",  # a spreadsheet's errors, and MSVC's
    re.I,
)
_SPELT_DATE = re.compile(
    r"^(\w{3} \w{3} \d\d? [\d:.]{8,} ([A-Z]+ )?\d{4}|\w{3} \d\d? [\d:.]{8,})(?= )"
)
_TRUTHS = {"true": 1.0, "false": 0.0}
_SIGN = r"[-+\u2212]?"
_GROUPING = "[ '\u00a0\u202f]"
_INFINITE = re.compile(rf"({_SIGN})(?:inf(?:inity)?|∞|ovf|overflow|1\.#inf0*)", re.I)
_QUANTITY = re.compile(
    rf"({_SIGN}(?:(?:[0-9]{{1,3}}(?:(?:[.,]|{_GROUPING})[0-9]{{3}})+|[0-9]+)(?:[.,][0-9]*)?"
    r"|[.,][0-9]+)(?:e[-+]?[0-9]+)?)\s?((?:[^\W\d_]|[%‰°℃℉\ufffd])(?:[^\W\d_]|[°/·^\ufffd]|(?<=[ms^])[23]){0,8})?",
    re.I,
)
# With this decimal mark, a number whose thousands are set apart by the other.
_GROUPED = {
    ".": re.compile(rf"{_SIGN}[1-9]\d{{0,2}}(,\d{{3}})+(\.\d*)?"),
    ",": re.compile(rf"{_SIGN}[1-9]\d{{0,2}}(\.\d{{3}})+(,\d*)?"),
}


def canonical(name: str) -> str:
    """What is left of a name without its letter case and padding."""
    return " ".join(name.split()).casefold()


def squeezed(line: str) -> str:
    """With single spaces between its cells, and quotes around a date in words that leads it."""
    line = " ".join(line.split())
    return _SPELT_DATE.sub(r'"\g<0>"', line) if line[:1].isalpha() else line


def split(line: str, separator: str) -> list[str]:
    """A space stands for any run of blanks."""
    line = squeezed(line) if separator == " " else line
    cells = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip(PADDING) for cell in cells]


def is_number(cell: str) -> bool:
    return kind_of(cell) == "number"


def kind_of(cell: str) -> str:
    """One of "missing", "number", "quantity" (which has a unit), "time" and "text"."""
    cell = cell.strip(PADDING)
    if _MISSING.fullmatch(cell):
        return "missing"
    quantity = _QUANTITY.fullmatch(cell)
    if (quantity and not quantity[2] and len(cell) < 14) or _INFINITE.fullmatch(cell):
        return "number"
    if is_time(cell):
        return "time"
    return "text" if not quantity else "quantity" if quantity[2] else "number"


def decimal_mark(cells: Iterable[str], separator: str) -> tuple[str, str]:
    """The mark under which these numbers make sense, or ""; and one of them that has a comma."""
    numbers = [found[1] for cell in cells if (found := _QUANTITY.fullmatch(cell))]
    example = next((number for number in numbers if "," in number), "")
    if not example:
        return "." if any("." in number for number in numbers) else "", ""
    against_point, against_comma = (
        sum(other in number and not _GROUPED[mark].fullmatch(number) for number in numbers)
        for mark, other in (".,", ",.")
    )
    if against_point != against_comma:
        return "." if against_point < against_comma else ",", example
    return "," if separator == ";" else "", example  # as in the places that write decimal commas


@dataclass
class Gauge:
    """Reads the cells of one column. They must all have the first number's unit, or none."""

    decimal: str = "."  # "" if the mark is not known yet, so that no comma can be read
    missing_words: Collection[str] = ()  # in lower case
    unit: str | None = None

    def read(self, cell: str) -> float | None:
        """NaN for a missing reading, and None for a cell that makes no sense here."""
        cell = cell.strip(PADDING)
        if quantity := _QUANTITY.fullmatch(cell):
            unit = quantity[2] or ""
            self.unit = unit if self.unit is None else self.unit
            return self._number(quantity[1]) if unit in ("", self.unit) else None
        if _MISSING.fullmatch(cell) or cell.lower() in self.missing_words:
            return math.nan
        if infinite := _INFINITE.fullmatch(cell):
            return math.inf if infinite[1] in "+" else -math.inf
        return _TRUTHS.get(cell.lower())

    def _number(self, text: str) -> float | None:
        text, other = re.sub(_GROUPING, "", text), "." if self.decimal == "," else ","
        if other in text and not (self.decimal and _GROUPED[self.decimal].fullmatch(text)):
            return None
        text = text.replace(other, "").replace(",", ".").replace("\u2212", "-")
        return float(text) if text.count(".") < 2 else None
