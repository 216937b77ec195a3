"""`monitor`."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import typer

from edge_mevt.cli import common, ports
from edge_mevt.cli.common import CHECK_FAILED, listed, say
from edge_mevt.detector import load
from edge_mevt.errors import EdgeMevtError
from edge_mevt.live.monitoring import SILENCE, Monitor, default_timeout
from edge_mevt.live.rows import Rows
from edge_mevt.runtime.stream import Verdict
from edge_mevt.text import plural, printable
from firmware_bridge.outlet import Outlet
from firmware_bridge.source import ALL_USED, FrameSource, Receiver

Sink = Callable[[Sequence[Verdict]], None]
_LAST_CHANCE = 2.0  # seconds for a stuck reader, once we have been told to stop


def monitor(
    model: common.ModelPath,
    port: ports.Port = None,
    baud: ports.Baud = 115200,
    frames: ports.Frames = None,
    fields: ports.Fields = None,
    axes: ports.Axes = None,
    timeout: Annotated[
        float | None,
        typer.Option(
            min=0.1, help="Seconds of silence that mean no data. Default: 2, or 3 frames."
        ),
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON Lines.")] = False,
) -> None:
    """Score a live stream: a view on a terminal, or a row per frame when piped."""
    detector = load(model)
    with (
        ports.signalled("SIGINT", "SIGTERM") as stop,
        ports.signalled("SIGUSR1", "SIGBREAK") as acknowledged,
        Receiver(ports.required(port), baud) as receiver,
    ):
        reading, wanted = detector.model.metadata.reading, detector.model.axes or detector.channels
        source = FrameSource(
            receiver,
            wanted,
            listed(axes or fields),
            reading.missing_words,
            bool(axes or reading.axes),
        )
        watch = Monitor(detector, source, timeout or default_timeout(detector.model.rate), _warn)
        shown = (
            _view(watch) if sys.stdout.isatty() and not json else _rows(watch, json, stop.is_set)
        )
        with shown as show:
            while not (stop.is_set() or receiver.ended or watch.frames == frames):
                if acknowledged.raised:
                    acknowledged.raised = False
                    watch.stream.acknowledge()
                if verdicts := watch.step(frames and frames - watch.frames):
                    show(verdicts)
            watch.finish()
    if receiver.ended and not watch.frames:
        raise EdgeMevtError(f"the input held no frames: {source.diagnosis()}")
    if (report := source.report()) != ALL_USED:
        say(f"link: {report}", err=True)


def _warn(message: str) -> None:
    say(f"warning: {message}", err=True)


@contextmanager
def _view(watch: Monitor) -> Iterator[Sink]:
    from rich.live import Live
    from rich.text import Text

    from edge_mevt.live.view import View

    view = View(watch)
    with Live(view, refresh_per_second=2) as live:

        def warn(message: str) -> None:  # above the view, which would draw over anything else
            live.console.print(Text(f"{time.strftime('%H:%M:%S')} {printable(message)}", "yellow"))

        watch.warn = warn
        yield view.add


@contextmanager
def _rows(watch: Monitor, as_json: bool, hurried: Callable[[], bool]) -> Iterator[Sink]:
    rows, dropped = Rows(watch.model.names, as_json), 0
    outlet = Outlet(sys.stdout.fileno())
    can_wait = not watch.source.receiver.is_port

    def show(verdicts: Sequence[Verdict]) -> None:
        nonlocal dropped
        text = rows.format(verdicts, watch.frames - len(verdicts)).encode()
        while not outlet.offer(text):
            if can_wait and not hurried():
                outlet.drain(0.1)
                continue
            if not dropped:
                _warn("the output is not being read fast enough, so rows are being dropped")
            dropped += len(verdicts) * (verdicts[0] is not SILENCE)
            break

    outlet.offer(rows.header.encode())
    yield show
    while not (written := outlet.drain(_LAST_CHANCE)) and not hurried():
        pass
    if dropped or not written:
        _warn(f"dropped {plural(dropped, 'row')}" if dropped else "the last rows were never read")
        raise typer.Exit(CHECK_FAILED)
