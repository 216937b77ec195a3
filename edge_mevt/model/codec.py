"""A model to the bytes of the current format, and back. `edge_mevt_model.h` has the layout."""

import json
import zlib
from dataclasses import replace

import numpy as np

from edge_mevt.errors import EdgeMevtError
from edge_mevt.model.abi import BOUNDS, CHANNEL, FEATURE, FORMAT, HEADER, KINDS
from edge_mevt.model.bank import Bank
from edge_mevt.model.bounds import with_role
from edge_mevt.model.cursor import Cursor, column_bytes, float_bytes
from edge_mevt.model.detectors.body import Body
from edge_mevt.model.detectors.learner import LearnerBody
from edge_mevt.model.detectors.mixture import MixtureBody
from edge_mevt.model.detectors.peaks import PeaksBody
from edge_mevt.model.front_end import FrontEnd
from edge_mevt.model.metadata import Metadata
from edge_mevt.model.model import Model
from edge_mevt.model.schema import from_json, to_json
from edge_mevt.model.table import Table

CHECKED_FROM = 8  # after the magic number and the checksum
_IDENTIFIED_FROM = 16  # after the version and the size too
_BODIES: list[type[Body]] = [MixtureBody, LearnerBody, PeaksBody]


def encode(model: Model) -> bytes:
    text = json.dumps(to_json(model.metadata), ensure_ascii=False).encode()
    return _sealed(model, text + b" " * (-len(text) % 4))


def for_device(model: Model) -> bytes:
    """The file without its metadata."""
    return _sealed(model, b"")


def identity_of(model: Model) -> int:
    return int(Cursor(for_device(model)).fields(HEADER)["identity"])


def with_identity(model: Model, identity: int) -> Model:
    return replace(model, identity_salt=model.identity_salt ^ identity_of(model) ^ identity)


def _sealed(model: Model, metadata: bytes) -> bytes:
    table, bank = model.table, model.bank
    parts = column_bytes(model.channels) + model.body.encode()
    parts += b"" if model.bounds is None else column_bytes(model.bounds)
    parts += (bank.encode(has_steps=not model.front_end) if bank else b"") + float_bytes(
        table.values
    )
    parts += model.front_end.encode() if model.front_end else b""
    fields = {
        "magic": FORMAT["MAGIC"],
        "version": FORMAT["VERSION"],
        "size": HEADER.itemsize + len(parts) + len(metadata),
        "features": model.shape.features,
        "channels": model.shape.channels,
        "components": model.shape.components,
        "window": model.window,
        "rank": model.rank,
        "learn": model.body.learn,
        "alarm_level": model.alarm_level,
        "clear_level": model.clear_level,
        "knots": len(table.values),
        "knot_bits": table.knot_bits,
        "table_origin": table.origin,
        "table_scale": table.scale,
        "gumbel_location": table.gumbel_location,
        "gumbel_scale": table.gumbel_scale,
        "context": with_role(model.any_bounds, "CONTEXT").sum(),
        "unfamiliar_level": bank.unfamiliar_level if bank else 0,
        "revision": model.revision,
        **dict(zip(("names", "name_set"), model.name_hashes, strict=True)),
    }
    header = np.zeros((), HEADER)
    for name, value in fields.items():
        header[name] = value
    content = zlib.crc32(header.tobytes()[_IDENTIFIED_FROM:] + parts)  # its own word is still 0
    header["identity"] = content ^ model.identity_salt
    header["checksum"] = zlib.crc32(header.tobytes()[CHECKED_FROM:] + parts + metadata)
    return header.tobytes() + parts + metadata


def decode(data: bytes) -> Model:
    """From a whole file with a sound checksum. Raises ValueError if its parts do not add up."""
    cursor = Cursor(data)
    header = cursor.fields(HEADER)
    n, K, features = header["channels"], header["components"], header["features"]
    (kind,) = (body for body in _BODIES if body.feature == features & KINDS)
    channels, body = cursor.columns(CHANNEL, n), kind.decode(cursor, n, K, header["learn"])
    bounds = cursor.columns(BOUNDS, n) if features & FEATURE["BOUNDS"] else None
    context = header["context"], header["unfamiliar_level"]
    is_waveform = features & FEATURE["WAVEFORM"]
    bank = (
        Bank.decode(cursor, n, K, not is_waveform, *context) if features & FEATURE["BANK"] else None
    )
    spacing = ("table_origin", "table_scale", "knot_bits", "gumbel_location", "gumbel_scale")
    table = Table(cursor.floats(header["knots"]), *(header[name] for name in spacing))
    front_end = FrontEnd.decode(cursor) if is_waveform else None
    model = Model(
        channels,
        body,
        table,
        header["window"],
        header["rank"],
        header["alarm_level"],
        header["clear_level"],
        bool(features & FEATURE["LATCH"]),
        _metadata(cursor.rest(), n),
        bounds,
        bank,
        front_end,
        revision=header["revision"],
    )
    if not model.metadata.channels:
        model = replace(model, bare_hashes=(header["names"], header["name_set"]))
    if model.shape[:3] != (n, K, features) or len(model.axes) != (
        front_end.axes if front_end else 0
    ):
        raise ValueError("the header describes another model")
    return with_identity(model, header["identity"])


def _metadata(text: bytes, n: int) -> Metadata:
    try:
        metadata: Metadata = from_json(Metadata, json.loads(text or b"{}"))
    except (AttributeError, TypeError, ValueError) as error:
        raise EdgeMevtError(f"the model's metadata is damaged: {error}") from None
    if len(metadata.channels) not in (0, n):
        raise EdgeMevtError(f"the model's metadata does not name its {n} channels")
    return metadata
