"""`hil`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from edge_mevt.cli import common, ports, reading, waveforms
from edge_mevt.cli.common import CHECK_FAILED, say, say_json, say_table
from edge_mevt.detector import load
from edge_mevt.errors import EdgeMevtError
from edge_mevt.logs.options import ReadOptions
from edge_mevt.logs.outputs import MODEL, check_outputs
from edge_mevt.text import rounded
from firmware_bridge.device import Device
from firmware_bridge.emulator import BOARDS, check_tools
from firmware_bridge.link import Link

_PERCENTILES = {"p50": 50, "p99": 99, "p99.9": 99.9, "max": 100}


@reading.reads_logs
def hil(
    model: common.ModelPath,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A log to replay.")],
    port: Annotated[str | None, typer.Option(help="A board with the reference firmware.")] = None,
    emulate: Annotated[
        str | None, typer.Option(metavar="CPU", help=f"Use QEMU instead: {', '.join(BOARDS)}.")
    ] = None,
    baud: ports.Baud = 115200,
    frames: ports.Frames = None,
    alter: Annotated[
        int | None,
        typer.Option(min=0, metavar="FRAME", help="Flip a bit of this result, to see it fail."),
    ] = None,
    save_learnt: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Save what a learning device has learnt.")
    ] = None,
    json: common.Json = False,
    missing: reading.MissingWords = None,
    waveform: waveforms.Signals = None,
    sample_rate: waveforms.SampleRate = None,
    *,
    options: ReadOptions,
) -> None:
    """Replay a log through a device, and compare every result with the host's, bit for bit."""
    from edge_mevt.analysis.scanning import read_stretches
    from edge_mevt.analysis.waveforms import read_clips
    from edge_mevt.live.hil import compare, emulated
    from edge_mevt.logs.reader import Log
    from edge_mevt.logs.waveform import Waveform

    if port and emulate:
        raise EdgeMevtError("give --port or --emulate, not both")
    if emulate:
        check_tools(emulate := emulate.lower())
    else:
        ports.required(port, "a port with --port, or a CPU with --emulate")
    detector = load(model)
    if save_learnt and not detector.model.body.learn:
        raise EdgeMevtError(f"{model} learns nothing on the device")
    check_outputs({MODEL: save_learnt}, [model, file])
    options = reading.with_words(options, missing)
    options = reading.for_model(options, detector.model, waveform, sample_rate)
    log: Log | Waveform
    if front := detector.model.front_end:
        with Waveform(file, options) as log:
            recordings = read_clips(log, front, frames)
    else:
        with Log(file, options) as log:
            recordings = read_stretches(detector.model, log, frames)
    common.say_notes(file, log.notes)
    lengths = [len(stretch) for stretches in recordings for stretch in stretches]
    if not (total := sum(map(front.frames_in, lengths) if front else lengths)):
        raise EdgeMevtError(f"{file} lasts less than one FFT")
    if alter is not None and alter >= total:
        raise EdgeMevtError(f"--alter {alter} is past the last frame, {total - 1}")
    with (
        emulated(detector.model, emulate) if emulate else nullcontext(str(port)) as url,
        Link(url, baud) as link,
        common.working("Comparing", total) as progress,
    ):
        device = Device(link)
        result = compare(detector, device, recordings, progress, alter)
    if save_learnt and result.learnt and not result.mismatches:
        detector.with_learnt(result.learnt).save(save_learnt)

    times = {"kernel": result.kernel_seconds, "round trip": result.round_trips}
    latency = {
        what: {name: 1e6 * float(np.percentile(seconds, q)) for name, q in _PERCENTILES.items()}
        for what, seconds in times.items()
    }
    counts = {"frames": result.frames, "in_alarm": result.alarms, "mismatches": result.mismatches}
    link_counts = {"resent": device.resent, "corrupt": device.corrupt}
    if json:
        say_json(
            counts
            | link_counts
            | {"emulated": bool(emulate), "microseconds": latency, "examples": result.examples}
        )
    else:
        where = f"an emulated {emulate}" if emulate else port
        mismatches = f"{result.mismatches:,} mismatch{'es' * (result.mismatches != 1)}"
        say(f"{result.frames:,} frames on {where}, {result.alarms:,} in alarm: {mismatches}")
        for example in result.examples:
            say(f"  {example}")
        say(f"Link: {device.resent} requests sent again, {device.corrupt} corrupt replies")
        rows = [
            (what, *(rounded(value, 3) for value in values.values()))
            for what, values in latency.items()
        ]
        say_table([("µs, emulated" if emulate else "µs", *_PERCENTILES), *rows], indent="")
    if result.mismatches:
        raise typer.Exit(CHECK_FAILED)
