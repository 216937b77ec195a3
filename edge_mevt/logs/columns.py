"""Which columns are channels, and what the others are.

A name alone never costs a column its place as a channel: its values must agree.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from edge_mevt.arrays import Floats
from edge_mevt.logs.cells import CLOCK, DATE, is_other_text, kind_of, to_numbers
from edge_mevt.logs.clock import Clock, epoch_unit, words
from edge_mevt.logs.uptime import follows_a_process, is_uptime

CHANNEL, TIME, GROUP, COUNTER, LABEL = "channel", "time", "recording name", "counter", "label"
UPTIME = "a board's clock"

# These match a name's words, each followed by a space.
_UNIT = (
    r"([nuµμm]?s|[um]?secs?|(milli|micro|nano)?seconds?|millis|micros|min(ute)?s?|hours?|days?) "
)
_TIME_WORD = r"(time|times?tamp|date|datetime|epoch|unix|utc|elapsed|uptime|zeit(stempel)?|tiempo) "
_TIME_NAME = re.compile(rf"({_TIME_WORD})+(stamp )?(in )?({_UNIT}|h )?|t {_UNIT}")
_MAYBE_TIME_NAME = re.compile(rf"(t|ts|stamp|temps|ticks?) ({_UNIT})?|{_UNIT}|(.* )?{_TIME_WORD}.*")
_LABEL_NAME = re.compile(
    r"(is |has )?(labels?|anomaly|anomalous|outlier|changepoint|change point|class|target|fault"
    r"|faulty|failure|attack|ground truth|event|alarm) (flag |label |type |code |number )?"
)
_NUMBERED = r"(id |no |nr |num |number |index |level |name )"
_COUNTER_NAME = re.compile(
    r"|(unnamed|index|idx|row|record|rec|sample|frame|line|packet|seq|sequence|counter|cycles?"
    rf"|time (in )?cycles|step|id|no|nr|number|n|i) {_NUMBERED}?"
)
_GROUP_NAME = re.compile(
    r"(unit|engine|patient|subject|device|machine|asset|recording|run|flight|vehicle|id)"
    rf" {_NUMBERED}?"
)
_MAX_CLASSES = 25


@dataclass(frozen=True)
class Column:
    key: str  # in the source's blocks
    name: str
    role: str  # CHANNEL, or a word for why it is not one
    numeric: bool


def with_role(columns: Sequence[Column], role: str) -> list[Column]:
    return [column for column in columns if column.role == role]


def classify(
    names: Sequence[str],
    block: pl.DataFrame,
    decimal: str,
    missing_words: Sequence[str],
    by: int | None,
) -> list[Column]:
    """`names` has "" for a nameless column. `by` is the recordings' column, if it is known."""
    columns, numbers = [], {}
    for position, name in enumerate(names):
        cells = block[str(position)]
        values = to_numbers(cells, decimal)
        text = cells.filter(is_other_text(cells, values, missing_words))
        numeric = 4 * values.count() >= len(text)
        role = CHANNEL if numeric else _text_role(text)
        role = role if name or cells.count() else "empty"
        columns.append(Column(str(position), name or f"x{position}", role, numeric))
        if role == CHANNEL:
            numbers[position] = values.to_numpy()

    by = _find_group(names, columns, block, numbers) if by is None else by
    order = slice(None) if by is None else _by_recording(block[str(by)])
    numbers = {position: readings[order] for position, readings in numbers.items()}
    for position, readings in numbers.items():
        role = _numeric_role(names[position], readings, position)
        columns[position] = replace(columns[position], role=role)
    if by is not None:
        columns[by] = replace(columns[by], role=GROUP)

    channels = {j: readings for j, readings in numbers.items() if columns[j].role == CHANNEL}
    seconds = _seconds(columns, block[order], decimal)
    for position, readings in channels.items():
        others = [other for j, other in channels.items() if j != position]
        if position == 0 and not names[0] and _is_row_count(readings, others):
            columns[0] = replace(columns[0], role=COUNTER)
        elif is_uptime(names[position], readings, others, seconds):
            columns[position] = replace(columns[position], role=UPTIME)
    return columns


def _seconds(columns: Sequence[Column], block: pl.DataFrame, decimal: str) -> Floats | None:
    """Between rows, if a time column says."""
    for column in with_role(columns, TIME):
        if (cells := block[column.key]).count():
            clock = (
                Clock.of_numbers(column.name, cells, decimal)
                if column.numeric
                else Clock.of_text(cells)
            )
            if clock:
                return clock.steps(clock.seconds(cells))
    return None


def _is_row_count(values: Floats, others: Iterable[Floats]) -> bool:
    steps = np.diff(values[np.abs(values) < 1e30])
    return len(steps) >= 20 and _rise_evenly(steps) and not follows_a_process(values, others)


def _rise_evenly(steps: Floats) -> bool:
    usual = np.median(steps)
    return bool((np.abs(steps - usual) < usual / 2).mean() >= 0.9)


def _spelt(name: str) -> str:
    return "".join(f"{word} " for word in words(name))


def _by_recording(cells: pl.Series) -> list[int]:
    return np.argsort(cells.rank("dense").to_numpy(), kind="stable").tolist()


def _text_role(text: pl.Series) -> str:
    sample = text.gather_every(1 + len(text) // 20)
    return TIME if 2 * sum(kind_of(cell) == "time" for cell in sample) > len(sample) else "text"


def _find_group(
    names: Sequence[str], columns: Sequence[Column], block: pl.DataFrame, numbers: dict[int, Floats]
) -> int | None:
    for position, column in enumerate(columns):
        cells = block[column.key].drop_nulls()
        named = _GROUP_NAME.fullmatch(_spelt(names[position]))
        if not named or column.role == TIME or not 0 < 5 * cells.n_unique() <= len(cells):
            continue
        if not column.numeric:
            return position
        # "run" or "engine" may be a switch, which comes back to its values but not in turns.
        stretches = len(cells.rle())
        takes_turns = stretches > 0.9 * len(cells) and not re.search(r"\d", names[position])
        values = numbers[position][np.isfinite(numbers[position])]
        identifies = named[2] or stretches == cells.n_unique() or takes_turns
        if identifies and _is_whole(values) and (values >= 0).all():
            return position
    # Without a header: a first column that changes exactly where the second starts counting anew.
    if not any(names) and 0 in numbers and 1 in numbers:
        with np.errstate(all="ignore"):
            changes, restarts = np.diff(numbers[0]) != 0, np.diff(numbers[1]) != 1
        if len(changes) >= 8 and changes.mean() < 0.2 and (changes == restarts).all():
            return 0
    return None


def _is_whole(values: Floats) -> bool:
    return bool((values == values.round()).all())


def _numeric_role(name: str, values: Floats, position: int) -> str:
    values = values[np.abs(values) < 1e30]
    if len(values) < 2:
        return TIME if _TIME_NAME.fullmatch(_spelt(name)) else CHANNEL
    spelt, steps, whole = _spelt(name), np.diff(values), _is_whole(values)
    numbered = re.search(r"[^\W\d]\d", name)  # T1 and N2 are sensors
    rises, counts = (steps > 0).mean() >= 0.9, whole and (steps == 1).mean() >= 0.98

    # A clock may stall or restart, but does not go both ways as a time of flight does.
    one_way = min((steps > 0).mean(), (steps < 0).mean()) <= 0.2
    if _TIME_NAME.fullmatch(spelt) and one_way and not numbered:
        return TIME
    if whole and _LABEL_NAME.fullmatch(spelt) and len(np.unique(values)) <= _MAX_CLASSES:
        return LABEL
    if spelt == "rul ":
        return LABEL
    if whole and rises and name and not numbered and _COUNTER_NAME.fullmatch(spelt):
        return COUNTER
    if _rise_evenly(steps) and not numbered and name != "T" and _MAYBE_TIME_NAME.fullmatch(spelt):
        return TIME
    if rises and position == 0 and epoch_unit(float(np.median(values))):
        return TIME
    if counts and (len(steps) >= 200 or (not name and position <= 1 and values[0] in (0, 1))):
        return COUNTER
    return CHANNEL


def time_columns(columns: Sequence[Column], block: pl.DataFrame) -> list[Column]:
    """The first time column and, if it holds only a date or only a clock, its other half."""
    times = with_role(columns, TIME)
    numeric = [column for column in times if column.numeric]
    spelt = {column: _halves(block[column.key]) for column in times if not column.numeric}
    if not spelt:
        return numeric[:1]
    first, (date, clock) = next(iter(spelt.items()))
    other = [column for column in spelt if date != clock and spelt[column] == (clock, date)]
    if numeric and not clock and not other:
        return numeric[:1]  # finer than a date
    return [first, *other[:1]]


def _halves(cells: pl.Series) -> tuple[bool, bool]:
    example = cells.drop_nulls()[cells.count() // 2]
    return bool(DATE.search(example)), bool(CLOCK.search(example))
