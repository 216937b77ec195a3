"""`evaluate`."""

import math
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from edge_mevt.cli import common, reading
from edge_mevt.cli.common import say, say_json, say_table
from edge_mevt.errors import EdgeMevtError
from edge_mevt.files import replacing
from edge_mevt.logs.options import ReadOptions
from edge_mevt.logs.outputs import PICTURE, check_outputs
from edge_mevt.runtime.vetting import load_model
from edge_mevt.text import duration, percent, rounded


@reading.reads_logs
def evaluate(
    model: common.ModelPath,
    files: common.Files,
    label: Annotated[str, typer.Option(metavar="COLUMN", help="0 where normal, else an event.")],
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="CURVES.png", help="Alert time against threshold."),
    ] = None,
    json: common.Json = False,
    missing: reading.MissingWords = None,
    *,
    options: ReadOptions,
) -> None:
    """Measure a model on labelled logs, beside simpler methods and other windows."""
    from edge_mevt.analysis import evaluation
    from edge_mevt.analysis.scanning import read_stretches
    from edge_mevt.logs.folders import log_files, open_logs
    from edge_mevt.logs.reader import Log

    loaded, paths, recordings = load_model(model), log_files(files), []
    if loaded.front_end:
        raise EdgeMevtError("evaluate takes labelled tables of readings; for a waveform, use scan")
    check_outputs({PICTURE: output}, [model, *paths])
    options = reading.with_words(options, missing)
    options = replace(reading.for_model(options, loaded), channels=[*loaded.names, label])
    with common.working("Reading", len(paths)) as progress:
        for done, log in enumerate(
            open_logs(files, partial(Log, options=options), common.say_note), 1
        ):
            recordings += read_stretches(loaded, log, label=label)
            common.say_notes(log.path, log.notes)
            progress(done)
    outcome, curves = evaluation.evaluate(loaded, recordings)
    if output:
        from edge_mevt.analysis.plotting import alert_time_figure

        with replacing(output) as file:
            alert_time_figure(curves[:3]).savefig(file, format="png", dpi=100)

    rate = loaded.rate or math.nan
    per_hour = outcome.false_alarms / outcome.normal_frames * rate * 3600
    compared = [
        (
            c.name,
            c.event_time_at(outcome.normal_alert_time),
            c.normal_time_at(evaluation.EVENT_TIME),
        )
        for c in curves
    ]
    if json:
        keys = ("method", "event_alert_time", "normal_alert_time_at_90")
        methods = [dict(zip(keys, row, strict=True)) for row in compared]
        timed = {"median_delay_seconds": outcome.median_delay_frames / rate}
        say_json(asdict(outcome) | timed | {"false_alarms_per_hour": per_hour, "methods": methods})
        return
    delay = outcome.median_delay_frames
    delay_text = (
        "none"
        if math.isnan(delay)
        else duration(delay / rate)
        if loaded.rate
        else f"{delay:g} frames"
    )
    hourly = (
        f", {rounded(per_hour)} per hour"
        if loaded.rate
        else f" in {outcome.normal_frames:,} frames"
    )
    shares = percent(outcome.event_alert_time), percent(outcome.normal_alert_time)
    facts = {
        "Events detected": f"{outcome.detected} of {outcome.events}",
        "Median delay": delay_text,
        "False alarms": f"{outcome.false_alarms}{hourly}",
        "Time in alarm": "{} of event time, {} of normal time".format(*shares),
        "F1, by frame": f"{outcome.f1:.3f}",
    }
    if outcome.unfamiliar_time:
        facts["Unfamiliar"] = (
            f"{percent(outcome.unfamiliar_time)} of the time, not counted as alarm"
        )
    say_table(list(facts.items()), indent="")
    say("\nWith each threshold set on these labels, so for comparison only:")
    header = ("", f"event time caught at {shares[1]} of normal", "normal time to catch 90%")
    say_table([header, *((name, percent(a), percent(b)) for name, a, b in compared)])
