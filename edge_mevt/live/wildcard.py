"""Readings from an MQTT broker, where each topic under a wildcard is a sensor."""

import json
import math
import time
from collections.abc import Sequence

from edge_mevt.live.aligner import Aligner, Readings
from firmware_bridge.broker import Address
from firmware_bridge.text.cells import SWITCHES, Gauge, canonical, decimal_mark
from firmware_bridge.text.labels import fields_of
from firmware_bridge.topics import Message, TopicFeed, lines_of

_MOST_SENSORS = 256


class WildcardFeed(TopicFeed):
    """Its records are lines of JSON, so that they are read and accounted for as a port's are."""

    def __init__(self, address: Address, wanted: Sequence[str]) -> None:
        self._filter, self._aligner = address.topic.split("/"), Aligner(wanted, None)
        self._wanted = {canonical(name): name for name in wanted}
        super().__init__(address)

    def expect(self, rate: float | None) -> None:
        self.period = 1 / rate if rate else None
        self._aligner.retime(self.period)

    def poll(self) -> list[str]:
        lines: list[Readings] = []
        for message in self.messages():
            readings, others = self._sort(message)
            if message.retained:
                self._aligner.held.update(readings)
            elif readings:
                lines += self._aligner.take(readings, message.moment)
            lines += [others] if others else []
        if not self.connected:
            self._aligner.interrupt()
        return [json.dumps(line) for line in lines + self._aligner.due(time.monotonic())]

    def _sort(self, message: Message) -> tuple[Readings, Readings]:
        """Its readings of channels, and its other values."""
        readings: Readings = {}
        others: Readings = {}
        matched = self._matched(message.topic)
        for key, value in _values(message.text).items():
            names = [".".join(filter(None, (topic, key))) for topic in (matched, message.topic)]
            if channel := self._channel(names, value):
                readings[channel] = value
            else:
                others[names[0]] = value
        return readings, others

    def _matched(self, topic: str) -> str:
        """The levels that the wildcards stand for."""
        levels, last = topic.split("/"), len(self._filter) - 1
        own = [part for i, part in enumerate(levels) if self._filter[min(i, last)] in ("+", "#")]
        return "/".join(own) or levels[-1]

    def _channel(self, names: Sequence[str], value: float | str) -> str | None:
        if self._wanted:
            return next(filter(None, (self._wanted.get(canonical(name)) for name in names)), None)
        held = self._aligner.held
        is_new = isinstance(value, float) and not math.isnan(value) and len(held) < _MOST_SENSORS
        return names[0] if names[0] in held or is_new else None


def _values(text: str) -> Readings:
    """By key, if the message is JSON."""
    if text.lstrip().startswith("{") and (fields := fields_of(lines_of(text)[0])):
        return {field.label: _value(field.value) for field in fields}
    return {"": _value(text.strip())}


def _value(given: float | str) -> float | str:
    if not isinstance(given, str):
        return given
    gauge = Gauge(decimal_mark([given], ",")[0])
    number = gauge.read(SWITCHES.get(given.lower(), given)) if len(given) < 100 else None
    return given[:100] if number is None else number
