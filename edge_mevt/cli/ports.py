"""What the commands that use a port share."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from edge_mevt.errors import EdgeMevtError

Source = Annotated[
    str | None,
    typer.Argument(
        metavar="SOURCE",
        help="A port, a pyserial URL, a .toml file of Modbus registers, mqtt://HOST/TOPIC, "
        "or - for standard input.",
    ),
]
Baud = Annotated[int, typer.Option(min=1, help="Bits per second.")]
Frames = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Stop after this many frames.")
]
Fields = Annotated[
    str | None,
    typer.Option(metavar="A,B", help="Names of the device's unlabelled values, in order."),
]
Axes = Annotated[
    str | None, typer.Option(metavar="X,Y,Z", help="As --fields, if they come in blocks.")
]


def required(port: str | None, what: str = "a port") -> str:
    from firmware_bridge.link import ports_present

    if port is None:
        raise EdgeMevtError(f"name {what}.\n{ports_present()}")
    return port


class Flag:
    """Not a `threading.Event`, whose lock a signal handler could find held by its own thread."""

    raised = False

    def is_set(self) -> bool:
        return self.raised


@contextmanager
def signalled(*names: str) -> Iterator[Flag]:
    """Turns signals into a flag, so that a loop ends between frames and never within a write."""
    flag = Flag()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    before = [signal.signal(number, lambda *_: setattr(flag, "raised", True)) for number in numbers]
    try:
        yield flag
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)
