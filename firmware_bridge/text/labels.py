"""Lines whose values carry their own names.

hr:72,spo2:98                 perhaps with units, "Thrust: 0.01lbs"
Accel:0.1,1.1,9.1             Accel[0], Accel[1] and Accel[2]
>hr:72                        Teleplot
{"hr": 72, "spo2": null}      JSON Lines
[09:00:00][D][sensor:094]: 'Tank': Sending state 54.9 °C     a logger's stamp and tags come first
"""

import json
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from firmware_bridge.text.cells import Gauge, decimal_mark, is_number, kind_of
from firmware_bridge.text.lines import GARBLED
from firmware_bridge.text.stamps import CLOCK, is_time
from firmware_bridge.text.table import cells_of

STAMP = "\0stamp"  # the label of a line's own time, which no device can send

_NUMBER = r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|(?:nan|inf|ovf)\b|∞)"
_UNIT = r"(?:[^\s\d,;:=.][^\s,;:=]*(?=[\s,;]|$)| [^\s\d,;:=]+(?=[,;]|\s*$|\s\s|\t))?"
_NEXT_VALUE = rf"(?:(?:,\w*(?=,))*[,;\t ] *{_NUMBER}(?![\d.:=]|[^\W\d][^,;\t:=]*[:=]))"
_PAIR = re.compile(
    r"(?P<label>(?:(?<![^\s,;#>])[-+]?[0-9][0-9.]*)?[^\W\d][^:=,;\t]{0,80}?)['\"]? *"
    r"(?<!\dT\d\d)(?<![\dTC ][-+]\d\d)[:=]"  # and not the colon of a time or its zone
    r"(?: *(?P<time>(?:[-/.\d]{8,10}[T ])?\d+(?::\d+)+(?:\.\d+)?Z?)"
    rf"| *[(\[]?(?P<values>{_NUMBER}(?![.\d]){_NEXT_VALUE}*)[)\]]?(?P<unit>{_UNIT})"
    r"|(?P<word>[^\s,;:=]+(?=[\s,;]|$)| [^\s,;:=]+(?=[,;\t]|$)))",
    re.I,
)
_EPOCH = r"1\d{9}(\d{3})?(\.\d+)?"
_PROSE = re.compile(r" \w+ \w+[^:=]*$")  # after the last value, as in "wifi: 3 retries left"
_QUOTED = re.compile(rf"'([^']+)':? (?:>>|[^\d':=]{{3,30}}?) ({_NUMBER})(?![.\d])", re.I)
_TELEPLOT = re.compile(r">([^:|]+):([^|§]*)(?:§[^|]*)?(?:\|(.*))?")
_STAMPED = re.compile(
    rf"(?:\[(?P<inside>[^\]]*\d:\d[^\]]*)\]"
    rf"|(?P<bare>[\w ,./-]{{0,30}}?{CLOCK.pattern}(?:Z|[-+]\d\d:?\d\d)?))(?P<arrow> -> )?",
    re.I,
)
_TAGS = re.compile(
    r"(?:\s*(?:\[[^\]:=]*(?::\d+)?\]|<\w+>|[IWEDV] \(\d+\)|\w* ?#\d+(?=[ :])))+:?\s*(?=\S)"
)
_HEADING = re.compile(r"([^\W\d][\w-]*)['\]]?:?[\s-]*$")
_ADDRESS = re.compile(r"[:=] ?0x[0-9a-f]{8}|^rst:", re.I)  # a boot banner's or a crash dump's


class Field(NamedTuple):
    label: str
    value: float | str
    heading: str = ""  # tells it from a namesake, as in "Gyro: x=1" and "Accel: x=2"
    unit: str = ""


def is_reading(field: Field) -> bool:
    return field.label != STAMP and isinstance(field.value, float)


def is_json(line: str, fields: Sequence[Field]) -> bool:
    """Its commas then part no cells, even those inside its strings."""
    return line.startswith(('{"', '[{"')) or (bool(fields) and '{"' in line)


def unstamped(line: str) -> tuple[str, str]:
    """The time that a terminal or a logger put in front of a line, and the rest of the line."""
    found = _STAMPED.match(line)
    if found and is_time(stamp := found["inside"] or found["bare"]):
        rest = line[found.end() :]
        if found["arrow"] or (found["inside"] and rest[:1] in " [:") or _has_pair(rest):
            return stamp, rest.lstrip(" \t,;|:")
    return "", line


def _has_pair(text: str) -> bool:
    return any(pair["values"] for pair in _PAIR.finditer(text))


def fields_of(line: str) -> list[Field]:
    """Nothing, for a message or a line of bare values."""
    if (":" not in line and "=" not in line) or GARBLED.search(line) or _ADDRESS.search(line):
        return []
    if plotted := _TELEPLOT.fullmatch(line):
        if points := list(_teleplot(*plotted.groups(""))):
            return points
    elif line.startswith(">3D|"):
        return []
    if (start := line.find('{"')) >= 0:
        try:
            members = _flattened(json.loads(line[start:], parse_int=float), "")
            topic = line[:start].rstrip(" =:'").split()[-1:]
            return [field._replace(heading="".join(topic).strip("'")) for field in members]
        except (ValueError, RecursionError):
            return []
    stamp = _STAMPED.match(line)
    if stamp and is_time(stamp["inside"] or stamp["bare"]):
        line = line[stamp.end() :]
    tags = _TAGS.match(line)
    if quoted := _QUOTED.match(line, tags.end() if tags else 0):
        return [Field(quoted[1], _value(quoted[2]))]
    return _pairs(line, tags.end() if tags else 0)


class Labeller:
    """`fields_of` each line in turn. A line such as "Gyroscope:" heads those below."""

    def __init__(self) -> None:
        self._heading = ""

    def fields(self, line: str) -> list[Field]:
        if re.fullmatch(r"[^\W\d][\w ]{0,40}:\s*", line):
            self._heading = line.strip()[:-1]
        fields = fields_of(line)
        return [f._replace(heading=self._heading) for f in fields] if self._heading else fields


def named_row(line: str) -> list[Field]:
    """A row whose one word names its numbers: "GYR,1,2,3", "temp 21.5" or a long table's."""
    cells = cells_of(line)[0]
    kinds = ["time" if re.fullmatch(_EPOCH, cell) else kind_of(cell) for cell in cells]
    own = {kind: [c for c, k in zip(cells, kinds, strict=True) if k == kind] for kind in set(kinds)}
    values = [cell for cell, kind in zip(cells, kinds, strict=True) if kind not in ("text", "time")]
    if not (any(values) and 0 < len(own.get("text", ())) < 3):
        return []
    readings = [Gauge(decimal_mark(values, ";")[0]).read(cell) for cell in values if cell]
    name, stamps = own["text"][0], [Field(STAMP, " ".join(own["time"]))] if "time" in own else []
    names = [name] if len(readings) == 1 else [f"{name}[{j}]" for j in range(len(readings))]
    return stamps + [
        Field(n, math.nan if x is None else x) for n, x in zip(names, readings, strict=True)
    ]


def _value(text: str) -> float | str:
    value = Gauge().read(text)
    return text if value is None else value


def _pairs(line: str, start: int) -> list[Field]:
    fields: list[Field] = []
    heading, end = "", 0
    for pair in _PAIR.finditer(line, start):
        if "\ufffd" in pair["label"] or line[: pair.start()].endswith("\ufffd"):
            return []
        label = pair["label"]
        if title := _HEADING.search(line[end : pair.start()]):
            heading = title[1]
        if pair["values"]:
            unit = pair["unit"].strip()
            values = _listed(label, _joined(pair["values"], bool(unit) or ";" in line))
            fields += (Field(*item, heading or unit, unit) for item in values)
        elif pair["word"] or pair["time"].count(":") > 1:  # 1:30 could be hours or minutes
            fields.append(Field(label, (pair["time"] or pair["word"]).strip(), heading))
        if re.search(r"\w \w$", label):  # "Rotation X: 1, Y: 2"
            heading = label[:-2]
        end = pair.end()
    return [] if _PROSE.match(line, end) else fields


def _joined(values: str, may_be_decimal: bool) -> str:
    """Without a comma that is part of one number: 1,003.99 or 21,5 °C."""
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}\.\d+", values):
        return values.replace(",", "")
    is_decimal = may_be_decimal and re.fullmatch(r"[-+]?\d+,\d+", values)
    return values.replace(",", ".") if is_decimal else values


def _listed(label: str, text: str) -> list[tuple[str, float | str]]:
    cells = re.split(r"[,;\t ] *", text)
    if len(cells) == 1:
        return [(label, _value(text))]
    return [(f"{label}[{j}]", _value(cell)) for j, cell in enumerate(cells)]


def _teleplot(name: str, points: str, flags: str) -> Iterator[Field]:
    """Points are "ms:value" or, flagged xy, "x:y:ms". The time is optional."""
    name, marks = name.partition(",")[0], flags.split(",")  # a widget's name may follow
    for point in filter(None, points.split(";")):
        parts = point.split(":")
        values, stamps = (parts[:2], parts[2:]) if "xy" in marks else (parts[-1:], parts[:-1])
        if "t" in marks or len(stamps) > 1 or not all(map(is_number, stamps)):
            return
        yield from (
            Field(STAMP, float(_value(stamp)) / 1000) for stamp in stamps if "," not in stamp
        )
        for label, value in _listed(name, ",".join(values)):
            if isinstance(value, float) or " " not in value:
                yield Field(label, value)


def _flattened(value: Any, label: str) -> Iterator[Field]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _flattened(item, f"{label}.{key}" if label else key)
    elif isinstance(value, list):
        for j, item in enumerate(value):
            yield from _flattened(item, f"{label}[{j}]")
    elif isinstance(value, str):
        yield Field(label, _value(value) if kind_of(value) in ("number", "quantity") else value)
    else:
        yield Field(label, math.nan if value is None else float(value))
