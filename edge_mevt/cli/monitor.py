"""`monitor` and `service`."""

import socket
import sys
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from edge_mevt.cli import common, displays, ports
from edge_mevt.cli.common import CHECK_FAILED, listed, say
from edge_mevt.errors import EdgeMevtError
from edge_mevt.live.feeds import open_feed
from edge_mevt.live.monitoring import Monitor
from edge_mevt.live.station.outputs import Output, Printer
from edge_mevt.live.station.station import Station
from edge_mevt.live.updates import ModelFile
from firmware_bridge.source import ALL_USED, FrameSource


def monitor(
    model: common.ModelPath,
    port: ports.Source = None,
    baud: ports.Baud = 115200,
    frames: ports.Frames = None,
    fields: ports.Fields = None,
    axes: ports.Axes = None,
    timeout: Annotated[
        float | None,
        typer.Option(
            min=0.1, help="Seconds of silence that mean no data. Default: 2, or 3 frames."
        ),
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON Lines.")] = False,
    events: Annotated[
        bool, typer.Option("--events", help="Print only when an episode starts and ends.")
    ] = False,
    mqtt: Annotated[
        str | None,
        typer.Option(metavar="mqtt://HOST/TOPIC", help="Publish state and events; mqtts for TLS."),
    ] = None,
    state: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keep alarms, learning, events and evidence here."),
    ] = None,
    max_disk: Annotated[
        int, typer.Option(min=4, metavar="MB", help="The most that the state may take.")
    ] = 100,
) -> None:
    """Score a live stream: a view on a terminal, a row per frame when piped, or events."""
    with (
        ports.signalled("SIGINT", "SIGTERM") as stop,
        ports.signalled("SIGUSR1", "SIGBREAK") as acknowledged,
        ExitStack() as stack,
    ):
        file = ModelFile(model)
        first = file.detector.model
        reading, wanted = first.metadata.reading, first.axes or first.names
        feed = stack.enter_context(open_feed(ports.required(port), baud, wanted))
        named, blocks = listed(axes or fields), bool(axes or reading.axes)
        source = FrameSource(feed, wanted, named, reading.missing_words, blocks)
        watch, station = Monitor(file.detector, source, timeout, displays.warn), None
        if events or mqtt or state:
            station = Station(watch, state, max_disk * 10**6)
            stack.callback(_close, station)
            if mqtt:
                station.attach(_publisher(mqtt, model, watch))
            if events:
                station.attach(Printer(sys.stdout.fileno(), json))
        show = stack.enter_context(displays.chosen(watch, json, events, stop, acknowledged))
        while not (stop.is_set() or feed.ended or watch.frames == frames):
            if acknowledged.raised:
                acknowledged.raised = False
                (station or watch).acknowledge()
            if update := file.update(watch.warn):
                (station or watch).adopt(update)
            verdicts = watch.step(frames and frames - watch.frames)
            if station:
                station.take()
            if verdicts:
                show(verdicts)
            if station:
                station.tend()
        watch.finish()
    if feed.ended and not watch.frames:
        raise EdgeMevtError(f"the input held no frames: {source.diagnosis()}")
    if (report := source.report()) != ALL_USED:
        say(f"link: {report}", err=True)


def service() -> None:
    """Print a systemd unit that runs monitor."""
    say((files("firmware_bridge") / "edge-mevt-monitor.service").read_text("utf-8").rstrip())


def _publisher(url: str, model: Path, watch: Monitor) -> Output:
    from edge_mevt.live.station.publisher import Publisher
    from firmware_bridge.broker import Address

    address = Address.parse(url)
    if not address.topic.strip("/"):
        name = model.stem.replace("+", "_").replace("#", "_")
        address = address._replace(topic=f"edge-mevt/{socket.gethostname()}/{name}")
    return Publisher(address, model.stem, lambda message: watch.warn(message))


def _close(station: Station) -> None:
    if station.close():
        displays.warn("some events were never delivered")
        if not sys.exception():
            raise typer.Exit(CHECK_FAILED)
