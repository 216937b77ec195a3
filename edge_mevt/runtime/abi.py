"""The kernel's C headers, as Python sees them. They are the one definition of every layout."""

import re
from enum import IntEnum
from pathlib import Path

import numpy as np
from cffi import FFI

from edge_mevt.errors import EdgeMevtError

_PACKAGE = Path(__file__).resolve().parents[1]
_BUNDLED = _PACKAGE / "_bundled" / "kernels"
KERNELS = _BUNDLED if _BUNDLED.is_dir() else _PACKAGE.parent / "kernels"

ffi = FFI()
_text = "".join((KERNELS / name).read_text() for name in ("edge_mevt.h", "edge_mevt_model.h"))
ffi.cdef(re.sub(r'^(#.*|extern "C" \{|\})$', "", _text, flags=re.M))

# Each entry point's parameter list, as the header spells it.
ENTRY_POINTS: dict[str, str] = dict(
    re.findall(r"^int32_t edge_mevt_(\w+)(\([^;]*\));", _text, re.M)
)


def _constants(enum: str) -> dict[str, int]:
    members = ffi.typeof(f"enum edge_mevt_{enum}").relements
    return {name.removeprefix("EDGE_MEVT_"): value for name, value in members.items()}


def _struct(name: str) -> np.dtype[np.void]:
    fields = ffi.typeof(name).fields
    kinds = [(n, f.type.cname.replace("float", "float32").removesuffix("_t")) for n, f in fields]
    return np.dtype(kinds).newbyteorder("<")


FORMAT, FEATURE, STATUS = _constants("format"), _constants("feature"), _constants("status")
SIDE = _constants("side")
HEADER = _struct("edge_mevt_header")
CHANNEL = _struct("edge_mevt_channel")
PEAKS = _struct("edge_mevt_peaks")
POSTERIOR = _struct("edge_mevt_posterior")
VERDICT = _struct("edge_mevt_verdict")
_STATES = _constants("state")


class State(IntEnum):
    """What the detector thinks of a frame. `str()` gives the word that files and screens use."""

    LEARNING = _STATES["LEARNING"]
    WARMING = _STATES["WARMING"]
    NORMAL = _STATES["NORMAL"]
    ALARM = _STATES["ALARM"]
    SENSOR_FAULT = _STATES["SENSOR_FAULT"]
    NO_DATA = _STATES["NO_DATA"]
    INHIBITED = _STATES["INHIBITED"]

    def __str__(self) -> str:
        return self.name.lower().replace("_", "-")

    def __format__(self, specification: str) -> str:
        return format(str(self), specification)


_EXPLANATIONS = {
    "TRUNCATED": "the model is cut short",
    "NOT_A_MODEL": "this is not an edge_mevt model",
    "BAD_VERSION": "the model is damaged, or was written by a newer edge_mevt",
    "BAD_CHECKSUM": "the model is damaged: its checksum does not match",
    "OUT_OF_RANGE": "the model holds a value that is out of range",
    "WRONG_SHAPE": "the kernel was built for other channels, components or features",
    "NOT_A_LEARNER": "this model learns nothing on the device",
    "OTHER_MODEL": "what was learnt belongs to another model",
    "STATE_TOO_SMALL": "the model needs more memory than was set aside for its state",
}


def explain(status: int) -> str:
    name = next((name for name, code in STATUS.items() if code == status), f"status {status}")
    return _EXPLANATIONS.get(name, f"the kernel reported {name}")


def checked(status: int) -> int:
    if status < 0:
        raise EdgeMevtError(explain(status))
    return status
