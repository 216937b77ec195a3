"""The geometry of a report's charts, as SVG paths in a box of WIDTH by HEIGHT."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from contourpy import contour_generator
from matplotlib.ticker import MaxNLocator

from edge_mevt.analysis.report.probe import extremity, normal_span
from edge_mevt.arrays import Floats, Mask, runs
from edge_mevt.model.model import Model

WIDTH, HEIGHT = 1000, 1000
_GRID = 120


@dataclass(frozen=True)
class Axis:
    low: float
    high: float

    @classmethod
    def around(cls, *values: Any, margin: float = 0.06) -> "Axis":
        known = np.concatenate([np.ravel(one) for one in values]).astype(float)
        known = known[np.isfinite(known)].clip(-1e37, 1e37)
        low, high = (known.min(), known.max()) if len(known) else (0, 1)
        room = margin * (high - low) or abs(high) / 10 or 1
        return cls(float(low - room), float(high + room))

    def share(self, values: Any) -> Floats:
        return ((np.asarray(values) - self.low) / (self.high - self.low)).clip(0, 1)

    def round_values(self, count: int) -> list[tuple[float, str]]:
        values = MaxNLocator(count, steps=[1, 2, 5, 10]).tick_values(self.low, self.high)
        return [(value, f"{value + 0:,.10g}") for value in values if self.low <= value <= self.high]

    def ticks(self, count: int) -> list[tuple[float, str]]:
        """Each one's place as a percentage, and its text."""
        marks = self.round_values(count)
        return [(round(100 * float(self.share(value)), 1), text) for value, text in marks]


def _points(x: Floats, y: Floats) -> str:
    pairs = zip((x * WIDTH).round().tolist(), ((1 - y) * HEIGHT).round().tolist(), strict=True)
    return " ".join(f"{a:.0f} {b:.0f}" for a, b in pairs)


def envelope(low: Floats, high: Floats, axis: Axis) -> str:
    """Out along the highs and back along the lows, broken where there are no readings."""
    x, paths = (np.arange(len(low)) + 0.5) / len(low), []
    for start, stop in zip(*runs(~np.isnan(low)), strict=True):
        there = _points(x[start:stop], axis.share(high[start:stop]))
        paths.append(f"M{there} {_points(x[start:stop][::-1], axis.share(low[start:stop][::-1]))}Z")
    return "".join(paths)


def line(values: Floats, axis: Axis) -> str:
    x, known = (np.arange(len(values)) + 0.5) / len(values), ~np.isnan(values)
    return f"M{_points(x[known], axis.share(values[known]))}" if known.any() else ""


def shading(mask: Mask) -> str:
    edges = (np.array(runs(mask)).T / len(mask) * WIDTH).round(1)
    return "".join(
        f"M{start:g} 0H{max(stop, start + 2):g}V{HEIGHT}H{start:g}Z" for start, stop in edges
    )


def region(model: Model, pair: tuple[int, int], calm: Floats, alarming: Floats) -> dict[str, Any]:
    """Where two channels alone do not make a frame extreme, with a sample of frames."""
    axes = []
    for j in pair:
        span = normal_span(model, j)
        # An absurd reading must not shrink all else to a dot.
        near = alarming[:, j].clip(*span + np.ptp(span) * np.array([-1, 1]))
        axes.append(Axis.around(calm[:, j], near, span, margin=0.1))
    grid = np.linspace(0, 1, _GRID)
    across, up = (axis.low + grid * (axis.high - axis.low) for axis in axes)
    heights = extremity(model, {pair[0]: across, pair[1]: up[:, None]})
    contours: Any = contour_generator(grid, grid, heights, fill_type="OuterOffset")
    outlines = zip(*contours.filled(-1, 1), strict=True)
    loops = (loop for points, offsets in outlines for loop in np.split(points, offsets[1:-1]))

    def dots(frames: Floats) -> str:
        x, y = frames[~np.isnan(frames[:, pair]).any(axis=1)][:, pair].T
        places = zip(axes[0].share(x), axes[1].share(y), strict=True)
        return "".join(
            dict.fromkeys(f"M{_points(np.array([a]), np.array([b]))}h0" for a, b in places)
        )

    return {
        "names": [model.names[j] for j in pair],
        "ticks": [axis.ticks(6) for axis in axes],
        "normal": "".join(f"M{_points(*loop.T)}Z" for loop in loops),
        "calm": dots(calm),
        "alarming": dots(alarming),
    }
