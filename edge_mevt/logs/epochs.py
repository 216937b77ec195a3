"""Numbers that count from 1970."""

import numpy as np
from numpy.typing import ArrayLike

from edge_mevt.arrays import Floats
from firmware_bridge.text.stamps import TIME_NAME, spelt


def epoch_unit(time: float) -> float | None:
    """The unit in which this is a plausible time since 1970."""
    return next((unit for unit in (1, 1e-3, 1e-6, 1e-9) if 9e8 < time * unit < 4e9), None)


def since_1970(name: str, numbers: ArrayLike) -> Floats | None:
    """In seconds, if both their name and their size say that they are times."""
    if not TIME_NAME.fullmatch(spelt(name)) or not len(times := np.asarray(numbers, float)):
        return None
    return times * unit if (unit := epoch_unit(float(np.median(times)))) else None
