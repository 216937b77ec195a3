"""The kernel's C headers, as Python sees them."""

import runpy
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np
from cffi import FFI

from edge_mevt.errors import EdgeMevtError

_PACKAGE = Path(__file__).resolve().parents[1]
_BUNDLED = _PACKAGE / "_bundled" / "kernels"
KERNELS = _BUNDLED if _BUNDLED.is_dir() else _PACKAGE.parent / "kernels"

_headers = runpy.run_path(str(KERNELS / "headers.py"))
_ENUMS: dict[str, dict[str, int]] = _headers["ENUMS"]
_STRUCTS: dict[str, np.dtype[np.void]] = _headers["STRUCTS"]

ffi: FFI = _headers["ffi"]
ENTRY_POINTS: dict[str, str] = _headers["ENTRY_POINTS"]
HOST_ENTRY_POINTS: dict[str, str] = _headers["HOST_ENTRY_POINTS"]
FORMAT, FEATURE, STATUS, SIDE, ROLE, _STATES, _REASONS = (
    _ENUMS[name] for name in ("format", "feature", "status", "side", "role", "state", "reason")
)
HEADER, CHANNEL, PEAKS, POSTERIOR, VERDICT = (
    _STRUCTS[name] for name in ("header", "channel", "peaks", "posterior", "verdict")
)
BOUNDS, SIGNAL, TEST, PREDICTOR = (
    _STRUCTS[name] for name in ("bounds", "signal", "test", "predictor")
)
FRONT_END = _STRUCTS["front_end"]
KINDS = FEATURE["LEARN"] | FEATURE["PEAKS"]  # the features that say which detector a model is
NEVER = 0xFFFFFFFF  # a limit on absence or repeats that is never reached
FLOAT_MAX = 3e38  # the largest value that a model may hold


class Shape(NamedTuple):
    """What a kernel is built for: exactly this or, if generic, anything up to it."""

    channels: int = FORMAT["MAX_CHANNELS"]
    components: int = FORMAT["MAX_COMPONENTS"]
    features: int = FEATURE["ALL_FEATURES"]
    generic: bool = True
    names: int = 0  # the hashes of the channels that firmware pushes, if it is to check them
    name_set: int = 0


class _Code(IntEnum):
    """`str()` gives the word that files and screens use."""

    def __str__(self) -> str:
        return self.name.lower().replace("_", "-")

    def __format__(self, specification: str) -> str:
        return format(str(self), specification)


class State(_Code):
    """What the detector thinks of a frame."""

    LEARNING = _STATES["LEARNING"]
    WARMING = _STATES["WARMING"]
    NORMAL = _STATES["NORMAL"]
    ALARM = _STATES["ALARM"]
    SENSOR_FAULT = _STATES["SENSOR_FAULT"]
    NO_DATA = _STATES["NO_DATA"]
    INHIBITED = _STATES["INHIBITED"]
    UNFAMILIAR = _STATES["UNFAMILIAR"]


class Reason(_Code):
    """Why a channel is in alarm."""

    NONE = _REASONS["NONE"]
    TOO_HIGH = _REASONS["TOO_HIGH"]
    TOO_LOW = _REASONS["TOO_LOW"]
    OUT_OF_LINE = _REASONS["OUT_OF_LINE"]
    SPIKE = _REASONS["SPIKE"]
    NOISY = _REASONS["NOISY"]
    TOO_QUIET = _REASONS["TOO_QUIET"]
    PAST_LIMIT = _REASONS["PAST_LIMIT"]


_EXPLANATIONS = {
    "TRUNCATED": "the model is cut short",
    "NOT_A_MODEL": "this is not an edge_mevt model",
    "BAD_VERSION": "the model is damaged, or was written by a newer edge_mevt",
    "BAD_CHECKSUM": "the model is damaged: its checksum does not match",
    "OUT_OF_RANGE": "the model holds a value that is out of range",
    "WRONG_SHAPE": "the kernel was built for other channels, components or features",
    "NOT_A_LEARNER": "this model learns nothing on the device",
    "OTHER_MODEL": "what was learnt belongs to another model",
    "OTHER_CHANNELS": "the model's channels have other names, or another order",
    "STATE_TOO_SMALL": "the model needs more memory than was set aside for its state",
}


def explain(status: int) -> str:
    name = next((name for name, code in STATUS.items() if code == status), f"status {status}")
    return _EXPLANATIONS.get(name, f"the kernel reported {name}")


def checked(status: int) -> int:
    if status < 0:
        raise EdgeMevtError(explain(status))
    return status
