"""The entry points of `edge_mevt.h`, where their contracts are. `judge.py` has a frame's path."""

from numba import float32, int32, types, uint32

from kernels.alarm import INHIBITED, LATCHED, set_blame_level
from kernels.block import judge_block
from kernels.bounds import restart_bounds
from kernels.elementary import ONE, ZERO
from kernels.intake import NAN
from kernels.judge import judge_frame
from kernels.kinds import forget_learnt, restart_kind
from kernels.layout import (
    NEVER,
    SPANS,
    VERDICT_WORDS,
    abi,
    as_header,
    as_status,
    as_verdict,
    attach,
    built_with,
    has,
    is_kind,
    learnt_words,
    open_state,
    signal_count,
)
from kernels.samples import (
    analyse_stretches,
    copy_samples,
    end_hop,
    frames_due,
    open_buffers,
    restart_samples,
)
from kernels.signals import open_bank, restart_bank, row
from kernels.support.build import (
    FRAME_LANES,
    SIMD,
    declare_external,
    inlined,
    max_channels,
    outlined,
    rolled,
)
from kernels.support.lanes import Int, Real
from kernels.support.memory import (
    Pointer,
    as_bytes,
    as_floats,
    as_signed_shorts,
    at,
    is_aligned,
    is_null,
    scratch,
)
from kernels.validation import checked_state_size, crc32
from kernels.window import clear_window

_READY = 0x4D004D00  # no usual fill pattern, and one instruction to compare with on Arm
_SEAL_WORDS = 2  # before what was learnt: a checksum of the rest, and the model's identity
_Words = types.CPointer(types.int32)
_Floats = types.CPointer(types.float32)
_push_entry = types.ExternalFunction(
    declare_external("edge_mevt_push"), int32(_Words, _Floats, _Words)
)


@inlined
def readiness(words: Pointer) -> Int:
    if is_null(words):
        return abi.NULL_POINTER
    if as_status(words).ready != _READY:
        return abi.UNINITIALISED
    if open_state(words)[0].header.checksum != as_status(words).checksum:
        return abi.MODEL_CHANGED
    return abi.OK


@outlined
def restart(words: Pointer) -> None:
    """Forgets the frames so far, but not what they taught."""
    model, state = open_state(words)
    status, history = state.status, state.history
    span = int32(model.header.window * restart_kind(model, state))
    status.flags &= INHIBITED | LATCHED
    status.filling, status.seen = span - 1, -1
    for j in range(model.n):
        history.last[j] = NAN
        history.absent[j] = state.lost[j] = 0
        history.repeats_left[j] = NEVER
    if has(model.header, abi.BOUNDS):
        restart_bounds(model, state)
    if is_kind(model.header, abi.BANK):
        restart_bank(model, state)
    if is_kind(model.header, abi.WAVEFORM):
        restart_samples(model, state)
    set_blame_level(model, state)
    clear_window(model, state)


@outlined
def forget(words: Pointer) -> None:
    model, state = open_state(words)
    forget_learnt(model, state)
    for j in range(model.n):
        state.reason[j] = abi.NONE
    state.status.flags &= INHIBITED
    restart(words)


def state_size(model: Pointer, model_size: Int) -> Int:
    return checked_state_size(model, model_size)


def init(words: Pointer, size: Int, model: Pointer, model_size: Int) -> Int:
    if is_null(words):
        return abi.NULL_POINTER
    if not is_aligned(words):
        return abi.MISALIGNED
    status = as_status(words)
    if size >= uint32(4):
        status.ready = 0
    needed = checked_state_size(model, model_size)
    if needed < 0:
        return needed
    if size < uint32(needed):
        return abi.STATE_TOO_SMALL
    attach(words, model)
    status.checksum, status.flags, status.blamed = as_header(model).checksum, 0, 0
    forget(words)
    status.ready = _READY
    return abi.OK


def push(words: Pointer, frame: Pointer, out: Pointer) -> Int:
    status = abi.NULL_POINTER if is_null(frame) or is_null(out) else readiness(words)
    if status == abi.OK:
        model, state = open_state(words)
        judge_frame(model, state, frame, out)
    elif not is_null(out):
        write_failure(out)
    return status


@inlined
def write_failure(out: Pointer) -> None:
    verdict = as_verdict(out)
    verdict.novelty = verdict.score = NAN
    verdict.state, verdict.alarm, verdict.degraded, verdict.channel = 0, 0, 0, -1
    verdict.reason, verdict.partner = abi.NONE, -1


def push_many(words: Pointer, frames: Pointer, count: Int, out: Pointer) -> Int:
    if is_null(out):
        return abi.NULL_POINTER
    status = abi.NULL_POINTER if is_null(frames) else readiness(words)
    if status != abi.OK:
        for i in range(int32(count)):
            write_failure(at(out, i * VERDICT_WORDS))
        return status
    model, state = open_state(words)
    while count:
        size = int32(min(count, uint32(FRAME_LANES)))
        if not (SIMD and size == FRAME_LANES and judge_block(model, state, frames, out)):
            for i in range(size):
                _push_entry(words, at(frames, i * model.n), at(out, i * VERDICT_WORDS))
        frames, out = at(frames, size * model.n), at(out, size * VERDICT_WORDS)
        count = uint32(count - size)
    return status


def push_samples(words: Pointer, samples: Pointer, count: Int, out: Pointer, room: Int) -> Int:
    return take_samples(words, as_bytes(samples), int32(4), count, ONE, out, room)


def push_samples_i16(
    words: Pointer, samples: Pointer, count: Int, scale: Real, out: Pointer, room: Int
) -> Int:
    return take_samples(words, as_bytes(samples), int32(2), count, scale, out, room)


@rolled
def take_samples(
    words: Pointer, samples: Pointer, width: Int, count: Int, scale: Real, out: Pointer, room: Int
) -> Int:
    """`width` is the bytes of one."""
    frame, made = scratch(ZERO, max_channels()), int32(0)
    status = abi.NULL_POINTER if is_null(samples) or is_null(out) else readiness(words)
    if status == abi.OK and not is_kind(open_state(words)[0].header, abi.WAVEFORM):
        status = abi.WRONG_SHAPE
    if status == abi.OK and frames_due(open_buffers(words), count) > room:
        status = abi.TRUNCATED
    if status != abi.OK:
        if not is_null(out) and room:
            write_failure(out)
        return status
    buffers = open_buffers(words)
    while count:
        run = int32(min(count, uint32(buffers.front.hop - buffers.hop.filled)))
        if width == 2:
            copy_samples(buffers, as_signed_shorts(samples), run, scale, True)
        else:
            copy_samples(buffers, as_floats(samples), run, scale, False)
        samples, count = at(samples, run * buffers.front.axes * width), uint32(count - run)
        buffers.hop.filled += run
        if buffers.hop.filled == buffers.front.hop and end_hop(words, frame):
            _push_entry(words, frame, at(out, made * VERDICT_WORDS))
            made = int32(made + 1)
    return made


def reset(words: Pointer) -> Int:
    status = readiness(words)
    if status == abi.OK:
        restart(words)
    return status


def inhibit(words: Pointer, on: Int) -> Int:
    status = readiness(words)
    if status == abi.OK and (on != 0) != (as_status(words).flags & INHIBITED != 0):
        as_status(words).flags ^= INHIBITED
        if not on:
            restart(words)
    return status


def acknowledge(words: Pointer) -> Int:
    status = readiness(words)
    if status == abi.OK:
        as_status(words).flags &= ~LATCHED
    return status


@inlined
def sealed_size(words: Pointer, buffer: Pointer) -> Int:
    """The bytes of a copy of what was learnt, or why there can be none."""
    if not built_with(abi.LEARN | abi.PEAKS):
        return abi.NOT_A_LEARNER
    status = readiness(words) if is_aligned(buffer) else abi.MISALIGNED
    if status != abi.OK:
        return status
    count = learnt_words(open_state(words)[0])
    return int32(4 * (_SEAL_WORDS + count)) if count else abi.NOT_A_LEARNER


def save_learnt(words: Pointer, buffer: Pointer, size: Int) -> Int:
    needed = sealed_size(words, buffer)
    if needed < 0 or is_null(buffer):
        return needed
    if size < uint32(needed):
        return abi.TRUNCATED
    model, state = open_state(words)
    for i in range(learnt_words(model)):
        buffer[int32(_SEAL_WORDS + i)] = state.learnt[i]
    buffer[1] = model.header.identity
    buffer[0] = crc32(as_bytes(buffer), uint32(4), uint32(needed))
    return needed


def restore_learnt(words: Pointer, buffer: Pointer, size: Int) -> Int:
    needed = abi.NULL_POINTER if is_null(buffer) else sealed_size(words, buffer)
    if needed < 0:
        return needed
    if size < uint32(needed):
        return abi.TRUNCATED
    if crc32(as_bytes(buffer), uint32(4), uint32(needed)) != uint32(buffer[0]):
        return abi.BAD_CHECKSUM
    model, state = open_state(words)
    if uint32(buffer[1]) != model.header.identity:
        return abi.OTHER_MODEL
    for i in range(learnt_words(model)):
        state.learnt[i] = buffer[int32(_SEAL_WORDS + i)]
    restart(words)
    return abi.OK


def relearn(words: Pointer) -> Int:
    status = sealed_size(words, words)
    if status < 0:
        return status
    forget(words)
    return abi.OK


def trace(words: Pointer, frames: Pointer, count: Int, out: Pointer) -> Int:
    verdict, status = scratch(int32(0), VERDICT_WORDS), readiness(words)
    if status != abi.OK:
        return status
    model, state = open_state(words)
    if not is_kind(model.header, abi.BANK):
        return abi.WRONG_SHAPE
    for _ in range(count):
        _push_entry(words, frames, verdict)
        for span in range(int32(SPANS)):
            values = row(open_bank(model, state), span)
            for i in range(signal_count(model.header, model.n)):
                out[i] = values[i]
            out = at(out, signal_count(model.header, model.n))
        frames = at(frames, model.n)
    return abi.OK


def features(tables: Pointer, samples: Pointer, count: Int, work: Pointer, out: Pointer) -> Int:
    analyse_stretches(tables, samples, int32(count), work, out)
    return abi.OK


ENTRY_POINTS = {
    state_size: int32(_Words, uint32),
    init: int32(_Words, uint32, _Words, uint32),
    push: int32(_Words, _Floats, _Words),
    push_many: int32(_Words, _Floats, uint32, _Words),
    push_samples: int32(_Words, _Floats, uint32, _Words, uint32),
    push_samples_i16: int32(_Words, _Words, uint32, float32, _Words, uint32),
    reset: int32(_Words),
    inhibit: int32(_Words, int32),
    acknowledge: int32(_Words),
    save_learnt: int32(_Words, _Words, uint32),
    restore_learnt: int32(_Words, _Words, uint32),
    relearn: int32(_Words),
    trace: int32(_Words, _Floats, uint32, _Floats),
    features: int32(_Words, _Floats, uint32, _Floats, _Floats),
}
