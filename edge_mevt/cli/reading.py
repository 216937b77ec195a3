"""The options of every command that reads logs."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Annotated, Any

import typer

from edge_mevt.cli.common import listed
from edge_mevt.errors import EdgeMevtError
from edge_mevt.logs.options import ReadOptions
from edge_mevt.model.metadata import Reading
from edge_mevt.model.model import Model
from edge_mevt.text import numbered

_OPTIONS = {
    "separator": ("MARK", "Between cells: , ; | tab or space."),
    "decimal": ("MARK", "The decimal mark: . or ,"),
    "time": ("COLUMN", "The time column."),
    "time_unit": ("UNIT", "Of times that are plain numbers: ns, us, ms, s, min, h or d."),
    "by": ("COLUMN", "The column that tells recordings apart."),
    "series": ("COLUMN", "The column that names the sensor, if there is a row to a reading."),
    "axes": ("X,Y,Z", "The channels or their count, if each line is a block of frames."),
    "sheet": ("NAME", "Of a workbook."),
    "absent": ("A,B", "Channels that a file may lack."),
}
MissingWords = Annotated[
    list[str] | None,
    typer.Option(
        help="A word for a missing reading.", metavar="WORD", rich_help_panel="Reading logs"
    ),
]


def reads_logs(command: Callable[..., None]) -> Callable[..., None]:
    """Puts the options above in the place of a command's keyword parameter `options`."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        options = _parsed(**{name: arguments.pop(name) for name in _OPTIONS})
        command(options=options, **arguments)

    parameters = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
    for name, (metavar, help) in _OPTIONS.items():
        option = typer.Option(help=help, metavar=metavar, rich_help_panel="Reading logs")
        kind, hint = inspect.Parameter.KEYWORD_ONLY, Annotated[str | None, option]
        parameters.append(inspect.Parameter(name, kind, default=None, annotation=hint))
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _parsed(
    separator: str | None, axes: str | None, absent: str | None, **given: Any
) -> ReadOptions:
    from edge_mevt.logs.clock import named_unit

    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator or "", separator)
    if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
        raise EdgeMevtError(f"--separator must be one character, tab or space, not {separator!r}")
    if given["decimal"] not in (None, ".", ","):
        raise EdgeMevtError(f"--decimal must be . or , and not {given['decimal']!r}")
    if given["time_unit"] is not None and not named_unit(given["time_unit"]):
        raise EdgeMevtError(
            f"--time-unit must be ns, us, ms, s, min, h or d, not {given['time_unit']!r}"
        )
    names = numbered(int(axes)) if axes and axes.isdecimal() and len(axes) < 5 else listed(axes)
    return ReadOptions(separator, absent=listed(absent), axes=names, **given)


def with_words(options: ReadOptions, words: list[str] | None) -> ReadOptions:
    return replace(options, missing_words=[*options.missing_words, *(words or ())])


def remembered(options: ReadOptions, period: float | None = None) -> Reading:
    return Reading(
        missing_words=list(options.missing_words),
        time=options.time or options.usual_time,
        by=options.by or options.usual_by,
        time_unit=options.time_unit,
        series=options.series or options.usual_series,
        period=period,
        axes=list(options.axes),
    )


def for_model(
    options: ReadOptions,
    model: Model,
    waveform: str | None = None,
    sample_rate: float | None = None,
) -> ReadOptions:
    """Adds what the model remembers."""
    kept = model.metadata.reading
    options = replace(
        with_words(options, list(kept.missing_words)),
        usual_time=kept.time,
        usual_by=kept.by,
        usual_series=kept.series,
        time_unit=options.time_unit or kept.time_unit,
        period=kept.period,
        axes=options.axes or kept.axes,
    )
    if not model.front_end:
        if waveform or sample_rate:
            raise EdgeMevtError("this model was not fitted on waveforms")
        return replace(options, channels=model.names)
    rate, signals = model.front_end.sample_rate, listed(waveform) or model.axes
    if len(signals) != len(model.axes):
        raise EdgeMevtError(f"--waveform must name a signal for each of {', '.join(model.axes)}")
    return replace(
        options, channels=signals, sample_rate=sample_rate, usual_rate=rate, needed_rate=rate
    )
