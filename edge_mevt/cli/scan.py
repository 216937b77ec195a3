"""`scan`."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from edge_mevt.cli import common
from edge_mevt.cli.common import say, say_json, say_table
from edge_mevt.detector import load
from edge_mevt.episodes import Episode, Tally
from edge_mevt.files import replacing
from edge_mevt.runtime.abi import State
from edge_mevt.summary import duration, plural, rounded

_SHOWN = 50  # episodes per recording


def scan(
    model: common.ModelPath,
    files: common.Files,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="SCORES.csv", help="A row per frame.")
    ] = None,
    json: common.Json = False,
    separator: common.Separator = None,
    decimal: common.Decimal = None,
    time: common.Time = None,
    by: common.By = None,
    absent: common.Absent = None,
    missing: common.MissingWords = None,
    waveform: common.Waveform = None,
    sample_rate: common.SampleRate = None,
) -> None:
    """Score logs with a model, and list the alarms."""
    from edge_mevt.logs.reader import Log, log_files
    from edge_mevt.scanning import Scan
    from edge_mevt.scores import ScoresFile

    detector, paths = load(model), log_files(files)
    common.refuse_overwriting([output], [model, *paths])
    options = common.read_options(separator, decimal, time, by, absent, missing or [])
    options = common.for_model(options, detector.model, waveform, sample_rate)
    results = []
    with ExitStack() as stack:
        scores = None
        if output:
            scores = ScoresFile(
                stack.enter_context(replacing(output)), detector.channels, len(paths) > 1
            )
        for path in paths:
            with (
                Log(path, options) as log,
                common.working(path.name, path.stat().st_size) as progress,
            ):
                scanned = Scan(detector, log)
                for block, verdicts in scanned:
                    if scores:
                        scores.write(str(path), block, verdicts)
                    progress(log.bytes_read)
            common.say_notes(path, log.notes)
            for name, tally in scanned.tallies.items():
                results.append(
                    {"file": str(path), "recording": name} | _as_json(tally, detector.channels)
                )
                if not json:
                    say_tally(f"{path}, {name}" if name else str(path), tally, detector.channels)
    if json:
        say_json({"recordings": results})


def say_tally(title: str, tally: Tally, names: Sequence[str]) -> None:
    def share(frames: int) -> str:
        return f"{rounded(100 * frames / tally.frames)}%"

    span = "" if math.isnan(tally.seconds) else f" ({duration(tally.seconds)})"
    facts = [f"{plural(tally.frames, 'frame')}{span}", plural(tally.onsets[State.ALARM], "alarm")]
    for state in (State.ALARM, State.SENSOR_FAULT, State.NO_DATA):
        if tally.frames_in[state]:
            facts.append(f"{share(tally.frames_in[state])} {state}")
    facts += [f"{share(tally.degraded)} degraded"] * (tally.degraded > 0)
    say(f"{title}: {', '.join(facts)}")

    # A few frames without data are routine, and would bury the alarms.
    notable = [e for e in tally.episodes if e.state != State.NO_DATA or e.frames >= 30]
    shown = sorted(notable, key=lambda episode: episode.state != State.ALARM)[:_SHOWN]
    if shown:
        rows = [_row(episode, names) for episode in sorted(shown, key=lambda e: e.start)]
        say_table([("start", "duration", "state", "channel", "peak novelty"), *rows])
    if len(notable) > len(shown):
        say("  ... and more: see --json or --output")


def _row(episode: Episode, names: Sequence[str]) -> tuple[str, ...]:
    timed = not math.isnan(episode.seconds)
    return (
        episode.when,
        duration(episode.seconds) if timed else plural(episode.frames, "frame"),
        str(episode.state),
        names[episode.channel] if episode.channel >= 0 else "",
        rounded(episode.peak, 3) if episode.state == State.ALARM else "",
    )


def _as_json(tally: Tally, names: Sequence[str]) -> dict[str, Any]:
    return {
        "frames": tally.frames,
        "seconds": tally.seconds,
        "alarms": int(tally.onsets[State.ALARM]),
        "degraded_frames": tally.degraded,
        "frames_by_state": {str(state): int(tally.frames_in[state]) for state in State},
        "episodes": [
            {
                "state": str(episode.state),
                "start": episode.when,
                "frame": episode.start,
                "frames": episode.frames,
                "seconds": episode.seconds,
                "channel": names[episode.channel] if episode.channel >= 0 else None,
                "peak_novelty": episode.peak,
            }
            for episode in tally.episodes
        ],
    }
