"""Detection on four public data sets, each by its source's protocol, beside three peers."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import IsolationForest
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from benchmarks.tables import print_table
from edge_mevt import NoveltyDetector
from edge_mevt.arrays import Floats, Mask
from tests.references import datasets
from tests.references.datasets import HEALTHY_CYCLES, SKAB_TRAINING, VITALS

# A method learns from normal recordings. Its scorer rates each frame: higher is more novel.
Scorer = Callable[[Floats], Floats]
Method = Callable[[Sequence[Floats]], Scorer]


def ours(training: Sequence[Floats], **settings: Any) -> Scorer:
    detector = NoveltyDetector(**settings).fit(training)
    return lambda x: np.nan_to_num(detector.scan(x).novelty)


def _peer(learn: Callable[[Floats], Scorer], training: Sequence[Floats]) -> Scorer:
    """No peer takes missing readings, so they get the channel's median."""
    rows = np.concatenate(training)
    median = np.nanmedian(rows, axis=0)
    score = learn(rows[~np.isnan(rows).any(axis=1)])
    return lambda x: score(np.where(np.isnan(x), median, x))


def isolation_forest(rows: Floats) -> Scorer:
    forest = IsolationForest(random_state=0).fit(rows)
    return lambda x: -forest.score_samples(x)


def plain_mixture(rows: Floats) -> Scorer:
    """With the number of components that has the best BIC."""
    scaler = StandardScaler().fit(rows)
    z = scaler.transform(rows)
    fits = [GaussianMixture(K, random_state=0).fit(z) for K in (1, 2, 4, 6, 8)]
    best = make_pipeline(scaler, min(fits, key=lambda fit: fit.bic(z)))
    return lambda x: -best.score_samples(x)


def half_space_trees(rows: Floats) -> Scorer:
    """Frozen after training, or it would learn each fault as normal."""
    from river.anomaly import HalfSpaceTrees

    scaler, trees = MinMaxScaler().fit(rows), HalfSpaceTrees(window_size=len(rows), seed=0)
    for row in scaler.transform(rows).tolist():
        trees.learn_one(dict(enumerate(row)))
    return lambda x: np.array(
        [trees.score_one(dict(enumerate(row))) for row in scaler.transform(x).tolist()]
    )


PEERS: dict[str, Method] = {
    "Isolation forest": partial(_peer, isolation_forest),
    "Plain mixture": partial(_peer, plain_mixture),
    "Half-space trees": partial(_peer, half_space_trees),
}
METHODS: dict[str, Method] = {"edge_mevt": ours, **PEERS}


def skab_scores(flags: Mask, faulty: Mask) -> list[str]:
    f1 = 2 * (flags & faulty).sum() / (flags.sum() + faulty.sum())
    return [f"{f1:.3f}", f"{flags[~faulty].mean():.1%}", f"{1 - flags[faulty].mean():.1%}"]


def skab_rows() -> Iterator[list[object]]:
    """Ours raises its own alarms. Peers get the threshold that equals its false-alarm rate."""
    runs = datasets.skab_experiments()
    faulty = np.concatenate([run.faulty[SKAB_TRAINING:] for run in runs])
    parts = [np.split(run.frames, [SKAB_TRAINING]) for run in runs]
    alarm = np.concatenate([NoveltyDetector().fit(head).scan(rest).alarm for head, rest in parts])
    yield ["edge_mevt", *skab_scores(alarm, faulty)]
    for name, method in PEERS.items():
        scores = np.concatenate([_standardised(method([a]), a, b) for a, b in parts])
        threshold = np.quantile(scores[~faulty], 1 - alarm[~faulty].mean())
        yield [name, *skab_scores(scores > threshold, faulty)]


def _standardised(score: Scorer, training: Floats, test: Floats) -> Floats:
    """So that one threshold can serve models of different files."""
    usual = score(training)
    return (score(test) - usual.mean()) / usual.std()


def tennessee_rows(methods: dict[str, Method]) -> Iterator[list[object]]:
    """The threshold is the tenth-highest score of the normal test run."""
    training, normal, faults = datasets.tennessee()
    for name, method in methods.items():
        score = method([training])
        threshold = np.sort(score(normal))[-10]
        alarms = [(score(x) > threshold, faulty) for x, faulty in faults]
        missed = np.mean([1 - flags[faulty].mean() for flags, faulty in alarms])
        early = np.mean([flags[~faulty].mean() for flags, faulty in alarms])
        yield [name, f"{missed:.3f}", f"{early:.1%}"]


def icu_rows(methods: dict[str, Method]) -> Iterator[list[object]]:
    """Half the controls train, half are scored, and they swap. The first method is the baseline."""
    controls, crises = [patient.frames for patient in datasets.icu("C1")], datasets.icu("H1")
    halves, baseline = [controls[::2], controls[1::2]], None
    for name, method in methods.items():
        alerts = []
        for training, others in (halves, halves[::-1]):
            score = method(training)
            during = np.concatenate([score(x)[faulty] for x, faulty in crises])
            threshold = np.quantile(during, 0.1)
            alerts += [score(x)[~np.isnan(x).all(axis=1)] >= threshold for x in others]
        share = np.concatenate(alerts).mean()
        baseline = baseline or share
        yield [name, f"{share:.2%}", f"{1 - share / baseline:.0%}"]


def _pressure_limit(_: Sequence[Floats]) -> Scorer:
    return lambda x: np.nan_to_num(-x[:, VITALS.index("ABPMean")], nan=-1e3)


def cmapss_rows(methods: dict[str, Method]) -> Iterator[list[object]]:
    """Even engines train. Thresholds let 1% of the odd engines' early cycles through."""
    engines = datasets.cmapss("FD002")
    for name, method in methods.items():
        score = method([x[:HEALTHY_CYCLES] for x in engines[::2]])
        lives = [score(x) for x in engines[1::2]]
        threshold = np.quantile([life[:HEALTHY_CYCLES] for life in lives], 0.99)
        late = [life[HEALTHY_CYCLES:] > threshold for life in lives]
        first = [len(flags) - flags.argmax() if flags.any() else 0 for flags in late]
        unbroken = [np.cumprod(flags[::-1]).sum() for flags in late]
        yield [name, np.median(unbroken), np.median(first)]


def main() -> None:
    print_table("SKAB", ["Method", "F1", "False alarms", "Missed"], skab_rows())
    print_table(
        "Tennessee Eastman, at 1% false alarms on the normal test run",
        ["Method", "Mean missed rate", "False alarms before the faults"],
        tennessee_rows(METHODS),
    )
    gaussian = partial(ours, components=1, drift="off")
    papers: dict[str, Method] = {
        "Single frame": partial(gaussian, window=1, tail="single-frame"),
        "Paper's Z1, 30 frames": partial(gaussian, window=30, tail="weibull"),
    }
    print_table(
        "ICU, at 90% of hypotension time detected",
        ["Method", "Controls' alert time", "Cut"],
        icu_rows(papers | METHODS | {"Plain pressure limit": _pressure_limit}),
    )
    print_table(
        "C-MAPSS FD002: median cycles of warning, at 1% false alarms",
        ["Method", "Unbroken until failure", "From the first alarm"],
        cmapss_rows(METHODS),
    )


if __name__ == "__main__":
    main()
