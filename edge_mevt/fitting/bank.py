"""Setting every test of the bank from what it sees of held-out data."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import repeat
from typing import NamedTuple

import numpy as np

from edge_mevt.arrays import Floats, Mask, Records
from edge_mevt.fitting.preparation import Prepared
from edge_mevt.fitting.probes import mixture_body, probe
from edge_mevt.fitting.rehearsal import Models, Rehearsal
from edge_mevt.model.abi import FLOAT_MAX, ROLE
from edge_mevt.model.bank import FAST, INSTANT, SLOW, SPANS, Bank, Signals
from edge_mevt.model.bounds import is_unsettled, open_bounds, with_role
from edge_mevt.model.model import Model
from edge_mevt.model.settings import Settings
from edge_mevt.stats.margins import Margins, Tail
from edge_mevt.stats.mixture import Mixture

_SAMPLE = 50_000  # frames that set the predictors, the clips and the spans
_CLIP, _CLIP_SHARE = 2.5, 0.01  # averages take in nothing past this many times that quantile
_MEMORIES = 5  # an average gains only over several times the span that its signal remembers
_FINEST = 0.1  # σ: the least change of a residual or the joint signal that means anything
_LEVEL_WEIGHT = 1.6  # of a level's fast average: most real faults end in a lasting shift
_UNSETTLED_WEIGHT = 0.6  # the past of a channel that wanders says less of its future
_QUIET_WEIGHT = 1.3  # of a step's slow average, going down: it cannot pass its limit by much
_SIDES, _ABOVE = np.array([-1, 1])[:, None, None], 1


class FittedBank(NamedTuple):
    """Probes of it."""

    final: Model
    held_out: Models  # with the mixture and the limits of the other parts
    unforgiving: Models  # the same, but with no episode absorbed


def fit_bank(
    data: Prepared, mixture: Mixture, rehearsal: Rehearsal, settings: Settings, has_steps: bool
) -> FittedBank:
    n, context = data.y.shape[1], with_role(data.bounds, "CONTEXT")
    has_context = bool(context.any())
    bounds, finest = _context_only(data.bounds), _finest(data, mixture, has_context)
    least_familiar = _least_familiar(mixture, context, rehearsal)

    def probe_of(density: Mixture, bank: Bank) -> Model:
        return probe(
            n, mixture_body(density), bounds, _under(bank, density, context, least_familiar)
        )

    def probes(mixtures: Iterable[Mixture], banks: Iterable[Bank]) -> Models:
        return list(map(probe_of, mixtures, banks))

    def rehearse(mixtures: Sequence[Mixture]) -> tuple[Bank, Floats, Floats]:
        """The bank without its tests, their weights, and their peaks in each block."""
        traces = rehearsal.traces(probes(mixtures, repeat(Bank.idle(n))), stride)
        sample = [values[:, INSTANT] for _, values in traces]
        bank = _with_signals(Bank.idle(n), sample, finest, has_context, rehearsal.longest_span)
        peaks = _block_peaks(rehearsal, probes(mixtures, repeat(bank)), bank.signals["start"])
        weights = _weights(context, settings.window, has_steps) * (~np.isnan(peaks)).any(axis=0)
        return bank, weights, np.fmax(peaks, 0) + finest / np.sqrt(SPANS)[:, None]

    mixtures, part, stride = rehearsal.mixtures, rehearsal.part_of_block, 1 + len(data.y) // _SAMPLE
    expected = data.usable.sum() / settings.window * settings.rough_p
    tail = Tail.of(len(part), expected, light=SPANS[:, None] > 1)
    bank, weights, peaks = rehearse(mixtures)
    # A mixture that never saw an episode spreads it over every residual. The final one will not.
    _, surprised = tail.held_out(peaks, part)
    if (foreign := surprised[:, _ABOVE, INSTANT, Signals.of(n).joint]).any():
        mixtures = [mixture if new else own for own, new in zip(mixtures, foreign, strict=True)]
        bank, weights, peaks = rehearse(mixtures)
    final, by_part, absorbed = tail.cross_fitted(peaks, part)
    forgiving = [Margins(*np.where(absorbed, final, own)) for own in by_part]
    trust = np.r_[np.tile(np.where(is_unsettled(data.bounds), _UNSETTLED_WEIGHT, 1), 3), 1]
    return FittedBank(
        probe_of(mixture, _with_tests(bank, final, weights * trust)),
        probes(mixtures, (_with_tests(bank, own, weights) for own in forgiving)),
        probes(rehearsal.mixtures, (_with_tests(bank, own, weights) for own in by_part)),
    )


def _under(bank: Bank, mixture: Mixture, context: Mask, least_familiar: float) -> Bank:
    """With the parts that depend on the mixture."""
    spreads = 2 / np.sqrt(mixture.precisions.diagonal(axis1=1, axis2=2).T)  # W'W is P / 2
    if not context.any():
        return replace(bank, spreads=spreads)
    marginal = mixture.marginal(context)
    # Scores count from here, so that the context's is never above the whole mixture's.
    origin = (marginal.costs - mixture.costs).max() + mixture.least_score
    body, level = mixture_body(marginal, origin), least_familiar - origin
    return replace(bank, spreads=spreads, context=body, unfamiliar_level=level)


def _context_only(bounds: Records) -> Records:
    """A probe is given y after its baselines, and no bound may add to its score."""
    context, bare = with_role(bounds, "CONTEXT"), open_bounds(len(bounds))
    bare["role"][context] = ROLE["ROLE_CONTEXT"]
    bare["low"][context], bare["high"][context] = bounds["low"][context], bounds["high"][context]
    return bare


def _least_familiar(mixture: Mixture, context: Mask, rehearsal: Rehearsal) -> float:
    """-ln density of an operating point that is e times less likely than any in the logs."""
    if not context.any():
        return 0
    points = rehearsal.filled[rehearsal.usable][:, context].astype(float)
    return float(mixture.marginal(context).score(points).max() + 1)


def _finest(data: Prepared, mixture: Mixture, has_context: bool) -> Floats:
    """By signal, the least change that a limit may rest on."""
    signals = Signals.of(len(data.floor))
    finest = np.full(len(signals), _FINEST)
    finest[signals.level] = np.maximum(np.sqrt(data.floor) / 2, data.rounding)
    blur = data.rounding * np.sqrt(mixture.precisions.diagonal(axis1=1, axis2=2).max(axis=0))
    finest[signals.residual] = np.maximum(blur, _FINEST)
    finest[signals.joint] = max(blur.max(), _FINEST)
    finest[signals.step] = finest[signals.residual if has_context else signals.level]
    return finest


def _weights(context: Mask, window: int, has_steps: bool) -> Floats:
    """By side, span and signal: 0 for a test that is off."""
    signals = Signals.of(len(context))
    weights = np.ones((2, len(SPANS), len(signals)))
    weights[:, FAST, signals.level] = _LEVEL_WEIGHT
    weights[0, :, signals.joint] = 0
    weights[0, SLOW, signals.step] = _QUIET_WEIGHT
    weights[..., signals.level] *= not context.any()  # a level that the context explains is normal
    weights[..., signals.residual] *= ~context
    weights[..., signals.step] *= ~context & has_steps
    if window == 1:  # each frame stands alone
        weights[:, FAST:] = weights[..., signals.step] = 0
    return weights


def _with_signals(
    bank: Bank, sample: list[Floats], finest: Floats, has_context: bool, longest_span: int
) -> Bank:
    """With its predictors, and the spans, starts and clips of its averages."""
    at, predictors, signals = (
        Signals.of(len(bank.predictors)),
        bank.predictors.copy(),
        bank.signals.copy(),
    )
    breaks = np.full((2, len(at)), np.nan)
    values = np.concatenate([part for piece in sample for part in (breaks, piece)]).astype(float).T
    for j, x in enumerate(values[at.residual if has_context else at.level]):
        lags = np.column_stack([x[1:-1], x[:-2], np.ones(len(x) - 2)])
        known = ~np.isnan(lags.sum(axis=1) + x[2:])
        coefficients = np.linalg.lstsq(lags[known], x[2:][known], rcond=1e-6)[0]
        predictors[j] = tuple(coefficients)
        values[at.step][j, 2:] = np.abs(x[2:] - lags @ coefficients)
    for signal, x, least in zip(signals, values, finest, strict=True):
        if len(x := x[np.abs(x) < FLOAT_MAX]):
            low, median, high = np.quantile(x, [_CLIP_SHARE, 0.5, 1 - _CLIP_SHARE])
            low, high = median + _CLIP * np.array([low - least - median, high + least - median])
            x = x.clip(low, high)
            memory = 2 * x.var() * len(x) / ((np.diff(x) ** 2).sum() or 1)  # 1 / (1 - correlation)
            signal["slow_rate"] = 1 / np.clip(_MEMORIES * memory, SPANS[SLOW], longest_span)
            signal["start"], signal["clip_low"], signal["clip_high"] = x.mean(), low, high
    return replace(bank, signals=signals, predictors=predictors)


def _block_peaks(rehearsal: Rehearsal, models: Models, usual: Floats) -> Floats:
    """By block, side, span and signal, the furthest from the usual value; NaN if never seen."""
    peaks = np.full((len(rehearsal.part_of_block), 2, len(SPANS), len(usual)), np.nan)
    for piece, values in rehearsal.traces(models):
        own = rehearsal.block[piece.start : piece.stop]
        starts = np.flatnonzero(np.diff(own, prepend=-1))
        ends = np.stack(
            [np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)], axis=1
        )
        peaks[own[starts]] = np.fmax(peaks[own[starts]], _SIDES * (ends - usual))
    return peaks


def _with_tests(bank: Bank, margins: Margins, weights: Floats) -> Bank:
    tests, signals = bank.tests.copy(), bank.signals.copy()
    tests["low"], tests["high"] = signals["start"] + _SIDES * margins.threshold
    tests["low_gain"], tests["high_gain"] = weights / (margins.limit - margins.threshold)
    signals["tether_low"], signals["tether_high"] = (signals["start"] + _SIDES * margins.limit)[
        :, SLOW
    ]
    return replace(bank, tests=tests, signals=signals)
