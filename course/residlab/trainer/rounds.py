"""Rounds of each game. Data are redrawn until a defect is plainly present or plainly absent."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from residlab import plots, stats
from residlab.plots import style, summaries

BANDS, TREND, NO_PANEL = "Only bands", "A real trend", "None"
_GROUPS, _PANELS = 8, 6
# Limits on a likelihood ratio's signed root, which is standard normal when nothing is wrong.
_ABSENT = (0.0, 1.0)
_PRESENT = {"easy": (7.0, np.inf), "hard": (4.0, 6.0)}


@dataclass(frozen=True)
class Round:
    """``reveal`` draws the picture that goes with the explanation."""

    question: str
    options: tuple[str, ...]
    answer: str
    explanation: str
    model: stats.Model
    figure: Figure
    reveal: Callable[[], Figure]


def _fit(formula: str, data: Any, family: str) -> stats.Model:
    with warnings.catch_warnings(action="ignore", category=stats.FitWarning):
        return stats.fit(formula, data, family)


def _response(rng: np.random.Generator) -> tuple[str, dict[str, Any]]:
    """A kind of response whose residuals are strongly banded: its name and its settings."""
    kind = rng.choice(["counts", "counts", "binary", "grouped"])
    if kind == "counts":
        return "Poisson counts", {"family": "poisson", "intercept": rng.uniform(-0.7, 0.8)}
    settings = {"family": "binomial", "intercept": rng.uniform(-1, 0.5), "slope": 0.8}
    if kind == "binary":
        return "binary outcomes", settings
    return "groups of 4 trials", settings | {"trials": 4}


def trend_round(rng: np.random.Generator, level: str) -> Round:
    """Half of these plots show only bands. The rest hide a bend in the effect of x."""
    name, settings = _response(rng)
    bend = rng.choice([-1, 1]) * (rng.random() < 0.5)  # a hump, a valley, or 0 for neither
    is_binary = settings["family"] == "binomial" and "trials" not in settings
    rows = 500 if is_binary else 250
    model = _trend_model(rng, rows, settings, bend, _PRESENT[level] if bend else _ABSENT)
    if bend:
        shape, ends = ("a valley", "above") if bend > 0 else ("a hump", "below")
        explanation = (
            f"The true effect of x was curved, and the fit was straight. That leaves {shape}: "
            f"the averages lie {ends} zero at both ends and on the other side in the middle. "
            "Follow where the points are thickest, not the lines on which they lie."
        )
    else:
        explanation = (
            f"These data came from the very model that was fitted, and all {_GROUPS} of the "
            "averages lie within two standard errors of zero. Each curve holds the rows "
            "that share one count, so it slopes whether or not the model is right."
        )
    # Nobody can average two stripes by eye, so binary outcomes always come with help.
    helped = level == "easy" or is_binary
    return Round(
        f"Residuals of {len(model.y)} {name}. Do they show only bands, or a real trend?",
        (BANDS, TREND),
        TREND if bend else BANDS,
        explanation,
        model,
        _trend_figure(model, averages=helped, ranges=False),
        lambda: _trend_figure(model, averages=True, ranges=True),
    )


def _trend_model(
    rng: np.random.Generator,
    rows: int,
    settings: dict[str, Any],
    bend: int,
    limits: tuple[float, float],
) -> stats.Model:
    """Redraws, growing or shrinking the bend, until the evidence for it is within the limits."""
    size, family = 0.25, settings["family"]
    while True:
        data, _, formula = stats.simulate(rows, **settings, curvature=bend * size, seed=rng)
        data = data[data["x"].abs() < 2.5]  # a lone far point must not carry the whole bend
        model = _fit(formula, data, family)
        curved = _fit(f"{formula} + I(x^2)", data, family)
        evidence = np.sqrt(max(0.0, 2 * (curved.loglik - model.loglik)))
        _, averages, errors = _group_averages(model)
        scores = averages / errors
        if bend:
            ends, middle = bend * scores[[0, -1]], bend * scores[2:-2].mean()
            is_plain = ends.min() > 0 and middle < 0 and abs(scores).max() > 2
        else:
            is_plain = abs(scores).max() < 2
        if is_plain and limits[0] <= evidence <= limits[1]:
            return model
        if evidence < limits[0]:
            size = min(size * 1.25, 1.5)
        elif evidence > limits[1]:
            size /= 1.25


def _group_averages(model: stats.Model) -> tuple[Any, Any, Any]:
    """For each group along x: its centre, its average residual, and that one's standard error."""
    x = model.data["x"].to_numpy()
    group = summaries.ordered_groups(x, _GROUPS)
    centres, averages = summaries.group_means(np.stack([x, model.residuals()]), group)
    return centres, averages, 1 / np.sqrt(np.bincount(group))


def _trend_figure(model: stats.Model, *, averages: bool, ranges: bool) -> Figure:
    figure, (left, right) = style.subplots(1, 2, size=(8.4, 3.5), pyplot=False, sharex=True)
    plots.residuals(model, "x", bands=ranges, ax=left)
    centres, means, errors = _group_averages(model)
    listed = ", ".join(f"{mean:.2f}" for mean in means)
    style.describe(figure, f"From low x to high, {_GROUPS} groups have average residuals {listed}.")
    if not averages:
        right.set_axis_off()
        return figure
    if ranges:
        limit = 2 * errors
        right.vlines(centres, -limit, limit, color=style.SKY, lw=9, label="± 2 standard errors")
        right.legend(loc="upper center", frameon=False, fontsize=8.5)
    right.axhline(0, **style.ZERO)
    right.plot(centres, means, "o-", color=style.INK, lw=1)
    reach = max(1.5, 1.3 * abs(means).max())
    right.set(xlabel="x", ylabel="Average Pearson residual", ylim=(-reach, reach))
    return figure


_DEFECTS = {
    "overdispersion": (
        {"easy": 0.8, "hard": 0.3},
        "Its counts were overdispersed, so its points reach further up and down than the others'.",
    ),
    "curvature": (
        {"easy": -0.6, "hard": -0.22},
        "Its true mean was curved, so its points make a hump where the other panels are level.",
    ),
    "excess_zeros": (
        {"easy": 0.3, "hard": 0.15},
        "It had extra zeros, so a line of points runs along its floor even where means are large.",
    ),
}


def lineup_round(rng: np.random.Generator, level: str) -> Round:
    """One panel has a defect that a glance can find, except in a quarter of the rounds."""
    defect = str(rng.choice([*_DEFECTS, ""]))
    dials: dict[str, Any] = {defect: _DEFECTS[defect][0][level]} if defect else {}
    intercept = rng.uniform(1.4, 1.9)
    while True:
        data, _, formula = stats.simulate(150, intercept=intercept, slope=0.35, seed=rng, **dials)
        model = _fit(formula, data, "poisson")
        dispersion = model.dispersion
        # Under a true model, the dispersion of 150 rows has a standard deviation of about 0.12.
        is_plain = dispersion > 1.45 if defect else abs(dispersion - 1) < 0.12
        if is_plain:
            break
    lineup = plots.lineup(model, "x", panels=_PANELS, seed=int(rng.integers(2**32)))
    explanation = (
        "Every panel came from a true model. Whatever caught your eye, a far point or a gap or a "
        "ragged edge, is the kind of thing that chance supplies."
    )
    if defect:
        explanation = f"Panel {lineup.answer} was the odd one. {_DEFECTS[defect][1]}"

    def reveal() -> Figure:
        if defect:
            panel = lineup.figure.axes[lineup.answer - 1]
            panel.set_facecolor("#FDF0D5")
            panel.set_title("the odd one", loc="center", y=1, pad=2, color=style.INK)
        return lineup.figure

    return Round(
        "At most one of these panels comes from a wrong model. Which?",
        (*(str(number) for number in range(1, _PANELS + 1)), NO_PANEL),
        str(lineup.answer) if defect else NO_PANEL,
        explanation,
        model,
        lineup.figure,
        reveal,
    )


GAMES = {"trends": trend_round, "lineups": lineup_round}
