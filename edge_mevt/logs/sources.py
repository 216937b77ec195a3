"""Each kind of file as named columns of raw cells, a block at a time."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import polars as pl

from edge_mevt.errors import EdgeMevtError
from edge_mevt.logs.layout import Layout, find_layout, sample_lines, split
from edge_mevt.logs.text import text_blocks
from edge_mevt.summary import plural

LINE, SPARE = "line", "spare"  # beside the cells, whose columns are "0", "1", ...
_PARQUET_ROWS = 200_000


@dataclass
class Source:
    names: list[str]  # "" where the file gives none
    blocks: Iterator[pl.DataFrame]
    decimal: str = "."
    notes: list[str] = field(default_factory=list)  # grows as the blocks are read


def open_source(
    file: io.BufferedReader, path: Path, separator: str | None, decimal: str | None
) -> Source:
    if file.peek(4)[:4] == b"PAR1":
        return _parquet(path)
    if file.peek(4)[:4] in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        raise EdgeMevtError(f"{path} is a spreadsheet or an archive; save it as CSV or Parquet")
    blocks = text_blocks(file, path)
    first = next(blocks, "")
    if not first.strip():
        raise EdgeMevtError(f"{path} is empty")
    layout = find_layout(sample_lines(first), str(path), separator, decimal)
    notes = [f"skipped {plural(layout.skipped, 'line')} of titles or units"] * (layout.skipped > 0)
    notes += ["read commas as decimal marks"] * (layout.decimal == ",")
    body = chain(first.split("\n", layout.first_row)[layout.first_row :], blocks)
    return Source(layout.names, _delimited(body, layout, path, notes), layout.decimal, notes)


def _delimited(
    blocks: Iterator[str], layout: Layout, path: Path, notes: list[str]
) -> Iterator[pl.DataFrame]:
    separator, width, line = layout.separator, len(layout.names), layout.first_row + 1
    header = separator.join([*map(str, range(width)), SPARE]) + "\n"
    for text in blocks:
        if not text.endswith("\n"):
            whole, _, last = text.rpartition("\n")
            if last.strip() and len(split(last, separator)) < len(_last_cells(whole, separator)):
                notes.append(f"skipped the last line, which is cut off: {last[:40]!r}")
                text = whole + "\n"
        if separator == " ":
            text = "\n".join(" ".join(row.split()) for row in text.split("\n"))
        try:
            cells = pl.read_csv(
                (header + text).encode(),
                separator=separator,
                quote_char='"' if '"' in text else None,
                infer_schema=False,
                truncate_ragged_lines=True,
            )
        except pl.exceptions.PolarsError:
            unpaired = (i for i, row in enumerate(text.split("\n")) if '"' in row)
            raise EdgeMevtError(
                f"{path}, from line {line + next(unpaired, 0)}: quotation marks do not pair up"
            ) from None
        yield cells.with_row_index(LINE, line)
        line += len(cells)


def _last_cells(text: str, separator: str) -> list[str]:
    """The cells of the last line, without the empty one after a trailing separator."""
    cells = split(text[text.rfind("\n") + 1 :], separator)
    return cells[:-1] if cells[-1:] == [""] else cells


def _parquet(path: Path) -> Source:
    def blocks() -> Iterator[pl.DataFrame]:
        for start in range(0, max(rows, 1), _PARQUET_ROWS):
            cells = table.slice(start, _PARQUET_ROWS).collect()
            cells.columns = list(map(str, range(cells.width)))
            numeric = [name for name, kind in cells.schema.items() if kind.is_numeric()]
            cells = cells.with_columns(pl.exclude(numeric).cast(pl.String))
            yield cells.with_row_index(LINE, start + 1)

    try:
        table = pl.scan_parquet(path, glob=False)
        flat = [name for name, kind in table.collect_schema().items() if not kind.is_nested()]
        table, rows = (
            table.select(pl.selectors.by_name(flat)),
            table.select(pl.len()).collect().item(),
        )
    except pl.exceptions.PolarsError as error:
        raise EdgeMevtError(f"{path} is a damaged Parquet file: {error}") from None
    return Source(flat, blocks())
