import numpy as np
import pytest

from edge_mevt import EdgeMevtError, NoveltyDetector, State, load
from tests.references.simulated import noise
from tests.support import draw, mixture, states


def test_it_learns_numpys_mean_and_covariance():
    x = draw(mixture(5, 1), 3000).astype(float)
    result = NoveltyDetector.blank(5, learn=2000).scan(x)
    assert states(result)[1999:2001] == ["learning", "warming"]
    assert np.isnan(result.novelty[:2000]).all()
    d = x[2000:] - x[:2000].mean(axis=0)
    distances = np.einsum("ri,ij,rj->r", d, np.linalg.inv(np.cov(x[:2000].T)), d)
    assert result.score[2000:] == pytest.approx(distances / 2, rel=2e-3)


def observed_over_target(n, learn, window, ar1, streams, offset=0.0, constant=False):
    detector, shares = NoveltyDetector.blank(n + constant, learn=learn, window=window, p=0.01), []
    for seed in range(streams):
        x = offset + noise(learn + 3000, n, seed, ar1)
        x = np.c_[x, np.full(len(x), 37.0)] if constant else x
        result = detector.scan(x)
        assert State.SENSOR_FAULT not in result.state
        shares.append(np.mean(result.novelty[learn + window :] >= -np.log(0.01)))
    return np.mean(shares) / 0.01


@pytest.mark.parametrize(("n", "window"), [(1, 1), (4, 30), (6, 10)])
def test_the_rate_holds_on_independent_frames(n, window):
    assert 1 / 1.5 < observed_over_target(n, 200, window, 0, 400) < 1.5


@pytest.mark.parametrize(("n", "window"), [(4, 1), (4, 30)])
def test_the_rate_holds_on_correlated_frames(n, window):
    assert 1 / 3 < observed_over_target(n, 2000, window, 0.9, 200) < 3


def test_an_offset_and_a_constant_channel_do_no_harm():
    assert 1 / 1.5 < observed_over_target(3, 200, 30, 0, 300, offset=1e4) < 1.5
    assert 0.2 < observed_over_target(3, 200, 30, 0, 300, constant=True) < 1.5
    x = np.c_[noise(300, 1), np.r_[np.full(299, 37.0), 37.1]]
    assert NoveltyDetector.blank(2, learn=200).scan(x).channel[-1] == 1


def test_only_sound_frames_teach():
    detector, x = NoveltyDetector.blank(2, learn=50, window=1), noise(60)
    clean, rough = detector.stream(), detector.stream()
    clean.scan(x[:30])
    rough.scan(x[:30])
    assert states(rough.scan([[np.nan, 1], [np.inf, 1], [np.nan, np.nan]])) == ["learning"] * 2 + [
        "no-data"
    ]
    assert rough.scan(x[30:]).score[-10:].tolist() == clean.scan(x[30:]).score[-10:].tolist()
    rough.relearn()
    rough.inhibit()
    assert set(states(rough.scan(x))) == {"inhibited"}
    rough.inhibit(False)
    assert rough.scan(x).records.tobytes() == detector.scan(x).records.tobytes()


def test_a_dead_channel_is_a_fault_even_while_learning():
    x = noise(300)
    x[:, 1] = np.nan
    verdict = NoveltyDetector.blank(2, learn=50).scan(x)
    assert (verdict.state[-1], verdict.channel[-1]) == (State.SENSOR_FAULT, 1)


def test_what_was_learnt_survives_a_power_cut_and_reads_back(tmp_path):
    detector, x = NoveltyDetector.blank(["a", "b"], learn=100), 2 * noise(400)
    first, second = detector.stream(), detector.stream()
    first.scan(x[:40])
    with pytest.raises(EdgeMevtError, match="40 of 100"):
        detector.with_learnt(first.learnt())
    first.scan(x[40:100])
    second.restore(saved := first.learnt())
    detector.with_learnt(saved).save(tmp_path / "m.mevt")
    expected = first.scan(x[100:]).records.tobytes()
    assert second.scan(x[100:]).records.tobytes() == expected
    assert load(tmp_path / "m.mevt").scan(x[100:]).records.tobytes() == expected

    with pytest.raises(EdgeMevtError, match="checksum"):
        second.restore(saved[:-1] + bytes([saved[-1] ^ 1]))
    with pytest.raises(EdgeMevtError, match="cut short"):
        second.restore(saved[:-4])
    with pytest.raises(EdgeMevtError, match="another model"):
        NoveltyDetector.blank(2, learn=101).stream().restore(saved)
