"""A key is a score with its blamed channel in the lowest bits.

Keys sort as their scores do, so the window carries blame along for free and needs only
integer comparisons. A score loses at most 8 parts in a million.
"""

from numba import int32

from kernels.layout import abi
from kernels.support.build import inlined
from kernels.support.lanes import Int, Real, bits, from_bits, wrap

_CHANNEL = abi.MAX_CHANNELS - 1
_SCORE = int32(~_CHANNEL)


@inlined
def key_of(score: Real) -> Int:
    return wrap(bits(score) & _SCORE)


@inlined
def score_of(key: Int) -> Real:
    return from_bits(key & _SCORE)


@inlined
def channel_of(key: Int) -> Int:
    return int32(key & _CHANNEL)


@inlined
def larger(a: Int, b: Int) -> Int:
    return a if a > b else b
