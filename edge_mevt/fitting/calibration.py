"""From the rate that the user asked for to a table and alarm levels."""

from dataclasses import dataclass

import numpy as np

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


def calibrate(law: Law, settings: Settings, recording_length: float | None) -> Calibration:
    measured = law if isinstance(law, HeldoutLaw) else None
    p = float(settings.p or DEFAULT_P)
    false_alarms = per = None
    if budget := settings.budget:
        per_frame = budget.count / budget.frames(settings.rate, recording_length)
        if measured:
            strict_p = p_for_onsets(measured.replay, law, per_frame)
        else:  # an alarm on independent frames lasts window / rank of them
            strict_p = per_frame * settings.window / settings.rank
        if strict_p < p or settings.false_alarms:
            p = float(np.clip(strict_p, MIN_P, MAX_ALARM_SHARE))
            false_alarms, per = budget.count * min(MAX_ALARM_SHARE / strict_p, 1), budget.unit
    if measured:
        law, evidence = measured.held_to(p)
        table = tabulate(law, p, _MEASURED_TOLERANCE, _MEASURED_KNOTS)
    elif level_at(law, p) < MAX_SCORE / 1e3:
        evidence, table = None, tabulate(law, p, _TOLERANCE)
    else:
        raise EdgeMevtError(
            "no finite threshold keeps that rate on this evidence: give more normal data, or "
            "allow more false alarms"
        )
    return Calibration(table, Levels.of_table(table, p), TargetRate(p, false_alarms, per, evidence))
