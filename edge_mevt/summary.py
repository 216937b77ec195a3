"""A model in plain words."""

import math
import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np

from edge_mevt.runtime.model import Model, Peaks

RATE_TOLERANCE = 1.25  # ratio within which two frame rates count as one
_SETTLED = 30  # episodes; with this many the rate is known to about a third
_SPANS = (("years", 365 * 86400), ("days", 86400), ("h", 3600), ("min", 60), ("s", 1))


def duration(seconds: float) -> str:
    unit, size = next((span for span in _SPANS if seconds >= 2 * span[1]), _SPANS[-1])
    return f"{rounded(seconds / size, 3)} {unit}"


def rounded(value: float, digits: int = 2) -> str:
    """To significant digits, without an exponent for everyday sizes."""
    return f"{float(f'{value:.{digits}g}'):,g}"


def percent(share: float) -> str:
    return f"{rounded(100 * share, 3 if share > 0.095 else 2)}%"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def rate_mismatch(rate: float, model: Model) -> str | None:
    """A warning, if frames come at another rate than the model was calibrated for."""
    if not model.rate or 1 / RATE_TOLERANCE <= rate / model.rate <= RATE_TOLERANCE:
        return None
    return (
        f"frames come at {rounded(rate, 3)} Hz, but the model was calibrated at "
        f"{rounded(model.rate, 3)} Hz, so its false-alarm rate will not hold"
    )


def as_json(model: Model) -> dict[str, Any]:
    drifting = [
        name for name, c in zip(model.names, model.channels, strict=True) if c["persistence"]
    ]
    shape = {"window": model.window, "rank": model.rank, "components": model.shape.components}
    return model.notes | shape | {"channels": model.names, "drifting": drifting}


def summary_rows(model: Model, left_out: str = "") -> list[tuple[str, str]]:
    rows = [("Channels", ", ".join(model.names))] + [("Not channels", left_out)] * bool(left_out)
    return [*rows, *_structure(model), *_advice(model), *_promise(model), *_checks(model)]


def describe(model: Model, left_out: str = "") -> str:
    return "\n".join(
        textwrap.fill(text, 100, initial_indent=f"{label:<14}", subsequent_indent=" " * 14)
        for label, text in summary_rows(model, left_out)
    )


def _frames(model: Model, count: float) -> str:
    text = f"{count:,.0f} frame{'' if count == 1 else 's'}"
    return f"{text} ({duration(count / model.rate)})" if model.rate else text


def _structure(model: Model) -> Iterator[tuple[str, str]]:
    settings, training = model.notes.get("settings", {}), model.notes.get("training")
    if training:
        amount = (
            f"{_frames(model, training['frames'])} in {plural(training['recordings'], 'recording')}"
        )
        yield "Learnt from", amount + (f", at {rounded(model.rate, 3)} Hz" if model.rate else "")
    if isinstance(model.density, Peaks):
        yield from _peak_structure(model, model.density)
        return
    if model.learn:
        yield "Learns", f"on the device, from its first {_frames(model, model.learn)}"
    K, parzen = model.shape.components, settings.get("density") == "parzen"
    density = f"{K} Parzen windows" if parzen else plural(K, "Gaussian")
    chosen = training and settings["components"] == "auto" and settings["tail"] == "heldout"
    yield "Density", density + (", chosen on held-out data" if chosen else "")
    trigger, verb = ("any", "is") if model.rank == 1 else (str(model.rank), "are")
    latch = "; it stays until acknowledged" if model.latch else ""
    yield (
        "Alarm",
        f"when {trigger} of the last {_frames(model, model.window)} {verb} extreme{latch}",
    )
    for name, channel in zip(model.names, model.channels, strict=True):
        if channel["level_gain"]:
            reach = channel["level_range"] + math.sqrt(model.alarm_level / channel["level_gain"])
            low, high = channel["centre"] + np.array([-reach, reach]) / channel["scale"]
            digits = 3 + max(0, int(math.log10(max(abs(low), abs(high)) / (high - low))))
            limits = f"{rounded(low, digits)} to {rounded(high, digits)}"
            if channel["persistence"]:
                yield "Drift", f"{name} is scored on its change, and on its level outside {limits}"
            else:
                yield "Limits", f"{name} also alarms on its own, outside {limits}"
    holds = zip(model.names, model.channels["hold"].tolist(), strict=True)
    if held := [f"{name} for {plural(frames, 'frame')}" for name, frames in holds if frames]:
        yield "Held", ", ".join(held)
    if shifts := model.notes.get("sensitivity"):
        pairs = (
            f"{name} {rounded(shift)}" for name, shift in zip(model.names, shifts, strict=True)
        )
        yield "Sensitivity", "the density alarms when one channel jumps by: " + ", ".join(pairs)


def _peak_structure(model: Model, peaks: Peaks) -> Iterator[tuple[str, str]]:
    settings, sets = peaks.settings, int(peaks.posterior["sets"])
    side = ("maximum", "minimum", "maximum and minimum")[settings["sides"] - 1]
    law = "a weighted sum of Gumbel laws" if len(peaks.centroids) > 1 else "a Gumbel law"
    size = _frames(model, int(settings["set_size"]))
    yield (
        "Peaks",
        f"each channel's {side} in every {size}, under {law} of the top {settings['top']}",
    )
    if model.learn > sets:
        yield "Learns", f"on the device, from {plural(model.learn - sets, 'more calm set')}"


def _advice(model: Model) -> Iterator[tuple[str, str]]:
    promise = model.notes.get("promise", {})
    if "low" in promise and model.rank == 1 and model.window > 2:
        gaussian_level = model.shape.channels + math.log(model.window / promise["p"])
        if model.alarm_level > 4 * gaussian_level:
            yield (
                "",
                "Spikes in the logs hold the level this high. To hear sustained changes far "
                f"sooner, let the window pass over spikes with a rank such as {model.window // 2}.",
            )


def _promise(model: Model) -> Iterator[tuple[str, str]]:
    if not (promise := model.notes.get("promise")):
        return
    is_peaks = isinstance(model.density, Peaks)
    share = f"{percent(promise['p'])} of normal {'sets' if is_peaks else 'windows'}"
    if "per" in promise:
        target, unit = promise["false_alarms"], f" per {promise['per']}"
        yield "False alarms", f"{rounded(target)}{unit} ({share})"
    else:
        target, unit = 100 * promise["p"], "%"
        yield "False alarms", f"{share} reach the alarm level"
    if "low" not in promise:
        yield "", _caveat(model.notes["settings"]["tail"], bool(model.learn), is_peaks)
        return
    aside = " without their artefacts" if model.notes["training"].get("set_aside") else ""
    low, high = (rounded(target * promise[end]) for end in ("low", "high"))
    low = low if promise["low"] >= 0.01 else "almost 0"
    yield "", f"Expect {low} to {high}{unit} (90% interval) on data like these logs{aside}."
    yield "Evidence", _evidence(model, promise)


def _caveat(tail: str, learns: bool, is_peaks: bool) -> str:
    if tail == "published":
        return "That is the published law's figure for one channel, and the true rate differs."
    if learns:
        kind = "independent and Gaussian" if is_peaks else "Gaussian and steady"
        return f"That holds for readings that are {kind}. For a measured rate, fit on logs."
    return (
        f"The {tail} tail takes frames to be independent draws from the density. Real sensors "
        "seldom are, and can alarm many times as often."
    )


def _evidence(model: Model, promise: dict[str, Any]) -> str:
    training, expected = model.notes["training"], max(promise["expected"], 1e-12)
    episodes = plural(promise["episodes"], "episode")
    text = f"Held-out {training['held_out']} reached the level in {episodes}"
    if expected >= _SETTLED:
        return f"{text}, so the rate is measured, with no extrapolation."
    if expected < 0.5:
        text += f". The level is extrapolated to events {rounded(1 / expected)} times rarer than"
        text += " these logs can show, and set high to be safe."
    else:
        text += ", so the level leans on a fitted tail."
    more = _SETTLED / expected
    amount = _frames(model, float(f"{more * training['frames']:.2g}"))
    return f"{text} About {rounded(more)} times this much data, {amount}, would settle it."


def _checks(model: Model) -> Iterator[tuple[str, str]]:
    training = model.notes.get("training", {})
    if training.get("constant"):
        yield "Constant", f"{', '.join(training['constant'])}: any change will alarm"
    if pairs := training.get("twins"):
        shown = "; ".join(" and ".join(pair) for pair in pairs[:5]) + ("; ..." if pairs[5:] else "")
        yield "Duplicates", f"{shown}: they will alarm if they part"
    if training.get("set_aside"):
        count = plural(training["set_aside"], "frame")
        yield "Artefacts", f"{count} far from all others left out; the like will alarm"
    if training.get("extremes"):
        yield "Please check", "that the most extreme episodes in the logs were normal:"
    for episode in training.get("extremes", ()):
        where = (
            episode.get("where") or f"recording {episode['recording']}, frame {episode['frame']}"
        )
        size = rounded(episode["score"] / model.alarm_level)
        aside = ", left out" if episode["set_aside"] else ""
        yield "", f"{where}: {model.names[episode['channel']]}, {size} times the alarm level{aside}"
