"""Text in which each line is a block of frames, x0 y0 x1 y1 ..., as NanoEdge logs them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from edge_mevt.errors import EdgeMevtError
from edge_mevt.logs.layout import Layout
from edge_mevt.logs.notes import Notes
from edge_mevt.logs.options import ReadOptions
from edge_mevt.logs.source import LINE, Source
from edge_mevt.text import numbered, plural
from firmware_bridge.text.bare import WIDE
from firmware_bridge.text.rows import MISFIT, TEXT


def block_axes(layout: Layout, options: ReadOptions) -> Sequence[str]:
    """None, unless the lines are blocks. Channels such as x7 may be columns of a wide table."""
    width = len(layout.names)
    if any(layout.names) or not layout.is_all_numbers:
        return ()
    are_columns = set(options.channels) <= set(numbered(width)) and not options.needed_rate
    axes = options.axes or (options.channels if width > WIDE and not are_columns else ())
    return axes if width > len(axes) + 1 else ()


def block_source(
    layout: Layout, axes: Sequence[str], texts: Iterator[str], path: Path, notes: Notes
) -> Source:
    def blocks() -> Iterator[pl.DataFrame]:
        first, cell = 1, rf"[^\s\x{ord(layout.separator):02x}]+"
        for text in texts:
            lines = pl.DataFrame({"text": text.split("\n")}).with_row_index(LINE, first)
            lines = lines.with_columns(
                cells=pl.col("text").str.extract_all(cell),
                is_text=pl.col("text").str.contains(r"^[^\d]*$|^\s*[^\W\d]{4}"),
            ).with_columns(count=pl.col("cells").list.len())
            if first == 1:
                _check_width(
                    lines.filter(~pl.col("is_text"))["count"].mode().max(), axes, path, notes
                )
            is_block = ~pl.col("is_text") & (pl.col("count") % len(axes) == 0)
            for number, line, _, is_text, count in lines.filter(~is_block).iter_rows():
                if count:
                    notes.skip(TEXT if is_text else MISFIT, number, line)
            columns = {
                str(j): pl.col("cells").list.gather_every(len(axes), j) for j in range(len(axes))
            }
            yield lines.filter(is_block).select(LINE, **columns).explode(*columns)
            first += text.count("\n")

    return Source(list(axes), blocks(), layout.decimal, has_blocks=True)


def _check_width(width: object, axes: Sequence[str], path: Path, notes: Notes) -> None:
    assert isinstance(width, int)
    if width % len(axes):
        raise EdgeMevtError(
            f"{path} has {width} values to a line, which {len(axes)} axes do not divide"
        )
    notes.add(f"took each line as {plural(width // len(axes), 'frame')}")
