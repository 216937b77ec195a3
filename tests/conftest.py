import os
import shutil
from pathlib import Path
from typing import NamedTuple

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the tests already run one to a core

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from edge_mevt.cli.main import main
from edge_mevt.logs import text
from edge_mevt.logs.corpus import Corpus, read_corpus
from edge_mevt.logs.options import ReadOptions

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def lacking(reason):
    (pytest.fail if os.environ.get("EDGE_MEVT_NO_SKIP") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets; see docs/accuracy.md."""
    folder = os.environ.get("EDGE_MEVT_DATA")
    if not (folder and Path(folder).is_dir()):
        lacking("EDGE_MEVT_DATA does not name the folder of public data sets")
    return Path(folder)


@pytest.fixture(scope="session")
def need():
    """Call it with the programs that a test runs."""

    def check(*programs):
        for program in programs:
            if not shutil.which(program):
                lacking(f"{program} is not installed")

    return check


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Runs edge-mevt in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Outcome(stopped.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(text, "BLOCK", 2000)


class Read(NamedTuple):
    corpus: Corpus
    names: list
    frames: np.ndarray
    lines: list
    notes: str


@pytest.fixture
def read(tmp_path):
    """Reads a path, or text or bytes as the file log.csv."""

    def run(content, columns=None, **options):
        path = content
        if isinstance(content, str | bytes):
            path = tmp_path / "log.csv"
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        corpus = read_corpus([path], columns, ReadOptions(**options), keep_sparse=False)
        frames = np.concatenate([recording.frames for recording in corpus.recordings])
        lines = [line for recording in corpus.recordings for line in recording.lines.tolist()]
        return Read(corpus, corpus.names, frames, lines, "\n".join(corpus.notes))

    return run


@pytest.fixture
def broker(need, tmp_path):
    from tests.references.plant import MOSQUITTO, Mosquitto

    need(MOSQUITTO)
    with Mosquitto(tmp_path) as running:
        yield running
