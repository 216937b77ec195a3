"""From raw samples to frames of features, one for each hop of half an FFT.

Each axis has two halves of a frame, which take turns to be the older. Its FFT consumes that one, so
the overlap costs no copy.
"""

from typing import NamedTuple

from numba import float32, int32, uint32

from kernels.elementary import ZERO
from kernels.layout import (
    FRONT_END_WORDS,
    HOP_WORDS,
    Model,
    State,
    abi,
    as_front_end,
    as_hop,
    front_end_of,
    open_state,
)
from kernels.spectrum import FrontEnd, analyse, mean_of, mean_of_both, open_front_end
from kernels.support.build import COMPONENT_LANES, inlined
from kernels.support.lanes import Int, Real, component_lanes
from kernels.support.memory import (
    Pointer,
    Record,
    as_floats,
    as_lanes,
    at,
    gather,
)
from kernels.window import window_words

_MOMENTS = 3


class Buffers(NamedTuple):
    front: FrontEnd
    hop: Record
    means: Pointer  # of each axis's older half
    spare: Pointer  # and the halves follow


@inlined
def open_buffers(words: Pointer) -> Buffers:
    model, state = open_state(words)
    front, hop = open_front_end(front_end_of(model)), at(state.window, window_words(model.header))
    means = as_floats(at(hop, HOP_WORDS))
    return Buffers(front, as_hop(hop), means, at(means, front.axes))


@inlined
def buffer_words(model: Model) -> Int:
    front = open_front_end(front_end_of(model))
    return int32(HOP_WORDS + front.axes + (1 + 2 * front.axes) * front.hop)


@inlined
def half(buffers: Buffers, axis: Int, which: Int) -> Pointer:
    return at(buffers.spare, (1 + 2 * axis + which) * buffers.front.hop)


@inlined
def restart_samples(model: Model, state: State) -> None:
    hop = as_hop(at(state.window, window_words(model.header)))
    hop.filled = hop.newer = hop.has_older = 0


@inlined
def frames_due(buffers: Buffers, count: Int) -> Int:
    """That `count` more samples of each axis will complete."""
    hop, hops = buffers.front.hop, uint32(min(count, uint32(1 << 31)) + buffers.hop.filled)
    while hop > 1:  # not every CPU can divide
        hop, hops = int32(hop >> 1), uint32(hops >> 1)
    return uint32(hops - (hops > 0 and not buffers.hop.has_older))


@inlined
def copy_samples(
    buffers: Buffers, samples: Pointer, count: Int, scale: Real, are_counts: bool
) -> None:
    """No more than the newer halves have room for."""
    for axis in range(buffers.front.axes):
        target = at(half(buffers, axis, buffers.hop.newer), buffers.hop.filled)
        for i in range(count):
            sample = float32(samples[int32(i * buffers.front.axes + axis)])
            target[i] = scale * sample if are_counts else sample


@inlined
def end_hop(words: Pointer, frame: Pointer) -> bool:
    """Once the newer halves are full. The first hop makes no frame."""
    buffers = open_buffers(words)
    front, hop, means, spare = buffers
    has_frame = hop.has_older != 0
    for axis in range(front.axes):
        older, newer = half(buffers, axis, hop.newer ^ 1), half(buffers, axis, hop.newer)
        mean = mean_of(newer, front.hop)
        if has_frame:
            out, tables = at(frame, axis * front.features), front_end_of(open_state(words)[0])
            analyse(tables, axis, older, newer, mean_of_both(means[axis], mean), spare, out)
        means[axis] = mean
    hop.filled, hop.newer, hop.has_older = 0, hop.newer ^ 1, 1
    return has_frame


@inlined
def analyse_stretches(
    tables: Pointer, samples: Pointer, count: Int, work: Pointer, features: Pointer
) -> None:
    """The same for a long recording, with a stretch of `count` frames to each lane."""
    front, lanes = open_front_end(tables), component_lanes(ZERO)
    axes, hop, spare = front.axes, front.hop, as_lanes(work)
    for axis in range(axes):
        older, newer, mean = at(spare, hop), at(spare, 2 * hop), lanes
        for frame in range(int32(-1), count):
            source = at(samples, (frame + 1) * hop * axes + axis)
            for i in range(hop):
                newer[i] = gather(lanes, at(source, i * axes), count * hop * axes)
            older_mean, mean = mean, mean_of(newer, hop)
            if frame >= 0:
                out = at(features, (frame * axes + axis) * front.features * COMPONENT_LANES)
                both = mean_of_both(older_mean, mean)
                analyse(tables, axis, older, newer, both, spare, as_lanes(out))
            older, newer = newer, older


@inlined
def front_end_in_range(model: Model, spare: Int) -> bool:
    """`spare` is the model's words after its table."""
    if spare < FRONT_END_WORDS:
        return False
    words = front_end_of(model)
    head = as_front_end(words)
    if not (
        abi.MIN_FFT_SIZE <= head.size <= abi.MAX_FFT_SIZE
        and head.size & (head.size - 1) == 0
        and uint32(head.axes) <= abi.MAX_AXES
        and 1 <= head.bands <= model.n
        and (head.features == head.bands or head.features == head.bands + _MOMENTS)
        and int32(head.axes * head.features) == model.n
    ):
        return False
    if spare < FRONT_END_WORDS + head.bands + model.n + 1 + 5 * (head.size >> 3):  # its tables
        return False
    front = open_front_end(words)
    last_band = int32(0)
    for node in range(front.hop):
        last_band = max(last_band, int32(front.band_of[node]))
    return last_band == front.bands - 1
