import csv
import json
import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_mevt.live.aligner import Aligner
from edge_mevt.live.feeds import open_feed
from edge_mevt.logs.alignment import aligned_frames
from edge_mevt.logs.cadence import Cadence
from edge_mevt.logs.source import LINE
from firmware_bridge.source import FrameSource
from firmware_bridge.topics import lines_of
from tests.firmware_bridge.bench import TIMEOUT, line_from, piped, started, until, vitals_model
from tests.live.skab import assert_scans_verdicts, skab_run
from tests.references.plant import Listener


@pytest.fixture
def sensor(broker):
    with Listener(broker) as client:
        yield client


def messages(layout, names, row):
    if layout == "plant":
        return [("plant", json.dumps(dict(zip(names, row, strict=True)), indent=1))]
    return [(f"plant/{name}/state", repr(value)) for name, value in zip(names, row, strict=True)]


@pytest.mark.parametrize("layout", ["plant", "plant/+/state"])
def test_a_skab_run_gives_scans_verdicts_live_and_recorded(data, broker, sensor, tmp_path, layout):
    detector, frames = skab_run(tmp_path)
    url, count = f"{broker.url}/{layout}", ("--frames", len(frames))
    with (
        (tmp_path / "rows").open("w") as rows,
        started("monitor", tmp_path / "model", url, *count, stdout=rows) as monitor,
        started("record", url, "-o", tmp_path / "log.csv", *count, "--rate", 1) as record,
    ):
        until(lambda: broker.subscriptions(layout) == 2)
        for row in frames.tolist():
            for topic, text in messages(layout, detector.channels, row):
                sensor.publish(topic, text, qos=1)
        assert (monitor.wait(TIMEOUT), record.wait(TIMEOUT)) == (0, 0)
    assert_scans_verdicts((tmp_path / "rows").read_text(), detector, frames)
    header, *logged = csv.reader((tmp_path / "log.csv").open())
    assert header[1:] == detector.channels
    assert (np.array([row[1:] for row in logged], float) == frames).all()


def test_what_sensors_really_publish(broker, sensor):
    sensor.publish("home/setpoint", "21,5", qos=1, retain=True).wait_for_publish()
    wanted = ["setpoint", "home/pump", "Meter.power", "tank"]
    with open_feed(f"{broker.url}/home/#", 0, wanted) as feed:
        source, frames = FrameSource(feed, wanted), []
        until(lambda: broker.subscriptions("home/#"))
        for topic, text in [
            *[("pump", "ON"), ("meter", '{"power": 3, "volts": 230}'), ("tank", "4.5 m")],
            *[("debug", "9,9,9,9")] * 5,
            *[("status", "online"), ("pump", "off"), ("tank", "unavailable"), ("pump", "?!")],
            ("pump", "1"),
        ]:
            sensor.publish(f"home/{topic}", text, qos=1)
        until(lambda: frames.extend(source.poll()) or len(frames) == 3)
    np.testing.assert_equal(
        frames, [[21.5, 1, 3, 4.5], [21.5, 0, 3, np.nan], [21.5, np.nan, 3, np.nan]]
    )
    assert "meter.volts" in source.report()
    assert "1 unreadable" in source.report()


def test_a_stale_message_is_no_reading_and_a_broker_may_restart(broker, sensor, tmp_path):
    sensor.publish("bed", '{"hr": 9, "spo2": 0}', qos=1, retain=True).wait_for_publish()
    model = vitals_model(tmp_path / "model")
    with started("monitor", model, f"{broker.url}/bed", "--json", "--timeout", 60) as process:
        for joins in (1, 2):
            until(lambda: broker.subscriptions("bed") == joins and sensor.is_connected())  # noqa: B023
            sensor.publish("bed", '{"hr": 0, "spo2": 0}', qos=1)
            assert json.loads(line_from(process.stdout))["state"] == "normal"
            broker.stop()
            assert json.loads(line_from(process.stdout))["state"] == "no-data"
            broker.start()


@given(st.lists(st.tuples(st.sampled_from([0, 0.07, 0.31, 1]), st.integers(0, 2)), min_size=1))
def test_live_frames_are_those_of_a_long_table(reports):
    moments = np.cumsum([step for step, _ in reports], dtype=float)
    sensors, numbers = [sensor for _, sensor in reports], np.arange(len(reports))
    table = pl.LazyFrame(
        {LINE: numbers, "tick": moments, "series": sensors, "value": numbers * 1.0}
    )
    expected = pl.concat(aligned_frames(table, {0: 0, 1: 1, 2: 2}, 3, Cadence(1, 1)))
    aligner, frames = Aligner("012", 1), []
    for number, (moment, sensor) in enumerate(zip(moments, sensors, strict=True)):
        frames += aligner.take({str(sensor): float(number)}, moment)
    aligner.interrupt()
    frames += aligner.due(math.inf)

    def changes(rows):  # the two fill a silence by different evidence
        return list(dict.fromkeys(str(list(row)) for row in rows))

    assert changes(frame.values() for frame in frames) == changes(
        expected.select("0", "1", "2").rows()
    )


def test_quick_sensors_that_report_on_change_give_a_frame_for_each_poll():
    aligner, reports = Aligner("abc", 0.05), np.random.default_rng(0).random((400, 3)) < 0.4
    frames = []
    for poll, sensor in np.argwhere(reports):
        moment = 0.05 * poll + 0.001 * sensor
        frames += aligner.due(moment) + aligner.take({"abc"[sensor]: float(poll)}, moment)
    assert 390 <= len(frames) <= 400  # the first few show how they report


@pytest.mark.parametrize("period", [None, 1])
@pytest.mark.parametrize("delays", [[1e-4] * 9 + [0.06], [0.1]])
def test_sensors_and_their_rate_are_learnt_from_bursts_or_a_steady_stream(delays, period):
    aligner, frames = Aligner([], period), []
    for number, moment in enumerate(np.random.default_rng(0).choice(delays, 900).cumsum()):
        frames += aligner.due(moment) + aligner.take({"abc"[number % 3]: number // 3}, moment)
    assert frames == [dict.fromkeys("abc", row) for row in range(300)]


def test_words_in_json_are_no_row_and_an_array_is_one(cli, tmp_path):
    lines = ['{"a": 1, "b": 2}', '{"log": "x, 99, 5, y"}', '{"log": "x, 99, 5, y"}'] * 9
    piped("\n".join(lines).encode(), "record", "-", "-o", tmp_path / "log.csv")
    assert [row[1:] for row in csv.reader((tmp_path / "log.csv").open())] == [
        ["a", "b"],
        *[["1.0", "2.0"]] * 9,
    ]
    assert lines_of("[1.1,2.2,3.3]\r\n") == ["1.1,2.2,3.3"]


@pytest.mark.parametrize(("steps", "filled"), [([1, 1, 4, 1, 6, 1, 5, 1], 30), ([1] * 8, 0)])
def test_silence_is_held_only_for_sensors_that_report_on_change(steps, filled):
    aligner = Aligner(["level"], 1)
    for moment in np.cumsum(steps):
        aligner.take({"level": 7.0}, moment)
    assert aligner.due(moment + 30.9) == [{"level": 7}] * filled
    assert aligner.due(moment + 500) == []


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("mqtt://127.0.0.1:1", "end the broker's URL with a topic"),
        ("mqtt://127.0.0.1:1/a/#/b", "end the broker's URL with a topic"),
        ("mqtt://127.0.0.1:port/a", "mqtt://HOST[:PORT]/TOPIC"),
        ("mqtt://me:hunter2@127.0.0.1:1/a", "EDGE_MEVT_MQTT_PASSWORD"),
        ("mqtt://me:hunter2/@127.0.0.1:1/a", "mqtt://HOST"),
    ],
)
def test_a_bad_url_names_its_fault_and_no_password(cli, tmp_path, url, cause):
    code, _, err = cli("record", url, "-o", tmp_path / "log.csv")
    assert code == 2
    assert cause in err
    assert "hunter2" not in err
