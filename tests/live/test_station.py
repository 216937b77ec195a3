import csv
import json
import signal
import sqlite3
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from edge_mevt import NoveltyDetector, State, load
from edge_mevt.live.monitoring import Monitor
from edge_mevt.live.station.evidence import Evidence
from edge_mevt.live.station.store import Outbox, Store
from edge_mevt.model.file import write_model
from firmware_bridge.source import FrameSource, Receiver
from tests.firmware_bridge.bench import (
    TIMEOUT,
    line_from,
    piped,
    started,
    until,
    vitals_model,
)
from tests.live.skab import skab_run
from tests.references.rig import RIG, rig, troubled_rig
from tests.references.simulated import noise, vibration
from tests.support import standard, states


def text(frames):
    return "".join(",".join(map(repr, row)) + "\n" for row in np.asarray(frames).tolist()).encode()


def objects(model, frames, *options):
    code, out, err = piped(text(frames), "monitor", model, "-", "--json", *options)
    assert code == 0, err
    return [json.loads(line) for line in out.splitlines()]


def test_events_are_the_episodes_of_scan(data, cli, tmp_path):
    detector, frames = skab_run(tmp_path)
    (tmp_path / "log.csv").write_bytes(",".join(detector.channels).encode() + b"\n" + text(frames))
    scanned = json.loads(cli("scan", tmp_path / "model", tmp_path / "log.csv", "--json").out)
    episodes = scanned["recordings"][0]["episodes"]
    events = objects(tmp_path / "model", frames, "--events")
    assert [event["event"] for event in events] == ["start", "end"] * len(episodes) != []
    assert len({event["id"] for event in events}) == len(events)
    for start, end, episode in zip(events[::2], events[1::2], episodes, strict=True):
        assert start["episode"] == end["episode"]
        for key in ("state", "channel", "reason", "partner", "frames"):
            assert end[key] == episode[key]
        assert end["peak"] == pytest.approx(episode["peak_novelty"], 1e-4)
        assert end["duration"] == episode["seconds"]
        assert end["cut_short"] == (episode["frame"] + episode["frames"] == len(frames))


def test_a_dropout_ends_no_alarm_and_only_a_long_one_is_an_event(tmp_path):
    standard(2, window=1, channels=["=hr", "spo2"]).save(tmp_path / "model")
    gap = [[np.nan, np.nan]]
    frames = [[0, 0], *gap, [9, 0], *gap * 40, [9, 0], [0, 0]]
    out = piped(text(frames), "monitor", tmp_path / "model", "-", "--events")[1]
    assert [(e["event"], e["state"], e["channel"]) for e in csv.DictReader(out.splitlines())] == [
        ("start", "alarm", "'=hr"),
        ("start", "no-data", ""),
        ("end", "no-data", ""),
        ("end", "alarm", "'=hr"),
    ]


def test_a_latch_outlasts_a_restart_and_so_does_its_release(board, tmp_path):
    model, state = vitals_model(tmp_path / "model", latch=True), ("--state", tmp_path / "state")
    (start,) = objects(model, [[0, 0], [0, -9], [0, 0]], "--events", *state)
    (row,) = objects(model, [[0, 0]], *state)
    assert (row["state"], row["channel"], row["reason"]) == ("alarm", "spo2", "too-low")
    with started("monitor", model, board.port, "--events", "--timeout", 0.1, *state) as process:
        until(lambda: "no-data" in line_from(process.stdout))
        process.send_signal(signal.SIGUSR1)
        ending = f"{start['episode']}-end"
        until(lambda: board.send(b"\n0,0\n") or line_from(process.stdout).startswith(ending))
    assert objects(model, [[0, 0]], *state)[0]["state"] == "normal"


def test_a_latch_hides_no_later_fault_and_gives_scans_verdicts(tmp_path):
    (detector := NoveltyDetector(latch=True).fit(noise(3000))).save(tmp_path / "model")
    frames = noise(3000, 2, 1)
    frames[100, 0], frames[1500:1520, 1], frames[2500:, 0] = 30, -30, np.nan
    rows, verdicts = objects(tmp_path / "model", frames), detector.scan(frames)
    assert [row["state"] for row in rows] == states(verdicts)
    assert [row["channel"] for row in rows[100:]] == [f"x{j}" for j in verdicts.channel[100:]]
    events = objects(tmp_path / "model", frames, "--events", "--state", tmp_path)
    assert [(event["event"], event["state"], event["channel"]) for event in events] == [
        ("start", "alarm", "x0"),
        ("start", "alarm", "x1"),
        ("end", "alarm", "x1"),
        ("start", "sensor-fault", "x0"),
    ]
    assert (tmp_path / "episodes" / events[0]["evidence"]).read_text().count("\n") < 500
    # Nor does a restart end either, even under the next revision.
    write_model(tmp_path / "model", replace(detector.model, revision=2))
    assert objects(tmp_path / "model", frames[2500:], "--events", "--state", tmp_path) == []


def test_a_learner_that_takes_over_does_not_learn_a_past_fault():
    pieces = iter([text(noise(150) + 12), text(noise(200)), text(noise(9) + 12)])
    with Receiver("-", 1) as feed:
        feed._link = SimpleNamespace(read=lambda: next(pieces), close=lambda: None)
        monitor = Monitor(standard(), FrameSource(feed, ["x0", "x1"]), None, print)
        monitor.step(None)
        monitor.adopt(NoveltyDetector.blank(2, learn=200))
        assert monitor.step(None)[-2].state == State.LEARNING
        assert monitor.step(None)[-1].alarm


def test_evidence_of_piped_samples_keeps_their_rate(cli, tmp_path):
    NoveltyDetector(sample_rate=8000).fit(vibration(5)).save(tmp_path / "model")
    samples = vibration(3).round(5)
    samples[12_000:, 1] += 3 * np.sin(np.arange(12_000) * 2.0)
    *_, start = objects(tmp_path / "model", samples, "--events", "--state", tmp_path)
    said = json.loads(cli("scan", tmp_path / "model", tmp_path / "episodes", "--json").out)
    assert said["recordings"][0]["notes"] == []
    assert said["recordings"][0]["episodes"][-1]["channel"] == start["channel"]


def test_learning_carries_on_and_belongs_to_one_model(tmp_path):
    (detector := NoveltyDetector.blank(2, learn=300, window=1)).save(tmp_path / "blank")
    frames, state = noise(500), ("--state", tmp_path / "state")
    objects(tmp_path / "blank", frames[:200], *state)
    stream = detector.stream()
    stream.scan(frames[:200])
    stream.reset()
    expected = stream.scan(frames[200:])
    rows = objects(tmp_path / "blank", frames[200:], *state)
    assert [row["state"] for row in rows] == states(expected)
    assert np.float32(rows[-1]["novelty"]) == expected.novelty[-1]

    code, _, err = piped(b"0,0\n", "monitor", vitals_model(tmp_path / "other"), "-", *state)
    assert (code, "state of another model" in err) == (2, True)
    assert objects(tmp_path / "blank", frames[:1], *state)[0]["state"] == "normal"


def test_a_state_that_is_damaged_or_in_use_is_refused(board, tmp_path):
    arguments = "monitor", vitals_model(tmp_path / "model"), board.port, "--state", tmp_path
    with started(*arguments) as first:
        line_from(first.stdout)
        assert "another monitor is using" in piped(b"0,0\n", *arguments[:2], "-", *arguments[3:])[2]
    for file in tmp_path.glob("state.db*"):
        file.write_bytes(b"x" * 5000)
    code, _, err = piped(b"", *arguments)
    assert (code, "not a database" in err) == (2, True)


def test_evidence_is_a_log_that_scan_explains_and_fit_takes_as_normal(cli, tmp_path):
    (tmp_path / "normal.csv").write_bytes(",".join(RIG).encode() + b"\n" + text(rig(4000)))
    old, new, frames = tmp_path / "old", tmp_path / "new", np.r_[rig(900, 2), troubled_rig()[:790]]
    cli("fit", tmp_path / "normal.csv", "-o", old, "--p", 1e-4)
    start, end = objects(old, frames, "--events", "--state", tmp_path)
    log = tmp_path / "episodes" / start["evidence"]
    first = int(load(old).scan(frames).alarm.argmax())
    kept = np.loadtxt(log, delimiter=",", skiprows=1, usecols=(1, 2, 3))
    assert (kept == frames[first - 300 : first + end["frames"] + 300]).all()

    def alarms(model):
        said = cli("scan", model, log, "--json", "--report", tmp_path / "report.html")
        return json.loads(said.out)["recordings"][0]["episodes"]

    assert [(e["channel"], e["frames"]) for e in alarms(old)] == [(end["channel"], end["frames"])]
    assert cli("fit", tmp_path / "normal.csv", log, "--like", old, "-o", new).code == 0
    assert alarms(new) == []


def test_evidence_keeps_both_ends_of_a_long_episode_and_the_newest_within_its_room(tmp_path):
    (tmp_path / "notes.csv").write_text("the user's")
    room, names = 400_000, [f"20300101T0000{i:02}.000000Z-abcdef.csv" for i in range(60)]
    for name in names:
        evidence = Evidence(tmp_path, ["a"], 10, room, pytest.fail)
        rows = [([float(i)], None, 0.0) for i in range(5000)]
        evidence.add(rows[:100])
        evidence.begin(name)
        evidence.add(rows[100:4000])
        evidence.end()
        evidence.add(rows[4000:])
        evidence.write()
        assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= room
    left = sorted(path.name for path in tmp_path.iterdir())
    assert left == [*names[1 - len(left) :], "notes.csv"] and len(left) > 10
    kept = np.loadtxt(tmp_path / names[-1], delimiter=",", skiprows=1, usecols=1).tolist()
    assert kept == [*range(90, 70 + len(kept)), *range(3990, 4010)]


def test_the_queue_drops_its_oldest_and_outlives_a_full_disk(tmp_path):
    warnings = []
    with closing(Store(tmp_path / "db", 10**6, warnings.append)) as store:
        for number in range(5000):
            store.save("{}", [("mqtt", f"{number:0400}")])
        assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 10**6
        waiting = [int(text) for _, text in Outbox(store, "mqtt").take(5000)]
        assert waiting == list(range(store.dropped, 5000)) and 500 < len(waiting) < 5000
    with closing(Store(tmp_path / "db", 10**7, warnings.append)) as store:
        store._database.execute("PRAGMA max_page_count = 1")
        store.save("{}", [("mqtt", "1" * 400)] * 1000)
        assert len(Outbox(store, "mqtt").take(5000)) == len(waiting) + 1000
    assert ["dropped" in warnings[0], "disk is full" in warnings[1]] == [True] * len(warnings)
    with closing(sqlite3.connect(tmp_path / "db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_new_model_takes_over_without_a_gap_and_a_bad_one_does_not(board, tmp_path):
    model, state = tmp_path / "model", ("--state", tmp_path / "state")
    standard(2, window=20, latch=True).save(model)
    (wider := NoveltyDetector.from_mixture([1], [[0, 0]], [100 * np.eye(2)])).save(tmp_path / "new")
    frames = noise(100)
    frames[40, 0] = 9
    with started("monitor", model, board.port, "--timeout", 60, *state) as process:

        def rows(frames):
            board.send(b"\n" + text(frames))
            return [line_from(process.stdout).split(",") for _ in frames]

        line_from(process.stdout)
        rows(frames[:50])
        for bad, cause in [(b"MEVT", "cut short"), (None, "other names")]:
            model.write_bytes(bad) if bad else vitals_model(model)
            until(lambda: cause in line_from(process.stderr))  # noqa: B023
        assert rows(frames[50:51])[0][4] == "alarm"
        (tmp_path / "new").replace(model)
        until(lambda: "took up" in line_from(process.stderr))
        after = rows(frames[51:])
        process.terminate()
        assert process.wait(TIMEOUT) == 0
    assert [np.float32(row[2]) for row in after] == list(wider.scan(frames).novelty[51:])
    assert {row[4] for row in after} == {"alarm"}  # nobody has acknowledged it
    assert objects(model, [[0, 0]], *state)[0]["alarm"]
