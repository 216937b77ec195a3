"""Where events go. No output keeps the caller waiting, or gives up an event undelivered."""

import json
from abc import ABC, abstractmethod
from typing import Any

from edge_mevt.live.station.events import Event
from edge_mevt.live.station.store import Outbox
from edge_mevt.text import csv_line
from firmware_bridge.outlet import Outlet

Status = dict[str, Any]

_AT_ONCE = 500  # events


class Output(ABC):
    name: str
    acknowledged = False  # someone has asked, through this output

    @abstractmethod
    def deliver(self, outbox: Outbox, status: Status) -> bool:
        """Does what it can now, and returns whether it is worth waiting for more to be done."""

    @abstractmethod
    def close(self) -> None: ...


class Printer(Output):
    """A line of CSV or JSON for each event."""

    name = "printer"

    def __init__(self, descriptor: int, as_json: bool) -> None:
        self._outlet, self._as_json, self._writing = Outlet(descriptor), as_json, list[int]()
        if not as_json:
            self._outlet.offer(csv_line(Event._fields).encode())

    def deliver(self, outbox: Outbox, status: Status) -> bool:
        while self._outlet.drain(0):
            outbox.confirm(self._writing)
            events = outbox.take(_AT_ONCE)
            self._writing = [number for number, _ in events]
            if not events:
                return False
            self._outlet.offer("".join(self._line(text) for _, text in events).encode())
        return True

    def close(self) -> None:
        """The descriptor is not ours."""

    def _line(self, text: str) -> str:
        if self._as_json:
            return text + "\n"
        values = (int(v) if isinstance(v, bool) else v for v in json.loads(text).values())
        return csv_line("" if value is None else str(value) for value in values)
