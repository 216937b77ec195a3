"""The TOML file that says which Modbus registers to poll, and what their words mean."""

import struct
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from firmware_bridge import BridgeError
from firmware_bridge.text.cells import canonical

_FORMATS = {
    **{"int16": "h", "uint16": "H", "int32": "i", "uint32": "I", "int64": "q", "uint64": "Q"},
    **{"float32": "f", "float64": "d"},
}
_MAX_BYTES = 1 << 20

Unit = Annotated[int, Field(ge=0, le=255)]
Order = Literal["big", "little"]
Seconds = Annotated[float, Field(gt=0, le=86_400)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class Register(_Strict):
    address: int = Field(ge=0, le=0xFFFF)
    table: Literal["holding", "input", "coil", "discrete"] = "holding"
    type: Literal[*_FORMATS] = "uint16"  # type: ignore[valid-type]
    word_order: Order | None = None
    scale: float = 1
    offset: float = 0
    unit: Unit | None = None

    @property
    def count(self) -> int:
        """Of words, or of bits."""
        return struct.calcsize(">" + _FORMATS[self.type]) // 2

    def reading(self, words: Sequence[int]) -> float:
        ordered = words[::-1] if self.word_order == "little" else words
        (raw,) = struct.unpack(">" + _FORMATS[self.type], struct.pack(f">{len(words)}H", *ordered))
        value = raw * self.scale + self.offset
        # Without the noise of binary fractions, so that 217 tenths are logged as 21.7.
        return float(f"{value:.15g}") if isinstance(raw, int) else value


class RegisterMap(_Strict):
    device: str = Field(min_length=1)
    period: Seconds = 1
    timeout: Seconds = 1
    unit: Unit = 1
    word_order: Order = "big"
    baud: int = Field(19200, gt=0, le=10_000_000)
    parity: Literal["N", "E", "O"] = "N"
    stop_bits: Literal[1, 2] = 1
    registers: dict[str, Register] = Field(min_length=1, max_length=256)

    def complete_registers(self) -> list[Register]:
        """With the file's unit and word order where they give none."""
        shared = {"unit": self.unit, "word_order": self.word_order}
        return [
            Register.model_validate(shared | register.model_dump(exclude_none=True))
            for register in self.registers.values()
        ]


def read_register_map(path: Path) -> RegisterMap:
    with path.open("rb") as file:
        if len(content := file.read(_MAX_BYTES + 1)) > _MAX_BYTES:
            raise BridgeError(f"{path} is over 1 MiB, so it is no file of registers")
    try:
        found = RegisterMap.model_validate(tomllib.loads(content.decode("utf-8-sig")))
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors()[:5])
        said = "; ".join(faults).replace("Extra inputs are not permitted", "no such key")
        said = said.replace(
            "Input should be a valid dictionary or instance of Register",
            "write a register as { address = 0 }, and other keys above [registers]",
        )
        raise BridgeError(f"{path}: {said}") from None
    except (ValueError, RecursionError) as error:
        raise BridgeError(f"{path} is not TOML in UTF-8: {error}") from None
    if len(set(map(canonical, found.registers))) < len(found.registers):
        raise BridgeError(f"{path}: two registers' names differ only in case or spaces")
    for name, register in found.registers.items():
        if register.table in ("coil", "discrete") and "type" in register.model_fields_set:
            raise BridgeError(f"{path}: {name} is a single bit, so it takes no type")
    return found
