"""Polling Modbus RTU or TCP. A register that does not answer is a missing reading."""

import logging
import math
import re
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from pymodbus import ModbusException
from pymodbus.client import ModbusSerialClient, ModbusTcpClient
from pymodbus.exceptions import ConnectionException

from firmware_bridge import BridgeError
from firmware_bridge.feed import Feed
from firmware_bridge.link import POLL, Link
from firmware_bridge.registers import Register, RegisterMap, read_register_map
from firmware_bridge.text.account import Frame

_MOST_WORDS = 125  # in one reply
_REST = 30  # timeouts
_READS = {
    "holding": "read_holding_registers",
    "input": "read_input_registers",
    "coil": "read_coils",
    "discrete": "read_discrete_inputs",
}
_REFUSALS = {
    1: "it has no such table",
    2: "it has no such address; they count from 0, so a manual's 40001 is 0",
    3: "it takes no such request",
}

logging.getLogger("pymodbus").addHandler(logging.NullHandler())  # we count and report its errors

Run = list[tuple[int, Register]]  # neighbours that one request reads, with their places in a frame


class ModbusFeed(Feed):
    period: float

    def __init__(self, path: Path) -> None:
        self._map = found = read_register_map(path)
        self.url, self.fields, self.period = str(path), list(found.registers), found.period
        self._client, self._runs = _client(found, path), _runs(found.complete_registers())
        self._counts, self._due = Counter[str](), time.monotonic()
        self._rests: dict[int | None, float] = {}  # until when, for each unit that was last silent

    @property
    def connected(self) -> bool:
        return True  # a device that is away gives frames without readings

    def poll(self) -> list[Frame]:
        time.sleep(min(max(self._due - time.monotonic(), 0), POLL))
        if time.monotonic() < self._due:
            return []
        frame, silent, now = [math.nan] * len(self.fields), set[int | None](), time.monotonic()
        resting = {unit for unit, until in self._rests.items() if now < until}
        for run in list(self._runs):
            if (unit := run[0][1].unit) not in silent | resting and not self._read(run, frame):
                silent.add(unit)  # each further request would cost a timeout
        # One that stays silent is seldom tried, or it would slow the polls of those that answer.
        rest = _REST * self._map.timeout * (not all(map(math.isnan, frame)))
        self._rests = {unit: self._rests[unit] for unit in resting if rest} | {
            unit: now + rest * (unit in self._rests) for unit in silent
        }
        # On a serial line nothing tells a late reply from the next one, so it is left to pass.
        pause = self._map.timeout if silent and isinstance(self._client, ModbusSerialClient) else 0
        self._due = max(self._due + self.period, time.monotonic() + pause)
        return [frame]

    def error_counts(self) -> Counter[str]:
        return self._counts

    def diagnosis(self) -> str:
        return self.trouble or f"{self._map.device} is polled only every {self.period:g} s"

    def close(self) -> None:
        self._client.close()

    def _read(self, run: Run, frame: Frame) -> bool:
        """False if the unit did not answer."""
        first, count = run[0][1], sum(register.count for _, register in run)
        read = getattr(self._client, _READS[first.table])
        try:
            reply = read(first.address, count=count, device_id=first.unit)
        except (ModbusException, OSError) as error:
            self._counts["timeouts"] += 1
            what = "cannot reach" if isinstance(error, ConnectionException) else "no reply from"
            self.trouble = f"{what} unit {first.unit} of {self._map.device}"
            self._client.close()  # its peer may have died without a word
            return False
        code = reply.exception_code if reply.isError() else 0
        words = reply.bits[:count] if hasattr(reply, "bits") else getattr(reply, "registers", [])
        if len(words) == count:
            for place, register in run:
                start = register.address - first.address
                frame[place] = register.reading(words[start : start + register.count])
        elif code in _REFUSALS and len(run) > 1:
            self._runs.remove(run)  # so that one wrong address costs no neighbour its reading
            self._runs += [[one] for one in run]
            return all(self._read([one], frame) for one in run)
        else:
            why = _REFUSALS.get(
                code, f"exception {code}" if code else "its reply was the wrong size"
            )
            self._counts["refused"] += 1
            self.trouble = f"unit {first.unit} refused {self.fields[run[0][0]]}: {why}"
        return True


def _client(found: RegisterMap, path: Path) -> ModbusTcpClient | ModbusSerialClient:
    if not re.match(r"(?i)tcp://|[\w.-]+:\d+$|[\d.]+$", found.device):
        Link(found.device, found.baud).close()  # which says why, if it cannot be opened
        return ModbusSerialClient(
            found.device,
            baudrate=found.baud,
            parity=found.parity,
            stopbits=found.stop_bits,
            timeout=found.timeout,
            retries=0,
        )
    try:
        address = urlsplit(found.device)
        host, port = address.hostname or "", address.port or 502
        if not host.encode("idna"):
            raise ValueError
    except ValueError:
        raise BridgeError(f"{path}: write the device as tcp://HOST or tcp://HOST:PORT") from None
    return ModbusTcpClient(host, port=port, timeout=found.timeout, retries=0)


def _runs(registers: Sequence[Register]) -> list[Run]:
    """None spans a gap, since devices refuse the addresses that they lack."""
    runs: list[Run] = []
    end = None
    for place, own in sorted(enumerate(registers), key=lambda item: _start(item[1])):
        follows = _start(own) == end
        if not follows or own.address + own.count - runs[-1][0][1].address > _MOST_WORDS:
            runs.append([])
        runs[-1].append((place, own))
        end = own.unit, own.table, own.address + own.count
    return runs


def _start(register: Register) -> tuple[int | None, str, int]:
    return register.unit, register.table, register.address
