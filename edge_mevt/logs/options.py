"""What a user, or a model, can tell the reader."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """For what a file does not make plain by itself."""

    separator: str | None = None
    decimal: str | None = None
    time: str | None = None
    by: str | None = None  # the column that names each row's recording
    missing_words: Sequence[str] = ()
    absent: Sequence[str] = ()  # channels that a file may lack
    time_unit: str | None = None  # of a time column of plain numbers
    series: str | None = None  # the column that names each row's sensor
    period: float | None = None  # between the frames that are made of a long table
    axes: Sequence[str] = ()  # the channels, if each line is a block of frames
    sheet: str | None = None
    channels: Sequence[str] = ()  # those that will be asked for, if they are known
    usual_time: str | None = None  # as `time`, `by` and `series`, for files that have the column
    usual_by: str | None = None
    usual_series: str | None = None
    are_samples: bool = False  # the rows are a waveform's
    sample_rate: float | None = None  # of a waveform, whatever its file says
    usual_rate: float | None = None  # the same, for files that do not say
    needed_rate: float | None = None  # to which a faster one is resampled
