"""From bytes to lines."""

import re
from collections.abc import Sequence

MAX_LINE = 1 << 18  # bytes, which is room for a block of 6 axes by 4,096 samples
TAIL = 20  # lines that show what a whole last line looks like

GARBLED = re.compile(r"[\x00-\x08\x0b-\x1f]")
# Colour codes; the byte-order marks of joined files; the NULs of a power cut or a serial break.
_DRESSING = re.compile(r"\x1b\[[\d;]*[A-Za-z]|\ufeff|^\0+|\0+$", re.M)
# Around bare values: Python's brackets, or NMEA's checksum.
_WRAPPING = re.compile(r"^[(\[]([^()\[\]\n:]*,[^()\[\]\n:]*)[)\]]$|^(\$.*)\*[0-9A-F]{2}$", re.M)


def undressed(text: str) -> str:
    """Lines without what is no part of their cells."""
    if "\x1b" in text or "\0" in text or "\ufeff" in text:
        text = _DRESSING.sub("", text)
    return _WRAPPING.sub(r"\1\2", text) if any(mark in text for mark in "([$") else text


class LineSplitter:
    """Whole lines from bytes that come in any pieces, in bounded memory."""

    def __init__(self, mid_stream: bool) -> None:
        """`mid_stream` if the first bytes may be the end of a line that began unseen."""
        self._pending, self._unseen, self._too_long = b"", mid_stream, False
        self.partial = self.overlong = 0

    def feed(self, data: bytes) -> list[str]:
        received = self._pending + data.replace(b"\r", b"\n")
        whole, newline, self._pending = received.rpartition(b"\n")
        lines = undressed(whole.decode(errors="replace")).split("\n") if newline else []
        if lines and (self._unseen or self._too_long):
            if self._too_long or not GARBLED.search(lines[0]):  # or else it shows for what it is
                self.partial += bool(lines.pop(0)) and not self._too_long
            self._unseen = self._too_long = False
        if len(self._pending) > MAX_LINE:
            self.overlong += not self._too_long
            self._pending, self._too_long = b"", True
        return [line for line in lines if line]

    def end(self) -> str:
        """What came after the last line ending."""
        rest, self._pending = self._pending, b""
        return "" if self._too_long else undressed(rest.decode(errors="replace"))


def is_cut_off(last: str, earlier: Sequence[str]) -> bool:
    """Whether a line without an ending stops short of the form that the lines above all have."""
    has_marks = any(re.search(r"[,;=|\t]", line) for line in earlier)
    forms = {_form(line, has_marks) for line in earlier if re.search(r"\d", line)}
    if not (forms and re.search(r"\d", last)):
        return False
    marks, ending = _form(last, has_marks)
    endings = [other for same, other in forms if same == marks]
    if not endings:
        return any(other.startswith(marks) for other, _ in forms)
    return len(earlier) > 2 and len(endings) == 1 and len(ending) < len(endings[0])


def _form(line: str, has_marks: bool) -> tuple[str, str]:
    """The marks between a line's cells, and the shape of the last cell.

    Only of a labelled whole number does the length count; of others, that of the decimals.
    """
    *_, ending = re.split(r"[,;:=|\t ]", line.strip())
    if "." in ending or not re.search(r"(?<![\d:])[^\W\d]\w*[:=] ?\d+\s*$", line):
        ending = re.sub(r"^[-+]?\d+", "0", ending)
    return re.sub(r"[^,;:=|\t]", "", line) if has_marks else " " * len(line.split()), re.sub(
        r"\d", "0", ending
    )
