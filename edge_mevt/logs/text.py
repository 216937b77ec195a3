"""A text file, gzipped or not, in blocks of whole lines."""

import gzip
import io
import math
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

from charset_normalizer import from_bytes

from edge_mevt.errors import EdgeMevtError
from firmware_bridge.lines import uncoloured

BLOCK = 4 << 20  # characters
MAX_LINE = 1 << 20
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 400, 200_000
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]  # in order of preference


def text_blocks(file: io.BufferedReader, path: Path) -> Iterator[str]:
    """Lines end in a newline, but for the file's last if it was cut off."""
    try:
        binary = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        buffered = io.BufferedReader(cast(io.RawIOBase, binary), 1 << 16)
        head = buffered.peek()
        sample = head[: (head.rfind(b"\n") + 1) & ~1] or head  # whole characters
        valid = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=math.inf)
        guess = min(valid, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
        if guess is None:
            raise EdgeMevtError(f"{path} is not text; save it as CSV or Parquet")
        with io.TextIOWrapper(buffered, guess.encoding, errors="replace") as text:
            yield from _blocks(text, path)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise EdgeMevtError(f"{path} is a damaged gzip file: {error}") from None


def first_lines(text: str) -> list[str]:
    """A sample of whole lines, from which to tell how a file is laid out."""
    end = text.find("\n", _SAMPLE_CHARACTERS)
    return (text if end < 0 else text[:end]).split("\n")[:_SAMPLE_LINES]


def _blocks(text: IO[str], path: Path) -> Iterator[str]:
    while block := text.read(BLOCK):
        rest = text.readline(MAX_LINE)
        if len(rest) == MAX_LINE:
            raise EdgeMevtError(f"{path} has a line of over {MAX_LINE:,} characters")
        # Loggers leave NUL bytes after a power cut, and joined files keep their byte-order marks.
        block = (block + rest).replace("\0", "").replace("\ufeff", "")
        yield uncoloured(block)
