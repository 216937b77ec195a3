"""State, events and availability on an MQTT broker, and acknowledgements from it."""

import hashlib
import json
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from paho.mqtt.client import MQTTMessage

from edge_mevt.errors import EdgeMevtError
from edge_mevt.live.station.home_assistant import discovery
from edge_mevt.live.station.outputs import Output, Status
from edge_mevt.live.station.store import Outbox
from firmware_bridge.broker import Address, Broker

_IN_FLIGHT = 100  # messages; the rest wait in the store
_STATE_EVERY = 10.0  # seconds, while only the novelty changes
_FAREWELL = 1.0  # seconds


class Publisher(Output):
    name = "mqtt"

    def __init__(self, address: Address, title: str, warn: Callable[[str], None]) -> None:
        self._topic, self._title, self._warn = address.topic.rstrip("/"), title, warn
        if address.has_wildcard:
            raise EdgeMevtError("--mqtt publishes under its topic, which can have no + or #")
        # Under one name, a restart ends the old connection, whose will then cannot come late.
        self._node = "edge-mevt-" + hashlib.sha256(self._topic.encode()).hexdigest()[:12]
        self._broker = broker = Broker(
            address, lambda: broker.subscribe(f"{self._topic}/acknowledge", qos=1), self._node
        )
        self._flying: dict[int, int | None] = {}  # by message: the number of its event, if any
        self._landed = deque[int]()
        self._joins, self._trouble = 0, ""
        self._status: Status | None = None
        self._state_message, self._next_state = -1, 0.0
        broker.on_message = self._hear
        broker.on_publish = lambda _client, _data, message, *_: self._landed.append(message)
        broker.max_inflight_messages = _IN_FLIGHT
        broker.will_set(f"{self._topic}/availability", "offline", qos=1, retain=True)
        broker.start()

    def deliver(self, outbox: Outbox, status: Status) -> bool:
        landed = [self._flying.pop(self._landed.popleft(), None) for _ in range(len(self._landed))]
        self._report_trouble()
        if is_connected := bool(self._broker.joins) and self._broker.is_connected():
            for number, text in outbox.take(_IN_FLIGHT - len(self._flying)):
                self._publish(f"{self._topic}/events", text, event=number)
            if self._joins != self._broker.joins and len(self._flying) <= _IN_FLIGHT:
                self._introduce()
            self._publish_state(status)
        outbox.confirm(filter(None, landed))
        if not is_connected:
            return not self._broker.trouble
        return bool(self._flying) or not outbox.is_empty

    def close(self) -> None:
        """A broker does not read the will of a client that takes its leave."""
        if self._broker.is_connected():
            last = self._broker.publish(f"{self._topic}/availability", "offline", 1, retain=True)
            with suppress(RuntimeError, ValueError):
                last.wait_for_publish(_FAREWELL)
                if not last.is_published():
                    return
        self._broker.disconnect()

    def _introduce(self) -> None:
        """On every connection, since the broker may have lost what it retained."""
        self._joins, self._status = self._broker.joins, None
        for topic, entity in discovery(self._node, self._topic, self._title):
            self._publish(topic, json.dumps(entity))
        self._publish(f"{self._topic}/availability", "online")

    def _publish_state(self, status: Status) -> None:
        gist = status | {"novelty": None}
        is_due = gist != self._status or time.monotonic() >= self._next_state
        if is_due and self._state_message not in self._flying:  # so that none piles up
            self._status, self._next_state = gist, time.monotonic() + _STATE_EVERY
            self._state_message = self._publish(f"{self._topic}/state", json.dumps(status))

    def _publish(self, topic: str, text: str, event: int | None = None) -> int:
        """paho sends it again after a lost connection, until the broker has it."""
        message = self._broker.publish(topic, text, qos=1, retain=event is None).mid
        self._flying[message] = event
        return message

    def _report_trouble(self) -> None:
        if (trouble := self._broker.trouble) != self._trouble:
            self._trouble = trouble
            if "closed" in trouble and self._joins:
                trouble += ", as it also does if another monitor publishes to this topic"
            self._warn(
                f"{trouble}; events will wait" if trouble else f"{self._broker.address} is back"
            )

    def _hear(self, _client: Any, _data: Any, message: MQTTMessage) -> None:
        if not message.retain:  # which was meant for some earlier alarm
            self.acknowledged = True
