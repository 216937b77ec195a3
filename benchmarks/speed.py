"""The whole pipeline beside the peers' density alone, on simulated frames and one thread."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import shapes
from benchmarks.tables import print_table
from benchmarks.timing import best_seconds, emlearn_c, our_c
from edge_mevt.arrays import Floats
from edge_mevt.estimator import Detector

OTHER_SHAPES = [
    (1, 1),
    (1, 2),
    (3, 5),
    (3, 40),
    (13, 1),
    (13, 5),
    (13, 40),
    (52, 1),
    (52, 2),
    (52, 5),
]
_BATCH, _PUSHES = 100_000, 2000


def onnx_scorer(model: Any, example: Floats) -> Any:
    import onnxruntime
    from skl2onnx import to_onnx

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    graph = to_onnx(model, example[:1], options={id(model): {"score_samples": True}})
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    return lambda x: session.run(["score_samples"], {"X": x})


def batch_ns(score: Any, x: Floats) -> float:
    return best_seconds(lambda: score(x)) / len(x) * 1e9


def single_ns(score: Any, frames: list[Floats]) -> float:
    return best_seconds(lambda: list(map(score, frames))) / len(frames) * 1e9


def race(ours: Callable[[], float], theirs: Callable[[], float]) -> tuple[float, float]:
    """Each side's best of three turns, taken alternately so that noise hits both alike."""
    best = np.min([(ours(), theirs()) for _ in range(3)], axis=0)
    return float(best[0]), float(best[1])


def versus(times: tuple[float, float]) -> str:
    return f"{times[1] / times[0]:.1f}× ({times[0]:,.1f} / {times[1]:,.0f})"


def batches(detector: Detector, x: Floats, peer: Any, theirs: Floats) -> tuple[float, float]:
    return race(lambda: batch_ns(detector.scan, x), lambda: batch_ns(peer, theirs))


def pushes(detector: Detector, x: Floats, peer: Any) -> tuple[float, float]:
    push, rows = detector.stream().push, list(x[:_PUSHES])
    return race(lambda: single_ns(push, rows), lambda: single_ns(peer, list(x[:100, None])))


def headline(make: shapes.Maker, n: int, K: int) -> list[str]:
    mixture = shapes.random_mixture(n, K)
    detector, peer = make(mixture), shapes.sklearn_model(mixture)
    x = shapes.frames(mixture, _BATCH)
    onnx, few = onnx_scorer(peer, x), x[:20_000]
    return [
        versus(race(lambda: our_c(detector.model, few)[0], lambda: emlearn_c(mixture, few))),
        versus(batches(detector, x, peer.score_samples, x)),
        versus(batches(detector, x, onnx, x)),
        versus(pushes(detector, x, onnx)),
    ]


def other_shapes() -> Iterator[list[object]]:
    for n, K in OTHER_SHAPES:
        mixture = shapes.random_mixture(n, K)
        # The tail costs the kernel nothing, and this one is quick to build for any shape.
        paper = shapes.detector(mixture, tail="psi-gumbel")
        peer, x = shapes.sklearn_model(mixture).score_samples, shapes.frames(mixture, _BATCH)
        default = shapes.default_detector(mixture)
        races = batches(default, x, peer, x), pushes(default, x, peer), batches(paper, x, peer, x)
        yield [f"{n}, {K}", *map(versus, races)]


def other_inputs() -> Iterator[list[object]]:
    mixture, rng = shapes.random_mixture(6, 15), np.random.default_rng(0)
    detectors, x = (
        [make(mixture) for make in shapes.MAKERS.values()],
        shapes.frames(mixture, _BATCH),
    )
    peer = shapes.sklearn_model(mixture).score_samples
    inputs = {
        "float64": x.astype(float),
        "strided": np.repeat(x, 2, axis=1)[:, ::2],
        "1% of readings missing": np.where(rng.random(x.shape) < 0.01, np.nan, x),
        "one channel always missing": np.where(np.arange(6) == 2, np.nan, x),
        "alarming throughout": x + 30,
        "only 100 frames": x[:100],
    }
    for name, frames in inputs.items():
        yield [name, *(versus(batches(one, frames, peer, x[: len(frames)])) for one in detectors)]


def main() -> None:
    contests = ["One push in C / emlearn", "`scan` / scikit-learn", "`scan` / ONNX Runtime"]
    contests += ["Python `push` / ONNX Runtime"]
    with threadpool_limits(1):
        for name, make in shapes.MAKERS.items():
            columns = [headline(make, *shape) for shape in shapes.HEADLINE]
            header = [f"The {name} detector", *(f"n={n}, K={K}" for n, K in shapes.HEADLINE)]
            rows = zip(contests, *columns, strict=True)
            print_table("Speed-up (our ns per frame / theirs)", header, rows)
        header = ["n, K", "`scan`", "Python `push`", "`scan`, the paper's"]
        print_table("Other shapes, against scikit-learn", header, other_shapes())
        header = ["Input, n=6, K=15", "`scan`", "`scan`, the paper's"]
        print_table("Other inputs, against scikit-learn on complete frames", header, other_inputs())


if __name__ == "__main__":
    main()
