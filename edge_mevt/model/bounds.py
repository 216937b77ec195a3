"""Reading a model's bounds: the records that hold whatever the statistics say."""

import numpy as np

from edge_mevt.arrays import Floats, Mask, Records
from edge_mevt.model.abi import BOUNDS, FLOAT_MAX, ROLE


def open_bounds(count: int) -> Records:
    """Records that nothing breaches."""
    bounds = np.zeros(count, BOUNDS)
    bounds["limit_low"] = bounds["low"] = -FLOAT_MAX
    bounds["limit_high"] = bounds["high"] = bounds["slew"] = bounds["leap"] = FLOAT_MAX
    bounds["ceiling"] = FLOAT_MAX
    return bounds


def with_role(bounds: Records, role: str) -> Mask:
    """CONTEXT, TOTALISER or LIMITED."""
    return np.asarray(bounds["role"] & ROLE[f"ROLE_{role}"] != 0)


def is_unsettled(bounds: Records) -> Mask:
    return (bounds["follow"] > 0) & ~with_role(bounds, "TOTALISER")


def alarm_bounds(bounds: Records, alarm_level: float) -> Floats:
    """The least and the most y of each channel that its bounds let be; infinite if it has none."""
    with np.errstate(divide="ignore"):
        margin = np.sqrt(alarm_level / bounds["gain"].astype(float))
    return np.array([bounds["low"] - margin, bounds["high"] + margin])
