"""From recordings to the vectors y that the kernel will score, and the records that say how."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge_mevt.arrays import Floats, Ints, Mask, Records
from edge_mevt.errors import EdgeMevtError
from edge_mevt.fitting.artefacts import artefacts
from edge_mevt.fitting.bounds import (
    close_in,
    dwell_for,
    from_baselines,
    has_settled,
    is_totaliser,
    with_roles,
)
from edge_mevt.fitting.channels import learn_channels, reading_step, spread_of
from edge_mevt.fitting.training import Recording, Timeline, coarsest
from edge_mevt.model.settings import Settings, channel_indices
from edge_mevt.text import plural

_RIDGE = 1e-6  # of each variance, so that duplicated channels stay invertible in float32
_ROUNDING = 16  # a totaliser's increments lose digits as it grows: allow for this many times more


@dataclass(frozen=True, eq=False)
class Prepared:
    timeline: Timeline
    channels: Records
    bounds: Records
    y: Floats
    floor: Floats  # of each channel's variance
    rounding: Floats  # how far that of their samples may move features, either way
    usable: Mask  # frames with any reading
    set_aside: Mask  # by frame and channel


def prepare(recordings: Sequence[Recording], names: Sequence[str], settings: Settings) -> Prepared:
    _check_enough(sum(len(recording.frames) for recording in recordings), len(names), settings)
    timeline, context = Timeline.of(recordings), _chosen(settings.context or (), names)
    if context.all():
        raise EdgeMevtError("every channel is context, so none is left to judge")
    channels, y, steps, set_aside = sound_channels(recordings, names, timeline, settings)

    totalisers = _count_up(channels, y, timeline) & (settings.drift != "off")
    unsettled = _unsettled(y, context, timeline, names, settings) & ~totalisers & ~context
    bounds = with_roles(totalisers, unsettled, context)
    # A baseline catches up after a gap, so it would hide every reading of a slow channel.
    if (holds := 2 * unsettled * _usual_gaps(y)).any():
        held = replace(settings, hold=dict(enumerate(np.maximum(holds, channels["hold"]).tolist())))
        channels, y, steps, set_aside = sound_channels(recordings, names, timeline, held)
    for j in np.flatnonzero(totalisers):
        steps[j] = _rescale_to_increments(channels[j], y[:, j])
    scored = from_baselines(y, bounds, timeline)
    usable = np.asarray(~np.isnan(scored).all(axis=1))
    _check_enough(int(usable.sum()), len(names), settings)
    if empty := [name for j, name in enumerate(names) if np.isnan(scored[:, j]).all()]:
        raise EdgeMevtError(f"channel {empty[0]!r} has too few readings to follow its drift")

    floor = steps**2 / 12 + _RIDGE
    for j in np.flatnonzero(unsettled):
        floor[j] = steps[j] ** 2 / 12 + _RIDGE * max(spread_of(scored[:, j]) ** 2, _RIDGE)
    dwell = dwell_for(settings.window, settings.rank)
    bounds = close_in(bounds, y, scored, np.sqrt(12 * floor), dwell)
    rounding = coarsest(recordings) * channels["scale"] / 2
    return Prepared(timeline, channels, bounds, scored, floor, rounding, usable, set_aside)


def sound_channels(
    recordings: Sequence[Recording], names: Sequence[str], timeline: Timeline, settings: Settings
) -> tuple[Records, Floats, Floats, Mask]:
    """As `learn_channels`, with artefacts taken as missing; and which readings those are."""
    channels, y, steps = learn_channels(recordings, names, timeline, settings)
    set_aside = np.column_stack(list(map(artefacts, y.T, coarsest(recordings) * channels["scale"])))
    if set_aside.any():
        parts = zip(recordings, np.split(set_aside, timeline.starts[1:]), strict=True)
        sound = [replace(one, frames=np.where(far, np.nan, one.frames)) for one, far in parts]
        channels, y, steps = learn_channels(sound, names, timeline, settings)
    return channels, y, steps, set_aside


def _check_enough(frames: int, n: int, settings: Settings) -> None:
    needed = max(10, 2 * n + 4)
    if settings.tail == "heldout":
        needed = max(needed, 2 * settings.window)
    if frames < needed:
        raise EdgeMevtError(
            f"too little data: {plural(frames, 'usable frame')} (n_samples={frames}), where {n} "
            f"channels and a window of {settings.window} need at least {needed}"
        )


def _chosen(channels: Sequence[str | int], names: Sequence[str]) -> Mask:
    return np.isin(np.arange(len(names)), channel_indices(channels, names))


def _usual_gaps(y: Floats) -> Ints:
    """By channel, the frames that pass between one reading and the next."""
    strides = (np.diff(np.flatnonzero(~np.isnan(column)), prepend=-1) for column in y.T)
    return np.array([np.median(stride) - 1 for stride in strides]).astype(int)


def _count_up(channels: Records, y: Floats, timeline: Timeline) -> Mask:
    readings = (column / c["scale"] + c["centre"] for column, c in zip(y.T, channels, strict=True))
    return np.array([is_totaliser(column.astype(np.float32), timeline) for column in readings])


def _rescale_to_increments(channel: np.void, y: Floats) -> float:
    """Uncentred and by a power of two, so that y's increments are exact. Returns their step."""
    totals = (y / channel["scale"] + channel["centre"]).astype(np.float32)
    increments = np.diff(totals[~np.isnan(totals)]).astype(float)
    increments = increments[increments >= 0]
    step = max(reading_step(increments), _ROUNDING * float(np.spacing(np.nanmax(totals))))
    channel["centre"], channel["scale"] = (
        0,
        2.0 ** -round(np.log2(max(spread_of(increments), step))),
    )
    y[:] = totals * channel["scale"]
    return step * float(channel["scale"])


def _unsettled(
    y: Floats, context: Mask, timeline: Timeline, names: Sequence[str], settings: Settings
) -> Mask:
    """What a channel does in step with its context is no drift."""
    if not isinstance(settings.drift, str):
        return _chosen(settings.drift, names)
    if settings.drift == "off":
        return np.zeros(len(names), bool)
    if context.any():
        given = np.c_[np.nan_to_num(y[:, context]), np.ones(len(y))]
        y = y - given @ np.linalg.lstsq(given, np.nan_to_num(y))[0]
    return np.array([not has_settled(column, timeline) for column in y.T])
