"""`fit-peaks` and `blank`: the models that can learn on the device."""

from dataclasses import replace
from typing import Annotated, Any

import typer

from edge_mevt.cli import common, fit, reading
from edge_mevt.cli.common import listed
from edge_mevt.cli.fit import option
from edge_mevt.errors import EdgeMevtError
from edge_mevt.estimator import blank_names
from edge_mevt.logs.options import ReadOptions
from edge_mevt.logs.outputs import MODEL, check_outputs
from edge_mevt.model.metadata import Reading
from edge_mevt.model.settings import DEFAULT_LEARN, PeakSettings, Settings

SetSize = Annotated[int | None, option("Frames in a set. Default: 10.", "N")]
Subsample = Annotated[str | None, option("Top values of a set: 3 to 10, or auto. Default: 3.", "M")]
Side = Annotated[str | None, option("max (the default), min or both.", "SIDE")]


def _waveform_option(help: str, metavar: str) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="Waveforms")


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
    json: common.Json = False,
    waveform: common.Waveform = None,
    sample_rate: common.SampleRate = None,
    resample: Annotated[
        float | None, _waveform_option("The device's sample rate, if lower.", "HZ")
    ] = None,
    bands: Annotated[
        int | None, _waveform_option("Bands of equal width. Default: 16.", "N")
    ] = None,
    fft_size: Annotated[
        int | None, _waveform_option("Samples in each spectrum. Default: 256.", "N")
    ] = None,
    *,
    options: ReadOptions,
) -> None:
    """Learn a peak detector from normal logs, or from vibration waveforms."""
    from edge_mevt.fitting.peaks import peak_model
    from edge_mevt.logs.bands import Recipe
    from edge_mevt.logs.corpus import read_corpus
    from edge_mevt.logs.folders import are_waveforms, log_files
    from edge_mevt.logs.waveform import as_bands, read_waveform

    asked = fit.given(set_size=set_size, subsample=subsample, side=side, method=method)
    asked |= fit.given(p=p, false_alarms=false_alarms, tail=tail, learn=learn, latch=latch)
    settings = PeakSettings(**asked)
    markers, words = fit.markers_and_words(missing or [])
    paths, recipe = log_files(files), None
    check_outputs({MODEL: output}, paths)
    options = reading.with_words(options, words)
    kept = reading.remembered(options)
    spectrum = fit.given(sample_rate=resample, size=fft_size, bands=bands)
    if waveform or sample_rate or spectrum or are_waveforms(files):
        if columns or rate:
            raise EdgeMevtError(
                "a waveform takes --waveform and --sample-rate, not --columns or --rate"
            )
        if resample is None:
            first = next((path for path in paths if are_waveforms([path])), paths[0])
            spectrum["sample_rate"] = read_waveform(first, waveform, sample_rate, options)[1]
        recipe = Recipe(**spectrum)
        kept = replace(kept, bands=recipe, waveform=waveform)
        options = as_bands(options, recipe, waveform, sample_rate)
    with common.working("Fitting"):
        corpus = read_corpus(
            files, recipe.names if recipe else listed(columns), options, keep_sparse=bool(hold)
        )
        settings = replace(
            settings,
            rate=corpus.rate() if rate is None else rate,
            **fit.gap_settings(markers, hold, corpus.names),
        )
        recordings = fit.recordings_of(corpus, settings.set_size)
        model = peak_model(recordings, corpus.names, settings, replace(kept, period=corpus.period))
    fit.save_and_report(model, output, json, corpus)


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
) -> None:
    """Make a model with no data in it, which learns on the device."""
    from edge_mevt.fitting.blank import blank_model
    from edge_mevt.fitting.blank_peaks import blank_peak_model

    check_outputs({MODEL: output})
    names = blank_names(int(channels) if channels.isdecimal() else listed(channels))
    for_peaks = fit.given(set_size=set_size, subsample=subsample, side=side)
    for_gaussian = fit.given(window=window, rank=rank)
    if stray := for_gaussian if peaks else for_peaks:
        flag = next(iter(stray)).replace("_", "-")
        raise EdgeMevtError(f"--{flag} {'does not go with' if peaks else 'needs'} --peaks")
    markers, words = fit.markers_and_words(missing or [])
    asked = fit.given(p=p, false_alarms=false_alarms, rate=rate, latch=latch)
    asked |= fit.gap_settings(markers, hold, names)
    if peaks:
        settings = PeakSettings(**asked, **for_peaks, **fit.given(learn=learn))
        model = blank_peak_model(names, settings, Reading(words))
    else:
        frames = DEFAULT_LEARN if learn is None else learn
        gaussian = Settings(tail="hotelling", **asked, **for_gaussian)
        model = blank_model(names, frames, gaussian, Reading(words))
    fit.save_and_report(model, output, json)
