"""Novelty, -ln p, of a window's score: a table on log-spaced knots, then a Gumbel tail."""

from numba import int32, uint32

from kernels.density import lesser
from kernels.elementary import HUGE, ONE
from kernels.layout import Model
from kernels.support.build import inlined
from kernels.support.lanes import Real, bits, from_bits, shift_left, shift_right

_ONE_BITS = 0x3F800000
_MANTISSA_BITS = 23
_MANTISSA = (1 << _MANTISSA_BITS) - 1


@inlined
def novelty(model: Model, score: Real) -> Real:
    header = model.header
    u = ONE + (score - header.table_origin) * header.table_scale
    # A float's bits are a piecewise-linear logarithm: the high ones count knots, and the low
    # ones are the way to the next.
    position = uint32(bits(u) - _ONE_BITS)
    knot = shift_right(position, _MANTISSA_BITS - header.knot_bits)
    if int32(knot + 1) >= header.knots:  # off either end
        if u < ONE:  # p is all but 1 here; keep the order of scores
            return model.table[0] * (score / header.table_origin)
        return lesser((score - header.gumbel_location) / header.gumbel_scale, HUGE)
    fraction = from_bits(shift_left(position, header.knot_bits) & _MANTISSA | _ONE_BITS) - ONE
    below, above = model.table[knot], model.table[int32(knot + 1)]
    return below + fraction * (above - below)
