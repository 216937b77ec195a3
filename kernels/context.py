"""Judging channels given others: -ln f(y | context) is s less the context's own score."""

from math import isnan

from numba import int32

from kernels.bounds import is_outside
from kernels.density import ZERO, Mixture, frame_score
from kernels.intake import NAN
from kernels.layout import BOUNDS_WORDS, Model, abi, as_bounds, bank_words, has, open_state
from kernels.projection import partial_terms
from kernels.signals import INSTANT, JOINT, open_bank, row
from kernels.support.build import inlined, max_channels, max_groups, outlined
from kernels.support.lanes import Real, component_lanes
from kernels.support.memory import Pointer, as_floats, at, scratch


@inlined
def context_mixture(model: Model) -> Mixture:
    rows = at(model.bounds, BOUNDS_WORDS * model.n + bank_words(model.n, model.K))
    return Mixture(as_floats(rows), model.header.context, model.K)


@inlined
def context_in_range(model: Model) -> bool:
    if not has(model.header, abi.CONTEXT):
        return True
    role, count = as_bounds(model.bounds, model.n).role, int32(0)
    for j in range(model.n):
        count = int32(count + (role[j] & abi.ROLE_CONTEXT != 0))
    return count == model.header.context


@outlined
def context_score(words: Pointer, y: Pointer) -> Real:
    """NaN at an operating point outside the logs.

    A point that lacks a reading is as familiar as the one before, and explains all that a
    familiar one could. So the gap raises no score.
    """
    point, terms = scratch(ZERO, max_channels()), scratch(component_lanes(ZERO), max_groups())
    model, state = open_state(words)
    bounds, count, has_gap = as_bounds(model.bounds, model.n), int32(0), False
    for j in range(model.n):
        if bounds.role[j] & abi.ROLE_CONTEXT:
            if is_outside(y[j], bounds.low[j], bounds.high[j]):
                return NAN
            point[count], count, has_gap = y[j], int32(count + 1), has_gap or isnan(y[j])
    partial_terms(context_mixture(model), point, terms)
    score = frame_score(context_mixture(model), terms)
    was_unfamiliar = isnan(row(open_bank(model, state), INSTANT)[int32(JOINT * model.n)])
    if not score <= model.header.unfamiliar_level or (has_gap and was_unfamiliar):
        return NAN
    return model.header.unfamiliar_level if has_gap else score
