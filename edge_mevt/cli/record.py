"""`record` and `replay`."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated

import typer

from edge_mevt.cli import common, ports
from edge_mevt.cli.common import listed, say
from edge_mevt.errors import EdgeMevtError
from edge_mevt.monitoring import describe_troubles
from edge_mevt.names import csv_line
from edge_mevt.summary import plural
from firmware_bridge.link import STANDARD_INPUT, Link
from firmware_bridge.source import FrameSource, Receiver, Survey

_SYNC_EVERY, _SILENCE = 1.0, 5.0  # seconds


def record(
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE", help="A new CSV file.")],
    port: ports.Port = None,
    baud: ports.Baud = 115200,
    frames: ports.Frames = None,
    fields: ports.Fields = None,
    columns: Annotated[
        str | None, typer.Option(metavar="A,B", help="Channels to keep. Default: all that come.")
    ] = None,
) -> None:
    """Write a device's readings to a timestamped log, until Ctrl-C."""
    common.refuse_overwriting([output], [])
    if output.is_file() and output.stat().st_size:
        raise EdgeMevtError(
            f"{output} exists, and a recording cannot be made again: name a new file"
        )
    epoch = datetime.now(UTC) - timedelta(
        seconds=time.monotonic()
    )  # later jumps of the clock do not count
    survey, source, count = Survey(listed(columns) or listed(fields)), None, 0
    with (
        ports.signalled("SIGINT", "SIGTERM") as stop,
        Receiver(ports.required(port), baud) as receiver,
        output.open("ab", buffering=0) as file,  # whole lines, straight to the system
    ):
        synced, heard, ending = time.monotonic(), time.monotonic(), False
        while not ending and count != frames:
            arrivals = [(records := receiver.poll(), now := time.monotonic())]
            ending = stop.is_set() or receiver.ended
            if source is None and (channels := survey.add(records, now, ending, frames)):
                source, arrivals = FrameSource(receiver, channels, listed(fields)), survey.arrivals
                file.write(
                    csv_line(
                        [
                            "time" if "time" not in map(str.lower, channels) else "host time",
                            *channels,
                        ]
                    ).encode()
                )
                say(f"Recording {', '.join(channels)} to {output}", err=True)
            for records, moment in arrivals:
                if source and (taken := source.frames(records)[: frames and frames - count]):
                    stamp = (epoch + timedelta(seconds=moment)).isoformat(timespec="microseconds")
                    file.write(
                        "".join(
                            f"{stamp},{','.join(map(repr, frame))}\n" for frame in taken
                        ).encode()
                    )
                    count, heard = count + len(taken), now
            if now - heard > _SILENCE:
                heard, cause = (
                    float("inf"),
                    source.diagnosis() if source else "check the device and --baud",
                )
                say(f"warning: no readings for {_SILENCE:g} s: {cause}", err=True)
            if output.is_file() and (ending or count == frames or now - synced > _SYNC_EVERY):
                os.fsync(file.fileno())
                synced = now
    if source is None or not count:
        if output.is_file():
            output.unlink()
        raise EdgeMevtError(
            "recorded nothing" + (f": {source.diagnosis()}" if source else ": no readings came")
        )
    say(
        f"Recorded {plural(count, 'frame')}; link: {describe_troubles(source.troubles())}", err=True
    )


def replay(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A log.")],
    port: Annotated[
        str | None,
        typer.Argument(
            metavar="PORT", help="A port, a URL, - for standard output, or pty for a new one."
        ),
    ] = None,
    baud: ports.Baud = 115200,
    columns: Annotated[str | None, typer.Option(metavar="A,B", help="Channels to send.")] = None,
    rate: Annotated[
        float | None,
        typer.Option(min=1e-6, metavar="HZ", help="Frames per second. Default: as logged."),
    ] = None,
    binary: Annotated[bool, typer.Option("--binary", help="Send packets, not text.")] = False,
    separator: common.Separator = None,
    decimal: common.Decimal = None,
    time: common.Time = None,
    missing: common.MissingWords = None,
) -> None:
    """Play a log onto a port at its true rate, as a stand-in sensor."""
    import numpy as np

    from edge_mevt.logs.corpus import read_corpus
    from firmware_bridge.sensor import play

    options = common.read_options(separator, decimal, time, None, None, missing or [])
    corpus = read_corpus([file], listed(columns), options, keep_sparse=True)
    if not (mean_rate := rate or corpus.rate()):
        raise EdgeMevtError(f"{file} has no usable times: give --rate")
    steps = np.concatenate([recording.steps for recording in corpus.recordings])
    steps = np.where((steps > 0) & (not rate), steps, 1 / mean_rate)
    if not rate and (np.concatenate([r.steps for r in corpus.recordings]) == 0).any():
        steps[:] = 1 / mean_rate  # its stamps are coarser than its frames
    frames = (frame.tolist() for recording in corpus.recordings for frame in recording.frames)
    with ports.signalled("SIGINT", "SIGTERM") as stop, _writer(ports.required(port), baud) as write:
        sent = play(
            corpus.names, zip(np.cumsum(steps) - steps[0], frames, strict=True), write, binary, stop
        )
    say(f"Sent {plural(sent, 'frame')} of {', '.join(corpus.names)}", err=True)


@contextmanager
def _writer(port: str, baud: int) -> Iterator[Callable[[bytes], object]]:
    if port == STANDARD_INPUT:
        yield lambda data: (sys.stdout.buffer.write(data), sys.stdout.buffer.flush())
    elif port == "pty":
        from firmware_bridge.sensor import virtual_port

        with virtual_port() as (name, write):
            say(f"Playing on {name}")
            yield write
    else:
        with Link(port, baud) as link:
            yield link.write
