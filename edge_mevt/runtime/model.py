"""A model, and its file. `kernels/edge_mevt_model.h` defines the layout."""

import json
import zlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from edge_mevt.arrays import Floats, Records
from edge_mevt.errors import EdgeMevtError
from edge_mevt.files import PathLike, write_file
from edge_mevt.names import numbered
from edge_mevt.runtime.abi import CHANNEL, FEATURE, FORMAT, HEADER, PEAKS, POSTERIOR, checked, ffi
from edge_mevt.runtime.compiler import Shape
from edge_mevt.runtime.kernel import host_kernel

NEVER = 0xFFFFFFFF  # a limit on absence or repeats that is never reached
MAX_FILE_BYTES = 16 << 20  # the largest shape takes 2.3 MB
_CHECKED_FROM = 8


@dataclass(frozen=True)
class Table:
    """Novelty at log-spaced scores, and the Gumbel tail that continues it."""

    values: Floats
    origin: float
    scale: float
    knot_bits: int
    gumbel_location: float
    gumbel_scale: float


@dataclass(frozen=True, eq=False)
class Peaks:
    """What a peak detector has in place of a mixture."""

    settings: np.void
    centroids: Floats
    posterior: np.void
    means: Floats  # by track
    b: Floats

    def encode(self) -> bytes:
        settled = self.settings.tobytes() + _floats(self.centroids)
        return settled + self.posterior.tobytes() + _floats(self.means) + _floats(self.b)


def _floats(values: Floats) -> bytes:
    return values.astype("<f4").tobytes()


def plain_channels(count: int) -> Records:
    """Channel records that pass readings through unchanged."""
    channels = np.zeros(count, CHANNEL)
    channels["scale"], channels["marker"] = 1, np.nan
    channels["absent_limit"] = channels["frozen_limit"] = NEVER
    return channels


@dataclass(frozen=True, eq=False)
class Model:
    channels: Records
    density: "Floats | Peaks"  # a mixture has a column per component
    table: Table
    window: int
    rank: int
    alarm_level: float
    clear_level: float
    latch: bool = False
    learn: int = 0  # frames, or a peak detector's sets, after which the device stops learning
    notes: dict[str, Any] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return self.notes.get("channels") or numbered(len(self.channels))

    @property
    def given_names(self) -> list[str] | None:
        """None if the channels came without names, so that later data is taken in order."""
        return None if self.names == numbered(len(self.channels)) else self.names

    @property
    def rate(self) -> float | None:
        """Frames per second, if known."""
        return self.notes.get("rate")

    @property
    def alarm_novelty(self) -> float:
        """-ln of the promised p."""
        return -float(np.log(self.notes["promise"]["p"]))

    @property
    def span(self) -> int:
        """Frames that one verdict rests on."""
        density = self.density
        return self.window * (
            int(density.settings["set_size"]) if isinstance(density, Peaks) else 1
        )

    @cached_property
    def shape(self) -> Shape:
        needs = {
            "MARKERS": not np.isnan(self.channels["marker"]).all(),
            "HOLD": self.channels["hold"].any(),
            "LEVELS": self.channels["level_gain"].any(),
            "RANK": self.rank > 1,
            "LATCH": self.latch,
            "LEARN": self.learn > 0 and not isinstance(self.density, Peaks),
            "PEAKS": isinstance(self.density, Peaks),
        }
        features = sum(FEATURE[name] for name, needed in needs.items() if needed)
        density = self.density
        K = len(density.centroids) if isinstance(density, Peaks) else density.shape[1]
        return Shape(len(self.channels), K, features, generic=False)

    def state_size(self) -> int:
        """Bytes of memory that a detector running this model needs."""
        data = self.encode()
        return checked(host_kernel().state_size(aligned(data), len(data)))

    def for_device(self) -> bytes:
        """The file without its notes, which only the host reads."""
        return replace(self, notes={}).encode()

    def encode(self) -> bytes:
        table = self.table
        body = b"".join(self.channels[name].tobytes() for name in CHANNEL.names or ())
        density = self.density
        body += density.encode() if isinstance(density, Peaks) else _floats(density)
        body += _floats(table.values)
        body += json.dumps(self.notes, ensure_ascii=False).encode() if self.notes else b""
        body += b" " * (-len(body) % 4)
        fields = {
            "magic": FORMAT["MAGIC"],
            "version": FORMAT["VERSION"],
            "size": HEADER.itemsize + len(body),
            "features": self.shape.features,
            "channels": self.shape.channels,
            "components": self.shape.components,
            "window": self.window,
            "rank": self.rank,
            "learn": self.learn,
            "alarm_level": self.alarm_level,
            "clear_level": self.clear_level,
            "knots": len(table.values),
            "knot_bits": table.knot_bits,
            "table_origin": table.origin,
            "table_scale": table.scale,
            "gumbel_location": table.gumbel_location,
            "gumbel_scale": table.gumbel_scale,
        }
        header = np.zeros((), HEADER)
        for name, value in fields.items():
            header[name] = value
        header["checksum"] = zlib.crc32(header.tobytes()[_CHECKED_FROM:] + body)
        return header.tobytes() + body

    @classmethod
    def decode(cls, data: bytes) -> "Model":
        """Trusts the bytes only once the kernel has checked them."""
        checked(host_kernel().state_size(aligned(data), len(data)))
        header = dict(zip(HEADER.names or (), np.frombuffer(data, HEADER, 1).item(), strict=True))
        n, K, offset = header["channels"], header["components"], HEADER.itemsize

        def take(kind: Any, count: int) -> Any:
            nonlocal offset
            values = np.frombuffer(data, kind, count, offset)
            offset += values.nbytes
            return values

        channels = np.empty(n, CHANNEL)
        for name in CHANNEL.names or ():
            channels[name] = take(CHANNEL[name], n)
        density: Floats | Peaks
        if header["features"] & FEATURE["PEAKS"]:
            settings, centroids, posterior = (
                take(PEAKS, 1)[0],
                take("<f4", K),
                take(POSTERIOR, 1)[0],
            )
            tracks = n * int(settings["sides"]).bit_count()
            density = Peaks(
                settings, centroids, posterior, take("<f4", tracks), take("<f4", tracks)
            )
        else:
            density = take("<f4", K * (n + 1) * (n + 2) // 2).reshape(-1, K)
        table = Table(
            take("<f4", header["knots"]),
            header["table_origin"],
            header["table_scale"],
            header["knot_bits"],
            header["gumbel_location"],
            header["gumbel_scale"],
        )
        return cls(
            channels,
            density,
            table,
            header["window"],
            header["rank"],
            header["alarm_level"],
            header["clear_level"],
            bool(header["features"] & FEATURE["LATCH"]),
            header["learn"],
            json.loads(data[offset : header["size"]] or b"{}"),
        )

    def save(self, path: PathLike) -> None:
        write_file(path, self.encode())

    @classmethod
    def load(cls, path: PathLike) -> "Model":
        with Path(path).open("rb") as file:
            data = file.read(MAX_FILE_BYTES)
        host_kernel()  # a failure to compile is no fault of the file's
        try:
            return cls.decode(data)
        except ValueError as error:
            raise EdgeMevtError(f"{path}: {error}") from None


def aligned(data: bytes) -> Any:
    """A copy of the bytes in word-aligned memory, alive as long as the result is."""
    words = ffi.new("uint32_t[]", len(data) // 4 + 1)
    ffi.memmove(words, data, len(data))
    return words
