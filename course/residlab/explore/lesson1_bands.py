"""Lesson 1: the bands that Poisson residuals fall on."""

import numpy as np
from matplotlib.figure import Figure

from residlab import stats
from residlab.explore.artists import (
    KIND_NAMES,
    CountPoints,
    Lines,
    kind_menu,
    legend_below,
    log_mean_axis,
    rounded,
)
from residlab.explore.band_chart import BandChart, Setting
from residlab.explore.controls import SeedButton, Slider
from residlab.explore.explorer import Explorer, Update
from residlab.plots import style
from residlab.stats.arrays import generator

MEANS = (0.1, 0.25, 0.4, 0.5, 0.75, 1, 1.25, 1.5, 1.75, *(half / 2 for half in range(4, 21)))
_LIMITS = {"raw": (-10.6, 9.0), "pearson": (-3.6, 4.8), "deviance": (-4.9, 3.9)}
_SAMPLE_SIZE = 250
_SPREADS = (1, 1.2, 1.5, 2, 3, 5, 7, 10, 15, 25)


def bands(mean: float = 2, kind: str = "pearson") -> Explorer:
    """The residuals that a Poisson count can have, and how probable each one is.

    Parameters
    ----------
    mean
        The fitted mean, from 0.1 to 10.
    kind
        "raw", "pearson" or "deviance".

    Examples
    --------
    >>> import residlab as rl
    >>> rl.explore.bands(mean=4, kind="deviance")
    <Explorer at Fitted mean: 4; Residual: Deviance>
    """
    return Explorer(
        _bands_scene,
        {"mean": Slider("Fitted mean", MEANS, mean), "kind": kind_menu(kind)},
        "Left: one horizontal bar for each possible count, at the height of its residual and as "
        "long as its probability. Right: the same residuals against the fitted mean, where each "
        "count traces a falling curve. The curve of zeros is the floor.",
        size=(8.0, 3.8),
    )


def _bands_scene(figure: Figure) -> Update:
    chart = BandChart(figure, "fitted mean", max(MEANS), redraws_bands=False)

    def update(mean: float, kind: str) -> str:
        at_mean = chart.show(Setting("poisson", kind, max(MEANS)), mean, _LIMITS[kind])
        first, second = np.diff(at_mean.residuals[:3])
        spacing = f"are {first:.3f} apart"
        if kind == "deviance":
            spacing = f"close up as they rise (gaps of {first:.3f}, then {second:.3f})"
        return (
            f"At mean {mean:g} the bands {spacing}. The floor is at "
            f"{rounded(at_mean.residuals[0])}, and a count lands on it with probability "
            f"{at_mean.chances[0]:.2g}. {at_mean.coverage}"
        )

    return update


def correct_model(mean: float = 1, spread: float = 1, kind: str = "pearson") -> Explorer:
    """Residuals of simulated counts about their true means: what a right model looks like.

    Parameters
    ----------
    mean
        The middle mean, from 0.1 to 30.
    spread
        The largest mean over the smallest, from 1 to 25.
    kind
        "raw", "pearson" or "deviance".

    Examples
    --------
    >>> import residlab as rl
    >>> rl.explore.correct_model(mean=0.5, spread=10)
    <Explorer at Middle mean: 0.5; Residual: Pearson; Spread of means: ×10>
    """
    controls = {
        "mean": Slider("Middle mean", (0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10, 20, 30), mean),
        "kind": kind_menu(kind),
        "spread": Slider("Spread of means", _SPREADS, spread, "×{:g}"),
        "seed": SeedButton(start=1),
    }
    return Explorer(
        _sample_scene,
        controls,
        "Residuals of simulated Poisson counts from a correct model, against a predictor on the "
        "left and against the fitted mean on the right. Zero counts lie on the floor.",
    )


def _sample_scene(figure: Figure) -> Update:
    left, right = figure.subplots(1, 2, sharey=True)
    left.set(xlim=(-0.02, 1.02), xlabel="Predictor x")
    log_mean_axis(right, (0.017, 180))
    right.set_xlabel("Fitted mean (log scale)")
    panels = []
    for ax in (left, right):
        ax.axhline(0, **style.ZERO)
        floor = Lines(ax, **style.FLOOR | {"lw": 1})
        panels.append((floor, CountPoints(ax)))
    legend_below(left, *CountPoints.LEGEND, ("Floor", style.FLOOR))

    def update(mean: float, kind: str, spread: float, seed: int) -> str:
        limits = (-15, 15) if kind == "raw" else (-4, 5)
        left.set(ylim=limits, ylabel=f"{KIND_NAMES[kind]} residual")
        x, draws = generator(seed, "explorer").random((2, _SAMPLE_SIZE))
        x.sort()
        floor = stats.Fitted.of(0, mean * spread ** (x - 0.5))
        sample = floor.at(floor.quantile(draws))
        values, lowest = sample.residuals(kind), floor.residuals(kind)
        for (line, points), across in zip(panels, (x, sample.mean), strict=True):
            line.set(across, lowest)
            points.set(across, values, sample.y)
        zeros = np.sum(sample.y == 0)
        means = f"Every mean is {mean:g}, so the bands are level."
        if spread > 1:
            means = f"The means rise from {sample.mean[0]:.3g} to {sample.mean[-1]:.3g} with x, "
            means += "so the bands fall."
        return (
            f"{means} The model is exactly right. Of {_SAMPLE_SIZE} counts, {zeros} are zero "
            f"and {np.sum(values < 0)} have a negative residual. The residuals average "
            f"{rounded(values.mean(), 2)}, with standard deviation {values.std():.2f}."
        )

    return update
