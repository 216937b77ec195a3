"""The C interface itself, called as firmware would call it."""

import mmap

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_mevt import NoveltyDetector, PeakDetector
from edge_mevt.model.abi import HEADER, STATUS, VERDICT, ffi
from edge_mevt.model.codec import encode, for_device
from edge_mevt.runtime.kernel import aligned, host_kernel
from tests.references.simulated import noise
from tests.support import mixture, resealed, roughen, standard

KERNEL = host_kernel()
MODEL = NoveltyDetector.from_mixture(*mixture(3, 2), window=7).model
DATA = encode(MODEL)


def check(data, kernel=KERNEL):
    return kernel.state_size(aligned(data), len(data))


def test_a_model_cut_at_any_length_is_refused():
    assert check(DATA) > 0
    assert {check(DATA[:length]) for length in range(len(DATA))} == {STATUS["TRUNCATED"]}


def test_a_model_with_any_bit_flipped_is_refused():
    words = aligned(DATA)
    view = ffi.buffer(words)
    for bit in range(8 * len(DATA)):
        view[bit // 8] = bytes([DATA[bit // 8] ^ 1 << bit % 8])
        assert KERNEL.state_size(words, len(DATA)) < 0
        view[bit // 8] = DATA[bit // 8 : bit // 8 + 1]


@pytest.mark.parametrize(
    ("data", "status"),
    [
        (bytes(len(DATA)), "NOT_A_MODEL"),
        (b"\xff" * len(DATA), "NOT_A_MODEL"),
        (resealed(DATA, version=1), "BAD_VERSION"),
        (resealed(DATA, version=3), "BAD_VERSION"),
        (DATA[:-1] + b"?", "BAD_CHECKSUM"),
        (resealed(DATA, window=0), "OUT_OF_RANGE"),
        (resealed(DATA, components=200), "OUT_OF_RANGE"),
        (resealed(DATA, alarm_level=np.nan), "OUT_OF_RANGE"),
        (resealed(DATA, features=1 << 20), "WRONG_SHAPE"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_flaw_has_its_own_code(data, status):
    assert check(data) == STATUS[status]


def test_a_specialised_kernel_takes_only_its_own_shape():
    kernel = host_kernel(standard(2).model.shape)
    assert check(encode(standard(2, window=99, p=0.1).model), kernel) > 0
    for other in (standard(3), standard(2, rank=2), standard(2, latch=True)):
        assert check(encode(other.model), kernel) == STATUS["WRONG_SHAPE"]


def test_no_failure_reads_as_a_verdict():
    model, size = aligned(DATA), check(DATA)
    state, frames = ffi.new("uint32_t[]", size // 4 + 1), ffi.new("float[]", 3 * 40)
    verdicts = ffi.new("edge_mevt_verdict[]", 40)

    def pushed():
        for verdict in verdicts:
            verdict.state = 3
        status = KERNEL.push(state, frames, verdicts)
        assert KERNEL.push_many(state, frames, 40, verdicts) == status
        assert all((verdict.state == 0) == (status < 0) for verdict in verdicts)
        return status

    assert pushed() == KERNEL.reset(state) == KERNEL.inhibit(state, 1) == STATUS["UNINITIALISED"]
    assert (
        KERNEL.init(ffi.cast("char *", state) + 1, size, model, len(DATA)) == STATUS["MISALIGNED"]
    )
    assert KERNEL.init(state, size, ffi.cast("char *", model) + 2, 99) == STATUS["MISALIGNED"]
    assert KERNEL.init(state, size, ffi.NULL, 99) == STATUS["NULL_POINTER"]
    assert KERNEL.init(state, size, model, len(DATA)) == pushed() == STATUS["OK"]
    assert KERNEL.push(state, ffi.NULL, verdicts) == STATUS["NULL_POINTER"]
    assert KERNEL.relearn(state) == STATUS["NOT_A_LEARNER"]
    assert KERNEL.init(state, size - 1, model, len(DATA)) == STATUS["STATE_TOO_SMALL"]
    assert pushed() == STATUS["UNINITIALISED"]
    KERNEL.init(state, size, model, len(DATA))
    ffi.memmove(model, bytes(len(DATA)), len(DATA))
    assert pushed() == STATUS["MODEL_CHANGED"]


ffi.cdef("int mprotect(void *address, size_t length, int protection);")
_libc = ffi.dlopen(None)


class Fenced:
    """Bytes that touch an unreadable page at one end, so that an overrun crashes."""

    def __init__(self, data, at_end):
        page = mmap.PAGESIZE
        inside = -(-len(data) // page) * page
        self._memory = mmap.mmap(-1, inside + 2 * page)
        self._buffer = ffi.from_buffer(self._memory)
        for fence in (0, page + inside):
            assert _libc.mprotect(self._buffer + fence, page, 0) == 0
        self.pointer = self._buffer + (page + inside - len(data) if at_end else page)
        ffi.memmove(self.pointer, data, len(data))


SEEDS = [
    for_device(model)
    for model in (
        MODEL,
        NoveltyDetector(6, 2, drift=[0], hold=1, components=9).fit(noise(900, 3)).model,
        NoveltyDetector(6, context=[1], limits={0: (-2, 2)}, components=2).fit(noise(900, 3)).model,
        NoveltyDetector.blank(3, learn=20, window=4).model,
        PeakDetector(side="both", set_size=5).fit(noise(900, 3)).model,
    )
]
_WORDS = (
    st.integers(0, 70)
    | st.sampled_from([2**31 - 1, 2**31, 2**32 - 1, 0x7F7F0000, 65535])
    | st.integers(0, 2**32 - 1)
)


@settings(max_examples=1500)
@given(st.data(), st.sampled_from(SEEDS), st.booleans())
def test_no_model_with_a_valid_checksum_reaches_outside_its_buffers(data, seed, at_end):
    words = np.frombuffer(seed, "<u4").copy()
    places = st.integers(4, HEADER.itemsize // 4 - 1) | st.integers(4, len(words) - 1)
    for place, word in data.draw(st.lists(st.tuples(places, _WORDS), min_size=1, max_size=3)):
        words[place] = word
    model = Fenced(resealed(words.tobytes()), at_end)
    if (size := KERNEL.state_size(model.pointer, len(seed))) < 0:
        return
    n = int(np.frombuffer(words, HEADER, 1)["channels"][0])
    x = np.vstack([3 * noise(70, n), roughen(noise(60, n))]).astype(np.float32)
    state, frames = Fenced(b"\xa5" * size, at_end), Fenced(x.tobytes(), at_end)
    out = Fenced(bytes(VERDICT.itemsize * len(x)), at_end)
    verdicts = ffi.cast("edge_mevt_verdict *", out.pointer)
    assert KERNEL.init(state.pointer, size, model.pointer, len(seed)) == 0
    assert (
        KERNEL.push_many(state.pointer, ffi.cast("float *", frames.pointer), len(x), verdicts) == 0
    )
    assert all(
        1 <= v.state <= 8 and -1 <= v.channel < n and -1 <= v.partner < n
        for v in verdicts[0 : len(x)]
    )
