"""The bank of tests: every signal as it is, and through a fast and a slow average.

A test's excess is how far its value is outside its thresholds, scaled so that 1 is its limit.
A frame's score is the sum of the squared excesses. Lanes hold neighbouring signals.
"""

from numba import float32, int32

from kernels.bounds import is_outside
from kernels.density import HUGE, ZERO, clip, greater, lesser
from kernels.layout import TEST_WORDS, abi, as_tests, signal_count
from kernels.signals import FAST, INSTANT, JOINT, SLOW, Bank, row
from kernels.support.build import COMPONENT_LANES, inlined
from kernels.support.lanes import Int, Real, component_lanes, where
from kernels.support.memory import (
    Record,
    as_floats,
    as_vectors,
    at,
    load_like,
    scratch,
    store,
)

_FAST_RATE = float32(1 / abi.FAST_SPAN)
_TIE_BREAK = float32(0.01)  # of the mixture's score, to order the frames that pass every test


@inlined
def tests_of(bank: Bank, span: Int) -> Record:
    count = signal_count(bank.n)
    return as_tests(at(bank.tests, span * TEST_WORDS * count), count)


@inlined
def is_ordinary(bank: Bank, span: Int, i: Int, x: Real) -> bool:
    test = tests_of(bank, span)
    return not is_outside(x, load_like(x, at(test.low, i)), load_like(x, at(test.high, i)))


@inlined
def excess(bank: Bank, span: Int, i: Int, x: Real) -> Real:
    """0 if x is NaN."""
    test = tests_of(bank, span)
    above = (x - load_like(x, at(test.high, i))) * load_like(x, at(test.high_gain, i))
    below = (load_like(x, at(test.low, i)) - x) * load_like(x, at(test.low_gain, i))
    return greater(above, greater(below, ZERO))


@inlined
def average(bank: Bank, i: Int, x: Real) -> tuple[Real, Real]:
    """Both averages with x taken in, or NaN where x is. There they wait as they were."""
    signal, fast_at, slow_at = bank.signal, at(row(bank, FAST), i), at(row(bank, SLOW), i)
    was_fast, was_slow = load_like(x, fast_at), load_like(x, slow_at)
    taken = clip(x, load_like(x, at(signal.clip_low, i)), load_like(x, at(signal.clip_high, i)))
    fast = was_fast + _FAST_RATE * (taken - was_fast)
    slow = was_slow + load_like(x, at(signal.slow_rate, i)) * (taken - was_slow)
    # Tethered to the fast one, the slow one does not linger once a fault has ended.
    low, high = load_like(x, at(signal.tether_low, i)), load_like(x, at(signal.tether_high, i))
    slow = clip(slow, lesser(fast, low), greater(fast, high))
    missing = x != x
    store(fast_at, where(missing, was_fast, fast))
    store(slow_at, where(missing, was_slow, slow))
    return where(missing, x, fast), where(missing, x, slow)


@inlined
def run_tests(bank: Bank) -> Real:
    """The score of the signals just taken."""
    evidence = scratch(component_lanes(ZERO), 1)
    now, joint = row(bank, INSTANT), int32(JOINT * bank.n)
    score = greater(_TIE_BREAK * now[joint] * tests_of(bank, INSTANT).high_gain[joint], ZERO)
    for i in range(int32(0), signal_count(bank.n), int32(COMPONENT_LANES)):
        x = as_vectors(now)[i]
        fast, slow = average(bank, i, x)
        if is_ordinary(bank, INSTANT, i, x) and (
            is_ordinary(bank, FAST, i, fast) and is_ordinary(bank, SLOW, i, slow)
        ):
            continue
        a, b, c = (
            excess(bank, INSTANT, i, x),
            excess(bank, FAST, i, fast),
            excess(bank, SLOW, i, slow),
        )
        evidence[0] = a * a + b * b + c * c
        for lane in range(int32(COMPONENT_LANES)):  # in order, so that any width gives one sum
            score += as_floats(evidence)[lane]
    return lesser(score, HUGE)
