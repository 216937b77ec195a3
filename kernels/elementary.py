"""exp and log without libm, for the one place that needs them: a sum of exponentials.

The sum is kept in fixed point. Integer addition is associative, so any SIMD width gives the
same bits. The polynomials are minimax fits, good to 3e-6.
"""

from numba import float32

from kernels.build import inlined
from kernels.lanes import Int, Real, bits, frexp, ldexp, truncate, where

_POINT = 22  # 1 is 2^22, so an int32 holds the sum over every component
_ONE = float32(2**_POINT)
_NEGLIGIBLE = float32(16)  # exp(-16) is below the last place
_LOG2_E = float32(1.44269504)
_LN_2 = float32(0.693147181)
_ROUNDER = float32(1.5 * 2**23)  # adding it leaves the nearest integer in the low bits
_E1, _E2, _E3, _E4 = (
    float32(c * 2**_POINT) for c in (0.693124193, 0.240240986, 0.0559064267, 0.00958285314)
)
_L1, _L2, _L3, _L4, _L5, _L6 = map(
    float32, (0.999901644, -0.497875073, 0.317649048, -0.193760926, 0.0855699096, -0.0183388564)
)


@inlined
def fixed_exp(t: Real) -> Int:
    """exp(-t) in fixed point, for t >= 0. NaN gives 0."""
    power = where(t < _NEGLIGIBLE, t, _NEGLIGIBLE) * -_LOG2_E
    rounded = power + _ROUNDER
    f = power - (rounded - _ROUNDER)
    f2 = f * f
    return truncate(ldexp((_ONE + _E1 * f) + f2 * ((_E2 + _E3 * f) + f2 * _E4), bits(rounded)))


@inlined
def log_fixed(total: Int) -> Real:
    """The natural logarithm of a fixed-point sum."""
    mantissa, exponent = frexp(total)
    f = mantissa - float32(1)
    f2 = f * f
    tail = (_L3 + _L4 * f) + f2 * (_L5 + _L6 * f)
    return ((exponent - float32(_POINT)) * _LN_2 + f * _L1) + f2 * (_L2 + f * tail)
