"""The signals in a WAV, NumPy or MATLAB file."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edge_mevt.arrays import Floats
from edge_mevt.errors import EdgeMevtError
from edge_mevt.logs.sampling import is_time
from edge_mevt.text import numbered, plural

_CHUNK = 1 << 18  # samples
_RATE_NAMES = ("fs", "sr", "rate", "samplerate", "samplingrate", "samplingfrequency")
_UNCOUNTED = re.compile(r"\ndata : \d+\n\*+ Unknown chunk marker")  # in libsndfile's log


class Signals(NamedTuple):
    names: list[str]  # "" for a column that is no signal
    # The chosen ones' samples, a chunk at a time, and whether each chunk begins a clip.
    read: Callable[[Sequence[int]], Iterator[tuple[Floats, bool]]]
    sample_rate: float | None = None
    time: int | None = None  # the column that has it
    bytes_per_sample: float = 0  # of all axes
    notes: Sequence[str] = ()


def open_signals(path: Path, axes: Sequence[str] = ()) -> Signals:
    """`axes` are those of a block, if each row of an array is one."""
    path.open("rb").close()  # for the system's own word on why it cannot be
    try:
        if (suffix := path.suffix.lower()) == ".npy":
            return _npy(path, axes)
        return _wav(path) if suffix == ".wav" else _mat(path)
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

    facts, size, notes = soundfile.info(path), path.stat().st_size, []
    if _UNCOUNTED.search(facts.extra_info):
        notes.append(
            f"its header counts {plural(facts.frames, 'sample')}, but more follow in its {size:,} "
            "bytes: the recorder may not have closed it. `sox --ignore-length` mends that"
        )
        if not facts.frames:
            raise ValueError(notes[0])
    width = size / max(facts.frames, 1)
    return Signals(numbered(facts.channels), read, facts.samplerate, None, width, notes)


def _npy(path: Path, axes: Sequence[str]) -> Signals:
    def mapped() -> Any:
        """Anew for each chunk, so that what has been read does not stay in memory."""
        return np.lib.format.open_memmap(path, mode="r")

    def clips() -> Floats:
        array: Floats = mapped()
        if are_blocks:
            return array.reshape(len(array), -1, len(axes))
        array = array if array.ndim == 3 else array.reshape(1, len(array), -1)
        return array if array.shape[1] >= array.shape[2] else array.mT

    def read(chosen: Sequence[int]) -> Iterator[tuple[Floats, bool]]:
        for clip in range(count):
            for start in range(0, length, _CHUNK):
                yield np.array(_columns(clips()[clip, start : start + _CHUNK], chosen)), start == 0

    kind, shape, notes = mapped().dtype, mapped().shape, []
    if kind.kind not in "fiu" or len(shape) not in (1, 2, 3) or 0 in shape:
        raise ValueError(f"it holds {kind} of shape {shape}")
    are_blocks = len(shape) == 2 and 0 < len(axes) < shape[1] - 1 and shape[0] != len(axes)
    count, length, width = clips().shape
    if are_blocks:
        notes.append(f"took each row as a clip of {plural(length, 'sample')}")
    elif len(shape) == 2 and 1 < shape[0] < shape[1]:
        notes.append(f"took its {width:,} rows as signals; if they are clips, give --axes")
    first = clips()[0, :_CHUNK]
    are_times = list(map(is_time, first.T))
    own = axes if are_blocks else numbered(width)
    names = [name * (not time) for name, time in zip(own, are_times, strict=True)]
    time = are_times.index(True) if any(are_times) else None
    return Signals(names, read, None, time, width * first.itemsize, notes)


def _mat(path: Path) -> Signals:
    from scipy import io

    leaves = dict(_numbers_in(io.loadmat(str(path), appendmat=False, simplify_cells=True), ""))
    found = {name: x for name, x in leaves.items() if x.size > 1}
    rates = {
        x.item()
        for name, x in leaves.items()
        if x.size == 1 and name.rpartition(".")[2].lower().replace("_", "") in _RATE_NAMES and x > 0
    }
    names = [name * (not is_time(x)) for name, x in found.items()]
    is_table = len(set(map(len, found.values()))) == 1

    def read(chosen: Sequence[int]) -> Iterator[tuple[Floats, bool]]:
        vectors = [list(found.values())[j] for j in chosen]
        if len(set(map(len, vectors))) > 1:
            own = ", ".join(names[j] for j in chosen)
            raise EdgeMevtError(f"{path}: {own} differ in length; choose with --waveform")
        for start in range(0, len(vectors[0]), _CHUNK):
            yield np.column_stack([x[start : start + _CHUNK] for x in vectors]), False

    rate = float(rates.pop()) if len(rates) == 1 else None
    return Signals(names, read, rate, names.index("") if is_table and "" in names else None)


def _columns(samples: Floats, chosen: Sequence[int]) -> Floats:
    return samples if list(chosen) == list(range(samples.shape[1])) else samples[:, chosen]


def _numbers_in(value: Any, name: str) -> Iterator[tuple[str, Floats]]:
    """Scalars, vectors and the columns of matrices, also inside structs and cells: "rig.fan.2"."""
    from scipy.io.matlab import mat_struct

    members: Any = ()
    if isinstance(value, int | float):
        yield name, np.array([value])
    elif isinstance(value, np.ndarray) and value.dtype.kind in "fiu" and value.ndim == 1:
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
        yield from _numbers_in(member, f"{name}.{key}" if name else str(key))
