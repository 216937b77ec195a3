"""Scoring frames through the kernel, one at a time or many."""

import struct
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_mevt.arrays import Floats, Mask, Records
from edge_mevt.errors import EdgeMevtError
from edge_mevt.model.abi import VERDICT, Reason, State, checked, ffi
from edge_mevt.model.bank import SPANS, Signals
from edge_mevt.model.codec import for_device
from edge_mevt.model.cursor import Cursor
from edge_mevt.model.learnt import SEAL, resealed
from edge_mevt.model.model import Model
from edge_mevt.runtime.frames import as_frames
from edge_mevt.runtime.kernel import Kernel, aligned, host_kernel
from edge_mevt.text import positions

SPECIALISE_FROM = 10_000  # frames; a shorter job is not worth a compilation of its own
_CHUNK_BYTES = 1 << 18  # converted frames stay in the CPU's cache
_STATES = {state.value: state for state in State}
_REASONS = list(Reason)
_unpack = struct.Struct("<ffB??bHh").unpack
_FLOAT32 = np.dtype(np.float32)
_new_tuple = tuple.__new__


class Verdict(NamedTuple):
    """One frame's result. The fields are those of `Verdicts`."""

    novelty: float
    score: float
    state: State
    alarm: bool
    degraded: bool
    channel: int
    reason: Reason = Reason.NONE
    partner: int = -1


class Verdicts:
    """The results of many frames: each field is an array with an entry per frame."""

    def __init__(self, records: Records) -> None:
        self.records = records  # as the kernel wrote them

    def __len__(self) -> int:
        return len(self.records)

    def __repr__(self) -> str:
        return f"<Verdicts: {len(self)} frames, {self.alarm.sum()} in alarm>"

    @property
    def novelty(self) -> Floats:
        """-ln p of the window that ends here. NaN where there is no data."""
        return self.records["novelty"]

    @property
    def p(self) -> Floats:
        """The share of normal windows that are at least this extreme."""
        return np.exp(-self.novelty.astype(float))

    @property
    def score(self) -> Floats:
        """-ln density of the frame alone, less a constant that makes it at least 0."""
        return self.records["score"]

    @property
    def state(self) -> NDArray[np.uint8]:
        """Codes of `State`."""
        return self.records["state"]

    @property
    def alarm(self) -> Mask:
        return self.records["alarm"].view(np.bool_)

    @property
    def degraded(self) -> Mask:
        """Whether the frame was scored without some channel."""
        return self.records["degraded"].view(np.bool_)

    @property
    def channel(self) -> NDArray[np.int8]:
        """The index of the channel behind an alarm or a sensor fault, else -1."""
        return self.records["channel"]

    @property
    def reason(self) -> NDArray[np.uint16]:
        """Codes of `Reason`: why that channel is in alarm."""
        return self.records["reason"]

    @property
    def partner(self) -> NDArray[np.int16]:
        """The index of the channel that it is out of line with, else -1."""
        return self.records["partner"]


class Engine:
    """A model that the kernel has checked, from which any number of streams start."""

    def __init__(self, model: Model) -> None:
        data, kernel = for_device(model), host_kernel()
        self.model, self.names, self._words = model, model.given_names, aligned(data)
        size = checked(kernel.state_size(self._words, len(data)))
        state = ffi.new("uint32_t[]", size // 4)
        checked(kernel.init(state, size, self._words, len(data)))
        self.fresh_state = bytes(ffi.buffer(state))

    def __reduce__(self) -> tuple[Any, ...]:
        return Engine, (self.model,)  # compiled code and addresses belong to this process

    @cached_property
    def specialised(self) -> Kernel:
        """Built for this shape: faster, with the same state and the same bits."""
        return host_kernel(self.model.shape)


class _Turn(list[None]):
    """A lock that is free while it holds its one item. That is quicker to take than a real one."""

    def __enter__(self) -> None:
        while True:
            with suppress(IndexError):
                return self.pop()
            time.sleep(1e-5)

    def __exit__(self, *exception: object) -> None:
        self.append(None)


class Stream:
    """A detector part-way through a recording. Threads that share one take turns."""

    def __init__(self, engine: Engine, specialise: bool = True) -> None:
        self._engine, self._kernel, self._specialise = engine, host_kernel(), specialise
        self._names, self._n = engine.names, len(engine.model.channels)
        self._state = aligned(engine.fresh_state)
        self._frame, self._shape = ffi.new("float[]", self._n), (self._n,)
        self._frame_array = np.frombuffer(ffi.buffer(self._frame), _FLOAT32)
        self._pack = struct.Struct(f"{self._n}f").pack_into
        self._verdict = ffi.new("edge_mevt_verdict *")
        self._result = ffi.buffer(self._verdict)
        self._push, self._lock = self._kernel.push, _Turn([None])

    def push(self, frame: Any) -> Verdict:
        """Scores one frame: readings in the model's order, or a mapping from channel names."""
        try:  # as `with self._lock`, which would add a tenth to the call
            self._lock.pop()
        except IndexError:
            self._lock.__enter__()
        try:
            if type(frame) is np.ndarray and frame.dtype is _FLOAT32 and frame.shape == self._shape:
                self._frame_array[...] = frame
            else:
                self._take(frame)
            if status := self._push(self._state, self._frame, self._verdict):
                checked(status)
            novelty, score, state, alarm, degraded, channel, why, partner = _unpack(self._result)
        finally:
            self._lock.append(None)
        fields = novelty, score, _STATES[state], alarm, degraded, channel, _REASONS[why], partner
        return _new_tuple(Verdict, fields)

    def scan(self, frames: Any) -> Verdicts:
        """Scores many frames, carrying on from those before."""
        frames = self._frames(frames)
        if self._specialise and len(frames) >= SPECIALISE_FROM:
            self._kernel = self._engine.specialised
            self._push = self._kernel.push
        records = np.empty(len(frames), VERDICT)
        out = ffi.from_buffer("edge_mevt_verdict[]", records, require_writable=True)
        step = _CHUNK_BYTES // (4 * self._n)
        with self._lock, np.errstate(over="ignore"):  # past float32 is infinite, and alarms
            for start in range(0, len(frames), step):
                chunk = np.ascontiguousarray(frames[start : start + step], np.float32)
                readings = ffi.from_buffer("float[]", chunk)
                checked(self._kernel.push_many(self._state, readings, len(chunk), out + start))
        return Verdicts(records)

    def trace(self, frames: Floats) -> Floats:
        """Scores frames, and returns what the bank's tests saw: by frame, span and signal."""
        readings = np.ascontiguousarray(self._frames(frames), np.float32)
        values = np.empty((len(readings), len(SPANS), len(Signals.of(self._n))), np.float32)
        given, out = (ffi.from_buffer("float[]", array) for array in (readings, values))
        self._call(self._kernel.trace, given, len(readings), out)
        return values

    def __copy__(self) -> "Stream":
        """A stream that carries on from here by itself."""
        twin = Stream(self._engine, self._specialise)
        with self._lock:
            ffi.memmove(twin._state, self._state, len(self._engine.fresh_state))
        return twin

    def reset(self) -> None:
        """Forgets past frames, as after a gap in time. An inhibit and a latched alarm stay."""
        self._call(self._kernel.reset)

    def inhibit(self, on: bool = True) -> None:
        """Suspends alarms while a machine starts or is off. Ending it resets."""
        self._call(self._kernel.inhibit, bool(on))

    def acknowledge(self) -> None:
        """Releases a latched alarm."""
        self._call(self._kernel.acknowledge)

    def learnt(self) -> bytes:
        """What a learning model has learnt so far, as a device would save it to flash."""
        size = self._call(self._kernel.save_learnt, ffi.NULL, 0)
        buffer = ffi.new("uint32_t[]", size // 4)
        self._call(self._kernel.save_learnt, buffer, size)
        return bytes(ffi.buffer(buffer))

    def restore(self, learnt: bytes) -> None:
        """Carries on from what `learnt` returned, here or on a device."""
        size = self._call(self._kernel.save_learnt, ffi.NULL, 0)  # a flash page is longer
        learnt = resealed(bytes(learnt[:size]), self._engine.model.metadata.alias)
        self._call(self._kernel.restore_learnt, aligned(learnt), len(learnt))

    def relearn(self) -> None:
        """Forgets what this stream has learnt, and starts again."""
        self._call(self._kernel.relearn)

    def _call(self, function: Callable[..., int], *arguments: Any) -> int:
        with self._lock:
            return checked(function(self._state, *arguments))

    def _frames(self, data: Any) -> Floats:
        frames = as_frames(data, self._names)
        if frames.shape[1] != self._n:
            raise EdgeMevtError(
                f"the model has {self._n} channels ({', '.join(self._engine.model.names)}), "
                f"but a frame has {frames.shape[1]} values"
            )
        return frames

    def _take(self, frame: Any) -> None:
        readings = frame.tolist() if type(frame) is np.ndarray else frame
        try:
            if type(readings) is not list:
                raise TypeError
            self._pack(self._frame_array.data, 0, *readings)
        except (TypeError, OverflowError, struct.error):  # all but a plain list takes the long way
            self._frame[0 : self._n] = self._readings(frame)

    def _readings(self, frame: Any) -> list[float]:
        if hasattr(frame, "keys"):
            keys: Sequence[Any] = list(frame.keys())
            if self._names and all(isinstance(key, str) for key in keys):
                keys = [keys[i] for i in positions(self._names, keys, "the frame")]
            frame = [frame[key] for key in keys]
        elif np.ma.isMaskedArray(frame):
            frame = np.ma.filled(frame.astype(float), np.nan)
        return self._frames([frame if np.iterable(frame) else [frame]])[0].tolist()


def scan_stretches(stream: Stream, stretches: Sequence[Floats]) -> Verdicts:
    """Frames with gaps in time: the stream is reset between each stretch and the next."""
    pieces = [stream.scan(stretches[0]).records]
    for stretch in stretches[1:]:
        stream.reset()
        pieces.append(stream.scan(stretch).records)
    return Verdicts(np.concatenate(pieces) if len(pieces) > 1 else pieces[0])


def with_learnt(engine: Engine, learnt: bytes) -> Model:
    """A model that starts from what a device has learnt, and gives its bits from there on."""
    stream = Stream(engine)
    stream.restore(learnt)  # the kernel checks the bytes
    return engine.model.body.with_learnt(engine.model, Cursor(stream.learnt()[SEAL.size :]))
