"""The bank of tests: every signal as it is, and through a fast and a slow average.

A test's excess is how far its value is outside its thresholds, scaled so that 1 is its limit.
A frame's score is the sum of the squared excesses. Lanes hold neighbouring signals.
"""

from typing import NamedTuple

from numba import float32, int32

from kernels.density import greater, lesser
from kernels.elementary import HUGE, ZERO
from kernels.layout import TEST_WORDS, abi, as_tests, open_state, signal_count
from kernels.signals import FAST, INSTANT, SLOW, Bank, joint_signal, open_bank, row
from kernels.support.build import COMPONENT_LANES, SIMD, inlined, rolled
from kernels.support.lanes import (
    Int,
    Real,
    any_lane,
    component_lanes,
    every_lane,
    rarely,
    where,
)
from kernels.support.memory import Pointer, Record, as_floats, at, gather, load_like, scratch, store

_FAST_RATE = float32(1 / abi.FAST_SPAN)
_TIE_BREAK = float32(0.01)  # of the mixture's score, to order the frames that pass every test


class Evidence(NamedTuple):
    """Of a signal, over its spans."""

    excess: Real
    squares: Real


@inlined
def tests_of(bank: Bank, span: Int) -> Record:
    return as_tests(at(bank.tests, span * TEST_WORDS * bank.count), bank.count)


@inlined
def is_seen(is_outside: Real) -> bool:
    """A scalar branches round what it can. Lanes are cheaper to compute than to ask."""
    return SIMD or rarely(any_lane(is_outside))


@inlined
def with_excess(evidence: Evidence, is_outside: Real, excess: Real) -> Evidence:
    excess = where(is_outside, excess, ZERO)
    return Evidence(evidence.excess + excess, evidence.squares + excess * excess)


@inlined
def tested(evidence: Evidence, test: Record, x: Real, is_clipped: bool) -> Evidence:
    low, high = load_like(x, test.low), load_like(x, test.high)
    if is_seen(x < low):
        excess = (low - x) * load_like(x, test.low_gain)
        evidence = with_excess(evidence, x < low, excess if is_clipped else not_nan(excess))
        if not SIMD:
            return evidence
    if is_seen(x > high):
        excess = (x - high) * load_like(x, test.high_gain)
        evidence = with_excess(evidence, x > high, excess if is_clipped else not_nan(excess))
    return evidence


@inlined
def not_nan(excess: Real) -> Real:
    """An infinite value makes a NaN of a test that is off."""
    return greater(excess, ZERO)


@inlined
def is_outside(test: Record, x: Real) -> Real:
    return (x < load_like(x, test.low)) | (x > load_like(x, test.high))


@inlined
def tested_slowly(evidence: Evidence, bank: Bank, fast: Real, slow: Real) -> tuple[Evidence, Real]:
    """Past its limits the slow average follows the fast one, so as not to outlast a fault."""
    signal, test = bank.signal, tests_of(bank, SLOW)
    low, high = load_like(slow, test.low), load_like(slow, test.high)
    is_low = slow < low
    if is_seen(is_low):
        slow = where(is_low, greater(lesser(fast, load_like(slow, signal.tether_low)), slow), slow)
        evidence = with_excess(evidence, is_low, (low - slow) * load_like(slow, test.low_gain))
        if not SIMD:
            return evidence, slow
    is_high = slow > high
    if is_seen(is_high):
        slow = where(
            is_high, lesser(greater(fast, load_like(slow, signal.tether_high)), slow), slow
        )
        evidence = with_excess(evidence, is_high, (slow - high) * load_like(slow, test.high_gain))
    return evidence, slow


@inlined
def test_signal(bank: Bank, none: Real) -> Evidence:
    """The bank's first. Where it is missing, its averages wait as they were."""
    signal, evidence = bank.signal, Evidence(none, none)
    x = taken = gather(none, row(bank, INSTANT), 1)
    low, high = load_like(x, signal.clip_low), load_like(x, signal.clip_high)
    if SIMD or rarely(not every_lane(x > low) or not every_lane(x < high)):
        if not SIMD and every_lane(x != x):
            return evidence
        taken = where(x < low, low, where(x > high, high, x))
    was_fast, was_slow = load_like(x, row(bank, FAST)), load_like(x, row(bank, SLOW))
    fast = was_fast + _FAST_RATE * (taken - was_fast)
    slow = was_slow + load_like(x, signal.slow_rate) * (taken - was_slow)

    instant_test, fast_test, slow_test = (
        tests_of(bank, INSTANT),
        tests_of(bank, FAST),
        tests_of(bank, SLOW),
    )
    if not SIMD or any_lane(
        is_outside(instant_test, x) | is_outside(fast_test, fast) | is_outside(slow_test, slow)
    ):
        evidence = tested(tested(evidence, instant_test, x, False), fast_test, fast, True)
        evidence, slow = tested_slowly(evidence, bank, fast, slow)
    store(row(bank, FAST), keep(x, was_fast, fast))
    store(row(bank, SLOW), keep(x, was_slow, slow))
    return evidence


@inlined
def keep(x: Real, old: Real, new: Real) -> Real:
    return where(x != x, old, new) if SIMD else new


@rolled
def run_tests(words: Pointer, excesses: Pointer) -> Real:
    """The score of the signals just taken. `excesses` gets each one's, summed over the spans."""
    squares = scratch(component_lanes(ZERO), 1)
    model, state = open_state(words)
    joint = open_bank(model, state, joint_signal(model))
    score = (
        _TIE_BREAK * greater(row(joint, INSTANT)[0], ZERO) * tests_of(joint, INSTANT).high_gain[0]
    )
    for i in range(int32(0), signal_count(model.header, model.n), int32(COMPONENT_LANES)):
        excess, squares[0] = test_signal(open_bank(model, state, i), component_lanes(ZERO))
        store(at(excesses, i), excess)
        if not SIMD or any_lane(squares[0] != ZERO):
            for lane in range(int32(COMPONENT_LANES)):  # in order, so that any width gives one sum
                score += as_floats(squares)[lane]
    return lesser(score, HUGE)
