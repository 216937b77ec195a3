"""What both detectors do once fitted, and scikit-learn's conventions without importing it."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from edge_mevt.arrays import Floats, Ints
from edge_mevt.errors import EdgeMevtError
from edge_mevt.files import PathLike
from edge_mevt.fitting.training import Recording
from edge_mevt.logs.gaps import Restarts, frame_rate
from edge_mevt.logs.runs import Run
from edge_mevt.model.abi import FORMAT
from edge_mevt.model.file import write_model
from edge_mevt.model.model import Model
from edge_mevt.model.settings import PeakSettings, Recipe, Settings, check_channel_count
from edge_mevt.model.summary import describe
from edge_mevt.runtime.analyser import Analyser
from edge_mevt.runtime.frames import as_frames, column_names
from edge_mevt.runtime.samples import SampleStream, axis_names, recordings_in, runs_of
from edge_mevt.runtime.stream import Engine, Stream, Verdicts, scan_stretches, with_learnt
from edge_mevt.runtime.timed import Timed
from edge_mevt.text import numbered


class Detector:
    engine_: Engine
    _settings: type[Settings | PeakSettings] = Settings

    def fit(self, X: Any, y: Any = None, *, channels: Sequence[str] | None = None) -> Self:
        """Learns from a 2-D array or DataFrame of normal frames, or a list with one per recording.

        `channels` names an array's columns, or chooses a DataFrame's. A time column or a
        time index gives the rate and the gaps. `y` is ignored. With `sample_rate`, the rows are raw
        samples and the columns axes; a 3-D array holds clips.
        """
        parameters = self.get_params()
        if recipe := Recipe.taken_from(parameters):
            return self._fit_waveforms(X, channels, recipe, self._settings(**parameters))
        several = isinstance(X, list | tuple) and len(X) > 0 and _is_table(X[0])
        timed = [Timed.of(table) for table in (X if several else [X])]
        names = list(channels) if channels is not None else column_names(timed[0].table)
        arrays = [as_frames(one.table, names)[one.order] for one in timed]
        if len(widths := {array.shape[1] for array in arrays}) > 1:
            raise EdgeMevtError(
                f"the recordings differ in their number of channels: {sorted(widths)}"
            )
        if parameters.get("rate") is None:
            parameters["rate"] = frame_rate(np.concatenate([one.steps for one in timed]))
        settings = self._settings(**parameters)
        recordings = [
            Recording(array, one.gaps(settings.span))
            for array, one in zip(arrays, timed, strict=True)
        ]
        names = checked_names(names, arrays[0].shape[1])
        return self._adopt(self._learn(recordings, names, settings))

    def _fit_waveforms(
        self, X: Any, axes: Sequence[str] | None, recipe: Recipe, settings: Settings | PeakSettings
    ) -> Self:
        from edge_mevt.fitting.waveforms import Take, features_of

        recordings = recordings_in(X)
        if axes is None or len(axes) > 1:
            _refuse_loose_vectors(recordings)
        axes = list(axes) if axes is not None else axis_names(recordings[0], recipe.sample_rate)
        takes = [
            Take(runs) for one in recordings if (runs := runs_of(one, recipe.sample_rate, axes))
        ]
        if len(widths := {take.runs[0].samples.shape[1] for take in takes}) != 1:
            raise EdgeMevtError(
                f"the recordings need samples, and one number of axes: {sorted(widths)}"
            )
        features = features_of(takes, axes or numbered(widths.pop()), recipe)
        model = self._learn(features.recordings, features.names, features.suit(settings))
        return self._adopt(features.attach(model))

    def _learn(self, recordings: Sequence[Recording], names: Sequence[str], settings: Any) -> Model:
        raise TypeError("fit a NoveltyDetector or a PeakDetector")

    @classmethod
    def _blank(
        cls,
        channels: int | Sequence[str],
        parameters: dict[str, Any],
        make: Callable[[Sequence[str], Any], Model],
    ) -> Self:
        """With `sample_rate`, the channels are axes."""
        from edge_mevt.fitting.waveforms import blank_features

        names, rest = blank_names(channels), dict(parameters)
        recipe, settings = Recipe.taken_from(rest), cls._settings(**rest)
        if not recipe:
            return cls(**parameters)._adopt(make(names, settings))
        features = blank_features(names, recipe)
        return cls(**parameters)._adopt(
            features.attach(make(features.names, features.suit(settings)))
        )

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
        if self.model.front_end:
            frames, gaps = self._analysed(X)
            return scan_stretches(Stream(self._engine), np.split(frames, gaps))
        if type(X) is np.ndarray:
            return self.stream().scan(X)
        timed = Timed.of(X)
        frames = as_frames(timed.table, self.model.given_names)[timed.order]
        stretches = np.split(frames, timed.gaps(self.model.span))
        return Verdicts(scan_stretches(self.stream(), stretches).records[timed.order])

    def features(self, X: Any) -> Floats:
        """The frames that raw samples make, with a column for each of `channels`."""
        return self._analysed(X)[0]

    def _analysed(self, X: Any) -> tuple[Floats, list[int]]:
        """With the frames at which a gap in time restarts the window."""
        if not (front := self.model.front_end):
            raise EdgeMevtError("this detector takes frames, not raw samples: see sample_rate")
        if recordings_in(X)[0] is not X:
            raise EdgeMevtError(
                "this takes one recording, with a column for each axis, or a 3-D array of clips: "
                "call it for each recording of a list"
            )
        runs = runs_of(X, front.sample_rate, self.model.axes) or [Run(np.empty((0, front.axes)))]
        frames, seconds, _ = zip(*map(Analyser(front).take, runs), strict=True)
        periods = np.diff(np.concatenate(seconds), prepend=np.nan) * front.frame_rate
        return np.concatenate(frames), Restarts(self.model.span).among(periods)

    def stream(self, *, specialise: bool = True) -> Stream:
        """A fresh state, to push frames or chunks through.

        If it may `specialise`, a long chunk has a faster kernel compiled for this shape, once.
        """
        if front := self.model.front_end:
            return SampleStream(self._engine, front, specialise)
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
        if not self.model.front_end:
            self._check_width(as_frames(Timed.of(X).table, self.model.given_names))
        return -np.nan_to_num(self.scan(X).novelty.astype(float), nan=np.inf, posinf=np.inf)

    def _check_width(self, frames: Floats) -> None:
        if frames.shape[1] != self.n_features_in_:
            raise EdgeMevtError(
                f"X has {frames.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )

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
        return len(self.model.axes or self.channels)

    @property
    def feature_names_in_(self) -> Any:
        if not self.model.given_names:
            raise AttributeError("the channels have no names")
        return np.array(self.model.axes or self.channels, dtype=object)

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


def _refuse_loose_vectors(recordings: Sequence[Any]) -> None:
    shapes = set(map(np.shape, recordings))
    if 1 < len(recordings) <= FORMAT["MAX_AXES"] and [len(shape) for shape in shapes] == [1]:
        raise EdgeMevtError(
            f"{len(recordings)} vectors of one length may be axes or recordings: give axes as "
            "np.column_stack([x, y]), and recordings of one axis as [a[:, None], b[:, None]]"
        )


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
