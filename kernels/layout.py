"""Named views of a model, a state and a verdict. The public layouts come from the C headers."""

from types import ModuleType
from typing import NamedTuple

import numpy as np
from numba import int32, uint32

from kernels.headers import ENUMS, STRUCTS
from kernels.support.build import built_features, inlined, is_generic, max_channels, max_components
from kernels.support.lanes import Int, shift_right
from kernels.support.memory import (
    Pointer,
    Record,
    as_bytes,
    as_floats,
    as_words,
    at,
    columns_view,
    load_like,
    null_like,
    record_view,
    store,
)

abi = ModuleType("abi")  # numba takes a module's attributes as constants
vars(abi).update({name: np.int32(v) for enum in ENUMS.values() for name, v in enum.items()})

_HEADER, _CHANNEL, _VERDICT, _PEAKS, _POSTERIOR = (
    STRUCTS[name] for name in ("header", "channel", "verdict", "peaks", "posterior")
)


def _private(**fields: str) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


# A state is a status, each channel's history, two bytes for each channel, what has been learnt,
# the detector's working memory, that of the bounds and of the bank, the window, and any samples.
_STATUS = _private(
    ready="i4",
    model="2i4",  # a pointer, on any target
    checksum="u4",  # of the model, when init checked it
    flags="i4",
    blamed="i4",
    blame_from="u4",  # the least key that an alarm might come to name
    filling="i4",  # frames still to come before the one that fills the window
    seen="i4",  # the last key looked up in the table,
    seen_novelty="f4",  # and its novelty
    cursor="i4",  # this and the rest belong to the window
    stop="i4",
    block_max="i4",
    recent_max="i4",
)
_HISTORY = _private(
    last="f4",  # the latest reading that was not missing
    repeats_left="u4",  # repeats of it until the channel counts as stuck
    absent="u4",
)
# A Gaussian learner keeps a mixture of one component, a count of frames, and these statistics
# of each channel. In that order, SIMD loads of the mixture's last row stay inside the state.
_STATISTICS = _private(
    stuck_limit="u4",
    origin="f4",  # the first reading; sums are taken about it
    roughness="f4",  # the sum of squared steps
    finest="f4",  # the least step
)
_RECENT = _private(previous="f4", repeats="i4")  # its working memory, by channel
# A peak detector keeps a posterior. Its working memory is this, then the set's top values so far.
_SET = _private(filled="i4", spoilt="i4", extreme="i4", score="f4", breach="i4", reason="i4")
_WATCH = _private(
    outside="i4",  # frames outside the bounds, less those inside since
    baseline="f4",
    missed="f4",  # frames since the baseline last saw a reading
)
# The bank keeps a row of signals for each span, and then this for each channel.
_LAGS = _private(partner="i4", lag_1="f4", lag_2="f4")  # without steps, only the first
# A front end keeps this, then each axis's mean, and its halves of a frame.
_HOP = _private(filled="i4", newer="i4", has_older="i4")
SPANS = 3
ROW_ALIGNMENT = 8  # so that any target's lanes can be stored whole

HEADER_WORDS, CHANNEL_WORDS, VERDICT_WORDS, PEAKS_WORDS, POSTERIOR_WORDS = (
    layout.itemsize // 4 for layout in (_HEADER, _CHANNEL, _VERDICT, _PEAKS, _POSTERIOR)
)
STATUS_WORDS, HISTORY_WORDS, STATISTICS_WORDS, SET_WORDS = (
    layout.itemsize // 4 for layout in (_STATUS, _HISTORY, _STATISTICS, _SET)
)
_BOUNDS, _SIGNAL, _TEST, _PREDICTOR = (
    STRUCTS[name] for name in ("bounds", "signal", "test", "predictor")
)
BOUNDS_WORDS, SIGNAL_WORDS, TEST_WORDS, PREDICTOR_WORDS, RECENT_WORDS, WATCH_WORDS, LAGS_WORDS = (
    layout.itemsize // 4 for layout in (_BOUNDS, _SIGNAL, _TEST, _PREDICTOR, _RECENT, _WATCH, _LAGS)
)
_FRONT_END = STRUCTS["front_end"]
FRONT_END_WORDS, HOP_WORDS = _FRONT_END.itemsize // 4, _HOP.itemsize // 4
_MODEL_SLOT = 1
NEVER = np.uint32(0xFFFFFFFF)

as_header, as_status, as_verdict, as_peaks, as_posterior, as_set, as_front_end, as_hop = map(
    record_view, (_HEADER, _STATUS, _VERDICT, _PEAKS, _POSTERIOR, _SET, _FRONT_END, _HOP)
)
_channel_columns, _history_columns, as_statistics = map(
    columns_view, (_CHANNEL, _HISTORY, _STATISTICS)
)
as_bounds, as_signals, as_tests, as_predictors, as_recent, as_watch, as_lags = map(
    columns_view, (_BOUNDS, _SIGNAL, _TEST, _PREDICTOR, _RECENT, _WATCH, _LAGS)
)


class Model(NamedTuple):
    header: Record
    n: Int  # channels
    K: Int  # components
    channel: Record
    stuck_limit: Pointer
    body: Pointer  # in the file
    mixture: Pointer  # in the file or the state; null if there is none
    bounds: Pointer  # if it has them; the bank and the context follow
    table: Pointer


class State(NamedTuple):
    words: Pointer
    status: Record
    history: Record
    lost: Pointer  # by channel: it went missing while it was to blame
    reason: Pointer  # by channel: why it was last to blame
    learnt: Pointer
    working: Pointer
    watch: Pointer  # if it has bounds; the bank's memory follows
    window: Pointer


class Extents(NamedTuple):
    """Words of the parts whose size depends on the kind of detector."""

    body: Int
    learnt: Int
    working: Int


@inlined
def built_with(feature: Int) -> bool:
    """Unused features are left out of a specialised kernel; in others their data is neutral."""
    return built_features() & feature != 0


@inlined
def has(header: Record, feature: Int) -> bool:
    is_implied = feature == abi.BOUNDS and is_kind(header, abi.BANK)
    return built_with(feature) and (is_implied or header.features & feature != 0)


@inlined
def is_kind(header: Record, kind: Int) -> bool:
    """For BANK, LEARN, PEAKS and WAVEFORM. A specialised kernel holds the code of one kind only."""
    return built_with(kind) and (not is_generic() or header.features & kind != 0)


@inlined
def triangle(n: Int) -> Int:
    return int32(shift_right(n * (n + 1), 1))


@inlined
def tracks(body: Pointer, n: Int) -> Int:
    return int32(2 * n) if as_peaks(body).sides == abi.MAXIMA | abi.MINIMA else n


@inlined
def extents(header: Record, n: Int, K: Int, body: Pointer) -> Extents:
    none = int32(0)
    if is_kind(header, abi.PEAKS):
        posterior = int32(POSTERIOR_WORDS + 2 * tracks(body, n))
        tops = int32(tracks(body, n) * min(uint32(as_peaks(body).top), uint32(abi.MAX_TOP)))
        words = int32(PEAKS_WORDS + K + posterior + tracks(body, n))
        return Extents(words, posterior, int32(SET_WORDS + tops))
    if is_kind(header, abi.LEARN):
        return Extents(
            none, int32(triangle(n + 1) + 1 + STATISTICS_WORDS * n), int32(RECENT_WORDS * n)
        )
    return Extents(int32(K * triangle(n + 1)), none, none)


@inlined
def learnt_words(model: Model) -> Int:
    return extents(model.header, model.n, model.K, model.body).learnt


@inlined
def words_before_learnt(n: Int) -> Int:
    return int32(STATUS_WORDS + HISTORY_WORDS * n + (int32(n + 1) >> 1))


@inlined
def has_steps(header: Record) -> bool:
    """A waveform's features are noisier at one speed than another, so steps only dull them."""
    return not is_kind(header, abi.WAVEFORM)


@inlined
def signal_count(header: Record, n: Int) -> Int:
    return int32((3 * n if has_steps(header) else 2 * n) + 1)


@inlined
def row_words(signals: Int) -> Int:
    return int32((signals + (ROW_ALIGNMENT - 1)) & -ROW_ALIGNMENT)


@inlined
def predictor_words(header: Record, n: Int) -> Int:
    return int32(PREDICTOR_WORDS * n if has_steps(header) else 0)


@inlined
def bank_words(header: Record, n: Int, K: Int) -> Int:
    tests = (SIGNAL_WORDS + SPANS * TEST_WORDS) * signal_count(header, n)
    return int32(tests + predictor_words(header, n) + K * n)


@inlined
def words_before_watch(model: Model) -> Int:
    sizes = extents(model.header, model.n, model.K, model.body)
    return int32(words_before_learnt(model.n) + sizes.learnt + sizes.working)


@inlined
def words_before_window(model: Model) -> Int:
    header, n = model.header, model.n
    watch = WATCH_WORDS * n if has(header, abi.BOUNDS) else 0
    lags = LAGS_WORDS * n if has_steps(header) else n
    bank = SPANS * row_words(signal_count(header, n)) + lags if is_kind(header, abi.BANK) else 0
    return int32(words_before_watch(model) + watch + bank)


@inlined
def words_before_table(header: Record, n: Int, K: Int, body: Pointer) -> Int:
    bounds = int32(BOUNDS_WORDS * n if has(header, abi.BOUNDS) else 0)
    bank = int32(bank_words(header, n, K) if is_kind(header, abi.BANK) else 0)
    context = int32(K * triangle(int32(header.context + 1)) if has(header, abi.CONTEXT) else 0)
    before_body = int32(HEADER_WORDS + CHANNEL_WORDS * n)
    return int32(before_body + extents(header, n, K, body).body + bounds + bank + context)


@inlined
def open_model(words: Pointer) -> Model:
    header = as_header(words)
    # A checked model is within these maxima, but the bound on a push's cost must see them.
    n = min(header.channels, max_channels()) if is_generic() else max_channels()
    K = min(header.components, max_components()) if is_generic() else max_components()
    channel = _channel_columns(at(words, HEADER_WORDS), n)
    body = as_floats(at(words, HEADER_WORDS + CHANNEL_WORDS * n))
    mixture = null_like(body) if is_kind(header, abi.LEARN | abi.PEAKS) else body
    bounds = at(body, extents(header, n, K, body).body)
    table = at(as_floats(words), words_before_table(header, n, K, body))
    return Model(header, n, K, channel, channel.stuck_limit, body, mixture, as_words(bounds), table)


@inlined
def front_end_of(model: Model) -> Pointer:
    return as_words(at(model.table, model.header.knots))


@inlined
def attach(words: Pointer, model_words: Pointer) -> None:
    store(at(words, _MODEL_SLOT), model_words)


@inlined
def open_state(words: Pointer) -> tuple[Model, State]:
    """A state and its model. A learner's Gaussian is in the state, and not in the model's file."""
    model = open_model(load_like(words, at(words, _MODEL_SLOT)))
    header, n, K, channel, _, body, _, bounds, table = model
    learnt = at(words, words_before_learnt(n))
    lost = as_bytes(at(words, STATUS_WORDS + HISTORY_WORDS * n))
    state = State(
        words,
        as_status(words),
        _history_columns(at(words, STATUS_WORDS), n),
        lost,
        at(lost, n),
        learnt,
        at(learnt, learnt_words(model)),
        at(words, words_before_watch(model)),
        at(words, words_before_window(model)),
    )
    if is_kind(header, abi.LEARN):
        limits = as_statistics(at(learnt, triangle(n + 1) + 1), n).stuck_limit
        return Model(header, n, K, channel, limits, body, as_floats(learnt), bounds, table), state
    return model, state
