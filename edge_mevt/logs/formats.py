"""Telling the kinds of file apart, by what they hold and never by their names."""

import io
import re
from itertools import chain
from pathlib import Path

from edge_mevt.errors import NoReadings
from edge_mevt.logs.blocks import block_axes, block_source
from edge_mevt.logs.delimited import delimited_source
from edge_mevt.logs.layout import find_layout, table_after_settings
from edge_mevt.logs.notes import Notes
from edge_mevt.logs.options import ReadOptions
from edge_mevt.logs.parquet import parquet_source
from edge_mevt.logs.source import Source
from edge_mevt.logs.terminal import is_capture, terminal_source
from edge_mevt.logs.text import first_lines, text_blocks


def open_source(file: io.BufferedReader, path: Path, options: ReadOptions, notes: Notes) -> Source:
    magic, separator, decimal = file.peek(4)[:4], options.separator, options.decimal
    if magic == b"PAR1":
        return parquet_source(path, notes)
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        from edge_mevt.logs.workbook import sheet_as_text

        blocks, separator = iter([sheet_as_text(file.read(), path, options.sheet, notes)]), "\t"
    else:
        blocks = text_blocks(file, path)
    first = next(blocks, "")
    if not first.strip():
        raise NoReadings(f"{path} is empty")
    if re.match(r"\s*(\{\s*\n|\[\s*[{\n]|<\?xml|<html|<!)", first):
        raise NoReadings(f"{path} is a JSON document or markup; save it as CSV or JSON Lines")
    lines, blocks = first_lines(first), chain([first], blocks)
    layout = table_after_settings(lines, path, separator, decimal)
    if not layout and not (separator or options.by or options.series) and is_capture(lines):
        return terminal_source(lines, blocks, path, options, notes)
    layout = layout or find_layout(lines, path, separator, decimal)
    if axes := block_axes(layout, options):
        return block_source(layout, axes, blocks, path, notes)
    return delimited_source(layout, blocks, path, notes)
