"""Tables whose rows are not frames in order: the newest may come first, or lie sideways."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from edge_mevt.errors import EdgeMevtError
from edge_mevt.logs.columns import CHANNEL, with_role
from edge_mevt.logs.gaps import runs_backwards
from edge_mevt.logs.notes import Notes
from edge_mevt.logs.source import Source
from edge_mevt.logs.survey import Survey
from edge_mevt.text import plural
from firmware_bridge.text.bare import WIDE


def oldest_first(survey: Survey, notes: Notes) -> Source | None:
    """None unless time runs backwards."""
    if not runs_backwards(survey.steps(survey.group)):
        return None
    notes.add("turned the rows round, since the newest comes first")
    return replace(survey.source, blocks=_reversed(survey.blocks()))


def _reversed(blocks: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    with TemporaryDirectory() as folder:
        files = []
        for number, block in enumerate(blocks):
            files.append(Path(folder, str(number)))
            block.reverse().write_parquet(files[-1], compression="lz4")
        yield from map(pl.read_parquet, reversed(files))


def refuse_sideways(survey: Survey) -> None:
    """More columns of readings than a model can have, and nothing to name them."""
    columns = with_role(survey.columns, CHANNEL)
    if survey.has_header or len(columns) <= WIDE:
        return
    cells = survey.sample.select(pl.col(c.key for c in columns).cast(pl.Float64, strict=False))
    values, remedy = (
        np.nan_to_num(cells.to_numpy()),
        "give --axes, such as --axes 1 or --axes x,y,z",
    )
    if values.mean(axis=1).std() > values.std(axis=1).mean():  # rows differ as channels do
        remedy += "; if it is a channel, save the file transposed"
    raise EdgeMevtError(
        f"{survey.path} has {len(columns)} columns but {plural(len(values), 'row')} and no header: "
        f"if each line is a block of frames, {remedy}; or else choose channels with --columns"
    )
