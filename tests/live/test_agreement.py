"""`scan`, `record` and `monitor` on the same bytes."""

import csv
from datetime import datetime, timedelta
from functools import cache
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_array_equal

from edge_mevt import NoveltyDetector
from edge_mevt.analysis.scanning import Scan
from edge_mevt.live.monitoring import SILENCE, Monitor
from edge_mevt.logs.options import ReadOptions
from edge_mevt.logs.reader import Log
from firmware_bridge.source import FrameSource, Receiver
from tests.firmware_bridge.bench import piped
from tests.references.simulated import noise

NAMES = ["hr", "3V3", "oil temp"]
START = datetime(2025, 1, 31, 23, 59)
ODD_CELLS = ["", "nan", "NA", "-", "ERR", "#DIV/0!", "inf", "ovf", "40", "1e3"]
MESSAGES = ["", "Sensor ready", "WiFi lost, will retry", "# calibrating", "\x1b[32mok\x1b[0m"]
CLOCKS = [None, "%Y-%m-%dT%H:%M:%S.%fZ", "%d.%m.%Y %H:%M:%S", "%H:%M:%S", "%a %b %d %H:%M:%S %Y"]


@cache
def detector():
    return NoveltyDetector(window=4, rank=2, components=1).fit(noise(500, 3), channels=NAMES)


@st.composite
def tables(draw):
    separator, order = draw(st.sampled_from(",;\t|")), draw(st.permutations(range(3)))
    form = draw(st.sampled_from(["header", "quoted", "bare", "labelled", "json"]))
    clock, count = draw(st.sampled_from(CLOCKS)), draw(st.integers(40, 60))
    unit = draw(st.sampled_from(["", " V"])) if form != "json" else ""
    mark = draw(st.sampled_from(".,")) if separator == ";" and form in ("header", "bare") else "."
    order = sorted(order) if form == "bare" else order
    frames = noise(count, 3, draw(st.integers(0, 9)))
    cells = [[f"{x:.2f}{unit}".replace(".", mark) for x in frame] for frame in frames]
    later = st.integers(5, count - 1)
    for row, column, cell in draw(
        st.lists(st.tuples(later, st.integers(0, 2), st.sampled_from(ODD_CELLS)), max_size=8)
    ):
        cells[row][column] = cell
    steps = np.ones(count)
    steps[draw(st.lists(later, max_size=4))] = 3600
    lines = []
    for row, seconds in zip(cells, steps.cumsum(), strict=True):
        stamp = [f"{START + timedelta(seconds=seconds):{clock}}"] if clock else []
        pairs = [(NAMES[j], row[j]) for j in order]
        if form == "json":
            pairs = [("at", own) for own in stamp] + pairs
            lines.append("{" + ", ".join(f'"{name}": "{cell}"' for name, cell in pairs) + "}")
        elif form == "labelled":
            lines.append("".join(f"[{own}] " for own in stamp) + ",".join(map(":".join, pairs)))
        else:
            quote = '"' * (form == "quoted")
            lines.append(separator.join(quote + c + quote for c in stamp + [c for _, c in pairs]))
    for row, message in draw(st.lists(st.tuples(later, st.sampled_from(MESSAGES)), max_size=2)):
        lines.insert(row, message)
    if form in ("header", "quoted"):
        lines.insert(0, separator.join(["time"] * bool(clock) + [NAMES[j].upper() for j in order]))
    ending = draw(st.sampled_from(["\n", "\r\n"]))
    start, end = (
        draw(st.sampled_from(["", "\ufeff", "Bench 2" + ending])),
        draw(st.sampled_from(["", ending])),
    )
    return (start + ending.join(lines) + end).encode()


def monitored(pieces):
    def read():
        if (piece := next(pieces, None)) is None:
            raise EOFError
        return piece

    with Receiver("-", 1) as receiver:
        receiver._link = SimpleNamespace(read=read, close=lambda: None)
        monitor = Monitor(detector(), FrameSource(receiver, NAMES, (), ["ERR"]), 1e9, print)
        verdicts = []
        while not receiver.ended:
            verdicts += [verdict for verdict in monitor.step(None) if verdict is not SILENCE]
    return [(verdict.novelty, verdict.state, verdict.degraded) for verdict in verdicts]


@settings(max_examples=150)
@given(tables(), st.lists(st.integers(0, 2000), max_size=30))
def test_monitor_gives_the_verdicts_of_scan(tmp_path_factory, table, cuts):
    (path := tmp_path_factory.getbasetemp() / "log.csv").write_bytes(table)
    with Log(path, ReadOptions(missing_words=["ERR"], channels=NAMES)) as log:
        ((_, scanned), *rest) = Scan(detector(), log)
    records = np.concatenate([scanned.records, *(verdicts.records for _, verdicts in rest)])
    cuts = [0, *sorted(cuts), None]
    live = monitored(table[start:end] for start, end in pairwise(cuts))
    assert_array_equal(live, records[["novelty", "state", "degraded"]].tolist())


def recorded(text, tmp_path):
    code, _, err = piped(text.encode(), "record", "-", "-o", tmp_path / "record.csv")
    assert code == 0, err
    header, *rows = csv.reader((tmp_path / "record.csv").read_text().splitlines())
    return header[1:], np.array([row[1:] for row in rows], float), err


@pytest.mark.parametrize(
    ("form", "names"),
    [
        ("3V3:{},5V:{},12V:{}", ["3V3", "5V", "12V"]),
        ("#YPR={},{},{}", ["YPR[0]", "YPR[1]", "YPR[2]"]),
        ("Accel: {} {} T: {}", ["Accel[0]", "Accel[1]", "T"]),
        ("Gyro: x={}\nAccel: x={} y={}", ["Gyro x", "Accel x", "y"]),
        (">pos:{}:{}|xy\n>3D|cube:S:cube:P:1:1:1\n>v:{}§V", ["pos[0]", "pos[1]", "v"]),
        ('{{"a": {}, "imu": {{"g": [{}, {}]}}, "id": "k"}}', ["a", "imu.g[0]", "imu.g[1]"]),
        ("ACC,{},{}\nGYR,{}", ["ACC[0]", "ACC[1]", "GYR"]),
        ("Tilt:\n X = {}\nTurn:\n X = {}\n Y = {}", ["Tilt X", "Turn X", "Y"]),
        ('a/1 {{"t": {}}}\na/2 {{"t": {}, "u": {}}}', ["a/1 t", "a/2 t", "u"]),
        ("({}, {}, {})", ["x0", "x1", "x2"]),
        ("I (312) main: a={} b={} c={}", ["a", "b", "c"]),
        ("[D][sensor:094]: 'Tank': Sending state {} °C with 2 decimals of accuracy\n"
         "[D][sensor:131]: 'Pump' >> {} W\n[D][dht:048]: RH={}%", ["Tank", "Pump", "RH"]),
    ],
)  # fmt: skip
def test_record_and_fit_find_the_same_readings(read, tmp_path, form, names):
    frames = noise(30, 3).round(3)
    text = "".join(form.format(*frame) + "\n" for frame in frames)
    got, (header, rows, _) = read(text), recorded(text, tmp_path)
    assert got.names == header == names
    assert got.frames.tolist() == rows.tolist() == frames.tolist()


def test_commas_inside_labelled_numbers_and_a_unit_that_changes(read):
    got = read("T=21,5; P=1,003.5; I=1.5 A\n" * 5 + "T=21,5; P=1,003.5; I=998 mA\n")
    assert_array_equal(got.frames[-2:], [[21.5, 1003.5, 1.5], [21.5, 1003.5, nan]])


def test_a_long_table_in_time_order_comes_through_a_port_too(read, tmp_path):
    frames = noise(30).round(3)
    text = "time,sensor,value\n" + "".join(
        f"10:00:{i:02},hr,{a}\n10:00:{i:02},spo2,{b}\n" for i, (a, b) in enumerate(frames)
    )
    header, rows, _ = recorded(text, tmp_path)
    assert (header, rows.tolist()) == (["hr", "spo2"], read(text).frames.tolist())


def test_teleplots_points_keep_their_times(read):
    text = "".join(f">a:{t}:1;{t + 50}:2\n>b:{t}:3;{t + 50}:4\n" for t in range(0, 1000, 100))
    got = read(text)
    assert (got.frames.tolist(), got.corpus.rate()) == ([[1, 3], [2, 4]] * 10, 20)


@pytest.mark.parametrize("joint", [",", "\n"])
def test_a_late_slow_channel_is_recorded_whole(tmp_path, joint):
    lines = [f"a:{i},b:1" + f"{joint}co2:{i}" * (i > 2500 and i % 10 == 0) for i in range(3000)]
    lines[2700] += "\nbattery:87"
    header, rows, err = recorded("\n".join(["x:0", *lines * 1, *["a:0,b:1"] * 1500, ""]), tmp_path)
    assert header == ["a", "b", "co2"]
    assert rows[:3000, 0].tolist() == list(range(3000))
    assert rows[~np.isnan(rows[:, 2]), 2].tolist() == list(range(2510, 3000, 10))
    assert "2 values not used (x, battery)" in err


def test_a_bad_cell_costs_one_reading_and_is_counted(tmp_path):
    text = "\0\x01" + "1,2,3\n" * 6 + "101.2,5.09,ERR\n101.2,5.1,\nready\n1,2\n"
    _, rows, err = recorded(text, tmp_path)
    assert_array_equal(rows[4:], [[1, 2, 3], [101.2, 5.09, nan], [101.2, 5.1, nan]])
    assert "link: 1 garbled, 1 unmatched, 1 unreadable, 1 line of text" in err


def test_a_piped_log_keeps_its_own_times(read, tmp_path):
    recorded("".join(f"[10:00:{5 * i:02}] a:{i}\n" for i in range(12)), tmp_path)
    assert read(tmp_path / "record.csv").corpus.rate() == 0.2
