"""The one place where a fit, of any kind of detector, becomes a model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

from edge_mevt.arrays import Records
from edge_mevt.fitting.bounds import at_alarm_level
from edge_mevt.fitting.calibration import Calibration
from edge_mevt.model.bank import Bank
from edge_mevt.model.detectors.body import Body
from edge_mevt.model.metadata import Extreme, Metadata, Reading, Sensitivity, Training
from edge_mevt.model.model import Model
from edge_mevt.model.settings import PeakSettings, Settings

Findings: TypeAlias = tuple[Sensitivity | None, Sequence[Extreme]]


def assemble(
    channels: Records,
    body: Body,
    calibration: Calibration,
    names: Sequence[str],
    settings: Settings | PeakSettings,
    reading: Reading | None = None,
    training: Training | None = None,
    least_score: float | None = None,
    bounds: Records | None = None,
    bank: Bank | None = None,
    findings: Callable[[Model], Findings] | None = None,
) -> Model:
    """`findings` measures the model, for its metadata."""
    target, levels, shared = calibration.target, calibration.levels, settings.shared
    metadata = Metadata(list(names), settings, target, training, reading or Reading(), least_score)
    alarm = int(shared.window), int(shared.rank), levels.alarm, levels.clear, bool(settings.latch)
    bounds = None if bounds is None else at_alarm_level(bounds, levels.alarm)
    model = Model(channels, body, calibration.table, *alarm, metadata, bounds, bank)
    if findings:
        sensitivity, extremes = findings(model)
        training = training and replace(training, extremes=extremes)
        model = replace(
            model, metadata=replace(metadata, sensitivity=sensitivity, training=training)
        )
    return model
