"""Lesson 9: one defect under each remedy, and whether the slope's interval can then be trusted."""

import warnings
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy import special

from residlab import stats
from residlab.explore.controls import Redraw, Selector
from residlab.explore.engine import Explorer, Update
from residlab.explore.parts import Cloud, Rootogram, Strokes, legend_below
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
        "defect": Selector("Defect", _DEFECTS, defect),
        "remedy": Selector("Remedy", _REMEDIES, remedy),
        "seed": Redraw("New studies"),
    }
    return Explorer(
        _scene,
        controls,
        f"Left: the hanging rootogram of one simulated study. Right: the 95% intervals for the "
        f"slope from {_STUDIES} such studies, beside the true slope. Under the right remedy the "
        "bars end near zero, and nearly every interval covers the truth.",
        refits=True,
    )


def _counts(defect: str, seed: int) -> Array:
    """A row for each study. A seed gives every remedy the same counts."""
    chance, zeroing = generator(seed, "explorer").random((2, _STUDIES, len(_X)))
    family = stats.NegativeBinomial(theta=1.2) if defect == "variance" else stats.Poisson()
    structural = {"zeros": 0.4, "sloping_zeros": special.expit(-1 - _X)}.get(defect, 0)
    return np.asarray(family.quantile(chance, np.exp(1.2 + _SLOPE * _X)) * (zeroing >= structural))


@lru_cache(maxsize=len(_DEFECTS) * len(_REMEDIES))
def _studies(defect: str, remedy: str, seed: int) -> tuple[stats.Model, Array]:
    """The first study's model, and every study's estimate and standard error of the slope."""
    # A needless remedy warns that it has vanished, and the picture shows as much.
    with warnings.catch_warnings(action="ignore", category=stats.FitWarning):
        models = [
            stats.fit("y ~ x", {"x": _X, "y": y}, **_ARGUMENTS.get(remedy, {}))
            for y in _counts(defect, seed)
        ]
    slopes = np.array([(model.coefficients["x"], model.standard_errors["x"]) for model in models])
    if remedy == "scaled":
        slopes[:, 1] *= np.sqrt([model.dispersion for model in models])
    return models[0], slopes.T


def _scene(figure: Figure) -> Update:
    left, right = figure.subplots(1, 2)
    rootogram = Rootogram(left, (-9, 13))
    left.set_title("The first study")
    right.set(xlim=(0, _STUDIES + 1), ylim=(0, 0.9), xlabel="Study", ylabel="Slope of x")
    right.set_title("95% intervals")
    right.axhline(_SLOPE, **_TRUTH)
    lines = Strokes(right, **_COVERS), Strokes(right, **_MISSES)
    marks = Cloud(right, _MISSED, alpha=1)
    entries = ("True slope", _TRUTH), ("Covers it", _COVERS), ("Misses it", _MISSED | {"ls": "-"})
    legend_below(left, *Rootogram.LEGEND, *entries)
    study = np.arange(1, _STUDIES + 1)

    def update(defect: str, remedy: str, seed: int) -> str:
        first, (slopes, errors) = _studies(defect, remedy, seed)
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
