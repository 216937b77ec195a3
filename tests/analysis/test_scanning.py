import gzip
import json

import numpy as np
import polars as pl
import pytest

from edge_mevt.logs.corpus import read_corpus
from edge_mevt.logs.options import ReadOptions

ROWS = 1500


@pytest.fixture
def clean():
    readings = np.random.default_rng(1).normal([70, 1500], [5, 90], (ROWS, 2)).round(2)
    times = np.datetime64("2024-03-01T23:50:00") + np.arange(ROWS)
    return pl.DataFrame({"time": times.astype(str), "hr": readings[:, 0], "=1+1": readings[:, 1]})


@pytest.fixture
def scan(cli, clean, tmp_path):
    """Scores a table, text or bytes with a model of the clean log."""
    model, log, scores = tmp_path / "model", tmp_path / "log", tmp_path / "scores.csv"
    clean.write_csv(log)
    assert cli("fit", log, "-o", model, "--components", 1).code == 0

    def run(content, *options):
        content = content.write_csv() if isinstance(content, pl.DataFrame) else content
        log.write_bytes(content.encode() if isinstance(content, str) else content)
        outcome = cli("scan", model, log, "-o", scores, *options)
        assert outcome.code == 0, outcome.err
        return pl.read_csv(scores, infer_schema=False), outcome.err

    return run


def test_resavings_give_identical_scores(scan, clean, tmp_path, small_blocks):
    text = clean.write_csv()
    clean.with_columns(pl.col("time").str.to_datetime()).write_parquet(tmp_path / "parquet")
    resavings = {
        "European": clean.write_csv(separator=";", decimal_comma=True).encode("cp1252"),
        "Unicode text": clean.write_csv(separator="\t", line_terminator="\r\n").encode("utf-16"),
        "quoted": clean.write_csv(quote_style="always", include_bom=True),
        "reordered": clean.select("=1+1", pl.col("hr").alias(" HR "), "time"),
        "indexed": clean.with_row_index(""),
        "headerless": clean.write_csv(include_header=False),
        "titled": "Ward 3\n\n" + text + "\nTotal,1,2\n",
        "gzip": gzip.compress(text.encode()),
        "Parquet": (tmp_path / "parquet").read_bytes(),
    }
    expected = scan(text)[0].drop("time")
    assert len(expected) == ROWS
    for name, content in resavings.items():
        assert scan(content)[0].drop("time").equals(expected), name


def test_formulas_stay_text(scan, clean):
    clean[100, "=1+1"] = 2300
    scores, _ = scan(clean.with_columns(bed=pl.lit("@SUM(A1)")), "--by", "bed")
    assert (
        ",".join(scores.columns)
        == "recording,time,novelty,p,state,alarm,degraded,channel,reason,partner"
    )
    assert scores.select("recording", "alarm", "channel").row(100) == ("'@SUM(A1)", "1", "'=1+1")


def test_a_gap_restarts_the_window(scan, clean, small_blocks):
    scores, notes = scan(pl.concat([clean[:200], clean[900:]]))
    assert scores[200:].equals(scan(clean[900:])[0])
    assert "after 1 gap" in notes


@pytest.mark.parametrize(("lost", "gaps"), [(29, []), (30, [200])])
def test_fit_and_scan_see_the_same_gaps(scan, clean, tmp_path, small_blocks, lost, gaps):
    scores, _ = scan(pl.concat([clean[:200], clean[200 + lost :]]))
    (logged,) = read_corpus([tmp_path / "log"], None, ReadOptions(), False).recordings
    assert logged.gaps(30) == gaps
    assert (scores[200, "state"] == "warming") == bool(gaps)


def test_a_broken_clock_changes_no_score(scan, clean):
    scores, notes = scan(clean.with_columns(time=pl.lit("45/25/2165 45:85:85")))
    assert scores.drop("time").equals(scan(clean)[0].drop("time"))
    assert "make no sense" in notes


def test_interleaved_recordings_are_scored_apart(scan, clean, small_blocks):
    other = clean.with_columns(pl.col("hr").reverse())
    both = [clean.with_columns(patient=pl.lit("07")), other.with_columns(patient=pl.lit("08"))]
    scores, _ = scan(pl.concat(both).sort("time", maintain_order=True))
    assert scores.filter(recording="08").drop("recording").equals(scan(other)[0])


def test_a_sparse_channel_is_held_only_on_request(cli, clean, tmp_path):
    log, model, scores = tmp_path / "log.csv", tmp_path / "model", tmp_path / "scores.csv"
    clean.with_columns(pl.when(pl.row_index() % 12 == 0).then(pl.col("=1+1"))).write_csv(log)
    fit = ["fit", log, "-o", model, "--components", 1]
    assert "--hold" in json.loads(cli(*fit, "--json").out)["left_out"]["=1+1"]
    assert json.loads(cli(*fit, "--json", "--hold", 12).out)["left_out"] == {"time": "time"}
    assert cli("scan", model, log, "-o", scores).code == 0
    assert pl.read_csv(scores)["degraded"].sum() == 0
