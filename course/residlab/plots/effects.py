"""What the model says one column does: its fitted curve and interval, over the data."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from residlab import stats
from residlab.errors import InputError
from residlab.plots import layout, style
from residlab.plots.scatter import draw_points
from residlab.stats.adapters import as_fit
from residlab.stats.arrays import Array, unknown
from residlab.stats.display import listed
from residlab.stats.formulas.design import readable_terms
from residlab.stats.formulas.variables import evaluate

_CURVE_POINTS = 100
_MOST_LISTED = 4


def effect(
    model: Any,
    column: str,
    *,
    at: Mapping[str, Any] | None = None,
    target: str | None = None,
    level: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """Plot the fitted mean against one column, with its confidence interval, over the data.

    The model's other columns are held at their medians or commonest levels, which the axis label
    names. The points are as observed, so they also scatter with those columns. Only an offset is
    taken out of them, by scaling each count to the exposure at which the curve is drawn.

    Parameters
    ----------
    model : Model
        From ``rl.fit``, or a statsmodels result.
    column : str
        A column in the model. Categories get a mean and an interval each.
    at : dict, optional
        Other values at which to hold columns, such as ``{"sex": "F"}``.
    target : {"marginal", "conditional"}, optional
        For a mixed model: the average over clusters (the default), or the cluster named in `at`.
    level : float, default 0.95
        The interval's confidence level, for each point of the curve singly.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import residlab as rl
    >>> model = rl.fit("low ~ lwt + smoke", rl.data.load("birthwt"), "binomial")
    >>> print(rl.plots.effect(model, "lwt", at={"smoke": 1}).get_xlabel())
    lwt
    at smoke = 1
    """
    model = as_fit(model)
    target = target or "marginal"
    held = _held(model, column, at or {}, target)
    axis = layout.x_axis(model.fitted("conditional"), column, model.data)
    axis, new = _places(model, column, axis)
    for name, value in held.items():
        new[name] = value
    is_chance = model.family.has_trials and not model.design.truncated
    trials = None
    if model.family.has_trials:  # without its zeros, a binomial's mean is no multiple of its trials
        trials = 1 if is_chance else np.median(model.trials) // 1
    fitted = model.predict(new, target=target, level=level, trials=trials)
    mean, low, high = (fitted[part].to_numpy() for part in ("mean", "low", "high"))
    observed, label = _observed(model, column, new.iloc[:1], is_chance)

    ax = style.axes(ax)
    axis.decorate(ax)
    draw_points(ax, axis, observed, faint=True)
    curve = f"{target.capitalize()} mean" if model.is_mixed else "Fitted mean"
    interval = f"{100 * level:g}% confidence interval"
    top = 1.5 * max(observed.max(), mean.max())  # a vast interval must not flatten the data
    if axis.levels is None:
        x = np.linspace(axis.values.min(), axis.values.max(), len(new))
        ax.fill_between(x, low, np.minimum(high, top), **style.ENVELOPE, label=interval, zorder=3)
        ax.plot(x, mean, **style.SUMMARY, label=curve, zorder=4)
    else:
        x = np.arange(len(new))
        ax.vlines(x, low, np.minimum(high, top), color=style.INK, lw=2, label=interval, zorder=3)
        ax.plot(x, mean, "D", color=style.INK, label=curve, zorder=4)
    ax.set_xlabel(axis.label + _in_words(held), parse_math=False)
    ax.set_ylabel(label, parse_math=False)
    return layout.finish(
        ax,
        f"{label} against {column}. The {curve.lower()} goes from {mean[0]:.3g} ({low[0]:.3g} to "
        f"{high[0]:.3g}) at the left to {mean[-1]:.3g} ({low[-1]:.3g} to {high[-1]:.3g}) at the "
        f"right, with {interval}s in brackets.",
    )


def _held(model: stats.Model, column: str, at: Mapping[str, Any], target: str) -> dict[str, Any]:
    """A value for every other column that a prediction needs."""
    terms = readable_terms(model.design)
    needed = list(dict.fromkeys([*model.covariates, *terms.slopes()]))
    groupings = [name for name in dict.fromkeys(terms.names()) if name not in needed]
    if target == "conditional":
        if unnamed := [name for name in groupings if name not in (*at, column)]:
            raise InputError(f"Say which cluster, as in at={{'{unnamed[0]}': ...}}.")
        needed += groupings
    for name in (column, *at):
        if name in groupings and name not in needed:
            raise InputError(f"For the clusters of {name}, give target='conditional'.")
        if name not in needed:
            raise unknown("column in the model named", name, needed)
    if column in at:
        raise InputError(f"{column} is the column that varies, so at= cannot hold it.")
    return {name: at.get(name, _typical(model.data[name])) for name in needed if name != column}


def _typical(values: "pd.Series[Any]") -> Any:
    """One of the values themselves, since a number may stand for a category."""
    if values.dtype.kind in "iufMm":
        return values.sort_values().iloc[(len(values) - 1) // 2]
    return values.mode().iloc[0]


def _places(
    model: stats.Model, column: str, axis: layout.XAxis
) -> tuple[layout.XAxis, pd.DataFrame]:
    """The axis, with categories if the model takes the column so, and the rows to predict."""
    values = model.data[column]
    parts = [model.design, *filter(None, [model.design.zero])]
    nodes = [n for part in parts for n in readable_terms(part).variables() if column in n.names()]
    is_factor = any(isinstance(evaluate(node, model.data), pd.Categorical) for node in nodes)
    if axis.levels is None and not is_factor and column not in model.clusters:
        steps = np.linspace(0, 1, _CURVE_POINTS)
        low, high = values.min(), values.max()
        if values.nunique() > 2:
            return axis, pd.DataFrame({column: low + pd.Series(steps) * (high - low)})
    codes, levels = pd.factorize(values, sort=True)
    axis = replace(axis, values=codes, levels=[str(level) for level in levels])
    return axis, pd.DataFrame({column: levels})


def _observed(
    model: stats.Model, column: str, typical: pd.DataFrame, is_chance: bool
) -> tuple[Array, str]:
    """The responses on the curve's scale, and their name."""
    name = str(model.design.response)
    if is_chance:
        event = name if model.trials.max() == 1 else "success"
        return model.y / model.trials, f"Probability of {model.success or event}"
    if model.family.has_trials:
        return model.y, f"Successes (the curve is for {np.median(model.trials) // 1:g} trials)"
    offsets = readable_terms(model.design).offsets
    if not np.ptp(model.offset) or any(column in node.names() for node in offsets):
        return model.y, name
    offset = sum(evaluate(node, model.data, typical) for node in offsets)
    return model.y * np.exp(offset - model.offset), f"{name}, scaled to that exposure"


def _in_words(held: dict[str, Any]) -> str:
    values = [
        f"{name} = {value:.3g}" if isinstance(value, float) else f"{name} = {value}"
        for name, value in held.items()
    ]
    return f"\nat {listed(values, _MOST_LISTED)}" if values else ""
