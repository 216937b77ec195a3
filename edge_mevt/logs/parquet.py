"""Parquet files, whose rows stand in for lines."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from edge_mevt.errors import EdgeMevtError
from edge_mevt.logs.notes import Notes
from edge_mevt.logs.source import LINE, Source

_BLOCK_CELLS = 1 << 21


def parquet_source(path: Path, notes: Notes) -> Source:
    if not path.is_file():
        raise EdgeMevtError(f"{path} is Parquet, which cannot come through a pipe; name the file")
    with _refusing_damage(path):
        table = pl.scan_parquet(path, glob=False)
        schema = table.collect_schema()
    names: list[str] = []
    cells = []
    for position, (name, kind) in enumerate(schema.items()):
        if kind.is_nested() or kind == pl.Binary:
            notes.add(f"left out {name!r}, whose cells are not single values")
        else:
            cells.append(_plain(pl.nth(position), kind).alias(str(len(names))))
            names.append(name.strip())
    return Source(names, _blocks(table.select(cells), len(names), path))


def _plain(cells: pl.Expr, kind: pl.DataType) -> pl.Expr:
    """Numbers, or text as a CSV file would have it."""
    if kind == pl.Duration:
        return cells.dt.total_microseconds() / 1e6
    if kind.is_temporal():
        return cells.dt.to_string()
    return cells if kind.is_numeric() else cells.cast(pl.String)


def _blocks(table: pl.LazyFrame, width: int, path: Path) -> Iterator[pl.DataFrame]:
    step = 1 + _BLOCK_CELLS // (1 + width)
    with _refusing_damage(path):
        for start in range(0, table.select(pl.len()).collect().item(), step):
            yield table.slice(start, step).collect().with_row_index(LINE, start + 1)


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0]
        raise EdgeMevtError(f"{path} is a damaged Parquet file: {cause}") from None
