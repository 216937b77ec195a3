"""A model: what the kernel runs, and what the host knows about it."""

import math
import zlib
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from edge_mevt.arrays import Records
from edge_mevt.model.abi import CHANNEL, FEATURE, NEVER, Shape
from edge_mevt.model.bank import Bank
from edge_mevt.model.bounds import open_bounds
from edge_mevt.model.detectors.body import Body
from edge_mevt.model.front_end import FrontEnd
from edge_mevt.model.metadata import Metadata, TargetRate
from edge_mevt.model.settings import PeakSettings, Settings
from edge_mevt.model.table import Table
from edge_mevt.text import canonical, numbered


def plain_channels(count: int) -> Records:
    """Channel records that pass readings through unchanged."""
    channels = np.zeros(count, CHANNEL)
    channels["scale"], channels["marker"] = 1, np.nan
    channels["absent_limit"] = channels["stuck_limit"] = NEVER
    return channels


@dataclass(frozen=True, eq=False)
class Model:
    channels: Records
    body: Body
    table: Table
    window: int
    rank: int
    alarm_level: float
    clear_level: float
    latch: bool = False
    metadata: Metadata = field(default_factory=Metadata)
    bounds: Records | None = None
    bank: Bank | None = None
    front_end: FrontEnd | None = None
    # The identity is the CRC of all the above but metadata, XOR this. So a migrated model can
    # keep the identity that it had, and any change to it still gives a new one.
    identity_salt: int = 0
    revision: int = 1
    bare_hashes: tuple[int, int] | None = None  # all that is left of the names, without metadata

    @property
    def names(self) -> list[str]:
        if self.front_end and not self.metadata.channels:
            return self.front_end.channel_names(self.axes)
        return list(self.metadata.channels or numbered(len(self.channels)))

    @property
    def axes(self) -> list[str]:
        """Of its raw samples, if it takes any."""
        count = self.front_end.axes if self.front_end else 0
        return list(self.metadata.reading.signals or numbered(count))

    @property
    def name_hashes(self) -> tuple[int, int]:
        """Of what firmware must push, in order and sorted."""
        rate = [f"{self.front_end.sample_rate:.6g}"] if self.front_end else []
        names = [*map(canonical, self.axes or self.names), *rate]
        ordered, unordered = (zlib.crc32("\n".join(own).encode()) for own in (names, sorted(names)))
        return self.bare_hashes or (ordered, unordered)

    @property
    def given_names(self) -> list[str] | None:
        """None if the channels came without names, so that later data is taken in order."""
        return None if self.names == numbered(len(self.channels)) else self.names

    @property
    def settings(self) -> Settings | PeakSettings:
        return self.metadata.settings or self.body.implied_settings(self)

    @property
    def rate(self) -> float | None:
        """Frames per second, if known."""
        if self.front_end:
            return self.front_end.frame_rate
        settings = self.metadata.settings
        return float(settings.rate) if settings and settings.rate else None

    @property
    def target(self) -> TargetRate:
        return self.metadata.target or TargetRate(math.exp(-self.alarm_novelty))

    @property
    def alarm_novelty(self) -> float:
        """-ln of the target p."""
        target = self.metadata.target
        return -float(np.log(target.p)) if target else self.table.novelty_at(self.alarm_level)

    @property
    def span(self) -> int:
        """Frames that one verdict rests on."""
        return self.window * self.body.frames_per_score

    @property
    def any_bounds(self) -> Records:
        """Open ones, if it has none."""
        return open_bounds(len(self.channels)) if self.bounds is None else self.bounds

    @cached_property
    def shape(self) -> Shape:
        needs = {
            "MARKERS": not np.isnan(self.channels["marker"]).all(),
            "HOLD": self.channels["hold"].any(),
            "BOUNDS": self.bounds is not None,
            "BANK": self.bank,
            "CONTEXT": self.bank and self.bank.context,
            "RANK": self.rank > 1,
            "LATCH": self.latch,
            "WAVEFORM": self.front_end,
        }
        features = self.body.feature + sum(FEATURE[name] for name in needs if needs[name])
        return Shape(len(self.channels), self.body.components, features, generic=False)
