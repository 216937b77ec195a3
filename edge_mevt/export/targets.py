"""The CPUs that a kernel can be exported for."""

import sys
import tomllib
from typing import Any

from edge_mevt.errors import EdgeMevtError
from edge_mevt.model.abi import KERNELS
from edge_mevt.runtime.kernel import host_target

TARGETS: dict[str, dict[str, Any]] = tomllib.loads((KERNELS / "targets.toml").read_text())
NAMES = ["c", "host", *TARGETS]


def find_target(name: str) -> dict[str, Any]:
    if name == "c":
        return {"gcc": "cc"}
    if name == "host":
        if sys.platform != "linux":
            raise EdgeMevtError("the target host needs Linux; for this machine, use the target c")
        return host_target() | {"gcc": "cc"}
    if name not in TARGETS:
        raise EdgeMevtError(
            f"no target {name!r}; the targets are {', '.join(NAMES)}. c is source for any chip"
        )
    return TARGETS[name]
