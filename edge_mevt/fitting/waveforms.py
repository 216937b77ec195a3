"""The steps from raw samples to a model: choose a front end, and fit on its features."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from edge_mevt.arrays import Floats
from edge_mevt.errors import EdgeMevtError
from edge_mevt.fitting.bands import LEAST_BANDS, SHORTEST_FFT, band_count, best_edges, fft_size_for
from edge_mevt.fitting.channels import is_constant
from edge_mevt.fitting.training import Recording
from edge_mevt.logs.runs import Run
from edge_mevt.model.abi import FORMAT, NEVER
from edge_mevt.model.front_end import FrontEnd, fine_edges
from edge_mevt.model.metadata import Spectrum
from edge_mevt.model.model import Model
from edge_mevt.model.settings import PeakSettings, Recipe, Settings
from edge_mevt.runtime.analyser import Analyser
from edge_mevt.text import plural

_SAMPLED = 20_000  # frames of the fine spectrum
_SPREAD = (0.05, 0.5, 0.95)
_ANOTHER_SPEED = 3  # dB, or twice the power
_BLANK_NARROWEST = 8  # bins, over which a power in decibels is about Gaussian


class Take(NamedTuple):
    """One recording."""

    runs: Sequence[Run]
    source: str = ""  # its file


@dataclass(frozen=True, eq=False)
class Features:
    front_end: FrontEnd
    axes: Sequence[str]
    names: Sequence[str]
    recordings: Sequence[Recording] = ()
    spectrum: Spectrum | None = None

    def suit(self, settings: Any) -> Any:
        if settings.missing is not None:
            raise EdgeMevtError("a waveform has no reading that means missing: use NaN or a word")
        if isinstance(settings, Settings):
            if not isinstance(settings.drift, str):
                raise EdgeMevtError("a waveform takes no drift: wear would pass for it")
            settings = replace(settings, drift="off")
        return replace(settings, rate=self.front_end.frame_rate)

    def attach(self, model: Model) -> Model:
        reading = replace(model.metadata.reading, signals=list(self.axes))
        metadata = replace(model.metadata, reading=reading, spectrum=self.spectrum)
        if isinstance(settings := model.settings, PeakSettings) and metadata.training:
            training = replace(metadata.training, unsteady=self._unsteady(settings.set_size))
            metadata = replace(metadata, training=training)
        channels = model.channels.copy()
        for recording in self.recordings if self.front_end.has_moments else ():
            silent = self.front_end.is_silent(recording.frames) & ~is_constant(channels)
            channels["stuck_limit"][silent] = NEVER - 1  # a standstill may last any time
        return replace(model, channels=channels, front_end=self.front_end, metadata=metadata)

    def _unsteady(self, size: int) -> list[str]:
        """The bands that differ from one set to another far more than within a set."""
        whole = [one.frames[: len(one.frames) // size * size] for one in self.recordings]
        sets = np.concatenate(whole).reshape(-1, size, len(self.names))
        sets = sets[np.isfinite(sets).all(axis=(1, 2))]
        low, _, high = np.quantile(sets.mean(axis=1), _SPREAD, axis=0)
        within = np.median(np.ptp(sets, axis=1), axis=0)
        is_band = np.arange(len(self.names)) % self.front_end.features < self.front_end.bands
        return list(compress(self.names, is_band & (high - low > within + _ANOTHER_SPEED)))


def features_of(
    takes: Sequence[Take], axes: Sequence[str], recipe: Recipe, like: Model | None = None
) -> Features:
    """With the front end of `like`, if there is one."""
    _check_axes(axes)
    kept = like.front_end if like else None
    lengths = [length for take in takes for length in _clip_lengths(take.runs)]
    size = kept.size if kept else recipe.fft_size or fft_size_for(recipe.sample_rate, lengths)
    if (longest := max(sum(len(run.samples) for run in take.runs) for take in takes)) < size:
        raise EdgeMevtError(
            f"the longest recording has {plural(longest, 'sample')}, less than one FFT of {size}"
        )
    design = partial(FrontEnd.of, recipe.sample_rate, len(axes), steps=_steps(takes))
    fine = design(fine_edges(size))
    decibels = _fine_spectra(takes, fine, stride=1 + sum(lengths) // fine.hop // _SAMPLED)
    mean = 10 * np.log10((10 ** (decibels / 10)).mean(axis=0) / np.diff(fine.edges))
    edges = best_edges(fine.edges, mean, band_count(recipe.bands, len(axes), size, True))
    front_end = kept or design(edges, has_moments=True)
    spectrum = Spectrum(*np.quantile(decibels, _SPREAD, axis=0).round(1).tolist())
    recordings = [recording for take in takes for recording in _recordings(take, front_end)]
    names = like.names if like and kept else front_end.channel_names(axes)
    return Features(front_end, axes, names, recordings, spectrum)


def blank_features(axes: Sequence[str], recipe: Recipe) -> Features:
    """With no data, the rate rests on Gaussian features: a few wide bands, and no moments."""
    _check_axes(axes)
    size = recipe.fft_size or fft_size_for(recipe.sample_rate)
    fine = fine_edges(size, _BLANK_NARROWEST)
    count = band_count(recipe.bands or min(LEAST_BANDS, len(fine) - 1), len(axes), size, False)
    fine = fine if count < len(fine) else fine_edges(size)
    edges = best_edges(fine, np.zeros((1, len(fine) - 1)), count)
    front_end = FrontEnd.of(recipe.sample_rate, len(axes), edges)
    return Features(front_end, axes, front_end.channel_names(axes))


def _check_axes(axes: Sequence[str]) -> None:
    if len(axes) > FORMAT["MAX_AXES"]:
        raise EdgeMevtError(
            f"a waveform has up to {FORMAT['MAX_AXES']} axes, a column each, not {len(axes):,}: "
            "choose some (--waveform), or name the axes if each row is a clip (--axes)"
        )


def _steps(takes: Sequence[Take]) -> Floats:
    """By axis, one count. An axis that never moved is taken to be like the finest that did."""
    steps = np.min([run.steps for take in takes for run in take.runs], axis=0)
    return np.nan_to_num(np.where(steps < np.inf, steps, steps.min()), posinf=0)


def _clip_lengths(runs: Sequence[Run]) -> list[int]:
    """Clips that no FFT would fit in are run together."""
    lengths = np.bincount(np.cumsum([r.after_break for r in runs]), [len(r.samples) for r in runs])
    lengths = lengths[lengths > 0].astype(int)
    return lengths.tolist() if np.median(lengths) >= SHORTEST_FFT else [lengths.sum()]


def _fine_spectra(takes: Sequence[Take], fine: FrontEnd, stride: int) -> Floats:
    """By frame, axis and band."""
    frames = [one.frames[::stride].copy() for take in takes for one in _recordings(take, fine)]
    decibels = np.concatenate(frames).astype(float)
    decibels = decibels[np.isfinite(decibels).all(axis=1)]
    if not len(decibels):
        raise EdgeMevtError(
            "no frame of the waveform is whole: each has a missing or infinite sample. If one "
            "axis is empty, choose the others (--waveform)"
        )
    return decibels.reshape(len(decibels), fine.axes, -1)


def _recordings(take: Take, front_end: FrontEnd) -> Iterator[Recording]:
    """One for each clip."""
    analyser, clips = Analyser(front_end), [list[tuple[Floats, Floats]]()]
    for frames, seconds, is_cut in map(analyser.take, take.runs):
        clips += [[]] * is_cut
        clips[-1].append((frames, seconds))
    for clip in clips:
        frames, seconds = map(np.concatenate, zip(*clip, strict=True))
        where: Callable[[int], str] = partial(_where, take.source, seconds)
        if len(frames):
            resolution = front_end.resolution(frames)
            yield Recording(frames, (), where if take.source else None, resolution)


def _where(source: str, seconds: Floats, frame: int) -> str:
    return f"{source}, {seconds[frame]:.2f} s"
