"""Turning any tail law into the kernel's table, and a probability into a level."""

from dataclasses import dataclass

import numpy as np

from edge_mevt.arrays import Floats
from edge_mevt.model.abi import FORMAT
from edge_mevt.model.table import Table, knot_scores
from edge_mevt.stats.exact import Law

MAX_SCORE = 1e30
_ORDINARY = 1e-3  # the table starts where novelty has risen this far
_REACH = 25.0  # and ends at this novelty, or twice the alarm's ...
_HEAVY_REACH = 1000  # ... or, in a heavy tail, at this multiple of the alarm level
_LARGE, _CUSP_TOLERANCE = 1000, 0.015  # knots: only a cusp needs more, and yields slowly
_KEY_STEP = 64  # the kernel keeps a channel's number in a score's last six bits
_CLEAR_RATIO = 3  # an alarm clears where p is this many times the alarm's


def level_at(law: Law, p: float) -> float:
    """The least score whose probability is at most p."""
    low, high = 1e-9, MAX_SCORE
    for _ in range(5):
        scores = np.geomspace(low, high, 129)
        step = min(max(int((law(scores) > p).sum()), 1), len(scores) - 1)
        low, high = scores[step - 1], scores[step]
    return float(high)


def tabulate(law: Law, p: float, tolerance: float, knots: int = FORMAT["MAX_KNOTS"]) -> Table:
    """The coarsest table that follows -ln law within `tolerance`, until well past p.

    A law with steps in it is never followed that closely, and gets about `knots` knots.
    """

    def novelty(scores: Floats) -> Floats:
        return -np.log(law(scores).clip(1e-300, 1))

    origin = float(np.float32(max(level_at(law, np.exp(-_ORDINARY)), 1e-6)))
    end = min(level_at(law, min(np.exp(-_REACH), p**2)), _HEAVY_REACH * level_at(law, p))
    end = max(end, origin * (1 + 1e-3))
    core = max(level_at(law, 0.5) - origin, (end - origin) * 2.0**-24)
    octaves = int(np.ceil(np.log2(1 + (end - origin) / core)))
    scale = float(np.float32((2**octaves - 1) / (end - origin)))
    for knot_bits in range(3, FORMAT["MAX_KNOT_BITS"] + 1):
        scores = knot_scores(origin, scale, knot_bits, (octaves << knot_bits) + 1)
        # The small slope keeps scores in order wherever a measured law is flat.
        values = np.maximum.accumulate(novelty(scores)) + 1e-4 * np.log1p(scores / origin) / 16
        between = np.linspace(scores[:-1], scores[1:], 5)[1:-1].ravel()
        true = novelty(between)
        error = np.abs(np.interp(between, scores, values) - true)[true > 0.3].max(initial=0)
        allowed = tolerance if len(scores) < _LARGE else max(tolerance, _CUSP_TOLERANCE)
        if error < allowed or 2 * len(scores) > knots:
            break
    last = -1 - (1 << knot_bits) // 4
    gumbel_scale = (scores[-1] - scores[last]) / (values[-1] - values[last])
    location = scores[-1] - values[-1] * gumbel_scale
    return Table(values.astype(np.float32), origin, scale, knot_bits, location, gumbel_scale)


@dataclass(frozen=True)
class Levels:
    alarm: float
    clear: float

    @classmethod
    def of_law(cls, law: Law, alarm: float) -> "Levels":
        p = float(law(np.array([alarm]))[0])
        return cls(_as_key(alarm), _as_key(min(level_at(law, _clear_p(p)), alarm)))

    @classmethod
    def of_table(cls, table: Table, p: float) -> "Levels":
        """Read from the table itself, so that an alarm rises just where novelty is -ln p."""
        return cls(*(_as_key(table.score_at(novelty)) for novelty in -np.log([p, _clear_p(p)])))


def _clear_p(p: float) -> float:
    return min(_CLEAR_RATIO * p, p**0.5)


def _as_key(score: float) -> float:
    """The next score up that the kernel's window can hold exactly."""
    pattern = int(np.float32(score).view(np.int32))
    return float(np.int32(-(-max(pattern, 1) // _KEY_STEP) * _KEY_STEP).view(np.float32))
