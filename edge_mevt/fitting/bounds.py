"""Each channel's bounds, and the baselines of those that wander or only count up."""

from collections.abc import Sequence

import numpy as np

from edge_mevt.arrays import Floats, Mask, Records
from edge_mevt.fitting.artefacts import LONGEST_ARTEFACT
from edge_mevt.fitting.probes import mixture_body, probe
from edge_mevt.fitting.training import Timeline
from edge_mevt.model.abi import FLOAT_MAX, ROLE
from edge_mevt.model.bank import INSTANT, Bank
from edge_mevt.model.bounds import is_unsettled, open_bounds, with_role
from edge_mevt.model.settings import Settings, channel_indices
from edge_mevt.runtime.stream import Engine, Stream
from edge_mevt.stats.mixture import Mixture

# Training ranges beyond a channel's range at which it alarms: short of the promised 1 and 3, so
# that a noisy channel which sits there stays in alarm.
_SETTLED, _UNSETTLED = 0.75, 2.75
_ONSET = 0.15  # ranges before that, from which its score rises
_CEILING = 2  # alarm levels. How bad it is, the tests say better: a season can pass a bound
_FAMILIAR = 0.05  # ranges beyond a context channel's
_DWELL = LONGEST_ARTEFACT + 1
_BASELINE_SPAN = 8
_PARTS = 8  # of the logs, whose means show whether a channel has settled


def is_totaliser(raw: Floats, timeline: Timeline) -> bool:
    """It never falls but to be reset, and rises in both halves of the logs, as no warm-up does."""
    known = np.flatnonzero(~np.isnan(raw))
    before, after = raw[known[:-1]], raw[known[1:]]
    paired = timeline.stretch[known[:-1]] == timeline.stretch[known[1:]]
    rises, falls = paired & (after > before), paired & (after < before)
    if (raw < 0).any() or (after[falls] >= before[falls] / 2).any():
        return False
    early, late = np.bincount(
        timeline.progress[known[1:]][rises] >= 0.5, (after - before)[rises], 2
    )
    return bool(
        rises.sum() > _PARTS * (1 + falls.sum()) and min(early, late) > max(early, late) / _PARTS
    )


def has_settled(y: Floats, timeline: Timeline) -> bool:
    """Not if most of its variance is a slow course, both within recordings and across them.

    A jump to another operating point is no such course, and nor is a cycle that the logs repeat.
    """
    known = ~np.isnan(y)
    values = y[known]
    if len(values) < _PARTS * _BASELINE_SPAN:  # parts so short would differ by chance
        return True

    def slow_share(progress: Floats) -> float:
        part = (progress[known] * _PARTS).astype(int)
        means = np.bincount(part, values) / np.maximum(np.bincount(part), 1)
        return float(means[part].var() / values.var()) if values.var() else 0

    if min(slow_share(timeline.progress), slow_share(np.arange(len(y)) / len(y))) < 0.5:
        return True
    jumps = np.diff(np.quantile(values, np.linspace(0.02, 0.98, 97))).max() > np.ptp(values) / 4
    return bool(jumps)


def with_roles(totalisers: Mask, unsettled: Mask, context: Mask) -> Records:
    """Open bounds, whose baselines follow at any pace."""
    bounds = open_bounds(len(context))
    bounds["role"] = ROLE["ROLE_TOTALISER"] * totalisers + ROLE["ROLE_CONTEXT"] * context
    bounds["follow"] = np.where(totalisers, 1, unsettled / _BASELINE_SPAN)
    bounds["keep"] = 1 - bounds["follow"]
    return bounds


def from_baselines(y: Floats, bounds: Records, timeline: Timeline) -> Floats:
    """What the kernel scores in place of y."""
    scored = y.copy()
    for j in np.flatnonzero(bounds["follow"]):
        own = bounds[j : j + 1].copy()
        own["role"] &= ~ROLE["ROLE_CONTEXT"]
        stream = Stream(Engine(probe(1, mixture_body(Mixture.standard(1)), own, Bank.idle(1))))
        for start, stop in timeline.stretches:
            stream.reset()
            scored[start:stop, j] = stream.trace(y[start:stop, j : j + 1])[:, INSTANT, 0]
    return scored


def close_in(bounds: Records, y: Floats, scored: Floats, steps: Floats, dwell: int) -> Records:
    """The bounds that the logs call for. Scores are for an alarm level of 1."""
    bounds, unsettled, context = bounds.copy(), is_unsettled(bounds), with_role(bounds, "CONTEXT")
    level = np.where(with_role(bounds, "TOTALISER"), scored, y)
    low, high = np.nanmin(level, axis=0), np.nanmax(level, axis=0)
    extent = np.maximum(high - low, steps)
    reach = np.where(context, _FAMILIAR, np.where(unsettled, _UNSETTLED, _SETTLED) - _ONSET)
    bounds["low"], bounds["high"] = low - reach * extent, high + reach * extent
    bounds["gain"], bounds["dwell"] = ~context / (_ONSET * extent) ** 2, dwell
    bounds["ceiling"] = _CEILING
    furthest = np.nanmax(np.abs(scored), axis=0)
    bounds["slew"] = np.where(unsettled, furthest * bounds["follow"], FLOAT_MAX)
    bounds["leap"] = np.where(unsettled, np.maximum(extent / 2, 1.5 * furthest), FLOAT_MAX)
    return bounds


def dwell_for(window: int, rank: int) -> int:
    """A rank is an on-delay already, and a window of 1 judges each frame alone."""
    return max(min(_DWELL, window) - rank, 0)


def with_limits(
    bounds: Records, channels: Records, names: Sequence[str], settings: Settings
) -> Records:
    """With the user's, in the kernel's arithmetic, so that a reading on a limit is within it."""
    bounds, limits = bounds.copy(), settings.limits or {}
    for j, (low, high) in zip(channel_indices(limits, names), limits.values(), strict=True):
        ends = [-np.inf if low is None else low, np.inf if high is None else high]
        with np.errstate(over="ignore"):
            y = (np.array(ends, np.float32) - channels["centre"][j]) * channels["scale"][j]
        bounds["limit_low"][j], bounds["limit_high"][j] = y.clip(-FLOAT_MAX, FLOAT_MAX)
        bounds["role"][j] |= ROLE["ROLE_LIMITED"]
    return bounds


def for_density_alone(bounds: Records) -> Records | None:
    """The paper's detector has bounds only where a baseline would hide a slow ramp from it."""
    kept, bare = bounds.copy(), bounds["follow"] == 0
    for field in ("low", "high", "gain"):
        kept[field][bare] = open_bounds(1)[field]
    return kept if kept["follow"].any() or kept["role"].any() else None


def at_alarm_level(bounds: Records, alarm_level: float) -> Records:
    bounds = bounds.copy()
    for field in ("gain", "ceiling"):
        bounds[field] = np.minimum(bounds[field].astype(float) * alarm_level, FLOAT_MAX)
    return bounds
