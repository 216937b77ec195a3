"""Captured terminal output and JSON Lines, through the assembler that reads a live board."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from edge_mevt.errors import NoReadings
from edge_mevt.logs.notes import Notes
from edge_mevt.logs.options import ReadOptions
from edge_mevt.logs.shapes import spread
from edge_mevt.logs.source import LINE, Source
from edge_mevt.text import canonical
from firmware_bridge.text.account import Aside, Frame
from firmware_bridge.text.assembler import Assembler
from firmware_bridge.text.cells import is_number
from firmware_bridge.text.discovery import discover, rows_take_turns
from firmware_bridge.text.labels import STAMP, fields_of, is_reading, named_row, unstamped
from firmware_bridge.text.lines import TAIL, is_cut_off
from firmware_bridge.text.rows import TEXT

_SURVEYED = 10_000  # lines
_MAX_STRANGERS = 8  # labels to name in a note


def is_capture(lines: Sequence[str]) -> bool:
    """Whether the readings are labelled or stamped, which no table's are."""
    labels: Counter[str] = Counter()
    rows = 0
    for line in spread(lines):
        stamp, text = unstamped(line.strip())
        own = [field.label for field in fields_of(text) if is_reading(field)]
        cells = re.split(r"[,;\t]", text)
        if own and len(own) >= sum(is_number(cell) for cell in cells):
            labels.update(set(own))
        elif stamp and not re.search(r"[^\W\d]{4}", text):
            labels[STAMP] += 1
        elif not stamp:
            words = re.split(r'[\s,;|"]+', text)
            rows += any(map(is_number, cells)) or 2 * sum(map(is_number, words)) >= len(words)
    if max(labels.values(), default=0) > max(rows / 4, 1) and labels.total() > rows:
        return True
    is_timed = any(field.label == STAMP for line in lines[:5] for field in named_row(line))
    return not is_timed and rows_take_turns(lines)  # with times, it would be a long table


def terminal_source(
    lines: list[str], blocks: Iterator[str], path: Path, options: ReadOptions, notes: Notes
) -> Source:
    sample = lines[:_SURVEYED]
    if not (found := discover(sample)[0]):
        raise NoReadings(f"{path} has no readings in its first {len(sample):,} lines")
    if not lines[0].startswith("{"):
        notes.add("read as terminal output; if it is a table, give --separator")
    # The channels that are wanted make the frames, as they would on a port. The rest ride along.
    is_wanted = set(map(canonical, options.channels)) & set(map(canonical, found))
    is_bare = all(re.fullmatch(r"x\d+", name) for name in found)
    channels = list(options.channels) if is_wanted and not is_bare else found
    capture = _Capture(channels, options.missing_words, notes)
    return capture.source(blocks, has_header=not is_bare)


class _Capture:
    def __init__(self, channels: list[str], missing_words: Sequence[str], notes: Notes) -> None:
        self._assembler, self._notes = Assembler(channels, (), missing_words), notes
        self._rows: list[tuple[int, Frame, Aside]] = []
        self._begun: int | None = None  # the line of an unfinished frame
        self._lines = 0

    def source(self, blocks: Iterator[str], has_header: bool) -> Source:
        channels = self._assembler.channels
        first = next(blocks)
        self._read(first)
        labels = Counter(label for _, _, aside in self._rows for label in aside)
        riders = [label for label, count in labels.items() if 2 * count > len(self._rows)]
        names = channels + ["time" if label == STAMP else label for label in riders]

        def tables() -> Iterator[pl.DataFrame]:
            for text in blocks:
                yield self._table(riders)
                self._read(text)
            self._keep(self._assembler.feed([], final=True), self._lines)
            yield self._table(riders)
            unused = [label for label in self._assembler.account.unused if label not in riders]
            if unused:
                self._notes.add(f"left out the labels {', '.join(unused[:_MAX_STRANGERS])}")

        units = {str(names.index("time")): 1.0} if STAMP in riders else {}
        return Source(names, tables(), units=units, has_header=has_header, is_labelled=has_header)

    def _read(self, text: str) -> None:
        *lines, last = text.split("\n")
        if is_cut_off(last, lines[-TAIL:]):
            self._notes.add(f"skipped line {self._lines + len(lines) + 1}, which is cut off")
        elif last:
            lines.append(last)
        account = self._assembler.account
        for line in lines:
            self._lines += 1
            unreadable, skipped = account.counts["unreadable"], account.counts.total()
            self._keep(self._assembler.feed([line]), self._lines)
            if account.counts["unreadable"] > unreadable:
                self._notes.count("took words for missing readings on {}", self._lines)
            elif account.counts.total() > skipped:
                self._notes.skip(TEXT, self._lines, line)

    def _keep(self, frames: list[Frame], line: int) -> None:
        for i, frame in enumerate(frames):
            self._rows.append(
                (self._begun or line, frame, self._assembler.account.asides.get(i, {}))
            )
            self._begun = None
        if self._assembler.labelled.waiting:
            self._begun = self._begun or line

    def _table(self, riders: Sequence[str]) -> pl.DataFrame:
        width = len(self._assembler.channels)
        schema = {LINE: pl.Int64} | dict.fromkeys(map(str, range(width)), pl.Float64)
        table = pl.DataFrame(
            [(line, *frame) for line, frame, _ in self._rows], schema, orient="row"
        )
        for j, label in enumerate(riders, width):
            cells = [str(aside[label]) if label in aside else None for _, _, aside in self._rows]
            table = table.with_columns(pl.Series(str(j), cells, pl.String))
        self._rows = []
        return table
