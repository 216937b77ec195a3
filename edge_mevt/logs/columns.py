"""Which columns are channels, and what the others are.

A name alone never costs a column its place as a channel: its values must agree.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from edge_mevt.arrays import Floats
from edge_mevt.logs.cells import spread_sample, to_numbers
from edge_mevt.logs.clock import Clock, guess_unit, named_unit
from edge_mevt.logs.epochs import epoch_unit
from edge_mevt.logs.uptime import follows_a_process, is_uptime
from firmware_bridge.text.cells import Gauge, kind_of
from firmware_bridge.text.stamps import TIME_NAME, TIME_WORD, UNIT_WORD, halves, is_time, spelt

CHANNEL, TIME, GROUP, COUNTER, LABEL = "channel", "time", "recording name", "counter", "label"
UPTIME = "a board's clock"

# These match a name's words, each followed by a space.
_MAYBE_TIME_NAME = re.compile(
    rf"(t|(.* )?(ts|stamp)|temps|ticks?|clock) ({UNIT_WORD})?|{UNIT_WORD}|(.* )?{TIME_WORD}.*"
)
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
_DATE_PART = re.compile(r"(year|month|day|hour|min(ute)?|sec(ond)?) ")
_MAX_CLASSES = 25


@dataclass(frozen=True)
class Column:
    key: str  # in the source's blocks
    name: str
    role: str  # CHANNEL, or a word for why it is not one
    numeric: bool
    gauge: Gauge = field(compare=False)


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
        gauge = Gauge(decimal, {word.lower() for word in missing_words})
        role = _role_by_cells(cells, gauge) if name or cells.count() else "empty"
        is_numeric = role in (CHANNEL, "empty")
        columns.append(Column(str(position), name or f"x{position}", role, is_numeric, gauge))
        if role == CHANNEL:
            numbers[position] = to_numbers(cells, gauge).to_numpy()

    parts = [j for j in numbers if _DATE_PART.fullmatch(spelt(names[j]))]
    for position in parts if len(parts) >= 3 else ():
        columns[position] = replace(columns[position], role="part of a date")
        del numbers[position]

    by = _find_group(names, columns, block, numbers) if by is None else by
    order = slice(None) if by is None else by_recording(block[str(by)])
    numbers = {position: readings[order] for position, readings in numbers.items()}
    for position, readings in numbers.items():
        role = _numeric_role(names[position], readings, position)
        columns[position] = replace(columns[position], role=role)
    if by is not None:
        columns[by] = replace(columns[by], role=GROUP)

    channels = {j: readings for j, readings in numbers.items() if columns[j].role == CHANNEL}
    seconds = _seconds(columns, block[order])
    for position, readings in channels.items():
        others = [other for j, other in channels.items() if j != position]
        if position == 0 and not names[0] and _is_row_count(readings, others):
            columns[0] = replace(columns[0], role=COUNTER)
        elif is_uptime(names[position], readings, others, seconds):
            columns[position] = replace(columns[position], role=UPTIME)
    return columns


def _role_by_cells(cells: pl.Series, gauge: Gauge) -> str:
    """A channel needs a number in a fifth of its filled cells. The gauge learns their unit."""
    sample = spread_sample(cells, 100)
    if 3 * sum(kind_of(cell) == "time" for cell in sample[::5]) > len(sample[::5]):
        return TIME
    if sample and all(re.fullmatch(r"\d+[A-Z]+", cell) for cell in sample):  # a lot, or a lane
        return "text"
    read = [
        gauge.read(cell) for cell in cells.drop_nulls().head(1).cast(pl.String).to_list() + sample
    ]
    numbers = sum(value is not None and value == value for value in read)
    has_mixed_units = 2 * sum(kind_of(cell) == "quantity" for cell in sample) > len(sample)
    return CHANNEL if 4 * numbers >= read.count(None) or has_mixed_units else "text"


def _seconds(columns: Sequence[Column], block: pl.DataFrame) -> Floats | None:
    """Between rows, if a time column says."""
    for column in with_role(columns, TIME):
        cells = block[column.key]
        if column.numeric:
            times = to_numbers(cells, column.gauge).to_numpy()
            if unit := named_unit(column.name) or guess_unit(column.name, times, ()):
                return np.diff(np.where(np.abs(times) < 1e30, times, np.nan)) * unit
        elif clock := Clock.of_text(cells):
            return clock.steps(clock.ticks(cells))
    return None


def _is_row_count(values: Floats, others: Iterable[Floats]) -> bool:
    steps = np.diff(values[np.abs(values) < 1e30])
    return len(steps) >= 20 and _rise_evenly(steps) and not follows_a_process(values, others)


def _rise_evenly(steps: Floats) -> bool:
    usual = np.median(steps)
    return bool((np.abs(steps - usual) < usual / 2).mean() >= 0.9)


def by_recording(cells: pl.Series) -> list[int]:
    return np.argsort(cells.rank("dense").to_numpy(), kind="stable").tolist()


def _find_group(
    names: Sequence[str], columns: Sequence[Column], block: pl.DataFrame, numbers: dict[int, Floats]
) -> int | None:
    for position, column in enumerate(columns):
        cells = block[column.key].drop_nulls()
        named = _GROUP_NAME.fullmatch(spelt(names[position]))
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
        return TIME if TIME_NAME.fullmatch(spelt(name)) else CHANNEL
    words, steps, whole = spelt(name), np.diff(values), _is_whole(values)
    numbered = re.search(r"[^\W\d]\d", name)  # T1 and N2 are sensors
    rises, counts = (steps > 0).mean() >= 0.9, whole and (steps == 1).mean() >= 0.98

    # A clock may stall or restart, but does not go both ways as a time of flight does.
    one_way = min((steps > 0).mean(), (steps < 0).mean()) <= 0.2
    if TIME_NAME.fullmatch(words) and one_way and not numbered:
        return TIME
    if whole and _LABEL_NAME.fullmatch(words) and len(np.unique(values)) <= _MAX_CLASSES:
        return LABEL
    if words == "rul ":
        return LABEL
    if whole and rises and name and not numbered and _COUNTER_NAME.fullmatch(words):
        return COUNTER
    is_date = epoch_unit(float(np.median(values))) and np.ptp(values) < np.median(values) / 2
    is_even = _rise_evenly(steps) and not numbered and name != "T"
    if (is_even or is_date) and _MAYBE_TIME_NAME.fullmatch(words):
        return TIME
    if is_date and position == 0 and (rises or (steps < 0).mean() >= 0.9):
        return TIME
    if counts and (len(steps) >= 200 or (not name and position <= 1 and values[0] in (0, 1))):
        return COUNTER
    return CHANNEL


def time_columns(columns: Sequence[Column], block: pl.DataFrame) -> list[Column]:
    """The first that is not much coarser than another; and its date, if that stands apart."""
    times = with_role(columns, TIME)
    distinct = {column: block[column.key].n_unique() for column in times}
    fine = [column for column in times if 2 * distinct[column] > max(distinct.values())]
    parts = {column: _parts(block[column.key]) for column in times if not column.numeric}
    with_a_clock = [column for column in fine if parts.get(column, (False, False))[1]]
    best = (with_a_clock or [column for column in fine if column.numeric] or fine)[:1]
    if best and parts.get(best[0]) in ((False, True), (True, False)):
        best += [column for column in parts if parts[column] == parts[best[0]][::-1]][:1]
    return best


def _parts(cells: pl.Series) -> tuple[bool, bool]:
    """Whether they have a date, and a time of day."""
    day, clock = halves(next(filter(is_time, spread_sample(cells, 100)), ""))
    return bool(day), clock is not None
