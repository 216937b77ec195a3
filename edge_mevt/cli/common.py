"""Arguments and output that several commands share."""

import csv
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from edge_mevt.text import printable

CHECK_FAILED, BAD_INPUT = 1, 2  # exit codes


ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file that fit wrote.")]
Files = Annotated[list[Path], typer.Argument(metavar="FILE...", help="Logs, or folders of logs.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]


def say(text: str = "", err: bool = False) -> None:
    """The work goes on if the reader has left, as `head` does."""
    try:
        typer.echo(printable(text), err=err)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), (sys.stderr if err else sys.stdout).fileno())


def say_note(path: Path | str, note: str) -> None:
    say(f"note: {path}: {note}", err=True)


def say_notes(path: Path | str, notes: Iterable[str]) -> None:
    for note in notes:
        say_note(path, note)


def say_json(value: Any) -> None:
    # JSON has no NaN, so it goes through a reading that turns each into null.
    say(json.dumps(json.loads(json.dumps(value), parse_constant=lambda _: None), indent=2))


def say_table(rows: Sequence[Sequence[str]], indent: str = "  ") -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        say(indent + "  ".join(map(str.ljust, row, widths)).rstrip())


@contextmanager
def working(task: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Shows progress on a terminal. Tell it how much of `total` is done, if there is one."""
    if not sys.stderr.isatty():
        yield lambda done: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        job = bar.add_task(escape(printable(task)), total=total or None)
        yield lambda done: bar.update(job, completed=done)


def listed(text: str | None) -> list[str]:
    """Names between commas. One that has a comma of its own goes in double quotes."""
    names = next(csv.reader([text or ""], skipinitialspace=True), [])
    return [name.strip() for name in names if name.strip()]
