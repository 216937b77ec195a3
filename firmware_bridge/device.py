"""The host's end of a conversation with the reference firmware."""

import struct
import time
from typing import NamedTuple

from firmware_bridge import BridgeError
from firmware_bridge.link import Link
from firmware_bridge.packets import MAX_PAYLOAD, REPLY, Kind, PacketDecoder, encode

_TIMEOUT, _TRIES = 0.5, 20  # seconds for a reply, and sendings of one request
_CHUNK = MAX_PAYLOAD - 4
_SAMPLE_BYTES = 240  # a whole number of samples, for 1 to 6 axes
_SCORED = struct.Struct("<I16s")  # a reply may grow at its end
REBUILD = "export this model again, and rebuild the firmware from that export"
_BRIDGE_STATUS = {
    -100: "the firmware did not understand a request",
    -101: "the firmware has no room",
}


class Refused(BridgeError):
    """The device answered with a negative status."""

    def __init__(self, status: int) -> None:
        super().__init__(_BRIDGE_STATUS.get(status, f"status {status}"))
        self.status, self.by_kernel = status, status not in _BRIDGE_STATUS


class Greeting(NamedTuple):
    model_room: int  # bytes
    ticks_per_second: int
    model_checksum: int  # of the model that is running


class Scored(NamedTuple):
    verdict: bytes
    ticks: int  # that the kernel took
    round_trip: float  # seconds


class Device:
    """One request at a time, sent again until it is answered. The device never does one twice."""

    def __init__(self, link: Link) -> None:
        self._link, self._decoder, self._sequence = link, PacketDecoder(), 0
        self.resent = 0

    @property
    def corrupt(self) -> int:
        return self._decoder.corrupt

    def hello(self) -> Greeting:
        resent = self.resent
        greeting = Greeting(*struct.unpack("<3I", self._ask(Kind.HELLO)))
        self.resent = resent  # a board that is still booting has lost nothing
        return greeting

    def upload(self, model: bytes) -> None:
        """The running model stays until the whole new one has passed the kernel's checks."""
        for offset in range(0, len(model), _CHUNK):
            self._ask(Kind.UPLOAD, struct.pack("<I", offset) + model[offset : offset + _CHUNK])
        self._ask(Kind.COMMIT, struct.pack("<I", len(model)))

    def score(self, frame: bytes) -> Scored:
        return self._scored(Kind.SCORE, frame)

    def take_samples(self, samples: bytes) -> Scored:
        """Up to one hop of them. The verdict is all zeros unless they complete a frame."""
        starts = range(0, len(samples), _SAMPLE_BYTES)
        parts = [self._scored(Kind.SAMPLES, samples[i : i + _SAMPLE_BYTES]) for i in starts]
        verdicts, ticks, round_trips = zip(*parts, strict=True)
        return Scored(verdicts[-1], sum(ticks), sum(round_trips))

    def _scored(self, kind: Kind, payload: bytes) -> Scored:
        start = time.perf_counter()
        reply = self._ask(kind, payload)
        if len(reply) < _SCORED.size:
            raise BridgeError(f"the firmware is too old to send a whole verdict: {REBUILD}")
        ticks, verdict = _SCORED.unpack_from(reply)
        return Scored(verdict, ticks, time.perf_counter() - start)

    def reset(self) -> None:
        self._ask(Kind.RESET)

    def learnt(self) -> bytes:
        data = b""
        while chunk := self._ask(Kind.LEARNT, struct.pack("<I", len(data))):
            data += chunk
        return data

    def _ask(self, kind: Kind, payload: bytes = b"") -> bytes:
        self._sequence = (self._sequence + 1) % (1 << 16)
        for attempt in range(_TRIES):
            self.resent += attempt > 0
            self._link.write(encode(kind, self._sequence, payload))
            deadline = time.monotonic() + _TIMEOUT
            while time.monotonic() < deadline:
                for reply in self._decoder.feed(self._link.read()):
                    if reply[:2] == (kind | REPLY, self._sequence):
                        if (status := int.from_bytes(reply.payload[:4], "little", signed=True)) < 0:
                            raise Refused(status)
                        return reply.payload[4:]
        raise BridgeError(
            f"no answer from {self._link.url} in {_TIMEOUT * _TRIES:g} s: check --baud, and that "
            "the device runs the reference firmware"
        )
