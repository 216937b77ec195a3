"""What both detectors do once fitted, and scikit-learn's conventions without importing it."""

import inspect
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from edge_mevt.arrays import Floats, Ints
from edge_mevt.errors import EdgeMevtError
from edge_mevt.files import PathLike
from edge_mevt.fitting.training import Recording
from edge_mevt.logs.gaps import frame_rate
from edge_mevt.model.file import write_model
from edge_mevt.model.model import Model
from edge_mevt.model.settings import PeakSettings, Settings, check_channel_count
from edge_mevt.model.summary import describe
from edge_mevt.runtime.frames import as_frames, column_names
from edge_mevt.runtime.stream import Engine, Stream, Verdicts, scan_stretches, with_learnt
from edge_mevt.runtime.timed import Timed
from edge_mevt.text import numbered


class Detector:
    engine_: Engine
    _settings: type[Settings | PeakSettings] = Settings

    def fit(self, X: Any, y: Any = None, *, channels: Sequence[str] | None = None) -> Self:
        """Learns from a 2-D array or DataFrame of normal frames, or a list with one per recording.

        `channels` names an array's columns, or chooses a DataFrame's. A time column or a
        time index gives the rate and the gaps. `y` is ignored.
        """
        several = isinstance(X, list | tuple) and len(X) > 0 and _is_table(X[0])
        timed = [Timed.of(table) for table in (X if several else [X])]
        names = list(channels) if channels is not None else column_names(timed[0].table)
        arrays = [as_frames(one.table, names)[one.order] for one in timed]
        if len(widths := {array.shape[1] for array in arrays}) > 1:
            raise EdgeMevtError(
                f"the recordings differ in their number of channels: {sorted(widths)}"
            )
        parameters = self.get_params()
        if parameters.get("rate") is None:
            parameters["rate"] = frame_rate(np.concatenate([one.steps for one in timed]))
        settings = self._settings(**parameters)
        recordings = [
            Recording(array, one.gaps(settings.span))
            for array, one in zip(arrays, timed, strict=True)
        ]
        names = checked_names(names, arrays[0].shape[1])
        return self._adopt(self._learn(recordings, names, settings))

    def _learn(self, recordings: Sequence[Recording], names: Sequence[str], settings: Any) -> Model:
        raise TypeError("fit a NoveltyDetector or a PeakDetector")

    def _adopt(self, model: Model) -> Self:
        self.engine_ = Engine(model)
        return self

    @property
    def model(self) -> Model:
        return self._engine.model

    @property
    def _engine(self) -> Engine:
        if not hasattr(self, "engine_"):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit first")
        return self.engine_

    @property
    def channels(self) -> list[str]:
        """Channel names, in the order of a frame's readings."""
        return self.model.names

    def scan(self, X: Any) -> Verdicts:
        """Scores a recording from a fresh state, which a gap in a DataFrame's times renews."""
        if type(X) is np.ndarray:
            return self.stream().scan(X)
        timed = Timed.of(X)
        frames = as_frames(timed.table, self.model.given_names)[timed.order]
        stretches = np.split(frames, timed.gaps(self.model.span))
        return Verdicts(scan_stretches(self.stream(), stretches).records[timed.order])

    def stream(self, *, specialise: bool = True) -> Stream:
        """A fresh state, to push frames or chunks through.

        If it may `specialise`, a long chunk has a faster kernel compiled for this shape, once.
        """
        return Stream(self._engine, specialise)

    def summary(self) -> str:
        """What was chosen and what to expect, in plain words."""
        return describe(self.model)

    def save(self, path: PathLike) -> None:
        write_model(path, self.model)

    def with_learnt(self, learnt: bytes) -> Self:
        """A detector that starts from what `Stream.learnt` or a device returned."""
        return type(self)(**self.get_params())._adopt(with_learnt(self._engine, learnt))

    # scikit-learn's outlier detectors: higher is more normal, and -1 marks an outlier.

    def score_samples(self, X: Any) -> Floats:
        """ln p of the window that ends at each frame. A frame without a verdict is -inf."""
        frames = as_frames(Timed.of(X).table, self.model.given_names)
        if frames.shape[1] != self.n_features_in_:
            raise EdgeMevtError(
                f"X has {frames.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        return -np.nan_to_num(self.scan(X).novelty.astype(float), nan=np.inf, posinf=np.inf)

    def decision_function(self, X: Any) -> Floats:
        """Negative past the alarm level."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Ints:
        """-1 past the alarm level, else 1. Unlike `scan`, it has no hysteresis and no latch."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def fit_predict(self, X: Any, y: Any = None) -> Ints:
        return self.fit(X).predict(X)

    @property
    def offset_(self) -> float:
        return -self.model.alarm_novelty

    @property
    def n_features_in_(self) -> int:
        return len(self.channels)

    @property
    def feature_names_in_(self) -> Any:
        if not self.model.given_names:
            raise AttributeError("the channels have no names")
        return np.array(self.channels, dtype=object)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **parameters: Any) -> Self:
        if unknown := parameters.keys() - self.get_params().keys():
            raise EdgeMevtError(f"{type(self).__name__} has no parameter {', '.join(unknown)}")
        vars(self).update(parameters)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        return Tags(
            "outlier_detector", TargetTags(required=False), input_tags=InputTags(allow_nan=True)
        )

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        given = (
            f"{k}={v!r}"
            for k, v in self.get_params().items()
            if repr(v) != repr(defaults[k].default)
        )
        return f"{type(self).__name__}({', '.join(given)})"


def _is_table(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return len(data) > 0 and np.iterable(data[0]) and not isinstance(data[0], str)
    return len(getattr(data, "shape", ())) == 2


def checked_names(names: Sequence[str] | None, count: int) -> list[str]:
    check_channel_count(count)
    if names is not None and not len(names) == len(set(names)) == count:
        raise EdgeMevtError(f"{count} channels need {count} distinct names, not {list(names)}")
    return list(map(str, names or numbered(count)))


def blank_names(channels: int | Sequence[str]) -> list[str]:
    """From a count of channels, or their names."""
    names = list(channels) if isinstance(channels, Sequence) else None
    return checked_names(names, len(names) if names is not None else channels)  # type: ignore[arg-type]
