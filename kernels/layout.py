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
for _enum in ("status", "state", "format", "feature"):
    for _name, _value in _ffi.typeof(f"enum edge_mevt_{_enum}").relements.items():
        setattr(abi, _name.removeprefix("EDGE_MEVT_"), np.int32(_value))


def _struct(name: str) -> np.dtype[np.void]:
    fields = _ffi.typeof(name).fields
    kinds = [(n, f.type.cname.replace("float", "float32").removesuffix("_t")) for n, f in fields]
    return np.dtype(kinds, align=True)


_HEADER = _struct("edge_mevt_header")
_CHANNEL = _struct("edge_mevt_channel")
_VERDICT = _struct("edge_mevt_verdict")
_STATUS = np.dtype(
    [
        ("ready", "i4"),
        ("model", "i4", 2),  # a pointer, on any target
        ("checksum", "u4"),  # of the model, when init checked it
        ("flags", "i4"),
        ("blamed", "i4"),
        ("unfilled", "i4"),  # frames until the window is full
        ("had_gap", "i4"),  # the previous frame lacked a channel
        ("position", "i4"),  # this and the rest belong to the window
        ("filling", "i4"),
        ("block_max", "i4"),
        ("recent_max", "i4"),
    ],
    align=True,
)
_HISTORY = np.dtype(
    [
        ("last", "f4"),  # the latest reading that was not missing
        ("repeats", "u4"),
        ("absent", "u4"),
        ("previous", "f4"),  # y of the previous frame
        ("lost", "i4"),  # went missing while it was to blame
    ]
)
HEADER_WORDS, CHANNEL_WORDS, VERDICT_WORDS, STATUS_WORDS, HISTORY_WORDS = (
    layout.itemsize // 4 for layout in (_HEADER, _CHANNEL, _VERDICT, _STATUS, _HISTORY)
)

_MODEL_SLOT = 1

as_header = record_view(_HEADER)
as_status = record_view(_STATUS)
as_verdict = record_view(_VERDICT)
_channel_columns = columns_view(_CHANNEL)
_history_columns = columns_view(_HISTORY)


class Model(NamedTuple):
    words: Pointer
    header: Record
    n: Int  # channels
    K: Int  # components
    channel: Record
    mixture: Pointer
    table: Pointer


class State(NamedTuple):
    words: Pointer
    status: Record
    history: Record
    window: Pointer


@inlined
def built_with(feature: Int) -> bool:
    """Unused features are left out of a specialised kernel; in others their data is neutral."""
    return built_features() & feature != 0


@inlined
def mixture_words(n: Int, K: Int) -> Int:
    return int32(K * (int32((n + 1) * (n + 2)) >> 1))


@inlined
def open_model(words: Pointer) -> Model:
    header = as_header(words)
    n = header.channels if is_generic() else max_channels()
    K = header.components if is_generic() else max_components()
    mixture = as_floats(at(words, HEADER_WORDS + CHANNEL_WORDS * n))
    channel = _channel_columns(at(words, HEADER_WORDS), n)
    return Model(words, header, n, K, channel, mixture, at(mixture, mixture_words(n, K)))


@inlined
def model_of(state_words: Pointer) -> Model:
    return open_model(load_pointer(at(state_words, _MODEL_SLOT)))


@inlined
def attach(state_words: Pointer, model_words: Pointer) -> None:
    store_pointer(at(state_words, _MODEL_SLOT), model_words)


@inlined
def open_state(words: Pointer, n: Int) -> State:
    history = _history_columns(at(words, STATUS_WORDS), n)
    return State(words, as_status(words), history, at(words, STATUS_WORDS + HISTORY_WORDS * n))
