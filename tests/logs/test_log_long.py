from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from edge_mevt.errors import EdgeMevtError
from edge_mevt.logs import alignment
from tests.references.simulated import noise

FRAMES = (noise(200, 3) + np.array([20, 50, 900])).round(2)
NAMES = ["temp", "damp", "speed"]
START = datetime(2025, 3, 9, 23, 30)


def readings(offsets=(0, 0, 0), jitter=0):
    """A row for each, every 30 s, one sensor after another."""
    late = np.random.default_rng(0).uniform(0, jitter, FRAMES.shape)
    rows = [
        (name, START + timedelta(seconds=30 * i + offsets[j] + late[i, j]), FRAMES[i, j])
        for j, name in enumerate(NAMES)
        for i in range(len(FRAMES))
    ]
    return pl.DataFrame(rows, ["name", "time", "value"], orient="row")


def by_name(got):
    return got.frames[:, [got.names.index(name) for name in NAMES]]


@pytest.mark.parametrize(
    "order",
    [
        lambda table: table,
        lambda table: table.reverse(),
        lambda table: table.sort("time"),
        lambda table: table.sample(fraction=1, shuffle=True, seed=0),
    ],
    ids=["by sensor", "newest first", "by time", "shuffled"],
)
@pytest.mark.parametrize(("offsets", "jitter"), [((0, 0, 0), 0), ((0, 0, 0), 3), ((0, 9, 18), 1)])
def test_any_order_of_rows_gives_the_frames(
    read, small_blocks, monkeypatch, order, offsets, jitter
):
    monkeypatch.setattr(alignment, "_CELLS", 1024)
    got = read(order(readings(offsets, jitter)).write_csv())
    assert_array_equal(by_name(got), FRAMES)
    assert got.corpus.rate() == pytest.approx(1 / 30, rel=0.01)
    assert "aligned 3 sensors of 'name'" in got.notes


@pytest.mark.parametrize(
    "columns",
    [
        {"entity_id": "name", "state": "value", "last_changed": "time"},
        {"Zeit": "time", "Messstelle": "name", "Messwert": "value"},
        {"ts": pl.col("time").dt.epoch("ms"), "tag": "name", "value": "value", "quality": 192},
        {"time": "time", "metric": "name", "value": "value", "unit": pl.col("name").str.head(1)},
        {
            "time": "time",
            "key": "name",
            "value": pl.format("{} {}", "value", pl.col("name").str.head(1)),
        },
        {
            "_start": pl.lit(START),
            "_time": "time",
            "_value": "value",
            "host": pl.lit("pi"),
            "_field": "name",
        },
    ],
    ids=lambda columns: ",".join(columns),
)
@pytest.mark.parametrize("write", [pl.DataFrame.write_csv, pl.DataFrame.write_ndjson])
def test_layouts(read, columns, write):
    assert_array_equal(by_name(read(write(readings().sort("time").select(**columns)))), FRAMES)


def test_a_sensor_that_reports_only_on_change_is_held(read):
    steady = (np.cumsum(noise(400, 2), axis=0) / 2).round()
    changes = np.diff(steady, axis=0, prepend=nan) != 0
    changes[-1] = True
    rows = [
        f"sensor.{'ab'[j]},{steady[i, j]},{START + timedelta(minutes=int(i))}\n"
        for j, i in zip(*np.nonzero(changes.T), strict=True)
    ]
    assert_array_equal(read("entity_id,state,last_changed\n" + "".join(rows)).frames, steady)


def test_switches_outages_and_words(read):
    states = {"a": ["1", "unavailable", None, "4"], "pump": ["on", None, "off", None]}
    states["weather"] = ["rain", "sun", "fog", "sun"]
    rows = [
        f"{name},{state},2025-01-01T10:0{i}:00Z\n"
        for name, own in states.items()
        for i, state in enumerate(own)
        if state
    ]
    got = read("entity_id,state,last_changed\n" + "".join(rows))
    assert_array_equal(got.frames, [[1, 1], [nan, 1], [nan, 0], [4, 0]])
    assert "without numbers: weather" in got.notes


def test_a_burst_loses_no_reading_and_an_outage_makes_no_frames(read):
    seconds = [*range(0, 600, 10), 601, 602, *range(90_000, 90_600, 10)]
    rows = [f"{1_700_000_000 + t},tank,{t}\n" for t in seconds]
    got = read("time,tag,value\n" + "".join(rows), ["tank"])
    assert got.frames[:, 0].tolist() == seconds
    assert "1 gap in time: 24.8 h" in got.notes


def test_devices_are_recordings_and_other_tags_tell_namesakes_apart(read):
    def both(column):
        return pl.concat(readings().with_columns(pl.lit(own).alias(column)) for own in "AB")

    got = read(both("device").write_csv())
    assert (got.names, [len(r.frames) for r in got.corpus.recordings]) == (NAMES, [200, 200])
    assert read(both("site").write_csv()).names == [f"{s} {name}" for s in "AB" for name in NAMES]


def test_several_values_to_a_row(read):
    got = read(
        readings().sort("time").rename({"value": "v"}).with_columns(w=-pl.col("v")).write_csv()
    )
    assert_array_equal(
        got.frames[:, [got.names.index(n) for n in ("damp v", "temp w")]],
        FRAMES[:, [1, 0]] * [1, -1],
    )


@pytest.mark.parametrize(
    ("name", "words", "value"),
    [
        ("status", ["ok", "high"] * 100, "value"),
        ("tag", np.repeat(["walk", "run"] * 5, 20), "value"),
        ("wind", np.random.default_rng(0).choice(list("NESW"), 200), "speed"),
        ("lane", ["1A", "2B"] * 100, "speed"),
    ],
)
def test_a_wide_table_with_a_column_of_words_stays_wide(read, name, words, value):
    table = readings()[:200].select("time", pl.col("value").alias(value), pl.Series(name, words))
    assert read(table.write_csv()).names == [value]


def test_a_first_sensor_of_words_and_a_historians_bad_readings(read):
    mode = "".join(f"mode,idle,{START + timedelta(seconds=i)},Good\n" for i in range(300))
    table = readings().select("name", "value", "time", quality=pl.lit("Good"))
    table[1, "quality"] = "Bad"
    got = read(table.write_csv().replace("\n", "\n" + mode, 1))
    assert_array_equal(got.frames[:3, 0], [FRAMES[0, 0], nan, FRAMES[2, 0]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (readings().drop("time").write_csv(), "no times by which to align"),
        (
            readings().write_csv() + "temp,2025-03-11T00:00:00,ERR\n",
            "line 602, sensor 'temp': 'ERR'",
        ),
    ],
    ids=["untimed", "word"],
)
def test_refusals(read, content, message):
    with pytest.raises(EdgeMevtError, match=message):
        read(content)


def test_scan_aligns_as_fit_did_and_blames_the_sensor(cli, tmp_path):
    log, model = tmp_path / "log.csv", tmp_path / "m"
    readings().write_csv(log)
    assert cli("fit", log, "-o", model).code == 0
    is_late = (pl.col("name") == "damp") & (pl.col("time") >= START + timedelta(hours=1))
    other = readings((5, 5, 5)).with_columns(name=pl.lit("other"))[:200]
    pl.concat([other, readings().with_columns(pl.col("value") + 30 * is_late)]).write_csv(log)
    said = cli("scan", model, log).out
    assert "200 frames" in said
    assert "2025-03-10 00:30:00  40 min    alarm  damp" in said
