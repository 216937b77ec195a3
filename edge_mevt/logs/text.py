"""A text file, gzipped or not, in blocks of whole lines."""

import gzip
import io
import math
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

from charset_normalizer import CharsetMatch, from_bytes

from edge_mevt.errors import EdgeMevtError, NoReadings
from firmware_bridge.text.lines import undressed

BLOCK = 4 << 20  # characters
MAX_LINE = 1 << 20
_SURVEYED = 100_000  # lines
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252", "latin_1"]  # in order of preference


def text_blocks(file: io.BufferedReader, path: Path) -> Iterator[str]:
    """Lines end in a newline, but for the file's last if it was cut off."""
    try:
        binary = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        buffered = io.BufferedReader(cast(io.RawIOBase, binary), 1 << 16)
        head = buffered.peek()
        sample = head[: (head.rfind(b"\n") + 1) & ~1] or head  # whole characters
        valid = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=math.inf)
        guess = min(valid, key=_unlikeliness, default=None)
        if guess is None:
            raise NoReadings(f"{path} is not text; save it as CSV or Parquet")
        with io.TextIOWrapper(buffered, guess.encoding, errors="replace") as text:
            yield from _blocks(text, path)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise EdgeMevtError(f"{path} is a damaged gzip file: {error}") from None


def _unlikeliness(match: CharsetMatch) -> tuple[bool, int]:
    """Without its mark, UTF-16 passes for UTF-8 full of NULs, and anything passes for UTF-16."""
    text = str(match)
    is_misread = "\n" not in text or "\0\n\0" in text.replace("\0\0", "")
    return is_misread, _ENCODINGS.index(match.encoding)


def first_lines(text: str) -> list[str]:
    """Those from which to tell how a file is laid out."""
    return text.split("\n", _SURVEYED)[:_SURVEYED]


def _blocks(text: IO[str], path: Path) -> Iterator[str]:
    while block := text.read(BLOCK):
        rest = text.readline(MAX_LINE)
        if len(rest) == MAX_LINE:
            raise EdgeMevtError(f"{path} has a line of over {MAX_LINE:,} characters")
        yield undressed(block + rest)
