"""A waveform file as a log whose channels are spectral bands."""

import textwrap
import warnings
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import io, signal

from edge_mevt.arrays import Floats
from edge_mevt.errors import EdgeMevtError
from edge_mevt.logs.bands import Recipe
from edge_mevt.logs.corpus import read_corpus
from edge_mevt.logs.folders import WAVEFORMS
from edge_mevt.logs.notes import Notes
from edge_mevt.logs.options import ReadOptions
from edge_mevt.logs.source import LINE, Source

_CHUNK = 1 << 20  # samples
_SAME_RATE = 0.002


def read_waveform(
    path: Path, signal_name: str | None, sample_rate: float | None, options: ReadOptions
) -> tuple[Floats, float]:
    """One signal's samples, and their rate: as given, or else as the file says."""
    if path.suffix.lower() in WAVEFORMS:
        try:
            signals, own_rate = _read_binary(path)
        except (FileNotFoundError, PermissionError, MemoryError):
            raise
        except Exception as error:  # scipy's parsers raise almost anything on a damaged file
            raise EdgeMevtError(f"{path} cannot be read as {path.suffix}: {error}") from None
    else:
        corpus = read_corpus([path], signal_name and [signal_name], options, keep_sparse=False)
        samples = np.concatenate([recording.frames for recording in corpus.recordings])
        signals, own_rate = dict(zip(corpus.names, samples.T, strict=True)), corpus.rate()
    chosen = [name for name in signals if name.lower().endswith((signal_name or "").lower())]
    if signal_name in signals:
        chosen = [signal_name]
    elif list(signals) == ["0"]:  # a lone signal without a name answers to any
        chosen = ["0"]
    if len(chosen) != 1:
        if not signals:
            raise EdgeMevtError(f"{path} holds no signal")
        held = textwrap.shorten(", ".join(signals), 200, placeholder=" ...")
        raise EdgeMevtError(f"{path} holds {held}: choose one with --waveform")
    if not (rate := sample_rate or own_rate):
        raise EdgeMevtError(f"{path} does not say its sample rate: give --sample-rate")
    return signals[chosen[0]], rate


def _read_binary(path: Path) -> tuple[dict[str, Floats], float | None]:
    rate = None
    if path.suffix.lower() == ".mat":
        return dict(
            _signals_in(io.loadmat(str(path), appendmat=False, simplify_cells=True), "")
        ), None
    if path.suffix.lower() == ".npy":
        samples = np.lib.format.open_memmap(path, mode="r")
    else:
        with warnings.catch_warnings(action="ignore"):  # about chunks of metadata
            rate, samples = io.wavfile.read(path)
        if samples.dtype.kind != "f":  # full scale is 1, whatever the bit depth
            full_scale = np.float32(2 ** (8 * samples.itemsize - 1))
            samples = samples / full_scale - (samples.dtype.kind == "u")
    if samples.dtype.kind not in "fiu" or samples.ndim not in (1, 2) or not samples.size:
        raise ValueError(f"it holds {samples.dtype} of shape {samples.shape}")
    columns = samples.reshape(len(samples), -1)
    columns = columns if columns.shape[0] >= columns.shape[1] else columns.T
    return {str(j): columns[:, j] for j in range(columns.shape[1])}, rate


def _signals_in(value: Any, name: str) -> Iterator[tuple[str, Floats]]:
    """Vectors, the columns of matrices, and those inside structs and cells, as "rig.fan.2"."""
    members: Any = ()
    if isinstance(value, np.ndarray) and value.dtype.kind in "fiu" and value.ndim == 1:
        yield name, value
    elif isinstance(value, dict):
        members = value.items()
    elif isinstance(value, io.matlab.mat_struct):
        members = vars(value).items()
    elif isinstance(value, list):
        members = enumerate(value)
    elif isinstance(value, np.ndarray) and value.ndim in (1, 2) and value.dtype.kind in "fiuO":
        members = enumerate(value.T if len(value) > value.shape[-1] else value)
    for key, member in members:
        yield from _signals_in(member, f"{name}.{key}" if name else str(key))


def as_bands(
    options: ReadOptions, recipe: Recipe, signal_name: str | None, sample_rate: float | None
) -> ReadOptions:
    """Options under which each file is read as a waveform, and resampled if need be."""

    def open_bands(path: Path, notes: Notes) -> Source:
        samples, rate = read_waveform(path, signal_name, sample_rate, options)
        excess = rate / recipe.sample_rate
        if excess < 1 - _SAME_RATE:  # the top bands would be empty, and miss any fault there
            raise EdgeMevtError(
                f"{path} is sampled at {rate:g} Hz, but the bands need {recipe.sample_rate:g}"
            )
        if len(samples) < recipe.size * max(excess, 1):
            raise EdgeMevtError(
                f"{path} lasts {len(samples) / rate:.3g} s, less than one FFT of "
                f"{recipe.size} samples at {recipe.sample_rate:g} Hz"
            )
        if excess > 1 + _SAME_RATE:
            up, down = Fraction(1 / excess).limit_denominator(1000 + int(excess)).as_integer_ratio()
            samples = _resampled(np.asarray(samples, float), up, down)
            notes.add(f"resampled from {rate:g} to {recipe.sample_rate:g} Hz")
        return Source(["time [s]", *recipe.names], _blocks(samples, recipe))

    return ReadOptions(source=open_bands)


def _resampled(samples: Floats, up: int, down: int) -> Floats:
    """About the median, so that an offset makes no step at the ends and a NaN stays local."""
    finite = samples[np.isfinite(samples)]
    return signal.resample_poly(samples - (np.median(finite) if finite.size else 0), up, down)


def _blocks(samples: Floats, recipe: Recipe) -> Iterator[pl.DataFrame]:
    for start in range(0, len(samples) - recipe.size + 1, _CHUNK):
        frames = recipe.apply(np.asarray(samples[start : start + _CHUNK + recipe.hop], float))
        first = start // recipe.hop
        seconds = ((first + np.arange(len(frames))) * recipe.hop + recipe.size) / recipe.sample_rate
        table = pl.DataFrame(
            np.c_[seconds.round(9), frames], list(map(str, range(1 + recipe.bands))), orient="row"
        )
        yield table.with_row_index(LINE, first + 1)
