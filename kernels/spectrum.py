"""One axis's features, from the two halves of its frame: band powers, RMS, crest factor, kurtosis.

A NaN sample makes them all missing. An infinite one, or an overflow, makes them infinite.
"""

from math import inf
from typing import NamedTuple

from numba import float32, int32

from kernels.density import greater
from kernels.elementary import HALF, HUGE, ZERO, log, sqrt
from kernels.fourier import Complex, evaluate, fold, get, put
from kernels.intake import NAN
from kernels.layout import FRONT_END_WORDS, as_front_end
from kernels.support.build import SIMD, inlined, rolled
from kernels.support.lanes import (
    Int,
    Real,
    any_lane,
    every_lane,
    like,
    magnitude,
    rarely,
    to_float,
    where,
)
from kernels.support.memory import Pointer, as_bytes, as_floats, at

_INFINITY = float32(inf)
_DECIBELS = float32(4.34294482)  # 10 / ln 10


class FrontEnd(NamedTuple):
    axes: Int
    hop: Int  # half a frame
    bands: Int
    features: Int  # of each axis
    gains: Pointer
    cosines: Pointer
    twiddles: Pointer
    band_of: Pointer  # by node
    floors: Pointer  # by channel


class Moments(NamedTuple):
    squares: Real
    fourths: Real
    peak: Real  # the largest square


@inlined
def open_front_end(words: Pointer) -> FrontEnd:
    head, gains = as_front_end(words), as_floats(at(words, FRONT_END_WORDS))
    quarter, floors = int32(head.size >> 2), at(gains, head.bands)
    cosines = at(floors, head.axes * head.features)
    twiddles = at(cosines, quarter + 1)
    band_of, hop = as_bytes(at(twiddles, quarter)), int32(2 * quarter)
    return FrontEnd(
        head.axes, hop, head.bands, head.features, gains, cosines, twiddles, band_of, floors
    )


@rolled
def mean_of(x: Pointer, count: Int) -> Real:
    """Summed about the first, so that gravity does not swamp a small vibration."""
    first, total = x[0], like(x[0], ZERO)
    for j in range(int32(0), count, int32(4)):
        four = at(x, j)
        total = total + ((four[0] - first) + (four[1] - first))
        total = total + ((four[2] - first) + (four[3] - first))
    mean = first + total / to_float(count)
    if not every_lane(magnitude(mean) < HUGE):
        mean = where(magnitude(mean) < HUGE, mean, _INFINITY)
        for j in range(count):
            mean = where(x[j] != x[j], NAN, mean)
    return mean


@inlined
def mean_of_both(a: Real, b: Real) -> Real:
    return where((a != a) | (b != b), NAN, HALF * (a + b))


@rolled
def analyse(
    words: Pointer,
    axis: Int,
    older: Pointer,
    newer: Pointer,
    mean: Real,
    spare: Pointer,
    out: Pointer,
) -> None:
    """`older` is overwritten, and `spare` is as long."""
    front = open_front_end(words)
    moments = fold_windowed(front, older, newer, mean, spare)
    for band in range(front.bands):
        out[band] = like(mean, ZERO)
    q = int32(front.hop >> 1)
    while q:
        evaluate(spare, q, front.twiddles)
        for j in range(q):
            add_power(at(out, at(front.band_of, q)[j]), get(at(spare, 2 * j)))
        q = int32(q >> 1)
        fold(older, q, spare)
    nyquist = older[0] - older[1]
    out[front.band_of[0]] = out[front.band_of[0]] + nyquist * nyquist

    floors = at(front.floors, axis * front.features)
    for band in range(front.bands):
        power = front.gains[band] * out[band] + floors[band]
        out[band] = where(power < HUGE, _DECIBELS * log(power), power)
    if front.features > front.bands:
        count = to_float(int32(2 * front.hop))
        write_moments(moments, count, at(floors, front.bands), at(out, front.bands))
    for i in range(front.features):
        out[i] = where(mean != mean, NAN, where(out[i] < HUGE, out[i], _INFINITY))


@inlined
def fold_windowed(
    front: FrontEnd, older: Pointer, newer: Pointer, mean: Real, z: Pointer
) -> Moments:
    """The first `fold`, of the centred samples times 1 - cos, which is twice a Hann window."""
    q, none = int32(front.hop >> 1), like(mean, ZERO)
    moments = Moments(none, none, none)
    for j in range(q):
        a, b, c, d = (
            older[j] - mean,
            at(older, q)[j] - mean,
            newer[j] - mean,
            at(newer, q)[j] - mean,
        )
        moments = with_pair(with_pair(moments, a * a, c * c), b * b, d * d)
        cos, sin = front.cosines[j], front.cosines[int32(q - j)]
        older[j], at(older, q)[j] = (a + c) - cos * (a - c), (b + d) + sin * (b - d)
        put(at(z, 2 * j), Complex((a - c) - cos * (a + c), (b - d) + sin * (b + d)))
    return moments


@inlined
def with_pair(moments: Moments, a: Real, b: Real) -> Moments:
    """Of squares."""
    squares, fourths, peak = moments
    return Moments(squares + (a + b), fourths + (a * a + b * b), raised(raised(peak, a), b))


@inlined
def raised(peak: Real, x: Real) -> Real:
    """A new peak is rare, so a scalar is quicker to branch."""
    return greater(x, peak) if SIMD or rarely(any_lane(x > peak)) else peak


@inlined
def add_power(total: Pointer, value: Complex) -> None:
    total[0] = total[0] + (value.re * value.re + value.im * value.im)


@inlined
def write_moments(moments: Moments, count: Real, floors: Pointer, out: Pointer) -> None:
    """The floor counts as Gaussian noise, which adds to the variance but not to the excess."""
    own = moments.squares / count
    variance = own + floors[0]
    out[0] = sqrt(variance)
    out[1] = sqrt(greater(moments.peak, like(own, floors[1]))) / out[0]
    excess = moments.fourths / count / variance - floors[2] * own * (own / variance)
    out[2] = floors[2] + excess / variance
