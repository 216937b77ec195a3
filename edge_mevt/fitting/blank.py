"""A model with no data in it, which learns one Gaussian on the device."""

from collections.abc import Sequence
from dataclasses import replace

from edge_mevt.errors import EdgeMevtError
from edge_mevt.fitting.assembly import assemble
from edge_mevt.fitting.calibration import calibrate
from edge_mevt.fitting.channels import unlearnt_channels
from edge_mevt.fitting.tails import theoretical_law
from edge_mevt.model.abi import FORMAT
from edge_mevt.model.detectors.learner import LearnerBody
from edge_mevt.model.metadata import Reading
from edge_mevt.model.model import Model
from edge_mevt.model.settings import Settings, check_count
from edge_mevt.stats.mixture import Mixture


def blank_model(
    names: Sequence[str], learn: int, settings: Settings, reading: Reading | None = None
) -> Model:
    """Hotelling's law depends only on the counts, so the table needs no data."""
    n = len(names)
    check_count("learn", learn, 2 * n + 8, FORMAT["MAX_LEARN"])
    if settings != replace(
        settings, components="auto", density="mixture", limits=None
    ) or not isinstance(settings.drift, str):
        raise EdgeMevtError(
            "a blank model is one Gaussian: it has no components, density, drift or limits"
        )
    any_gaussian = Mixture.standard(n)
    calibration = calibrate(theoretical_law(any_gaussian, settings, learn), settings, None)
    channels = unlearnt_channels(names, settings)
    return assemble(channels, LearnerBody(int(learn)), calibration, names, settings, reading)
