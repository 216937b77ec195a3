"""A peak detector with no data in it, which learns on the device."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import optimize, special

from edge_mevt.arrays import Floats
from edge_mevt.errors import EdgeMevtError
from edge_mevt.fitting.assembly import assemble
from edge_mevt.fitting.calibration import calibrate
from edge_mevt.fitting.channels import unlearnt_channels
from edge_mevt.fitting.peaks import WARM_UP, as_published, peaks_body
from edge_mevt.model.abi import FORMAT
from edge_mevt.model.detectors.peaks import SIDES
from edge_mevt.model.metadata import Reading
from edge_mevt.model.model import Model
from edge_mevt.model.settings import PeakSettings
from edge_mevt.stats.peaks import Posterior, top_values
from edge_mevt.stats.published import classical_gumbel

_SIMULATED_SETS = 40_000


def blank_peak_model(
    names: Sequence[str], settings: PeakSettings, reading: Reading | None = None
) -> Model:
    """With no data, the rate can only be held for independent Gaussian readings."""
    if settings.method != "bayes" or settings.subsample == "auto" or settings.learn < WARM_UP:
        raise EdgeMevtError(
            f"learning on the device needs method bayes, a fixed subsample, and learn >= {WARM_UP}"
        )
    top, size = int(settings.subsample), settings.set_size
    tracks = len(names) * SIDES[settings.side].bit_count()
    vague = Posterior(0, 0, 0, np.zeros(tracks), np.zeros(tracks))
    peaks = peaks_body(vague, np.ones(tracks), top, settings)
    if settings.tail == "published":
        calibration = as_published(settings)
    else:
        count = max(_SIMULATED_SETS * 10 // size, 100 * WARM_UP) // WARM_UP * WARM_UP
        tops = top_values(np.random.default_rng(0).standard_normal((count, size, 1)), top, "max")
        gumbel = classical_gumbel(top)

        def law(scores: Floats) -> Floats:
            w = -np.log(-np.log1p(-np.exp(-scores.clip(1e-12, 30)))) + np.maximum(scores - 30, 0)
            peak = tops.mean() + tops.std() * (gumbel.location + gumbel.scale * w)
            return _any_exceeds(peak, size * tracks)

        calibration = calibrate(law, settings.shared, None)
        peaks.settings["caution"] = _caution(
            tops.reshape(-1, WARM_UP * top), size, calibration.target.p / tracks
        )
    channels = unlearnt_channels(names, settings.shared)
    channels["stuck_limit"] = FORMAT["MIN_STUCK_LIMIT"]
    return assemble(channels, peaks, calibration, names, settings, reading)


def _any_exceeds(level: Any, count: int) -> Any:
    return -np.expm1(count * special.log_ndtr(level))


def _caution(samples: Floats, size: int, p: float) -> float:
    """What keeps p under the law integrated over estimates from the first sets, a row each."""

    def threshold(mean: Any, spread: Any) -> float:
        return optimize.brentq(
            lambda t: np.mean(_any_exceeds(mean + spread * t, size)) - p, -50, 1e3
        )

    early = threshold(samples.mean(axis=1), samples.std(axis=1))
    return WARM_UP * max(early / threshold(samples.mean(), samples.std()) - 1, 0)
