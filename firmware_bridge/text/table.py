"""A table that comes a line at a time, with no looking ahead."""

import math
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from firmware_bridge.text.cells import SEPARATORS, Gauge, decimal_mark, kind_of, split
from firmware_bridge.text.rows import header_names, why_no_frame
from firmware_bridge.text.stamps import TIME_NAME, halves, is_time, spelt


def cells_of(line: str) -> tuple[list[str], str]:
    """For a line that comes alone: its cells, by the separator that leaves the fewest unread."""

    def merit(separator: str) -> tuple[int, bool, int]:
        cells = split(line, separator)
        words = [cell for cell in cells if kind_of(cell) == "text"]
        stuck = len(re.findall(r"\d+", " ".join(words)))
        return -stuck, len(cells) > 1 and separator != " ", len(cells) - len(words)

    separator = max((mark for mark in SEPARATORS if mark in line.strip()), key=merit, default=",")
    return split(line, separator), separator


def header_of(line: str, separator: str, width: int = 0) -> list[str]:
    """A line read as the names of the columns to come."""
    cells = split(line, separator) or [""]
    names = header_names(cells[1:] if cells[0] == "#" and len(cells) > 1 else cells)
    return names[:-1] if len(names) > max(width, 1) and not names[-1] else names


class Row(NamedTuple):
    frame: list[float]
    stamp: str  # its time as spelt, if it has one
    unreadable: int  # cells


class Table:
    def __init__(
        self,
        separator: str,
        names: Sequence[str],
        places: Sequence[int],
        missing_words: Collection[str],
        has_header: bool = False,
    ) -> None:
        """`names` are of all its columns, and `places` of the channels."""
        self.separator, self.names, self.places = separator, names, places
        self.has_header, self.decimal = has_header, ""
        self.clock: list[int] = []  # the places of the time
        self.unused: list[str] = []  # the columns that are neither channels nor the time
        self._gauges = [Gauge("", missing_words) for _ in places]
        self._has_rows = self._named_rows = False

    def read(self, line: str) -> Row | str:
        """Or else why the line is no frame."""
        cells = split(line, self.separator)
        if self.separator == " " and len(cells) > len(self.names) and all(map(is_time, cells[:2])):
            cells[:2] = [" ".join(cells[:2])]  # one name for the date and the time
        own = [cells[j] if j < len(cells) else "" for j in self.places]
        decimal = self.decimal or decimal_mark(cells, self.separator)[0]
        gauges = [Gauge(decimal, gauge.missing_words, gauge.unit) for gauge in self._gauges]
        frame = [gauge.read(cell) for gauge, cell in zip(gauges, own, strict=True)]
        unread = [j for j, value in zip(self.places, frame, strict=True) if value is None]
        is_usual = not unread and len(cells) == len(self.names) and all(own)
        if not (is_usual and cells[0][:1].isdigit()) and (reason := self._judge(cells, unread)):
            return reason
        self._gauges, self.decimal = gauges, decimal  # only a frame teaches them anything
        if not self._has_rows:
            self._has_rows, self.clock = True, self._find_clock(cells)
            self._named_rows = 0 not in self.places and kind_of(cells[0]) == "text"
            used = {*self.places, *self.clock}
            self.unused = [name or f"x{j}" for j, name in enumerate(self.names) if j not in used]
        stamp = " ".join(cells[j] for j in self.clock if j < len(cells))
        return Row([math.nan if value is None else value for value in frame], stamp, len(unread))

    def _judge(self, cells: list[str], unread: list[int]) -> str | None:
        return why_no_frame(
            cells,
            self.places,
            unread,
            width=len(self.names),
            separator=self.separator,
            has_header=self.has_header,
            named_rows=self._named_rows or (not self._has_rows and 0 not in self.places),
        )

    def _find_clock(self, cells: list[str]) -> list[int]:
        """The first date and the first time of day, perhaps in one cell; or else a named count."""
        others = [j for j in range(min(len(cells), len(self.names))) if j not in self.places]
        times = {j: halves(cells[j]) for j in others if kind_of(cells[j]) == "time"}
        dates = [j for j, (day, _) in times.items() if day][:1]
        clocks = [j for j, (_, clock) in times.items() if clock is not None][:1]
        named = [j for j in others if TIME_NAME.fullmatch(spelt(self.names[j]))]
        return sorted({*dates, *clocks}) if clocks or not named else named[:1]
