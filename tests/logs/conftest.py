from typing import NamedTuple

import numpy as np
import pytest

from edge_mevt.logs.corpus import Corpus, read_corpus
from edge_mevt.logs.reader import ReadOptions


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
