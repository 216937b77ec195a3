"""Judging channels given others: -ln f(y | context) is s less the context's own score."""

from math import isnan

from numba import int32

from kernels.bounds import is_outside
from kernels.density import Mixture
from kernels.elementary import ZERO
from kernels.intake import NAN
from kernels.layout import BOUNDS_WORDS, Model, abi, as_bounds, bank_words, has, open_state
from kernels.projection import fill, find_gaps, no_gaps, score_frame
from kernels.support.build import inlined, max_channels, outlined
from kernels.support.lanes import Int, Real
from kernels.support.memory import Pointer, as_floats, at, scratch


@inlined
def context_mixture(model: Model) -> Mixture:
    rows = at(model.bounds, BOUNDS_WORDS * model.n + bank_words(model.header, model.n, model.K))
    return Mixture(as_floats(rows), min(model.header.context, model.n), model.K)


@inlined
def context_in_range(model: Model) -> bool:
    if not has(model.header, abi.CONTEXT):
        return True
    role, count = as_bounds(model.bounds, model.n).role, int32(0)
    for j in range(model.n):
        count = int32(count + (role[j] & abi.ROLE_CONTEXT != 0))
    return count == model.header.context


@outlined
def context_score(words: Pointer, y: Pointer, stride: Int, was_unfamiliar: bool) -> Real:
    """NaN at an operating point outside the logs.

    A point that lacks a reading is as familiar as the one before, and explains all that a
    familiar one could. So the gap raises no score.
    """
    point, space = scratch(ZERO, max_channels()), scratch(ZERO, 2 * max_channels())
    model = open_state(words)[0]
    bounds, count, has_gap = as_bounds(model.bounds, model.n), int32(0), False
    for j in range(model.n):
        if bounds.role[j] & abi.ROLE_CONTEXT:
            reading = y[int32(j * stride)]
            if is_outside(reading, bounds.low[j], bounds.high[j]):
                return NAN
            point[count], count, has_gap = reading, int32(count + 1), has_gap or isnan(reading)
    mixture = context_mixture(model)
    gaps = find_gaps(mixture.n, point, int32(1), space) if has_gap else no_gaps(space)
    if has_gap:
        fill(mixture, point, point)
    score = score_frame(mixture, point, gaps, False)[0]
    if not score <= model.header.unfamiliar_level or (has_gap and was_unfamiliar):
        return NAN
    return model.header.unfamiliar_level if has_gap else score
