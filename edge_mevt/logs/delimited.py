"""Delimited text. Polars reads the blocks with a row to a line; the rest go line by line."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import polars as pl

from edge_mevt.errors import EdgeMevtError
from edge_mevt.logs.clock import named_unit
from edge_mevt.logs.layout import Layout
from edge_mevt.logs.notes import Notes
from edge_mevt.logs.source import CELLS, LINE, Source
from firmware_bridge.text.cells import is_number, squeezed
from firmware_bridge.text.lines import TAIL, is_cut_off
from firmware_bridge.text.rows import MISFIT, TEXT

MAX_COLUMNS = 4096
_MISFITS = 0.05  # the share of lines that may be damaged, before the layout itself is in doubt


def delimited_source(layout: Layout, blocks: Iterator[str], path: Path, notes: Notes) -> Source:
    if len(layout.names) > MAX_COLUMNS:
        raise EdgeMevtError(
            f"{path} has {len(layout.names):,} columns; the limit is {MAX_COLUMNS:,}, unless each "
            "line is a block of frames: then give --axes"
        )
    for remark in layout.remarks:
        notes.add(remark)
    *preamble, rest = next(blocks).split("\n", layout.first_row)
    if not any(layout.names):  # without a header, nothing says that the table starts here
        for number, line in enumerate(preamble, 1):
            notes.suspect(number, line)
    units = {str(j): unit for j, cell in enumerate(layout.units) if (unit := named_unit(cell))}
    table = _Table(layout, path, notes)
    body = table.blocks(chain([rest], blocks))
    return Source(layout.names, body, layout.decimal, table.numeric, layout.separator, units=units)


class _Table:
    def __init__(self, layout: Layout, path: Path, notes: Notes) -> None:
        self._layout, self._path, self._notes = layout, path, notes
        self._separator, self._line = layout.separator, layout.first_row + 1
        self._keys = [str(j) for j in range(len(layout.names))]
        self.numeric: set[str] = set()

    def blocks(self, blocks: Iterator[str]) -> Iterator[pl.DataFrame]:
        for text in blocks:
            text = text if text.endswith("\n") else self._ended(text)
            if self._separator == " ":
                text = "\n".join(map(squeezed, text.split("\n")))
            if (cells := self._regular(text)) is not None:
                yield cells.with_row_index(LINE, self._line)
                self._line += len(cells)
            else:
                yield self._irregular(text)
                self._line += text.count("\n")

    def _ended(self, text: str) -> str:
        """Settles whether a last line without a newline is whole."""
        *lines, last = text.rsplit("\n", TAIL + 1)
        if is_cut_off(last, lines[-TAIL:]):
            line = self._line + text.count("\n")
            self._notes.add(f"skipped line {line}, which is cut off: {last[:40]!r}")
            return text.removesuffix(last)
        return text + "\n" if last.strip() else text.removesuffix(last)

    def _regular(self, text: str) -> pl.DataFrame | None:
        """None unless each line is one row with all its cells."""
        quoted = '"' in text
        if not text or (quoted and re.search(' "[^"\n]*[,;]', text[:10_000])):
            return None  # Polars does not see a quotation mark that follows a space
        floats = self.numeric if self._layout.decimal != "," else set()
        cells = self._read(text, floats, quoted) if floats else None
        if cells is None and (cells := self._read(text, set(), quoted)) is None:
            return None
        if quoted or cells[self._keys[-1]].has_nulls():
            lines = text.count("\n")
            bare = re.sub(r'"[^"\n]*"', "", text) if quoted else text
            if len(cells) != lines or bare.count(self._separator) != lines * (cells.width - 1):
                return None
        return cells

    def _read(self, text: str, floats: set[str], quoted: bool) -> pl.DataFrame | None:
        header = self._separator.join(self._keys) + "\n"
        with suppress(pl.exceptions.PolarsError):
            return pl.read_csv(
                (header + text).encode(),
                separator=self._separator,
                quote_char='"' if quoted else None,
                schema={key: pl.Float64 if key in floats else pl.String for key in self._keys},
            )
        return None

    def _irregular(self, text: str) -> pl.DataFrame:
        width, lines = len(self._keys), text.split("\n")[:-1]
        rows, misfits = [], []
        for number, cells in self._records(lines):
            if any(cell.strip() for cell in cells[width:]):
                is_misfit = any(map(is_number, cells))
                misfits += [(number, len(cells))] if is_misfit else []
                self._notes.skip(MISFIT if is_misfit else TEXT, number, self._separator.join(cells))
            else:
                padded = [cell or None for cell in cells[:width]] + [None] * (width - len(cells))
                rows.append((number, len(cells), *padded))
        if len(misfits) > max(2, _MISFITS * len(lines)):
            raise EdgeMevtError(
                f"{self._path}, line {misfits[0][0]}: {misfits[0][1]} cells where others have "
                f"{width}, and so on {len(misfits) - 1} more lines; quote any cell that holds "
                f"{self._separator!r}, give --separator, or split the file if it has two tables"
            )
        schema = {LINE: pl.Int64, CELLS: pl.Int64, **dict.fromkeys(self._keys, pl.String)}
        return pl.DataFrame(rows, schema, orient="row")

    def _records(self, lines: list[str]) -> Iterator[tuple[int, list[str]]]:
        """Each row and the line it starts on. A quoted cell may run over several."""
        # An unclosed quotation mark swallows the extra last line, and so shows itself.
        reader = csv.reader(
            chain((line + "\n" for line in lines), ["\n"]),
            delimiter=self._separator,
            skipinitialspace=self._separator != "\t",
        )
        done = 0
        with suppress(csv.Error):
            for cells in reader:
                if reader.line_num > len(lines):
                    break
                if reader.line_num > done + 1:
                    self._notes.count("joined {} to the next inside quotes", self._line + done)
                yield self._line + done, cells
                done = reader.line_num
        if done < len(lines):
            raise EdgeMevtError(
                f"{self._path}, line {self._line + done}: a quotation mark is never closed, "
                "or a cell is too long"
            )
