"""The library's front door."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from edge_mevt.arrays import Floats
from edge_mevt.errors import EdgeMevtError
from edge_mevt.files import PathLike
from edge_mevt.fitting.settings import Settings
from edge_mevt.fitting.training import Recording
from edge_mevt.names import numbered
from edge_mevt.runtime.frames import as_frames, column_names
from edge_mevt.runtime.model import Model
from edge_mevt.runtime.stream import Engine, Stream, Verdicts
from edge_mevt.summary import describe


class NoveltyDetector:
    """Learns normal behaviour from logs, and alarms at a stated false-alarm rate.

    Parameters
    ----------
    window, rank
        An alarm needs `rank` extreme frames among the last `window`.
    p
        The share of normal windows that may reach the alarm level.
    false_alarms
        Instead of p, alarm onsets per unit of time: "1/day", "2/week", "0.1/flight". With
        neither, p is 1e-3 or, if the rate is known and it is stricter, one an hour.
    rate
        Frames per second.
    components
        Gaussians in the mixture, or "auto" to choose on held-out data.
    density
        "mixture" or "parzen".
    tail
        How scores become probabilities: "heldout" measures it; "exact", "hotelling", "weibull",
        "psi-gumbel", "gumbel" and "single-frame" assume independent frames from the density.
    drift
        Channels to score on their one-step change beside their level: a list, "auto" or "off".
    missing
        A reading that means "missing", as NaN does; or a mapping from channels to such readings.
    hold
        Frames for which a last reading stands in for missing ones; or a mapping from channels.
    latch
        Whether an alarm stays until it is acknowledged.
    """

    def __init__(
        self,
        window: int = 30,
        rank: int = 1,
        p: float | None = None,
        *,
        false_alarms: str | None = None,
        rate: float | None = None,
        components: int | str = "auto",
        density: str = "mixture",
        tail: str = "heldout",
        drift: str | Sequence[str | int] = "auto",
        missing: float | Mapping[Any, float] | None = None,
        hold: int | Mapping[Any, int] = 0,
        latch: bool = False,
    ) -> None:
        self.window, self.rank, self.p = window, rank, p
        self.false_alarms, self.rate = false_alarms, rate
        self.components, self.density, self.tail, self.drift = components, density, tail, drift
        self.missing, self.hold, self.latch = missing, hold, latch

    def fit(self, X: Any, y: None = None, *, channels: Sequence[str] | None = None) -> Self:
        """Learns from a 2-D array or DataFrame of normal frames, or a list with one per recording.

        `channels` names an array's columns, or chooses a DataFrame's.
        """
        from edge_mevt.fitting.pipeline import model_from_recordings

        settings = Settings(**{field.name: getattr(self, field.name) for field in fields(Settings)})
        recordings, names = _recordings(X, channels)
        return self._adopt(model_from_recordings(recordings, names, settings))

    @classmethod
    def from_mixture(
        cls,
        weights: ArrayLike,
        means: ArrayLike,
        covariances: ArrayLike,
        *,
        channels: Sequence[str] | None = None,
        tail: str = "exact",
        **settings: Any,
    ) -> Self:
        """A detector for a known density, of shapes (K,), (K, n) and (K, n, n)."""
        from edge_mevt.fitting.pipeline import model_from_mixture
        from edge_mevt.stats.mixture import Mixture

        mixture = Mixture.checked(weights, means, covariances)
        names = _checked_names(channels, mixture.n)
        model = model_from_mixture(mixture, names, Settings(tail=tail, **settings))
        return cls(tail=tail, **settings)._adopt(model)

    @classmethod
    def from_model(cls, model: Model) -> Self:
        settings = Settings.from_json(model.notes.get("settings", {}))
        return cls(**vars(settings))._adopt(model)

    def _adopt(self, model: Model) -> Self:
        self.engine_ = Engine(model)
        return self

    @property
    def _engine(self) -> Engine:
        if not hasattr(self, "engine_"):
            raise EdgeMevtError("this detector is not fitted yet: call fit first")
        return self.engine_

    @property
    def model(self) -> Model:
        return self._engine.model

    @property
    def channels(self) -> list[str]:
        """Channel names, in the order of a frame's readings."""
        return self.model.names

    def scan(self, X: Any) -> Verdicts:
        """Scores a recording from a fresh state."""
        return self.stream().scan(X)

    def stream(self) -> Stream:
        """A fresh state, to push frames or chunks through."""
        return Stream(self._engine)

    def log_density(self, X: Any) -> Floats:
        """ln f of each frame, in the readings' own units."""
        return -(self.scan(X).score.astype(float) + self.model.notes["least_score"])

    def summary(self) -> str:
        """What was chosen and what to expect, in plain words."""
        return describe(self.model)

    def save(self, path: PathLike) -> None:
        self.model.save(path)


def load(path: PathLike) -> NoveltyDetector:
    """The detector that `save` or `edge-mevt fit` wrote."""
    return NoveltyDetector.from_model(Model.load(path))


def _recordings(X: Any, channels: Sequence[str] | None) -> tuple[list[Recording], list[str]]:
    several = isinstance(X, list | tuple) and len(X) > 0 and _is_table(X[0])
    tables = X if several else [X]
    names = channels or column_names(tables[0])
    arrays = [as_frames(table, names) for table in tables]
    if len(widths := {array.shape[1] for array in arrays}) > 1:
        raise EdgeMevtError(f"the recordings differ in their number of channels: {sorted(widths)}")
    return [Recording(array) for array in arrays], _checked_names(names, arrays[0].shape[1])


def _is_table(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return len(data) > 0 and np.iterable(data[0]) and not isinstance(data[0], str)
    return len(getattr(data, "shape", ())) == 2


def _checked_names(names: Sequence[str] | None, count: int) -> list[str]:
    if names is not None and len(set(names)) != count:
        raise EdgeMevtError(f"{count} channels need {count} distinct names, not {list(names)}")
    return list(names or numbered(count))
