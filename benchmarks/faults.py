"""How much is detected at equal false alarms: labelled faults, and the smallest injected ones."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter
from scipy.stats import gmean
from sklearn.metrics import pairwise_distances_argmin_min

from benchmarks.detection import Method, Scorer, ours
from benchmarks.tables import print_table
from edge_mevt.arrays import Floats, Mask
from tests.references import datasets
from tests.references.datasets import HEALTHY_CYCLES, SKAB_TRAINING, Labelled
from tests.references.rates import clear_of

P = 0.01
WORN_CYCLES = 100
LENGTH, ENDING = 100, 20  # frames of an injected fault, and those in which it must be detected
KINDS = ("Offset", "Ramp", "Spike", "Noise", "Oscillation")
SIZES = 2 ** np.linspace(-6, 8, 127)  # standard deviations of the channel


class Test(NamedTuple):
    """A frame may be neither faulty nor normal."""

    frames: Floats
    faulty: Mask
    normal: Mask


Case = tuple[Sequence[Floats], Sequence[Test]]  # what one fit learns from, and is tried on
Healthy = tuple[Sequence[Floats], Sequence[Floats]]  # the same, without faults


def _whole(run: Labelled) -> Test:
    return Test(*run, clear_of(run.faulty))


def _healthy(x: Floats) -> Test:
    return _whole(Labelled(x, np.zeros(len(x), bool)))


def _faults_only(run: Labelled) -> Test:
    return Test(*run, np.zeros_like(run.faulty))


def _patients(group: str) -> list[Labelled]:
    """Their complete frames, which the peers need."""
    kept = [(patient, (patient.frames > 0).all(axis=1)) for patient in datasets.icu(group)]
    return [Labelled(x[rows], low[rows]) for (x, low), rows in kept if rows.sum() > 300]


def _icu() -> Iterator[Case]:
    controls, ill = _patients("C1"), list(map(_faults_only, _patients("H1")))
    halves = [controls[::2], controls[1::2]]
    for seen, unseen in (halves, halves[::-1]):
        tests = [Test(x, np.zeros_like(low), ~low) for x, low in unseen]
        yield [x[~low] for x, low in seen], tests + ill


def _engines(subset: str) -> Case:
    engines, tests = datasets.cmapss(subset), []
    for x in engines[1::2]:
        cycle = np.arange(len(x))
        young = cycle < HEALTHY_CYCLES
        tests.append(Test(x, ~young & (cycle >= len(x) - WORN_CYCLES), young))
    return [x[:HEALTHY_CYCLES] for x in engines[::2]], tests


def labelled_sets() -> dict[str, list[Case]]:
    plant, plant_normal, plant_faults = datasets.tennessee()
    rotor, rotor_faults = datasets.rosa()
    rotor_tests = [*map(_healthy, rotor[1::4]), *map(_faults_only, rotor_faults[::3])]
    return {
        "Tennessee Eastman": [([plant], [_healthy(plant_normal), *map(_whole, plant_faults)])],
        "C-MAPSS FD001": [_engines("FD001")],
        "C-MAPSS FD002": [_engines("FD002")],
        "ICU": list(_icu()),
        "SKAB": [
            ([x[:SKAB_TRAINING]], [_whole(Labelled(x[SKAB_TRAINING:], faulty[SKAB_TRAINING:]))])
            for x, faulty in datasets.skab_experiments()
        ],
        "RoSA": [(rotor[::2], rotor_tests)],
        **{
            name: [([x], [_whole(test)]) for x, test in datasets.presplit(name.lower())]
            for name in ("GECCO", "BATADAL", "ASD")
        },
    }


def healthy_sets() -> list[Healthy]:
    pump, water = datasets.skab_normal().to_numpy(), datasets.presplit("gecco")[0][0]
    first, second, faults = datasets.tennessee()
    several = [x[~low] for x, low in _patients("C1")], datasets.drives(), datasets.rosa()[0][::2]
    return [
        ([second], [first, *(x[~faulty] for x, faulty in faults)]),
        *(([x[: len(x) // 2]], [x[len(x) // 2 :]]) for x in (pump, water)),
        *((runs[::2], runs[1::2]) for runs in several),
    ]


def _thinned(rows: Floats, about: int) -> Floats:
    return rows[:: len(rows) // about or 1]


def nearest_neighbour(rows: Floats) -> Scorer:
    kept = _thinned(rows, 2500)
    return lambda z: pairwise_distances_argmin_min(z, kept)[1]


def hotelling(rows: Floats) -> Scorer:
    inverse = np.linalg.inv(np.cov(rows, rowvar=False) + 1e-4 * np.eye(rows.shape[1]))
    return lambda z: np.einsum("ij,ij->i", z @ inverse, z)


def peer(
    learn: Callable[[Floats], Scorer], training: Sequence[Floats], lags: int, span: int
) -> Scorer:
    """An exponential average of the scores of standardised frames, each beside `lags` before it."""
    frames = np.concatenate(training)
    mean, deviation = frames.mean(axis=0), frames.std(axis=0)
    deviation[deviation < 1e-9] = 1

    def embedded(x: Floats) -> Floats:
        z = np.pad((x - mean) / deviation, ((lags, 0), (0, 0)), "edge")
        return np.hstack([z[start : start + len(x)] for start in range(lags + 1)])

    rows = _thinned(np.concatenate(list(map(embedded, training))), 5000)
    score = learn(rows)
    start = np.median(score(rows))
    return lambda x: lfilter([1], [span, 1 - span], score(embedded(x)) - start)


METHODS: dict[str, Method] = {
    "edge_mevt": partial(ours, p=P),
    "Density alone": partial(ours, p=P, tail="exact", drift="off"),
    "Nearest neighbour, averaged": partial(peer, nearest_neighbour, lags=0, span=16),
    "Lagged Hotelling, averaged": partial(peer, hotelling, lags=2, span=16),
    "Lagged Hotelling": partial(peer, hotelling, lags=2, span=1),
}


def caught(method: Method, cases: Sequence[Case]) -> Floats:
    """At the matched threshold; then at a novelty of -ln P, with its false alarms over P."""
    figures = []
    for training, tests in cases:
        score = method(training)
        scored = [(score(test.frames), test) for test in tests]
        faulty = np.concatenate([scores[test.faulty] for scores, test in scored])
        normal = np.concatenate([scores[test.normal] for scores, test in scored])
        if len(faulty) and len(normal) >= 20:
            matched, own = np.quantile(normal, 1 - P), -np.log(P)
            shares = np.mean(faulty > matched), np.mean(faulty >= own), np.mean(normal >= own) / P
            figures.append(shares)
    return np.asarray(np.mean(figures, axis=0))


def labelled_rows() -> Iterator[list[object]]:
    table = []
    for name, cases in labelled_sets().items():
        (matched, own, ratio), *others = (caught(method, cases) for method in METHODS.values())
        table.append([matched, *(figures[0] for figures in others), own])
        yield [name, *(f"{share:.2f}" for share in table[-1]), f"{ratio:.1f}"]
    yield ["Mean", *(f"{share:.2f}" for share in np.mean(table, axis=0)), ""]


def _shapes(rng: np.random.Generator) -> list[Floats]:
    """Of KINDS, at size 1."""
    t = np.arange(LENGTH)
    spike, oscillation = 1.0 * (t == LENGTH - ENDING), np.sin(t * np.pi / 6)
    return [np.ones(LENGTH), t / LENGTH, spike, rng.standard_normal(LENGTH), oscillation]


def _least_size(score: Scorer, threshold: float, block: Floats, j: int, fault: Floats) -> float:
    def detected(size: float) -> bool:
        x = block.copy()
        x[-LENGTH:, j] += size * fault
        return bool(score(x)[-ENDING:].max() > threshold)

    return float(SIZES[bisect_left(SIZES[:-1], True, key=detected)])


def smallest(method: Method, data: Healthy, trials: int = 60) -> Floats:
    """By kind. Each method gets the same faults, in blocks that it passes without them."""
    training, unseen = data
    rng, score = np.random.default_rng(0), method(training)
    deviation = np.concatenate(training).std(axis=0)
    ends = [(x, end) for x in unseen for end in range(LENGTH + 60, len(x) + 1, LENGTH)]
    blocks = [x[max(end - 2 * LENGTH, 0) : end] for x, end in ends]  # with a lead-in
    peaks = np.array([score(block)[-LENGTH:].max() for block in blocks])
    threshold, sizes = np.quantile(peaks, 0.95), []
    for j in rng.choice(np.flatnonzero(deviation > 1e-9), trials):
        block = next(blocks[i] for i in rng.permutation(len(blocks)) if peaks[i] <= threshold)
        unit = rng.choice([-1, 1]) * deviation[j]
        sizes.append([_least_size(score, threshold, block, j, unit * s) for s in _shapes(rng)])
    return np.asarray(gmean(sizes))


def injected_rows() -> Iterator[list[object]]:
    sets = healthy_sets()
    for name, method in METHODS.items():
        by_kind = gmean([smallest(method, data) for data in sets])
        yield [name, *(f"{size:.2f}" for size in (*by_kind, gmean(by_kind)))]


def main() -> None:
    print_table(
        "Share of faulty frames caught, at 1% of unseen normal frames",
        ["Data", *METHODS, "edge_mevt's own threshold", "Its false alarms over p"],
        labelled_rows(),
    )
    print_table(
        "Smallest injected fault detected, in standard deviations",
        ["Method", *KINDS, "All"],
        injected_rows(),
    )


if __name__ == "__main__":
    main()
