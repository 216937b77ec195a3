"""Which channels a sample of lines holds. A banner has numbers too, but only readings recur."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from firmware_bridge.text.cells import canonical, kind_of
from firmware_bridge.text.labels import Field, fields_of, is_reading, unstamped
from firmware_bridge.text.table import cells_of, header_of

REPEATS = 4  # lines of one form that show it to be the readings


def discover(lines: Sequence[str]) -> tuple[list[str], int]:
    """The channels' names, and how often the commonest came."""
    texts = [unstamped(line.strip())[1] for line in lines]
    parsed = [fields_of(text) for text in texts]
    labels = recurring_labels(parsed)
    bare = {i: text for i, text in enumerate(texts) if not any(map(is_reading, parsed[i]))}
    names, rows = _columns(bare)
    most = max(labels.values(), default=0)
    is_headed = rows >= REPEATS and not all(re.fullmatch(r"x\d+", name) for name in names)
    return (list(labels), most) if most > rows and not is_headed else (names, rows)


def recurring_labels(lines: Iterable[Sequence[Field]]) -> dict[str, int]:
    """How often each came, in order of appearance."""
    seen: dict[str, list[tuple[int, Field]]] = defaultdict(list)
    for number, fields in enumerate(lines):
        for field in filter(is_reading, fields):
            seen[canonical(field.label)].append((number, field))
    places: dict[str, list[int]] = defaultdict(list)
    for namesakes in seen.values():
        # Headings that take turns name different sensors. One that seldom changes is a status.
        turns = sum(a[1].heading != b[1].heading for a, b in pairwise(namesakes))
        for number, field in namesakes:
            name = namesakes[0][1].label
            places[
                f"{field.heading} {name}".strip() if 3 * turns > 2 * len(namesakes) else name
            ].append(number)
    if not places:
        return {}
    commonest = max(places.values(), key=len)
    return {
        name: len(own)
        for name, own in sorted(places.items(), key=lambda item: item[1][0])
        if 2 * len(own) > len(commonest) or (len(own) > 1 and own[-1] >= commonest[0])
    }


def _columns(lines: dict[int, str]) -> tuple[list[str], int]:
    """The names of the columns of numbers in the usual row, from a header or by place."""
    rows: dict[tuple[str, int, bool], list[tuple[int, list[str]]]] = defaultdict(list)
    for number, line in lines.items():
        cells, separator = cells_of(line)
        kinds = [kind_of(cell) for cell in (cells if cells[-1:] != [""] else cells[:-1])]
        words = kinds.count("text")
        if {"number", "quantity"} & set(kinds) and words <= (separator != " ") * len(kinds) * 0.75:
            rows[separator, len(kinds), kinds[0] == "text"].append((number, kinds))
    if not rows:
        return [], 0
    (separator, width, _), usual = max(rows.items(), key=lambda item: len(item[1]))
    columns = [Counter(column) for column in zip(*(kinds for _, kinds in usual), strict=True)]
    above = [line for number, line in lines.items() if number <= usual[0][0]][-3:]
    headers = (header_of(line, separator, width) for line in above)
    names = next((names for names in headers if _is_header(names, width, separator)), [""] * width)
    readings = (
        j for j, kinds in enumerate(columns) if kinds["time"] + kinds["text"] <= len(usual) / 2
    )
    return [names[j] or f"x{j}" for j in readings], len(usual)


def _is_header(names: list[str], width: int, separator: str) -> bool:
    """Words between spaces could be any message."""
    distinct = len(set(map(canonical, names))) == len(names) >= width > 1
    return distinct and separator != " " and all(kind_of(name) != "number" for name in names)
