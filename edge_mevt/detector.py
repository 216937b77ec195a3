"""The two detectors. Fitting imports its heavy libraries only when it is asked for."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from edge_mevt.arrays import Floats
from edge_mevt.errors import EdgeMevtError
from edge_mevt.estimator import Detector, checked_names
from edge_mevt.files import PathLike
from edge_mevt.fitting.training import Recording
from edge_mevt.model.model import Model
from edge_mevt.model.settings import DEFAULT_LEARN, PeakSettings, Recipe, Settings
from edge_mevt.runtime.vetting import load_model


class NoveltyDetector(Detector):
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
        How scores become probabilities: "heldout" runs a bank of tests and measures the rate.
        "exact", "hotelling", "weibull", "psi-gumbel", "gumbel" and "single-frame" score the
        density alone, and assume independent frames from it.
    drift
        Channels that wander, and are judged against a slow baseline: a list, "auto" or "off".
    missing
        A reading that means "missing", as NaN does; or a mapping from channels to such readings.
    hold
        Frames for which a last reading stands in for missing ones; or a mapping from channels.
    latch
        Whether an alarm stays until it is acknowledged.
    context
        Channels, by name or number, that set the operating point. The others are judged given
        these, which never alarm themselves.
    limits
        Your own, as {channel: (low, high)} in the readings' units, with None for an open end.
        They alarm whatever the logs held, and are outside the false-alarm rate.
    sample_rate
        Samples per second, if the data are raw waveforms with a column for each axis. The channels
        are then their features, and there is a result for every half of an FFT.
    fft_size, bands
        Samples in each spectrum, and bands of each axis. By default both are chosen.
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
        context: Sequence[str | int] | None = None,
        limits: Mapping[Any, Sequence[float | None]] | None = None,
        sample_rate: float | None = None,
        fft_size: int | None = None,
        bands: int | None = None,
    ) -> None:
        self.window, self.rank, self.p = window, rank, p
        self.false_alarms, self.rate = false_alarms, rate
        self.components, self.density, self.tail, self.drift = components, density, tail, drift
        self.missing, self.hold, self.latch = missing, hold, latch
        self.context, self.limits = context, limits
        self.sample_rate, self.fft_size, self.bands = sample_rate, fft_size, bands

    def _learn(self, recordings: Sequence[Recording], names: Sequence[str], settings: Any) -> Model:
        from edge_mevt.fitting.pipeline import model_from_recordings

        return model_from_recordings(
            recordings, names, settings, are_features=bool(self.sample_rate)
        )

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
        names = checked_names(channels, mixture.n)
        model = model_from_mixture(mixture, names, Settings(tail=tail, **settings))
        return cls(tail=tail, **settings)._adopt(model)

    @classmethod
    def from_sklearn(cls, mixture: Any, **settings: Any) -> Self:
        """Adopts a fitted `GaussianMixture` of any covariance type, with its feature names."""
        if not hasattr(mixture, "covariances_"):
            raise EdgeMevtError("from_sklearn needs a GaussianMixture that has been fitted")
        K, n = mixture.means_.shape
        covariances = mixture.covariances_
        if mixture.covariance_type in ("diag", "spherical"):
            covariances = covariances.reshape(K, 1, -1) * np.eye(n)
        if hasattr(mixture, "feature_names_in_"):
            settings.setdefault("channels", list(mixture.feature_names_in_))
        full = np.broadcast_to(covariances, (K, n, n))
        return cls.from_mixture(mixture.weights_, mixture.means_, full, **settings)

    @classmethod
    def blank(
        cls, channels: int | Sequence[str], learn: int = DEFAULT_LEARN, **settings: Any
    ) -> Self:
        """A detector with no data in it. Each stream learns from its first `learn` frames."""
        from edge_mevt.fitting.blank import blank_model

        parameters = dict(tail="hotelling", **settings)
        return cls._blank(channels, parameters, lambda names, own: blank_model(names, learn, own))

    def sensitivity(self) -> dict[str, dict[str, float]]:
        """The smallest offset, ramp, spike and noise that it detects, by channel and kind."""
        if not (measured := self.model.metadata.sensitivity):
            raise EdgeMevtError("this model holds no measured sensitivity: fit it on logs")
        return measured.by_channel(self.channels)

    def log_density(self, X: Any) -> Floats:
        """ln f of each frame, in the readings' own units."""
        if (least_score := self.model.metadata.least_score) is None:
            raise EdgeMevtError(
                "this model does not know its density's constant; see Verdicts.score"
            )
        return -(self.scan(X).score.astype(float) + least_score)


class PeakDetector(Detector):
    """Watches each channel's peaks, such as the bands of a vibration spectrum.

    Frames form consecutive sets, and each frame's result is that of the last finished set.

    Parameters
    ----------
    set_size
        Frames in a set.
    subsample
        How many of a set's top values describe its peak: 3 to 10, or "auto" for the size whose
        top values are closest to Gaussian.
    side
        "max", "min" or "both".
    method
        "bayes" keeps a posterior that each calm set updates; "subsample" is one fixed Gumbel law.
    p
        The share of normal sets that may alarm, over all channels together.
    tail
        "heldout" gives each channel its own limit and bounds, and calibrates p. "published" takes
        each channel's Gumbel probability at its word.
    learn
        Sets, those of `fit` included, after which learning stops, so that wear is not learnt.
    false_alarms, rate, missing, hold, latch, sample_rate, fft_size, bands
        As for `NoveltyDetector`.
    """

    _settings = PeakSettings

    def __init__(
        self,
        set_size: int = 10,
        subsample: int | str = 3,
        side: str = "max",
        method: str = "bayes",
        p: float | None = None,
        *,
        false_alarms: str | None = None,
        tail: str = "heldout",
        learn: int = 200,
        rate: float | None = None,
        missing: float | Mapping[Any, float] | None = None,
        hold: int | Mapping[Any, int] = 0,
        latch: bool = False,
        sample_rate: float | None = None,
        fft_size: int | None = None,
        bands: int | None = None,
    ) -> None:
        self.set_size, self.subsample, self.side = set_size, subsample, side
        self.method, self.p, self.tail, self.learn = method, p, tail, learn
        self.false_alarms, self.rate = false_alarms, rate
        self.missing, self.hold, self.latch = missing, hold, latch
        self.sample_rate, self.fft_size, self.bands = sample_rate, fft_size, bands

    def _learn(self, recordings: Sequence[Recording], names: Sequence[str], settings: Any) -> Model:
        from edge_mevt.fitting.peaks import peak_model

        return peak_model(recordings, names, settings)

    @classmethod
    def blank(cls, channels: int | Sequence[str], **settings: Any) -> Self:
        """A detector with a vague prior. Each stream learns from its own first sets."""
        from edge_mevt.fitting.blank_peaks import blank_peak_model

        return cls._blank(channels, settings, blank_peak_model)


_ESTIMATORS: dict[type, type[NoveltyDetector | PeakDetector]] = {
    Settings: NoveltyDetector,
    PeakSettings: PeakDetector,
}


def load(path: PathLike) -> NoveltyDetector | PeakDetector:
    """The detector that `save` or a command wrote."""
    model = load_model(path)
    estimator = _ESTIMATORS[type(model.settings)]
    front = model.front_end
    recipe = vars(Recipe(front.sample_rate, front.size, front.bands)) if front else {}
    return estimator(**vars(model.settings), **recipe)._adopt(model)
