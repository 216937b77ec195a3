"""What the commands that take raw samples share."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edge_mevt.errors import EdgeMevtError
from edge_mevt.logs.options import ReadOptions
from edge_mevt.model.model import Model
from edge_mevt.model.settings import Recipe

if TYPE_CHECKING:
    from edge_mevt.fitting.waveforms import Features


def _option(help: str, metavar: str, **limits: Any) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="Waveforms", **limits)


Signals = Annotated[str | None, _option("The signals to take as axes. Default: all.", "A,B")]
SampleRate = Annotated[float | None, _option("If the file does not say.", "HZ", min=1e-9)]
Resample = Annotated[float | None, _option("The device's sample rate, if lower.", "HZ", min=1e-9)]
FftSize = Annotated[int | None, _option("Samples in each spectrum. Default: chosen.", "N")]
Bands = Annotated[int | None, _option("Bands of each axis. Default: chosen.", "N")]
Fresh = Annotated[
    bool,
    typer.Option(
        "--fresh", help="Scan even a short clip from a fresh state.", rich_help_panel="Waveforms"
    ),
]


@dataclass(frozen=True)
class Asked:
    """The options above, as a command that fits was given them."""

    signals: Sequence[str]
    sample_rate: float | None
    resample: float | None
    fft_size: int | None
    bands: int | None
    notes: dict[str, list[Path]] = field(default_factory=lambda: defaultdict(list))

    def __bool__(self) -> bool:
        return any(value not in (None, [], {}) for value in vars(self).values())

    def features(
        self, files: Sequence[Path], options: ReadOptions, like: Model | None = None
    ) -> "Features":
        """Every file must have the first one's axes, and is resampled to its rate."""
        from edge_mevt.fitting.waveforms import Take, features_of
        from edge_mevt.logs.folders import open_logs
        from edge_mevt.logs.waveform import Waveform

        if like and (self.resample or self.fft_size or self.bands):
            raise EdgeMevtError("--like keeps the old model's sample rate, FFT and bands")
        Recipe(self.resample or 1, self.fft_size, self.bands)  # before the files are read
        options = replace(
            options, channels=self.signals or options.channels, sample_rate=self.sample_rate
        )
        options = replace(options, needed_rate=self.resample or options.needed_rate)

        def opened(path: Path) -> Waveform:
            return Waveform(path, options)  # as the first file has left them

        takes = []
        for waveform in open_logs(files, opened, self._note):
            options = replace(options, channels=waveform.axes, needed_rate=waveform.sample_rate)
            recordings = defaultdict(list)
            for run in waveform.runs():
                recordings[run.recording].append(run)
            takes += [Take(runs, waveform.path.name) for runs in recordings.values()]
            for note in waveform.notes:
                self._note(waveform.path, note)
        if not takes:
            raise EdgeMevtError(f"{files[0]} holds less than one FFT")
        recipe = Recipe(waveform.sample_rate, self.fft_size, self.bands)
        return features_of(takes, waveform.axes, recipe, like)

    def _note(self, path: Path, note: str) -> None:
        self.notes[note].append(path)
