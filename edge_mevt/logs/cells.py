"""Whole columns of cells. Polars takes the plain numbers, and the bridge's grammar all the rest."""

import math

import polars as pl

from firmware_bridge.text.cells import PADDING, Gauge


def to_numbers(cells: pl.Series, gauge: Gauge) -> pl.Series:
    """Floats: NaN for a missing reading, and null for a cell that makes no sense."""
    if cells.dtype != pl.String:
        return cells.cast(pl.Float64, strict=False).fill_null(math.nan)
    plain = cells.str.strip_chars(PADDING)
    if gauge.unit:
        plain = plain.str.strip_suffix(gauge.unit).str.strip_chars_end(PADDING)
    if gauge.decimal == ",":
        plain = plain.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    numbers = plain.cast(pl.Float64, strict=False)
    if not numbers.has_nulls():
        return numbers
    at = numbers.is_null().arg_true()
    rest = cells.gather(at).fill_null("")
    read = {cell: gauge.read(cell) for cell in rest.unique(maintain_order=True)}
    return numbers.scatter(at, rest.replace_strict(read, return_dtype=pl.Float64))


def spread_sample(cells: pl.Series, size: int) -> list[str]:
    """Filled cells from all over a column, as text."""
    cells = cells.drop_nulls()
    return cells.gather_every(1 + len(cells) // size).cast(pl.String).to_list()
