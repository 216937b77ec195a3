"""Where the three detectors differ: a fitted mixture, a Gaussian learner, and peaks.

Everything else treats them alike, but for their sizes, which are in `layout.extents`.
"""

from numba import int32

from kernels.bounds import Breach
from kernels.layout import Model, State, abi, is_kind
from kernels.learner import forget_gaussian, is_learning, learn, restart_learner
from kernels.peaks import forget_peaks, judge_peaks, peaks_in_range, restart_peaks
from kernels.support.build import inlined
from kernels.support.lanes import Int
from kernels.support.memory import Pointer


@inlined
def has_density(model: Model, state: State) -> bool:
    """Whether `model.mixture` can score a frame now."""
    if is_kind(model.header, abi.LEARN):
        return not is_learning(model, state)
    return not is_kind(model.header, abi.PEAKS)


@inlined
def judge_without_density(
    model: Model, state: State, y: Pointer, faults: Int, breach: Breach, out: Pointer
) -> None:
    if is_kind(model.header, abi.PEAKS):
        judge_peaks(state.words, y, faults, breach, out)
    else:
        learn(state.words, y, faults, out)


@inlined
def restart_kind(model: Model, state: State) -> Int:
    """Clears the working memory, and returns how many frames make one entry of the window."""
    if is_kind(model.header, abi.PEAKS):
        return restart_peaks(model, state)
    if is_kind(model.header, abi.LEARN):
        restart_learner(model, state)
    return int32(1)


@inlined
def forget_learnt(model: Model, state: State) -> None:
    if is_kind(model.header, abi.PEAKS):
        forget_peaks(model, state)
    elif is_kind(model.header, abi.LEARN):
        forget_gaussian(model, state)


@inlined
def body_in_range(model: Model) -> bool:
    if is_kind(model.header, abi.LEARN):
        return model.K == 1 and model.header.learn > model.n
    return not is_kind(model.header, abi.PEAKS) or peaks_in_range(model)
