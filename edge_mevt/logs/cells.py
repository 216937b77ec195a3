"""What a cell of a log can hold: a number, a missing reading, a time, or other text."""

import re
from collections.abc import Iterable

import polars as pl

PADDING = " \t\u00a0\u202f'\""
MISSING_WORDS = ("", "-", "--", "---", "?", ".", "na", "n/a", "#n/a", "nan", "-nan", "null", "none")

_SIGN = r"[-+\u2212]?"
_GROUPING = "[ '\u00a0\u202f]"
_NUMBER = re.compile(
    rf"{_SIGN}(?:(?:\d+|\d{{1,3}}(?:(?:[.,]|{_GROUPING})\d{{3}})+)(?:[.,]\d*)?|[.,]\d+)"
    rf"(?:e[-+]?\d+)?|{_SIGN}inf(?:inity)?",
    re.I,
)
# With this decimal mark, a number whose thousands are set apart by the other.
_GROUPED = {".": rf"^{_SIGN}[1-9]\d{{0,2}}(,\d{{3}})+(\.\d*)?$"}
_GROUPED[","] = rf"^{_SIGN}[1-9]\d{{0,2}}(\.\d{{3}})+(,\d*)?$"

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
CLOCK = re.compile(r"(\d{1,2}):\d{1,2}(:\d{1,2}([.,]\d+)?)?(\s*[ap]m)?", re.I)
DATE = re.compile(
    rf"(\d{{1,4}})([-/.])\d{{1,2}}\2(\d{{1,4}})|\d{{1,2}}[- ]{_MONTH}[-, ]+\d{{2,4}}"
    rf"|{_MONTH} +\d{{1,2}},? \d{{4}}",
    re.I,
)
ZONE = re.compile(r"(?<=[\dMmf]) ?(?:Z|UTC|GMT|[-+]\d\d:?\d\d)$")
_AROUND_TIME = re.compile(r"[\[\]T, ]*(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*)?[\[\], ]*", re.I)


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_time(cell: str) -> bool:
    rest = DATE.sub("", CLOCK.sub("", ZONE.sub("", cell) if ":" in cell else cell, 1), 1)
    return rest != cell and bool(_AROUND_TIME.fullmatch(rest))


def kind_of(cell: str) -> str:
    """One of "missing", "number", "time" and "text"."""
    cell = cell.strip(PADDING)
    if cell.lower() in MISSING_WORDS:
        return "missing"
    return "number" if is_number(cell) else "time" if is_time(cell) else "text"


def decimal_marks(numbers: Iterable[str]) -> tuple[list[str], str]:
    """The decimal marks under which all these numbers make sense, and one that has a mark."""
    marked = [number for number in numbers if "," in number or "." in number]

    def misfits(mark: str, other: str) -> int:
        return sum(other in number and not re.match(_GROUPED[mark], number) for number in marked)

    counts = {".": misfits(".", ","), ",": misfits(",", ".")}
    example = next((number for number in marked if "," in number), "")
    return [mark for mark, count in counts.items() if count == min(counts.values())], example


def to_numbers(cells: pl.Series, decimal: str) -> pl.Series:
    """Floats, with null for whatever is not a number. With no `decimal`, that is any comma."""
    if cells.dtype != pl.String:
        return cells.cast(pl.Float64, strict=False)
    if decimal != "," and (plain := cells.cast(pl.Float64, strict=False)).count() == cells.count():
        return plain
    other = "." if decimal == "," else ","
    text = pl.first().str.strip_chars(PADDING).str.replace("\u2212", "-")
    text = text.str.replace_all(rf"(\d){_GROUPING}(\d{{3}})", "${1}${2}")
    grouped = text.str.contains(_GROUPED[decimal]) if decimal else pl.lit(False)
    foreign = text.str.contains(other, literal=True)
    text = pl.when(grouped | ~foreign).then(text.str.replace_all(other, "", literal=True))
    text = text.str.replace("(?i)^true$", "1").str.replace("(?i)^false$", "0")
    numbers = text.str.replace(",", ".").cast(pl.Float64, strict=False)
    return cells.to_frame().select(numbers).to_series()


def is_other_text(cells: pl.Series, numbers: pl.Series, missing_words: Iterable[str]) -> pl.Series:
    """Cells that are neither a number nor a way of saying "missing"."""
    unread = cells.is_not_null() & numbers.is_null()
    if not unread.any():
        return unread
    words = [*MISSING_WORDS, *(word.lower() for word in missing_words)]
    return unread & ~cells.cast(pl.String).str.strip_chars(PADDING).str.to_lowercase().is_in(words)
