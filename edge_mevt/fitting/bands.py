"""Choosing a front end: the length of its FFT, and where its bands part."""

from collections.abc import Sequence

import numpy as np

from edge_mevt.arrays import Floats, Ints
from edge_mevt.errors import EdgeMevtError
from edge_mevt.model.abi import FORMAT
from edge_mevt.model.front_end import MOMENTS

_SIZES, SHORTEST_FFT = (512, 256, 128), 64  # chosen unasked. A longer one costs a device much RAM
_ENOUGH_FRAMES = 150
_LONGEST_FRAME = 1  # second
_BANDS, LEAST_BANDS = 16, 5  # of all axes together, and of each
_NARROWEST = 2  # bins. One line fills that many under a Hann window
_OCTAVE = 4  # dB: an octave's width counts as much against a band as this much unevenness


def fft_size_for(sample_rate: float, clips: Sequence[int] = ()) -> int:
    """The longest that leaves the usual clip two frames, and enough in all to learn from."""

    def suits(size: int) -> bool:
        frames = np.maximum(np.array(clips) // (size // 2) - 1, 0)
        is_enough = not clips or (np.median(frames) >= 2 and frames.sum() >= _ENOUGH_FRAMES)
        return is_enough and size <= sample_rate * _LONGEST_FRAME

    return next(filter(suits, _SIZES), SHORTEST_FFT)


def band_count(asked: int | None, axes: int, size: int, has_moments: bool) -> int:
    most = min(FORMAT["MAX_CHANNELS"] // axes - len(MOMENTS) * has_moments, size // 2 // _NARROWEST)
    if asked is not None and asked > most:
        raise EdgeMevtError(
            f"there can be 1 to {most} bands, not {asked}: a model has up to "
            f"{FORMAT['MAX_CHANNELS']} channels, and a band at least {_NARROWEST} bins"
        )
    return asked or min(max(_BANDS // axes, LEAST_BANDS), most)


def best_edges(edges: Ints, decibels: Floats, count: int) -> Ints:
    """The `count` bands, made of the fine ones, within which the spectrum is most even.

    A new line is heard only above the rest of its band, so loud parts are kept from quiet ones.
    Low frequencies weigh more. `decibels` is each axis's power per bin in each fine band.
    """
    bins = (edges[:-1] + edges[1:] + 1) / 2
    values = np.c_[decibels.T / np.sqrt(len(decibels)), _OCTAVE * np.log2(bins)]
    weights = np.diff(edges) / np.sqrt(bins)
    mass, sums = (
        np.r_[0, weights.cumsum()],
        np.r_[0 * values[:1], (weights[:, None] * values).cumsum(0)],
    )
    # Least squares, by dynamic programming: what a band from edge i to edge j explains.
    with np.errstate(all="ignore"):
        explained = ((sums - sums[:, None]) ** 2).sum(axis=2) / (mass - mass[:, None])
    explained[edges - edges[:, None] < _NARROWEST] = -np.inf
    best, previous = explained[0], list[Ints]()
    for _ in range(count - 1):
        totals = best[:, None] + explained
        best, previous = totals.max(axis=0), [totals.argmax(axis=0), *previous]
    chosen = [len(edges) - 1]
    for choices in previous:
        chosen.insert(0, choices[chosen[0]])
    return edges[[0, *chosen]]
