"""`fit` and `info`, and what the other commands that make a model share with `fit`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from edge_mevt.cli import common, reading, waveforms
from edge_mevt.cli.common import listed, say, say_json
from edge_mevt.cli.limits import merged_limits, parse_limit
from edge_mevt.cli.training import TrainingData, read_training
from edge_mevt.fitting.like import check_like, is_migrated, settings_like
from edge_mevt.logs.options import ReadOptions
from edge_mevt.logs.outputs import MODEL, check_outputs
from edge_mevt.model.file import write_model
from edge_mevt.model.model import Model
from edge_mevt.model.settings import TAILS, Settings
from edge_mevt.model.summary import as_json, describe, smallest_faults
from edge_mevt.runtime.vetting import load_model
from edge_mevt.text import plural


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
Revision = Annotated[
    int | None,
    typer.Option(min=0, max=2**32 - 1, metavar="N", help="For firmware to read. Default: 1."),
]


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
    revision: Revision = None,
    json: common.Json = False,
    waveform: waveforms.Signals = None,
    sample_rate: waveforms.SampleRate = None,
    resample: waveforms.Resample = None,
    fft_size: waveforms.FftSize = None,
    bands: waveforms.Bands = None,
    *,
    options: ReadOptions,
) -> None:
    """Learn a model from logs or waveforms of normal behaviour."""
    from edge_mevt.fitting.pipeline import model_from_recordings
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
    raw = waveforms.Asked(listed(waveform), sample_rate, resample, fft_size, bands)
    with common.working("Reading"):
        data = read_training(
            files, options, listed(columns), raw, rate, settings.window, bool(hold), old
        )
    settings = data.suit(settings, markers, hold)
    settings = replace(settings, limits=merged_limits(settings, limits, data.names))
    with common.working("Fitting"):
        model = model_from_recordings(
            data.recordings, data.names, settings, data.reading, bool(data.features)
        )
    if revision is None:
        revision = (old.revision + 1) % 2**32 if old else 1
    model = replace(data.finish(model), revision=revision)
    if old and not is_migrated(old):
        check_like(model, old)
    save_and_report(model, output, json, data, old)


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


def save_and_report(
    model: Model,
    output: Path,
    json: bool,
    data: TrainingData | None = None,
    old: Model | None = None,
) -> None:
    write_model(output, model)
    left_out, notes = (data.left_out, data.notes) if data else ({}, {})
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
