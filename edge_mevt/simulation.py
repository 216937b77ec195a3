"""A simulated patient, for trying the detector without data.

The means, spreads and covariance are those of Fig. 16 in Clifton, Hugueny and Tarassenko.
"""

import numpy as np
from scipy.signal import lfilter

from edge_mevt.arrays import Floats

CHANNELS = ["heart rate", "breathing rate"]
MEANS = np.array([84.41, 16.39])
COVARIANCE = np.array([[18.45**2, 14.75], [14.75, 4.60**2]])
RATE = 1.0
HOUR = 3600
_AR1 = 0.98  # correlation of neighbouring frames, as bedside heart rates have


def stable_patient(frames: int, rng: np.random.Generator) -> Floats:
    """Whole-number readings, as a monitor shows them."""
    noise = rng.multivariate_normal([0, 0], COVARIANCE, frames, method="cholesky")
    noise[1:] *= np.sqrt(1 - _AR1**2)
    return np.maximum(MEANS + lfilter([1], [1, -_AR1], noise, axis=0), 1).round()


def eventful_patient(rng: np.random.Generator) -> Floats:
    """Three hours: the breathing probe is off from 0:50 to 1:00, and a decline starts at 2:00."""
    frames = stable_patient(3 * HOUR, rng)
    decline = np.clip(np.arange(len(frames)) / HOUR - 2, 0, 0.5) * 2
    frames += (decline[:, None] * [45, 30]).round()
    frames[50 * 60 : HOUR, 1] = np.nan
    return frames
