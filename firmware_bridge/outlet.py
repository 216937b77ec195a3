"""Writing results without ever keeping the port waiting."""

import os
import select
import stat
import threading
from collections import deque

_ROOM = 16 << 20  # bytes that may wait for a slow reader


class Outlet:
    """A thread writes to a descriptor. If its reader falls too far behind, rows are refused.

    The alternative is to stop reading the port, whose driver would then lose frames unseen.
    """

    def __init__(self, descriptor: int, room: int = _ROOM) -> None:
        self._descriptor, self._room = descriptor, room
        self._waiting: deque[bytes] = deque()
        self._bytes = 0
        self._is_pipe = os.name == "posix" and stat.S_ISFIFO(os.fstat(descriptor).st_mode)
        self._changed = threading.Condition()
        self.error: OSError | None = None
        threading.Thread(target=self._write_on, daemon=True).start()

    def offer(self, data: bytes) -> bool:
        with self._changed:
            if self.error:
                raise self.error
            if self._bytes >= self._room:
                return False
            if not self._bytes and self._takes_at_once(data):  # no thread need wake
                os.write(self._descriptor, data)
                return True
            self._waiting.append(data)
            self._bytes += len(data)
            self._changed.notify_all()
        return True

    def drain(self, timeout: float) -> bool:
        """Waits, and says whether everything that was accepted has been written."""
        with self._changed:
            self._changed.wait_for(lambda: not self._bytes or self.error, timeout)
            if self.error:
                raise self.error
            return not self._bytes

    def _takes_at_once(self, data: bytes) -> bool:
        small = self._is_pipe and len(data) <= select.PIPE_BUF
        return small and bool(select.select([], [self._descriptor], [], 0)[1])

    def _write_on(self) -> None:
        while not self.error:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
                data = b"".join(self._waiting)
                self._waiting.clear()
            rest = memoryview(data)
            try:
                while rest:
                    rest = rest[os.write(self._descriptor, rest) :]
            except OSError as error:
                self.error = error
            with self._changed:
                self._bytes -= len(data)
                self._changed.notify_all()
