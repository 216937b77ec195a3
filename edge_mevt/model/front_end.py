"""The part of a model that makes frames of features from raw samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from edge_mevt.arrays import Floats, Ints, Mask
from edge_mevt.model.abi import FRONT_END
from edge_mevt.model.cursor import Cursor, float_bytes

MOMENTS = ("RMS", "crest factor", "kurtosis")
_SILENCE = 1e-20  # the least power, so that it has a logarithm and can divide
_WINDOW_POWER = 1.5  # the mean square of 1 - cos, which is the kernel's window


@dataclass(frozen=True, eq=False)
class FrontEnd:
    """Its tables are stored, so that no machine's own cosine can change a bit."""

    sample_rate: float
    axes: int
    has_moments: bool
    gains: Floats
    floors: Floats  # by channel, as `edge_mevt_model.h` has them
    cosines: Floats
    twiddles: Floats
    band_of: Ints  # by node

    @classmethod
    def of(
        cls,
        sample_rate: float,
        axes: int,
        edges: Ints,
        has_moments: bool = False,
        steps: Floats | float = 0,
    ) -> Self:
        """A band is the bins from its edge to just below the next, from 1 to the Nyquist bin.

        Its power is its share of the mean square. Samples that are rounded to `steps`, by axis,
        hide anything below the noise of that rounding, so no feature goes below it.
        """
        size = 2 * (int(edges[-1]) - 1)
        gains = np.full(len(edges) - 1, 2 / (_WINDOW_POWER * size**2))
        squares = np.maximum(np.broadcast_to(steps, axes)[:, None] ** 2.0, _SILENCE)
        floors = np.maximum(squares / 12 * np.diff(edges) / (size // 2), _SILENCE)
        if has_moments:  # a flicker either way spans two steps
            floors = np.c_[floors, squares / 12, 4 * squares, np.full(axes, 3)]
        cosines = np.cos(2 * np.pi * np.arange(size // 4 + 1) / size)
        twiddles = np.exp(2j * np.pi * _turns(size // 8) / 4).view(float)
        band_of = np.searchsorted(edges, _bins(size), "right") - 1
        return cls(
            sample_rate, axes, has_moments, gains, floors.ravel(), cosines, twiddles, band_of
        )

    @property
    def hop(self) -> int:
        return len(self.band_of)

    @property
    def size(self) -> int:
        return 2 * self.hop

    @property
    def bands(self) -> int:
        return len(self.gains)

    @property
    def features(self) -> int:
        """Of each axis."""
        return self.bands + len(MOMENTS) * self.has_moments

    @property
    def frame_rate(self) -> float:
        return self.sample_rate / self.hop

    @property
    def edges(self) -> Ints:
        return np.r_[1, 1 + np.bincount(self.band_of).cumsum()]

    @property
    def hertz(self) -> Floats:
        """Of the edges."""
        return (self.edges - 1) * self.sample_rate / self.size

    def frames_in(self, samples: int) -> int:
        return max(samples // self.hop - 1, 0)

    def resolution(self, frames: Floats) -> Floats:
        """By channel, what the samples' rounding can change it by in the quietest of the frames."""
        floors, bands = self.floors.reshape(self.axes, -1), self.bands
        least = np.fmin.reduce(frames, initial=np.inf).reshape(floors.shape).astype(float)
        changes = [10 * np.log10(1 + floors[:, :bands] / 10 ** (least[:, :bands] / 10))]
        if self.has_moments:
            rms, (variance, peak, kurtosis) = least[:, bands], floors[:, bands:].T
            changes += [variance / rms / 2, np.sqrt(peak) / rms, kurtosis * variance / rms**2]
        return np.column_stack(changes).ravel()

    def is_silent(self, frames: Floats) -> Mask:
        """By channel, whether its axis ever holds less than the noise of its rounding."""
        rms = slice(self.bands, None, self.features)
        return (frames[:, rms] < np.sqrt(2 * self.floors[rms])).any(axis=0).repeat(self.features)

    def channel_names(self, axes: Sequence[str]) -> list[str]:
        """A lone axis needs no name."""
        digits = max(len(str(self.size)), 3)  # enough to tell any two bins apart
        ends = [f"{float(f'{hertz:.{digits}g}'):.10g}" for hertz in self.hertz]
        own = [f"{low}-{high} Hz" for low, high in pairwise(ends)] + [*MOMENTS] * self.has_moments
        return [f"{axis} {name}" for axis in axes for name in own] if axes[1:] else own

    def encode(self) -> bytes:
        head = np.array(
            (self.sample_rate, self.axes, self.size, self.bands, self.features), FRONT_END
        )
        tables = float_bytes(np.r_[self.gains, self.floors, self.cosines, self.twiddles])
        return head.tobytes() + tables + self.band_of.astype(np.uint8).tobytes()

    @classmethod
    def decode(cls, cursor: Cursor) -> Self:
        head = cursor.fields(FRONT_END)
        rate, size, bands = float(str(np.float32(head["sample_rate"]))), head["size"], head["bands"]
        if not 0 < rate < np.inf:
            raise ValueError("no sample rate")
        axes, features = head["axes"], head["features"]
        lengths = bands, axes * features, size // 4 + 1, size // 4
        gains, floors, cosines, twiddles = map(cursor.floats, lengths)
        band_of = cursor.take(np.uint8, size // 2)
        return cls(rate, axes, features > bands, gains, floors, cosines, twiddles, band_of)


def fine_edges(size: int, narrowest: int = 1) -> Ints:
    """Up to about 150 bands: bin by bin at first, then of one ratio."""
    steps = np.geomspace(1, size // 2 // narrowest + 1, 250).round().astype(int)
    return 1 + narrowest * (np.unique(steps) - 1)


def _turns(count: int) -> Floats:
    """The angle of c in each node's factor x^q - c. Node 0 is x + 1."""
    levels = [np.array([1 / 2]), np.array([1 / 4])]
    while 2 * len(levels[-1]) < count:
        levels.append((levels[-1][:, None] / 2 + [0, 1 / 2]).ravel())
    return np.concatenate(levels)


def _bins(size: int) -> Ints:
    """Of each node. A real signal's spectrum is its own mirror image."""
    bins = np.round(_turns(size // 2) * size).astype(int)
    return np.minimum(bins, size - bins)
