"""Lesson 8: a model with one hidden defect, or none, to diagnose and mend."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from residlab import stats
from residlab.explore.artists import Lines, Points, label_axes, legend_below, rounded
from residlab.explore.controls import Menu, SeedButton
from residlab.explore.explorer import Explorer, Update
from residlab.plots import style, summaries
from residlab.stats.arrays import generator

_ROWS, _SITES, _GROUPS = 300, 15, 10
_AVERAGE = {"color": style.INK, "marker": "o", "ms": 6, "mec": style.PAPER, "ls": "none"}
_RANGE = {"color": style.SKY, "lw": 8}


class Repair(NamedTuple):
    label: str
    formula: str
    defect: dict[str, Any]  # the arguments of `simulate` that call for this repair
    explanation: str
    view: str | None = None  # the one in which the defect shows
    family: str = "poisson"


REPAIRS = {
    "none": Repair("Leave it alone", "y ~ x + z", {}, "Nothing was wrong with y ~ x + z."),
    "curve": Repair(
        "Add x²",
        "y ~ x + z + I(x^2)",
        {"curvature": -0.5},
        "The effect of x was curved, which made a hump against x.",
        "x",
    ),
    "interaction": Repair(
        "Add x × z",
        "y ~ x * z",
        {"interaction": 0.35},
        "The effect of x depended on z, which made a slope against x × z.",
        "x × z",
    ),
    "offset": Repair(
        "Offset for area",
        "y ~ x + z + offset(log(area))",
        {"exposure_spread": 0.4},
        "Counts grew with the area searched, which made a slope against area.",
        "area",
    ),
    "sites": Repair(
        "Random site effect",
        "y ~ x + z + (1 | site)",
        {"cluster_sd": 0.5},
        "Sites differed, which pushed whole sites above or below zero.",
        "site",
    ),
    "variance": Repair(
        "Negative binomial",
        "y ~ x + z",
        {"overdispersion": 0.4},
        "The mean was right but the variance too small: wide residuals, and no shape in any view.",
        family="negative_binomial",
    ),
}
_VIEWS = {
    "x": (-3.3, 3.3),
    "z": (-3.3, 3.3),
    "x × z": (-4, 4),
    "area": (0.1, 3.2),
    "site": (0.2, 15.8),
}


class _Mystery(Explorer):
    def _moved(self, name: str, value: Any) -> None:
        if name == "seed":  # the last verdict would give the new mystery away
            self.set(seed=value, repair="undecided")
        else:
            super()._moved(name, value)


def mystery_model(seed: int = 0) -> Explorer:
    """Look at a Poisson fit from every side, choose a repair, and see whether it was the one.

    Parameters
    ----------
    seed
        Which mystery comes first. Each run of six holds every answer once.

    Examples
    --------
    >>> import residlab as rl
    >>> rl.explore.mystery_model(seed=6)
    <Explorer at Plot against: x; Your repair: Still looking>
    """
    verdicts = {"Still looking": "undecided"} | {r.label: name for name, r in REPAIRS.items()}
    controls = {
        "view": Menu("Plot against", {name: name for name in _VIEWS}, "x"),
        "repair": Menu("Your repair", verdicts, "undecided"),
        "seed": SeedButton("New mystery", seed),
    }
    return _Mystery(
        _scene,
        controls,
        "Pearson residuals of a Poisson model with a hidden defect, or none: against fitted means "
        "on the left, and against a chosen covariate on the right, with group averages and the "
        "range that chance allows them. The caption gives the averages.",
    )


@lru_cache(maxsize=8)
def case(seed: int) -> tuple[str, pd.DataFrame]:
    """A mystery's answer and its data. Each run of six mysteries holds every answer once."""
    names = generator(seed // len(REPAIRS), "order of mysteries").permutation(list(REPAIRS))
    answer, rng = str(names[seed % len(REPAIRS)]), generator(seed, "mystery")
    while True:
        data, _, _ = stats.simulate(
            _ROWS, intercept=1.2, slope=0.4, clusters=_SITES, seed=rng, **REPAIRS[answer].defect
        )
        area = data["exposure"] if answer == "offset" else rng.lognormal(0, 0.4, _ROWS)
        data = data.assign(area=area, site=data["cluster"] + 1, **{"x × z": data["x"] * data["z"]})
        if _is_fair(data, answer):
            return answer, data


def _is_fair(data: pd.DataFrame, answer: str) -> bool:
    """A defect must be plain to see in its own view, and no other view may mislead."""
    first = _fit(data, "none")
    values, dispersion = first.residuals(), first.dispersion
    for view in _VIEWS:
        if (answer, view) == ("curve", "x × z"):
            continue  # a large product needs a large x, so the hump shows there too
        _, means, limits = _averages(data[view].to_numpy(), values)
        outside = np.sum(abs(means) > limits)
        is_telling = outside >= 3 if view == REPAIRS[answer].view else outside <= 1
        if not is_telling:
            return False
    if answer == "none":
        return abs(dispersion - 1) < 0.1
    return dispersion > (1.8 if answer == "variance" else 1.35)


def _fit(data: pd.DataFrame, repair: str) -> stats.Model:
    return stats.fit(REPAIRS[repair].formula, data, REPAIRS[repair].family)


def _averages(x: Any, values: Any) -> tuple[Any, Any, Any]:
    """For each group along x: its centre, its average, and two standard errors of that."""
    group = summaries.ordered_groups(x, _SITES if x.dtype.kind == "i" else _GROUPS)
    centres, means = summaries.group_means(np.stack([x, values]), group)
    return centres, means, 2 * values.std() / np.sqrt(np.bincount(group))


def _scene(figure: Figure) -> Update:
    left, right = figure.subplots(1, 2, sharey=True)
    left.set(xlim=(0, 13), ylim=(-3, 4))
    panels = []
    for ax in (left, right):
        ax.axhline(0, **style.ZERO)
        panels.append((Points(ax, alpha=0.3), Lines(ax, **_RANGE), Points(ax, _AVERAGE, 1)))
    legend_below(
        left,
        ("One row", style.POINTS),
        ("Group average", _AVERAGE),
        ("± 2 standard errors", _RANGE),
    )

    def update(view: str, repair: str, seed: int) -> str:
        answer, data = case(seed)
        model = _fit(data, "none" if repair == "undecided" else repair)
        fitted = model.fitted("conditional")
        values = fitted.residuals()
        label_axes(left, "pearson", "conditional" if model.is_mixed else None)
        right.set(xlim=_VIEWS[view], xlabel=view)
        for x, ax, (rows, ranges, dots) in zip(
            (fitted.mean, data[view].to_numpy()), (left, right), panels, strict=True
        ):
            centres, means, limits = _averages(x, values)
            rows.set(np.clip(x, *ax.get_xlim()), values)
            ranges.between(centres, -limits, centres, limits)
            dots.set(centres, means)
        facts = f"Dispersion {model.dispersion:.2f}; AIC {model.aic:.0f}."
        if repair == "undecided":
            listed = ", ".join(rounded(mean, 1) for mean in means)
            return f"Mystery {seed + 1}, fitted as y ~ x + z. {facts} Averages by {view}: {listed}."
        return f"Mystery {seed + 1}. {facts} {_verdict(repair, answer)}"

    return update


def _verdict(repair: str, answer: str) -> str:
    if repair == answer:
        return f"That is the one. {REPAIRS[answer].explanation}"
    if answer == "none":
        return "This repair was not needed. Was anything in the first fit beyond chance?"
    if repair == "variance":
        return (
            "Not the one. A larger variance can absorb the misfit and bring the dispersion down, "
            "but a pattern is still there in one of the views."
        )
    return "Not the one: the defect is still there. Go through the views again."
