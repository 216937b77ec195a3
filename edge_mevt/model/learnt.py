"""The seal on a saved copy of what a device has learnt: a checksum, then a model's identity."""

import struct
import zlib

from edge_mevt.model.metadata import Alias

SEAL = struct.Struct("<2I")


def resealed(learnt: bytes, alias: Alias | None) -> bytes:
    """Under the identity that its seal stands for. All else is left for the kernel to judge."""
    if alias and learnt.startswith(_seal(alias.seal, content := learnt[SEAL.size :])):
        return _seal(alias.identity, content) + content
    return learnt


def _seal(identity: int, content: bytes) -> bytes:
    return SEAL.pack(zlib.crc32(struct.pack("<I", identity) + content), identity)
