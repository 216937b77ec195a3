"""A model's file, of any released format."""

import struct
import zlib
from pathlib import Path

from edge_mevt.errors import EdgeMevtError
from edge_mevt.files import PathLike, write_file
from edge_mevt.model import codec, migration
from edge_mevt.model.abi import FORMAT, STATUS, explain
from edge_mevt.model.model import Model

_MAX_BYTES = 16 << 20  # the largest shape takes 2.3 MB
_PREAMBLE = struct.Struct("<4I")  # the same in every format
_DECODERS = {1: migration.decode_format_1, FORMAT["VERSION"]: codec.decode}


def parse(data: bytes) -> Model:
    """Checks that the bytes are whole. Whether their values are in range is the kernel's to say."""
    if len(data) < _PREAMBLE.size:
        raise _refusal("TRUNCATED")
    magic, checksum, version, size = _PREAMBLE.unpack_from(data)
    if magic != FORMAT["MAGIC"]:
        raise _refusal("NOT_A_MODEL")
    if version not in _DECODERS:
        raise _refusal("BAD_VERSION")
    if size > len(data):
        raise _refusal("TRUNCATED")
    if zlib.crc32(data[codec.CHECKED_FROM : size]) != checksum:
        raise _refusal("BAD_CHECKSUM")
    try:
        return _DECODERS[version](data[:size])
    except EdgeMevtError:
        raise
    except (ValueError, OverflowError):
        raise _refusal("OUT_OF_RANGE") from None


def _refusal(status: str) -> EdgeMevtError:
    return EdgeMevtError(explain(STATUS[status]))


def read_model(path: PathLike) -> Model:
    with Path(path).open("rb") as file:
        return parse(file.read(_MAX_BYTES))


def write_model(path: PathLike, model: Model) -> None:
    write_file(path, codec.encode(model))
