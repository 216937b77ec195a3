"""Frames from a port in either protocol, through noise, unplugging and restarts."""

import struct
import time
from collections import Counter
from collections.abc import Sequence
from typing import Self

from firmware_bridge import BridgeError
from firmware_bridge.lines import Assembler, Fields, LineSplitter, canonical, discover, parse
from firmware_bridge.link import POLL, STANDARD_INPUT, Link, LinkLost, StandardInput
from firmware_bridge.packets import VERSION, Kind, PacketDecoder, Sequencer

_RETRY = 0.3  # seconds between tries at an unplugged port
_SURVEY_RECORDS, _SURVEY_REPEATS = 1000, 4
_TROUBLES = ("lost", "corrupt", "repeated", "restarts", "unmatched", "overlong", "reconnects")

Frame = list[float]
Record = str | Frame  # a line of text, or a packet's readings


class Receiver:
    """Lines or packets as they come. The first intact packet settles which the device speaks."""

    def __init__(self, url: str, baud: int) -> None:
        self.url, self._baud = url, baud
        self.is_port = url != STANDARD_INPUT
        self._link: Link | StandardInput | None = (
            Link(url, baud) if self.is_port else StandardInput()
        )
        self.ended = False  # only standard input does
        self.bytes = 0
        self._earlier: Counter[str] = Counter()
        self._begin()
        self._next_try = 0.0

    def _begin(self) -> None:
        self._lines, self._packets = LineSplitter(mid_stream=self.is_port), PacketDecoder()
        self._sequencer = Sequencer()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._link:
            self._link.close()

    @property
    def connected(self) -> bool:
        return self._link is not None

    @property
    def reconnects(self) -> int:
        return self._earlier["reconnects"]

    def troubles(self) -> Counter[str]:
        sequencer = self._sequencer
        counts = {
            "lost": sequencer.lost,
            "repeated": sequencer.repeated,
            "restarts": sequencer.restarts,
        }
        return self._earlier + Counter(
            counts, corrupt=self._packets.corrupt, overlong=self._lines.overlong
        )

    def poll(self) -> Sequence[Record]:
        """Returns within about POLL seconds."""
        if self._link is None:
            self._reconnect()
            return []
        try:
            data = self._link.read()
        except EOFError:  # a file's last line may lack its newline
            self.ended, data = True, b"\n"
        except LinkLost:
            self._link.close()
            self._link, self._earlier = None, self.troubles()
            self._begin()
            return []
        self.bytes += len(data)
        packets = self._packets.feed(data)
        if version := self._packets.other_version:
            raise BridgeError(f"{self.url} speaks version {version} of the protocol, not {VERSION}")
        if not self._packets.intact:
            return self._lines.feed(data)
        fresh = (
            p.payload for p in packets if p.kind == Kind.READINGS and self._sequencer.is_new(p)
        )
        return [list(struct.unpack_from(f"<{len(payload) // 4}f", payload)) for payload in fresh]

    def _reconnect(self) -> None:
        time.sleep(POLL)
        if time.monotonic() >= self._next_try:
            self._next_try = time.monotonic() + _RETRY
            try:
                self._link = Link(self.url, self._baud)
            except BridgeError:
                return
            self._earlier["reconnects"] += 1


class FrameSource:
    """Frames of the wanted channels, in their order."""

    def __init__(
        self, receiver: Receiver, channels: Sequence[str], fields: Sequence[str] = ()
    ) -> None:
        """`fields` names the values of a bare line or a packet, if they are not just `channels`."""
        given = set(map(canonical, fields))
        if fields and (lacking := [name for name in channels if canonical(name) not in given]):
            raise BridgeError(f"the fields do not include {', '.join(lacking)}")
        self.receiver, self.channels, self._fields = receiver, channels, fields
        self._reconnects, self._unmatched = receiver.reconnects, 0
        self._assembler = Assembler(channels, fields, mid_stream=receiver.is_port)

    def poll(self) -> list[Frame]:
        return self.frames(self.receiver.poll())

    def frames(self, records: Sequence[Record]) -> list[Frame]:
        if self._reconnects != self.receiver.reconnects:  # half a frame must not outlive its port
            self._reconnects, self._unmatched = (
                self.receiver.reconnects,
                self.troubles()["unmatched"],
            )
            self._assembler = Assembler(self.channels, self._fields, mid_stream=True)
        frames = self._assembler.feed(records)
        return frames + self._assembler.flush() if self.receiver.ended else frames

    def troubles(self) -> dict[str, int]:
        counts = self.receiver.troubles()
        counts["unmatched"] = self._unmatched + self._assembler.misfits
        return {name: counts[name] for name in _TROUBLES}

    def diagnosis(self) -> str:
        """Why no frames are coming, as far as can be told."""
        unmatched: Fields | None = self._assembler.unmatched
        if not self.receiver.connected:
            return "the port is gone; waiting for it to come back"
        if unmatched:
            wanted = ", ".join(self.channels)
            if unmatched.labels:
                return f"the device sends {', '.join(unmatched.labels)[:200]}, but the channels are {wanted}"
            count = len(unmatched.values)
            return f"the device sends {count} values, but the channels are {wanted}; name its values with --fields"
        return "no readings are arriving; check the device and --baud"


class Survey:
    """Finds a device's channels in its first output, and keeps that output meanwhile."""

    def __init__(self, named: Sequence[str]) -> None:
        self._named = named
        self.arrivals: list[tuple[Sequence[Record], float]] = []

    def add(
        self, records: Sequence[Record], now: float, last: bool, wanted: int | None
    ) -> Sequence[str]:
        """The channels, once enough has been seen of them."""
        if records:
            self.arrivals = [*self.arrivals[-_SURVEY_RECORDS:], (records, now)]
        if self._named or not (records or last):
            return self._named
        seen = [record for records, _ in self.arrivals for record in records][-_SURVEY_RECORDS:]
        widths = Counter(len(record) for record in seen if not isinstance(record, str))
        lines = [record for record in seen if isinstance(record, str)]
        parsed = [fields for fields in map(parse, lines) if fields]
        # A boot message can hold numbers too, but only readings come round again.
        shapes = Counter((*fields.labels, len(fields.values)) for fields in parsed) + widths
        repeats = max(shapes.values(), default=0)
        if repeats < min(_SURVEY_REPEATS, wanted or _SURVEY_REPEATS) and not (last and repeats):
            return []
        return [f"x{j}" for j in range(widths.most_common(1)[0][0])] if widths else discover(lines)
