"""The list of commands, and the one place where an error becomes a message."""

import io
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from importlib.metadata import version
from typing import Annotated, Any

import typer

from edge_mevt.cli import demo, evaluate, export, fit, hil, learners, monitor, record, scan
from edge_mevt.cli.common import BAD_INPUT, say
from edge_mevt.errors import EdgeMevtError
from firmware_bridge import BridgeError


def _until_unread(command: Callable[..., None]) -> Callable[..., None]:
    """A stream ends quietly when its reader leaves, as `head` does."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        with suppress(BrokenPipeError):
            command(**arguments)

    return run


app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (
    *(
        demo.demo,
        fit.fit,
        learners.fit_peaks,
        learners.blank,
        fit.info,
        scan.scan,
        evaluate.evaluate,
    ),
    *(export.export, record.record, record.replay, monitor.monitor, monitor.service, hil.hil),
):
    app.command()(_until_unread(command))


def _show_version(asked: bool) -> None:
    if asked:
        say(f"edge-mevt {version('edge-mevt')}")
        raise typer.Exit


@app.callback()
def _about(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Learn what is normal from sensor logs, and alarm at the false-alarm rate you ask for."""


def main(arguments: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)  # a Windows pipe is not
    # SIGTERM unwinds as Ctrl-C does, so that no draft of a file and no emulator is left behind.
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(arguments, prog_name="edge-mevt")
    except (EdgeMevtError, BridgeError, OSError, MemoryError) as error:
        cause = str(error) or "out of memory"
        if isinstance(error, OSError) and error.filename:
            cause = f"{os.fsdecode(error.filename)}: {error.strerror}"
        say(f"error: {cause}", err=True)
        sys.exit(BAD_INPUT)
    finally:
        signal.signal(signal.SIGTERM, before)
