import numpy as np
import polars as pl
import pytest

from tests.references.simulated import noise

ROWS = 600
RNG = np.random.default_rng(0)
FLOW, SLOW = noise(ROWS, 1)[:, 0], noise(ROWS, 1, 1, 0.95)[:, 0]
JITTERY = RNG.integers(100, 104, ROWS)
UNEVEN = RNG.integers(20, 400, ROWS)
CLOCK = "a board's clock"


def log(name, totals, seconds=None):
    columns = {"flow": FLOW, name: totals, "other": noise(ROWS, 1, 2)[:, 0]}
    return pl.DataFrame(columns | ({} if seconds is None else {"time [s]": seconds})).write_csv()


@pytest.mark.parametrize("name", ["x0", "now", "T1"])
@pytest.mark.parametrize(
    "millis",
    [
        np.arange(ROWS) * 10,
        JITTERY.cumsum(),
        np.where(np.arange(ROWS) % 50, JITTERY, 900).cumsum(),  # stalls while it writes to a card
        JITTERY.cumsum() % 40_000,  # restarts
        RNG.integers(9_980, 10_020, ROWS).cumsum(),  # micros()
    ],
    ids=["even", "jittery", "stalling", "restarting", "micros"],
)
def test_millis_is_no_channel(read, name, millis):
    assert read(log(name, millis)).corpus.left_out == {name: CLOCK}


def test_uneven_millis_is_known_by_the_logs_own_time(read):
    millis = UNEVEN.cumsum()
    assert read(log("x0", millis, millis / 1002)).corpus.left_out["x0"] == CLOCK
    assert "x0" in read(log("x0", millis, millis / 700)).names


@pytest.mark.parametrize(
    ("name", "increments"),
    [
        ("x0", 100 + FLOW),  # steady, but it goes with a channel
        ("x0", 100 + SLOW),  # steady, but it wanders
        ("x0", 50 * (np.arange(ROWS) // 100 % 2)),
        ("x0", RNG.poisson(100, ROWS)),
        ("Energy [Wh]", np.full(ROWS, 100)),
    ],
)
def test_a_totaliser_stays(read, name, increments):
    assert name in read(log(name, increments.cumsum().round(), np.arange(ROWS))).names


def test_a_totaliser_stays_as_a_nameless_first_column(read):
    rows = zip((20 + FLOW).cumsum(), FLOW, strict=True)
    assert read("".join(f"{total:.2f},{flow:.2f}\n" for total, flow in rows)).names == ["x0", "x1"]


def test_a_clock_that_is_asked_for_is_a_channel(read):
    assert read(log("x0", JITTERY.cumsum()), ["x0", "flow"]).names == ["x0", "flow"]
