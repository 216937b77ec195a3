"""Which rows are frames, which are something else, and which are mistakes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from edge_mevt.arrays import Floats, Mask
from edge_mevt.errors import EdgeMevtError
from edge_mevt.logs.cells import to_numbers
from edge_mevt.logs.columns import TIME, Column
from edge_mevt.logs.notes import Notes
from edge_mevt.logs.source import CELLS, LINE
from edge_mevt.logs.survey import Survey
from edge_mevt.text import canonical
from firmware_bridge.text.cells import PADDING, kind_of
from firmware_bridge.text.rows import SUMMARY, why_no_frame

_FOOTER_ROWS = 20


@dataclass(frozen=True)
class Sieve:
    survey: Survey
    wanted: Sequence[Column | None]
    notes: Notes

    def frames(self, cells: pl.DataFrame) -> tuple[pl.DataFrame, Floats]:
        """The rows that are frames, and their readings in the wanted columns."""
        frames = np.full((len(self.wanted), len(cells)), np.nan).T
        unread = np.zeros(frames.shape, bool, order="F")
        for j, column in enumerate(self.wanted):
            if column:
                numbers = to_numbers(cells[column.key], column.gauge)
                frames[:, j] = numbers.to_numpy()
                if numbers.has_nulls():
                    unread[:, j] = numbers.is_null()

        doubtful = np.logical_or.reduce(unread, axis=1)
        if CELLS in cells.columns:
            doubtful |= cells[CELLS].to_numpy() < len(self.survey.columns)
        if (empty := np.isnan(frames).all(axis=1)).any():
            doubtful |= empty & ~_matches(cells["0"], r"^\s*[-+\[]?\d|^NaN$")
        if doubtful.any() and (
            self.survey.columns[0].numeric or self.survey.columns[0].role == TIME
        ):
            doubtful |= _matches(cells["0"], r"^\p{L}[^:]*$")  # settings, under a second header
        doubtful[-_FOOTER_ROWS:] |= _matches(cells["0"].tail(_FOOTER_ROWS), SUMMARY)
        kept, at = ~doubtful, np.flatnonzero(doubtful)
        for i, row in zip(at, cells[at].iter_rows(named=True), strict=True):
            own = [
                c for c, is_unread in zip(self.wanted, unread[i], strict=True) if c and is_unread
            ]
            kept[i] = self._is_frame(row, own)
        return (cells, frames) if kept.all() else (cells.filter(kept), frames[kept])

    def _is_frame(self, row: dict[str, Any], unread: list[Column]) -> bool:
        survey, line = self.survey, row[LINE]
        columns, separator = survey.columns, survey.source.separator
        cells = spelt_cells(row, columns)[: row.get(CELLS)]
        refuse_new_order(cells, columns, survey.path, line)
        reason = why_no_frame(
            cells,
            [int(column.key) for column in self.wanted if column],
            [int(column.key) for column in unread],
            width=len(columns),
            separator=separator,
            has_header=survey.has_header,
            named_rows=not columns[0].numeric and columns[0].role != TIME,
        )
        if reason:
            self.notes.skip(reason, line, separator.join(cells))
        elif unread:
            cell, unit = cells[int(unread[0].key)], unread[0].gauge.unit
            remedy = {
                "number": "check the decimal mark, and give it with --decimal",
                "quantity": f"save the column in one unit, such as its first: {unit or 'none'}",
            }.get(kind_of(cell), "if it marks a missing reading, name it with --missing")
            raise EdgeMevtError(
                f"{survey.path}, line {line}, column {unread[0].name!r}: {cell[:40]!r} is not a "
                f"number; {remedy}"
            )
        elif any(column and int(column.key) >= len(cells) for column in self.wanted):
            self.notes.count("took the cells that are absent from {} as missing", line)
        return not reason


def spelt_cells(row: dict[str, Any], columns: Sequence[Column]) -> list[str]:
    return ["" if row[c.key] is None else str(row[c.key]).strip(PADDING) for c in columns]


def refuse_new_order(cells: list[str], columns: Sequence[Column], path: Path, line: int) -> None:
    """Joined files repeat their header, which is harmless only if it is the same."""
    spelt, names = list(map(canonical, cells)), [canonical(column.name) for column in columns]
    moved = any(cell in names and cell != name for cell, name in zip(spelt, names, strict=False))
    if moved and len(set(spelt) & set(names)) > 1:
        raise EdgeMevtError(
            f"{path}, line {line}: a second header, with the columns in another order; "
            "split the file there"
        )


def _matches(cells: pl.Series, pattern: str) -> Mask:
    return cells.cast(pl.String).str.contains(pattern).fill_null(False).to_numpy()
