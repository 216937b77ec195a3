"""The binary protocol. `docs/protocol.md` specifies it; `firmware/packet.c` is the other end."""

import struct
import zlib
from enum import IntEnum
from typing import NamedTuple

VERSION = 1
MAX_PAYLOAD = 260
REPLY = 0x80  # added to a request's kind

_HEAD = struct.Struct("<BBH")
_CRC_BYTES = 4
_OVERHEAD = _HEAD.size + _CRC_BYTES
MAX_ENCODED = _OVERHEAD + MAX_PAYLOAD + 2
_INTACT = 0x2144DF1C  # the CRC-32 of any message followed by its own CRC-32
_SEQUENCES = 1 << 16
_RECENT = 16  # a sequence number this far back is a repeat; further, the sender restarted


class Kind(IntEnum):
    READINGS = 1
    HELLO = 2
    UPLOAD = 3
    COMMIT = 4
    SCORE = 5
    RESET = 6
    LEARNT = 7
    SAMPLES = 8


class Packet(NamedTuple):
    kind: int
    sequence: int
    payload: bytes


def cobs_encode(data: bytes) -> bytes:
    """The same data without any zero byte."""
    encoded = bytearray()
    for run in data.split(b"\0"):
        while len(run) >= 254:
            encoded += b"\xff" + run[:254]
            run = run[254:]
        encoded += bytes([len(run) + 1]) + run
    return bytes(encoded)


def cobs_decode(encoded: bytes) -> bytes | None:
    data, place = bytearray(), 0
    while place < len(encoded):
        code = encoded[place]
        data += encoded[place + 1 : place + code]
        place += code
        if code == 0 or place > len(encoded):
            return None
        if code < 0xFF and place < len(encoded):
            data.append(0)
    return bytes(data)


def encode(kind: int, sequence: int, payload: bytes = b"") -> bytes:
    """With a zero on each side, so that noise before a packet cannot spoil it."""
    body = _HEAD.pack(VERSION, kind, sequence % _SEQUENCES) + payload
    return b"\0" + cobs_encode(body + zlib.crc32(body).to_bytes(_CRC_BYTES, "little")) + b"\0"


def encode_readings(sequence: int, readings: list[float]) -> bytes:
    return encode(Kind.READINGS, sequence, struct.pack(f"<{len(readings)}f", *readings))


class PacketDecoder:
    """Intact packets from bytes that come in any pieces, in bounded memory."""

    def __init__(self) -> None:
        self._pending = b""
        self.intact = self.corrupt = 0
        self.other_version: int | None = None

    def feed(self, data: bytes) -> list[Packet]:
        *pieces, pending = (self._pending + data).split(b"\0")
        self._pending = pending[: MAX_ENCODED + 1]  # already too long to be a packet
        packets = []
        for piece in filter(None, pieces):
            body = cobs_decode(piece[: MAX_ENCODED + 1]) or b""
            if not 0 <= len(body) - _OVERHEAD <= MAX_PAYLOAD or zlib.crc32(body) != _INTACT:
                self.corrupt += self.intact > 0  # before that, it is what a port opens onto
                continue
            self.intact += 1
            version, kind, sequence = _HEAD.unpack_from(body)
            if version == VERSION:
                packets.append(Packet(kind, sequence, body[_HEAD.size : -_CRC_BYTES]))
            else:
                self.other_version = version
        return packets


class Sequencer:
    """Counts gaps in the sequence numbers, and weeds out repeats."""

    def __init__(self) -> None:
        self._recent: list[Packet] = []
        self.lost = self.repeated = self.restarts = 0

    def is_new(self, packet: Packet) -> bool:
        if self._recent:
            ahead = (packet.sequence - self._recent[-1].sequence) % _SEQUENCES
            if 0 < ahead < _SEQUENCES // 2 and (packet.sequence or ahead <= _RECENT):
                self.lost += ahead - 1
            elif packet in self._recent:
                self.repeated += 1
                return False
            else:
                self.restarts += 1
                self._recent.clear()
        self._recent.append(packet)
        del self._recent[:-_RECENT]
        return True
