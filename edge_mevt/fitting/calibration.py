"""From the rate that the user asked for to a table and alarm levels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge_mevt.arrays import Floats
from edge_mevt.errors import EdgeMevtError
from edge_mevt.fitting.heldout import MAX_ALARM_SHARE, HeldoutLaw, p_for_onsets
from edge_mevt.fitting.table import MAX_SCORE, Levels, level_at, tabulate
from edge_mevt.model.metadata import TargetRate
from edge_mevt.model.settings import DEFAULT_P, MIN_P, Settings
from edge_mevt.model.table import Table
from edge_mevt.stats.exact import Law

_TOLERANCE = 0.006  # of the table, in novelty
_MEASURED_TOLERANCE, _MEASURED_KNOTS = 0.1, 256  # a measured law is itself no better than this


@dataclass(frozen=True, eq=False)
class Calibration:
    table: Table
    levels: Levels
    target: TargetRate


def calibrate(
    laws: Sequence[Law], settings: Settings, recording_length: float | None, spare: float = 0
) -> Calibration:
    """Keeps the target rate under the most cautious of `laws`, leaving `spare` of it unspent."""

    def law(scores: Floats) -> Floats:
        p = np.max([one(scores) for one in laws], axis=0)
        return p / (1 - spare * (1 - p))

    measured = [one for one in laws if isinstance(one, HeldoutLaw)]
    p = float(settings.p or DEFAULT_P)
    false_alarms = per = evidence = None
    if budget := settings.budget:
        per_frame = budget.count / budget.frames(settings.rate, recording_length)
        if measured:
            strict_p = min(p_for_onsets(one.replay, law, per_frame) for one in measured)
        else:  # an alarm on independent frames lasts window / rank of them
            strict_p = per_frame * settings.window / settings.rank
        if strict_p < p or settings.false_alarms:
            p = float(np.clip(strict_p, MIN_P, MAX_ALARM_SHARE))
            false_alarms, per = budget.count * min(MAX_ALARM_SHARE / strict_p, 1), budget.unit
    level = level_at(law, p)
    if level >= MAX_SCORE / 1e3:
        raise EdgeMevtError(
            "no finite threshold keeps that rate on this evidence: give more normal data, or "
            "allow more false alarms"
        )
    if measured:
        binding = max(measured, key=lambda one: one(np.array([level]))[0])
        evidence = binding.evidence(level)
    limits = (_MEASURED_TOLERANCE, _MEASURED_KNOTS) if measured else (_TOLERANCE,)
    table = tabulate(law, p, *limits)
    return Calibration(table, Levels.of_table(table, p), TargetRate(p, false_alarms, per, evidence))
