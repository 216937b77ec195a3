"""Delimited text. Polars reads the blocks with a row to a line; the rest go line by line."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import polars as pl

from edge_mevt.errors import EdgeMevtError
from edge_mevt.logs.layout import Layout, split
from edge_mevt.logs.notes import Notes
from edge_mevt.logs.source import LINE, SHORT, Source

_MISFITS = 0.05  # the share of lines that may be damaged, before the layout itself is in doubt
_TAIL = 20  # lines that show what a whole last line looks like


def delimited_source(layout: Layout, blocks: Iterator[str], path: Path, notes: Notes) -> Source:
    for remark in layout.remarks:
        notes.add(remark)
    body = chain(next(blocks).split("\n", layout.first_row)[layout.first_row :], blocks)
    table = _Table(layout, path, notes)
    return Source(layout.names, table.blocks(body), layout.decimal, table.numeric)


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
                text = "\n".join(" ".join(line.split()) for line in text.split("\n"))
            if (cells := self._regular(text)) is not None:
                yield cells.with_row_index(LINE, self._line)
                self._line += len(cells)
            else:
                yield self._irregular(text)
                self._line += text.count("\n")

    def _ended(self, text: str) -> str:
        """Settles whether a last line without a newline is whole."""
        *lines, last = text.rsplit("\n", _TAIL + 1)
        usual = {self._extent(line) for line in lines[1:] if line.strip()}
        cells, digits = self._extent(last)
        lacks_cells = all(cells < whole for whole, _ in usual)
        lacks_digits = len(usual) == 1 and len(lines) > 5 and (cells, digits) < min(usual)
        if usual and re.search(r"\d", last) and (lacks_cells or lacks_digits):
            line = self._line + text.count("\n")
            self._notes.add(f"skipped line {line}, which is cut off: {last[:40]!r}")
            return text.removesuffix(last)
        return text + "\n" if last.strip() else text.removesuffix(last)

    def _extent(self, line: str) -> tuple[int, int]:
        """How far a line gets: its cells, and the decimals of the last, or -1 if that is empty."""
        cells = split(line, self._separator) or [""]
        decimals = re.search(r"[.,]\d*$", cells[-1])
        return len(cells), len(decimals[0]) if decimals else 0 if cells[-1] else -1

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
            if not any(cell.strip() for cell in cells):
                self._notes.count("skipped {} with no content", number)
            elif any(cell.strip() for cell in cells[width:]) or (
                len(cells) < width and self._separator == " "  # nothing says which cell is absent
            ):
                if re.search(r"(?<!\S)[-+]?\.?\d", " ".join(cells[:2])):
                    misfits.append((number, len(cells)))
                    self._notes.count("skipped {} with the wrong number of cells", number)
                else:
                    self._notes.count("skipped {} of text", number)
            else:
                padded = [cell or None for cell in cells[:width]] + [None] * (width - len(cells))
                rows.append((number, len(cells) < width, *padded))
        if len(misfits) > max(2, _MISFITS * len(lines)):
            raise EdgeMevtError(
                f"{self._path}, line {misfits[0][0]}: {misfits[0][1]} cells where others have "
                f"{width}, and so on {len(misfits) - 1} more lines; quote any cell that holds "
                f"{self._separator!r}, or give --separator"
            )
        schema = {LINE: pl.Int64, SHORT: pl.Boolean, **dict.fromkeys(self._keys, pl.String)}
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
