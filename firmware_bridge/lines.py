"""The text lines that boards already print.

    1.5,-2.0,9.8            values between commas, semicolons, tabs or spaces
    hr:72,spo2:98           labelled values, perhaps with units: "Thrust: 0.01lbs"
    >hr:72                  Teleplot, or any other labelled value on a line of its own
    x0 y0 x1 y1             a block of frames, with a trailing space

Any other line is a message, and is passed over.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

MAX_LINE = 1 << 16  # bytes

_NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|(?:nan|inf|ovf)\b)"
_UNIT = r"(?:[^\s\d,;:=.][^\s,;:=]*(?=[\s,;]|$)| [^\s\d,;:=]+(?=[,;]|\s*$|\s\s|\t))?"
_PAIR = re.compile(
    rf"([^\W\d][^:=,;\t]*?) *[:=] *(?>\d+(?::\d+)+|({_NUMBER})(?![.\d]){_UNIT})", re.I
)
_TELEPLOT = re.compile(rf">([^:]+):(?:[\d.]+:)?({_NUMBER})(?:§[^|]*)?(?:\|.*)?", re.I)
_PROSE = re.compile(r" \w+ \w+[^:=]*$")  # after the last value, as in "wifi: 3 retries left"
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_GARBLED = re.compile(r"[\x00-\x08\x0b-\x1f\ufffd]")
_PLAIN = r"(-?[0-9]+\.?[0-9]*|nan)"
_OTHER_SEPARATORS = str.maketrans(";\t", ",,")


def canonical(name: str) -> str:
    """What is left of a name without its letter case and padding."""
    return " ".join(name.split()).casefold()


def uncoloured(text: str) -> str:
    """Without a terminal's colour codes."""
    return _COLOUR.sub("", text) if "\x1b" in text else text


class Fields(NamedTuple):
    labels: Sequence[str]  # empty for a line of bare values
    values: list[float]


def _number(text: str) -> float:
    """Arduino prints "ovf" for what is too large, and an empty field is a missing reading."""
    return float(text.lower().replace("ovf", "inf")) if text.strip() else math.nan


def parse(line: str) -> Fields | None:
    """The values on a line, or None for a message."""
    line = uncoloured(line).strip(" \r")
    if ":" in line or "=" in line:
        if _GARBLED.search(line):
            return None
        if plotted := _TELEPLOT.fullmatch(line):
            return Fields([plotted[1]], [_number(plotted[2])])
        *parts, rest = _PAIR.split(line)  # text, label, value, text, ...; a clock has no value
        pairs = [pair for pair in zip(parts[1::3], parts[2::3], strict=True) if pair[1]]
        if not pairs or _PROSE.match(rest):
            return None
        return Fields([label for label, _ in pairs], [_number(value) for _, value in pairs])
    if "_" in line or not line.isascii():  # Python's float would take "1_0"
        return None
    if "," not in line:
        line = line.translate(_OTHER_SEPARATORS)
    cells = line.removesuffix(",").split(",") if "," in line else line.split()
    try:
        return Fields((), list(map(float, cells))) if cells else None
    except ValueError:
        try:
            return Fields((), list(map(_number, cells)))
        except ValueError:
            return None


class LineSplitter:
    """Whole lines from bytes that come in any pieces, in bounded memory."""

    def __init__(self, mid_stream: bool) -> None:
        """`mid_stream` if the first bytes may be the end of a line that began unseen."""
        self._pending, self._spoilt = b"", mid_stream
        self.overlong = 0

    def feed(self, data: bytes) -> list[str]:
        whole, newline, self._pending = (self._pending + data.replace(b"\r", b"\n")).rpartition(
            b"\n"
        )
        lines = whole.decode(errors="replace").split("\n") if newline else []
        if lines and self._spoilt:
            self._spoilt, lines = False, lines[1:]
        if len(self._pending) > MAX_LINE:
            self.overlong += not self._spoilt
            self._pending, self._spoilt = b"", True
        return [line for line in lines if line]


class Assembler:
    """Frames of the wanted channels, from lines.

    Labelled values are matched by name, and gather into a frame until it is full or a name
    comes round again. Bare values are taken in the order of `fields`, or else of `channels`.
    Channels that `record` numbered, such as x1 and x2, are also found by their place in a line.
    """

    def __init__(
        self, channels: Sequence[str], fields: Sequence[str] = (), mid_stream: bool = False
    ) -> None:
        self._slot = {canonical(name): j for j, name in enumerate(channels)}
        self._slot_of_label: dict[str, int | None] = {}
        self._gathered: dict[int, float] = {}
        self._synchronised, self._mapped = not mid_stream, bool(fields)
        self._arrange(fields or channels)
        self._places = [] if fields else _places(channels)
        self._usual: re.Pattern[str] | None = None
        self._usual_order: list[int] = []
        self.messages = 0
        self.unmatched: Fields | None = None  # values of no use that came after the last frame
        self.misfits = 0

    def _arrange(self, fields: Sequence[str]) -> None:
        place = {canonical(name): i for i, name in enumerate(fields)}
        order = [place[name] for name in self._slot]
        self._width = len(fields)
        self._order = None if order == list(range(self._width)) else order

    def feed(self, records: Iterable[str | list[float]]) -> list[list[float]]:
        """Takes lines, or the values of packets."""
        frames: list[list[float]] = []
        for record in records:
            if not isinstance(record, str):
                fields: Fields | None = Fields((), record)
            elif self._usual and not self._gathered and (usual := self._usual.fullmatch(record)):
                frames.append([float(usual[group]) for group in self._usual_order])
                continue
            else:
                fields = parse(record)
            if fields is None:
                self._message(str(record))
            elif fields.labels:
                self._gather(fields, frames)
            elif len(fields.values) == self._width:
                frames.append(self._arranged(fields.values))
            elif _is_block(record) and len(fields.values) % self._width == 0:
                starts = range(0, len(fields.values), self._width)
                frames += (self._arranged(fields.values[i : i + self._width]) for i in starts)
            elif self._places and len(fields.values) == max(self._places) + 1:
                frames.append([fields.values[i] for i in self._places])
            else:
                self._reject(fields)
        if frames:
            self.unmatched = None
        return frames

    def _arranged(self, values: list[float]) -> list[float]:
        return values if self._order is None else [values[i] for i in self._order]

    def _reject(self, fields: Fields) -> None:
        self.unmatched, self.misfits = fields, self.misfits + 1

    def flush(self) -> list[list[float]]:
        """The frame that was being gathered, with NaN for the channels that never came."""
        gathered, self._gathered = self._gathered, {}
        return [[gathered.get(j, math.nan) for j in range(len(self._slot))]] if gathered else []

    def _message(self, line: str) -> None:
        self.messages += 1
        if not self._mapped and self._slot.keys() <= set(map(canonical, header(line))):
            self._arrange(header(line))
            self._places = []

    def _gather(self, fields: Fields, frames: list[list[float]]) -> None:
        if len(self._slot_of_label) > 1000:  # noise must not fill the memory
            self._slot_of_label.clear()
        readings = {}
        for label, value in zip(*fields, strict=True):
            if label not in self._slot_of_label:
                self._slot_of_label[label] = self._slot.get(canonical(label))
            if (slot := self._slot_of_label[label]) is not None:
                readings[slot] = value
        if not readings:
            self._reject(fields)
            return
        if not self._synchronised and 0 not in readings and len(fields.labels) == 1:
            # Part of a frame that began unseen. If the first channel never comes, go on without.
            self._synchronised = not self._gathered.keys().isdisjoint(readings)
            self._gathered = readings if self._synchronised else self._gathered | readings
            return
        if not self._synchronised:
            self._synchronised, self._gathered = True, {}
        if not self._gathered.keys().isdisjoint(readings):
            frames += self.flush()
        self._gathered |= readings
        if len(self._gathered) == len(self._slot):
            frames += self.flush()
        if self._usual is None and len(readings) == len(self._slot):
            self._expect(fields.labels)

    def _expect(self, labels: Sequence[str]) -> None:
        """Later lines with just these labels and plain numbers need no general parsing."""
        self._usual = re.compile(
            "(?:, ?|[ \t])".join(f"{re.escape(label)}: ?{_PLAIN}" for label in labels) + "[, \t]?"
        )
        group = {self._slot_of_label[label]: i for i, label in enumerate(labels, 1)}
        self._usual_order = [group[slot] for slot in range(len(self._slot))]


def _places(channels: Sequence[str]) -> list[int]:
    numbered = all(re.fullmatch(r"x[0-9]{1,4}", name) for name in channels)
    return [int(name[1:]) for name in channels] if numbered else []


def _is_block(record: str | list[float]) -> bool:
    return isinstance(record, str) and record.endswith(" ") and "," not in record


def header(line: str) -> list[str]:
    """A message read as the names of the columns to come."""
    line = line.translate(_OTHER_SEPARATORS)
    return [name.strip() for name in (line.split(",") if "," in line else line.split())]


def discover(lines: Sequence[str]) -> list[str]:
    """The channels in a sample of lines: the usual labels, or a name for each bare value."""
    parsed = [parse(line) for line in lines]
    labels = Counter(label for fields in parsed if fields for label in fields.labels)
    widths = Counter(len(fields.values) for fields in parsed if fields and not fields.labels)
    most = max(labels.values(), default=0)
    if not widths or most > max(widths.values()):
        usual = {canonical(label): label for label, count in labels.items() if 2 * count > most}
        return list(usual.values())
    width = widths.most_common(1)[0][0]
    first = next(i for i, f in enumerate(parsed) if f and not f.labels and len(f.values) == width)
    names = header(lines[first - 1]) if first and parsed[first - 1] is None else []
    is_header = len(set(map(canonical, names))) == width > 1 and re.search(
        "[,;\t]", lines[first - 1]
    )
    return names if is_header and len(names) == width else [f"x{j}" for j in range(width)]
