"""Frames from a port in either protocol, through noise, unplugging and restarts."""

import re
import struct
import time
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from typing import Self

from firmware_bridge import BridgeError
from firmware_bridge.lines import Assembler, LineSplitter, canonical, discover, parse
from firmware_bridge.link import POLL, STANDARD_INPUT, Link, LinkLost, StandardInput
from firmware_bridge.packets import MAX_ENCODED, VERSION, Kind, PacketDecoder, Sequencer

_RETRY = 0.3  # seconds between tries at an unplugged port
_SURVEY_RECORDS, _SURVEY_REPEATS = 1000, 4
_BANNER_LINES = 20  # with addresses in them, as an ESP32 prints several alike when it boots
_PACKET_LIKE = re.compile(rb"\0[^\0]{0,2}\x01[^\0]{0,%d}" % MAX_ENCODED)
_ERRORS = ("lost", "corrupt", "repeated", "restarts", "unmatched", "overlong", "reconnects")

Frame = list[float]
Record = str | Frame  # a line of text, or a packet's readings
Arrival = tuple[Sequence[Record], float]  # what one read brought, and when


class Receiver:
    """Lines or packets as they come. The first intact packet settles which the device speaks."""

    def __init__(self, url: str, baud: int) -> None:
        self.url, self._baud = url, baud
        self.is_port = url != STANDARD_INPUT
        self._link: Link | StandardInput | None = (
            Link(url, baud) if self.is_port else StandardInput()
        )
        self.ended = False  # only standard input does
        self._binary, self._last_line = False, ""
        self._earlier: Counter[str] = Counter()
        self._begin()
        self._next_try = 0.0

    def _begin(self) -> None:
        self._lines, self._packets = LineSplitter(mid_stream=self.is_port), PacketDecoder()
        self._sequencer, self._behind = Sequencer(), b""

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

    def error_counts(self) -> Counter[str]:
        return self._earlier + Counter(
            lost=self._sequencer.lost,
            repeated=self._sequencer.repeated,
            restarts=self._sequencer.restarts,
            corrupt=self._packets.corrupt,
            overlong=self._lines.overlong,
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
            self._link, self._earlier = None, self.error_counts()
            self._begin()
            return []
        packets = self._packets.feed(data)
        if version := self._packets.other_version:
            raise BridgeError(f"{self.url} speaks version {version} of the protocol, not {VERSION}")
        self._binary = self._binary or self._packets.intact > 0
        if not self._binary:
            lines = self._lines.feed(self._without_packets(data))
            self._last_line = lines[-1] if lines else self._last_line
            return lines
        fresh = (
            p.payload for p in packets if p.kind == Kind.READINGS and self._sequencer.is_new(p)
        )
        return [list(struct.unpack_from(f"<{len(payload) // 4}f", payload)) for payload in fresh]

    def diagnosis(self) -> str:
        """Why no frames are coming, as far as can be told."""
        if not self.connected:
            return "the port is gone; waiting for it to come back"
        check = "; check the device and --baud" * self.is_port
        if self._last_line and not self._binary and parse(self._last_line) is None:
            return f"the last line, {self._last_line[:80]!r}, holds no readings{check}"
        return f"no readings are arriving{check}"

    def _without_packets(self, data: bytes) -> bytes:
        """Blanks what begins like a packet: a damaged one may hold digits between newlines."""
        seen = self._behind + data
        self._behind = seen[-MAX_ENCODED:]
        blanked = _PACKET_LIKE.sub(lambda match: bytes(len(match[0])), seen)
        return blanked[len(seen) - len(data) :]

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
            self._reconnects = self.receiver.reconnects
            self._unmatched += self._assembler.misfits
            self._assembler = Assembler(self.channels, self._fields, mid_stream=True)
        frames = self._assembler.feed(records)
        return frames + self._assembler.flush() if self.receiver.ended else frames

    def error_counts(self) -> dict[str, int]:
        counts = self.receiver.error_counts()
        counts["unmatched"] = self._unmatched + self._assembler.misfits
        return {name: counts[name] for name in _ERRORS}

    def diagnosis(self) -> str:
        unmatched, wanted = self._assembler.unmatched, ", ".join(self.channels)
        if not (unmatched and self.receiver.connected):
            return self.receiver.diagnosis()
        sent = ", ".join(unmatched.labels)[:200] or f"{len(unmatched.values)} values"
        advice = "" if unmatched.labels else "; name its values with --fields"
        return f"the device sends {sent}, but the channels are {wanted}{advice}"


class Survey:
    """Finds a device's channels in its first output, and keeps that output meanwhile."""

    def __init__(self, frames_wanted: int | None = None) -> None:
        self._wanted = frames_wanted or _SURVEY_REPEATS
        self.arrivals: deque[Arrival] = deque(maxlen=_SURVEY_RECORDS)

    def channels(self, arrivals: Iterable[Arrival]) -> list[str]:
        """Takes arrivals until it is sure, or they end."""
        names: list[str] = []
        repeats = 0
        for records, moment in arrivals:
            if records:
                self.arrivals.append((records, moment))
                names, repeats = self._guess()
            if repeats >= _SURVEY_REPEATS or (repeats >= self._wanted and not records):
                break
        return names

    def _guess(self) -> tuple[list[str], int]:
        """A boot message can hold numbers too, but only readings come round again."""
        seen = [record for records, _ in self.arrivals for record in records][-_SURVEY_RECORDS:]
        if widths := Counter(len(record) for record in seen if not isinstance(record, str)):
            width, repeats = widths.most_common(1)[0]
            return [f"x{j}" for j in range(width)], repeats
        lines = list(map(str, seen))
        if sum("0x" in line for line in lines) <= _BANNER_LINES:
            lines = [line for line in lines if "0x" not in line]
        shapes = Counter((*f.labels, len(f.values)) for f in map(parse, lines) if f)
        return discover(lines), max(shapes.values(), default=0)
