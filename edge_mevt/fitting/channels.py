"""What the logs say of each channel alone: its scale, its resolution and its limits."""

from collections.abc import Sequence

import numpy as np

from edge_mevt.arrays import Floats, Mask, Records, runs
from edge_mevt.errors import EdgeMevtError
from edge_mevt.fitting.training import Recording, Timeline, coarsest
from edge_mevt.model.abi import FORMAT, NEVER
from edge_mevt.model.model import plain_channels
from edge_mevt.model.settings import Settings, per_channel

_MIN_STUCK_LIMIT, _STUCK_FACTOR = FORMAT["MIN_STUCK_LIMIT"], FORMAT["STUCK_FACTOR"]
_SAMPLE = 100_000
_COARSEST = 0.1  # float32's step, as a share of a channel's spread


def unlearnt_channels(names: Sequence[str], settings: Settings) -> Records:
    """Channel records with what the user said, and nothing from any log."""
    channels = plain_channels(len(names))
    channels["marker"] = per_channel("missing", settings.missing, names, np.nan)
    channels["hold"] = per_channel("hold", settings.hold, names, 0)
    channels["absent_limit"] = channels["hold"] + _MIN_STUCK_LIMIT
    return channels


def place(channel: np.void, name: str, centre: float, spread: float, exact: bool = False) -> None:
    """Sets a channel's centre and scale, unless float32 cannot hold its readings."""
    if not (abs(centre) < 1e37 and 1e-35 < spread < 1e37):
        raise EdgeMevtError(f"channel {name!r} is beyond float32's range: change its unit")
    if not exact and np.spacing(np.float32(abs(centre))) > _COARSEST * spread:
        offset = round(centre, -int(np.floor(np.log10(spread))))
        raise EdgeMevtError(
            f"channel {name!r} varies by {spread:.3g} around {centre:.12g}, which float32 cannot "
            f"resolve: subtract an offset of {offset:.15g} from it, in the logs and on the device"
        )
    channel["centre"], channel["scale"] = centre, 1 / spread


def spread_of(values: Floats) -> float:
    """The standard deviation, with far readings pulled in, so that an error code sets no scale."""
    values = values[~np.isnan(values)]
    low, high = np.quantile(values, [0.02, 0.98])
    reach = 2 * (high - low) or np.inf
    return float(values.clip(low - reach, high + reach).std())


def learn_channels(
    recordings: Sequence[Recording], names: Sequence[str], timeline: Timeline, settings: Settings
) -> tuple[Records, Floats, Floats]:
    """The channel records, the frames' y as the kernel will make it, and each y's step."""
    channels = unlearnt_channels(names, settings)
    y, steps = np.empty((len(timeline.restarts), len(names))), np.empty(len(names))
    for j, name in enumerate(names):
        raw = np.concatenate([recording.frames[:, j] for recording in recordings])
        y[:, j], steps[j] = _learn_channel(channels[j], name, raw, timeline.restarts)
    return channels, y, np.maximum(steps, coarsest(recordings) * channels["scale"])


def _learn_channel(
    channel: np.void, name: str, raw: Floats, restarts: Mask
) -> tuple[Floats, float]:
    with np.errstate(over="ignore"):
        readings = raw.astype(np.float32)
    absent = ~np.isfinite(readings) | (readings == channel["marker"])
    if absent.all():
        raise EdgeMevtError(f"channel {name!r} has no readings")
    readings[absent] = np.nan
    present = readings[~absent]
    stride = 1 + len(present) // _SAMPLE
    sample = raw[~absent][::stride].astype(float)
    centre = float(np.median(sample))
    if np.ptp(sample) == 0:
        sample = raw[~absent].astype(float)
    if np.ptp(sample) <= 1e-14 * abs(centre):  # constant: any change at all is novel
        place(channel, name, centre, max(abs(centre) * 1e-3, 1e-9))
    else:
        place(channel, name, centre, spread_of(sample), exact=bool((present == raw[~absent]).all()))
        channel["stuck_limit"] = _run_limit((present[1:] == present[:-1]) & ~restarts[~absent][1:])
    channel["absent_limit"] = max(channel["absent_limit"], _run_limit(absent & ~restarts))
    if channel["hold"]:
        readings = _held(readings, absent, restarts, int(channel["hold"]))
    y = (readings.astype(float) - channel["centre"]) * channel["scale"]
    return y, reading_step(present[::stride]) * float(channel["scale"])


def is_constant(channels: Records) -> Mask:
    return channels["stuck_limit"] == NEVER


def _run_limit(stuck: Mask) -> int:
    starts, stops = runs(stuck)
    return min(
        max(_MIN_STUCK_LIMIT, _STUCK_FACTOR * int((stops - starts).max(initial=0))), NEVER - 1
    )


def _held(readings: Floats, absent: Mask, restarts: Mask, frames: int) -> Floats:
    index = np.arange(len(readings))
    source = np.maximum.accumulate(np.where(~absent | restarts, index, 0))
    return np.where(index - source <= frames, readings[source], np.nan)


def reading_step(readings: Floats) -> float:
    """The usual distance between neighbouring values, if most readings are repeats; else 0."""
    values, counts = np.unique(readings, return_counts=True)
    values, counts = values[counts > 1].astype(float), counts[counts > 1]
    if len(values) < 2 or counts.sum() < 0.8 * len(readings):
        return 0.0
    gaps = np.diff(values)
    nearest = np.minimum(np.r_[gaps, np.inf], np.r_[np.inf, gaps])
    # Square roots, so that one very common value (a machine at rest) does not decide.
    return float(np.quantile(nearest, 0.5, weights=np.sqrt(counts), method="inverted_cdf"))
