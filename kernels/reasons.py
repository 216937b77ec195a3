"""Which channel the bank's evidence is against, and why."""

from math import isnan
from typing import NamedTuple

from numba import float32, int32

from kernels.bank import excess, tests_of
from kernels.density import ONE, ZERO
from kernels.layout import abi, open_state
from kernels.signals import FAST, INSTANT, JOINT, LEVEL, RESIDUAL, SLOW, STEP, Bank, open_bank, row
from kernels.support.build import inlined, outlined
from kernels.support.lanes import Int, Real
from kernels.support.memory import Pointer

# Signals echo each other: an offset also moves the residual and the step. One of those names the
# fault in place of the plainer signal only if it is this much stronger.
_CLEARLY = float32(4)


class Excesses(NamedTuple):
    """Of one signal."""

    instant: Real
    slow: Real
    total: Real  # 0 if this frame lacks the signal


@outlined
def excesses(words: Pointer, signal: Int, j: Int) -> Excesses:
    model, state = open_state(words)
    bank, i = open_bank(model, state), int32(signal * model.n + j)
    instant = excess(bank, INSTANT, i, row(bank, INSTANT)[i])
    fast = excess(bank, FAST, i, row(bank, FAST)[i])
    slow = excess(bank, SLOW, i, row(bank, SLOW)[i])
    return Excesses(instant, slow, ZERO if isnan(row(bank, INSTANT)[i]) else instant + fast + slow)


@inlined
def blame_by_tests(words: Pointer) -> Int:
    """The channel with the most excess, with its reason; or -1 if it is mostly the joint test's."""
    model, state = open_state(words)
    bank, blamed, most = open_bank(model, state), int32(-1), ZERO
    for j in range(model.n):
        total = ZERO
        for signal in range(int32(JOINT)):
            total += excesses(words, signal, j).total
        if total > most:
            blamed, most = j, total
    if blamed < 0 or most < min(ONE, excesses(words, int32(JOINT), int32(0)).total):
        return int32(-1)
    state.reason[blamed] = reason(words, bank, blamed)
    if state.reason[blamed] == abi.OUT_OF_LINE:
        bank.lags.partner[blamed] = partner(words, model.n, blamed)
    return blamed


@inlined
def reason(words: Pointer, bank: Bank, j: Int) -> Int:
    level, residual = excesses(words, int32(LEVEL), j), excesses(words, int32(RESIDUAL), j)
    step, shift = excesses(words, int32(STEP), j), max(level.slow, residual.slow)
    if step.slow >= max(ONE, _CLEARLY * shift):
        return abi.TOO_QUIET if is_low(bank, int32(STEP * bank.n + j)) else abi.NOISY
    if step.instant >= ONE and shift < ONE:
        return abi.SPIKE
    if level.total >= min(ONE, max(residual.total, step.total) / _CLEARLY):
        return abi.TOO_LOW if is_low(bank, j) else abi.TOO_HIGH
    if residual.total >= step.total:
        return abi.OUT_OF_LINE
    if is_low(bank, int32(STEP * bank.n + j)):
        return abi.TOO_QUIET
    return abi.NOISY if step.slow > ZERO else abi.SPIKE


@inlined
def is_low(bank: Bank, i: Int) -> bool:
    """By the quickest of its tests that it fails."""
    for span in range(int32(SLOW + 1)):
        if excess(bank, span, i, row(bank, span)[i]) > ZERO:
            return row(bank, span)[i] < tests_of(bank, span).low[i]
    return False


@inlined
def partner(words: Pointer, n: Int, blamed: Int) -> Int:
    """Two channels that disagree both have a large residual."""
    other, most = int32(-1), excesses(words, int32(RESIDUAL), blamed).total / _CLEARLY
    for j in range(n):
        total = excesses(words, int32(RESIDUAL), j).total
        if j != blamed and total > most:
            other, most = j, total
    return other
