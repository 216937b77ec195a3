"""Readings from an MQTT broker, where each message on one topic is a line."""

import queue
import re
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from paho.mqtt.client import MQTTMessage

from firmware_bridge import BridgeError
from firmware_bridge.broker import Address, Broker
from firmware_bridge.feed import Feed
from firmware_bridge.link import POLL
from firmware_bridge.text.assembler import Record
from firmware_bridge.text.lines import MAX_LINE, undressed

_MOST_WAITING, _MOST_AT_ONCE = 100_000, 1000  # messages
_FILTER = re.compile(r"((\+|[^+#/]*)/)*(#|\+|[^+#/]*)")


class Message(NamedTuple):
    topic: str
    text: str
    retained: bool  # so it is a last known value, and no new reading
    moment: float


class TopicFeed(Feed):
    def __init__(self, address: Address) -> None:
        if not (address.topic and _FILTER.fullmatch(address.topic)):
            raise BridgeError(
                "end the broker's URL with a topic, such as /plant/pump, or a filter, such as "
                "/plant/pump/# or /plant/+/state"
            )
        self.url, self._counts = f"{address.topic} on {address}", Counter[str]()
        self._messages, self._last = queue.Queue[Message](_MOST_WAITING), ""
        self._broker = broker = Broker(address, lambda: broker.subscribe(address.topic, qos=1))
        broker.on_message, broker.on_subscribe = self._take, self._subscribed
        broker.start()

    @property
    def connected(self) -> bool:
        return not self._broker.trouble

    def poll(self) -> Sequence[Record]:
        return [
            line
            for message in self.messages()
            if not message.retained
            for line in lines_of(message.text)
        ]

    def messages(self) -> list[Message]:
        if self._broker.is_refused and not self._broker.joins:
            raise BridgeError(self._broker.trouble)
        found = []
        with suppress(queue.Empty):
            found.append(self._messages.get(timeout=POLL))
            while len(found) < _MOST_AT_ONCE:
                found.append(self._messages.get_nowait())
        return found

    def error_counts(self) -> Counter[str]:
        return self._counts.copy() + Counter(reconnects=self._broker.joins - 1)

    def diagnosis(self) -> str:
        last = f"; the last message was {self._last!r}" * bool(self._last)
        return self._broker.trouble or self.trouble or f"no readings come from {self.url}{last}"

    def close(self) -> None:
        self._broker.disconnect()

    def _take(self, _client: Any, _data: Any, message: MQTTMessage) -> None:
        if len(message.payload) > MAX_LINE:
            self._counts["overlong"] += 1
            return
        text = message.payload.decode(errors="replace")
        self._last = text[:80]
        try:
            self._messages.put_nowait(
                Message(message.topic, text, message.retain, time.monotonic())
            )
        except queue.Full:
            self._counts["lost"] += 1

    def _subscribed(self, _client: Any, _data: Any, _id: int, reasons: Any, _more: Any) -> None:
        self.trouble = f"we may not subscribe to {self.url}" * reasons[0].is_failure


def lines_of(text: str) -> list[str]:
    """One JSON object may be spread over several."""
    if _is_one_object(text):
        return [re.sub(r"^\s*\{\s+", "{", " ".join(text.splitlines()))]
    return undressed("\n".join(text.splitlines())).splitlines()


def _is_one_object(text: str) -> bool:
    return text.lstrip().startswith("{") and not re.search(r"\}\s*\{", text)
