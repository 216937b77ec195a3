"""The times of a DataFrame's rows, from its index or from a column."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from edge_mevt.arrays import Floats
from edge_mevt.logs.epochs import since_1970
from edge_mevt.logs.gaps import Restarts, runs_backwards, usual_step
from edge_mevt.runtime.frames import column_names


@dataclass(frozen=True, eq=False)
class Timed:
    table: Any  # without its columns of times
    order: slice  # of the rows, oldest first
    steps: Floats  # in that order, the seconds since the row before; empty without times

    @classmethod
    def of(cls, data: Any) -> "Timed":
        if hasattr(data, "to_frame") and not hasattr(data, "columns"):  # a Series
            data = data.to_frame()
        names = column_names(data) or []
        columns = {name: _seconds(data[name]) for name in names if names.count(name) == 1}
        times = [*columns.values(), _seconds(data.index) if hasattr(data, "iloc") else None]
        seconds = next((own for own in times if own is not None), None)
        if seconds is None:
            return cls(data, slice(None), np.zeros(0))
        order = slice(None, None, -1 if runs_backwards(np.diff(seconds)) else 1)
        table = data[[name for name in names if columns.get(name) is None]] if names else data
        return cls(table, order, np.diff(seconds[order], prepend=np.nan))

    def gaps(self, span: int) -> list[int]:
        return Restarts(span).among(self.steps / (usual_step(self.steps) or np.nan))


def _seconds(column: Any) -> Floats | None:
    """None unless it holds moments or durations, perhaps still as text."""
    if getattr(column.dtype, "kind", "O") in "biuf":
        return since_1970(str(column.name), column)
    if getattr(column.dtype, "tz", None):
        column = column.array.tz_convert(None)
    values = np.asarray(column)
    if values.dtype.kind in "mM":
        return (values - np.zeros(1, values.dtype)) / np.timedelta64(1, "s")
    if values.dtype.kind not in "OU" or not len(values):
        return None

    import polars as pl

    from edge_mevt.logs.clock import Clock

    cells = pl.Series(values.astype(str))
    if not (clock := Clock.of_text(cells)):
        return None
    return np.r_[0, np.nancumsum(clock.steps(clock.ticks(cells)))]
