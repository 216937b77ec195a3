"""What every kind of file is turned into: columns of raw cells, a block at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import polars as pl

# A block's cells are in the columns "0", "1", ... Beside them are:
LINE = "line"  # where each row starts in the file
SHORT = "short"  # whether its line lacked cells; only in a block that might have such a line


@dataclass(frozen=True)
class Source:
    names: list[str]  # "" where the file gives none
    blocks: Iterator[pl.DataFrame]
    decimal: str = "."  # "" if the file has not shown its mark
    # The reader adds the columns whose spelling it has no use for. They may then come as floats.
    numeric: set[str] = field(default_factory=set)
