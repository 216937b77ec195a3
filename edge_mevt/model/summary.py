"""A model in plain words."""

import math
import textwrap
from itertools import compress
from typing import Any

import numpy as np

from edge_mevt.logs.gaps import RATE_TOLERANCE
from edge_mevt.model.detectors.body import Rows
from edge_mevt.model.metadata import Evidence, Training
from edge_mevt.model.model import Model
from edge_mevt.model.schema import to_json
from edge_mevt.text import frame_count, percent, plural, rounded

_SETTLED = 30  # episodes; with this many the rate is known to about a third


def rate_mismatch(rate: float, model: Model) -> str | None:
    """A warning, if frames come at another rate than the model was calibrated for."""
    if not model.rate or 1 / RATE_TOLERANCE <= rate / model.rate <= RATE_TOLERANCE:
        return None
    return (
        f"frames come at {rounded(rate, 3)} Hz, but the model was calibrated at "
        f"{rounded(model.rate, 3)} Hz, so its false-alarm rate will not hold"
    )


def as_json(model: Model) -> dict[str, Any]:
    """What `--json` prints. Its keys are public, and do not follow the file's."""
    metadata, reading = model.metadata, to_json(model.metadata.reading)
    bands = {key: reading.pop(key) for key in ("bands", "waveform")}
    target = to_json(model.target)
    target |= target.pop("evidence") or {}
    density = {"least_score": metadata.least_score, "sensitivity": to_json(metadata.sensitivity)}
    return {
        "channels": model.names,
        "rate": model.rate,
        "settings": to_json(model.settings),
        "promise": {key: value for key, value in target.items() if value is not None},
        "training": to_json(metadata.training) or {},
        "reading": reading,
        **(bands if metadata.reading.bands else {}),
        **(density if metadata.sensitivity else {}),
        "window": model.window,
        "rank": model.rank,
        "components": model.shape.components,
        "drifting": list(compress(model.names, model.channels["ar1"])),
    }


def summary_rows(model: Model, left_out: str = "") -> list[tuple[str, str]]:
    rows = [("Channels", ", ".join(model.names))] + [("Not channels", left_out)] * bool(left_out)
    parts = _source, model.body.summary_rows, _channels, _advice, _target_rate, _checks
    return rows + [row for part in parts for row in part(model)]


def describe(model: Model, left_out: str = "") -> str:
    return "\n".join(
        textwrap.fill(text, 100, initial_indent=f"{label:<14}", subsequent_indent=" " * 14)
        for label, text in summary_rows(model, left_out)
    )


def _source(model: Model) -> Rows:
    if training := model.metadata.training:
        frames = frame_count(training.frames, model.rate)
        rate = f", at {rounded(model.rate, 3)} Hz" if model.rate else ""
        yield "Learnt from", f"{frames} in {plural(training.recordings, 'recording')}{rate}"


def _channels(model: Model) -> Rows:
    for name, channel in zip(model.names, model.channels, strict=True):
        if channel["level_gain"]:
            reach = channel["level_range"] + math.sqrt(model.alarm_level / channel["level_gain"])
            low, high = channel["centre"] + np.array([-reach, reach]) / channel["scale"]
            digits = 3 + max(0, int(math.log10(max(abs(low), abs(high)) / (high - low))))
            limits = f"{rounded(low, digits)} to {rounded(high, digits)}"
            if channel["ar1"]:
                yield "Drift", f"{name} is scored on its change, and on its level outside {limits}"
            else:
                yield "Limits", f"{name} also alarms on its own, outside {limits}"
    holds = zip(model.names, model.channels["hold"].tolist(), strict=True)
    if held := [f"{name} for {plural(frames, 'frame')}" for name, frames in holds if frames]:
        yield "Held", ", ".join(held)
    if shifts := model.metadata.sensitivity:
        pairs = (
            f"{name} {rounded(shift)}" for name, shift in zip(model.names, shifts, strict=True)
        )
        yield "Sensitivity", "the density alarms when one channel jumps by: " + ", ".join(pairs)


def _advice(model: Model) -> Rows:
    if model.target.evidence and model.rank == 1 and model.window > 2:
        gaussian_level = model.shape.channels + math.log(model.window / model.target.p)
        if model.alarm_level > 4 * gaussian_level:
            yield (
                "",
                "Spikes in the logs hold the level this high. To detect sustained changes far "
                f"sooner, let the window pass over spikes with a rank such as {model.window // 2}.",
            )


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
    high = rounded(amount * evidence.high)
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
    if expected < 0.5:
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
    if training.set_aside:
        count = plural(training.set_aside, "frame")
        yield "Artefacts", f"{count} far from all others left out; the like will alarm"
    if training.extremes:
        yield "Please check", "that the most extreme episodes in the logs were normal:"
    for episode in training.extremes:
        where = episode.where or f"recording {episode.recording}, frame {episode.frame}"
        size = rounded(episode.score / model.alarm_level)
        aside = ", left out" if episode.set_aside else ""
        yield "", f"{where}: {model.names[episode.channel]}, {size} times the alarm level{aside}"
