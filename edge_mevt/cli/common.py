"""Arguments and output that several commands share."""

import csv
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edge_mevt.errors import EdgeMevtError
from edge_mevt.model.metadata import Reading
from edge_mevt.model.model import Model
from edge_mevt.text import printable

if TYPE_CHECKING:
    from edge_mevt.logs.reader import ReadOptions

CHECK_FAILED, BAD_INPUT = 1, 2  # exit codes


def reading_option(help: str, metavar: str) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="Reading logs")


ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file that fit wrote.")]
Files = Annotated[list[Path], typer.Argument(metavar="FILE...", help="Logs, or folders of logs.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]
Separator = Annotated[str | None, reading_option("Between cells: , ; | tab or space.", "MARK")]
Decimal = Annotated[str | None, reading_option("The decimal mark: . or ,", "MARK")]
Time = Annotated[str | None, reading_option("The time column.", "COLUMN")]
By = Annotated[str | None, reading_option("The column that tells recordings apart.", "COLUMN")]
Absent = Annotated[str | None, reading_option("Channels that a file may lack.", "A,B")]
MissingWords = Annotated[list[str] | None, reading_option("A word for a missing reading.", "WORD")]
Waveform = Annotated[
    str | None,
    typer.Option(
        help="The column or variable to read.", metavar="NAME", rich_help_panel="Waveforms"
    ),
]
SampleRate = Annotated[
    float | None,
    typer.Option(
        min=1e-9, help="If the file does not say.", metavar="HZ", rich_help_panel="Waveforms"
    ),
]


def say(text: str = "", err: bool = False) -> None:
    typer.echo(printable(text), err=err)


def say_notes(path: Path, notes: Iterable[str]) -> None:
    for note in notes:
        say(f"note: {path}: {note}", err=True)


def say_json(value: Any) -> None:
    # JSON has no NaN, so it goes through a reading that turns each into null.
    typer.echo(json.dumps(json.loads(json.dumps(value), parse_constant=lambda _: None), indent=2))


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


def read_options(
    separator: str | None,
    decimal: str | None,
    time: str | None,
    by: str | None,
    absent: str | None,
    missing_words: Sequence[str],
) -> "ReadOptions":
    from edge_mevt.logs.reader import ReadOptions

    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator or "", separator)
    if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
        raise EdgeMevtError(f"--separator must be one character, tab or space, not {separator!r}")
    if decimal not in (None, ".", ","):
        raise EdgeMevtError(f"--decimal must be . or , and not {decimal!r}")
    return ReadOptions(separator, decimal, time, by, missing_words, listed(absent))


def remembered(options: "ReadOptions") -> Reading:
    return Reading(list(options.missing_words), options.time, options.by)


def for_model(
    options: "ReadOptions",
    model: Model,
    waveform: str | None = None,
    sample_rate: float | None = None,
) -> "ReadOptions":
    """Adds what the model remembers, and its recipe if its channels are a waveform's bands."""
    kept = model.metadata.reading
    words = [*options.missing_words, *kept.missing_words]
    options = replace(options, missing_words=words, usual_time=kept.time, usual_by=kept.by)
    if not kept.bands:
        if waveform or sample_rate:
            raise EdgeMevtError("this model was not fitted on waveforms")
        return options
    from edge_mevt.logs.waveform import as_bands

    return as_bands(options, kept.bands, waveform or kept.waveform, sample_rate)


def refuse_overwriting(outputs: Iterable[Path | None], inputs: Sequence[Path]) -> None:
    """Checked before the work, so that a slip costs neither a log nor a long wait."""
    for output in filter(None, outputs):
        if output.is_file() and any(path.exists() and output.samefile(path) for path in inputs):
            raise EdgeMevtError(f"{output} is an input, and writing to it would destroy it")
        if output.is_dir() or not output.parent.is_dir():
            problem = "it is a folder" if output.is_dir() else f"there is no folder {output.parent}"
            raise EdgeMevtError(f"cannot write {output}: {problem}")
