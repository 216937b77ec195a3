"""`demo`."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from edge_mevt.analysis.episodes import Tally
from edge_mevt.cli.common import say
from edge_mevt.cli.scan import say_tally
from edge_mevt.detector import NoveltyDetector
from edge_mevt.files import replacing
from edge_mevt.logs.outputs import PICTURE, check_outputs


def demo(
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="PICTURE", help="The PNG file to write.")
    ] = Path("edge-mevt-demo.png"),
    logs: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Also save the simulated logs in this folder."),
    ] = None,
) -> None:
    """Fit and scan a simulated patient. Needs no data and no hardware."""
    from edge_mevt import simulation
    from edge_mevt.analysis.plotting import timeline_figure

    check_outputs({PICTURE: output})
    rng = np.random.default_rng(2)
    say("Learning from three days of a simulated stable patient, for one false alarm a day.\n")
    normal = [simulation.stable_patient(12 * simulation.HOUR, rng) for _ in range(6)]
    detector = NoveltyDetector(false_alarms="1/day", rate=simulation.RATE)
    say(detector.fit(normal, channels=simulation.CHANNELS).summary())

    say(
        "\nScanning three more hours. A probe is off from 0:50 to 1:00; a decline starts at 2:00.\n"
    )
    frames = simulation.eventful_patient(rng)
    verdicts, tally = detector.scan(frames), Tally()
    seconds = np.full(len(frames), 1 / simulation.RATE)
    tally.add(verdicts, seconds, lambda frame: str(timedelta(seconds=frame)))
    say_tally("Simulated patient", tally, detector.channels)

    hours = np.arange(len(frames)) / simulation.HOUR
    figure = timeline_figure(
        detector.model, hours, frames, verdicts.novelty, tally.episodes, "hours"
    )
    figure.suptitle("A simulated patient: a probe comes off, then a decline")
    with replacing(output) as file:
        figure.savefig(file, format="png", dpi=100)
    say(f"\nSaved {output}")
    if logs:
        (logs / "normal").mkdir(parents=True, exist_ok=True)
        files = {f"normal/shift-{number}.csv": shift for number, shift in enumerate(normal, 1)}
        for name, readings in (files | {"decline.csv": frames}).items():
            with replacing(logs / name) as file:
                table = np.c_[np.arange(len(readings)) / simulation.RATE, readings]
                header = ",".join(["time [s]", *simulation.CHANNELS])
                np.savetxt(file, table, "%g", ",", header=header, comments="")
        say(f"Saved {logs / 'normal'} and {logs / 'decline.csv'}")
