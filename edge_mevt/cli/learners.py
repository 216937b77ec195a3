"""`fit-peaks` and `blank`: the models that can learn on the device."""

from dataclasses import replace
from typing import Annotated

import typer

from edge_mevt.cli import common, fit, reading, waveforms
from edge_mevt.cli.common import listed
from edge_mevt.cli.fit import option
from edge_mevt.cli.training import TrainingData, read_training
from edge_mevt.errors import EdgeMevtError
from edge_mevt.estimator import blank_names
from edge_mevt.logs.options import ReadOptions
from edge_mevt.logs.outputs import MODEL, check_outputs
from edge_mevt.model.metadata import Reading
from edge_mevt.model.settings import DEFAULT_LEARN, PeakSettings, Recipe, Settings

SetSize = Annotated[int | None, option("Frames in a set. Default: 10.", "N")]
Subsample = Annotated[str | None, option("Top values of a set: 3 to 10, or auto. Default: 3.", "M")]
Side = Annotated[str | None, option("max (the default), min or both.", "SIDE")]


@reading.reads_logs
def fit_peaks(
    files: common.Files,
    output: fit.Output,
    columns: fit.Columns = None,
    missing: fit.Missing = None,
    hold: fit.Hold = None,
    set_size: SetSize = None,
    subsample: Subsample = None,
    side: Side = None,
    method: Annotated[str | None, option("bayes (the default) or subsample.", "NAME")] = None,
    p: Annotated[float | None, typer.Option("--p", help="Share of normal sets to alarm.")] = None,
    false_alarms: fit.FalseAlarms = None,
    tail: Annotated[str | None, option("heldout (the default) or published.", "NAME")] = None,
    learn: Annotated[
        int | None, option("Sets in all before learning stops. Default: 200.", "N")
    ] = None,
    rate: Annotated[float | None, option("Frames per second. Default: as logged.", "HZ")] = None,
    latch: fit.Latch = False,
    revision: fit.Revision = 1,
    json: common.Json = False,
    waveform: waveforms.Signals = None,
    sample_rate: waveforms.SampleRate = None,
    resample: waveforms.Resample = None,
    fft_size: waveforms.FftSize = None,
    bands: waveforms.Bands = None,
    *,
    options: ReadOptions,
) -> None:
    """Learn a peak detector from normal logs, or from vibration waveforms."""
    from edge_mevt.fitting.peaks import peak_model
    from edge_mevt.logs.folders import log_files

    asked = fit.given(set_size=set_size, subsample=subsample, side=side, method=method)
    asked |= fit.given(p=p, false_alarms=false_alarms, tail=tail, learn=learn, latch=latch)
    settings = PeakSettings(**asked)
    markers, words = fit.markers_and_words(missing or [])
    check_outputs({MODEL: output}, log_files(files))
    options = reading.with_words(options, words)
    raw = waveforms.Asked(listed(waveform), sample_rate, resample, fft_size, bands)
    with common.working("Fitting"):
        data = read_training(
            files, options, listed(columns), raw, rate, settings.set_size, bool(hold)
        )
        settings = data.suit(replace(settings, rate=rate), markers, hold)
        model = peak_model(data.recordings, data.names, settings, data.reading)
    fit.save_and_report(replace(data.finish(model), revision=revision or 0), output, json, data)


def blank(
    channels: Annotated[
        str, typer.Option(metavar="A,B", help="The channels' names, or their count.")
    ],
    output: fit.Output,
    learn: Annotated[int | None, option("Frames to learn from (600), or sets (200).", "N")] = None,
    window: fit.Window = None,
    rank: fit.Rank = None,
    p: fit.P = None,
    false_alarms: fit.FalseAlarms = None,
    rate: Annotated[float | None, option("Frames per second.", "HZ")] = None,
    missing: fit.Missing = None,
    hold: fit.Hold = None,
    latch: fit.Latch = False,
    peaks: Annotated[
        bool, typer.Option("--peaks", help="A peak detector, not a Gaussian.")
    ] = False,
    set_size: SetSize = None,
    subsample: Subsample = None,
    side: Side = None,
    json: common.Json = False,
    sample_rate: Annotated[
        float | None, option("Of raw samples; the channels are then axes.", "HZ")
    ] = None,
    fft_size: waveforms.FftSize = None,
    bands: waveforms.Bands = None,
) -> None:
    """Make a model with no data in it, which learns on the device."""
    from edge_mevt.fitting.blank import blank_model
    from edge_mevt.fitting.blank_peaks import blank_peak_model
    from edge_mevt.fitting.waveforms import blank_features

    check_outputs({MODEL: output})
    names = blank_names(int(channels) if channels.isdecimal() else listed(channels))
    for_peaks = fit.given(set_size=set_size, subsample=subsample, side=side)
    for_gaussian = fit.given(window=window, rank=rank)
    if stray := for_gaussian if peaks else for_peaks:
        flag = next(iter(stray)).replace("_", "-")
        raise EdgeMevtError(f"--{flag} {'does not go with' if peaks else 'needs'} --peaks")
    markers, words = fit.markers_and_words(missing or [])
    asked = fit.given(p=p, false_alarms=false_alarms, rate=rate, latch=latch)
    recipe = Recipe.taken_from(fit.given(sample_rate=sample_rate, fft_size=fft_size, bands=bands))
    features = blank_features(names, recipe) if recipe else None
    data = TrainingData(features.names if features else names, features=features)
    if peaks:
        settings = PeakSettings(**asked, **for_peaks, **fit.given(learn=learn))
        model = blank_peak_model(data.names, data.suit(settings, markers, hold), Reading(words))
    else:
        frames = DEFAULT_LEARN if learn is None else learn
        gaussian = data.suit(Settings(tail="hotelling", **asked, **for_gaussian), markers, hold)
        model = blank_model(data.names, frames, gaussian, Reading(words))
    fit.save_and_report(data.finish(model), output, json)
