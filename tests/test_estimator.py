import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from edge_mevt import EdgeMevtError, NoveltyDetector, PeakDetector, load
from tests.references.simulated import noise
from tests.support import draw, mixture, standard


@pytest.mark.filterwarnings("ignore:Estimator NoveltyDetector does not inherit")
def test_scikit_learns_checks():
    results = check_estimator(NoveltyDetector(window=1, p=0.1), on_fail=None, on_skip=None)
    assert [r["check_name"] for r in results if r["status"] == "failed"] == []
    assert sum(r["status"] == "passed" for r in results) > 35


@pytest.mark.parametrize("kind", [NoveltyDetector, PeakDetector])
def test_clone_pipeline_and_pickle(kind):
    x, pipeline = noise(1000), make_pipeline(StandardScaler(), kind(p=0.01))
    fitted = clone(pipeline).fit(x)
    assert fitted[-1].p == 0.01
    assert fitted.predict(x + 50)[-1] == -1
    assert (pickle.loads(pickle.dumps(fitted)).score_samples(x) == fitted.score_samples(x)).all()
    with pytest.raises(NotFittedError):
        pipeline[-1].scan(x)


def test_predict_has_no_hysteresis():
    detector, x = standard(1, window=1), [[3.4], [3.1], [np.nan]]
    assert detector.scan(x).alarm.tolist() == [True, True, False]
    assert detector.predict(x).tolist() == [-1, 1, -1]


@pytest.mark.parametrize("covariance_type", ["full", "tied", "diag", "spherical"])
def test_a_fitted_gaussian_mixture_is_adopted(covariance_type):
    x = pd.DataFrame(draw(mixture(3, 3), 600).astype(float), columns=["a", "b", "c"])
    theirs = GaussianMixture(3, covariance_type=covariance_type, random_state=0).fit(x)
    ours = NoveltyDetector.from_sklearn(theirs)
    assert ours.log_density(x[["c", "a", "b"]]) == pytest.approx(theirs.score_samples(x), abs=1e-4)


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
def test_columns_go_by_name(table):
    a, b = (noise(600) * [1, 100]).T
    detector = NoveltyDetector().fit([table({"a": a, "b": b}), table({"b": b, "a": a})])
    expected = detector.scan(np.c_[a, b]).novelty
    assert detector.feature_names_in_.tolist() == ["a", "b"]
    assert (detector.scan(table({"note": ["x"] * 600, " B": b, "A": a})).novelty == expected).all()
    assert detector.stream().push({"b": b[0], "a": a[0]}).novelty == expected[0]
    assert detector.scan(table({"a": [0.0, None], "b": [0.0, 0.0]})).degraded.tolist() == [
        False,
        True,
    ]
    with pytest.raises(EdgeMevtError, match="no column 'b'"):
        detector.scan(table({"a": a}))


def test_a_model_without_names_takes_columns_in_order():
    x = noise(300)
    detector = NoveltyDetector().fit(x)
    assert (
        detector.scan(pd.DataFrame(x, columns=["p", "q"])).novelty == detector.scan(x).novelty
    ).all()


def test_any_layout_of_frames_gives_the_same_bits():
    detector, x = standard(2), (3 * noise(100)).round()
    forms = [
        x.astype(int),
        np.asfortranarray(x),
        np.repeat(x, 2, axis=1)[:, ::2],
        x.astype(">f4"),
        x.tolist(),
    ]
    assert {detector.scan(form).records.tobytes() for form in forms} == {
        detector.scan(x).records.tobytes()
    }
    assert len(detector.scan(np.empty((0, 2)))) == 0
    assert detector.stream().push((1, None)).degraded
    for wrong in ([1], [1, 2, 3], "ab", np.zeros((2, 2))):
        with pytest.raises(EdgeMevtError):
            detector.stream().push(wrong)


@pytest.mark.parametrize(
    ("settings", "x", "message"),
    [
        ({"window": 65_536}, noise(99), "window must be"),
        ({"window": 3, "rank": 4}, noise(99), "rank must be"),
        ({"p": 0}, noise(99), "p must be"),
        ({"p": 0.1, "false_alarms": "1/day"}, noise(99), "not both"),
        ({"false_alarms": "1/day"}, noise(99), "frame rate"),
        ({"components": 999}, noise(99), "components must be"),
        ({"drift": ["c"]}, noise(99), "no column 'c'"),
        ({}, noise(999, 65), "channels must be"),
        ({}, noise(9), "too little data"),
        ({}, noise(99) * [1, np.nan], "'x1' has no readings"),
        ({}, [noise(99, 2), noise(99, 3)], "differ"),
    ],
)
def test_bad_input_names_its_cause(settings, x, message):
    with pytest.raises(EdgeMevtError, match=message):
        NoveltyDetector(**settings).fit(x)


def test_rows_with_gaps_are_learnt_from_even_if_none_is_complete():
    parts = mixture(3, 1)
    x = draw(parts, 6000).astype(float)
    x[np.arange(6000), np.arange(6000) % 3] = np.nan
    detector, unseen = NoveltyDetector(window=1, p=0.01).fit(x), draw(parts, 50_000, seed=2)
    truth = NoveltyDetector.from_mixture(*parts).log_density(unseen).mean()
    assert detector.log_density(unseen).mean() > truth - 0.05
    assert 0.005 < np.mean(detector.predict(unseen) == -1) < 0.02


def test_a_warm_run_imports_nothing_heavy(tmp_path):
    standard().save(path := tmp_path / "m.mevt")
    assert load(path).scan([[9, 0]]).alarm[0]
    script = (
        f"import sys, edge_mevt; edge_mevt.load({str(path)!r}).scan([[9, 0]]); print(*sys.modules)"
    )
    modules = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert not {"numba", "scipy", "sklearn", "pandas", "polars", "kernels"} & set(
        modules.stdout.split()
    )
