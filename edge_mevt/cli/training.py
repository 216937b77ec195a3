"""What a command that fits has read: tables of readings, or waveforms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from edge_mevt.cli.common import listed
from edge_mevt.cli.reading import remembered
from edge_mevt.cli.waveforms import Asked
from edge_mevt.errors import EdgeMevtError
from edge_mevt.fitting.training import Recording
from edge_mevt.logs.options import ReadOptions
from edge_mevt.model.metadata import Reading
from edge_mevt.model.model import Model
from edge_mevt.model.settings import PeakSettings, Settings
from edge_mevt.text import positions

if TYPE_CHECKING:
    from edge_mevt.fitting.waveforms import Features

_FAST = 100  # Hz: few readings come as often, and few waveforms less
_Settings = TypeVar("_Settings", Settings, PeakSettings)


@dataclass(frozen=True, eq=False)
class TrainingData:
    names: Sequence[str]
    recordings: Sequence[Recording] = ()
    rate: float | None = None
    reading: Reading = field(default_factory=Reading)
    features: "Features | None" = None
    notes: Mapping[str, Sequence[Path]] = field(default_factory=dict)
    left_out: Mapping[str, str] = field(default_factory=dict)

    def suit(self, settings: _Settings, markers: list[str], hold: list[str] | None) -> _Settings:
        gaps = gap_settings(markers, hold, self.names)
        settings = replace(settings, rate=self.rate or settings.rate, **gaps)
        return self.features.suit(settings) if self.features else settings

    def finish(self, model: Model) -> Model:
        return self.features.attach(model) if self.features else model


def read_training(
    files: Sequence[Path],
    options: ReadOptions,
    columns: Sequence[str],
    raw: Asked,
    rate: float | None,
    span: int,
    keep_sparse: bool,
    like: Model | None = None,
) -> TrainingData:
    from edge_mevt.logs.corpus import read_corpus
    from edge_mevt.logs.folders import are_waveforms

    if like.front_end if like else raw or are_waveforms(files):
        if rate:
            raise EdgeMevtError("a waveform takes --sample-rate, not --rate")
        features = replace(raw, signals=raw.signals or columns).features(files, options, like)
        reading = remembered(options)
        return TrainingData(features.names, features.recordings, None, reading, features, raw.notes)
    if raw:
        raise EdgeMevtError("the old model was not fitted on waveforms")
    corpus = read_corpus(files, columns or (like.names if like else None), options, keep_sparse)
    if rate is None and (rate := corpus.rate()) and rate >= _FAST:
        advice = f"at {rate:g} Hz, its rows may be raw vibration: if so, give --sample-rate"
        corpus.notes[advice] = list(dict.fromkeys(one.path for one in corpus.recordings))
    return TrainingData(
        corpus.names,
        [Recording(one.frames, one.gaps(span), one.where) for one in corpus.recordings],
        rate,
        remembered(options, corpus.period),
        notes=corpus.notes,
        left_out=corpus.left_out,
    )


def gap_settings(
    markers: list[str], hold: list[str] | None, names: Sequence[str]
) -> dict[str, Any]:
    holds = [item for text in hold or () for item in listed(text)]
    missing, held = (
        _by_channel("--missing", markers, names, float),
        _by_channel("--hold", holds, names, int),
    )
    return {name: value for name, value in {"missing": missing, "hold": held}.items() if value}


def _by_channel(flag: str, items: list[str], names: Sequence[str], kind: type) -> dict[str, Any]:
    """From VALUE and NAME=VALUE items to a mapping."""
    pairs = [item.rpartition("=")[::2] for item in items]
    if len(dict(pairs)) < len(pairs):
        raise EdgeMevtError(f"{flag} takes one number per channel, not {', '.join(items)}")
    values: dict[str, Any] = {}
    for name, value in sorted(pairs):  # the one for all channels comes first
        chosen = [names[positions([name.strip()], names, "the model")[0]]] if name else names
        try:
            values |= dict.fromkeys(chosen, kind(value))
        except ValueError:
            raise EdgeMevtError(f"{flag} needs a number, not {value!r}") from None
    return values
