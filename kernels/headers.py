"""The C headers as Python data. They are the one definition of every public layout.

The library cannot import `kernels`, so it runs this file by its path. Import nothing of ours here.
"""

import re
from pathlib import Path

import numpy as np
from cffi import FFI

_PREFIX = "edge_mevt_"
_headers = {path.name: path.read_text() for path in sorted(Path(__file__).parent.glob("*.h"))}
TEXT = "".join(_headers.values())

ffi = FFI()
ffi.cdef(re.sub(r'^(#.*|extern "C" \{|\})$', "", TEXT, flags=re.M))


def _constants(enum: str) -> dict[str, int]:
    members = ffi.typeof(f"enum {_PREFIX}{enum}").relements
    return {name.removeprefix(_PREFIX.upper()): value for name, value in members.items()}


def _layout(struct: str) -> np.dtype[np.void]:
    fields = ffi.typeof(struct).fields
    kinds = [(n, f.type.cname.replace("float", "float32").removesuffix("_t")) for n, f in fields]
    return np.dtype(kinds, align=True)


# All by name, without the prefix. An entry point has its parameter list, as the header spells it.
ENUMS = {name: _constants(name) for name in re.findall(rf"^enum {_PREFIX}(\w+)", TEXT, re.M)}
STRUCTS = {name.removeprefix(_PREFIX): _layout(name) for name in ffi.list_types()[0]}
ENTRY_POINTS, HOST_ENTRY_POINTS = (
    dict(re.findall(rf"^int32_t {_PREFIX}(\w+)(\([^;]*\));", _headers[name], re.M))
    for name in ("edge_mevt.h", "edge_mevt_host.h")
)
