"""Telling the kinds of file apart, by what they hold and never by their names."""

import io
from itertools import chain
from pathlib import Path

from edge_mevt.errors import EdgeMevtError
from edge_mevt.logs.delimited import delimited_source
from edge_mevt.logs.layout import find_layout
from edge_mevt.logs.notes import Notes
from edge_mevt.logs.parquet import parquet_source
from edge_mevt.logs.source import Source
from edge_mevt.logs.terminal import is_capture, terminal_source
from edge_mevt.logs.text import first_lines, text_blocks


def open_source(
    file: io.BufferedReader, path: Path, separator: str | None, decimal: str | None, notes: Notes
) -> Source:
    magic = file.peek(4)[:4]
    if magic == b"PAR1":
        return parquet_source(path, notes)
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        raise EdgeMevtError(f"{path} is a spreadsheet or an archive; save it as CSV or Parquet")
    blocks = text_blocks(file, path)
    first = next(blocks, "")
    if not first.strip():
        raise EdgeMevtError(f"{path} is empty")
    if first.lstrip().startswith(('{"', "{\n", "[{", "[\n", "<?xml", "<html", "<!")):
        raise EdgeMevtError(f"{path} is JSON or markup, not a table; save it as CSV or Parquet")
    sample, blocks = first_lines(first), chain([first], blocks)
    if separator is None and is_capture(sample):
        return terminal_source(sample, blocks, path, notes)
    return delimited_source(find_layout(sample, path, separator, decimal), blocks, path, notes)
