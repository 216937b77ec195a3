"""The signals in a WAV, NumPy or MATLAB file."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edge_mevt.arrays import Floats
from edge_mevt.errors import EdgeMevtError
from edge_mevt.text import numbered

_CHUNK = 1 << 18  # samples
_RATE_NAMES = ("fs", "sr", "rate", "samplerate", "samplingrate", "samplingfrequency")


class Signals(NamedTuple):
    names: list[str]  # "" for a column that is no signal
    sample_rate: float | None
    # The chosen ones' samples, a chunk at a time, and whether each chunk begins a clip.
    read: Callable[[Sequence[int]], Iterator[tuple[Floats, bool]]]
    bytes_per_sample: float = 0  # of all axes


def open_signals(path: Path) -> Signals:
    path.open("rb").close()  # for the system's own word on why it cannot be
    try:
        return {".wav": _wav, ".npy": _npy, ".mat": _mat}[path.suffix.lower()](path)
    except MemoryError:
        raise
    except Exception as error:  # the parsers raise almost anything on a damaged file
        raise EdgeMevtError(f"{path} cannot be read as {path.suffix}: {error}") from None


def _wav(path: Path) -> Signals:
    """Full scale is 1, whatever the bit depth."""
    import soundfile

    def read(chosen: Sequence[int]) -> Iterator[tuple[Floats, bool]]:
        with soundfile.SoundFile(path) as file:
            while len(chunk := file.read(_CHUNK, "float32", always_2d=True)):
                yield _columns(chunk, chosen), False

    facts = soundfile.info(path)
    width = path.stat().st_size / max(facts.frames, 1)
    return Signals(numbered(facts.channels), facts.samplerate, read, width)


def _npy(path: Path) -> Signals:
    def clips() -> Floats:
        """Mapped anew for each chunk, so that what has been read does not stay in memory."""
        array: Any = np.lib.format.open_memmap(path, mode="r")
        if array.dtype.kind not in "fiu" or array.ndim not in (1, 2, 3) or not array.size:
            raise ValueError(f"it holds {array.dtype} of shape {array.shape}")
        array = array if array.ndim == 3 else array.reshape(1, len(array), -1)
        return array if array.shape[1] >= array.shape[2] else array.mT

    def read(chosen: Sequence[int]) -> Iterator[tuple[Floats, bool]]:
        for clip in range(count):
            for start in range(0, length, _CHUNK):
                yield np.array(_columns(clips()[clip, start : start + _CHUNK], chosen)), start == 0

    count, length, axes = clips().shape
    first = clips()[0, :_CHUNK]
    names = [name * (not _is_time(x)) for name, x in zip(numbered(axes), first.T, strict=True)]
    return Signals(names, None, read, axes * first.itemsize)


def _mat(path: Path) -> Signals:
    from scipy import io

    variables = io.loadmat(str(path), appendmat=False, simplify_cells=True)
    found = {name: x for name, x in _vectors_in(variables, "") if not _is_time(x)}
    rates = (v for name, v in variables.items() if name.lower().replace("_", "") in _RATE_NAMES)
    rate = next((float(v) for v in rates if isinstance(v, int | float) and v > 0), None)

    def read(chosen: Sequence[int]) -> Iterator[tuple[Floats, bool]]:
        vectors = [list(found.values())[j] for j in chosen]
        if len(set(map(len, vectors))) > 1:
            names = ", ".join(list(found)[j] for j in chosen)
            raise EdgeMevtError(f"{path}: {names} differ in length; choose with --waveform")
        for start in range(0, len(vectors[0]), _CHUNK):
            yield np.column_stack([x[start : start + _CHUNK] for x in vectors]), False

    return Signals(list(found), rate, read)


def _columns(samples: Floats, chosen: Sequence[int]) -> Floats:
    return samples if list(chosen) == list(range(samples.shape[1])) else samples[:, chosen]


def _is_time(x: Floats) -> bool:
    """No vibration only rises."""
    return bool((x[1:] >= x[:-1]).all() and x[-1] > x[0])


def _vectors_in(value: Any, name: str) -> Iterator[tuple[str, Floats]]:
    """With the columns of matrices, and those inside structs and cells, as "rig.fan.2"."""
    from scipy.io.matlab import mat_struct

    members: Any = ()
    if isinstance(value, np.ndarray) and value.dtype.kind in "fiu" and value.ndim == 1:
        if len(value) > 1:
            yield name, value
    elif isinstance(value, dict):
        members = value.items()
    elif isinstance(value, mat_struct):
        members = vars(value).items()
    elif isinstance(value, list):
        members = enumerate(value)
    elif isinstance(value, np.ndarray) and value.ndim in (1, 2) and value.dtype.kind in "fiuO":
        members = enumerate(value.T if len(value) > value.shape[-1] else value)
    for key, member in members:
        yield from _vectors_in(member, f"{name}.{key}" if name else str(key))
