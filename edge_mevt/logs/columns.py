"""Which columns are channels, and what the others are."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from edge_mevt.logs.cells import CLOCK, DATE, is_other_text, kind_of, to_numbers
from edge_mevt.logs.clock import words

CHANNEL, TIME, GROUP = "channel", "time", "recording name"

_TIME_UNIT = r"n?s|[uµμm]s|[um]?secs?|(milli|micro|nano)?seconds?|millis|micros|min(ute)?s?|hours?"
_TIME_WORD = r"t|ts|time|times?tamp|stamp|date|datetime|epoch|unix|utc|elapsed|uptime|zeit|temps"
_TIME_NAME = re.compile(rf"(({_TIME_WORD}) )+(in |and )?(({_TIME_UNIT}|h|days?) )?|({_TIME_UNIT}) ")
_LABEL_NAME = re.compile(
    r"(is |has )?(label|anomaly|anomalous|outlier|changepoint|change point|class|target|fault"
    r"|faulty|failure|attack|ground truth|event|alarm|rul)s? (flag |label |type |code |number )?"
)
_COUNTER_NAME = re.compile(
    r"(unnamed|index|idx|row|record|rec|sample|frame|line|seq|sequence|counter|cycle|step|id"
    r"|no|nr|number|n) (id |no |nr |num |number |index )?"
)
_GROUP_NAME = re.compile(
    r"(unit|engine|patient|subject|device|machine|asset|recording|run|flight|vehicle|id)"
    r" (id |no |nr |num |number |name )?"
)


@dataclass(frozen=True)
class Column:
    key: str  # in the source's blocks
    name: str
    role: str  # CHANNEL, TIME, GROUP, or a word for why it is none of them
    numeric: bool


def classify(
    names: Sequence[str], block: pl.DataFrame, decimal: str, missing_words: Sequence[str]
) -> list[Column]:
    columns = []
    for position, name in enumerate(names):
        cells = block[str(position)]
        numbers = to_numbers(cells, decimal)
        text = cells.filter(is_other_text(cells, numbers, missing_words))
        numeric = numbers.count() >= len(text)
        role = (
            _numeric_role(name, numbers.drop_nulls(), position)
            if numeric
            else _text_role(name, text)
        )
        role = "empty" if not name and not cells.count() else role
        columns.append(Column(str(position), name or f"x{position}", role, numeric))
    return columns


def _spelt(name: str) -> str:
    return "".join(f"{word} " for word in words(name))


def _text_role(name: str, text: pl.Series) -> str:
    sample = text.gather_every(1 + len(text) // 20).cast(pl.String)
    if 2 * sum(kind_of(cell) == "time" for cell in sample) > len(sample):
        return TIME
    return GROUP if _GROUP_NAME.fullmatch(_spelt(name)) and _repeats(text) else "text"


def _numeric_role(name: str, values: pl.Series, position: int) -> str:
    spelt, steps = _spelt(name), values.diff().drop_nulls()
    rises = len(steps) > 0 and (steps >= 0).sum() >= 0.9 * len(steps) and bool((steps > 0).any())
    # A bare "t" or "s" may be a temperature or a signal, unless it only ever goes up.
    if _TIME_NAME.fullmatch(spelt) and not re.search(r"\d", name) and (rises or len(spelt) > 4):
        return TIME
    whole = bool((values == values.round()).all())
    if whole and _GROUP_NAME.fullmatch(spelt) and _repeats(values):
        return GROUP
    if whole and _LABEL_NAME.fullmatch(spelt):
        return "label"
    counts = len(steps) >= 8 and (steps == 1).sum() >= 0.9 * len(steps)
    if whole and (counts or (_COUNTER_NAME.fullmatch(spelt) and rises)):
        return "counter"
    if position == 0 and not name and len(steps) >= 50 and _ticks(steps):
        return "counter"
    return CHANNEL


def _ticks(steps: pl.Series) -> bool:
    """Rises as evenly as a clock does, though nothing says in what unit."""
    usual = steps.median()
    return isinstance(usual, float) and usual > 0 and ((steps / usual - 1).abs() < 0.5).mean() == 1


def _repeats(values: pl.Series) -> bool:
    return 5 * values.n_unique() <= len(values)


def time_columns(columns: Sequence[Column], block: pl.DataFrame) -> list[Column]:
    """The first time column and, if it holds only a date or only a clock, its other half."""
    times = [column for column in columns if column.role == TIME]
    halves = {}
    for column in times:
        if not column.numeric:
            example = block[column.key].drop_nulls()[block[column.key].count() // 2]
            halves[column] = (bool(DATE.search(example)), bool(CLOCK.search(example)))
    first = next(iter(halves), None)
    if first is None:
        return times[:1]
    if halves[first] == (True, True):
        return [first]
    other = [column for column, half in halves.items() if half == halves[first][::-1]]
    if not other and halves[first] == (True, False) and len(times) > len(halves):
        return [next(column for column in times if column.numeric)]  # finer than a date
    return [first, *other[:1]]
