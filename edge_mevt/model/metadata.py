"""What a model's file says to the host alone. A model works without any of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from edge_mevt.model.settings import PeakSettings, Settings


@dataclass(frozen=True)
class Evidence:
    """What the held-out data says of the rate at the alarm level."""

    low: float  # a 90% interval, as multiples of the target rate
    high: float
    episodes: int  # seen at or above the level
    expected: float  # episodes that this much data should hold at the target rate
    assured: bool = True  # false if the level was held below what the evidence asks


@dataclass(frozen=True)
class TargetRate:
    p: float  # the share of normal windows that reach the alarm level
    false_alarms: float | None = None  # onsets, if they are what set p,
    per: str | None = None  # in this unit
    evidence: Evidence | None = None  # if the tail was measured


@dataclass(frozen=True)
class Extreme:
    """One of the most extreme episodes in the training data, at its worst frame."""

    recording: int
    frame: int
    channel: int
    score: float
    set_aside: bool
    where: str | None = None  # its file and line
    alarms: bool = True  # if set aside: whether the like will


@dataclass(frozen=True)
class Training:
    frames: int
    recordings: int
    held_out: str  # "recordings" or "blocks"
    set_aside: int = 0  # frames
    constant: Sequence[str] = ()
    twins: Sequence[Sequence[str]] = ()
    extremes: Sequence[Extreme] = ()
    unsteady: Sequence[str] = ()  # bands that show a peak detector more than one speed


@dataclass(frozen=True)
class Sensitivity:
    """By channel, the smallest fault of each kind that was detected, in the readings' units.

    Infinite if none was, and NaN for a context channel.
    """

    offset: Sequence[float]
    ramp: Sequence[float] = ()  # its height at the end
    spike: Sequence[float] = ()
    noise: Sequence[float] = ()  # its standard deviation

    def by_channel(self, names: Sequence[str]) -> dict[str, dict[str, float]]:
        kinds = {kind: sizes for kind, sizes in vars(self).items() if sizes}
        judged = (j for j, size in enumerate(self.offset) if not math.isnan(size))
        return {names[j]: {kind: sizes[j] for kind, sizes in kinds.items()} for j in judged}


@dataclass(frozen=True)
class Reading:
    """How the training logs were read, since later logs will be like them."""

    missing_words: Sequence[str] = ()
    time: str | None = None
    by: str | None = None
    signals: Sequence[str] = ()  # a waveform's axes
    time_unit: str | None = None
    series: str | None = None  # the column that names the sensor, in a long table,
    period: float | None = None  # and the time between the frames that were made of it
    axes: Sequence[str] = ()  # if each line was a block of frames


@dataclass(frozen=True)
class Spectrum:
    """Of the training waveforms, in decibels, by axis and by band of `fine_edges`."""

    low: Sequence[Sequence[float]]  # 5% of the frames are below this,
    median: Sequence[Sequence[float]]
    high: Sequence[Sequence[float]]  # and 5% above this


@dataclass(frozen=True)
class Alias:
    """Another seal that an older device may have put on what the model of this identity learnt."""

    seal: int
    identity: int


@dataclass(frozen=True)
class Metadata:
    channels: Sequence[str] = ()
    settings: Settings | PeakSettings | None = None
    target: TargetRate | None = None
    training: Training | None = None
    reading: Reading = Reading()
    least_score: float | None = None  # -ln density, in the readings' units, at a score of 0
    sensitivity: Sensitivity | None = None
    alias: Alias | None = None
    spectrum: Spectrum | None = None
