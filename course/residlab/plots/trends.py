"""Averages of Pearson residuals, each beside the range that refitted simulations give.

The simulations draw new cluster effects, so the ranges allow for clustering and for shrinkage.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from residlab import stats
from residlab.errors import InputError
from residlab.plots import layout, replicates, style, summaries
from residlab.plots.scatter import draw_points
from residlab.plots.summaries import Range
from residlab.stats.arrays import Array, whole_number

_RANGE = "95% range under the model"
_ENVELOPE = "95% simultaneous envelope"
_MOST_LEVELS = 150
_MOST_SIZES = 15
_FEW_ROWS = 8
_FEW_CLUSTERS = 4
_ROUNDING = 1e-3  # what refits leave of an average that is exactly zero


class _Trend:
    """A model's Pearson residuals along one axis."""

    def __init__(self, model: Any, against: Any, target: str | None, seed: int) -> None:
        self.model = stats.as_model(model)
        self.fitted = self.model.fitted(target)
        self.axis = layout.x_axis(self.fitted, against, self.model.data)
        self.residuals = self.fitted.residuals("pearson")[self.axis.rows]
        self.seed = seed

    def summarise(
        self,
        summary: Callable[[Array], Array],
        envelope: Callable[[Array], Range] = summaries.pointwise_range,
    ) -> tuple[Array, Range]:
        chunks = replicates.refitted_pearson(self.model, self.fitted, self.axis, self.seed)
        values = summary(np.vstack([self.residuals, *chunks]))
        return values[0], envelope(values[1:])

    def cluster_numbers(self) -> Array | None:
        """Each row's cluster, in the grouping that has fewest."""
        if not self.model.clusters:
            return None
        coarsest = min(self.model.clusters.values(), key=lambda labels: len(labels.categories))
        return np.asarray(coarsest.codes[self.axis.rows])

    def start(self, ax: Axes | None, *, average: bool) -> Axes:
        ax = style.axes(ax)
        self.axis.decorate(ax)
        ax.set_ylabel(layout.residual_label(self.fitted, "pearson", average=average))
        ax.axhline(0, **style.ZERO)
        return ax


def averages(
    model: Any,
    against: Any = None,
    *,
    groups: int | None = None,
    target: str | None = None,
    seed: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Plot the average Pearson residual in ordered groups, or at each category.

    Each average stands beside the range in which 95% of refitted simulations put it.

    Parameters
    ----------
    model : Model
        From ``rl.fit`` or ``rl.from_simulations``, or a statsmodels result.
    against : str or array_like, optional
        A column of the data, or one value a row. By default, the fitted means.
    groups : int, optional
        How many groups. By default 6 to 15, with more for more rows.
    target : {"conditional", "marginal"}, optional
        Which means to use. A mixed model needs it.
    seed : int, default 0
        Fixes the random numbers.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import residlab as rl
    >>> model = rl.fit("y ~ x", rl.simulate(200, curvature=0.3).data)
    >>> rl.plots.averages(model, "x", groups=8).get_ylabel()
    'Average Pearson residual'
    """
    trend = _Trend(model, against, target, seed)
    axis, size = trend.axis, len(trend.residuals)
    if axis.levels is not None:
        if len(axis.levels) > _MOST_LEVELS:
            return _plot_sorted(trend, ax)
        group = axis.values
    else:
        count = int(np.clip(np.sqrt(size) / 2, 6, 15)) if groups is None else groups
        group = summaries.ordered_groups(axis.values, whole_number(count, "groups", 1, 1000))
    x = axis.unstraighten(summaries.group_means(axis.straighten(axis.values), group))
    observed, allowed = trend.summarise(lambda values: summaries.group_means(values, group))
    ax = trend.start(ax, average=True)
    _draw_averages(ax, x, observed, allowed, joined=axis.levels is None)
    _label_sizes(ax, x, group, trend.cluster_numbers())
    return layout.finish(
        ax,
        f"{ax.get_ylabel()} in {len(x)} groups by {layout.in_sentence(axis.label)}"
        + (f": {', '.join(f'{value:.2f}' for value in observed)}" if len(x) <= _MOST_SIZES else "")
        + f". Outside their {_RANGE}: {allowed.excludes(observed).sum()}.",
    )


def clusters(
    model: Any, by: Any, *, target: str | None = None, seed: int = 0, ax: Axes | None = None
) -> Axes:
    """Plot each cluster's average Pearson residual, in order, beside its 95% range.

    Parameters
    ----------
    model : Model
        From ``rl.fit`` or ``rl.from_simulations``, or a statsmodels result.
    by : str or array_like
        The column that names the clusters. It need not be in the model.
    target : {"conditional", "marginal"}, optional
        Which means to use. A mixed model needs it.
    seed : int, default 0
        Fixes the random numbers.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import residlab as rl
    >>> model = rl.fit("y ~ x", rl.simulate(200, clusters=20, cluster_sd=0.5).data)
    >>> rl.plots.clusters(model, "cluster").get_xlabel()
    'cluster, in order of the average'
    """
    model = stats.as_model(model)
    if by is None:
        raise InputError("Say which column holds the clusters.")
    if isinstance(by, str) and by in model.clusters:
        by = pd.Series(model.clusters[by], index=model.data.index, name=by)
    trend = _Trend(model, by, target, seed)
    if trend.axis.levels is None:
        labels, codes = np.unique(trend.axis.values, return_inverse=True)
        levels = [f"{label:.12g}" for label in labels]
        trend.axis = replace(trend.axis, values=codes, levels=levels)
    return _plot_sorted(trend, ax)


def _plot_sorted(trend: _Trend, ax: Axes | None) -> Axes:
    axis, levels = trend.axis, np.array(trend.axis.levels)
    observed, allowed = trend.summarise(lambda values: summaries.group_means(values, axis.values))
    outside, total = int(allowed.excludes(observed).sum()), len(levels)
    ranks = np.linspace(0, total - 1, min(total, _MOST_LEVELS)).round().astype(int)
    shown = np.argsort(observed)[ranks]
    label = f"{axis.label}, in order of the average"
    if len(shown) < total:
        label += f" ({len(shown)} of {total:,} shown)"
    trend.axis = replace(axis, label=label, levels=list(levels[shown]))
    ax = trend.start(ax, average=True)
    if total > 40:
        ax.set_xticks([])
    part = Range(allowed.low[shown], allowed.high[shown])
    tally = f"Outside: {outside:,} of {total:,}"
    _draw_averages(ax, np.arange(len(shown)), observed[shown], part, joined=False, tally=tally)
    return layout.finish(
        ax,
        f"{ax.get_ylabel()} for each {axis.label}, from {observed.min():.2f} to "
        f"{observed.max():.2f}. {outside:,} of {total:,} lie outside their {_RANGE}, where chance "
        "would put about one in twenty.",
    )


def _draw_averages(
    ax: Axes, x: Array, observed: Array, allowed: Range, *, joined: bool, tally: str = "Outside it"
) -> None:
    width = float(np.clip(170 / len(x), 1.5, 9))
    if np.max(allowed.high - allowed.low) > _ROUNDING:  # else the fit fixes every average
        ax.vlines(x, *allowed, color=style.SKY, alpha=0.5, lw=width, label=_RANGE)
    size = float(np.clip(width + 1, 3, 6))
    look = style.SUMMARY | {"marker": "o", "ms": size, "lw": 1, "ls": "-" if joined else "none"}
    ax.plot(x, observed, **look)
    if (outside := allowed.excludes(observed)).any():
        ax.plot(x[outside], observed[outside], **style.FLAGGED | {"ms": size + 1}, label=tally)
    if ax.dataLim.height < _ROUNDING:
        layout.include(ax, -1, 1)


def _label_sizes(ax: Axes, x: Array, group: Array, cluster: Array | None) -> None:
    """Say how much evidence stands behind each average."""
    sizes = {"rows": np.bincount(group)}
    if cluster is not None:
        pairs = np.unique(cluster.astype(np.int64) * len(x) + group)
        sizes["clusters"] = np.bincount(pairs % len(x))
    ranges = (
        f"{each.min():,}–{each.max():,} {unit}" if np.ptp(each) else f"{each[0]:,} {unit}"
        for unit, each in sizes.items()
    )
    ax.plot([], [], "o", color=style.INK, ms=5, label=f"Average of {', '.join(ranges)}")
    if sizes["rows"].max() > 2 * sizes["rows"].min() and len(x) <= _MOST_SIZES:
        layout.include(ax, ax.dataLim.y0 - 0.07 * ax.dataLim.height)
        along = np.log(x) if ax.get_xscale() == "log" else x
        room, last = 0.5 * np.ptp(along) / (ax.bbox.width / ax.figure.dpi), -np.inf  # half an inch
        for place, position, rows in zip(x, along, sizes["rows"], strict=True):
            if position - last < room:
                continue
            last = position
            look: dict[str, Any] = {"ha": "center", "fontsize": 7.5, "color": style.GREY}
            ax.text(place, 0.015, f"n={rows:,}", transform=ax.get_xaxis_transform(), **look)


def smooth(
    model: Any,
    against: Any = None,
    *,
    span: float = 0.5,
    target: str | None = None,
    seed: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Plot Pearson residuals under a smoother, dashed where few rows or clusters support it.

    Under a true model, the whole curve stays in its envelope 95% of the time. Categories, and
    covariates with only a few values, have no curve to follow, so they get ``averages``.

    Parameters
    ----------
    model : Model
        From ``rl.fit`` or ``rl.from_simulations``, or a statsmodels result.
    against : str or array_like, optional
        A column of the data, or one value a row. By default, the fitted means.
    span : float, default 0.5
        The share of the rows behind each point of the curve.
    target : {"conditional", "marginal"}, optional
        Which means to use. A mixed model needs it.
    seed : int, default 0
        Fixes the random numbers.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import residlab as rl
    >>> model = rl.fit("y ~ x", rl.simulate(200, curvature=0.3).data)
    >>> rl.plots.smooth(model, "x", span=0.7).get_xlabel()
    'x'
    """
    if not isinstance(span, int | float) or not 0 < span <= 1:
        raise InputError(f"span is a share of the rows, above 0 and at most 1, not {span!r}.")
    trend = _Trend(model, against, target, seed)
    axis = trend.axis
    distinct = len(np.unique(axis.values))
    if axis.levels is not None or distinct < 8:
        return averages(trend.model, against, groups=distinct, target=target, seed=seed, ax=ax)
    x = axis.straighten(axis.values)
    grid = np.linspace(x.min(), x.max(), 80)
    curve, allowed = trend.summarise(
        lambda values: summaries.smoother(x, values, grid, span), summaries.simultaneous_range
    )
    sparse = _is_sparse(x, grid, trend.cluster_numbers())
    grid = axis.unstraighten(grid)

    ax = trend.start(ax, average=False)
    shown = _on_scale(trend.residuals, np.concatenate([curve, *allowed]))
    draw_points(ax, replace(axis, values=axis.values[shown]), trend.residuals[shown], faint=True)
    ax.fill_between(grid, *allowed, **style.ENVELOPE | {"alpha": 0.45}, label=_ENVELOPE, zorder=2)
    dashed = style.SUMMARY | {"ls": (0, (2, 2)), "lw": 1.3}
    ax.plot(grid, curve, **dashed, label="Smoother, on sparse data" if sparse.any() else None)
    if not sparse.all():
        ax.plot(grid, np.where(sparse, np.nan, curve), **style.SUMMARY, label="Smoother")
    course = f"stays inside its {_ENVELOPE}"
    if outside := allowed.excludes(curve).mean():
        course = f"is outside its {_ENVELOPE} over {outside:.0%} of its length"
    if not shown.all():
        ax.plot([], [], " ", label=f"Points off the scale: {np.sum(~shown):,}")
    return layout.finish(
        ax,
        f"{ax.get_ylabel()}s against {layout.in_sentence(axis.label)}. Their smoother runs between "
        f"{curve.min():.2f} and {curve.max():.2f}, and {course}. Data are sparse over "
        f"{sparse.mean():.0%} of the axis.",
    )


def _is_sparse(x: Array, grid: Array, cluster: Array | None) -> Array:
    reach = 0.08 * float(np.ptp(x))
    sparse = summaries.units_nearby(x, np.arange(len(x)), grid, reach) < _FEW_ROWS
    if cluster is not None:
        sparse |= summaries.units_nearby(x, cluster, grid, reach) < _FEW_CLUSTERS
    return sparse


def _on_scale(residuals: Array, curves: Array) -> Array:
    """The residuals to draw: a few huge ones would flatten the curve."""
    low, high = np.quantile(residuals, [0.02, 0.98])
    low, high = min(low, curves.min()), max(high, curves.max())
    return np.asarray(abs(residuals - (low + high) / 2) <= high - low)
