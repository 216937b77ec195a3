"""`fit` and `info`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edge_mevt.cli import common
from edge_mevt.cli.common import listed, say, say_json
from edge_mevt.errors import EdgeMevtError
from edge_mevt.fitting.settings import TAILS, Settings
from edge_mevt.runtime.model import Model
from edge_mevt.summary import as_json, describe, plural

if TYPE_CHECKING:
    from edge_mevt.logs.corpus import Corpus


def _option(help: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar, show_default=False)


def fit(
    files: common.Files,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="MODEL", help="File to write.")],
    columns: Annotated[str | None, _option("Channels. Default: all readings.", "A,B")] = None,
    missing: Annotated[
        list[str] | None, _option("A value or word that means missing: 0, HR=0, ERR.", "MARK")
    ] = None,
    hold: Annotated[
        list[str] | None, _option("Frames to hold a slow channel's reading: 10, NBP=60.", "N")
    ] = None,
    window: Annotated[int | None, _option("Frames in the window. Default: 30.", "N")] = None,
    rank: Annotated[int | None, _option("Extreme frames in it to alarm. Default: 1.", "K")] = None,
    p: Annotated[
        float | None, typer.Option("--p", help="Share of normal windows to alarm.")
    ] = None,
    false_alarms: Annotated[str | None, _option("Instead of --p: 1/day, 2/week.", "RATE")] = None,
    rate: Annotated[float | None, _option("Frames per second. Default: as logged.", "HZ")] = None,
    components: Annotated[str | None, _option("Gaussians, or auto (the default).", "N")] = None,
    density: Annotated[str | None, _option("mixture (the default) or parzen.", "NAME")] = None,
    tail: Annotated[str | None, _option(f"{', '.join(TAILS)}. Default: heldout.", "NAME")] = None,
    drift: Annotated[str | None, _option("auto (the default), off, or channels.", "A,B")] = None,
    latch: Annotated[bool, typer.Option("--latch", help="Hold alarms until acknowledged.")] = False,
    like: Annotated[
        Path | None, _option("Keep this model's shape and settings, for its firmware.", "MODEL")
    ] = None,
    json: common.Json = False,
    separator: common.Separator = None,
    decimal: common.Decimal = None,
    time: common.Time = None,
    by: common.By = None,
    absent: common.Absent = None,
) -> None:
    """Learn a model from logs of normal behaviour."""
    from edge_mevt.fitting.like import check_like, settings_like
    from edge_mevt.logs.corpus import read_corpus
    from edge_mevt.logs.reader import log_files

    markers, words = _markers(missing or [])
    asked: dict[str, Any] = {
        "window": window,
        "rank": rank,
        "p": p,
        "false_alarms": false_alarms,
        "rate": rate,
        "components": int(components) if components and components.isdecimal() else components,
        "density": density and density.lower(),
        "tail": tail and tail.lower(),
        "drift": drift if drift in (None, "auto", "off") else listed(drift),
        "latch": latch or None,
    }
    asked = {name: value for name, value in asked.items() if value is not None}
    old = Model.load(like) if like else None
    settings = settings_like(old, asked) if old else Settings(**asked)
    names = listed(columns) or (old.names if old else None)
    words += old.notes.get("missing_words", []) if old else []

    paths = log_files(files)
    common.refuse_overwriting([output], paths)
    options = common.read_options(separator, decimal, time, by, absent, words)
    with common.working("Reading"):
        corpus = read_corpus(paths, names, options, keep_sparse=bool(hold))
    settings = replace(
        settings,
        rate=rate or corpus.rate() or settings.rate,
        missing=_by_channel("--missing", markers, corpus.names, float) or settings.missing,
        hold=_by_channel("--hold", hold or [], corpus.names, int) or settings.hold,
    )
    with common.working("Fitting"):
        model = _fit_corpus(corpus, settings)
    model.notes["missing_words"] = words
    if old:
        check_like(model, old)
    model.save(output)

    notes = [f"{_files(files)}: {note}" for note, files in corpus.notes.items()]
    if json:
        say_json(as_json(model) | {"left_out": corpus.left_out, "notes": notes})
        return
    for note in notes:
        say(f"note: {note}", err=True)
    left_out = ", ".join(f"{name} ({reason})" for name, reason in corpus.left_out.items())
    say(describe(model, left_out))
    say(f"\nSaved {output}")


def info(model: common.ModelPath, json: common.Json = False) -> None:
    """Say what a model holds, and what false-alarm rate to expect of it."""
    loaded = Model.load(model)
    if json:
        say_json(as_json(loaded))
    else:
        say(describe(loaded))


def _fit_corpus(corpus: "Corpus", settings: Settings) -> Model:
    from edge_mevt.fitting.pipeline import model_from_recordings
    from edge_mevt.fitting.training import Recording
    from edge_mevt.logs.clock import gaps, usual_step

    recordings = [
        Recording(
            logged.frames, gaps(logged.steps, usual_step(logged.steps), settings.window).tolist()
        )
        for logged in corpus.recordings
    ]
    model = model_from_recordings(recordings, corpus.names, settings)
    for episode in model.notes["training"]["extremes"]:
        logged = corpus.recordings[episode["recording"]]
        episode["where"] = f"{logged.path.name}, line {logged.lines[episode['frame']]}"
    return model


def _files(paths: Sequence[Path]) -> str:
    return str(paths[0]) if len(paths) == 1 else plural(len(paths), "file")


def _markers(given: Sequence[str]) -> tuple[list[str], list[str]]:
    """Numbers, which the kernel must know of, and words, which only the reader meets."""
    from edge_mevt.logs.cells import is_number

    items = [item for text in given for item in listed(text)]
    numbers = [item for item in items if is_number(item.rpartition("=")[2].strip())]
    return numbers, [item for item in items if item not in numbers and item.lower() != "nan"]


def _by_channel(option: str, given: Sequence[str], names: Sequence[str], kind: type) -> Any:
    """From VALUE and NAME=VALUE items to a mapping."""
    from edge_mevt.names import positions

    items = [item.rpartition("=") for text in given for item in listed(text)]
    if len({name for name, _, _ in items}) < len(items):
        raise EdgeMevtError(f"{option} takes one number per channel, not {', '.join(given)}")
    values = {}
    for name, _, value in sorted(items):  # the one for all channels comes first
        chosen = [names[positions([name.strip()], names, "the model")[0]]] if name else names
        try:
            values |= dict.fromkeys(chosen, kind(value))
        except ValueError:
            raise EdgeMevtError(f"{option} needs a number, not {value!r}") from None
    return values
