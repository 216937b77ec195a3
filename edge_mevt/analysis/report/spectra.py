"""A waveform's spectra in a report: the faulty one over the healthy, and a spectrogram."""

import base64
import io
from typing import Any

import numpy as np
from matplotlib.image import imsave

from edge_mevt.analysis.report import charts
from edge_mevt.analysis.report.digest import COLUMNS
from edge_mevt.arrays import Floats, Mask
from edge_mevt.model.front_end import FrontEnd, fine_edges
from edge_mevt.model.metadata import Spectrum
from edge_mevt.model.model import Model

_RANGE = 70  # dB that are drawn


def fine_front_end(model: Model) -> FrontEnd | None:
    if not (front := model.front_end):
        return None
    return FrontEnd.of(front.sample_rate, front.axes, fine_edges(front.size))


class Spectra:
    """Mean powers of a recording: by column of its charts, and in and out of alarm."""

    def __init__(self, fine: FrontEnd) -> None:
        self._fine, self._frames, self._step = fine, 0, 1
        self._columns = np.zeros((0, 2, fine.axes * fine.bands))  # a sum, and its count
        self._by_alarm = np.zeros((2, *self._columns.shape[1:]))

    def add(self, decibels: Floats, alarm: Mask, step: int) -> None:
        """`step` is the frames in a column."""
        while self._step < step:
            self._columns = np.add.reduceat(self._columns, np.arange(0, len(self._columns), 2))
            self._step *= 2
        column = (self._frames + np.arange(len(alarm))) // step
        self._frames += len(alarm)
        more = min(column[-1] + 1, COLUMNS) - len(self._columns)
        self._columns = np.pad(self._columns, [(0, more), (0, 0), (0, 0)])
        known = np.isfinite(decibels)
        powers = np.stack([np.where(known, 10 ** (decibels / 10), 0), known], axis=1)
        starts = np.flatnonzero(np.diff(column, prepend=-1))
        self._columns[column[starts]] += np.add.reduceat(powers, starts, dtype=float)
        self._by_alarm += [powers[own].sum(axis=0, dtype=float) for own in (~alarm, alarm)]

    def charts(self, model: Model) -> list[dict[str, Any]]:
        """For each axis."""
        healthy = self._healthy(model.metadata.spectrum)
        curves, pictures = self._density(self._by_alarm), self._density(self._columns)
        hertz, places = self._fine.hertz, np.linspace(0, 1, self._fine.bands + 1)
        edges = np.interp(model.front_end.hertz[1:-1], hertz, places) if model.front_end else ()
        drawn = []
        for axis, name in enumerate(model.axes):
            shown = np.r_[healthy[:, axis], curves[:, axis]]
            scale = charts.Axis.around(shown.clip(_top(shown) - _RANGE))
            picture, top = pictures[:, axis].T, _top(pictures[:, axis])
            bottom = max(-_top(-picture), top - _RANGE)
            drawn.append(
                {
                    "name": name if model.axes[1:] else "",
                    "spread": charts.envelope(healthy[0, axis], healthy[2, axis], scale),
                    "healthy": charts.line(healthy[1, axis], scale),
                    "calm": charts.line(curves[0, axis], scale),
                    "alarm": charts.line(curves[1, axis], scale),
                    "edges": [round(charts.WIDTH * edge) for edge in edges],
                    "levels": scale.ticks(4),
                    "frequencies": _frequency_ticks(hertz, places),
                    "picture": _png(picture, bottom, top),
                    "colours": (round(bottom), round(top)),
                }
            )
        return drawn

    def _healthy(self, spectrum: Spectrum | None) -> Floats:
        """Its three quantiles, by axis and band; NaN if the model has none."""
        shape = (3, self._fine.axes, self._fine.bands)
        if not spectrum or np.shape(spectrum.median) != shape[1:]:
            return np.full(shape, np.nan)
        return np.array([spectrum.low, spectrum.median, spectrum.high]) - self._widths()

    def _density(self, sums: Floats) -> Floats:
        with np.errstate(invalid="ignore", divide="ignore"):
            decibels = 10 * np.log10(sums[:, 0] / sums[:, 1])
        return decibels.reshape(len(sums), self._fine.axes, -1) - self._widths()

    def _widths(self) -> Floats:
        return 10 * np.log10(np.diff(self._fine.hertz))


def _top(values: Floats) -> float:
    known = values[np.isfinite(values)]
    return float(known.max()) if len(known) else 0


def _frequency_ticks(hertz: Floats, places: Floats) -> list[tuple[float, str]]:
    """Round ones, no closer than a tenth of the axis."""
    ticks = [(0.0, "0")]
    for value in np.outer(10.0 ** np.arange(-9, 10), [1, 2, 5]).ravel():
        place = round(100 * float(np.interp(value, hertz, places, right=np.nan)), 1)
        if ticks[-1][0] + 10 <= place:
            ticks.append((place, f"{value:,g}"))
    return ticks


def _png(decibels: Floats, bottom: float, top: float) -> str:
    file = io.BytesIO()
    imsave(file, decibels, bottom, top, "viridis", "png", "lower", metadata={"Software": ""})
    return base64.b64encode(file.getvalue()).decode()
