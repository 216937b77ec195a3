"""`scan`."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from edge_mevt.analysis.episodes import EPISODE_TITLES, Tally, episode_row, headline
from edge_mevt.cli import common, reading, waveforms
from edge_mevt.cli.common import say, say_json, say_table
from edge_mevt.detector import load
from edge_mevt.files import replacing, write_file
from edge_mevt.logs.options import ReadOptions
from edge_mevt.logs.outputs import REPORT, SCORES, check_outputs
from edge_mevt.model.abi import State
from edge_mevt.runtime.reasons import named_cause
from edge_mevt.text import plural

_SHOWN = 50  # episodes per recording


@reading.reads_logs
def scan(
    model: common.ModelPath,
    files: common.Files,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="SCORES.csv", help="A row per frame.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="REPORT.html", help="A page that shows why.")
    ] = None,
    json: common.Json = False,
    missing: reading.MissingWords = None,
    waveform: waveforms.Signals = None,
    sample_rate: waveforms.SampleRate = None,
    fresh: waveforms.Fresh = False,
    *,
    options: ReadOptions,
) -> None:
    """Score logs with a model, and list the alarms."""
    from edge_mevt.analysis.scanning import Scan, open_for
    from edge_mevt.analysis.scores import ScoresFile
    from edge_mevt.logs.folders import log_files, open_logs

    detector, paths = load(model), log_files(files)
    check_outputs({SCORES: output, REPORT: report}, [model, *files])
    options = reading.with_words(options, missing)
    options = reading.for_model(options, detector.model, waveform, sample_rate)
    results, page, repeats = [], None, Counter[str]()
    scanned: Scan | None = None
    if report:
        from edge_mevt.analysis.report.page import Report

        page = Report(detector.model)

    def tell(source: str, notes: Sequence[str]) -> None:
        common.say_notes(source, notes)
        if page:
            page.note(source, notes)

    with ExitStack() as stack:
        scores = None
        if output:
            scores = ScoresFile(
                stack.enter_context(replacing(output)), detector.channels, len(paths) > 1
            )
        for log in open_logs(files, partial(open_for, detector.model, options), common.say_note):
            path = log.path
            with common.working(path.name, path.stat().st_size) as progress:
                is_next = scanned and scanned.log.path.parent == path.parent and not fresh
                scanned = Scan(
                    detector, log, page.fine if page else None, scanned if is_next else None
                )
                for block, verdicts in scanned:
                    if scores:
                        scores.write(str(path), block, verdicts)
                    if page:
                        page.add(str(path), block, verdicts, scanned.tallies)
                    progress(log.bytes_read)
            tell(str(path), [note for note in log.notes if note not in repeats])
            repeats.update(log.notes)
            for name, tally in scanned.tallies.items():
                results.append(
                    {"file": str(path), "recording": name}
                    | _as_json(tally, detector.channels)
                    | {"notes": log.notes}
                )
                if not json:
                    say_tally(f"{path}, {name}" if name else str(path), tally, detector.channels)
    for note, count in repeats.items():
        if count > 1:
            tell(plural(count - 1, "more file"), [note])
    if report and page:
        write_file(report, page.html(model.name))
    if json:
        say_json({"recordings": results})


def say_tally(title: str, tally: Tally, names: Sequence[str]) -> None:
    say(f"{title}: {headline(tally)}")
    if rows := [episode_row(episode, names) for episode in tally.notable(_SHOWN)]:
        say_table([EPISODE_TITLES, *rows])
    if len(tally.notable(_SHOWN + 1)) > _SHOWN:
        say("  ... and more: see --json or --output")


def _as_json(tally: Tally, names: Sequence[str]) -> dict[str, Any]:
    return {
        "frames": tally.frames,
        "seconds": tally.seconds,
        "alarms": int(tally.onsets[State.ALARM]),
        "unfamiliar_stretches": int(tally.onsets[State.UNFAMILIAR]),
        "degraded_frames": tally.degraded,
        "frames_by_state": {str(state): int(tally.frames_in[state]) for state in State},
        "episodes": [
            {
                "state": str(episode.state),
                "start": episode.when,
                "frame": episode.start,
                "frames": episode.frames,
                "seconds": episode.seconds,
                **named_cause(episode.channel, episode.reason, episode.partner, names),
                "peak_novelty": episode.peak,
            }
            for episode in tally.episodes
        ],
    }
