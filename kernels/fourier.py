"""The FFT of real samples, as remainders of the polynomial that has them as its coefficients.

A spectrum is that polynomial's values at the roots of x^N - 1, which is (x^(N/2) - 1)(x^(N/2) + 1).
The first factor leaves a real problem of half the size. The second leaves a complex one, modulo
x^(N/4) - i, and x^4q - w^4 splits in turn into x^q - w, x^q + w, x^q - iw and x^q + iw.

The factors form a binary tree, in which node 1 is x^q - i and node j has the children 2j and
2j + 1. Each has one twiddle factor w. Values come out in the order of the leaves, and since bands
only add them up, nothing is ever put in the order of frequency.
"""

from typing import NamedTuple

from numba import int32

from kernels.support.build import inlined
from kernels.support.lanes import Int, Real
from kernels.support.memory import Pointer, at

_ODD_POWERS_OF_2 = 0x2AAAAAAA


class Complex(NamedTuple):
    re: Real
    im: Real


@inlined
def get(z: Pointer) -> Complex:
    return Complex(z[0], z[1])


@inlined
def put(z: Pointer, value: Complex) -> None:
    z[0], z[1] = value


@inlined
def plus(a: Complex, b: Complex) -> Complex:
    return Complex(a.re + b.re, a.im + b.im)


@inlined
def minus(a: Complex, b: Complex) -> Complex:
    return Complex(a.re - b.re, a.im - b.im)


@inlined
def times(a: Complex, b: Complex) -> Complex:
    return Complex(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re)


@inlined
def fold(x: Pointer, q: Int, z: Pointer) -> None:
    """Of 4q real coefficients, leaves the remainder by x^2q - 1 in x and that by x^q - i in z."""
    for j in range(q):
        a, b, c, d = x[j], at(x, q)[j], at(x, 2 * q)[j], at(x, 3 * q)[j]
        x[j], at(x, q)[j] = a + c, b + d
        put(at(z, 2 * j), Complex(a - c, b - d))


@inlined
def evaluate(z: Pointer, q: Int, twiddles: Pointer) -> None:
    """From a remainder by x^q - i to its values at the nodes q to 2q - 1."""
    nodes, length = int32(1), q
    if q & _ODD_POWERS_OF_2:
        w = get(at(twiddles, 2))
        nodes, length = int32(2), int32(q >> 1)
        split_in_two(z, length, times(w, w))
    while length > 1:
        length, remainder = int32(length >> 2), z
        for node in range(nodes, int32(2 * nodes)):
            split_in_four(remainder, length, get(at(twiddles, 2 * node)))
            remainder = at(remainder, 8 * length)
        nodes = int32(4 * nodes)


@inlined
def split_in_two(z: Pointer, q: Int, w: Complex) -> None:
    for j in range(q):
        first, second = at(z, 2 * j), at(at(z, 2 * q), 2 * j)
        a, b = get(first), times(w, get(second))
        put(first, plus(a, b))
        put(second, minus(a, b))


@inlined
def split_in_four(z: Pointer, q: Int, w: Complex) -> None:
    w2 = times(w, w)
    w3 = times(w, w2)
    for j in range(q):
        z0 = at(z, 2 * j)
        z1, z2, z3 = at(z0, 2 * q), at(z0, 4 * q), at(z0, 6 * q)
        a, b, c, d = get(z0), times(w, get(z1)), times(w2, get(z2)), times(w3, get(z3))
        even, odd = plus(a, c), plus(b, d)
        put(z0, plus(even, odd))
        put(z1, minus(even, odd))
        even, odd = minus(a, c), minus(b, d)
        put(z2, Complex(even.re - odd.im, even.im + odd.re))
        put(z3, Complex(even.re + odd.im, even.im - odd.re))
