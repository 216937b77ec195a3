"""The one place where a fit, of any kind of detector, becomes a model."""

from collections.abc import Sequence

import numpy as np

from edge_mevt.arrays import Records
from edge_mevt.fitting.calibration import Calibration
from edge_mevt.model.detectors.body import Body
from edge_mevt.model.detectors.mixture import MixtureBody
from edge_mevt.model.metadata import Metadata, Reading, Training
from edge_mevt.model.model import Model
from edge_mevt.model.settings import PeakSettings, Settings
from edge_mevt.stats.mixture import Mixture


def mixture_body(mixture: Mixture) -> MixtureBody:
    i, j = np.tril_indices(mixture.n)
    costs, W = mixture.costs - mixture.least_score, mixture.whiteners[:, i, j] / np.sqrt(2)
    return MixtureBody(np.vstack([costs, mixture.means.T, W.T]).astype(np.float32))


def assemble(
    channels: Records,
    body: Body,
    calibration: Calibration,
    names: Sequence[str],
    settings: Settings | PeakSettings,
    reading: Reading | None = None,
    training: Training | None = None,
    least_score: float | None = None,
    sensitivity: Sequence[float] = (),
) -> Model:
    target, levels, shared = calibration.target, calibration.levels, settings.shared
    metadata = Metadata(
        list(names), settings, target, training, reading or Reading(), least_score, sensitivity
    )
    alarm = int(shared.window), int(shared.rank), levels.alarm, levels.clear, bool(settings.latch)
    return Model(channels, body, calibration.table, *alarm, metadata)
