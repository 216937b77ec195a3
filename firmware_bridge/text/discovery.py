"""Which channels a sample of lines holds. A banner has numbers too, but only readings recur."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from firmware_bridge.text.cells import canonical, kind_of
from firmware_bridge.text.labels import Field, Labeller, is_json, is_reading, named_row, unstamped
from firmware_bridge.text.table import cells_of, header_of

REPEATS = 4  # lines of one form that show it to be the readings
_TURNS = 120  # lines


def discover(lines: Sequence[str]) -> tuple[list[str], int]:
    """The channels' names, and how often the commonest came."""
    texts = [unstamped(line.strip())[1] for line in lines]
    parsed = list(map(Labeller().fields, texts))
    if not any(map(any, parsed)) and rows_take_turns(texts):
        parsed = list(map(named_row, texts))
    labels = recurring_labels(parsed)
    bare = {
        i: text
        for i, text in enumerate(texts)
        if not (any(map(is_reading, parsed[i])) or is_json(text, parsed[i]))
    }
    names, rows = _columns(bare)
    most = max(labels.values(), default=0)
    is_headed = rows >= REPEATS and not all(re.fullmatch(r"x\d+", name) for name in names)
    return (list(labels), most) if most > rows and not is_headed else (names, rows)


def rows_take_turns(lines: Sequence[str]) -> bool:
    """Whether a few words name the rows by turns."""
    rows = [[f for f in named_row(line) if is_reading(f)] for line in lines[:_TURNS]]
    firsts = [row[0].label for row in rows if row]
    names = Counter(firsts)
    cycle = sum(count > 1 for count in names.values())
    again = sum(a == b for a, b in zip(firsts, firsts[cycle:], strict=False))
    has_header = (
        bool(rows)
        and not rows[0]
        and any(len(row) > 1 for row in rows)
        and len(cells_of(lines[0])[0]) > 2
    )
    return cycle > 1 and again > max(len(rows) // 4, 0.6 * len(firsts), cycle) and not has_header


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
    tables = [(_header(lines, usual[0][0], *form[:2]), usual) for form, usual in rows.items()]
    names, usual = max(tables, key=lambda t: (any(t[0]) and len(t[1]) >= REPEATS, len(t[1])))
    columns = [Counter(column) for column in zip(*(kinds for _, kinds in usual), strict=True)]
    readings = (
        j for j, kinds in enumerate(columns) if kinds["time"] + kinds["text"] <= len(usual) / 2
    )
    return [names[j] or f"x{j}" for j in readings], len(usual)


def _header(lines: dict[int, str], first_row: int, separator: str, width: int) -> list[str]:
    """Blanks if there is none. Words between spaces could be any message."""
    for line in (lines.get(number, "") for number in range(first_row - 3, first_row)):
        names = header_of(line, separator, width)
        is_distinct = len(set(map(canonical, names))) == len(names) >= width > 1
        if is_distinct and separator != " " and not {"number", "time"} & set(map(kind_of, names)):
            return names
    return [""] * width
