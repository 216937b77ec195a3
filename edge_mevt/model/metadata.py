"""What a model's file says to the host alone. A model works without any of it."""

from collections.abc import Sequence
from dataclasses import dataclass

from edge_mevt.logs.bands import Recipe
from edge_mevt.model.settings import PeakSettings, Settings


@dataclass(frozen=True)
class Evidence:
    """What the held-out data says of the rate at the alarm level."""

    low: float  # a 90% interval, as multiples of the target rate
    high: float
    episodes: int  # seen at or above the level
    expected: float  # episodes that this much data should hold at the target rate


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


@dataclass(frozen=True)
class Training:
    frames: int
    recordings: int
    held_out: str  # "recordings" or "blocks"
    set_aside: int = 0  # frames
    constant: Sequence[str] = ()
    twins: Sequence[Sequence[str]] = ()
    extremes: Sequence[Extreme] = ()


@dataclass(frozen=True)
class Reading:
    """How the training logs were read, since later logs will be like them."""

    missing_words: Sequence[str] = ()
    time: str | None = None
    by: str | None = None
    bands: Recipe | None = None  # if the channels are the bands of a waveform,
    waveform: str | None = None  # and that signal's name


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
    sensitivity: Sequence[float] = ()  # by channel, the jump at which the density alarms
    alias: Alias | None = None
