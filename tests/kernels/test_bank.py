"""The bank of tests in the kernel: its arithmetic, its bits, its reasons, and context."""

from copy import copy
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_mevt import NoveltyDetector, Reason, State, Stream
from edge_mevt.fitting.probes import SILENT
from edge_mevt.model.abi import FLOAT_MAX
from edge_mevt.model.bank import INSTANT
from edge_mevt.model.bounds import is_unsettled, with_role
from edge_mevt.model.table import Table
from edge_mevt.runtime.kernel import host_kernel
from edge_mevt.runtime.stream import SPECIALISE_FROM, Engine
from tests.references import bank as reference
from tests.references.simulated import noise
from tests.support import draw, mixture, roughen

LOAD, CURRENT, FLOW, HUM, WEAR, METER = range(6)
HUM_LIMIT = 58
LOGGED, START = 4000, 200


def machine(count, seed=0, load=None):
    """Current and flow follow the load. The hum, of mean 50 and spread 2, follows nothing."""
    load = 10 + 2 * noise(count, 1, seed + 100, ar1=0.9)[:, 0] if load is None else load
    load = np.broadcast_to(load, count)
    means = np.column_stack([load, 3 * load, 100 - 2 * load, np.full(count, 50)])
    return (means + [0.02, 0.3, 0.4, 2] * noise(count, 4, seed)).astype(np.float32)


def ageing_machine(count, seed=0):
    """With a channel that wanders, and a totaliser."""
    extra = noise(count, 2, seed + 200)
    wear = 0.005 * np.arange(count) + 0.1 * extra[:, 0]
    meter = 100 + (1 + 0.1 * extra[:, 1]).cumsum()
    return np.column_stack([machine(count, seed), wear, meter]).astype(np.float32)


@pytest.fixture(scope="module")
def plain():
    return NoveltyDetector().fit(machine(LOGGED))


@pytest.fixture(scope="module")
def given_load():
    limits = {HUM: (None, HUM_LIMIT)}
    return NoveltyDetector(context=[LOAD], limits=limits, components=2).fit(machine(LOGGED))


@pytest.fixture(scope="module")
def clustered():
    return NoveltyDetector(components=3).fit(draw(mixture(4, 3), LOGGED))


@pytest.fixture(scope="module", params=["plain", "given_load", "clustered"])
def fitted(request):
    """A model, its context, and frames with faults of every kind and a few gaps."""
    x = draw(mixture(4, 3), 600, seed=2) if request.param == "clustered" else machine(600, seed=2)
    x[100:180, CURRENT] += 4
    x[250:330, HUM] -= 9
    x[400, FLOW] += 12
    x[450:550, HUM] = x[450, HUM] + 0.01 * noise(100, 1)[:, 0]
    x[[50, 120, 121, 300], [HUM, CURRENT, CURRENT, FLOW]] = np.nan
    context = [LOAD] if request.param == "given_load" else []
    return request.getfixturevalue(request.param).model, context, x


def scoring(model):
    """A stream whose novelty is each frame's own score in the bank."""
    levels = {"alarm_level": SILENT.alarm, "clear_level": SILENT.clear}
    bounds = model.bounds.copy()
    bounds["gain"], bounds["limit_high"] = 0, FLOAT_MAX
    return Stream(Engine(replace(model, table=Table.identity(), window=1, bounds=bounds, **levels)))


def test_signals_match_the_reference(fitted):
    model, context, x = fitted
    expected = reference.signals(model, x, context)
    found = Stream(Engine(model)).trace(x)[:, INSTANT]
    np.testing.assert_allclose(found[:, :-1], expected[:, :-1], rtol=1e-3, atol=1e-3)
    complete = ~np.isnan(x).any(axis=1)  # the kernel's square root is within 4%
    np.testing.assert_allclose(found[complete, -1], expected[complete, -1], rtol=0.045, atol=1e-3)


def test_averages_match_the_reference(fitted):
    model, _, x = fitted
    found = Stream(Engine(model)).trace(x)
    expected = reference.averages(model.bank, found[:, INSTANT])
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5)


def test_scores_match_the_reference(fitted):
    model, _, x = fitted
    expected = reference.scores(model.bank, Stream(Engine(model)).trace(x))
    assert expected.min() < 0.1 < 10 < expected.max()
    np.testing.assert_allclose(scoring(model).scan(x).novelty, expected, rtol=1e-3, atol=1e-5)


def test_a_frame_never_scores_higher_for_lacking_a_channel(fitted):
    model, _, x = fitted
    stream, losses = scoring(model), np.eye(4, dtype=bool)
    for frame in x:
        without = [copy(stream).push(np.where(lost, np.nan, frame)) for lost in losses]
        assert max(verdict.novelty for verdict in without) <= stream.push(frame).novelty * 1.001


@pytest.fixture(
    scope="module",
    params=[{}, {"context": [LOAD], "rank": 3}],
    ids=["no context", "context and rank"],
)
def ageing(request):
    """An engine for every kind of channel, and frames that carry on from its logs."""
    x = ageing_machine(LOGGED + 400)
    limits = {HUM: (None, HUM_LIMIT), METER: (0, None)}
    model = NoveltyDetector(components=2, limits=limits, **request.param).fit(x[:LOGGED]).model
    assert np.flatnonzero(is_unsettled(model.bounds)).tolist() == [WEAR]
    assert np.flatnonzero(with_role(model.bounds, "TOTALISER")).tolist() == [METER]
    return Engine(model), x[LOGGED:]


def specialised(engine, x):
    stream = Stream(engine)
    stream.scan(np.resize(x, (SPECIALISE_FROM, x.shape[1])))
    stream.reset()
    assert stream._kernel is not host_kernel()
    return stream


_FAULTS = st.tuples(
    st.integers(0, 399),
    st.sampled_from([1, 2, 20, 150]),
    st.integers(0, 5),
    st.sampled_from([np.nan, np.inf, -np.inf, 3e38, -1e6, -3000, -8, -1, 1, 8, 40]),
)


@given(
    faults=st.lists(_FAULTS, max_size=6),
    rough=st.booleans(),
    cuts=st.lists(st.integers(1, 399), max_size=8, unique=True),
)
def test_bits_do_not_depend_on_chunks_or_on_the_kernel(ageing, faults, rough, cuts):
    engine, normal = ageing
    x = roughen(normal, seed=len(cuts)) if rough else normal.copy()
    for start, length, channel, size in faults:
        with np.errstate(over="ignore", invalid="ignore"):
            x[start : start + length, channel] += size
    whole = Stream(engine).scan(x).records
    for stream in (Stream(engine), specialised(engine, normal)):
        pieces = [stream.scan(chunk).records for chunk in np.split(x, sorted(cuts))]
        assert np.concatenate(pieces).tobytes() == whole.tobytes()
    for stream in (Stream(engine), specialised(engine, normal)):
        pushed = np.array([tuple(stream.push(frame)) for frame in x], whole.dtype)
        assert pushed.tobytes() == whole.tobytes()


def named(verdicts):
    """The channel, reason and partner that most alarm frames give."""
    fields = np.column_stack([verdicts.channel, verdicts.reason, verdicts.partner])
    rows, counts = np.unique(fields[verdicts.alarm], axis=0, return_counts=True)
    return tuple(rows[counts.argmax()].tolist())


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (lambda hum: hum + 7, Reason.TOO_HIGH),
        (lambda hum: hum - 7, Reason.TOO_LOW),
        (lambda hum: hum + 30 * (np.arange(len(hum)) == 0), Reason.SPIKE),
        (lambda hum: 50 + 2.5 * (hum - 50), Reason.NOISY),
        (lambda hum: 50 + 0.05 * (hum - 50), Reason.TOO_QUIET),
    ],
    ids=lambda value: str(value) if isinstance(value, Reason) else "",
)
def test_each_fault_has_its_reason(plain, fault, reason):
    x = machine(600, seed=3)
    x[START:, HUM] = fault(x[START:, HUM])
    verdicts = plain.scan(x)
    assert not verdicts.alarm[:START].any()
    assert named(verdicts) == (HUM, reason, -1)
    assert ((verdicts.reason != Reason.NONE) == verdicts.alarm).all()


def test_channels_that_disagree_are_both_named(plain):
    x = machine(600, seed=3)
    x[START:, CURRENT] += 1.5  # a quarter of its spread, but 5 times its noise
    assert named(plain.scan(x)) == (CURRENT, Reason.OUT_OF_LINE, LOAD)


def test_a_users_limit_alarms_just_past_it_and_not_on_it():
    detector = NoveltyDetector(limits={HUM: (47, 53)}).fit(machine(LOGGED))
    x = machine(300, seed=3)
    x[:, HUM] = x[:, HUM].clip(47, 53)
    assert not detector.scan(x).alarm.any()
    for reading in (46.999, 53.001):
        x[START, HUM] = reading
        verdicts = detector.scan(x)
        assert verdicts.alarm.argmax() == START
        assert named(verdicts) == (HUM, Reason.PAST_LIMIT, -1)


def test_context_may_move_as_it_never_did(plain, given_load):
    x = machine(600, seed=3, load=np.where(np.arange(600) // 5 % 2, 7, 13))
    assert plain.scan(x).alarm[START:].all()
    assert (given_load.scan(x).state[START:] == State.NORMAL).all()


@pytest.mark.parametrize("error", [0.7, -2, 30, np.inf])
def test_context_is_never_blamed(given_load, error):
    x = roughen(machine(900, seed=3))
    x[START:, LOAD] += np.where(np.isinf(x[START:, LOAD]), 0, error)
    x[800:, FLOW] += 100
    verdicts = given_load.scan(x)
    assert verdicts.alarm[850:].all()
    assert LOAD not in verdicts.channel[verdicts.alarm]


def overloaded():
    """Outside the loads of the logs, with the others short of their gross bounds."""
    x = machine(600, seed=3)
    x[START:] = machine(600 - START, seed=4, load=20)
    x[:, HUM] = x[:, HUM].clip(max=HUM_LIMIT)
    return x


def test_an_operating_point_outside_the_logs_is_unfamiliar(given_load):
    x = overloaded()
    x[START:, CURRENT] -= 10  # which would alarm at a familiar one
    x[500:] = machine(100, seed=5)
    x[300, LOAD] = np.nan
    verdicts = given_load.scan(x)
    assert (verdicts.state[START:500] == State.UNFAMILIAR).all()
    assert (verdicts.state[500:] == State.NORMAL).all()
    assert not verdicts.alarm.any()


@pytest.mark.parametrize(
    ("channel", "reading", "reason"),
    [
        (CURRENT, 100, Reason.TOO_HIGH),
        (HUM, 25, Reason.TOO_LOW),
        (HUM, HUM_LIMIT + 0.5, Reason.PAST_LIMIT),
    ],
)
def test_bounds_and_limits_hold_where_it_is_unfamiliar(given_load, channel, reading, reason):
    x = overloaded()
    x[300:, channel] = reading + 0.05 * noise(300, 1)[:, 0]
    verdicts = given_load.scan(x)
    assert verdicts.state[299] == State.UNFAMILIAR
    assert (verdicts.state[400:] == State.ALARM).all()
    assert named(verdicts) == (channel, reason, -1)
