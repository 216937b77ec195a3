import gzip
import os
import random
import re
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

from edge_mevt.errors import EdgeMevtError
from edge_mevt.logs.corpus import read_corpus
from edge_mevt.logs.folders import log_files
from edge_mevt.logs.options import ReadOptions

BODY = "1.5,20.25\n-2.5,10.5\n3.5,30.75\n"
VALUES = [[1.5, 20.25], [-2.5, 10.5], [3.5, 30.75]]
NOISE = np.random.default_rng(0).normal(50, 5, 300).round(2)


def table(**columns):
    return pl.DataFrame(columns).write_csv()


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("a,b\n" + BODY.strip(), ""),
        (" a , b \n" + BODY.replace(",", " , "), ""),
        ('"a", "b"\n"1.5", "20.25"\n"-2.5", "10.5"\n"3.5", "30.75"\n', ""),
        ("a,b,\n" + BODY.replace("\n", ",\n"), ""),
        ("a,b,\n" + BODY, ""),
        ("# a b\n" + BODY.replace(",", "   "), ""),
        ("a|b\r" + BODY.replace(",", "|").replace("\n", "\r"), ""),
        ("a;b\n" + BODY.replace(",", ";").replace(".", ","), "commas as decimal marks"),
        ("Bench test\n\na,b\nV,mA\n" + BODY, "2 lines of titles or units"),
        ("Operator: Ann\nRate: 10\nGain: 2\na,b\n" + BODY, "3 lines of titles or units"),
        ("a,b\n" + BODY + "\n,\n", "2 lines with no content, the first at line 5"),
        ("a,b\n" + BODY + "End of data\n", "1 line of text, at line 5"),
        ("a,b\n" + BODY + "Total,61.5\n", "1 line of totals, at line 5"),
        ("a,b\n" + BODY + "a,b\n", "1 line of text, at line 5"),
        ("a,b\n" + BODY + "4.", "line 5, which is cut off"),
        ("a,b\n" + BODY + "4.5,1.4.5,2.5\n", "wrong number of cells, at line 5"),
        (",a,b\n0,1.5,20.25\n1,-2.5,10.5\n2,3.5,30.75\n", ""),
    ],
)
def test_layouts(read, content, note):
    got = read(content)
    assert (got.names, got.frames.tolist()) == (["a", "b"], VALUES)
    assert note in got.notes if note else not got.notes


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_encodings(read, encoding, pack):
    got = read(pack(("temp °C,débit €\n" + BODY).encode(encoding)))
    assert (got.names, got.frames.tolist()) == (["temp °C", "débit €"], VALUES)


@pytest.mark.parametrize("site", ["東京", "é東京", "🙂", "\x1b[32mok\x1b[0m"])
def test_any_text_beside_the_readings(read, site):
    assert read("a,b,site\n" + BODY.replace("\n", f",{site}\n")).frames.tolist() == VALUES


def test_a_pipe(read):
    source, sink = os.pipe()
    os.write(sink, gzip.compress(("a,b\n" + BODY).encode()))
    os.close(sink)
    assert read(Path(f"/dev/fd/{source}")).frames.tolist() == VALUES
    os.close(source)


def test_parquet(read, tmp_path):
    times = [datetime(2024, 1, 1) + timedelta(seconds=i / 2) for i in range(3)]
    columns = {"at": times, "a": [1.5, None, 3.5], "^b$": [7, 2, 4], "tags": [[1]] * 3}
    pl.DataFrame(columns).write_parquet(path := tmp_path / "log.parquet")
    got = read(path)
    assert_array_equal(got.frames, [[1.5, 7], [nan, 2], [3.5, 4]])
    assert (got.corpus.rate(), got.names) == (2, ["a", "^b$"])
    assert "'tags'" in got.notes


@pytest.mark.parametrize(("header", "name"), [("", "x0"), ("hr\n", "hr"), ("heart rate\n", None)])
def test_a_single_column(read, header, name):
    got = read(header + "71\n69\n75\n70\n")
    assert (got.names, got.frames[:, 0].tolist()) == ([name or "heart rate"], [71, 69, 75, 70])


def test_a_last_number_that_lost_its_digits(read):
    got = read("a,b\n" + "1.50,2.50\n" * 9 + "1.50,2.")
    assert len(got.frames) == 9
    assert "line 11, which is cut off" in got.notes


def test_missing_cells_and_line_numbers(read):
    got = read('a,b,note\n1.5,NA,x\n2.5,ERR,"two\nlines"\n\n3.5\n4.5,2,5" pipe\n', ["a", "b"],
               missing_words=["err"])  # fmt: skip
    assert_array_equal(got.frames, [[1.5, nan], [2.5, nan], [3.5, nan], [4.5, 2]])
    assert got.lines == [2, 3, 6, 7]
    assert "absent from 1 line as missing, at line 6" in got.notes


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", " is empty"),
        ("a,b\n", " has no rows of numbers"),
        ("a,b\n" + BODY + "1.5,oops\n", ", line 5, column 'b': 'oops' is not a number"),
        ("a,b\n1.5,950 W\n2.5,990 W\n1.5,1.1 kW\n", ", line 4, column 'b': '1.1 kW'"),
        ("1.5,ERR\n" + BODY, ", line 1, column 'x1': 'ERR'"),
        ("time,a\n10:00,1.5\n10:01,ERR\n10:02,2.5\n", ", line 3, column 'a': 'ERR'"),
        ("a,b\n" + BODY + "b,a\n" + BODY, ", line 5: a second header"),
        ("a,b\n" + BODY + '1.5,"2\n' + BODY, ", line 5: a quotation mark is never closed"),
        ("a,b\n" + BODY * 3 + "1.5,2,3\n" * 3, ", line 11: 3 cells where others have 2"),
        ("a\tb\n1,234\t5\n2,345\t6\n", ": 1,234 could have a decimal comma"),
        ("a,b\n1,5,2,25\n3,5,4,75\n", " has 2 names over rows of 4 cells"),
        ("a;b\n" + "0;0\n" * 2000 + "1,500;2\n", ", line 2002, column 'a': '1,500'"),
        ('[{"a": 1.5}]\n', " is a JSON document"),
        (b"PK\x03\x04", " is an archive, or a damaged workbook"),
        (b"PAR1 and no more", " is a damaged Parquet file"),
        (gzip.compress(BODY.encode())[:-9], " is a damaged gzip file"),
    ],
    ids=lambda value: repr(value)[-24:],
)
def test_refusals(read, content, message):
    with pytest.raises(EdgeMevtError, match=re.escape("log.csv" + message)):
        read(content)


def test_the_decimal_option_settles_it(read):
    content = "a\tb\n1,234\t5\n2,345\t3\n"
    assert read(content, decimal=",").frames[0, 0] == 1.234
    assert read(content, decimal=".").frames[0, 0] == 1234


def test_later_blocks_are_read_like_the_first(read, small_blocks):
    rows = [f"{a},{b}" for a, b in zip(NOISE, NOISE[::-1], strict=True)] * 3
    rows[500], rows[700] = "NA, 7 ", "rebooting"
    got = read("a,b\n" + "\n".join(rows) + "\n")
    assert_array_equal(got.frames[[499, 500]], [[NOISE[199], NOISE[100]], [nan, 7]])
    assert got.lines == [line for line in range(2, 902) if line != 702]
    with pytest.raises(EdgeMevtError, match="line 902, column 'b'"):
        read("a,b\n" + "\n".join(rows) + "\n1,x\n")


WARMING = (20 + np.arange(300) / 30).round(1)
STEPS = np.arange(300)


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("t", STEPS / 10, "time"),
        ("Time since boot (ms)", STEPS * 20, "time"),
        ("Unnamed: 0", STEPS, "counter"),
        ("packet", STEPS * 2, "counter"),
        ("anomaly", STEPS // 200, "label"),
        ("engine", STEPS // 100, "recording name"),
        ("T", WARMING, None),
        ("t", WARMING, None),
        ("temps", NOISE, None),
        ("time_us", NOISE, None),
        ("N1", STEPS * 3, None),
        ("NO", NOISE.round(), None),
        ("Id", NOISE, None),
        ("target", STEPS * 7 % 1000, None),
        ("run", STEPS // 50 % 2, None),
        ("odometer", STEPS * 1.5, None),
    ],
)
def test_roles(read, name, values, role):
    assert read(table(**{name: values}, a=NOISE)).corpus.left_out.get(name) == role


def test_asking_for_a_column_overrules_its_role(read):
    got = read(table(engine=STEPS // 100, a=NOISE), ["ENGINE", "a"])
    assert (got.names, len(got.corpus.recordings)) == (["engine", "a"], 1)


def test_headerless_engine_number_and_cycle(read):
    got = read("".join(f"{1 + i // 100} {1 + i % 100} {x}  \n" for i, x in enumerate(NOISE)))
    assert got.corpus.left_out == {"x0": "recording name", "x1": "counter"}
    assert [len(recording.frames) for recording in got.corpus.recordings] == [100] * 3


def test_interleaved_recordings(read, small_blocks):
    got = read(table(t=STEPS // 3 * 2, bed=list("ABC") * 100, a=NOISE), by="bed")
    for i, recording in enumerate(got.corpus.recordings):
        assert_array_equal(recording.frames[:, 0], NOISE[i::3])
        assert_array_equal(recording.steps, [nan] + [2] * 99)


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M:%S.%fZ",
        "%Y-%m-%d %H:%M:%S+01:00",
        "%d.%m.%Y %H:%M:%S",
        "%m/%d/%y %I:%M:%S %p",
        "%d-%b-%Y %H:%M:%S",
        "%d/%m/%Y,%H:%M:%S",
        "[%H:%M:%S %d/%m/%Y]",
        "%H:%M:%S",
        "%s",
    ],
)
def test_time_spellings_across_midnight(read, spelling):
    times = (datetime(2024, 2, 1, 23, 58) + timedelta(seconds=5 * i) for i in range(60))
    got = read("".join(f"{time:{spelling}},{x}\n" for time, x in zip(times, NOISE, strict=False)))
    assert_allclose(got.corpus.recordings[0].steps[1:], 5)
    assert_array_equal(got.frames[:, 0], NOISE[:60])


def test_a_faulty_clock_loses_no_frame(read):
    times = [f"10:00:{i:02}" for i in range(30)]
    times[10], times[20] = "45:85:85", "09:00:00"
    got = read(table(time=times, a=NOISE[:30]))
    assert (len(got.frames), got.corpus.rate()) == (30, 1)
    assert "could not read the time of 1 line, at line 12" in got.notes
    assert "time goes back on 1 line, at line 22" in got.notes


def test_a_folder_gives_the_channels_that_its_logs_share(tmp_path):
    (tmp_path / "1.csv").write_text("a,b °C,c\n1.5,2.5,3.5\n")
    (tmp_path / "2.csv").write_text(" B Â°C,A\n4.5,5.5\n")
    (tmp_path / "README.txt").write_text("Two logs.")
    corpus = read_corpus(log_files([tmp_path]), None, ReadOptions(), keep_sparse=False)
    assert (corpus.names, corpus.left_out) == (["a", "b °C"], {"c": "not in every file"})
    assert [r.frames.tolist() for r in corpus.recordings] == [[[1.5, 2.5]], [[5.5, 4.5]]]


def test_damage_is_read_or_refused(read):
    seeded = random.Random(int(os.environ.get("EDGE_MEVT_SEED", 0)))
    samples = [
        "time,unit,a\n" + "".join(f"2024-01-01 10:00:{i:02},1,{NOISE[i]}\n" for i in range(12)),
        "date;time;a\n" + "1.2.2024;10:00;1,5\n" * 3,
        "t a\n1 2\n2 5\n3 4\n",
        "hr:70,spo2:98\n" * 4,
        "10:00:00.000 -> 1,2\n" * 3,
    ]
    scraps = [*',;\t "\n\r:#%-\0é', "", "", "nan", "inf", "1e999", "x", "9" * 30]
    for _ in range(int(os.environ.get("EDGE_MEVT_TRIALS", 150))):
        content = seeded.choice(samples)
        for _ in range(seeded.randint(1, 8)):
            at = seeded.randrange(len(content) + 1)
            lost = seeded.choice([0, 1, 2, 12])
            content = content[:at] + seeded.choice(scraps) + content[at + lost :]
        try:
            read(content).corpus.rate()
        except EdgeMevtError as error:
            assert "log.csv" in str(error)
