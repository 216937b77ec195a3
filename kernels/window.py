"""The k-th largest of the last m keys. An empty slot holds 0, the least key."""

from typing import NamedTuple

from numba import int32

from kernels.keys import larger
from kernels.layout import Model, State, abi, built_with
from kernels.support.build import inlined, outlined
from kernels.support.lanes import Int
from kernels.support.memory import Pointer, Record, as_shorts, at


@inlined
def is_ranked(header: Record) -> bool:
    return built_with(abi.RANK) and header.rank > 1


@inlined
def window_words(header: Record) -> Int:
    return int32(2 * header.window) if is_ranked(header) else int32((header.window & ~1) + 2)


@inlined
def clear_window(model: Model, state: State) -> None:
    header, status = model.header, state.status
    status.cursor = status.block_max = status.recent_max = 0
    status.stop = header.window >> 1
    for i in range(window_words(header)):
        state.window[i] = 0
    if is_ranked(header):
        heaps = open_heaps(state.window, header.window)
        for i in range(header.window):
            heaps.slot[i] = heaps.place[i] = i
            heaps.key[i] = 0 if i < header.rank else ~0


@inlined
def slide(model: Model, state: State, key: Int) -> Int:
    """Replaces the oldest key and returns the k-th largest."""
    header = model.header
    if is_ranked(header):
        return slide_ranked(state.status, state.window, header.window, header.rank, key)
    return slide_maximum(state.status, state.window, header.window, key)


@inlined
def slide_maximum(status: Record, blocks: Pointer, m: Int, key: Int) -> Int:
    """van Herk's running maximum, spread out so that no frame loops.

    With blocks of h, which is m / 2 rounded down, the window is the block being filled, the whole
    block before it, and a suffix of the block before that. Each frame turns one more entry of the
    whole block into a suffix maximum, so they are ready when needed. Two blocks take turns in
    memory, with a 0 after each.
    """
    h = int32(m >> 1)
    if h == 0:
        return key
    cursor, block_max = status.cursor, larger(status.block_max, key)
    recent = larger(status.recent_max, key)
    result = larger(recent, blocks[int32(cursor + (~m & 1))])
    blocks[cursor] = key
    suffix = at(blocks, (m & ~1) - cursor)
    suffix[0] = larger(suffix[0], suffix[1])
    cursor = int32(cursor + 1)
    if cursor == status.stop:
        cursor = int32(h + 1) if cursor == h else int32(0)
        status.stop, recent, block_max = cursor + h, block_max, int32(0)
    status.cursor, status.recent_max, status.block_max = cursor, recent, block_max
    return result


class Heaps(NamedTuple):
    """Two min-heaps in one array: the k largest keys, then the complements of the others."""

    key: Pointer  # by place
    slot: Pointer  # by place: when its key arrived, modulo m
    place: Pointer  # by slot


@inlined
def open_heaps(words: Pointer, m: Int) -> Heaps:
    slots = as_shorts(at(words, m))
    return Heaps(words, slots, at(slots, m))


@inlined
def put(heaps: Heaps, place: Int, key: Int, slot: Int) -> None:
    heaps.key[place], heaps.slot[place], heaps.place[slot] = key, slot, place


@outlined
def settle(heaps: Heaps, root: Int, size: Int, i: Int, key: Int, slot: Int) -> None:
    """Puts a key into the vacant entry i of one heap, and restores the heap's order."""
    keys, slots = at(heaps.key, root), at(heaps.slot, root)
    while i > 0:
        parent = int32((i - 1) >> 1)
        if keys[parent] <= key:
            break
        put(heaps, int32(root + i), keys[parent], slots[parent])
        i = parent
    while int32(2 * i + 1) < size:
        child = int32(2 * i + 1)
        if int32(child + 1) < size and keys[int32(child + 1)] < keys[child]:
            child = int32(child + 1)
        if keys[child] >= key:
            break
        put(heaps, int32(root + i), keys[child], slots[child])
        i = child
    put(heaps, int32(root + i), key, slot)


@inlined
def slide_ranked(status: Record, words: Pointer, m: Int, k: Int, key: Int) -> Int:
    """At most three walks of a heap, so O(log m)."""
    heaps, top, rest = open_heaps(words, m), int32(0), int32(m - k)
    slot = status.cursor
    status.cursor = slot + 1 if int32(slot + 1) < m else 0
    place = int32(heaps.place[slot])
    if place < k:
        settle(heaps, top, k, place, key, slot)
    else:
        settle(heaps, k, rest, int32(place - k), int32(~key), slot)
    if rest > 0 and int32(~heaps.key[k]) > heaps.key[0]:
        demoted, demoted_slot = int32(~heaps.key[0]), int32(heaps.slot[0])
        settle(heaps, top, k, top, int32(~heaps.key[k]), int32(heaps.slot[k]))
        settle(heaps, k, rest, top, demoted, demoted_slot)
    return heaps.key[0]
