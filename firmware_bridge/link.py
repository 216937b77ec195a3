"""Bytes to and from a port, a pyserial URL, or standard input."""

import os
import select
import socket
import threading
from contextlib import suppress
from typing import Self

import serial

from firmware_bridge import BridgeError

STANDARD_INPUT = "-"
POLL = 0.1  # seconds for which a read may wait
_STDIN, _CHUNK = 0, 1 << 16
_WRITE_TIMEOUT = 5


class LinkLost(BridgeError):
    """The port was unplugged, or its other end closed."""


def ports_present() -> str:
    from serial.tools import list_ports  # it loads system libraries that nothing else needs

    ports = [f"  {port.device}  {port.description}" for port in sorted(list_ports.comports())]
    return "\n".join(["Ports present:", *ports]) if ports else "No serial port is present."


class Link:
    def __init__(self, url: str, baud: int) -> None:
        scheme = url.lower().partition("://")[0]
        self.url, self.is_remote = url, scheme in ("socket", "rfc2217")
        write_timeout = None if scheme == "rfc2217" else _WRITE_TIMEOUT  # which pyserial's lacks
        try:
            self._port = serial.serial_for_url(
                url, baud, timeout=POLL, write_timeout=write_timeout, exclusive=True
            )
        except (OSError, ValueError, OverflowError, TypeError) as error:
            raise BridgeError(f"cannot open {url}: {_cause(error)}\n{ports_present()}") from None
        # With a descriptor to wait on, one read takes all that has come. `in_waiting` cannot
        # do that on a socket, where it says only 0 or 1.
        self._descriptor = None
        with suppress(OSError):
            self._descriptor, self._port.timeout = self._port.fileno(), 0
        if self._descriptor is not None and os.name == "posix" and os.isatty(self._descriptor):
            _keep_dtr_raised(self._descriptor)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def read(self) -> bytes:
        """Whatever has come, as soon as anything has; nothing after POLL seconds."""
        try:
            if self._descriptor is None:
                return self._port.read(max(1, self._port.in_waiting))
            return self._port.read(_CHUNK) if _readable(self._descriptor) else b""
        except OSError:  # which pyserial's own errors are
            raise LinkLost(f"lost {self.url}") from None

    def write(self, data: bytes) -> None:
        try:
            self._port.write(data)
        except serial.SerialTimeoutException:
            raise LinkLost(f"{self.url} has taken no data for {_WRITE_TIMEOUT} s") from None
        except OSError:
            raise LinkLost(f"lost {self.url}") from None

    def close(self) -> None:
        with suppress(OSError):
            self._port.close()


class StandardInput:
    def __init__(self) -> None:
        self._socket = None
        if os.name == "nt":  # where only a socket can be waited on
            self._socket, far_end = socket.socketpair()
            threading.Thread(target=self._forward, args=[far_end], daemon=True).start()

    def read(self) -> bytes:
        if not _readable(self._socket or _STDIN):
            return b""
        if data := self._socket.recv(_CHUNK) if self._socket else os.read(_STDIN, _CHUNK):
            return data
        raise EOFError

    def close(self) -> None:
        """It is not ours to close."""

    def _forward(self, far_end: socket.socket) -> None:
        with far_end, suppress(OSError):
            while data := os.read(_STDIN, _CHUNK):
                far_end.sendall(data)


def need_pty(purpose: str) -> None:
    if not hasattr(os, "openpty"):
        raise BridgeError(f"{purpose} needs a pseudo-terminal, which this system lacks")


def _keep_dtr_raised(descriptor: int) -> None:
    """Many boards reset when DTR rises, which the system makes it do as it opens a port. Left
    raised on closing, it cannot. To lower it would silence a board with native USB."""
    import termios

    with suppress(termios.error):
        attributes = termios.tcgetattr(descriptor)
        attributes[2] &= ~termios.HUPCL
        termios.tcsetattr(descriptor, termios.TCSANOW, attributes)


def _readable(descriptor: int | socket.socket) -> bool:
    return bool(select.select([descriptor], [], [], POLL)[0])


def _cause(error: Exception) -> str:
    if "exclusively lock" in str(error):
        return "another program is using it"
    if not isinstance(error, OSError) or not error.errno:
        return str(error)
    hint = (
        "; on Linux, join the group dialout"
        if isinstance(error.__context__, PermissionError)
        else ""
    )
    return os.strerror(error.errno) + hint
