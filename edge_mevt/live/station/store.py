"""What must outlive the process: a snapshot of the monitor, and the events yet to be delivered.

They are one SQLite database, so that they change together or not at all. A commit survives a
kill at once, and a power cut after `sync`, which is kept apart so that no alarm waits for a disk.
"""

import json
import sqlite3
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from edge_mevt.errors import EdgeMevtError

_VERSION = 1
_SYNC_EVERY = 1.0  # seconds
_PAGE, _LOG_PAGES = 4096, 64
_SET_UP = f"""
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA page_size = {_PAGE};
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA wal_autocheckpoint = {_LOG_PAGES};
    PRAGMA journal_size_limit = {_LOG_PAGES * _PAGE};
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS snapshot (version INTEGER PRIMARY KEY, json TEXT);
    CREATE TABLE IF NOT EXISTS events (number INTEGER PRIMARY KEY, output TEXT, json TEXT);
    COMMIT;
"""
_USED_PAGES = "SELECT page_count - freelist_count FROM pragma_page_count, pragma_freelist_count"
_DROP_OLDEST = "DELETE FROM events WHERE number IN (SELECT number FROM events LIMIT 100)"


class Store:
    def __init__(self, path: Path | None, room: int, warn: Callable[[str], None]) -> None:
        """In memory, without a path. `room` is in bytes."""
        self._path, self._warn = path, warn
        self._most_pages = room // _PAGE - 2 * _LOG_PAGES
        self._is_synced, self._next_sync, self.dropped = True, 0.0, 0
        self._database = sqlite3.connect(":memory:")
        try:
            self._database = sqlite3.connect(path or ":memory:", timeout=1)
            self._database.executescript(_SET_UP)
            if (found := self._one("PRAGMA quick_check")) != "ok":
                raise sqlite3.DatabaseError(found)
        except sqlite3.Error as error:
            self._database.close()
            if "locked" in str(error):
                raise EdgeMevtError(f"another monitor is using {path}") from None
            raise EdgeMevtError(f"cannot use {path}: {error}") from None
        self.latest: int = self._one("SELECT max(number) FROM events") or 0

    def snapshot(self) -> dict[str, Any] | None:
        version, text = self._database.execute("SELECT max(version), json FROM snapshot").fetchone()
        if version and version > _VERSION:
            raise EdgeMevtError(f"{self._path} was written by a newer edge_mevt")
        return json.loads(text) if text else None

    def save(self, snapshot: str, events: Sequence[tuple[str, str]]) -> None:
        """Each event comes after the name of the output that it waits for."""
        numbered = [(number, *event) for number, event in enumerate(events, self.latest + 1)]

        def write() -> None:
            self._database.execute("REPLACE INTO snapshot VALUES (?, ?)", (_VERSION, snapshot))
            self._database.executemany("INSERT INTO events VALUES (?, ?, ?)", numbered)
            while self._one(_USED_PAGES) > self._most_pages and self._drop_oldest():
                pass

        self._commit(write)
        self.latest += len(events)

    def waiting(self, output: str, after: int, most: int) -> list[tuple[int, str]]:
        query = "SELECT number, json FROM events WHERE output = ? AND number > ? LIMIT ?"
        return self._database.execute(query, (output, after, most)).fetchall()

    def confirm(self, numbers: Iterable[int]) -> None:
        """They have been delivered."""
        if rows := [(number,) for number in numbers]:
            query = "DELETE FROM events WHERE number = ?"
            self._commit(lambda: self._database.executemany(query, rows))

    def sync(self) -> None:
        if not self._is_synced and time.monotonic() >= self._next_sync:
            self._commit(lambda: self._one("PRAGMA wal_checkpoint"))
            self._is_synced, self._next_sync = True, time.monotonic() + _SYNC_EVERY

    def close(self) -> None:
        self._database.close()

    def _commit(self, write: Callable[[], object]) -> None:
        """A full or failing disk must not stop the alarms."""
        try:
            if self._path and not self._path.exists():
                raise sqlite3.OperationalError("it has been deleted")
            with self._database:
                write()
        except sqlite3.Error as error:
            self._warn(f"cannot write {self._path}: {error}; a restart will now lose the state")
            failed, self._database = self._database, sqlite3.connect(":memory:")
            failed.backup(self._database)
            failed.close()
            self._path = None
            with self._database:
                write()
        self._is_synced = False

    def _drop_oldest(self) -> int:
        count = self._database.execute(_DROP_OLDEST).rowcount
        if count and not self.dropped:
            self._warn("too many events are waiting, so the oldest are being dropped")
        self.dropped += count
        return count

    def _one(self, query: str) -> Any:
        return self._database.execute(query).fetchone()[0]


class Outbox:
    """The events that wait for one output, each handed out once in a run."""

    def __init__(self, store: Store, output: str) -> None:
        self._store, self._output, self._taken = store, output, 0
        self.confirm = store.confirm

    @property
    def is_empty(self) -> bool:
        return self._taken == self._store.latest

    def take(self, most: int) -> list[tuple[int, str]]:
        """Each one's number and JSON."""
        if self.is_empty or most <= 0:
            return []
        events = self._store.waiting(self._output, self._taken, most)
        self._taken = events[-1][0] if len(events) == most else self._store.latest
        return events
