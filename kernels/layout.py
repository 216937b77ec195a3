"""Named views of a model, a state and a verdict. The public layouts come from the C headers."""

import re
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np
from cffi import FFI
from numba import int32

from kernels.build import built_features, inlined, is_generic, max_channels, max_components
from kernels.lanes import Int
from kernels.memory import (
    Pointer,
    Record,
    as_floats,
    at,
    columns_view,
    load_pointer,
    record_view,
    store_pointer,
)

_ffi = FFI()
for _header in sorted(Path(__file__).parent.glob("*.h")):
    _ffi.cdef(re.sub(r'^(#.*|extern "C" \{|\})$', "", _header.read_text(), flags=re.M))

abi = ModuleType("abi")  # numba takes a module's attributes as constants
for _enum in ("status", "state", "format", "feature", "side"):
    for _name, _value in _ffi.typeof(f"enum edge_mevt_{_enum}").relements.items():
        setattr(abi, _name.removeprefix("EDGE_MEVT_"), np.int32(_value))


def _struct(name: str) -> np.dtype[np.void]:
    fields = _ffi.typeof(name).fields
    kinds = [(n, f.type.cname.replace("float", "float32").removesuffix("_t")) for n, f in fields]
    return np.dtype(kinds, align=True)


_HEADER = _struct("edge_mevt_header")
_CHANNEL = _struct("edge_mevt_channel")
_VERDICT = _struct("edge_mevt_verdict")
_PEAKS = _struct("edge_mevt_peaks")
_POSTERIOR = _struct("edge_mevt_posterior")


def _private(**fields: str) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


# A state is a status, each channel's history, what is being learnt, and the window.
_STATUS = _private(
    ready="i4",
    model="2i4",  # a pointer, on any target
    checksum="u4",  # of the model, when init checked it
    flags="i4",
    blamed="i4",
    blame_from="u4",  # the least key that an alarm might come to name
    filling="i4",  # counts up to 0, where the window is full
    had_gap="i4",  # the previous frame lacked a channel
    seen="i4",  # the last key looked up in the table,
    seen_novelty="f4",  # and its novelty
    cursor="i4",  # this and the rest belong to the window
    stop="i4",
    block_max="i4",
    recent_max="i4",
)
_HISTORY = _private(
    last="f4",  # the latest reading that was not missing
    patience="u4",  # repeats of it until the channel counts as frozen
    absent="u4",
    previous="f4",  # y of the previous frame
    lost="i4",  # went missing while it was to blame
)
# A Gaussian learner keeps a mixture of one component, a count of frames, and these. In that
# order, SIMD loads of the mixture's last row stay inside the state.
_HABITS = _private(
    frozen_limit="u4",
    origin="f4",  # the first reading; sums are taken about it
    roughness="f4",  # the sum of squared steps
    finest="f4",  # the least step
)
# A peak detector keeps a posterior, then this, then the top values of the set so far.
_SET = _private(filled="i4", spoilt="i4", extreme="i4", score="f4")

HEADER_WORDS, CHANNEL_WORDS, VERDICT_WORDS, PEAKS_WORDS, POSTERIOR_WORDS = (
    layout.itemsize // 4 for layout in (_HEADER, _CHANNEL, _VERDICT, _PEAKS, _POSTERIOR)
)
STATUS_WORDS, HISTORY_WORDS, HABIT_WORDS, SET_WORDS = (
    layout.itemsize // 4 for layout in (_STATUS, _HISTORY, _HABITS, _SET)
)
_MODEL_SLOT = 1
NEVER = np.uint32(0xFFFFFFFF)

as_header, as_status, as_verdict, as_peaks, as_posterior, as_set = map(
    record_view, (_HEADER, _STATUS, _VERDICT, _PEAKS, _POSTERIOR, _SET)
)
_channel_columns, _history_columns, as_habits = map(columns_view, (_CHANNEL, _HISTORY, _HABITS))


class Model(NamedTuple):
    header: Record
    n: Int  # channels
    K: Int  # components
    channel: Record
    frozen_limit: Pointer
    mixture: Pointer
    table: Pointer


class State(NamedTuple):
    words: Pointer
    status: Record
    history: Record
    learnt: Pointer
    window: Pointer


@inlined
def built_with(feature: Int) -> bool:
    """Unused features are left out of a specialised kernel; in others their data is neutral."""
    return built_features() & feature != 0


@inlined
def is_kind(header: Record, kind: Int) -> bool:
    """For LEARN and PEAKS. A specialised kernel holds the code of one kind only."""
    return built_with(kind) and (not is_generic() or header.features & kind != 0)


@inlined
def triangle(n: Int) -> Int:
    return int32(int32(n * (n + 1)) >> 1)


@inlined
def tracks(model: Model) -> Int:
    both = as_peaks(model.mixture).sides == abi.MAXIMA | abi.MINIMA
    return int32(2 * model.n) if both else model.n


@inlined
def learnt_words(model: Model) -> Int:
    if is_kind(model.header, abi.PEAKS):
        return int32(POSTERIOR_WORDS + 2 * tracks(model))
    if is_kind(model.header, abi.LEARN):
        return int32(1 + HABIT_WORDS * model.n + triangle(model.n + 1))
    return int32(0)


@inlined
def words_before_window(model: Model) -> Int:
    words = STATUS_WORDS + HISTORY_WORDS * model.n + learnt_words(model)
    if is_kind(model.header, abi.PEAKS):
        words += SET_WORDS + int32(tracks(model) * as_peaks(model.mixture).top)
    return int32(words)


@inlined
def open_model(words: Pointer) -> Model:
    header = as_header(words)
    n = header.channels if is_generic() else max_channels()
    K = header.components if is_generic() else max_components()
    channel = _channel_columns(at(words, HEADER_WORDS), n)
    body = as_floats(at(words, HEADER_WORDS + CHANNEL_WORDS * n))
    model = Model(header, n, K, channel, channel.frozen_limit, body, body)
    size = int32(K * triangle(n + 1))
    if is_kind(header, abi.PEAKS):
        size = int32(PEAKS_WORDS + K + learnt_words(model))
    return Model(header, n, K, channel, channel.frozen_limit, body, at(body, size))


@inlined
def attach(words: Pointer, model_words: Pointer) -> None:
    store_pointer(at(words, _MODEL_SLOT), model_words)


@inlined
def open_state(words: Pointer) -> tuple[Model, State]:
    """A state and its model. A learner's Gaussian is in the state, and not in the model's file."""
    model = open_model(load_pointer(at(words, _MODEL_SLOT)))
    header, n, K, channel, _, _, table = model
    history = _history_columns(at(words, STATUS_WORDS), n)
    learnt = at(words, STATUS_WORDS + HISTORY_WORDS * n)
    state = State(words, as_status(words), history, learnt, at(words, words_before_window(model)))
    if is_kind(header, abi.LEARN):
        limits = as_habits(at(learnt, triangle(n + 1) + 1), n).frozen_limit
        return Model(header, n, K, channel, limits, as_floats(learnt), table), state
    return model, state
