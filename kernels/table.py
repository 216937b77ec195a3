"""Novelty, -ln p, of a window's score: a table on log-spaced knots, then a Gumbel tail."""

from numba import float32, int32, uint32

from kernels.build import inlined
from kernels.density import HUGE, lesser
from kernels.lanes import Real, bits, shift_left, shift_right
from kernels.layout import Model

_ONE = float32(1)
_ONE_BITS = 0x3F800000
_MANTISSA_BITS = 23
_FROM_WORD = float32(2.0**-32)


@inlined
def novelty(model: Model, score: Real) -> Real:
    header = model.header
    if score < header.table_origin:  # p is all but 1 here; keep the order of scores
        return model.table[0] * (score / header.table_origin)
    u = _ONE + (score - header.table_origin) * header.table_scale
    # A float's bits are a piecewise-linear logarithm: the high ones count knots, and the low
    # ones are the way to the next.
    position = uint32(bits(u) - _ONE_BITS)
    knot = shift_right(position, _MANTISSA_BITS - header.knot_bits)
    if knot >= uint32(header.knots - 1):
        return lesser((score - header.gumbel_location) / header.gumbel_scale, HUGE)
    fraction = float32(shift_left(position, 32 - _MANTISSA_BITS + header.knot_bits))
    below, above = model.table[knot], model.table[int32(knot + 1)]
    return below + fraction * _FROM_WORD * (above - below)
