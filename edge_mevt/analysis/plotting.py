"""The pictures that commands save."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from edge_mevt.analysis.episodes import Episode
from edge_mevt.analysis.evaluation import EVENT_TIME, Curve, alert_time
from edge_mevt.arrays import Floats
from edge_mevt.model.abi import State
from edge_mevt.model.model import Model
from edge_mevt.runtime.reasons import in_words

COLOURS = {
    State.ALARM: "#d1392f",
    State.SENSOR_FAULT: "#e59b12",
    State.NO_DATA: "#8a8f98",
    State.UNFAMILIAR: "#7d5bc7",
}
INK = "#1f4e79"


def timeline_figure(
    model: Model, x: Floats, frames: Floats, novelty: Floats, episodes: Sequence[Episode], unit: str
) -> Figure:
    """A panel per channel and one for novelty, with episodes shaded. `x` is each frame's place.

    The longest alarm on each channel has its reason written above it.
    """
    panels = len(model.names) + 1
    figure = Figure(figsize=(10, 0.7 + 1.5 * panels), layout="constrained")
    axes = figure.subplots(panels, sharex=True)
    traces = [*zip(model.names, frames.T, strict=True), ("novelty, −ln p", novelty)]
    for axis, (name, trace) in zip(axes, traces, strict=True):
        axis.plot(x, trace, color=INK, linewidth=0.6)
        axis.set_ylabel(name, parse_math=False)
        axis.spines[["top", "right"]].set_visible(False)
        for state in dict.fromkeys(episode.state for episode in episodes):
            spans = [(x[e.start], x[e.frames - 1] - x[0]) for e in episodes if e.state == state]
            style = {"color": COLOURS[state], "alpha": 0.25, "label": str(state)}
            axis.broken_barh(spans, (0, 1), transform=axis.get_xaxis_transform(), **style)
    alarms = sorted((e for e in episodes if e.state == State.ALARM), key=lambda e: e.frames)
    for j, alarm in {alarm.channel: alarm for alarm in alarms}.items():
        why, above = (
            in_words(alarm.reason, alarm.partner, model.names),
            axes[j].get_xaxis_transform(),
        )
        axes[j].text(
            x[alarm.start], 1.02, why, color=COLOURS[State.ALARM], transform=above, parse_math=False
        )
    level = model.alarm_novelty
    axes[-1].axhline(level, color=COLOURS[State.ALARM], linewidth=0.8, label="alarm level")
    axes[-1].set(xlabel=unit, xlim=(x[0], x[-1]), ylim=(0, None))
    axes[-1].legend(loc="upper left", ncols=5, frameon=False)
    return figure


def alert_time_figure(curves: Sequence[Curve]) -> Figure:
    """Alert time against threshold, within events and outside them, as in the paper's Fig. 17."""
    figure = Figure(figsize=(4 * len(curves), 3.6), layout="constrained")
    for axis, curve in zip(
        figure.subplots(1, len(curves), sharey=True, squeeze=False)[0], curves, strict=True
    ):
        both = np.concatenate([curve.normal, curve.event])
        thresholds = np.unique(np.quantile(both, np.linspace(0.005, 0.995, 400)))
        for scores, label, colour in (
            (curve.event, "events", COLOURS[State.ALARM]),
            (curve.normal, "normal", INK),
        ):
            axis.plot(thresholds, 100 * alert_time(scores, thresholds), color=colour, label=label)
        axis.axhline(100 * EVENT_TIME, color="grey", linestyle=":", linewidth=1)
        if thresholds[-1] > 30 * np.median(thresholds):
            axis.set_xscale("symlog", linthresh=1)
        axis.xaxis.set_major_formatter("{x:g}")
        axis.set(title=curve.name, xlabel="threshold")
        axis.margins(x=0)
        axis.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("alert time, %")
    figure.axes[0].legend(frameon=False)
    return figure
