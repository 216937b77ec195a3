"""`fit` and `info`, and what the other commands that make a model share with `fit`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edge_mevt.cli import common, reading
from edge_mevt.cli.common import listed, say, say_json
from edge_mevt.cli.limits import merged_limits, parse_limit
from edge_mevt.errors import EdgeMevtError
from edge_mevt.fitting.like import check_like, is_migrated, settings_like
from edge_mevt.fitting.training import Recording
from edge_mevt.logs.options import ReadOptions
from edge_mevt.logs.outputs import MODEL, check_outputs
from edge_mevt.model.file import write_model
from edge_mevt.model.model import Model
from edge_mevt.model.settings import TAILS, Settings
from edge_mevt.model.summary import as_json, describe, smallest_faults
from edge_mevt.runtime.vetting import load_model
from edge_mevt.text import plural, positions

if TYPE_CHECKING:
    from edge_mevt.logs.corpus import Corpus


def option(help: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar, show_default=False)


Output = Annotated[Path, typer.Option("-o", "--output", metavar="MODEL", help="File to write.")]
Columns = Annotated[str | None, option("Channels. Default: all readings.", "A,B")]
Missing = Annotated[list[str] | None, option("A value or word for missing: 0, HR=0, ERR.", "MARK")]
Hold = Annotated[list[str] | None, option("Frames to hold a slow reading: 10, NBP=60.", "N")]
Window = Annotated[int | None, option("Frames in the window. Default: 30.", "N")]
Rank = Annotated[int | None, option("Extreme frames in it to alarm. Default: 1.", "K")]
P = Annotated[float | None, typer.Option("--p", help="Share of normal windows to alarm.")]
FalseAlarms = Annotated[str | None, option("Instead of --p: 1/day, 2/week.", "RATE")]
Latch = Annotated[bool, typer.Option("--latch", help="Hold alarms until acknowledged.")]


@reading.reads_logs
def fit(
    files: common.Files,
    output: Output,
    columns: Columns = None,
    missing: Missing = None,
    hold: Hold = None,
    context: Annotated[
        str | None, option("Channels that set the operating point, and never alarm.", "A,B")
    ] = None,
    limit: Annotated[
        list[str] | None, option("Your own, with either end open: oil=0.5..", "NAME=LOW..HIGH")
    ] = None,
    window: Window = None,
    rank: Rank = None,
    p: P = None,
    false_alarms: FalseAlarms = None,
    rate: Annotated[float | None, option("Frames per second. Default: as logged.", "HZ")] = None,
    components: Annotated[str | None, option("Gaussians, or auto (the default).", "N")] = None,
    density: Annotated[str | None, option("mixture (the default) or parzen.", "NAME")] = None,
    tail: Annotated[str | None, option(f"{', '.join(TAILS)}. Default: heldout.", "NAME")] = None,
    drift: Annotated[str | None, option("auto (the default), off, or channels.", "A,B")] = None,
    latch: Latch = False,
    like: Annotated[
        Path | None, option("Keep this model's shape and settings, for its firmware.", "MODEL")
    ] = None,
    json: common.Json = False,
    *,
    options: ReadOptions,
) -> None:
    """Learn a model from logs of normal behaviour."""
    from edge_mevt.fitting.pipeline import model_from_recordings
    from edge_mevt.logs.corpus import read_corpus
    from edge_mevt.logs.folders import log_files

    asked = given(window=window, rank=rank, p=p, rate=rate, latch=latch)
    asked |= given(false_alarms=false_alarms, components=components, density=density, tail=tail)
    if drift is not None:
        asked["drift"] = drift.lower() if drift.lower() in ("auto", "off") else listed(drift)
    if context is not None:
        asked["context"] = listed(context) or None
    limits = [parse_limit(text) for text in limit or ()]
    old = load_model(like) if like else None
    settings = settings_like(old, asked) if old else Settings(**asked)
    markers, words = markers_and_words(missing or [])
    options = reading.with_words(options, words)
    options = reading.for_model(options, old) if old else options
    options = replace(options, period=1 / rate) if rate else options

    check_outputs({MODEL: output}, log_files(files))
    with common.working("Reading"):
        names = listed(columns) or (old.names if old else None)
        corpus = read_corpus(files, names, options, keep_sparse=bool(hold))
    rate = rate or corpus.rate() or settings.rate
    settings = replace(settings, rate=rate, **gap_settings(markers, hold, corpus.names))
    settings = replace(settings, limits=merged_limits(settings, limits, corpus.names))
    with common.working("Fitting"):
        recordings = recordings_of(corpus, settings.window)
        kept = reading.remembered(options, corpus.period)
        model = model_from_recordings(recordings, corpus.names, settings, kept)
    if old and not is_migrated(old):
        check_like(model, old)
    save_and_report(model, output, json, corpus, old)


def info(model: common.ModelPath, json: common.Json = False) -> None:
    """Say what a model holds, and what false-alarm rate to expect of it."""
    loaded = load_model(model)
    if json:
        say_json(as_json(loaded))
    else:
        say(describe(loaded))


def given(**options: Any) -> dict[str, Any]:
    """The options that were given. Words are taken in lower case, and digits as a number."""

    def plain(value: Any) -> Any:
        return (
            value
            if not isinstance(value, str)
            else int(value)
            if value.isdecimal()
            else value.lower()
        )

    return {name: plain(v) for name, v in options.items() if v is not None and v is not False}


def recordings_of(corpus: "Corpus", span: int) -> list[Recording]:
    return [Recording(one.frames, one.gaps(span), one.where) for one in corpus.recordings]


def save_and_report(
    model: Model, output: Path, json: bool, corpus: "Corpus | None" = None, old: Model | None = None
) -> None:
    write_model(output, model)
    left_out, notes = (corpus.left_out, corpus.notes) if corpus else ({}, {})
    remarks = [
        f"{paths[0] if len(paths) == 1 else plural(len(paths), 'file')}: {note}"
        for note, paths in notes.items()
    ]
    if old and is_migrated(old):
        remarks.append(
            "the old model was fitted in format 1, and its firmware cannot run the new one: "
            "export the firmware again"
        )
    if json:
        before = {"smallest_faults_before": smallest_faults(old)} if old else {}
        say_json(as_json(model) | before | {"left_out": left_out, "notes": remarks})
        return
    for remark in remarks:
        say(f"note: {remark}", err=True)
    say(describe(model, ", ".join(f"{name} ({reason})" for name, reason in left_out.items()), old))
    say(f"\nSaved {output}")


def markers_and_words(missing: Sequence[str]) -> tuple[list[str], list[str]]:
    """Numbers, which the kernel must know of, and words, which only the reader meets."""
    from firmware_bridge.text.cells import is_number

    items = [item for text in missing for item in listed(text)]
    numbers = [item for item in items if is_number(item.rpartition("=")[2].strip())]
    return numbers, [item for item in items if item not in numbers]


def gap_settings(
    markers: list[str], hold: list[str] | None, names: Sequence[str]
) -> dict[str, Any]:
    holds = [item for text in hold or () for item in listed(text)]
    missing, held = (
        _by_channel("--missing", markers, names, float),
        _by_channel("--hold", holds, names, int),
    )
    return given(missing=missing or None, hold=held or None)


def _by_channel(flag: str, items: list[str], names: Sequence[str], kind: type) -> dict[str, Any]:
    """From VALUE and NAME=VALUE items to a mapping."""
    pairs = [item.rpartition("=")[::2] for item in items]
    if len(dict(pairs)) < len(pairs):
        raise EdgeMevtError(f"{flag} takes one number per channel, not {', '.join(items)}")
    values: dict[str, Any] = {}
    for name, value in sorted(pairs):  # the one for all channels comes first
        chosen = [names[positions([name.strip()], names, "the model")[0]]] if name else names
        try:
            values |= dict.fromkeys(chosen, kind(value))
        except ValueError:
            raise EdgeMevtError(f"{flag} needs a number, not {value!r}") from None
    return values
