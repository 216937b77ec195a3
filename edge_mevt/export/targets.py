"""The CPUs that a kernel can be exported for."""

import tomllib
from typing import Any

from edge_mevt.errors import EdgeMevtError
from edge_mevt.model.abi import KERNELS
from edge_mevt.runtime.kernel import host_target

TARGETS: dict[str, dict[str, Any]] = tomllib.loads((KERNELS / "targets.toml").read_text())
NAMES = ["host", *TARGETS]


def find_target(name: str) -> dict[str, Any]:
    if name == "host":
        return host_target() | {"gcc": "cc"}
    if name not in TARGETS:
        xtensa = name.startswith(("esp32", "esp8266", "xtensa"))
        hint = " (Xtensa parts are not supported; RISC-V ESP32s take rv32imc)" if xtensa else ""
        raise EdgeMevtError(f"no target {name!r}{hint}; the targets are {', '.join(NAMES)}")
    return TARGETS[name]
