"""Lesson 4: telling a trend from bands, with group averages and smoothers."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from residlab import stats
from residlab.explore.artists import (
    OPEN_POINTS,
    CountPoints,
    Lines,
    Points,
    legend_below,
    rounded,
)
from residlab.explore.controls import SeedButton, Slider
from residlab.explore.explorer import Explorer, Update
from residlab.plots import style, summaries
from residlab.stats.arrays import Array, generator

_POISSON = stats.Poisson()
_CURVATURES = tuple(step / 20 for step in range(-10, 11))
_SIZES = (20, 30, 50, 75, 100, 150, 200, 300, 400)
_TREND_SIZE = 300
_OTHER_SAMPLES = 12
_TRUE_MEAN = {"color": style.GREEN, "lw": 1.8, "ls": "--"}
_CHANCE = {"color": style.SKY, "alpha": 0.5, "lw": 7}
_AVERAGE = style.SUMMARY | {"marker": "o", "ms": 5, "lw": 1}


class _Sample(NamedTuple):
    x: Array
    truth: Array
    fitted: stats.Fitted


@lru_cache(maxsize=1)
def _fit_straight_line(curvature: float, size: int, seed: int) -> _Sample:
    """Counts whose log mean is a parabola in x, fitted with a line."""
    place, draws = generator(seed, "explorer").random((size, 2)).T
    order = np.argsort(place)
    x = 4 * place[order] - 2
    truth = np.exp(0.4 + 0.35 * x + curvature * (x**2 - 4 / 3))
    y = _POISSON.quantile(draws[order], truth)
    return _Sample(x, truth, stats.fit("y ~ x", {"x": x, "y": y}).fitted())


def _curvature_slider(start: float) -> Slider:
    return Slider("Missing curvature", _CURVATURES, start, "{:.2f}")


class _ResidualPanel:
    def __init__(self, ax: Axes) -> None:
        ax.set(xlim=(-2.05, 2.05), ylim=(-3.5, 5), xlabel="Predictor x", ylabel="Pearson residual")
        ax.axhline(0, **style.ZERO)
        self._points = CountPoints(ax)

    def show(self, sample: _Sample) -> Array:
        values = sample.fitted.residuals()
        self._points.set(sample.x, values, sample.fitted.y)
        return values


def trend(curvature: float = 0) -> Explorer:
    """A straight-line Poisson model of counts whose true log mean may bend.

    Parameters
    ----------
    curvature
        The missing coefficient of x², from -0.5 to 0.5.

    Examples
    --------
    >>> import residlab as rl
    >>> rl.explore.trend(curvature=-0.4)
    <Explorer at Missing curvature: -0.40>
    """
    return Explorer(
        _trend_scene,
        {"curvature": _curvature_slider(curvature), "seed": SeedButton()},
        "Left: simulated counts against a predictor, with the true and the fitted mean. Right: "
        "their Pearson residuals. The points always lie on falling bands; when the true mean "
        "bends, they move from one band to another and their centre bends too.",
    )


def _trend_scene(figure: Figure) -> Update:
    left, right = figure.subplots(1, 2)
    left.set(xlim=(-2.05, 2.05), ylim=(-0.5, 13), xlabel="Predictor x", ylabel="Count")
    counts = CountPoints(left, alpha=0.4)
    fitted, truth = Lines(left, **style.SUMMARY), Lines(left, **_TRUE_MEAN)
    panel = _ResidualPanel(right)
    means = ("True mean", _TRUE_MEAN), ("Fitted mean", style.SUMMARY)
    legend_below(left, *means, *CountPoints.LEGEND)

    def update(curvature: float, seed: int) -> str:
        sample = _fit_straight_line(curvature, _TREND_SIZE, seed)
        counts.set(sample.x, sample.fitted.y, sample.fitted.y)
        truth.set(sample.x, sample.truth)
        fitted.set(sample.x, sample.fitted.mean)
        fifths = np.array_split(panel.show(sample), 5)
        first, _, middle, _, last = (rounded(fifth.mean(), 2) for fifth in fifths)
        return (
            f"{_verdict(curvature)} The residuals average {first} in the leftmost fifth of the "
            f"points, {middle} in the middle fifth and {last} in the rightmost."
        )

    return update


def _verdict(curvature: float) -> str:
    return "The model misses a bend." if curvature else "The model has the right form."


def group_averages(groups: int = 5, size: int = 200, curvature: float = -0.25) -> Explorer:
    """Average residuals in ordered groups, each beside the range that chance allows.

    Parameters
    ----------
    groups
        2 to 6, 8, 10, 15 or 20.
    size
        The observations: 20, 30, 50, 75, 100, 150, 200, 300 or 400.
    curvature
        The missing coefficient of x², from -0.5 to 0.5.

    Examples
    --------
    >>> import residlab as rl
    >>> rl.explore.group_averages(groups=10, size=400)
    <Explorer at Groups: 10; Observations: 400; Missing curvature: -0.25>
    """
    controls = {
        "groups": Slider("Groups", (2, 3, 4, 5, 6, 8, 10, 15, 20), groups),
        "size": Slider("Observations", _SIZES, size),
        "curvature": _curvature_slider(curvature),
        "seed": SeedButton(start=2),
    }
    return Explorer(
        _groups_scene,
        controls,
        "Left: Pearson residuals against a predictor, cut into groups of equal size. Right: each "
        "group's average residual, over a bar that reaches two standard errors each way from "
        "zero. Averages beyond their bar are drawn as diamonds.",
    )


def _groups_scene(figure: Figure) -> Update:
    left, right = figure.subplots(1, 2)
    panel, cuts = _ResidualPanel(left), Lines(left, color=style.GREY, lw=0.6)
    right.set(xlim=left.get_xlim(), ylim=(-2.3, 2.3), xlabel="Predictor x")
    right.set_ylabel("Average Pearson residual")
    right.axhline(0, **style.ZERO)
    bars, path = Lines(right, **_CHANCE), Lines(right, **_AVERAGE)
    flagged = Points(right, style.FLAGGED, alpha=1)
    entries = ("0 ± 2 standard errors", _CHANCE), ("Beyond that", style.FLAGGED)
    legend_below(left, ("y = 0", OPEN_POINTS), ("Group average", _AVERAGE), *entries)

    def update(groups: int, size: int, curvature: float, seed: int) -> str:
        sample = _fit_straight_line(curvature, size, seed)
        group = summaries.ordered_groups(sample.x, groups)
        centres, averages = summaries.group_means(np.array([sample.x, panel.show(sample)]), group)
        reach = 2 / np.sqrt(np.bincount(group))
        beyond = abs(averages) > reach
        ends = np.flatnonzero(np.diff(group))
        edges = (sample.x[ends] + sample.x[ends + 1]) / 2
        cuts.between(edges, -4, edges, 6)
        bars.between(centres, -reach, centres, reach)
        path.set(centres, averages)
        flagged.set(centres[beyond], averages[beyond])
        return (
            f"{_verdict(curvature)} With {size / groups:.3g} per group, an average has a standard "
            f"error of about {np.sqrt(groups / size):.2f}. Averages more than two standard errors "
            f"from zero: {beyond.sum()} of {groups}. From left to right their signs are "
            f"{' '.join(np.where(averages > 0, '+', '−'))}."
        )

    return update


def smoother(span: float = 0.3, size: int = 100) -> Explorer:
    """A smoother through the residuals of a right model, where the predictor thins out.

    Parameters
    ----------
    span
        The share of the data that counts as near, from 0.1 to 1.
    size
        The observations: 50, 75, 100, 150, 200, 300 or 400.

    Examples
    --------
    >>> import residlab as rl
    >>> rl.explore.smoother(span=0.6)
    <Explorer at Span: 0.6; Observations: 100>
    """
    controls = {
        "span": Slider("Span", (0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.8, 1), span),
        "size": Slider("Observations", _SIZES[2:], size),
        "seed": SeedButton(start=7),
    }
    return Explorer(
        _smoother_scene,
        controls,
        "Left: Pearson residuals of a correct model against a predictor that has few large "
        "values, with a smooth curve through them. Right: that curve among the curves of other "
        "samples from the same model. They fan out where the data are sparse.",
    )


def _smoother_scene(figure: Figure) -> Update:
    left, right = figure.subplots(1, 2, sharex=True, sharey=True)
    left.set(xlim=(-0.1, 10.1), ylim=(-3, 3.5), ylabel="Pearson residual")
    points, others = Points(left, alpha=0.5), Lines(right, **style.BANDS)
    curves = []
    for ax in (left, right):
        ax.set_xlabel("Predictor x")
        ax.axhline(0, **style.ZERO)
        curves.append(Lines(ax, **style.SUMMARY))
    entries = ("This sample's smoother", style.SUMMARY), ("Other samples' smoothers", style.BANDS)
    legend_below(left, *entries)
    grid = np.linspace(0, 10, 101)

    def update(span: float, size: int, seed: int) -> str:
        x = -np.log1p(-np.arange(size) / size)  # exponential quantiles, which thin out
        x *= 10 / x[-1]
        mean = np.exp(0.5 + 0.1 * x)
        y = _POISSON.sample(generator(seed, "explorer"), np.tile(mean, (1 + _OTHER_SAMPLES, 1)))
        values = stats.residuals(y, mean)
        smooth = summaries.smoother(x, values, grid, span)
        points.set(x, values[0])
        others.set(grid, smooth[1:])
        for curve in curves:
            curve.set(grid, smooth[0])
        crowded, sparse = (np.sqrt(np.mean(smooth[:, place] ** 2)) for place in (10, -1))
        return (
            f"The model is exactly right, so every bend is noise. Only {np.sum(x > 7)} of the "
            f"{size} observations lie beyond x = 7. The smoothers typically stray {crowded:.2f} "
            f"from zero at x = 1, and {sparse:.2f} at x = 10. This one ends at "
            f"{rounded(smooth[0, -1], 2)}."
        )

    return update
