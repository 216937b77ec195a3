"""Which channel is to blame for a high s: the one whose removal would lower it most.

That is the square of z's part along the channel's column of W, under the nearest component.
"""

from math import isnan

from numba import float32, int32

from kernels.density import W, deviations, greater, mixture_of, one_component, whiten
from kernels.elementary import ZERO
from kernels.layout import abi, open_state
from kernels.projection import Gaps, fill, gap_column, project
from kernels.support.build import rolled
from kernels.support.lanes import Int
from kernels.support.memory import Pointer, at

_TWINS = float32(1e-6)  # of a column's length: all that rounding leaves of a gap's twin


@rolled
def blame_by_density(words: Pointer, y: Pointer, k: Int, gaps: Gaps) -> Int:
    """With its reason. Where several are missing, it is the furthest from its mean."""
    model, state = open_state(words)
    z, gap = at(gaps.space, 2 * model.n), at(gaps.space, model.n)
    n, component, gap_length = model.n, one_component(mixture_of(model), k), ZERO
    fill(mixture_of(model), y, z)
    if gaps.count > 1:
        deviations(component, z, z)
    else:
        whiten(component, z, z)
    if gaps.count == 1:
        project(component, gaps, z)
    for i in range(n):
        gap[i] = gap_column(component, gaps, i) if gaps.count == 1 else ZERO
        gap_length += gap[i] * gap[i]

    blamed, largest, reason = int32(0), float32(-1), abi.TOO_HIGH
    for j in range(n):
        if isnan(y[j]):
            continue
        along, share = z[j], z[j] * z[j] * gaps.space[j] if gaps.count > 1 else ZERO
        if gaps.count < 2:
            along = length = shared = ZERO
            for i in range(j, n):
                w = W(component, i, j)
                along, length, shared = along + w * z[i], length + w * w, shared + w * gap[i]
            if gaps.count:
                length = greater(length - shared * (shared / gap_length), _TWINS * length)
            share = along * (along / length)
        if share > largest:
            blamed, largest, reason = j, share, abi.TOO_LOW if along < ZERO else abi.TOO_HIGH
    state.reason[blamed] = reason
    return blamed
