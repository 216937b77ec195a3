"""Whether bytes are a model that this kernel can run. Nothing is read before it is in bounds."""

from numba import float32, int32, uint32

from kernels.context import context_in_range
from kernels.elementary import HUGE, ZERO
from kernels.kinds import body_in_range
from kernels.layout import (
    CHANNEL_WORDS,
    HEADER_WORDS,
    PEAKS_WORDS,
    Model,
    abi,
    as_bounds,
    as_header,
    has,
    is_kind,
    open_model,
    words_before_table,
    words_before_window,
)
from kernels.samples import buffer_words, front_end_in_range
from kernels.support.build import (
    built_features,
    built_name_set,
    built_names,
    inlined,
    is_generic,
    max_channels,
    max_components,
    outlined,
)
from kernels.support.lanes import Int, Real
from kernels.support.memory import Pointer, Record, as_bytes, as_floats, at, is_aligned, is_null
from kernels.window import window_words

_KINDS = abi.LEARN | abi.PEAKS
_CRC_POLYNOMIAL = uint32(0xEDB88320)
_CHECKED_FROM = uint32(8)  # after the magic number and the checksum


@outlined
def checked_state_size(words: Pointer, size: Int) -> Int:
    """The bytes of state that a model needs, or why it is refused."""
    if is_null(words):
        return abi.NULL_POINTER
    if not is_aligned(words):
        return abi.MISALIGNED
    if size < uint32(4 * HEADER_WORDS):
        return abi.TRUNCATED
    header = as_header(words)
    if header.magic != uint32(abi.MAGIC):
        return abi.NOT_A_MODEL
    if header.version != uint32(abi.VERSION):
        return abi.BAD_VERSION
    if header.size > size:
        return abi.TRUNCATED
    if crc32(as_bytes(words), _CHECKED_FROM, header.size) != header.checksum:
        return abi.BAD_CHECKSUM
    if not header_in_range(header):
        return abi.OUT_OF_RANGE
    if not fits_this_build(header):
        return abi.WRONG_SHAPE
    if has_other_channels(header):
        return abi.OTHER_CHANNELS
    first = int32(HEADER_WORDS + CHANNEL_WORDS * header.channels)
    body = at(as_floats(words), first)
    end = int32(words_before_table(header, header.channels, header.components, body) + header.knots)
    spare = int32(int32(header.size >> 2) - end)
    if spare < 0:
        return abi.OUT_OF_RANGE
    model = open_model(words)
    if not values_in_range(model, int32(end - first)):
        return abi.OUT_OF_RANGE
    needed = words_before_window(model) + window_words(header)
    if is_kind(header, abi.WAVEFORM):
        if not front_end_in_range(model, spare):
            return abi.OUT_OF_RANGE
        needed += buffer_words(model)
    return int32(4 * needed)


@outlined
def crc32(data: Pointer, start: Int, stop: Int) -> Int:
    crc = uint32(0xFFFFFFFF)
    while start < stop:
        crc = uint32(crc ^ data[start])
        for _ in range(int32(8)):
            crc = uint32((crc >> uint32(1)) ^ (_CRC_POLYNOMIAL if crc & 1 else uint32(0)))
        start = uint32(start + 1)
    return uint32(~crc)


@inlined
def is_finite(x: Real) -> bool:
    return abs(x) <= HUGE


@inlined
def is_positive(x: Real) -> bool:
    return float32(0) < x <= HUGE


@inlined
def header_in_range(header: Record) -> bool:
    n, K = header.channels, header.components
    return (
        1 <= n <= abi.MAX_CHANNELS
        and 1 <= K <= abi.MAX_COMPONENTS
        and 1 <= header.rank <= header.window <= abi.MAX_WINDOW
        and abi.MIN_KNOTS <= header.knots <= abi.MAX_KNOTS
        and 0 <= header.knot_bits <= abi.MAX_KNOT_BITS
        and header.size >= uint32(4 * (HEADER_WORDS + CHANNEL_WORDS * n + PEAKS_WORDS))
        and 0 <= header.learn <= abi.MAX_LEARN
        and header.features & _KINDS != _KINDS
        and (
            not header.features & abi.BANK or header.features & (abi.BOUNDS | _KINDS) == abi.BOUNDS
        )
        and (
            not has(header, abi.CONTEXT)
            or (header.features & abi.BANK != 0 and 0 < header.context < n)
        )
        and (header.rank > 1) == (header.features & abi.RANK != 0)
        and ZERO < header.clear_level <= header.alarm_level < HUGE
        and is_positive(header.table_origin)
        and is_positive(header.table_scale)
        and is_finite(header.gumbel_location)
        and is_positive(header.gumbel_scale)
    )


@inlined
def fits_this_build(header: Record) -> bool:
    if header.features & ~built_features():
        return False
    if is_generic():
        return header.channels <= max_channels() and header.components <= max_components()
    same_kind = (header.features ^ built_features()) & (_KINDS | abi.BANK | abi.WAVEFORM) == 0
    return same_kind and header.channels == max_channels() and header.components == max_components()


@inlined
def has_other_channels(header: Record) -> bool:
    """A generic build takes other channels, but not its own in another order."""
    differ = built_names() != 0 and header.names != uint32(built_names())
    return differ and (not is_generic() or header.name_set == uint32(built_name_set()))


@inlined
def values_in_range(model: Model, count: Int) -> bool:
    """`count` is the words from the body to the end of the table."""
    channel = model.channel
    for j in range(model.n):
        if not (is_finite(channel.centre[j]) and is_positive(channel.scale[j])):
            return False
        if channel.stuck_limit[j] < uint32(abi.MIN_STUCK_LIMIT):  # which is longer than a block
            return False
        if (
            has(model.header, abi.BOUNDS)
            and uint32(as_bounds(model.bounds, model.n).dwell[j]) > abi.MAX_WINDOW
        ):
            return False
    for i in range(count):  # the small integers among them pass as finite
        if not is_finite(model.body[i]):
            return False
    return body_in_range(model) and context_in_range(model)
