import csv
import json
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from edge_mevt import NoveltyDetector, load
from tests.references.rig import RIG, rig, troubled_rig
from tests.references.simulated import noise


def write_log(path, x, names, labels=None):
    labels = np.zeros(len(x), int) if labels is None else labels
    with path.open("w", newline="") as file:
        rows = (
            [i, *frame, label]
            for i, (frame, label) in enumerate(zip(x.tolist(), labels, strict=True))
        )
        csv.writer(file).writerows([["time [s]", *names, "label"], *rows])
    return path


def read_rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture
def pump(tmp_path, cli):
    """A model, and a log in which b is far out for frames 500 to 519."""

    def make(names=("a", "b")):
        x, labels = 0.9 * noise(1000, seed=1), np.zeros(1000, int)
        x[500:520, 1], labels[495:520], labels[800:810] = x[500:520, 1] + 30, 1, 1
        normal = write_log(tmp_path / "normal.csv", noise(3000), names)
        fitted = cli("fit", normal, "-o", tmp_path / "m.mevt", "--window", 10)
        assert fitted.code == 0, fitted.err
        return (
            tmp_path / "m.mevt",
            write_log(tmp_path / "fault.csv", x, names, labels),
            x,
            fitted.out,
        )

    return make


def test_fit_says_what_it_used_and_scan_lists_the_alarm(cli, pump, tmp_path):
    model, log, x, said = pump()
    assert "Channels      a, b\n" in said and "label (label)" in said
    scanned = cli("scan", model, log, "-o", tmp_path / "scores.csv")
    length = int(load(model).scan(x).alarm.sum())
    assert 29 <= length < 60  # the fault and a window, then the averages settle
    listed = scanned.out.splitlines()[2].split()
    assert listed[:7] == ["500", str(length), "s", "alarm", "b", "too", "high"]
    rows = read_rows(tmp_path / "scores.csv")
    assert [np.float32(row["novelty"]) for row in rows] == load(model).scan(x).novelty.tolist()
    assert [rows[500][key] for key in ("state", "alarm", "degraded", "channel")] == [
        "alarm",
        "1",
        "0",
        "b",
    ]
    (episode,) = json.loads(cli("scan", model, log, "--json").out)["recordings"][0]["episodes"]
    assert (episode["frame"], episode["frames"], episode["channel"]) == (500, length, "b")
    assert (episode["reason"], episode["partner"]) == ("too-high", None)
    assert [rows[i]["reason"] for i in (499, 515)] == ["", "too-high"]
    assert json.loads(cli("info", model, "--json").out)["rate"] == 1


def test_evaluate_agrees_with_a_count_on_paper(cli, pump, tmp_path):
    model, log, x, _ = pump()
    result = json.loads(
        cli("evaluate", model, log, "--label", "label", "--json", "-o", tmp_path / "c.png").out
    )
    assert [
        result[key] for key in ("events", "detected", "median_delay_seconds", "false_alarms")
    ] == [2, 1, 5, 0]
    assert result["f1"] == pytest.approx(2 * 20 / (load(model).scan(x).alarm.sum() + 35))
    assert [method["method"] for method in result["methods"]][1:3] == [
        "single frame",
        "per-channel limits",
    ]
    assert (tmp_path / "c.png").read_bytes().startswith(b"\x89PNG")
    log.write_text(log.read_text().replace(",1\n", ",True\n").replace(",0\n", ",false\n"))
    assert "1 of 2" in cli("evaluate", model, log, "--label", "label").out


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        assert not any(
            name == "src" or (name == "href" and value[0] != "#") for name, value in attributes
        )

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("name", ['x"><script>alert(1)</script>', "=1+1"])
def test_a_channels_name_stays_text(cli, pump, tmp_path, name):
    model, log, *_ = pump(("a", name))
    assert (
        cli("scan", model, log, "-o", tmp_path / "s.csv", "--report", tmp_path / "r.html").code == 0
    )
    page = Page(tmp_path / "r.html")
    assert (
        "script" not in page.tags
        and f"{name} 100%" in page.text
        and "region of normality" in page.text
    )
    assert read_rows(tmp_path / "s.csv")[500]["channel"] == name.replace("=", "'=")


def test_a_report_stays_light_and_keeps_a_lone_spike(cli, tmp_path):
    x = noise(1_000_000, 3)
    x[777_777, 2] = 987
    NoveltyDetector(components=1, p=1e-6).fit(x[:9000]).save(tmp_path / "m.mevt")
    pl.DataFrame(x.astype(np.float32), ["x0", "x1", "x2"]).write_parquet(tmp_path / "long.parquet")
    assert (
        cli(
            "scan", tmp_path / "m.mevt", tmp_path / "long.parquet", "--report", tmp_path / "r.html"
        ).code
        == 0
    )
    assert (tmp_path / "r.html").stat().st_size < 150_000
    assert "line 777778" in (text := Page(tmp_path / "r.html").text) and "800" in text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("fit", "nowhere.csv", "-o", "n.mevt"), "nowhere.csv: No such file"),
        (("fit", "normal.csv", "-o", "normal.csv"), "would destroy it"),
        (("fit", "normal.csv", "-o", "no/n.mevt"), "no folder"),
        (("fit", "normal.csv", "-o", "m.mevt", "--columns", "a,z"), "no column 'z'"),
        (("fit", "normal.csv", "-o", "m.mevt", "--false-alarms", "often"), "'1/day'"),
        (("fit", "normal.csv", "-o", "m.mevt", "--tail", "fat"), "heldout, exact"),
        *(
            (("fit", "normal.csv", "-o", "m.mevt", *options.split()), cause)
            for options, cause in {
                "--context z": "no column 'z'",
                "--context a,b": "none is left to judge",
                "--context a --tail exact": "heldout",
                "--limit z=..1": "no column 'z'",
                "--limit a=5": "NAME=LOW..HIGH",
                "--limit 1..2": "NAME=LOW..HIGH",
                "--limit a=1...5": "NAME=LOW..HIGH",
                "--limit a=nan..": "NAME=LOW..HIGH",
                "--limit a=1,5..2": "NAME=LOW..HIGH",
                "--limit a=2..-2": "low end above",
                "--limit a=1.. --limit A=..2": "twice",
            }.items()
        ),
        (("scan", "normal.csv", "fault.csv"), "not an edge_mevt model"),
        (("scan", "m.mevt", "m.mevt"), "m.mevt"),
        (("evaluate", "m.mevt", "normal.csv", "--label", "label"), "labels must mark"),
    ],
)
def test_bad_input_is_one_message_and_loses_nothing(
    cli, pump, tmp_path, monkeypatch, arguments, cause
):
    pump()
    monkeypatch.chdir(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    outcome = cli(*arguments)
    assert outcome.code == 2 and cause in outcome.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_limits_take_open_ends_negative_numbers_and_any_name(cli, tmp_path):
    names, model = ["oil = P, bar", "air temp"], tmp_path / "m.mevt"
    limits = ["--limit", "oil = P, bar=-1.5..", "--limit", "AIR TEMP = -2e1..-.5"]
    assert (
        cli("fit", write_log(tmp_path / "a.csv", noise(2000), names), "-o", model, *limits).code
        == 0
    )
    assert load(model).limits == {"oil = P, bar": [-1.5, None], "air temp": [-20, -0.5]}
    for frame, channel in ([-1.6, -1], 0), ([0, -0.4], 1), ([-1.5, -0.5], -1):
        assert load(model).stream().push(frame).channel == channel
    log = write_log(tmp_path / "b.csv", np.array([[0, -1], [0, 0], [0, -1]]), names)
    assert "air temp  past its limit" in cli("scan", model, log).out


@pytest.fixture
def rig_files(cli, tmp_path):
    """A model with a context and a limit, its log, and one with a leak and then a new load."""
    normal, model = write_log(tmp_path / "normal.csv", rig(4000), RIG), tmp_path / "m.mevt"
    options = ["--context", "LOAD", "--limit", "inflow=..500", "--components", 1]
    assert cli("fit", normal, "-o", model, *options).code == 0
    labels = (np.arange(1000) // 100 == 3).astype(int)
    return model, normal, write_log(tmp_path / "trouble.csv", troubled_rig(), RIG, labels)


def scanned_at(frame, cli, model, log):
    """The episode and the row at a frame, and all that the screen and the report say."""
    (found,) = json.loads(cli("scan", model, log, "--json").out)["recordings"]
    (episode,) = (e for e in found["episodes"] if 0 <= frame - e["frame"] < e["frames"])
    scores, report = log.with_name("s.csv"), log.with_name("r.html")
    said = cli("scan", model, log, "-o", scores, "--report", report).out
    return episode, read_rows(scores)[frame], (said, Page(report).text)


def test_a_disagreement_names_both_channels(cli, rig_files):
    model, normal, log = rig_files
    assert cli("fit", normal, "-o", model, "--components", 1).code == 0
    episode, row, texts = scanned_at(350, cli, model, log)
    for named in (episode, row):
        assert {named["channel"], named["partner"]} == {"inflow", "outflow"}
        assert named["reason"] == "out-of-line"
    assert all(f"out of line with {episode['partner']}" in text for text in texts)


def test_a_new_load_is_unfamiliar(cli, rig_files, tmp_path):
    model, _, log = rig_files
    episode, row, texts = scanned_at(850, cli, model, log)
    assert (episode["state"], episode["channel"], episode["reason"]) == ("unfamiliar", None, None)
    assert (row["state"], row["alarm"]) == ("unfamiliar", "0")
    assert all("% unfamiliar" in text for text in texts)
    assert '<path class="unfamiliar" d="M' in (tmp_path / "r.html").read_text()
    assert "Unfamiliar" in cli("evaluate", model, log, "--label", "label").out


def test_like_keeps_context_and_limits_and_shows_the_change(cli, rig_files, tmp_path):
    old, log, _ = rig_files
    refit = ("fit", log, "-o", tmp_path / "new.mevt", "--like", old)
    said = json.loads(cli(*refit, "--json", "--limit", "outflow=0..", "--p", 0.01).out)
    assert said["context"] == ["load"]
    assert load(tmp_path / "new.mevt").limits == {"inflow": [None, 500], "outflow": [0, None]}
    assert said["smallest_faults_before"] == load(old).sensitivity()
    assert said["smallest_faults"] == load(tmp_path / "new.mevt").sensitivity()
    text = cli(*refit, "--context", "", "--limit", "inflow=..").out
    assert "before → after" in text and "Context" not in text and "Limits" not in text


def test_like_a_model_of_format_1_fits_and_asks_for_a_new_export(cli, tmp_path):
    (old,) = (Path(__file__).parents[1] / "model/format-1").glob("mixture-*.mevt")
    names = load(old).channels
    log = write_log(tmp_path / "log.csv", 50 + noise(3000, len(names)), names)
    done = cli("fit", log, "-o", tmp_path / "new.mevt", "--like", old)
    assert done.code == 0 and "export the firmware again" in done.err
    assert load(tmp_path / "new.mevt").drift == load(old).drift != "off"


def test_the_demo_finds_the_dropout_and_the_decline(cli, tmp_path):
    rows = [line.split() for line in cli("demo", "-o", tmp_path / "d.png").out.splitlines()]
    assert ["0:52:00", "8", "min", "sensor-fault", "breathing", "rate"] in rows
    assert {row[0][:2] for row in rows if row[3:4] == ["alarm"] and ":" in row[0]} == {"2:"}
    assert any(row[3:4] == ["alarm"] and row[-3:-1] == ["too", "high"] for row in rows)
    assert (tmp_path / "d.png").stat().st_size > 10_000


def test_real_icu_patients(cli, data, tmp_path):
    icu, model = data / "physionet2009_hypotension", tmp_path / "icu.mevt"
    assert (
        cli(
            "fit", icu / "C1", "--columns", "HR,ABPMean,RESP,SpO2", "--missing", 0, "-o", model
        ).code
        == 0
    )
    (found,) = json.loads(cli("scan", model, icu / "H1/a40439n.csv", "--json").out)["recordings"]
    alarms = [episode for episode in found["episodes"] if episode["state"] == "alarm"]
    assert found["frames"] == 22_143 and sum(e["frames"] for e in alarms) > 6 * 30
    assert all(
        e["seconds"] == pytest.approx(60 * e["frames"], rel=1e-3) and "2008" in e["start"]
        for e in alarms
    )
