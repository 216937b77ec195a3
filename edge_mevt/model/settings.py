"""What the user asked for, checked once."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from edge_mevt.errors import EdgeMevtError
from edge_mevt.model.abi import FORMAT
from edge_mevt.text import positions

TAILS = ("heldout", "exact", "hotelling", "weibull", "psi-gumbel", "gumbel", "single-frame")
ONE_GAUSSIAN_TAILS = ("hotelling", "weibull", "gumbel")
DENSITIES = ("mixture", "parzen")
DEFAULT_P = 1e-3
DEFAULT_FALSE_ALARMS = "1/hour"
DEFAULT_LEARN = 600  # frames of a blank model's learning period
MIN_P = 1e-15

_DAY = 86400
_SECONDS = {"s": 1, "sec": 1, "second": 1, "min": 60, "minute": 60, "h": 3600, "hr": 3600}
_SECONDS |= {"hour": 3600, "d": _DAY, "day": _DAY, "week": 7 * _DAY}
_SECONDS |= {"month": 365 * _DAY // 12, "year": 365 * _DAY}
_PER_RECORDING = ("recording", "flight", "run", "drive")
_NUMBER = r"\d*\.?\d+(?:e-?\d+)?"


def check_count(name: str, value: Any, low: int, high: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise EdgeMevtError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}")


def check_channel_count(count: Any) -> None:
    check_count("the number of channels", count, 1, FORMAT["MAX_CHANNELS"])


def check_choice(name: str, value: Any, choices: Sequence[str]) -> None:
    if value not in choices:
        raise EdgeMevtError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def check_p(p: Any) -> None:
    if not (isinstance(p, Real) and MIN_P <= float(p) < 1):
        raise EdgeMevtError(f"p must be a probability from {MIN_P:g} to below 1, not {p!r}")


def _check_limits(limits: Any) -> None:
    if not isinstance(limits, Mapping):
        raise EdgeMevtError(f"limits must map channels to (low, high), not {limits!r}")
    for channel, pair in limits.items():
        ends = list(pair) if np.iterable(pair) else []
        given = [end for end in ends if end is not None]
        numbers = all(isinstance(end, Real) and not math.isnan(end) for end in given)
        if not (len(ends) == 2 and given and numbers and given == sorted(given)):
            raise EdgeMevtError(
                f"the limits of {channel!r} must be (low, high), in that order and with None for "
                f"an open end, not {pair!r}"
            )


@dataclass(frozen=True)
class FalseAlarms:
    """A count of alarm onsets per span of time or, if `seconds` is None, per recording."""

    count: float
    seconds: float | None
    unit: str

    @classmethod
    def parse(cls, text: Any) -> "FalseAlarms":
        pattern = rf"\s*({_NUMBER})\s*(?:/|per)\s*({_NUMBER})?\s*([a-z]+)\s*"
        if match := re.fullmatch(pattern, str(text).lower()):
            count, spans = float(match[1]), float(match[2] or 1)
            unit = match[3] if match[3] == "s" else match[3].removesuffix("s")
            if count > 0 and spans > 0 and (unit in _SECONDS or unit in _PER_RECORDING):
                return cls(count / spans, _SECONDS.get(unit), unit)
        raise EdgeMevtError(
            "false_alarms must be a positive count per second, minute, hour, day, week, month, "
            f"year or recording (also flight, run, drive), such as '1/day', not {text!r}"
        )

    def frames(self, rate: float | None, recording_length: float | None) -> float:
        """How many frames the unit holds."""
        if self.seconds is None and recording_length:
            return recording_length
        if self.seconds and rate:
            return self.seconds * rate
        need = "the frame rate: give rate (--rate)" if self.seconds else "recordings to fit on"
        raise EdgeMevtError(f"false alarms per {self.unit} need {need}")


@dataclass(frozen=True)
class Settings:
    window: int = 30
    rank: int = 1
    p: float | None = None
    false_alarms: str | None = None
    rate: float | None = None
    components: int | str = "auto"
    density: str = "mixture"
    tail: str = "heldout"
    drift: str | Sequence[str | int] = "auto"
    missing: float | Mapping[Any, float] | None = None
    hold: int | Mapping[Any, int] = 0
    latch: bool = False
    context: Sequence[str | int] | None = None
    limits: Mapping[Any, Sequence[float | None]] | None = None

    @property
    def span(self) -> int:
        return self.window

    def __post_init__(self) -> None:
        check_count("window", self.window, 1, FORMAT["MAX_WINDOW"])
        check_count("rank", self.rank, 1, self.window)
        check_choice("tail", self.tail, TAILS)
        check_choice("density", self.density, DENSITIES)
        if self.components != "auto":
            check_count("components", self.components, 1, FORMAT["MAX_COMPONENTS"])
        if isinstance(self.drift, str) or not np.iterable(self.drift):
            check_choice("drift, unless a list of channels,", self.drift, ("auto", "off"))
        for frames in self.hold.values() if isinstance(self.hold, Mapping) else [self.hold]:
            check_count("hold", frames, 0, 10**6)
        if self.p is not None:
            check_p(self.p)
        if self.false_alarms is not None:
            FalseAlarms.parse(self.false_alarms)
            if self.p is not None:
                raise EdgeMevtError("give p or false_alarms, not both")
        if self.rate is not None and not (isinstance(self.rate, Real) and 0 < self.rate < math.inf):
            raise EdgeMevtError(f"rate must be positive, in frames per second, not {self.rate!r}")
        if self.context is not None:
            if isinstance(self.context, str) or not np.iterable(self.context):
                raise EdgeMevtError(f"context must be a list of channels, not {self.context!r}")
            if len(self.context) and self.tail != "heldout":
                raise EdgeMevtError("a context needs logs and the heldout tail")
        if self.limits is not None:
            _check_limits(self.limits)
        if self.tail in ("weibull", "gumbel") and (self.window < 2 or self.rank > 1):
            raise EdgeMevtError(f"the {self.tail} tail needs rank 1 and a window of at least 2")

    @property
    def shared(self) -> "Settings":
        """What every kind of detector has."""
        return self

    @property
    def rough_p(self) -> float:
        """p, before the logs have shown how long an alarm lasts."""
        budget = self.budget
        if not (budget and budget.seconds and self.rate):
            return float(self.p or DEFAULT_P)
        p = budget.count * self.window / (budget.seconds * self.rate)
        return p if self.false_alarms else min(p, DEFAULT_P)

    @property
    def budget(self) -> FalseAlarms | None:
        """The limit on onsets. With nothing asked for, one an hour applies beside the default p."""
        if self.false_alarms is None and (self.p is not None or not self.rate):
            return None
        return FalseAlarms.parse(self.false_alarms or DEFAULT_FALSE_ALARMS)


@dataclass(frozen=True)
class PeakSettings:
    set_size: int = 10
    subsample: int | str = 3
    side: str = "max"
    method: str = "bayes"
    p: float | None = None
    false_alarms: str | None = None
    tail: str = "heldout"
    learn: int = 200
    rate: float | None = None
    missing: float | Mapping[Any, float] | None = None
    hold: int | Mapping[Any, int] = 0
    latch: bool = False

    @property
    def span(self) -> int:
        return self.set_size

    def __post_init__(self) -> None:
        check_count("set_size", self.set_size, 4, FORMAT["MAX_SET"])
        if self.subsample != "auto":
            check_count("subsample", self.subsample, 3, min(FORMAT["MAX_TOP"], self.set_size - 1))
        check_choice("side", self.side, ("max", "min", "both"))
        check_choice("method", self.method, ("bayes", "subsample"))
        check_choice("tail", self.tail, ("heldout", "published"))
        check_count("learn", self.learn, 0, FORMAT["MAX_LEARN"])
        if self.tail == "published" and self.false_alarms is not None:
            raise EdgeMevtError("the published tail does not hold a rate of false alarms: give p")
        _ = self.shared

    @property
    def shared(self) -> Settings:
        """What it has in common with the main detector, where a set counts as one frame."""
        shared = Settings(
            1, 1, self.p, self.false_alarms, self.rate, missing=self.missing, hold=self.hold
        )
        return replace(shared, rate=self.rate and self.rate / self.set_size)


@dataclass(frozen=True)
class Recipe:
    """For a front end. What is None is chosen."""

    sample_rate: float
    fft_size: int | None = None
    bands: int | None = None

    def __post_init__(self) -> None:
        rate, size = self.sample_rate, self.fft_size
        if not (isinstance(rate, Real) and 1e-9 <= rate < 1e10):
            raise EdgeMevtError(
                f"sample_rate must be positive, in samples per second, not {rate!r}"
            )
        if size is not None:
            check_count("fft_size", size, FORMAT["MIN_FFT_SIZE"], FORMAT["MAX_FFT_SIZE"])
            if int(size).bit_count() != 1:
                raise EdgeMevtError(f"fft_size must be a power of two, not {size}")
        if self.bands is not None:
            check_count("bands", self.bands, 1, FORMAT["MAX_CHANNELS"])

    @classmethod
    def taken_from(cls, parameters: dict[str, Any]) -> "Recipe | None":
        """Removes its own from a detector's. None without a sample rate."""
        rate, size, bands = (parameters.pop(field.name, None) for field in fields(cls))
        if rate is None and (size, bands) != (None, None):
            raise EdgeMevtError("fft_size and bands are for raw samples: give sample_rate too")
        return None if rate is None else cls(rate, size, bands)


def channel_indices(channels: Any, names: Sequence[str]) -> list[int]:
    """Channels that a caller gave by name or by number."""
    indices = []
    for channel in channels:
        if isinstance(channel, str):
            channel = positions([channel], names, "the data")[0]
        check_count("a channel's number", channel, 0, len(names) - 1)
        indices.append(int(channel))
    return indices


def per_channel(name: str, setting: Any, names: Sequence[str], default: float) -> Any:
    """A value for every channel, from one for all or a mapping for some."""
    values = np.full(len(names), default, dtype=float)
    try:
        if isinstance(setting, Mapping):
            values[channel_indices(setting, names)] = list(setting.values())
        elif setting is not None:
            values[:] = float(setting)
    except (TypeError, ValueError) as error:
        raise EdgeMevtError(
            f"{name} must be a number, or map channels to numbers: {error}"
        ) from None
    return values
