"""A recording at a lower sample rate, in bounded memory."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np
from scipy import signal

from edge_mevt.logs.runs import Run

_HALF_FILTER = 10  # samples at the lower rate, as `resample_poly` designs it


def resampled(runs: Iterable[Run], rate: float, wanted: float) -> Iterator[Run]:
    ratio = Fraction(wanted / rate).limit_denominator(1000 + int(rate / wanted))
    stretches: dict[str, _Stretch] = {}
    for run in runs:
        if run.after_break and run.recording in stretches:
            yield from stretches.pop(run.recording).give(final=True)
        if run.recording not in stretches:
            stretches[run.recording] = _Stretch(run, ratio, wanted)
        stretches[run.recording].take(run)
        yield from stretches[run.recording].give(final=False)
    for stretch in stretches.values():
        yield from stretch.give(final=True)


class _Stretch:
    """Filtered about its median, so that an offset makes no step at the ends."""

    def __init__(self, first: Run, ratio: Fraction, rate: float) -> None:
        self._next, self._ratio, self._rate = first, ratio, rate
        finite = (x[np.isfinite(x)] for x in first.samples.T)
        self._offset = np.array([np.median(x) if len(x) else 0 for x in finite], float)
        self._held, self._given = np.empty((0, first.samples.shape[1])), 0  # of those held

    def take(self, run: Run) -> None:
        self._next = replace(self._next, unfiltered_steps=np.minimum(self._next.steps, run.steps))
        self._held = np.r_[self._held, run.samples.astype(float) - self._offset]

    def give(self, final: bool) -> Iterator[Run]:
        """As much as later samples cannot change."""
        up, down = self._ratio.as_integer_ratio()
        margin = down * math.ceil(_HALF_FILTER / up)
        stop = len(self._held) if final else (len(self._held) - margin) // down * down
        if stop > self._given and len(self._held) >= down / up:
            part = slice(self._given * up // down, math.ceil(stop * self._ratio))
            run = replace(self._next, samples=signal.resample_poly(self._held, up, down)[part])
            self._next = replace(
                run, start=run.start + len(run.samples) / self._rate, after_break=False
            )
            self._held, self._given = self._held[max(stop - margin, 0) :], min(stop, margin)
            yield run
