"""Channels that wander in the normal logs, and are better scored on their change."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from edge_mevt.arrays import Floats, Mask
from edge_mevt.fitting.training import Timeline

_BLOCKS = 8
_MAX_MARGIN = 2.75  # training ranges; an alarm must come by 3
_MAX_RESERVE = 2 / 3
_SAMPLE = 200_000


@dataclass(frozen=True)
class Drift:
    """In the units of y. The level test alarms `margin` beyond the range low..high."""

    ar1: float
    low: float
    high: float
    margin: float
    wanders: bool


def study(y: Floats, timeline: Timeline, sound: Mask) -> Drift:
    """Looks forward in time: do later frames keep leaving the range of earlier ones?

    Autocorrelation alone is not drift, and nor is a jump to another operating point.
    """
    known = sound & ~np.isnan(y)
    known = known if known.any() else ~np.isnan(y)
    paired = known[1:] & known[:-1] & ~timeline.restarts[1:]
    low, high = float(y[known].min()), float(y[known].max())
    if paired.sum() < 2 * _BLOCKS or np.ptp(y[:-1][paired]) == 0:
        return Drift(0, low, high, _MAX_MARGIN * (high - low) or 1, wanders=False)
    covariance = np.cov(y[:-1][paired], y[1:][paired])
    ar1 = float(np.clip(covariance[0, 1] / covariance[0, 0], 0, 1))

    stride = 1 + known.sum() // _SAMPLE
    values = y[known][::stride]
    block = (timeline.progress[known][::stride] * _BLOCKS).astype(int)
    new_ground, strayed, wander = 0, 0.0, 0.0
    for split in np.unique(block)[1:]:
        earlier, later = values[block < split], values[block >= split]
        bottom, top = np.quantile(earlier, [0.005, 0.995])
        outside = (values < bottom) | (values > top)
        new_ground += outside[block == split].mean() > 0.05
        if split >= _BLOCKS // 4:
            strayed = max(strayed, outside[block >= split].mean())
            least, most = np.quantile(later, [0.005, 0.995])
            wander = max(wander, bottom - least, most - top)
    gradual = np.diff(np.quantile(values, np.linspace(0.02, 0.98, 97))).max() < (high - low) / 4
    wanders = bool(ar1 > 0.5 and gradual and new_ground >= 3 and strayed > 0.25)

    five_sigma = 5 * values.std() - (high - low) / 2
    margin = min(max(4 * wander, five_sigma, (high - low) / 4), _MAX_MARGIN * (high - low))
    return Drift(ar1, low, high, float(margin), wanders)


def reserve(drifts: Iterable[Drift], n: int) -> float:
    """The share of the false-alarm budget to leave unspent.

    The past of a channel that wanders says little of its future, so its whole share is kept for
    its level test and for what the logs did not show. One that is only said to drift keeps half.
    """
    return min(sum(1 if found.wanders else 0.5 for found in drifts) / n, _MAX_RESERVE)


def prediction_errors(y: Floats, ar1: float, restarts: Mask) -> Floats:
    return np.where(restarts, np.nan, y - ar1 * np.roll(y, 1)) if ar1 else y
