"""A verdict as a row of a table: the one list of what `scan` and `monitor` write."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from edge_mevt.model.abi import Reason, State
from edge_mevt.runtime.stream import Verdict, Verdicts


class Column(NamedTuple):
    name: str
    read: Callable[[Verdict | Verdicts], Any]  # a number for each verdict; NaN is an empty cell
    words: Sequence[str | None] = ()  # if the numbers stand for these


def verdict_columns(names: Sequence[str]) -> list[Column]:
    return [
        Column("novelty", lambda verdict: np.float32(verdict.novelty)),
        Column("p", lambda verdict: np.float32(np.exp(-np.float64(verdict.novelty)))),
        Column("state", lambda verdict: verdict.state, [None, *map(str, State)]),
        Column("alarm", lambda verdict: np.uint8(verdict.alarm)),
        Column("degraded", lambda verdict: np.uint8(verdict.degraded)),
        Column("channel", lambda verdict: verdict.channel + 1, [None, *names]),
        Column("reason", lambda verdict: verdict.reason, [str(r) if r else None for r in Reason]),
        Column("partner", lambda verdict: verdict.partner + 1, [None, *names]),
    ]
