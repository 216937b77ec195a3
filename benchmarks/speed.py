"""The whole pipeline beside the peers' density alone, on simulated frames and one thread."""

from collections.abc import Iterator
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
    return best_seconds(lambda: list(map(score, frames)), 0.2) / len(frames) * 1e9


def push_ns(detector: Detector, x: Floats) -> float:
    return single_ns(detector.stream().push, list(x[:_PUSHES]))


def versus(ours: float, theirs: float) -> str:
    return f"{theirs / ours:.1f}× ({ours:,.1f} / {theirs:,.0f})"


def headline(n: int, K: int) -> list[str]:
    mixture = shapes.random_mixture(n, K)
    detector, peer, x = (
        shapes.detector(mixture),
        shapes.sklearn_model(mixture),
        shapes.frames(mixture, _BATCH),
    )
    onnx, scan = onnx_scorer(peer, x), batch_ns(detector.scan, x)
    return [
        versus(our_c(detector.model, x[:20_000])[0], emlearn_c(mixture, x[:20_000])),
        versus(scan, batch_ns(peer.score_samples, x)),
        versus(scan, batch_ns(onnx, x)),
        versus(push_ns(detector, x), single_ns(onnx, list(x[:_PUSHES, None]))),
    ]


def other_shapes() -> Iterator[list[object]]:
    for n, K in shapes.HEADLINE + OTHER_SHAPES:
        mixture = shapes.random_mixture(n, K)
        # The tail costs the kernel nothing, and this one is quick to build for any shape.
        detector, peer = (
            shapes.detector(mixture, tail="psi-gumbel", window=30),
            shapes.sklearn_model(mixture),
        )
        x = shapes.frames(mixture, _BATCH)
        scan, operations = batch_ns(detector.scan, x), 2 * n + K * (n * n + 3 * n + 19 * (K > 1))
        single = versus(push_ns(detector, x), single_ns(peer.score_samples, list(x[:50, None])))
        yield [
            f"{n}, {K}",
            versus(scan, batch_ns(peer.score_samples, x)),
            single,
            operations / scan,
        ]


def other_inputs() -> Iterator[list[object]]:
    mixture = shapes.random_mixture(6, 15)
    detector, x = shapes.detector(mixture), shapes.frames(mixture, _BATCH)
    peer, rng = shapes.sklearn_model(mixture), np.random.default_rng(0)
    theirs = batch_ns(peer.score_samples, x)
    inputs = {
        "float32": x,
        "float64": x.astype(float),
        "strided": np.repeat(x, 2, axis=1)[:, ::2],
        "1% of readings missing": np.where(rng.random(x.shape) < 0.01, np.nan, x),
        "one channel always missing": np.where(np.arange(6) == 2, np.nan, x),
        "alarming throughout": x + 30,
    }
    for name, frames in inputs.items():
        yield [name, versus(batch_ns(detector.scan, frames), theirs)]
    yield [
        "only 100 frames",
        versus(*(batch_ns(f, x[:100]) for f in (detector.scan, peer.score_samples))),
    ]


def main() -> None:
    contests = ["One push in C / emlearn", "`scan` / scikit-learn", "`scan` / ONNX Runtime"]
    contests += ["Python `push` / ONNX Runtime"]
    with threadpool_limits(1):
        columns = [headline(*shape) for shape in shapes.HEADLINE]
        header = ["", *(f"n={n}, K={K}" for n, K in shapes.HEADLINE)]
        print_table(
            "Speed-up (our ns per frame / theirs)", header, zip(contests, *columns, strict=True)
        )
        header = ["n, K", "`scan`", "Python `push`", "`scan`, operations per ns"]
        print_table("Other shapes, against scikit-learn", header, other_shapes())
        header = ["Input, n=6, K=15", "`scan`"]
        print_table("Other inputs, against scikit-learn on complete frames", header, other_inputs())


if __name__ == "__main__":
    main()
