"""Lesson 2: zero counts, and exposure."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from residlab import stats
from residlab.explore.artists import (
    KIND_NAMES,
    CountPoints,
    Lines,
    Points,
    legend_below,
    rounded,
)
from residlab.explore.controls import Menu, SeedButton, Slider
from residlab.explore.explorer import Explorer, Update
from residlab.plots import style
from residlab.stats.arrays import generator

_POISSON = stats.Poisson()
_SAMPLE_SIZE = 200
_MEANS = (0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.75, 1, 1.5, 2, 3)
_SPREADS = (1, 1.2, 1.5, 2, 3, 5, 7, 10, 15, 20, 30)
_RATE = 4.0


def zeros(mean: float = 1) -> Explorer:
    """What happens to the floor, and to the counts on it, as the mean shrinks towards zero.

    Parameters
    ----------
    mean
        The fitted mean, from 0.01 to 3.

    Examples
    --------
    >>> import residlab as rl
    >>> rl.explore.zeros(mean=0.1)
    <Explorer at Fitted mean: 0.1>
    """
    return Explorer(
        _zeros_scene,
        {"mean": Slider("Fitted mean", _MEANS, mean), "seed": SeedButton(start=1)},
        "Left: Pearson residuals of simulated counts that share one mean, with the zeros in the "
        "lowest row. Right: the raw, Pearson and deviance residual of a zero against the fitted "
        "mean. All three curves rise to 0 as the mean shrinks.",
    )


def _zeros_scene(figure: Figure) -> Update:
    left, right = figure.subplots(1, 2)
    left.set(xlim=(-3, _SAMPLE_SIZE + 4), ylim=(-2.2, 10.5), title=f"{_SAMPLE_SIZE} counts")
    left.set(xlabel="Observation", ylabel="Pearson residual")
    left.axhline(0, **style.ZERO)
    points = CountPoints(left)
    legend_below(left, *CountPoints.LEGEND)
    _draw_floors(right)
    cursor = Lines(right, color=style.INK, lw=0.8)
    (marks,) = right.plot([], [], "o", mfc=style.PAPER, mec=style.INK, ms=5, animated=True)
    order = np.arange(1, _SAMPLE_SIZE + 1)

    def update(mean: float, seed: int) -> str:
        y = _POISSON.quantile(generator(seed, "explorer").random(_SAMPLE_SIZE), mean)
        points.set(order, stats.residuals(y, mean), y)
        floors = [float(stats.residuals(0, mean, kind=kind)) for kind in KIND_NAMES]
        cursor.set(mean, [right.get_ylim()])
        marks.set_data([mean] * 3, floors)
        raw, pearson, deviance = map(rounded, floors)
        return (
            f"At mean {mean:g} the model expects {_SAMPLE_SIZE * np.exp(-mean):.0f} zeros in "
            f"{_SAMPLE_SIZE}, and this sample has {np.sum(y == 0)}. A zero has raw residual "
            f"{raw}, Pearson residual {pearson} and deviance residual {deviance}. A count of 1 has "
            f"Pearson residual {rounded(stats.residuals(1, mean))}."
        )

    return update


def _draw_floors(ax: Axes) -> None:
    means = np.linspace(0.01, 1.76, 100) ** 2
    looks = zip(KIND_NAMES.items(), style.PALETTE, ("-", "--", "-."), strict=False)
    for (kind, name), colour, dashes in looks:
        ax.plot(means, stats.residuals(0, means, kind=kind), dashes, color=colour, label=name)
    ax.set(xlim=(-0.03, 3.1), ylim=(-3.2, 0.05), title="The three floors")
    ax.set(xlabel="Fitted mean", ylabel="Residual of a zero")
    ax.legend(loc="upper right")


def exposure(spread: float = 10, offset: bool = False) -> Explorer:
    """Counts with one true rate and unequal exposures, fitted with and without an offset.

    Parameters
    ----------
    spread
        The longest exposure over the shortest, from 1 to 30.
    offset
        Whether the model has the offset.

    Examples
    --------
    >>> import residlab as rl
    >>> rl.explore.exposure(spread=20, offset=True)
    <Explorer at Exposure spread: ×20; Offset: In the model>
    """
    controls = {
        "spread": Slider("Exposure spread", _SPREADS, spread, "×{:g}"),
        "offset": Menu("Offset", {"Left out": False, "In the model": True}, offset),
        "seed": SeedButton(),
    }
    return Explorer(
        _exposure_scene,
        controls,
        "Left: simulated claim counts against exposure, with the fitted mean as a line. Right: "
        "their Pearson residuals against exposure. Without an offset the line is flat and the "
        "residuals climb; with one the line slopes and the residuals are level.",
    )


def _exposure_scene(figure: Figure) -> Update:
    left, right = figure.subplots(1, 2, sharex=True)
    left.set(xlim=(0, 4.05), ylim=(-1, 28), xlabel="Exposure (years)", ylabel="Claims")
    right.set(ylim=(-4, 6.5), xlabel="Exposure (years)", ylabel="Pearson residual")
    right.axhline(0, **style.ZERO)
    counts, residuals = Points(left), Points(right)
    line = Lines(left, **style.SUMMARY)
    legend_below(left, ("One policy", style.POINTS), ("Fitted mean", style.SUMMARY))

    def update(spread: float, offset: bool, seed: int) -> str:
        place, draws = generator(seed, "explorer").random((2, _SAMPLE_SIZE))
        shortest = 4 / (spread + 1)  # so that the exposures average 2 years at any spread
        years = shortest * (1 + (spread - 1) * np.sort(place))
        y = _POISSON.quantile(draws, _RATE * years)
        # With only an intercept, the Poisson estimate is the total count over the total exposure.
        weights = years if offset else np.ones(_SAMPLE_SIZE)
        estimate = y.sum() / weights.sum()
        values = stats.residuals(y, estimate * weights)
        counts.set(years, y)
        residuals.set(years, values)
        line.set([0, 4], [0, 4 * estimate] if offset else estimate)
        quarters = values.reshape(4, -1).mean(axis=1)
        model = f"Without an offset, the model expects {estimate:.2f} claims of every policy."
        if offset:
            model = f"With the offset, the model expects {estimate:.2f} claims a year."
        comparison = (
            f"Pearson residuals average {rounded(quarters[0], 2)} in the shortest quarter of the "
            f"policies and {rounded(quarters[-1], 2)} in the longest."
        )
        if spread == 1:
            comparison = "All exposures are equal, so the two models have the same residuals."
        return f"Every policy truly averages {_RATE:g} claims a year. {model} {comparison}"

    return update
