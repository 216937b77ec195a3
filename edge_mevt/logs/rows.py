"""Which rows are frames, which are something else, and which are mistakes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from edge_mevt.arrays import Floats, Ints, Mask
from edge_mevt.errors import EdgeMevtError
from edge_mevt.logs.cells import PADDING, is_number, is_other_text, kind_of, to_numbers
from edge_mevt.logs.columns import TIME, Column
from edge_mevt.logs.notes import Notes
from edge_mevt.logs.source import LINE, SHORT
from edge_mevt.text import canonical

_SUMMARY = (
    r"(?i)^\W*((grand |sub)?totals?|sum|summe|gesamt|mean|average|avg|median|min(imum)?"
    r"|max(imum)?|count|std|stdev)\b"
)
_FOOTER_ROWS = 20


@dataclass(frozen=True)
class Sieve:
    path: Path
    columns: Sequence[Column]
    wanted: Sequence[Column | None]
    decimal: str
    missing_words: Sequence[str]
    notes: Notes

    def frames(self, cells: pl.DataFrame) -> tuple[pl.DataFrame, Floats]:
        """The rows that are frames, and their readings in the wanted columns."""
        frames = np.full((len(self.wanted), len(cells)), np.nan).T
        wordy = np.zeros(frames.shape, bool, order="F")
        for j, column in enumerate(self.wanted):
            if column:
                numbers = to_numbers(cells[column.key], self.decimal)
                frames[:, j] = numbers.to_numpy()
                if numbers.has_nulls():
                    wordy[:, j] = is_other_text(cells[column.key], numbers, self.missing_words)

        kept, doubtful = np.ones(len(cells), bool), np.logical_or.reduce(wordy, axis=1)
        if SHORT in cells.columns:
            doubtful |= cells[SHORT].to_numpy()
        if np.isnan(frames).all(axis=1).any():
            filled = self._filled(cells)
            kept = filled > 0
            doubtful |= (filled == 1) & _matches(cells["0"], r"\p{L}{3}|^#")
            if len(blank := cells[LINE].filter(~kept)):
                self.notes.count("skipped {} with no content", blank[0], len(blank))
        doubtful[-_FOOTER_ROWS:] |= _matches(cells["0"].tail(_FOOTER_ROWS), _SUMMARY)
        for i in np.flatnonzero(doubtful & kept).tolist():
            unread = [c for c, text in zip(self.wanted, wordy[i], strict=True) if c and text]
            kept[i] = self._is_frame(cells.row(i, named=True), unread)
        return (cells, frames) if kept.all() else (cells.filter(kept), frames[kept])

    def _filled(self, cells: pl.DataFrame) -> Ints:
        text = pl.exclude(LINE, SHORT).cast(pl.String).str.strip_chars(PADDING)
        return cells.select(pl.sum_horizontal(text.fill_null("") != "")).to_series().to_numpy()

    def _is_frame(self, row: dict[str, Any], unread: list[Column]) -> bool:
        """Judges a row that is out of the ordinary. `unread` has text where a number should be."""
        cells = {c: "" if row[c.key] is None else str(row[c.key]) for c in self.columns}
        kinds = {column: kind_of(cell) for column, cell in cells.items()}
        line, first, short = row[LINE], self.columns[0], row.get(SHORT, False)
        self._refuse_new_order(list(cells.values()), line)
        if (first.numeric or first.role == TIME) and re.match(_SUMMARY, cells[first]):
            self.notes.count("skipped {} of totals", line)
            return False
        marks = {word.lower() for word in self.missing_words}
        words = [c for c in cells if kinds[c] == "text" and cells[c].strip().lower() not in marks]
        values = [c for c in cells if kinds[c] in ("number", "time")]
        readings = [c for c in values if c.numeric and c.role != TIME]
        has_holes = any(not cells[column].strip() for column in self.wanted if column)
        is_comment = re.match(r"#(?![A-Z/0]+[!?])", cells[first])  # and not #DIV/0!
        if words and (not values or (has_holes and not readings) or is_comment):
            self.notes.count("skipped {} of text", line)
            return False
        if short and any(column.numeric or column.role == TIME for column in words):
            self.notes.count("skipped {} with the wrong number of cells", line)
            return False
        if unread:
            cell = cells[unread[0]].strip(PADDING)
            remedy = (
                "check the decimal mark, and give it with --decimal"
                if is_number(cell)
                else "if it marks a missing reading, name it with --missing"
            )
            raise EdgeMevtError(
                f"{self.path}, line {line}, column {unread[0].name!r}: {cell[:40]!r} is not a "
                f"number; {remedy}"
            )
        if short:
            self.notes.count("took the cells that are absent from {} as missing", line)
        return True

    def _refuse_new_order(self, cells: list[str], line: int) -> None:
        """Joined files repeat their header, which is harmless only if it is the same."""
        spelt = [canonical(cell.strip(PADDING)) for cell in cells]
        names = [canonical(column.name) for column in self.columns]
        if any(
            cell in names and cell != name for cell, name in zip(spelt, names, strict=True)
        ) and (len(set(spelt) & set(names)) > 1):
            raise EdgeMevtError(
                f"{self.path}, line {line}: a second header, with the columns in another order; "
                "split the file there"
            )


def _matches(cells: pl.Series, pattern: str) -> Mask:
    return cells.cast(pl.String).str.contains(pattern).fill_null(False).to_numpy()
