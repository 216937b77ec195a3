"""Files whose likeliest reading is the wrong one."""

from datetime import datetime, time, timedelta

import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal
from xlsxwriter import Workbook

from edge_mevt.errors import EdgeMevtError
from tests.references.simulated import noise

FRAMES = (noise(60) + 40).round(2)
TIMES = [datetime(2025, 10, 31, 23, 58) + timedelta(seconds=5 * i) for i in range(60)]


def rows(form, times=TIMES):
    return "".join(form.format(t, a, b) + "\n" for t, (a, b) in zip(times, FRAMES, strict=True))


@pytest.mark.parametrize(
    "spelling",
    [
        "{0:%a %b %e %H:%M:%S %Y}",
        "{0:%a %b %d %H:%M:%S GMT+02:00 %Y}",
        '"{0:%A, %B %d, %Y %I:%M:%S %p}"',
        "{0:%a %d.%m.%Y %H:%M:%S}",
        "{0:%b %d %H:%M:%S}",
        "{0:%Y.%m.%d.%H.%M.%S}",
        "{0:%Y%m%d_%H%M%S}",
        "{0:%Y%m%d%H%M%S}",
        "{0:%d/%b/%Y:%H:%M:%S} +0000",
        "{0:%Y年%m月%d日 %H:%M:%S}",
        "{0:%Y-%m-%d %H:%M:%S} CET",
        "{0.month}/{0.day}/{0.year} {0.hour}:{0:%M:%S}",
    ],
)
@pytest.mark.parametrize("header", ["when,a,b\n", ""])
def test_dates(read, spelling, header):
    got = read(header + rows(spelling + ",{1},{2}"))
    assert_array_equal(got.frames, FRAMES)
    assert_allclose(got.corpus.recordings[0].steps[1:], 5)


@pytest.mark.parametrize(
    "months", [("oct.", "nov."), ("Okt", "Nov"), ("ott", "nov"), ("окт", "ноя")]
)
def test_months_in_any_language(read, months):
    times = [f"{t:%d}-{months[t.month - 10]}-{t:%Y %H:%M:%S}" for t in TIMES]
    assert_allclose(read("t,a,b\n" + rows("{},{},{}", times)).corpus.recordings[0].steps[1:], 5)


def test_a_date_that_cannot_be_read_still_gives_no_channel(read):
    got = read("when,a,b\n" + rows("day {0:%d} at {0:%Hh%Mm%S},{1},{2}"))
    assert (got.names, got.corpus.rate()) == (["a", "b"], None)


@pytest.mark.parametrize(
    ("header", "start", "step", "options", "rate"),
    [
        ("timestamp,a,b", 0, 20, {}, None),
        ("time,a,b", 0, 1, {}, None),
        ("time,a,b", 0, 20, {"time_unit": "ms"}, 50),
        ("time,a,b\nms,V,V", 0, 20, {}, 50),
        ("time,a,b", 0, 0.25, {}, 4),
        ("timestamp,accX,accY", 0, 0.625, {}, 1600),
        ("timestamp,q[0],q[1]", 5_000_000, 4000, {}, 250),
        ("time,a,b", 45783.375, 1 / 1440, {}, 1 / 60),
        ("time,a,b", 45783.375, 0.1, {}, 10),
        ("ts,a,b", 1.7e12, -500, {}, 2),
    ],
)
def test_no_rate_is_better_than_a_wrong_one(read, header, start, step, options, rate):
    got = read(header + "\n" + rows("{},{},{}", start + step * np.arange(60)), **options)
    assert got.corpus.rate() == (rate and pytest.approx(rate, rel=1e-3))
    assert ("--time-unit" in got.notes) == (rate is None)


def test_newest_first(read, small_blocks):
    lines = rows("{},{},{}").splitlines(keepends=True)
    got = read("time,a,b\n" + "".join(reversed(lines)))
    assert_array_equal(got.frames, FRAMES)
    assert (got.corpus.rate(), got.lines[0]) == (0.2, 61)


@pytest.mark.parametrize("setting", ["Gain {0} : {0}", "gain={0}", "gain{0},{0}", "# row,{0},7"])
@pytest.mark.parametrize("form", ["{0:%H:%M:%S},{1},{2}", "{1},{2}"])
def test_a_preamble_longer_than_the_table(read, setting, form):
    header = "time,a,b\n" if "%" in form else "a,b\n"
    got = read("".join(setting.format(i) + "\n" for i in range(3000)) + header + rows(form))
    assert (got.names, got.frames.tolist()) == (["a", "b"], FRAMES.tolist())


def test_a_preamble_with_rows_of_numbers_in_it(read):
    preamble = "Rig\t2\nOwner\tbench\nMode\tone\nSamples\t60\t60\nStep\t0.1\t0.1\n***\n"
    got = read(preamble + "X_Value\ta\tb\tComment\n" + rows("{}\t{}\t{}", np.arange(60) * 2))
    assert (got.names, got.frames.tolist(), got.corpus.rate()) == (["a", "b"], FRAMES.tolist(), 0.5)


def test_settings_after_the_table(read):
    got = read("time,a,b\n" + rows("{},{},{}") + "".join(f"gain{i},{i}\n" for i in range(90)))
    assert (got.frames.tolist(), got.corpus.rate()) == (FRAMES.tolist(), 0.2)


def test_units_and_a_spreadsheets_words_in_cells(read):
    got = read("a,b\n1.5 °C,2.5%\n#DIV/0!,∞\n#WERT!,-∞\n2.5 °C,3%\n" + "2 °C,3%\n" * 3)
    assert_array_equal(got.frames[:4], [[1.5, 2.5], [nan, inf], [nan, -inf], [2.5, 3]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("time,n,payload\n" + rows("{0},3,[{1} {2} {1} {2}]"), "inside the text of 'payload'"),
        (rows("free heap: 9\nit is now {1} and {2} or so"), "line 2: 'it is now"),
        ("Pump 3 was serviced on the 5th.\n", "no table of readings"),
        ("".join(",".join(map(str, row)) + "\n" for row in noise(5, 96)), "--axes(?!.*transposed)"),
    ],
    ids=["cells", "lines", "prose", "blocks"],
)
def test_a_reading_that_explains_little_is_refused(read, content, message):
    with pytest.raises(EdgeMevtError, match=message):
        read(content)


def test_a_block_of_frames_to_a_line(read):
    text = "".join(" ".join(map(str, block)) + " \n" for block in FRAMES.reshape(3, -1))
    assert_array_equal(read(text, axes=["x", "y"]).frames, FRAMES)


def test_gaps_and_a_change_of_rate_are_listed(read):
    seconds = np.r_[np.arange(3000), 89_400 + np.arange(1500), 90_900 + np.arange(2000) / 10]
    got = read(
        "time [s],a\n"
        + "".join(f"{t},{a}\n" for t, (a,) in zip(seconds, noise(6500, 1), strict=True))
    )
    assert "1 gap in time: 24 h before 89400.0 (line 3002)" in got.notes
    assert "from 1 Hz to 10 Hz at 90900.1 (line 4503)" in got.notes


def workbook(path, sheets, clock):
    with Workbook(path) as book:
        style = book.add_format({"num_format": "hh:mm:ss"})
        book.add_worksheet("Cover").write(0, 0, "Trial")
        for sheet in map(book.add_worksheet, sheets):
            sheet.write(1, 1, "Pump test")
            sheet.write_row(3, 1, ["time", "a", "b"])
            for row, (when, frame) in enumerate(zip(TIMES, FRAMES * [1, 1e-12], strict=True), 4):
                sheet.write_datetime(row, 1, clock(when), style)
                sheet.write_row(row, 2, frame)
    return path


@pytest.mark.parametrize(
    "clock", [lambda when: when, lambda when: time(when.hour, when.minute, when.second)]
)
def test_a_workbook(read, tmp_path, clock):
    got = read(workbook(tmp_path / "log.xlsx", ["Run"], clock))
    assert_allclose(got.frames, FRAMES * [1, 1e-12], rtol=1e-14)
    assert (got.names, got.corpus.rate(), got.lines[0]) == (["a", "b"], 0.2, 5)


def test_a_workbook_of_several_tables_asks_which(read, tmp_path):
    path = workbook(tmp_path / "log.xlsx", ["Monday", "Tuesday"], lambda when: when)
    with pytest.raises(EdgeMevtError, match="Monday, Tuesday: choose one with --sheet"):
        read(path)
    assert len(read(path, sheet="tuesday").frames) == 60
