"""The bank of tests in float64, a frame at a time, from the numbers that a model stores.

It covers finite or missing readings of channels that have no baseline.
"""

import numpy as np
from scipy import special

FAST_SPAN, TIE_BREAK = 4, 0.01


def components(body, n):
    """The cost, mean and precision of each: its term is cost + d'Pd / 2."""
    for column in body.rows.T.astype(float):
        root = np.zeros((n, n))
        root[np.tril_indices(n)] = column[1 + n :]
        yield column[0], column[1 : 1 + n], 2 * root.T @ root


def terms(body, y):
    return np.array([c + (y - m) @ P @ (y - m) / 2 for c, m, P in components(body, len(y))])


def residuals(body, y):
    """Each channel against its regression on the others, under the likeliest component."""
    _, mean, precision = list(components(body, len(y)))[terms(body, y).argmin()]
    covariance, d, result = np.linalg.inv(precision), y - mean, []
    for j in range(len(y)):
        rest = np.arange(len(y)) != j
        slopes = np.linalg.solve(covariance[rest][:, rest], covariance[rest, j])
        variance = covariance[j, j] - slopes @ covariance[rest, j]
        result.append((d[j] - slopes @ d[rest]) / np.sqrt(variance))
    return np.array(result)


def signals(model, frames, context=()):
    """By frame: the levels, the residuals, the steps, and the root of the joint score.

    The last is not given for a frame with a missing reading.
    """
    bank, n = model.bank, len(model.channels)
    predictor, largest_step = bank.predictors, bank.signals["clip_high"][2 * n : 3 * n]
    last = before_last = np.full(n, np.nan)
    result = []
    for y in (frames.astype(float) - model.channels["centre"]) * model.channels["scale"]:
        residual, joint = np.full(n, np.nan), np.nan
        if not np.isnan(y).any():
            residual, joint = residuals(model.body, y), -special.logsumexp(-terms(model.body, y))
            if context:
                joint += special.logsumexp(-terms(bank.context, y[list(context)]))
        x = residual if context else y
        expected = predictor["lag_1"] * last + predictor["lag_2"] * before_last
        step = np.abs(x - expected - predictor["intercept"])
        last, before_last = np.where(step > largest_step, np.nan, x), last
        result.append([*y, *residual, *step, np.sqrt(np.maximum(joint, 0))])
    return np.array(result)


def averages(bank, values):
    """By frame, span and signal. Where a signal is missing, its averages wait."""
    result = np.empty((len(values), 3, len(bank.signals)))
    for i, record in enumerate(bank.signals):
        signal = dict(zip(record.dtype.names, record.tolist(), strict=True))
        fast = slow = signal["start"]
        for t, x in enumerate(values[:, i].tolist()):
            if not np.isnan(x):
                taken = min(max(x, signal["clip_low"]), signal["clip_high"])
                fast += (taken - fast) / FAST_SPAN
                slow += (taken - slow) * signal["slow_rate"]
                slow = max(slow, min(fast, signal["tether_low"]))
                slow = min(slow, max(fast, signal["tether_high"]))
            result[t, :, i] = x, fast, slow
    return result


def scores(bank, values):
    """By frame, from what `averages` gives: the sum of the squared excesses, and a tie-break."""
    tests, values = bank.tests, np.where(np.isnan(values[:, :1]), np.nan, values.astype(float))
    above = np.fmax(values - tests["high"], 0) * tests["high_gain"]
    below = np.fmax(tests["low"] - values, 0) * tests["low_gain"]
    tie_break = TIE_BREAK * np.nan_to_num(values[:, 0, -1]) * tests["high_gain"][0, -1]
    return (above**2 + below**2).sum(axis=(1, 2)) + tie_break
