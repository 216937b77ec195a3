"""From what a caller passes to a plain array of frames."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from edge_mevt.arrays import Floats
from edge_mevt.errors import EdgeMevtError
from edge_mevt.text import positions


def column_names(data: Any) -> list[str] | None:
    """A DataFrame's column names, unless they are only positions."""
    columns = list(getattr(data, "columns", ()))
    return columns if columns and all(isinstance(name, str) for name in columns) else None


def as_frames(data: Any, names: Sequence[str] | None = None) -> Floats:
    """A frame to a row, with NaN for what is missing. A DataFrame's columns go by `names`."""
    if names and (present := column_names(data)):
        data = data[[present[i] for i in positions(names, present, "the data")]]
    if hasattr(data, "iloc"):  # numpy cannot convert pandas' own missing value
        _refuse_non_numbers(data)
        data = data.to_numpy(dtype=float, na_value=np.nan)
    elif np.ma.isMaskedArray(data):
        data = np.ma.filled(data.astype(float), np.nan)
    if hasattr(data, "toarray"):
        raise EdgeMevtError("sparse input is not supported: in a frame, 0 is a reading")
    try:
        frames = np.asarray(data)
        if frames.dtype.kind in "cmM":
            raise ValueError(
                f"{'Complex' if frames.dtype.kind == 'c' else 'Time'} data not supported"
            )
        frames = frames if frames.dtype.kind == "f" else frames.astype(float)
    except ValueError as error:
        raise EdgeMevtError(f"frames must be a table of real numbers: {error}") from None
    # Some of these messages have the words that scikit-learn's conventions ask for.
    if frames.ndim != 2:
        raise EdgeMevtError(
            f"frames must be 2-D, with a row per frame and a column per channel, not of shape "
            f"{frames.shape}. Reshape your data: x[:, None] is one channel, x[None] one frame"
        )
    if frames.shape[1] == 0:
        raise EdgeMevtError(
            f"0 feature(s) (shape={frames.shape}) while a minimum of 1 is required."
        )
    return frames


def _refuse_non_numbers(table: Any) -> None:
    kinds = table.dtypes.items() if table.ndim == 2 else ()
    if others := [str(name) for name, kind in kinds if kind.kind not in "biuf"]:
        raise EdgeMevtError(f"these columns do not hold numbers: {', '.join(others)}")
