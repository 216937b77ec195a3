"""How `monitor` shows its verdicts."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

import typer

from edge_mevt.cli.common import CHECK_FAILED, say
from edge_mevt.cli.ports import Flag
from edge_mevt.live.monitoring import SILENCE, Monitor
from edge_mevt.live.rows import Rows
from edge_mevt.runtime.stream import Verdict
from edge_mevt.text import plural, printable
from firmware_bridge.outlet import Outlet

Sink = Callable[[Sequence[Verdict]], None]
_LAST_CHANCE = 2.0  # seconds for a stuck reader, once we have been told to stop


def chosen(
    watch: Monitor, as_json: bool, only_events: bool, stop: Flag, acknowledged: Flag
) -> AbstractContextManager[Sink]:
    if only_events:
        return nullcontext(lambda verdicts: None)
    if sys.stdout.isatty() and not as_json:
        return _view(watch, acknowledged)
    return _rows(watch, as_json, stop.is_set)


def warn(message: str) -> None:
    say(f"warning: {message}", err=True)


def _await_enter(acknowledged: Flag) -> None:
    with suppress(OSError):
        while os.read(sys.stdin.fileno(), 1024):
            acknowledged.raised = True


@contextmanager
def _view(watch: Monitor, acknowledged: Flag) -> Iterator[Sink]:
    from rich.live import Live
    from rich.text import Text

    from edge_mevt.live.view import View

    if takes_enter := watch.source.feed.is_live and bool(sys.stdin) and sys.stdin.isatty():
        if os.name == "posix":  # or reading would stop a job that is in the background
            signal.signal(signal.SIGTTIN, signal.SIG_IGN)
        threading.Thread(target=_await_enter, args=[acknowledged], daemon=True).start()
    view = View(watch, takes_enter)
    with Live(view, refresh_per_second=2) as live:

        def tell(message: str) -> None:  # above the view, which would draw over anything else
            live.console.print(Text(f"{time.strftime('%H:%M:%S')} {printable(message)}", "yellow"))

        watch.warn = tell
        yield view.add


@contextmanager
def _rows(watch: Monitor, as_json: bool, hurried: Callable[[], bool]) -> Iterator[Sink]:
    model, rows, dropped = watch.model, Rows(watch.model.names, as_json), 0
    outlet = Outlet(sys.stdout.fileno())
    can_wait = not watch.source.feed.is_live

    def show(verdicts: Sequence[Verdict]) -> None:
        nonlocal model, rows, dropped
        if model is not watch.model:
            model, rows = watch.model, Rows(watch.model.names, as_json)
        text = rows.format(verdicts, watch.frames - len(verdicts)).encode()
        while not outlet.offer(text):
            if can_wait and not hurried():
                outlet.drain(0.1)
                continue
            if not dropped:
                warn("the output is not being read fast enough, so rows are being dropped")
            dropped += len(verdicts) * (verdicts[0] is not SILENCE)
            break

    outlet.offer(rows.header.encode())
    yield show
    while not (written := outlet.drain(_LAST_CHANCE)) and not hurried():
        pass
    if dropped or not written:
        warn(f"dropped {plural(dropped, 'row')}" if dropped else "the last rows were never read")
        raise typer.Exit(CHECK_FAILED)
