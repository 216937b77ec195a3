"""Packets over a pseudo-terminal, with faults injected and counted."""

import multiprocessing
import os
import random
import time
import tty
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from firmware_bridge.packets import encode_readings
from firmware_bridge.source import FrameSource, Receiver

CHANNELS = ["hr", "resp", "spo2", "abp"]
BAUD = 115200


@contextmanager
def pty() -> Iterator[tuple[int, str]]:
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    try:
        yield ours, os.ttyname(theirs)
    finally:
        os.close(ours)
        os.close(theirs)


def send(descriptor: int, pieces: Iterable[bytes]) -> None:
    for piece in pieces:
        while piece:
            piece = piece[os.write(descriptor, piece) :]


@contextmanager
def meanwhile(work: Callable[[], None]) -> Iterator[None]:
    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    try:
        yield
    finally:
        process.kill()
        process.join()


def _readings(number: int) -> list[float]:
    """Exact in float32, and enough to tell which frame they are."""
    return [float(number), number % 251 / 4, -number / 2, 0.0]


def inject_faults(frames: int, seed: int = 0) -> tuple[Counter[str], Counter[str]]:
    """What was done to a stream of packets, and what its receiver found."""
    rng, injected = random.Random(seed), Counter[str]()
    wire, expected = bytearray(), []
    for number in range(frames):
        packet = bytearray(encode_readings(number, _readings(number)))
        fault = rng.randrange(100) if 0 < number < frames - 1 else None
        if fault == 0:
            packet[rng.randrange(1, len(packet) - 1)] ^= 1 << rng.randrange(8)
        elif fault == 1:
            del packet[rng.randrange(1, len(packet) - 1)]
        elif fault == 2:
            packet.clear()
        elif fault == 3:
            packet *= 2
        if fault in (0, 1):  # a byte that becomes zero leaves two damaged pieces
            injected["corrupt"] += len(list(filter(None, packet.split(b"\0"))))
        if fault in (0, 1, 2):
            injected["lost"] += 1
        else:
            expected.append(number)
        injected["repeated"] += fault == 3
        wire += packet
    injected["delivered"] = len(expected)

    def splits() -> Iterator[bytes]:
        start = 0
        while start < len(wire):
            yield bytes(wire[start : (start := start + rng.choice((1, 3, 17, 100, 1000)))])

    found = Counter[str]()
    with pty() as (ours, name), Receiver(name, BAUD) as receiver:
        source, numbers, heard = FrameSource(receiver, CHANNELS), iter(expected), time.monotonic()
        with meanwhile(partial(send, ours, splits())):
            while found["delivered"] < len(expected) and time.monotonic() - heard < 10:
                for frame in source.poll():
                    found["delivered"] += 1
                    found["wrong"] += frame != _readings(next(numbers, -1))
                    heard = time.monotonic()
        return +injected, found + Counter(source.error_counts())
