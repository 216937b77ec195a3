"""exp, log and sqrt without libm. The polynomials are minimax fits, good to 3e-6."""

from numba import float32, int32

from kernels.support.build import inlined, outlined
from kernels.support.lanes import (
    Int,
    Real,
    bits,
    frexp,
    from_bits,
    ldexp,
    to_float,
    truncate,
    where,
)

ZERO, HALF, ONE = float32(0), float32(0.5), float32(1)
HUGE = float32(3e38)  # stands for what overflowed
_LOG2_E = float32(1.44269504)
_LN_2 = float32(0.693147181)
_ROUNDER = float32(1.5 * 2**23)  # adding it leaves the nearest integer in the low bits
_E1, _E2, _E3, _E4 = map(float32, (0.693124193, 0.240240986, 0.0559064267, 0.00958285314))
_L1, _L2, _L3, _L4, _L5, _L6 = map(
    float32, (0.999901644, -0.497875073, 0.317649048, -0.193760926, 0.0855699096, -0.0183388564)
)
_ROOT_BIAS = int32(0x1FBD1DF5)  # halving a float's bits and adding this is its root

# Sums of exponentials are kept in fixed point. Integer addition is associative, so any SIMD
# width gives the same bits.
_POINT = float32(22)  # 1 is 2^22, so an int32 holds the sum over every component
NEGLIGIBLE = float32(16)  # exp(-16) is below the last place


@inlined
def scaled_exp2(power: Real, rounder: Real) -> Real:
    """2^power, times 2 to the power of what `rounder` has over the usual one."""
    rounded = power + rounder
    f = power - (rounded - rounder)
    f2 = f * f
    return ldexp((ONE + _E1 * f) + f2 * ((_E2 + _E3 * f) + f2 * _E4), bits(rounded))


@inlined
def scaled_log(x: Real, places: Real) -> Real:
    """ln(x / 2^places)."""
    mantissa, exponent = frexp(x)
    f = mantissa - ONE
    f2 = f * f
    tail = (_L3 + _L4 * f) + f2 * (_L5 + _L6 * f)
    return ((exponent - places) * _LN_2 + f * _L1) + f2 * (_L2 + f * tail)


@inlined
def exp(x: Real) -> Real:
    """For |x| below 87."""
    return scaled_exp2(x * _LOG2_E, _ROUNDER)


@inlined
def log(x: Real) -> Real:
    return scaled_log(x, float32(0))


@inlined
def fixed_exp(t: Real) -> Int:
    """exp(-t) in fixed point, for t >= 0. NaN gives 0."""
    power = where(t < NEGLIGIBLE, t, NEGLIGIBLE) * -_LOG2_E
    return truncate(scaled_exp2(power, _ROUNDER + _POINT))


@inlined
def log_fixed(total: Int) -> Real:
    return scaled_log(to_float(total), _POINT)


@inlined
def rough_sqrt(x: Real) -> Real:
    """Within 4%, and rising with x, which is not negative."""
    return from_bits((bits(x) >> int32(1)) + _ROOT_BIAS)


@outlined
def sqrt(x: Real) -> Real:
    """For a positive x, by Newton's method."""
    root = rough_sqrt(x)
    for _ in range(int32(3)):
        root = HALF * (root + x / root)
    return root
