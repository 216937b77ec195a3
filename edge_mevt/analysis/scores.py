"""Verdicts as the rows of a CSV file."""

import re
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
import polars as pl

from edge_mevt.logs.reader import Block
from edge_mevt.runtime.columns import verdict_columns
from edge_mevt.runtime.stream import Verdicts
from edge_mevt.text import FORMULA, as_cell
from firmware_bridge.text.cells import PADDING


class ScoresFile:
    """Every row has the same columns: those of the first block written."""

    def __init__(self, file: BinaryIO, names: Sequence[str], several_files: bool) -> None:
        self._file, self._several_files = file, several_files
        self._columns = verdict_columns(list(map(as_cell, names)))
        self._started = False

    def write(self, source: str, block: Block, verdicts: Verdicts) -> None:
        origin = {"recording": block.recordings, "time": block.times}
        columns: dict[str, object] = {"file": as_cell(source)} if self._several_files else {}
        for name, cells in origin.items():
            if cells is not None or self._several_files:
                columns[name] = None if cells is None else _as_cells(cells)
        for name, read, words in self._columns:
            values = pl.Series(np.ascontiguousarray(read(verdicts)), nan_to_null=True)
            columns[name] = pl.Series(words, dtype=pl.String).gather(values) if words else values
        pl.DataFrame(columns).write_csv(self._file, include_header=not self._started)
        self._started = True


def _as_cells(cells: pl.Series) -> pl.Series:
    """Without padding, and so that a spreadsheet takes none of them for a formula."""
    if cells.dtype != pl.String:
        return cells
    text = cells.str.strip_chars(PADDING)
    if not any(re.match(FORMULA, start) for start in text.str.head(1).unique().drop_nulls()):
        return text
    risky = text.str.contains(FORMULA) & ~text.str.contains(r"^[-+][\d.,]+$")
    return ("'" + text).zip_with(risky, text)
