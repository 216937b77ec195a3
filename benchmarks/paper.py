"""Redraws figures of Clifton, Hugueny and Tarassenko (2011), and compares values with theirs.

The paper gives no parameters for the mixtures of Figs. 11 and 13, nor the means of Fig. 8's, so
these use models of the same shape. Samples are 20,000 extrema where the paper's are up to 10^6.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

from benchmarks.exact import random_mixture
from benchmarks.tables import print_table
from edge_mevt.arrays import Floats
from edge_mevt.stats import published
from edge_mevt.stats.exact import frame_law, window_law
from edge_mevt.stats.mixture import Mixture

PICTURES = Path("build/benchmarks")
M, EXTREMA = 100, 20_000
SIZES = np.array([5, 10, 20, 50, 100, 200, 500])
_GREY = {"bins": 100, "density": True, "color": "0.75"}

Rows = Iterator[tuple[str, str, str]]  # a quantity, the published value, and ours


def _standard(n: int) -> Mixture:
    return Mixture(np.ones(1), np.zeros((1, n)), np.eye(n)[None])


def _extrema(mixture: Mixture, m: int = M) -> Floats:
    return published.sample_extrema(mixture, m, EXTREMA, np.random.default_rng(0))


def _radii(n: int, m: int) -> Floats:
    return np.linalg.norm(_extrema(_standard(n), m), axis=1)


def figure_2(left: Axes, right: Axes) -> Rows:
    x, threshold, m = np.linspace(-3, 6, 400), stats.norm.ppf(0.99), np.arange(1, 501)
    left.plot(x, stats.norm.pdf(x), "k", label="one value")
    for size in (10, 100, 1000):
        left.plot(x, stats.gumbel_r.pdf(x, *published.classical_gumbel(size)), label=f"m = {size}")
    left.axvline(threshold, color="k", linestyle="--")
    left.set(xlabel="x", ylabel="density of the maximum")
    right.plot(m, 1 - 0.99**m, label="exact")
    right.plot([10, 100, 248], [0.163, 0.797, 0.99], "o", label="the paper's text")
    right.set(xlabel="m", ylabel="chance of passing the 99% threshold")
    for size, value in [(10, "0.163"), (100, "0.797"), (248, "0.99")]:
        yield f"chance of passing the threshold, m = {size}", value, f"{1 - 0.99**size:.3f}"


def figure_4(left: Axes, right: Axes) -> Rows:
    classical = np.array([published.classical_gumbel(m) for m in SIZES]).T
    laws = {"Eq. 5": classical}
    for n in range(1, 6):
        laws[f"n = {n}"] = np.array([published.fitted_gumbel(_radii(n, m)) for m in SIZES]).T
    for label, (c, d) in laws.items():
        style = {"color": "k", "linewidth": 3} if label == "Eq. 5" else {}
        left.semilogx(SIZES, c / d, label=label, **style)
        right.semilogx(SIZES, c, label=label, **style)
    left.set(xlabel="m", ylabel="c / d")
    right.set(xlabel="m", ylabel="c")
    ratios = (c[SIZES == M].item() / d[SIZES == M].item() for c, d in laws.values())
    yield "c / d at m = 100: Eq. 5, then n = 1 to 5", "plotted", _listed(*ratios)


def figure_5(left: Axes, right: Axes) -> Rows:
    radii = _radii(2, M)
    laws = {"fitted": published.fitted_gumbel(radii), "Eq. 5": published.classical_gumbel(M)}
    heights, edges, _ = right.hist(radii, **_GREY)
    c, d = np.meshgrid(np.linspace(2, 4, 80), np.linspace(0.15, 0.7, 60))
    curves = stats.gumbel_r.pdf((edges[1:] + edges[:-1]) / 2, c[..., None], d[..., None])
    left.contourf(c, d, np.abs(curves - heights).mean(axis=2), 20, cmap="Greys")
    left.set(xlabel="c", ylabel="d", title="error of the density (dark is large)")
    right.set(xlabel="radius of the extreme", ylabel="density")
    r = np.linspace(1.5, 5.5, 300)
    for (label, law), value in zip(laws.items(), ["3.04, 0.32", "2.37, 0.33"], strict=True):
        left.plot(*law, "o", label=label)
        right.plot(r, stats.gumbel_r.pdf(r, *law), label=label)
        yield f"c and d, {label}, n = 2", value, _listed(*law)


def figure_8(left: Axes, right: Axes) -> Rows:
    mixture = Mixture.checked([0.5, 0.5], [[5], [20]], [[[1]], [[4]]])
    extrema, x = _extrema(mixture)[:, 0], np.linspace(-2, 32, 1000)
    gumbel = stats.gumbel_r(*published.classical_gumbel(M))
    nearest = sum(gumbel.pdf(np.abs(x - mean) / sd) / sd / 4 for mean, sd in [(5, 1), (20, 2)])
    left.hist(extrema, label="sampled extrema", **_GREY)
    left.plot(x, nearest, label="nearest component")
    left.set(xlabel="x", ylabel="density")
    right.ecdf(extrema, color="0.6", label="sampled extrema")
    right.plot(x, np.cumsum(nearest) * (x[1] - x[0]), label="nearest component")
    right.set(xlabel="x", ylabel="distribution function")
    yield "share of extrema from the wider component", "two thirds", f"{np.mean(extrema > 10):.2f}"


def _psi_figure(n: int, K: int, left: Axes, right: Axes) -> Rows:
    mixture = Mixture(*random_mixture(n, K, "overlapping"))
    scores = mixture.score(_extrema(mixture))
    radii = published.psi(scores, n)
    gumbel = stats.gumbel_r(*published.fitted_gumbel(radii))
    left.hist(np.exp(-scores), label="sampled extrema", **_GREY)
    left.set(xlabel="f(x)", ylabel="density")
    edges = right.hist(radii, **_GREY)[1]
    right.plot(edges, gumbel.pdf(edges), "k", label="fitted Gumbel")
    right.axvline(gumbel.isf(0.01), color="k", linestyle="--", label="99% threshold")
    right.set(xlabel="Ψ", ylabel="density")
    level = (gumbel.isf(0.01) ** 2 + n * np.log(2 * np.pi)) / 2
    true = window_law(frame_law(mixture), M)(np.array([level]))[0]
    yield f"true chance of passing the 99% threshold, n = {n}, K = {K}", "0.01", f"{true:.4f}"


def figure_11(left: Axes, right: Axes) -> Rows:
    return _psi_figure(2, 3, left, right)


def figure_13(left: Axes, right: Axes) -> Rows:
    return _psi_figure(6, 15, left, right)


def figure_14(left: Axes, right: Axes) -> Rows:
    y, edges, worst = np.linspace(0.002, 0.998, 300), np.linspace(0, 1, 21), 0.0
    for n in range(1, 6):  # y is in units of the peak density, so C = 1
        x = _standard(n).sample(10**6, np.random.default_rng(0))
        shares = np.histogram(np.exp(-(x**2).sum(axis=1) / 2), edges)[0] / len(x)
        left.plot(y, published.G(y, n, 1), f"C{n}", label=f"n = {n}")
        left.plot(edges[1:], shares.cumsum(), f"C{n}+")
        right.plot(y, published.g(y, n, 1), f"C{n}", label=f"n = {n}")
        right.plot(edges[1:] - 0.025, shares * 20, f"C{n}+")
        worst = max(worst, np.abs(shares.cumsum()[:-1] - published.G(edges[1:-1], n, 1)).max())
    left.set(xlabel="density over its peak", ylabel="G")
    right.set(xlabel="density over its peak", ylabel="g", ylim=(0, 4))
    yield "largest gap between G and 10^6 samples", "plotted", f"{worst:.4f}"


def figure_15(left: Axes, right: Axes) -> Rows:
    for n in (1, 2, 4, 6):
        C, laws = (2 * np.pi) ** (n / 2), [published.Weibull.closed_form(n, m) for m in SIZES]
        # A Weibull law of the density is a Gumbel law of half the squared radius.
        fits = [published.fitted_gumbel(_radii(n, m) ** 2 / 2) for m in SIZES]
        left.loglog(SIZES, [np.exp(-law.depth) / C for law in laws], f"C{n}", label=f"n = {n}")
        left.loglog(SIZES, [np.exp(-fit.location) / C for fit in fits], f"C{n}o")
        right.semilogx(SIZES, [law.alpha for law in laws], f"C{n}", label=f"n = {n}")
        right.semilogx(SIZES, [1 / fit.scale for fit in fits], f"C{n}o")
        at = SIZES.tolist().index(M)
        ours = _listed(laws[at].alpha, 1 / fits[at].scale)
        yield f"α by Eq. 29 and fitted, n = {n}, m = 100", "plotted", ours
    left.set(xlabel="m", ylabel="scale: Eq. 28 (lines), fitted (dots)")
    right.set(xlabel="m", ylabel="α: Eq. 29 (lines), fitted (dots)")


def _listed(*values: float) -> str:
    return ", ".join(f"{value:.3g}" for value in values)


def _rows() -> Iterator[list[str]]:
    PICTURES.mkdir(parents=True, exist_ok=True)
    for draw in (
        figure_2,
        figure_4,
        figure_5,
        figure_8,
        figure_11,
        figure_13,
        figure_14,
        figure_15,
    ):
        number = draw.__name__.removeprefix("figure_")
        figure = Figure(figsize=(10, 4), layout="constrained")
        axes = figure.subplots(1, 2)
        yield from ([number, *row] for row in draw(*axes))
        for axis in axes:
            axis.legend()
        figure.suptitle(f"Fig. {number}, redrawn")
        figure.savefig(PICTURES / f"paper-{number}.png")


def main() -> None:
    print_table(f"The paper's figures, in {PICTURES}", ["Fig.", "Value", "Paper", "Ours"], _rows())


if __name__ == "__main__":
    main()
