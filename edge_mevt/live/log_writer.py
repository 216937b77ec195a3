"""The CSV file that `record` writes."""

import os
import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from edge_mevt.files import replacing
from edge_mevt.text import csv_line

_SYNC_EVERY = 1.0  # seconds


def header_line(channels: Sequence[str]) -> str:
    clock = "host time" if "time" in map(str.lower, channels) else "time"
    return csv_line([clock, *(" ".join(name.splitlines()) for name in channels)])


def row_line(frame: Sequence[float], when: datetime | str) -> str:
    stamp = csv_line([when])[:-1] if isinstance(when, str) else when.isoformat("T", "microseconds")
    return f"{stamp},{','.join(map(repr, frame))}\n"


class LogWriter:
    """Hands whole lines straight to the system, and has them on the disk within a second."""

    def __init__(self, path: Path) -> None:
        self._path, self._file = path, path.open("ab")
        self._on_disk, self._rows = path.is_file(), list[str]()
        # Times count from here, so a later jump of the wall clock leaves them in order.
        self._epoch = datetime.now(UTC) - timedelta(seconds=time.monotonic())
        self._synced, self._unsynced = time.monotonic(), False

    def close(self) -> None:
        self._file.close()

    def begin(self, channels: Sequence[str]) -> None:
        self._channels = list(channels)
        self._rows.append(header_line(channels))
        self.flush()

    def add(self, frame: Sequence[float], when: float | str) -> None:
        """`when` is a reading of the monotonic clock, or a time in words."""
        moment = when if isinstance(when, str) else self._epoch + timedelta(seconds=when)
        self._rows.append(row_line(frame, moment))

    def flush(self, at_once: bool = False) -> None:
        if self._rows:
            self._file.write("".join(self._rows).encode())
            self._file.flush()
            self._rows, self._unsynced = [], self._on_disk
        if self._unsynced and (at_once or time.monotonic() - self._synced > _SYNC_EVERY):
            os.fsync(self._file.fileno())
            self._synced, self._unsynced = time.monotonic(), False

    def widen(self, channel: str, row: int, reading: float) -> bool:
        """Adds a column with one reading so far, unless the rows have gone down a pipe."""
        if self._on_disk:
            self.flush()
            self._file.close()
            self._channels.append(channel)
            with replacing(self._path) as new, self._path.open("rb") as old:
                new.write(header_line(self._channels).encode())
                old.readline()
                for i, line in enumerate(old):
                    new.write(line[:-1] + (b",%r\n" % reading if i == row else b",nan\n"))
            self._file = self._path.open("ab")
        return self._on_disk
