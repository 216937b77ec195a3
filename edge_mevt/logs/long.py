"""Long tables, with a row to a reading: which columns name the sensor, and which hold values."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from edge_mevt.errors import EdgeMevtError
from edge_mevt.logs.cells import to_numbers
from edge_mevt.logs.columns import CHANNEL, TIME, Column, with_role
from edge_mevt.logs.notes import Notes
from edge_mevt.logs.pivot import Pivot
from edge_mevt.logs.source import Source
from edge_mevt.logs.survey import Survey
from edge_mevt.text import canonical
from firmware_bridge.text.stamps import spelt

# These match a name's words, each followed by a space. The first of the sensor's names it best.
_SENSOR_WORDS = (
    *("field", "entity", "series", "tag", "tagname", "metric", "variable", "parameter", "signal"),
    *("pid", "topic", "sensor", "channel", "point", "item", "key", "name", "measurement", "type"),
)
_SENSOR_NAME = re.compile(
    rf"(?:var )?({'|'.join(_SENSOR_WORDS)}) ?(id |index |name |no |key |type )?"
)
_VALUE_NAME = re.compile(
    r"(sensor|measured|numeric|raw|float|var|mess)? ?"
    r"(value|val|state|reading|payload|wert|valeur|valor) "
)
_REMARK_NAME = re.compile(
    r"(.* )?(units?|uom|quality|status|state|flags?|level|mode|label|class|comments?|notes?"
    r"|result) (of measure(ment)? )?"
)


def frames_of_long_table(survey: Survey, notes: Notes) -> Source | None:
    """None unless the table is long."""
    options, columns = survey.options, [c for c in survey.columns if c is not survey.group]
    given = survey.chosen(options.series, options.usual_series)
    values = [c for c in columns if _VALUE_NAME.fullmatch(spelt(c.name))]
    values = sorted(values, key=lambda column: not column.numeric)[:1]
    naming = [c for c in columns if c not in values and _may_name_sensors(c, survey.sample)]
    is_generic = bool(values)
    values = values or [c for c in with_role(columns, CHANNEL) if c not in naming]
    if given is not None:
        naming = [survey.columns[given]]
        values = [column for column in values if column not in naming]
    elif not any(_names_sensors(c, values, is_generic, survey) for c in naming if values):
        return None
    naming.sort(key=_precedence)
    if survey.clock is None:
        raise EdgeMevtError(
            f"{survey.path} has a row for each reading of each {naming[0].name!r}, but no times by "
            "which to align them; name their column with --time"
        )
    return Pivot(survey, survey.clock, naming, values, notes).source()


def _may_name_sensors(column: Column, sample: pl.DataFrame) -> bool:
    cells, is_named = sample[column.key].drop_nulls(), _SENSOR_NAME.fullmatch(spelt(column.name))
    if (
        column.role == TIME
        or not 0 < 2 * cells.n_unique() <= len(cells)
        or 2 * len(cells) < len(sample)
    ):
        return False
    if column.numeric:  # "sensor 2" and "signal" are channels, but "sensor id" is none
        is_numbered = is_named and (is_named[2] or is_named[1] in ("sensor", "channel", "pid"))
        numbers = to_numbers(cells, column.gauge).drop_nans()
        return bool(is_numbered and (numbers % 1 == 0).all()) and not re.search(r"\d", column.name)
    return not _REMARK_NAME.fullmatch(spelt(column.name))


def _names_sensors(
    column: Column, values: Sequence[Column], is_generic: bool, survey: Survey
) -> bool:
    """Different sensors overlap in time. Without that to go by, the header must say so."""
    cells, steps = survey.sample[column.key], survey.steps()
    changes = (cells != cells.shift()).fill_null(False).to_numpy()[1:]
    is_named = bool(_SENSOR_NAME.fullmatch(spelt(column.name)))
    takes_turns = len(changes) > 0 and changes.mean() > 0.6
    if survey.clock and changes.any():
        own_steps = survey.steps(by=column)
        forward = np.sign(np.nansum(np.sign(own_steps)))
        stalls = (steps[changes] * forward <= 0).mean() > 0.4 and (own_steps == 0).mean() < 0.1
        # Runs that each count time from zero overlap too.
        if stalls and (takes_turns or is_named or is_generic or not survey.clock.gauge):
            return True
    if set(map(canonical, survey.options.channels)) & {canonical(c.name) for c in values}:
        return False
    if not changes.any():  # one sensor, or the first of many
        return is_generic and is_named and not column.numeric and bool(survey.clock)
    if len(values) > 1 or np.median(cells.rle().struct.field("len")) > 3:  # a state that lasts
        return is_generic and is_named and not survey.clock
    return is_generic or (takes_turns and _parts_the_values(cells, values[0], survey))


def _parts_the_values(names: pl.Series, value: Column, survey: Survey) -> bool:
    """Whether each name has readings of a size of its own."""
    table = pl.DataFrame({"name": names, "x": to_numbers(survey.sample[value.key], value.gauge)})
    x = pl.col("x").fill_nan(None)
    return bool(table.select((x - x.mean().over("name")).var() < 0.1 * x.var()).item())


def _precedence(column: Column) -> int:
    named = _SENSOR_NAME.fullmatch(spelt(column.name))
    return _SENSOR_WORDS.index(named[1]) if named else len(_SENSOR_WORDS)
