import csv
import json
from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest

from edge_mevt import NoveltyDetector, load
from tests.support import noise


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
        x, labels = noise(1000, seed=1) / 2, np.zeros(1000, int)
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
    assert scanned.out.splitlines()[2].split()[:5] == ["500", "29", "s", "alarm", "b"]
    rows = read_rows(tmp_path / "scores.csv")
    assert [np.float32(row["novelty"]) for row in rows] == load(model).scan(x).novelty.tolist()
    assert [rows[500][key] for key in ("state", "alarm", "degraded", "channel")] == [
        "alarm",
        "1",
        "0",
        "b",
    ]
    (episode,) = json.loads(cli("scan", model, log, "--json").out)["recordings"][0]["episodes"]
    assert (episode["frame"], episode["frames"], episode["channel"]) == (500, 29, "b")
    assert json.loads(cli("info", model, "--json").out)["rate"] == 1


def test_evaluate_agrees_with_a_count_on_paper(cli, pump, tmp_path):
    model, log, *_ = pump()
    result = json.loads(
        cli("evaluate", model, log, "--label", "label", "--json", "-o", tmp_path / "c.png").out
    )
    assert [
        result[key] for key in ("events", "detected", "median_delay_seconds", "false_alarms")
    ] == [2, 1, 5, 0]
    assert result["f1"] == pytest.approx(2 * 20 / (29 + 35))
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


def test_the_demo_finds_the_dropout_and_the_decline(cli, tmp_path):
    rows = [line.split() for line in cli("demo", "-o", tmp_path / "d.png").out.splitlines()]
    assert ["0:52:00", "8", "min", "sensor-fault", "breathing", "rate"] in rows
    assert {row[0][:2] for row in rows if row[3:4] == ["alarm"] and ":" in row[0]} == {"2:"}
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
    assert found["frames"] == 22_143 and len(alarms) > 5
    assert all(
        e["seconds"] == pytest.approx(60 * e["frames"], rel=1e-3) and "2008" in e["start"]
        for e in alarms
    )
