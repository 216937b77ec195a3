"""The readings around each episode, as ordinary logs in a folder of bounded size."""

import errno
import math
import os
import time
from collections import deque
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from edge_mevt.files import write_file
from edge_mevt.live.log_writer import header_line, row_line
from edge_mevt.live.pace import own_time
from firmware_bridge.text.account import Aside, Frame

Row = tuple[Frame, Aside | None, float]  # with what its line said beside, and when it came

_OURS = "????????T??????.??????Z-??????.csv"
_WRITE_EVERY = 10.0  # seconds, while an episode lasts
_BLOCK = 4096  # bytes that a file takes at a time
_FEWEST_FILES = 10  # that the room must hold
_STAMP_BYTES, _READING_BYTES = 40, 25  # at most


class Evidence:
    """Episodes that follow closely share a file. Of a very long one, the middle is left out."""

    def __init__(
        self,
        folder: Path,
        channels: Sequence[str],
        margin: int,
        room: int,
        warn: Callable[[str], None],
    ) -> None:
        """`margin` is the rows before and after an episode, and `room` is in bytes."""
        folder.mkdir(exist_ok=True)
        for draft in folder.glob(".*.part"):  # which a kill left
            draft.unlink()
        self._folder, self._header, self._room, self._warn = (
            folder,
            header_line(channels),
            room,
            warn,
        )
        self._sizes = {path.name: _on_disk(path) for path in sorted(folder.glob(_OURS))}
        self._used = sum(self._sizes.values())
        self._row_bytes = _STAMP_BYTES + _READING_BYTES * len(channels)
        self._most_rows = room // _FEWEST_FILES // self._row_bytes
        self._margin = min(margin, self._most_rows // 2)
        self._recent = deque[Row](maxlen=self._margin)
        self._unwritten: dict[str, list[Row]] = {}
        self._name: str | None = None  # of the file that is taking rows,
        self._spare = 0  # the rows that it has room for, or less those that it has had to skip,
        self._wanted: float = 0  # and those still to come
        self._next_write, self._has_failed = 0.0, False

    def begin(self, name: str) -> str:
        """Takes the rows of an episode, and returns the name of the file that they go to."""
        if not self._name or self._spare <= self._margin:
            self._name = name
            self._spare = self._most_rows - self._sizes.get(name, 0) // self._row_bytes
            self._keep(list(self._recent))
        self._wanted, self._next_write = math.inf, 0
        return self._name

    def end(self) -> None:
        """No episode is open."""
        skipped, self._wanted = max(-self._spare, 0), self._margin
        self._spare = max(self._spare, min(skipped, self._margin) + self._margin)
        if skipped:
            self._keep(list(self._recent)[-skipped:])

    def add(self, rows: Sequence[Row]) -> None:
        if self._name:
            self._keep(rows[: int(min(self._wanted, len(rows)))])
            self._wanted -= len(rows)
            if self._wanted <= 0:
                self._name, self._next_write = None, 0
        self._recent.extend(rows)

    def write(self, at_once: bool = False) -> None:
        if not self._unwritten or not (at_once or time.monotonic() >= self._next_write):
            return
        unwritten, self._unwritten = self._unwritten, {}
        self._next_write = time.monotonic() + _WRITE_EVERY
        try:
            for name, rows in unwritten.items():
                self._append(name, "".join(map(_line, rows)).encode())
            self._has_failed = False
        except OSError as error:  # a full or failing disk must not stop the alarms
            if not self._has_failed:
                self._warn(f"cannot save evidence in {self._folder}: {error.strerror}")
            self._has_failed = True

    def _keep(self, rows: Sequence[Row]) -> None:
        if self._name and (kept := rows[: max(self._spare, 0)]):
            self._unwritten.setdefault(self._name, []).extend(kept)
        self._spare -= len(rows)

    def _append(self, name: str, text: bytes) -> None:
        while self._sizes and self._used + len(self._header) + len(text) + _BLOCK > self._room:
            oldest = next(iter(self._sizes))
            (self._folder / oldest).unlink(missing_ok=True)
            self._used -= self._sizes.pop(oldest)
        if (path := self._folder / name).exists():
            with path.open("ab", buffering=0) as file:
                end = file.tell()
                if file.write(text) != len(text):  # the disk is full, and half a row would mislead
                    file.truncate(end)
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        else:
            self._folder.mkdir(parents=True, exist_ok=True)  # someone may have tidied it away
            write_file(path, self._header.encode() + text)
        self._used -= self._sizes.get(name, 0)
        self._sizes[name] = _on_disk(path)
        self._used += self._sizes[name]


def _on_disk(path: Path) -> int:
    return -(-path.stat().st_size // _BLOCK) * _BLOCK


def _line(row: Row) -> str:
    frame, aside, arrival = row
    return row_line(frame, own_time(aside or {}) or datetime.fromtimestamp(arrival, UTC))
