"""Captured terminal output, parsed as the bridge parses a live board's."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from edge_mevt.errors import EdgeMevtError
from edge_mevt.logs.cells import is_number
from edge_mevt.logs.notes import Notes
from edge_mevt.logs.source import LINE, Source
from edge_mevt.text import numbered
from firmware_bridge.lines import Assembler, canonical, discover, parse

# What the Arduino IDE's serial monitor puts before each line, if asked for time stamps.
_STAMP = re.compile(r"(\d\d:\d\d:\d\d\.\d{3}) -> ")
_CLOCK = re.compile(r"(?:\b|(?<=\dT))\d\d?(?::\d\d?)+")
_TAIL = 100  # lines that show what a whole last line looks like
_MAX_STRANGERS = 8  # labels to name in a note


def is_capture(sample: list[str]) -> bool:
    """Whether the readings are labelled or stamped, which no table's are."""
    labels: Counter[str] = Counter()
    rows = 0
    for line in sample:
        stamp, line = _unstamped(line)
        fields = parse(_CLOCK.sub("", line))
        own = set(fields.labels if fields else ())
        bare = sum(is_number(cell.strip()) for cell in re.split("[,;\t]", line))
        if stamp or (own and len(own) >= bare):
            labels.update(["->"] if stamp else own)
        else:
            rows += any(map(is_number, re.split(r'[\s,;|"]', line)))
    return max(labels.values(), default=0) > max(rows / 4, 1) and labels.total() > rows


def terminal_source(sample: list[str], blocks: Iterator[str], path: Path, notes: Notes) -> Source:
    capture = _Capture(sample, notes)
    if not capture.channels:
        raise EdgeMevtError(f"{path} has no readings in its first {len(sample)} lines")
    notes.add("read as terminal output; if it is a table, give --separator")
    return Source(capture.names, capture.blocks(blocks))


def _unstamped(line: str) -> tuple[str | None, str]:
    stamp = _STAMP.match(line)
    return (stamp[1], line[stamp.end() :]) if stamp else (None, line)


def _is_whole(last: str, earlier: list[str]) -> bool:
    """Whether a line without a newline has the form of another, down to its last digits."""

    def form(line: str) -> str:
        return re.sub(r"\d", "0", re.sub(r"-?[\d.]+(?![\d.]*$)", "", line.strip()))

    return form(last) in map(form, earlier)


class _Capture:
    def __init__(self, sample: list[str], notes: Notes) -> None:
        stamps, lines = zip(*map(_unstamped, sample), strict=True)
        self.channels = discover(lines)
        nameless = self.channels == numbered(len(self.channels))
        self._stamped = any(stamps)
        self.names = [name * (not nameless) for name in self.channels + ["time"] * self._stamped]
        self._assembler, self._notes = Assembler(self.channels), notes
        self._known = set(map(canonical, self.channels))
        self._strangers: dict[str, None] = {}
        self._rows: list[tuple[object, ...]] = []
        self._begun: tuple[int, str | None] | None = None  # line and stamp of an unfinished frame

    def blocks(self, blocks: Iterator[str]) -> Iterator[pl.DataFrame]:
        number = 0
        for text in blocks:
            *lines, unended = text.split("\n")
            cut_off = bool(unended.strip())
            if cut_off and _is_whole(unended, lines[-_TAIL:]):
                lines, cut_off = [*lines, unended], False
            for line in lines:
                number += 1
                self._feed(number, *_unstamped(line))
            if cut_off:
                self._notes.add(f"skipped line {number + 1}, which is cut off")
            yield self._table()
        self._add(self._assembler.flush(), self._begun or (number, None))
        yield self._table()
        if self._strangers:
            self._notes.add(f"left out labels that are rare at first: {', '.join(self._strangers)}")

    def _feed(self, number: int, stamp: str | None, line: str) -> None:
        if not line.strip():
            return
        assembler, here = self._assembler, (number, stamp)
        labels = fields.labels if (fields := parse(line)) else ()
        for label in labels:
            if canonical(label) not in self._known and len(self._strangers) < _MAX_STRANGERS:
                self._strangers[label] = None
        unused = assembler.messages + assembler.misfits
        frames = assembler.feed([line])
        if assembler.messages + assembler.misfits > unused:
            self._notes.count("skipped {} of text", number)
            return
        # A frame with holes was ended by this line, which then begins the next.
        ended_earlier = bool(self._begun and len(frames) == 1 and any(map(math.isnan, frames[0])))
        self._add(frames[:1], self._begun or here)
        self._add(frames[1:], here)
        self._begun = here if ended_earlier else None if frames else self._begun or here

    def _add(self, frames: list[list[float]], origin: tuple[int, str | None]) -> None:
        self._rows += ((origin[0], *frame, origin[1]) for frame in frames)

    def _table(self) -> pl.DataFrame:
        width = len(self.channels)
        schema = {LINE: pl.Int64, **{str(j): pl.Float64 for j in range(width)}}
        table = pl.DataFrame(self._rows, schema | {str(width): pl.String}, orient="row")
        self._rows = []
        return table if self._stamped else table.drop(str(width))
