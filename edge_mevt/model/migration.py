"""Reading format 1. Its layouts and keys are frozen here, safe from any later change."""

import json
import struct
import zlib
from dataclasses import replace
from typing import Any

import numpy as np

from edge_mevt.arrays import Records
from edge_mevt.errors import EdgeMevtError
from edge_mevt.model.bounds import open_bounds
from edge_mevt.model.codec import with_identity
from edge_mevt.model.cursor import Cursor
from edge_mevt.model.detectors.body import Body
from edge_mevt.model.detectors.learner import LearnerBody
from edge_mevt.model.detectors.mixture import MixtureBody
from edge_mevt.model.detectors.peaks import PeaksBody
from edge_mevt.model.front_end import FrontEnd
from edge_mevt.model.metadata import (
    Alias,
    Evidence,
    Extreme,
    Metadata,
    Reading,
    Sensitivity,
    TargetRate,
    Training,
)
from edge_mevt.model.model import Model, plain_channels
from edge_mevt.model.schema import from_json
from edge_mevt.model.settings import PeakSettings, Settings, check_count
from edge_mevt.model.table import Table


def _layout(*groups: tuple[str, str]) -> np.dtype[np.void]:
    return np.dtype([(name, kind) for kind, names in groups for name in names.split()])


_HEADER = _layout(
    ("<u4", "magic checksum version size"),
    ("<i4", "features channels components window rank learn"),
    ("<f4", "alarm_level clear_level"),
    ("<i4", "knots knot_bits"),
    ("<f4", "origin scale gumbel_location gumbel_scale"),
)
_CHANNEL = _layout(
    ("<f4", "centre scale marker"),
    ("<u4", "hold absent_limit stuck_limit"),
    ("<f4", "ar1 level_range level_gain"),
)
_PEAKS = _layout(("<i4", "set_size top sides warm_up"), ("<f4", "location scale caution"))
_POSTERIOR = _layout(("<i4", "sets"), ("<f4", "beta a"))
_LATCH, _LEARNER, _PEAK_DETECTOR = 16, 32, 64


def decode_format_1(data: bytes) -> Model:
    """From a whole file with a sound checksum.

    A device sealed what it learnt with the checksum of the bytes that it ran. That of an export's
    C array becomes the identity, and that of the whole file an alias of it.
    """
    cursor = Cursor(data)
    header = cursor.fields(_HEADER)
    old = cursor.columns(_CHANNEL, header["channels"])
    channels = plain_channels(len(old))
    for name in (_CHANNEL.names or ())[:6]:
        channels[name] = old[name]
    body = _body(cursor, header)
    spacing = ("origin", "scale", "knot_bits", "gumbel_location", "gumbel_scale")
    table = Table(cursor.floats(header["knots"]), **{name: header[name] for name in spacing})

    identity = zlib.crc32(struct.pack("<2I", 1, cursor.offset) + data[16 : cursor.offset])
    try:
        notes = json.loads(cursor.rest() or b"{}")
        metadata = _metadata(notes, Alias(header["checksum"], identity)) if notes else Metadata()
        front_end = _front_end(**notes["bands"]) if notes.get("bands") else None
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise EdgeMevtError(f"the model's metadata is damaged: {error}") from None
    levels, latch = (header["alarm_level"], header["clear_level"]), header["features"] & _LATCH != 0
    model = Model(channels, body, table, header["window"], header["rank"], *levels, latch, metadata)
    return with_identity(replace(model, bounds=_bounds(old), front_end=front_end), identity)


def _front_end(sample_rate: float, size: int, bands: int) -> FrontEnd:
    """Bands of equal width, each the mean power of an unscaled FFT under a Hann window."""
    check_count("size", size, 16, 1 << 16)
    edges = 1 + np.arange(bands + 1) * (size // 2) // bands
    return replace(FrontEnd.of(sample_rate, 1, edges), gains=1 / (4 * np.diff(edges)))


def _bounds(old: Records) -> Records | None:
    """A level test is a bound with no dwell, and ar1 times the last y a baseline with no memory."""
    if not old["level_gain"].any():
        return None
    bounds, tested = open_bounds(len(old)), old["level_gain"] > 0
    bounds["follow"], bounds["gain"] = old["ar1"], old["level_gain"]
    bounds["high"][tested] = old["level_range"][tested]
    bounds["low"] = -bounds["high"]
    return bounds


def _body(cursor: Cursor, header: dict[str, Any]) -> Body:
    n, K = header["channels"], header["components"]
    if header["features"] & _PEAK_DETECTOR:
        settings, centroids = cursor.record(_PEAKS), cursor.floats(K)
        posterior, tracks = cursor.record(_POSTERIOR), n * int(settings["sides"]).bit_count()
        means, b = cursor.floats(2 * tracks).reshape(2, -1)
        return PeaksBody(settings, centroids, posterior, means, b, np.ones(tracks), header["learn"])
    rows = cursor.floats(K * (n + 1) * (n + 2) // 2).reshape(-1, K)
    return LearnerBody(header["learn"]) if header["features"] & _LEARNER else MixtureBody(rows)


def _metadata(notes: dict[str, Any], alias: Alias) -> Metadata:
    promise, training = notes["promise"], notes.get("training")
    evidence = [promise[key] for key in ("low", "high", "episodes", "expected") if key in promise]
    reading = notes.get("reading", {})
    return Metadata(
        channels=notes["channels"],
        settings=from_json(Settings | PeakSettings, notes["settings"]),
        target=TargetRate(
            promise["p"],
            promise.get("false_alarms"),
            promise.get("per"),
            Evidence(*evidence) if evidence else None,
        ),
        training=_training(training) if training else None,
        reading=Reading(
            reading.get("missing_words", ()),
            reading.get("time"),
            reading.get("by"),
            [notes["waveform"]] if notes.get("waveform") else (),
        ),
        least_score=notes.get("least_score"),
        sensitivity=Sensitivity(offset=notes["sensitivity"]) if "sensitivity" in notes else None,
        alias=alias,
    )


def _training(notes: dict[str, Any]) -> Training:
    keys = ("recording", "frame", "channel", "score", "set_aside", "where")
    return Training(
        notes["frames"],
        notes["recordings"],
        notes["held_out"],
        notes.get("set_aside", 0),
        notes.get("constant", ()),
        notes.get("twins", ()),
        [Extreme(*map(episode.get, keys)) for episode in notes.get("extremes", ())],
    )
