"""What every kind of file is turned into: columns of raw cells, a block at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import polars as pl

# A block's cells are in the columns "0", "1", ... Beside them are:
LINE = "line"  # where each row starts in the file
CELLS = "cells"  # how many its line had; only in a block where some line might lack any


@dataclass(frozen=True)
class Source:
    names: list[str]  # "" where the file gives none
    blocks: Iterator[pl.DataFrame]
    decimal: str = "."  # "" if the file has not shown its mark
    # The reader adds the columns whose spelling it has no use for. They may then come as floats.
    numeric: set[str] = field(default_factory=set)
    separator: str = ","
    has_header: bool = True  # false if even the columns with names are known only by their order
    is_labelled: bool = False  # whether each value comes with its name
    units: Mapping[str, float | None] = field(default_factory=dict)  # of times, in seconds
    time: int | None = None  # the time's column, if that is certain
    has_blocks: bool = False  # whether each line held several rows
    period: float | None = None  # between frames, if they were made of a long table
