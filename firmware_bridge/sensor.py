"""Standing in for a sensor."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

import numpy as np

from firmware_bridge.link import POLL, need_pty
from firmware_bridge.packets import encode_readings
from firmware_bridge.text.labels import fields_of


def play(
    names: Sequence[str],
    timed_frames: Iterable[tuple[float, list[float]]],
    write: Callable[[bytes], object],
    binary: bool,
    stopped: Callable[[], bool],
) -> int:
    """Sends each frame at its time from the start, and returns how many were sent."""
    trial = fields_of(",".join(f"{name}:0" for name in names))
    readable = [field.label for field in trial] == list(names)
    labels = [f"{name}:" * readable for name in names]
    write(b"\0" if binary else b"\n")  # a reader drops all before the first boundary that it sees
    start, sent = time.monotonic(), 0
    for moment, frame in timed_frames:
        while (wait := start + moment - time.monotonic()) > 0 and not stopped():
            time.sleep(min(wait, POLL))
        if stopped():
            break
        if binary:
            with np.errstate(over="ignore"):
                write(encode_readings(sent, np.array(frame, np.float32).tolist()))
        else:
            write(
                ",".join(f"{a}{b!r}" for a, b in zip(labels, frame, strict=True)).encode() + b"\n"
            )
        sent += 1
    return sent


@contextmanager
def virtual_port() -> Iterator[tuple[str, Callable[[bytes], None]]]:
    """A pseudo-terminal's name, and a way to write to it. Like a sensor, it waits for no reader."""
    need_pty("a new port")
    import tty

    ours, theirs = os.openpty()
    tty.setraw(theirs)
    os.set_blocking(ours, False)

    def write(data: bytes) -> None:
        with suppress(BlockingIOError):
            os.write(ours, data)

    try:
        yield os.ttyname(theirs), write
        time.sleep(0.2)  # closing discards what the reader has not yet taken
    finally:
        os.close(ours)
        os.close(theirs)
