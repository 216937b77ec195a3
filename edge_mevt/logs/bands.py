"""From a waveform to frames of spectral bands."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from edge_mevt.arrays import Floats, Ints
from edge_mevt.errors import EdgeMevtError

FLOOR = 1e-20  # of power, so that silence has a logarithm


@dataclass(frozen=True)
class Recipe:
    """Every `size / 2` samples: take `size`, subtract their mean, apply a periodic Hann window,
    take the FFT unscaled, and give each band's mean power in decibels."""

    sample_rate: float
    size: int = 256
    bands: int = 16

    def __post_init__(self) -> None:
        if not 0 < self.sample_rate < 1e10:
            raise EdgeMevtError(f"the sample rate must be positive, not {self.sample_rate}")
        if not 16 <= self.size <= 1 << 16 or self.size.bit_count() != 1:
            raise EdgeMevtError(
                f"the FFT size must be a power of two from 16 to 65536, not {self.size}"
            )
        if not 1 <= self.bands <= min(64, self.hop):
            raise EdgeMevtError(f"there can be 1 to {min(64, self.hop)} bands, not {self.bands}")

    @property
    def hop(self) -> int:
        return self.size // 2

    @property
    def edges(self) -> Ints:
        """Each band is the bins from its edge to just below the next. Bin 0 is left out."""
        return 1 + np.arange(self.bands + 1) * self.hop // self.bands

    @property
    def names(self) -> list[str]:
        hertz = (self.edges - 1) * self.sample_rate / self.size
        return [f"{low:.6g}-{high:.6g} Hz" for low, high in pairwise(hertz)]

    def apply(self, samples: Floats) -> Floats:
        from scipy import fft, signal

        segments = np.lib.stride_tricks.sliding_window_view(samples, self.size)[:: self.hop]
        with np.errstate(invalid="ignore", over="ignore"):  # a NaN sample makes a frame of NaN
            centred = segments - segments.mean(axis=1, keepdims=True)
            power = np.abs(fft.rfft(centred * signal.get_window("hann", self.size))) ** 2
            return 10 * np.log10(
                np.add.reduceat(power, self.edges[:-1], axis=1) / np.diff(self.edges) + FLOOR
            )
