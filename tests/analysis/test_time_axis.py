from datetime import datetime, timedelta

import pytest

from edge_mevt.analysis.report.time_axis import time_axis


def stamps(step, form):
    start = datetime(2026, 3, 1, 23, 51, 7)
    return [(start + timedelta(seconds=step * i)).strftime(form) for i in range(600)]


@pytest.mark.parametrize(
    ("times", "tick"),
    [
        (stamps(1, "%H:%M:%S"), (88.8, "00:00")),  # 533 s on
        (stamps(0.1, "%Y-%m-%dT%H:%M:%S.%f+02:00"), (5.0, "23:51:10")),
        (stamps(600, "%d/%m/%Y %H:%M"), (24.1, "03 Mar")),
        ([str(1_772_409_067_000 + 3000 * i) for i in range(600)], (29.6, "00:00")),
        ([f"line {i}" for i in range(2, 802)], (49.8, "400")),
        (stamps(1, "%H:%M:%S") * 2, (50, "23:51:07")),  # a clock that jumps back has no round ticks
    ],
)
def test_ticks_are_round_and_in_their_place(times, tick):
    assert tick in time_axis(times).ticks


def test_plain_numbers_get_their_unit():
    assert (50, "3,000 ms") in time_axis([str(10 * i) for i in range(600)], seconds=6).ticks
