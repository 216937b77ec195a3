"""Frames from sensors that report at different moments, or only on change.

A frame ends when a sensor comes round again, so no reading is lost, or when its time is up. Each
sensor's last reading stands until its next, also in the frames that fill a silence.
"""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np
import polars as pl

from edge_mevt.arrays import Floats, Ints
from edge_mevt.logs.cadence import Cadence
from edge_mevt.logs.source import LINE

_CELLS = 1 << 20  # in memory at a time
_SAMPLE = 100_000


def cadence_of(readings: pl.LazyFrame, period: float | None) -> Cadence:
    """In the clock's ticks."""
    counts = readings.group_by("series").len().collect(engine="streaming")
    own = readings.filter(series=counts.sort("len", "series")["series"][-1]).select("tick")
    steps = np.diff(np.unique(own.head(_SAMPLE).collect(engine="streaming")["tick"]))
    return Cadence.of(steps if len(steps) else np.ones(1), period)


def aligned_frames(
    readings: pl.LazyFrame, slots: Mapping[int, int], width: int, cadence: Cadence
) -> Iterator[pl.DataFrame]:
    """From rows of a line, a tick, a series and a value, in any order. `slots` places series."""
    own = readings.filter(pl.col("series").is_in(list(slots)))
    own = own.select(LINE, "tick", "value", slot=pl.col("series").replace_strict(slots))
    keys, size = list(map(str, range(width))), _CELLS // max(width, 4)
    held, waiting = np.full(width, np.nan), None
    for slab, is_last in _in_time_order(own, size):
        rows = slab if waiting is None else pl.concat([waiting, slab])
        ticks, places = rows["tick"].to_numpy(), rows["slot"].to_numpy()
        starts = _frame_starts(ticks, places, cadence.open_for)
        latest = np.full((len(starts), width), -1)  # the row of each frame's reading of each sensor
        latest[np.repeat(np.arange(len(starts)), np.diff(starts, append=len(rows))), places] = (
            np.arange(len(rows))
        )
        latest = np.maximum.accumulate(latest)
        frames = np.where(latest < 0, held, rows["value"].to_numpy()[latest])
        silences = np.diff(ticks[starts], append=ticks[starts[-1]])
        copies = np.where(silences > cadence.longest_silence, 1, silences / cadence.period)
        copies = copies.round().clip(1).astype(int)
        if not is_last:  # the last frame may go on in the next slab
            copies[-1], waiting = 0, rows[int(starts[-1]) :]
            held = frames[-2] if len(frames) > 1 else held
        firsts = np.cumsum(copies) - copies
        for start in range(0, copies.sum(), size):
            numbers = np.arange(start, min(start + size, copies.sum()))
            source = np.searchsorted(firsts, numbers, "right") - 1
            delay = (numbers - firsts[source]) * silences[source] / copies[source]
            yield pl.DataFrame(frames[source], keys, orient="row").with_columns(
                rows[LINE].gather(starts[source]), tick=ticks[starts[source]] + delay
            )


def _in_time_order(readings: pl.LazyFrame, size: int) -> Iterator[tuple[pl.DataFrame, bool]]:
    """In slabs of about `size` rows, each with whether it is the last."""
    stride = 1 + size // 256
    ticks = readings.select("tick").collect_batches(chunk_size=1 << 17)
    marks = np.sort(np.concatenate([batch["tick"].gather_every(stride) for batch in ticks]))
    bounds = np.unique(marks[256::256])
    bounds = np.r_[-np.inf, bounds[bounds > marks[0]], np.inf]
    for low, high in pairwise(bounds):
        slab = readings.filter(pl.col("tick").is_between(low, high, "left")).collect(
            engine="streaming"
        )
        yield slab.sort("tick", maintain_order=True), high == np.inf


def _frame_starts(ticks: Floats, slots: Ints, open_for: float) -> Ints:
    by_slot, again = np.argsort(slots, kind="stable"), np.full(len(slots), len(slots))
    same = slots[by_slot[1:]] == slots[by_slot[:-1]]
    again[by_slot[:-1][same]] = by_slot[1:][same]  # the next row of each row's sensor
    first_repeat = np.minimum.accumulate(again[::-1])[::-1]
    ends = np.minimum(first_repeat, np.searchsorted(ticks, ticks + open_for, "right")).tolist()
    starts, row = [], 0
    while row < len(ends):
        starts.append(row)
        row = ends[row]
    return np.array(starts)
