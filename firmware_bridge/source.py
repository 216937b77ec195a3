"""Frames from a port in either protocol, through noise, unplugging and restarts."""

import re
import struct
import time
from collections import Counter, deque
from collections.abc import Collection, Iterable, Sequence

from firmware_bridge import BridgeError
from firmware_bridge.feed import Feed
from firmware_bridge.link import POLL, STANDARD_INPUT, Link, LinkLost, StandardInput
from firmware_bridge.packets import VERSION, Kind, PacketDecoder, Sequencer
from firmware_bridge.text.account import Frame
from firmware_bridge.text.assembler import Assembler, Record
from firmware_bridge.text.cells import canonical
from firmware_bridge.text.discovery import REPEATS, discover
from firmware_bridge.text.lines import GARBLED, TAIL, LineSplitter, is_cut_off

ALL_USED = "no errors"

_RETRY = 0.3  # seconds between tries at an unplugged port
_SURVEY_RECORDS = 1000
_NEWS_EVERY = 10.0  # seconds
_PACKET_LIKE = chr(VERSION)  # with which every packet begins
_ERRORS = (
    *("lost", "corrupt", "repeated", "restarts", "reconnects", "timeouts", "refused"),
    *("garbled", "unmatched", "unreadable", "overlong"),
)
# A network peer can die without a word, so a silent connection is made anew after so many seconds.
_FIRST_PATIENCE, _LAST_PATIENCE = 5.0, 60.0
_LULL = 0.5  # seconds of quiet on a new connection, after which a line can only be beginning

Arrival = tuple[Sequence[Record], float]  # what one read brought, and when


class Receiver(Feed):
    """Lines or packets as they come. The first intact packet settles which the device speaks."""

    def __init__(self, url: str, baud: int) -> None:
        self.url, self._baud = url, baud
        self.is_live = url != STANDARD_INPUT
        self._link: Link | StandardInput | None = (
            Link(url, baud) if self.is_live else StandardInput()
        )
        self._binary, self._recent = False, deque[str](maxlen=TAIL)
        self._earlier: Counter[str] = Counter()
        self._begin()
        self._next_try, self._patience = 0.0, _FIRST_PATIENCE

    def _begin(self) -> None:
        self._lines, self._packets = LineSplitter(mid_stream=self.is_live), PacketDecoder()
        self._sequencer, self._suspects = Sequencer(), list[str]()
        self._heard, self._redialled = time.monotonic(), False

    def close(self) -> None:
        if self._link:
            self._link.close()

    @property
    def connected(self) -> bool:
        return self._link is not None

    def error_counts(self) -> Counter[str]:
        return self._earlier + Counter(
            lost=self._sequencer.lost,
            repeated=self._sequencer.repeated,
            restarts=self._sequencer.restarts,
            corrupt=self._packets.corrupt * self._binary,
            overlong=self._lines.overlong,
            partial=self._lines.partial,
        )

    def poll(self) -> Sequence[Record]:
        if self._link is None:
            self._reconnect()
            return []
        try:
            data = self._link.read()
        except EOFError:
            self.ended = True
            return self._last_line()
        except LinkLost:
            self._hang_up()
            return []
        self._mind_silence(bool(data))
        packets = self._packets.feed(data)
        if version := self._packets.other_version:
            raise BridgeError(f"{self.url} speaks version {version} of the protocol, not {VERSION}")
        self._binary = self._binary or self._packets.intact > 0
        if not self._binary:
            lines = self._without_packets(self._lines.feed(data))
            self._recent.extend(lines[-TAIL:])
            return lines
        fresh = (
            p.payload for p in packets if p.kind == Kind.READINGS and self._sequencer.is_new(p)
        )
        return [list(struct.unpack_from(f"<{len(payload) // 4}f", payload)) for payload in fresh]

    def diagnosis(self) -> str:
        if not self.connected:
            return "the port is gone; waiting for it to come back"
        check = "; check the device and --baud" * self.is_live
        if self._recent and not self._binary:
            last = self._recent[-1]
            if GARBLED.search(last) or not discover([last])[0]:
                return f"the last line, {last[:80]!r}, holds no readings{check}"
        return f"no readings are arriving{check}"

    def _last_line(self) -> list[str]:
        """A file's may lack its newline."""
        last, lines = self._lines.end(), self._suspects[1:]
        if self._binary:
            return []
        if is_cut_off(last, self._recent):
            self._earlier["partial"] += 1
        elif last:
            lines.append(last)
        return lines

    def _without_packets(self, lines: list[str]) -> list[str]:
        """A damaged packet may hold digits between newlines, so a line after one waits."""
        if not self._suspects and _PACKET_LIKE not in "".join(lines):
            return lines
        passed = []
        for line in lines:
            if GARBLED.search(line) or (self._suspects and "\ufffd" in line):
                self._earlier["garbled"] += len(self._suspects[1:])
                self._suspects = [line] if self._suspects or _PACKET_LIKE in line else []
                passed.append(line)
            elif len(self._suspects) == 1:
                self._suspects.append(line)
            else:
                passed, self._suspects = [*passed, *self._suspects[1:], line], []
        return passed

    def _mind_silence(self, broken: bool) -> None:
        silence = time.monotonic() - self._heard
        if broken:
            if self._redialled and silence > _LULL:
                self._lines = LineSplitter(mid_stream=False)
            self._heard, self._redialled = time.monotonic(), False
            self._patience = max(self._patience, min(3 * silence, _LAST_PATIENCE))
        elif isinstance(self._link, Link) and self._link.is_remote and silence > self._patience:
            self._patience = min(2 * self._patience, _LAST_PATIENCE)
            self._hang_up()
            self._reconnect()

    def _hang_up(self) -> None:
        if self._link:
            self._link.close()
        self._link, self._earlier = None, self.error_counts()
        self._begin()

    def _reconnect(self) -> None:
        time.sleep(POLL)
        if time.monotonic() >= self._next_try:
            self._next_try = time.monotonic() + _RETRY
            try:
                self._link = Link(self.url, self._baud)
            except BridgeError:
                return
            self._earlier["reconnects"] += 1
            self.connections += 1
            self._heard, self._redialled = time.monotonic(), self._link.is_remote


class FrameSource:
    """Frames of the wanted channels, in their order."""

    def __init__(
        self,
        feed: Feed,
        channels: Sequence[str],
        fields: Sequence[str] = (),
        missing_words: Collection[str] = (),
        blocks: bool = False,
    ) -> None:
        """`fields` names the values of a bare line or a packet, if they are not just `channels`."""
        what, fields = ("fields", fields) if fields else (f"values of {feed.url}", feed.fields)
        given = set(map(canonical, fields))
        if fields and (lacking := [name for name in channels if canonical(name) not in given]):
            raise BridgeError(f"the {what} do not include {', '.join(lacking)}")
        self.feed, self._connections = feed, 0
        self.assembler = Assembler(channels, fields, missing_words, blocks)
        self._reported, self._next_news = self._troubles(), 0.0

    def poll(self) -> list[Frame]:
        return self.frames(self.feed.poll(), final=self.feed.ended)

    def frames(self, records: Sequence[Record], final: bool) -> list[Frame]:
        """Half a frame must not outlive its port. A header does, since it may not come again."""
        if self.feed.is_live and self._connections != self.feed.connections:
            self._connections = self.feed.connections
            self.assembler.labelled.resynchronise()
        return self.assembler.feed(records, final)

    def error_counts(self) -> dict[str, int]:
        counts = self.feed.error_counts() + self.assembler.account.counts
        return {name: counts[name] for name in _ERRORS}

    def report(self) -> str:
        """The link's errors, and all else that has gone unused."""
        account = self.assembler.account
        unused, partial = +account.unused, self.feed.error_counts() + account.counts
        labels = ", ".join(name for name, _ in unused.most_common(8))
        counts = self.error_counts() | {
            "partial": partial["partial"],
            "lines of text": account.counts["messages"],
            f"values not used ({labels})": unused.total(),
        }
        said = (f"{count:,} {what}" for what, count in counts.items() if count)
        report = re.sub(r"\b(1 line|1 value|1 timeout)s", r"\1", ", ".join(said)) or ALL_USED
        return f"{report}; {self.feed.trouble}" if self.feed.trouble else report

    def news(self) -> str | None:
        """The report, if it has changed and has not been given lately."""
        if time.monotonic() < self._next_news or (troubles := self._troubles()) == self._reported:
            return None
        self._reported, self._next_news = troubles, time.monotonic() + _NEWS_EVERY
        return self.report()

    def _troubles(self) -> object:
        """A field that is never used is news only once."""
        return self.error_counts(), set(self.assembler.account.unused)

    def diagnosis(self) -> str:
        sent, wanted = self.assembler.account.last_misfit, ", ".join(self.assembler.channels)
        if not (sent and self.feed.connected):
            return self.feed.diagnosis()
        advice = "; name its values with --fields" * sent.endswith(" values")
        return f"the device sends {sent}, but the channels are {wanted}{advice}"


class Survey:
    """Finds a device's channels in its first output, and keeps that output meanwhile."""

    def __init__(self, frames_wanted: int | None = None) -> None:
        self._wanted = frames_wanted or REPEATS
        self.arrivals: deque[Arrival] = deque(maxlen=_SURVEY_RECORDS)

    def channels(self, arrivals: Iterable[Arrival]) -> list[str]:
        """Takes arrivals until it is sure, or they end."""
        names: list[str] = []
        repeats = 0
        for records, moment in arrivals:
            if records:
                self.arrivals.append((records, moment))
                names, repeats = self._guess()
            if repeats >= REPEATS or (repeats >= self._wanted and not records):
                break
        return names

    def _guess(self) -> tuple[list[str], int]:
        seen = [record for records, _ in self.arrivals for record in records]
        del seen[_SURVEY_RECORDS:-_SURVEY_RECORDS]
        if widths := Counter(len(record) for record in seen if not isinstance(record, str)):
            width, repeats = widths.most_common(1)[0]
            return [f"x{j}" for j in range(width)], repeats
        return discover(list(map(str, seen)))
