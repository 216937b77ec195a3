"""A model in plain words."""

import math
import textwrap
from itertools import compress
from typing import Any

import numpy as np

from edge_mevt.arrays import Floats
from edge_mevt.logs.gaps import RATE_TOLERANCE
from edge_mevt.model.abi import FLOAT_MAX
from edge_mevt.model.bounds import alarm_bounds, is_unsettled, with_role
from edge_mevt.model.detectors.body import Rows
from edge_mevt.model.metadata import Evidence, Training
from edge_mevt.model.model import Model
from edge_mevt.model.schema import to_json
from edge_mevt.text import canonical, duration, frame_count, percent, plural, rounded

_SETTLED = 30  # episodes; with this many the rate is known to about a third
_LISTED = 8  # episodes


def rate_mismatch(rate: float, model: Model) -> str | None:
    """A warning, if frames come at another rate than the model was calibrated for."""
    if not model.rate or 1 / RATE_TOLERANCE <= rate / model.rate <= RATE_TOLERANCE:
        return None
    return (
        f"frames come at {rounded(rate, 3)} Hz, but the model was calibrated at "
        f"{rounded(model.rate, 3)} Hz, so its false-alarm rate will not hold"
    )


def smallest_faults(model: Model) -> dict[str, dict[str, float]]:
    """By channel and kind; empty if they were not measured."""
    measured = model.metadata.sensitivity
    return measured.by_channel(model.names) if measured else {}


def as_json(model: Model) -> dict[str, Any]:
    """What `--json` prints. Its keys are public, and do not follow the file's."""
    metadata, reading = model.metadata, to_json(model.metadata.reading)
    del reading["signals"]
    target = to_json(model.target)
    target |= target.pop("evidence") or {}
    measured = metadata.sensitivity
    density = {
        "least_score": metadata.least_score,
        "sensitivity": list(measured.offset) if measured else [],
        "smallest_faults": smallest_faults(model),
    }
    return {
        "channels": model.names,
        "revision": model.revision,
        "names_hash": model.name_hashes[0],
        "rate": model.rate,
        "settings": to_json(model.settings),
        "promise": {key: value for key, value in target.items() if value is not None},
        "training": to_json(metadata.training) or {},
        "reading": reading,
        **_front_end_as_json(model),
        **(density if metadata.least_score is not None else {}),
        "window": model.window,
        "rank": model.rank,
        "components": model.shape.components,
        "drifting": list(compress(model.names, is_unsettled(model.any_bounds))),
        "totalisers": _having(model, "TOTALISER"),
        "context": _having(model, "CONTEXT"),
    }


def _front_end_as_json(model: Model) -> dict[str, Any]:
    if not (front := model.front_end):
        return {}
    bands = {"sample_rate": front.sample_rate, "size": front.size, "bands": front.bands}
    signals = ",".join(model.metadata.reading.signals) or None
    return {
        "bands": bands | {"edges": front.edges.tolist()},
        "axes": model.axes,
        "waveform": signals,
    }


def summary_rows(
    model: Model, left_out: str = "", before: Model | None = None
) -> list[tuple[str, str]]:
    rows = [*_features(model)] or [("Channels", ", ".join(model.names))]
    rows += [("Not channels", left_out)] * bool(left_out)
    rows += [*_source(model), *model.body.summary_rows(model), *_channels(model)]
    rows += [("Revision", str(model.revision))] * (model.revision != 1)
    return [*rows, *_sensitivity(model, before), *_target_rate(model), *_checks(model)]


def describe(model: Model, left_out: str = "", before: Model | None = None) -> str:
    return "\n".join(
        textwrap.fill(text, 100, initial_indent=f"{label:<14}", subsequent_indent=" " * 14)
        for label, text in summary_rows(model, left_out, before)
    )


def _features(model: Model) -> Rows:
    if front := model.front_end:
        rate, hop = rounded(front.sample_rate, 6), duration(1 / front.frame_rate)
        yield (
            "Waveform",
            f"{', '.join(model.axes)} at {rate} Hz; an FFT of {front.size} every {hop}",
        )
        each = "of each axis: " * (front.axes > 1)
        yield "Channels", f"{each}{', '.join(front.channel_names([]))}; bands are in dB"


def _source(model: Model) -> Rows:
    if training := model.metadata.training:
        frames = frame_count(training.frames, model.rate)
        rate = f", at {rounded(model.rate, 3)} Hz" if model.rate else ""
        yield "Learnt from", f"{frames} in {plural(training.recordings, 'recording')}{rate}"


def _channels(model: Model) -> Rows:
    names, bounds, channels = model.names, model.any_bounds, model.channels

    def readings(y: Floats) -> Floats:
        return np.where(
            np.abs(y) < FLOAT_MAX / 2, channels["centre"] + y / channels["scale"], np.nan
        )

    if context := _having(model, "CONTEXT"):
        yield (
            "Context",
            f"{', '.join(context)}: outside what the logs held, the state is unfamiliar",
        )
    if totalisers := _having(model, "TOTALISER"):
        yield "Totalisers", f"{', '.join(totalisers)}: judged on the increase in each frame"
    lows, highs = readings(alarm_bounds(bounds, model.alarm_level))
    for j in np.flatnonzero(is_unsettled(bounds)):
        ends = _interval(lows[j], highs[j])
        yield "Drift", f"{names[j]} had not settled, so a slow ramp on it alarms only {ends}"
    lows, highs = readings(np.array([bounds["limit_low"], bounds["limit_high"]], float))
    if limited := np.flatnonzero(with_role(bounds, "LIMITED")).tolist():
        yield (
            "Limits",
            "; ".join(f"{names[j]} alarms {_interval(lows[j], highs[j])}" for j in limited),
        )
    holds = zip(names, channels["hold"].tolist(), strict=True)
    if held := [f"{name} for {plural(frames, 'frame')}" for name, frames in holds if frames]:
        yield "Held", ", ".join(held)


def _having(model: Model, role: str) -> list[str]:
    return list(compress(model.names, with_role(model.any_bounds, role)))


def _interval(low: float, high: float) -> str:
    """An open end is NaN."""
    if math.isnan(low) or math.isnan(high):
        return f"above {high:.6g}" if math.isnan(low) else f"below {low:.6g}"
    digits = 3 + max(0, int(math.log10(max(abs(low), abs(high), 1e-30) / (high - low or 1))))
    return f"outside {rounded(low, digits)} to {rounded(high, digits)}"


def _sensitivity(model: Model, before: Model | None = None) -> Rows:
    """With `before`, each size follows what it was in that model."""

    def sizes(of: Model | None) -> list[dict[str, float]]:
        known = smallest_faults(of) if of else {}
        known = {canonical(name): faults for name, faults in known.items()} | known
        return [known.get(name) or known.get(canonical(name), {}) for name in model.names]

    def shown(size: float) -> str:
        return rounded(size) if size < math.inf else "none"

    if model.metadata.sensitivity:
        change = ", before → after" if any(sizes(before)) else ""
        yield "Sensitivity", f"the smallest faults detected, in each channel's own units{change}:"
    for name, old, new in zip(model.names, sizes(before), sizes(model), strict=True):
        earlier = {kind: f"{shown(size)} → " for kind, size in old.items()}
        if faults := [f"{kind} {earlier.get(kind, '')}{shown(size)}" for kind, size in new.items()]:
            yield "", f"{name}: {', '.join(faults)}"


def _target_rate(model: Model) -> Rows:
    target, training = model.target, model.metadata.training
    share = f"{percent(target.p)} of normal {model.body.unit}"
    if target.false_alarms:
        amount, unit = target.false_alarms, f" per {target.per}"
        yield "False alarms", f"{rounded(amount)}{unit} ({share})"
    else:
        amount, unit = 100 * target.p, "%"
        yield "False alarms", f"{share} reach the alarm level"
    if not (training and (evidence := target.evidence)):
        yield "", _caveat(model)
        return
    aside = " without their artefacts" if training.set_aside else ""
    low = rounded(amount * evidence.low) if evidence.low >= 0.01 else "almost 0"
    high = rounded(amount * min(evidence.high, 1 / target.p))
    yield "", f"Expect {low} to {high}{unit} (90% interval) on data like these logs{aside}."
    yield "Evidence", _evidence(evidence, training, model.rate)


def _caveat(model: Model) -> str:
    if not (settings := model.metadata.settings):
        return "That is what its table says. The model has no metadata to tell how it was fitted."
    if settings.tail == "published":
        return "That is the published law's figure for one channel, and the true rate differs."
    if model.body.learn:
        readings = model.body.assumption
        return f"That holds for readings that are {readings}. For a measured rate, fit on logs."
    return (
        f"The {settings.tail} tail takes frames to be independent draws from the density. Real "
        "sensors seldom are, and can alarm many times as often."
    )


def _evidence(evidence: Evidence, training: Training, rate: float | None) -> str:
    expected, episodes = max(evidence.expected, 1e-12), plural(evidence.episodes, "episode")
    text = f"Held-out {training.held_out} reached the level in {episodes}"
    if expected >= _SETTLED:
        return f"{text}, so the rate is measured, with no extrapolation."
    if not evidence.assured:
        text += ". The rate is not assured: on this little evidence it would take a level so high"
        text += " that real faults passed under it."
    elif expected < 0.5:
        text += f". The level is extrapolated to events {rounded(1 / expected)} times rarer than"
        text += " these logs can show, and set high to be safe."
    else:
        text += ", so the level leans on a fitted tail."
    more = _SETTLED / expected
    amount = frame_count(float(f"{more * training.frames:.2g}"), rate)
    return f"{text} About {rounded(more)} times this much data, {amount}, would settle it."


def _checks(model: Model) -> Rows:
    if not (training := model.metadata.training):
        return
    if training.constant:
        yield "Constant", f"{', '.join(training.constant)}: any change will alarm"
    if pairs := training.twins:
        shown = "; ".join(" and ".join(pair) for pair in pairs[:5]) + ("; ..." if pairs[5:] else "")
        yield "Duplicates", f"{shown}: they will alarm if they part"
    if bands := training.unsteady:
        shown = ", ".join(bands[:3]) + (", ..." if bands[3:] else "")
        yield (
            "Warning",
            f"the waveform is not steady ({shown}), as with several speeds. A peak detector misses "
            "any fault below its loudest stretch: use fit, or record one steady speed",
        )
    if training.set_aside:
        count = plural(training.set_aside, "frame")
        yield "Artefacts", f"{count} far from all others left out"
    if training.extremes:
        yield "Please check", "that the most extreme episodes in the logs were normal:"
    for episode in training.extremes[:_LISTED]:
        where = episode.where or f"recording {episode.recording}, frame {episode.frame}"
        times = episode.score / model.alarm_level
        size = rounded(times) if times < 1e6 else "over a million"
        aside = f"; left out, and the like {'will' if episode.alarms else 'may not'} alarm"
        aside = aside if episode.set_aside else ""
        yield "", f"{where}: {model.names[episode.channel]}, {size} times the alarm level{aside}"
