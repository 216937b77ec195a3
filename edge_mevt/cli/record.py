"""`record` and `replay`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from edge_mevt.cli import ports, reading
from edge_mevt.cli.common import listed, say
from edge_mevt.errors import EdgeMevtError
from edge_mevt.live.feeds import open_feed
from edge_mevt.live.log_writer import LogWriter
from edge_mevt.live.recording import Recorder, timed_frames
from edge_mevt.logs.options import ReadOptions
from edge_mevt.logs.outputs import RECORDING, check_outputs
from edge_mevt.text import plural
from firmware_bridge.link import STANDARD_INPUT, Link


def record(
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE", help="A new CSV file.")],
    port: ports.Source = None,
    baud: ports.Baud = 115200,
    frames: ports.Frames = None,
    fields: ports.Fields = None,
    columns: Annotated[
        str | None, typer.Option(metavar="A,B", help="Channels to keep. Default: all that come.")
    ] = None,
    axes: ports.Axes = None,
    rate: Annotated[
        float | None,
        typer.Option(
            min=1e-6,
            metavar="HZ",
            help="Frames per second under an MQTT wildcard. Default: the busiest topic's.",
        ),
    ] = None,
) -> None:
    """Write a device's readings to a timestamped log, until Ctrl-C."""
    check_outputs({RECORDING: output})
    with (
        ports.signalled("SIGINT", "SIGTERM") as stop,
        open_feed(ports.required(port), baud, listed(columns)) as feed,
        closing(LogWriter(output)) as log,
    ):
        feed.expect(rate)
        tell = partial(say, err=True)
        recorder = Recorder(feed, log, listed(columns), listed(axes or fields), tell, bool(axes))
        recorder.run(stop.is_set, frames)
        if not (recorder.source and recorder.frames):
            if output.is_file() and not output.is_symlink():
                output.unlink()
            raise EdgeMevtError(f"recorded nothing: {recorder.diagnosis()}")
    link = recorder.source.report()
    tell(f"Recorded {plural(recorder.frames, 'frame')} to {output}; link: {link}")


@reading.reads_logs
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
    missing: reading.MissingWords = None,
    *,
    options: ReadOptions,
) -> None:
    """Play a log onto a port at its true rate, as a stand-in sensor."""
    from edge_mevt.logs.corpus import read_corpus
    from firmware_bridge.sensor import play

    port = ports.required(port, "a port, or pty for a new one")
    options = reading.with_words(options, missing)
    corpus = read_corpus([file], listed(columns), options, keep_sparse=True)
    if not (mean_rate := rate or corpus.rate()):
        raise EdgeMevtError(f"{file} has no usable times: give --rate")
    frames = timed_frames(corpus, mean_rate, as_logged=not rate)
    with ports.signalled("SIGINT", "SIGTERM") as stop, _writer(port, baud) as write:
        sent = play(corpus.names, frames, write, binary, stop.is_set)
    say(f"Sent {plural(sent, 'frame')} of {', '.join(corpus.names)}", err=True)


@contextmanager
def _writer(port: str, baud: int) -> Iterator[Callable[[bytes], object]]:
    if port == STANDARD_INPUT:
        with open(sys.stdout.fileno(), "wb", buffering=0, closefd=False) as output:
            yield output.write
    elif port == "pty":
        from firmware_bridge.sensor import virtual_port

        with virtual_port() as (name, write):
            say(f"Playing on {name}")
            yield write
    else:
        with Link(port, baud) as link:
            yield link.write
