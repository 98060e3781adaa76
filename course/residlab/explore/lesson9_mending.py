"""Lesson 9: one defect under each remedy, and whether the slope's interval can then be trusted."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy import special

from residlab import stats
from residlab.explore.artists import (
    Lines,
    Points,
    Rootogram,
    legend_below,
)
from residlab.explore.controls import Menu, SeedButton
from residlab.explore.explorer import Explorer, Update
from residlab.plots import style
from residlab.stats.arrays import Array, generator

_STUDIES, _SLOPE = 40, 0.3
_X = np.linspace(-2, 2, 300)
_DEFECTS = {
    "Extra variance": "variance",
    "Extra zeros": "zeros",
    "Extra zeros at low x": "sloping_zeros",
    "None": "none",
}
_REMEDIES = {
    "None (Poisson)": "none",
    "Scaled errors": "scaled",
    "Negative binomial": "negative_binomial",
    "Zero inflation": "zero_inflation",
    "Hurdle": "hurdle",
}
_ARGUMENTS: dict[str, dict[str, Any]] = {
    "negative_binomial": {"family": "negative_binomial"},
    "zero_inflation": {"zero_inflation": "~ x"},
    "hurdle": {"hurdle": "~ x"},
}
_COVERS = {"color": style.BLUE, "lw": 1.6}
_MISSES = {"color": style.VERMILION, "lw": 1.6}
_MISSED = style.FLAGGED | {"ms": 4}
_TRUTH = {"color": style.INK, "lw": 1, "ls": "--"}


def mended_model(defect: str = "variance", remedy: str = "none") -> Explorer:
    """Forty studies with one defect, each fitted with a remedy of your choice.

    Parameters
    ----------
    defect
        "variance", "zeros", "sloping_zeros" (more of them at low x) or "none".
    remedy
        "none", "scaled" (standard errors), "negative_binomial", "zero_inflation" or "hurdle".

    Examples
    --------
    >>> import residlab as rl
    >>> rl.explore.mended_model("zeros", "hurdle")
    <Explorer at Defect: Extra zeros; Remedy: Hurdle>
    """
    controls = {
        "defect": Menu("Defect", _DEFECTS, defect),
        "remedy": Menu("Remedy", _REMEDIES, remedy),
        "seed": SeedButton("New studies"),
    }
    return Explorer(
        _scene,
        controls,
        f"Left: the hanging rootogram of one simulated study. Right: the 95% intervals for the "
        f"slope from {_STUDIES} such studies, beside the true slope. Under the right remedy the "
        "bars end near zero, and nearly every interval covers the truth.",
    )


def _counts(defect: str, seed: int) -> Array:
    """A row for each study. A seed gives every remedy the same counts."""
    chance, zeroing = generator(seed, "explorer").random((2, _STUDIES, len(_X)))
    family = stats.NegativeBinomial(theta=1.2) if defect == "variance" else stats.Poisson()
    structural = {"zeros": 0.4, "sloping_zeros": special.expit(-1 - _X)}.get(defect, 0)
    return np.asarray(family.quantile(chance, np.exp(1.2 + _SLOPE * _X)) * (zeroing >= structural))


def _studies(defect: str, remedy: str, seed: int) -> tuple[stats.Model, Array, Array]:
    """The first study's model, and every study's estimate and standard error of the slope."""
    counts = _counts(defect, seed)
    first = stats.fit("y ~ x", {"x": _X, "y": counts[0]}, **_ARGUMENTS.get(remedy, {}))
    # The studies share their design, so they are fitted together, ten times faster than singly.
    fits = first.refitter.refit(counts)
    problem = fits.problem
    # The fitter has a basis of its own. These weights on its parameters give the slope.
    _, weights = problem.count.basis.back @ problem.split(np.eye(problem.size)).beta.T
    singly = (
        replace(fits, y=fits.y[[n]], parameters=fits.parameters[[n]], effects=fits.effects[[n]])
        for n in range(_STUDIES)
    )
    variances = np.array([weights @ fit.covariance() @ weights for fit in singly])
    if remedy == "scaled":
        squares = fits.fitted("conditional").residuals() ** 2
        variances *= squares.sum(axis=1) / first.df_residual
    return first, fits.parameters @ weights, np.sqrt(variances)


def _scene(figure: Figure) -> Update:
    left, right = figure.subplots(1, 2)
    rootogram = Rootogram(left, (-9, 13))
    left.set_title("The first study")
    right.set(xlim=(0, _STUDIES + 1), ylim=(0, 0.9), xlabel="Study", ylabel="Slope of x")
    right.set_title("95% intervals")
    right.axhline(_SLOPE, **_TRUTH)
    lines = Lines(right, **_COVERS), Lines(right, **_MISSES)
    marks = Points(right, _MISSED, alpha=1)
    entries = ("True slope", _TRUTH), ("Covers it", _COVERS), ("Misses it", _MISSED | {"ls": "-"})
    legend_below(left, *Rootogram.LEGEND, *entries)
    study = np.arange(1, _STUDIES + 1)

    def update(defect: str, remedy: str, seed: int) -> str:
        first, slopes, errors = _studies(defect, remedy, seed)
        observed, expected = rootogram.set(first.fitted())
        low, high = slopes - 1.96 * errors, slopes + 1.96 * errors
        missed = (low > _SLOPE) | (high < _SLOPE)
        for line, rows in zip(lines, (~missed, missed), strict=True):
            line.between(study[rows], low[rows], study[rows], high[rows])
        marks.set(study[missed], slopes[missed])
        return (
            f"Of {_STUDIES} intervals, {np.sum(~missed)} cover the true slope, {_SLOPE}; honest "
            f"ones would manage about {0.95 * _STUDIES:.0f}. The estimates average "
            f"{slopes.mean():.2f}, and the intervals are {np.mean(high - low):.2f} wide. The first "
            f"study has {observed[0]} zeros, where its model expects {expected[0]:.0f}, and an AIC "
            f"of {first.aic:.0f}."
        )

    return update
