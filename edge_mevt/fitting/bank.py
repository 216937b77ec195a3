"""Setting every test of the bank from what it sees of held-out data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from edge_mevt.arrays import Floats, Ints, Mask, Records
from edge_mevt.fitting.density import Density
from edge_mevt.fitting.preparation import Prepared
from edge_mevt.fitting.probes import mixture_body, probe
from edge_mevt.fitting.rehearsal import Models, Rehearsal
from edge_mevt.model.abi import FLOAT_MAX, ROLE
from edge_mevt.model.bank import FAST, INSTANT, SLOW, SPANS, Bank, Signals
from edge_mevt.model.bounds import open_bounds, with_role
from edge_mevt.model.model import Model
from edge_mevt.model.settings import Settings
from edge_mevt.stats.margins import Margins, margins
from edge_mevt.stats.mixture import Mixture

_SAMPLE = 50_000  # frames that set the predictors and the clips
_CLIP, _CLIP_SHARE = (
    2.5,
    0.01,
)  # averages take in nothing further than this many times that quantile
_BLOCKS = 32
_FINEST = 0.1  # change of a residual, in σ, or of the joint score that means anything
_LASTING_LEVEL = 2**0.5  # gain of a level's averages: most real faults end in a lasting shift
_SURPRISE = 4  # the excess, under the other folds' limit, that marks an episode of its own
_ABSORBED = 0.5  # and the excess that it is left with
_SIDES = np.array([-1, 1])[:, None, None]


@dataclass(frozen=True, eq=False)
class FittedBank:
    bank: Bank
    whole: Model  # a probe of the final mixture and bank
    held_out: Models  # with the mixture and the limits of the other folds
    unforgiving: Models  # the same, before episodes of their own were absorbed


def fit_bank(
    data: Prepared, density: Density, rehearsal: Rehearsal, settings: Settings
) -> FittedBank:
    n, context = data.y.shape[1], with_role(data.bounds, "CONTEXT")
    bounds, unfamiliar_level = (
        _context_only(data.bounds),
        _unfamiliar_level(density.mixture, context, rehearsal),
    )

    def probe_of(mixture: Mixture, bank: Bank) -> Model:
        spreads = np.sqrt(4 / mixture.precisions.diagonal(axis1=1, axis2=2).T)  # W'W is P / 2
        marginal = mixture_body(mixture.marginal(context)) if context.any() else None
        bank = replace(bank, spreads=spreads, context=marginal, unfamiliar_level=unfamiliar_level)
        return probe(n, mixture_body(mixture), bounds, bank)

    def probes(banks: Mapping[int, Bank] | Bank) -> Models:
        return {
            fold: probe_of(mixture, banks if isinstance(banks, Bank) else banks[fold])
            for fold, mixture in density.by_fold.items()
        }

    finest = _finest(data.floor, context.any())
    stride = 1 + len(data.y) // _SAMPLE
    sample = [values[:, INSTANT] for _, values in rehearsal.traces(probes(Bank.idle(n)), stride)]
    bank = _with_signals(Bank.idle(n), sample, finest, context.any())

    block, block_fold = _blocks(rehearsal, _block_length(int(data.usable.sum()), settings))
    peaks = _block_peaks(rehearsal, probes(bank), block, bank.signals["start"])
    weights = _weights(context, settings.window) * (~np.isnan(peaks)).any(axis=0)
    peaks = np.fmax(peaks, 0) + finest / np.sqrt(SPANS)[:, None]
    others = {fold: margins(_other(peaks, block_fold != fold)) for fold in density.by_fold}
    final, surprising = _absorbing(peaks, block_fold, others)

    def limited(own: Margins, final_for: Mask | bool = False) -> Bank:
        return _with_tests(bank, Margins(*np.where(final_for, final, own)), weights)

    whole = probe_of(density.mixture, limited(final))
    held_out = probes({fold: limited(own, surprising) for fold, own in others.items()})
    unforgiving = probes({fold: limited(own) for fold, own in others.items()})
    assert whole.bank
    return FittedBank(whole.bank, whole, held_out, unforgiving if surprising.any() else held_out)


def _other(peaks: Floats, kept: Mask) -> Floats:
    return peaks[kept] if kept.any() else peaks


def _context_only(bounds: Records) -> Records:
    """A probe is given y after its baselines, and no bound may add to its score."""
    context, bare = with_role(bounds, "CONTEXT"), open_bounds(len(bounds))
    bare["role"][context] = ROLE["ROLE_CONTEXT"]
    bare["low"][context], bare["high"][context] = bounds["low"][context], bounds["high"][context]
    return bare


def _unfamiliar_level(mixture: Mixture, context: Mask, rehearsal: Rehearsal) -> float:
    """An operating point e times less likely than any in the logs."""
    if not context.any():
        return 0
    marginal, points = mixture.marginal(context), rehearsal.filled[rehearsal.usable][:, context]
    return float(np.nanmax(marginal.score(points.astype(float))) - marginal.least_score + 1)


def _finest(floor: Floats, has_context: bool) -> Floats:
    """By signal, the least change that a limit may rest on."""
    signals = Signals.of(len(floor))
    finest = np.full(len(signals), _FINEST)
    finest[signals.level] = np.sqrt(floor) / 2
    finest[signals.step] = finest[signals.residual if has_context else signals.level]
    return finest


def _weights(context: Mask, window: int) -> Floats:
    """By side, span and signal: 0 for a test that is off."""
    signals = Signals.of(len(context))
    weights = np.ones((2, len(SPANS), len(signals)))
    weights[:, FAST:, signals.level] = _LASTING_LEVEL
    weights[0, :, signals.joint] = 0
    weights[..., signals.level] *= not context.any()  # a level that the context explains is normal
    weights[..., signals.residual] *= ~context
    weights[..., signals.step] *= ~context
    if window == 1:  # each frame stands alone
        weights[:, FAST:] = weights[..., signals.step] = 0
    return weights


def _with_signals(bank: Bank, sample: list[Floats], finest: Floats, has_context: bool) -> Bank:
    """With its predictors, and what its averages start from and take in."""
    n, at = len(bank.predictors), Signals.of(len(bank.predictors))
    breaks = np.full((2, len(at)), np.nan)
    values = np.concatenate([part for piece in sample for part in (breaks, piece)]).astype(float)
    predictors, signals = bank.predictors.copy(), bank.signals.copy()
    for j, x in enumerate(values[:, at.residual if has_context else at.level].T):
        lags = np.column_stack([x[1:-1], x[:-2], np.ones(len(x) - 2)])
        known = ~np.isnan(lags.sum(axis=1) + x[2:])
        coefficients = np.linalg.lstsq(lags[known], x[2:][known], rcond=1e-6)[0]
        predictors[j], values[2:, 2 * n + j] = (
            tuple(coefficients),
            np.abs(x[2:] - lags @ coefficients),
        )
    for i, x in enumerate(values.T):
        if len(x := x[np.abs(x) < FLOAT_MAX]):
            low, median, high = np.quantile(x, [_CLIP_SHARE, 0.5, 1 - _CLIP_SHARE])
            low, high = median + _CLIP * np.array(
                [low - median - finest[i], high - median + finest[i]]
            )
            signals[["start", "clip_low", "clip_high"]][i] = x.clip(low, high).mean(), low, high
    return replace(bank, signals=signals, predictors=predictors)


def _block_length(frames: int, settings: Settings) -> float:
    """No shorter than the slow span, and no longer than puts thresholds near the target rate."""
    per_window = settings.window / settings.rough_p
    return max(min(frames / _BLOCKS, per_window / 4), min(SPANS[SLOW], frames / 10))


def _blocks(rehearsal: Rehearsal, length: float) -> tuple[Ints, Ints]:
    """Each frame's block, and each block's fold."""
    block, folds = np.zeros(len(rehearsal.fold), int), []
    for fold in sorted({piece.fold for piece in rehearsal.pieces}):
        usable = rehearsal.usable[own := rehearsal.fold == fold]
        count = max(round(usable.sum() / length), 1)
        block[own] = len(folds) + np.maximum(np.cumsum(usable) - 1, 0) * count // usable.sum()
        folds += [fold] * count
    return block, np.array(folds)


def _block_peaks(rehearsal: Rehearsal, models: Models, block: Ints, usual: Floats) -> Floats:
    """By block, side, span and signal, the furthest from the usual value; NaN if never seen."""
    peaks = np.full((block.max() + 1, 2, len(SPANS), len(usual)), np.nan)
    for piece, values in rehearsal.traces(models):
        own = block[piece.start : piece.stop]
        starts = np.flatnonzero(np.diff(own, prepend=-1))
        ends = np.stack(
            [np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)], axis=1
        )
        peaks[own[starts]] = np.fmax(peaks[own[starts]], _SIDES * (ends - usual))
    return peaks


def _absorbing(
    peaks: Floats, block_fold: Ints, others: Mapping[int, Margins]
) -> tuple[Margins, Mask]:
    """The final margins, and the tests that met an episode which no other fold foresaw.

    The logs say that it was normal. So those tests widen to take it in, and it is left out of
    the calibration, where it would raise the alarm level for every channel.
    """
    excess = [
        own.excess(peaks[block_fold == fold]).max(axis=0, initial=0) for fold, own in others.items()
    ]
    surprising, (threshold, limit) = np.max(excess, axis=0) > _SURPRISE, margins(peaks)
    widened = threshold + (peaks.max(axis=0) - threshold) / _ABSORBED
    return Margins(threshold, np.where(surprising, np.maximum(limit, widened), limit)), surprising


def _with_tests(bank: Bank, margins: Margins, weights: Floats) -> Bank:
    tests, signals = bank.tests.copy(), bank.signals.copy()
    tests["low"], tests["high"] = signals["start"] + _SIDES * margins.threshold
    tests["low_gain"], tests["high_gain"] = weights / (margins.limit - margins.threshold)
    signals["tether_low"], signals["tether_high"] = (signals["start"] + _SIDES * margins.limit)[
        :, SLOW
    ]
    return replace(bank, tests=tests, signals=signals)
