"""Every residual, against fitted means or a covariate, over the bands that counts allow."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from numpy.typing import ArrayLike

from residlab import stats
from residlab.plots import layout, style
from residlab.plots.layout import XAxis
from residlab.stats import Fitted
from residlab.stats.arrays import Array, generator

MOST_POINTS = 5000
_MOST_BANDS = 30
_BAND_POINTS = 150
_CELLS = (150, 90)
_SHADES = LinearSegmentedColormap.from_list("rows", ["#8FC3E6", style.BLUE, "#00263D"])


def residuals(
    model: Any,
    against: Any = None,
    *,
    kind: str = "pearson",
    target: str | None = None,
    bands: bool = True,
    seed: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Plot every residual against the fitted means, or against a column.

    Bands and the floor are drawn wherever the horizontal axis fixes them; elsewhere zeros get a
    marker of their own. Above 5,000 rows, shading replaces the dots.

    Parameters
    ----------
    model : Model
        From ``rl.fit`` or ``rl.from_simulations``, or a statsmodels result.
    against : str or array_like, optional
        A column of the data, or one value a row. By default, the fitted means.
    kind : {"pearson", "raw", "deviance", "quantile"}
        The kind of residual.
    target : {"conditional", "marginal"}, optional
        Which means to use. A mixed model needs it.
    bands : bool, default True
        Whether to draw the curves on which each count must lie.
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
    >>> model = rl.fit("y ~ x", rl.simulate(200).data)
    >>> rl.plots.residuals(model, "x", kind="deviance").get_ylabel()
    'Deviance residual'
    """
    model = stats.as_model(model)
    fitted = model.fitted(target)
    return _plot(fitted, layout.x_axis(fitted, against, model.data), kind, bands, seed, ax)


def points(
    y: ArrayLike,
    mean: ArrayLike,
    family: str = "poisson",
    kind: str = "pearson",
    trials: ArrayLike | None = None,
    *,
    theta: float | None = None,
    against: Any = None,
    bands: bool = True,
    seed: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Plot residuals from plain counts and their fitted means, with no model.

    Parameters
    ----------
    y, mean : array_like
        The counts, and their means on the count scale.
    family : str, default "poisson"
        The distribution of each count.
    kind : {"pearson", "raw", "deviance", "quantile"}
        The kind of residual.
    trials : array_like, optional
        For the binomial. By default, one.
    theta : float, optional
        For the negative binomial.
    against : array_like, optional
        One value a row. By default, the means.
    bands : bool, default True
        Whether to draw the curves on which each count must lie.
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
    >>> rl.plots.points([0, 1, 2, 4], [0.5, 1, 2, 3]).get_xlabel()
    'Fitted mean'
    """
    fitted = Fitted.of(np.ravel(y), mean, family, trials, theta)
    return _plot(fitted, layout.x_axis(fitted, against), kind, bands, seed, ax)


def _plot(fitted: Fitted, axis: XAxis, kind: str, bands: bool, seed: int, ax: Axes | None) -> Axes:
    values = fitted.residuals(kind, seed)[axis.rows]
    fitted, label = fitted.rows(axis.rows), layout.residual_label(fitted, kind)
    ax = style.axes(ax)
    axis.decorate(ax)
    ax.set_ylabel(label)
    ax.axhline(0, **style.ZERO)
    bands = bands and kind.lower() != "quantile"
    curves = _band_curves(fitted, axis) if bands else None
    draw_points(ax, axis, values, zeros=fitted.y == 0 if bands and curves is None else None)
    text = (
        f"{label}s of {len(values):,} rows against {layout.in_sentence(axis.label)}, "
        f"from {values.min():.2f} to {values.max():.2f}."
    )
    if curves is not None:
        text += _draw_bands(ax, *curves, kind, int(fitted.y.max()))
    return layout.finish(ax, text)


def draw_points(
    ax: Axes, axis: XAxis, values: Array, *, zeros: Array | None = None, faint: bool = False
) -> None:
    """Dots, or for many rows a shaded grid in which a lone outlier still shows."""
    x = axis.values
    if axis.levels is not None:
        x = x + generator(0, "jitter of categories").uniform(-0.25, 0.25, len(x))
    if len(x) > MOST_POINTS:
        _draw_density(ax, axis, x, values, faint)
        return
    look = style.POINTS | {
        "alpha": float(np.clip(16 / np.sqrt(len(x)), 0.3, 0.8)) * (0.55 if faint else 1),
        "ms": float(np.clip(14 / len(x) ** 0.22, 2.5, 6)),
    }
    if zeros is not None and zeros.any():
        floor = look | {"color": style.VERMILION, "marker": "v", "ms": look["ms"] + 1}
        ax.plot([], [], **floor, label="Count of 0, on the floor")
        _draw_dots(ax, x[zeros], values[zeros], floor)
        x, values = x[~zeros], values[~zeros]
    if _draw_dots(ax, x, values, look) > 3:
        ax.plot([], [], **look | {"ms": 8}, label="Larger dot: more rows")


def _draw_dots(ax: Axes, x: Array, y: Array, look: dict[str, Any]) -> int:
    """Rows that coincide make one larger dot. Returns the most rows in any dot."""
    places, rows = np.unique(x + 1j * y.round(6), return_counts=True)
    area = look["ms"] ** 2 * np.minimum(rows**0.75, 20)
    shared = {name: look[name] for name in ("color", "marker", "alpha")}
    ax.scatter(places.real, places.imag, area, linewidths=0, zorder=2, **shared)
    return int(rows.max(initial=0))


def _draw_density(ax: Axes, axis: XAxis, x: Array, y: Array, faint: bool) -> None:
    (columns, x_edges), (rows, y_edges) = map(_cells, (axis.straighten(x), y), _CELLS)
    counts = np.bincount(rows * _CELLS[0] + columns, minlength=np.prod(_CELLS))
    mesh = ax.pcolormesh(
        axis.unstraighten(x_edges),
        y_edges,
        np.ma.masked_equal(counts.reshape(_CELLS[::-1]), 0),
        cmap=_SHADES,
        norm=LogNorm(1, max(counts.max(), 2)),
        alpha=0.45 if faint else 1,
        rasterized=True,
    )
    mesh.sticky_edges.x.clear()
    mesh.sticky_edges.y.clear()
    ax.autoscale_view(scalex=axis.levels is None)
    ax.plot([], [], "s", color=style.BLUE, label=f"{len(x):,} rows (darker: more)")


def _cells(values: Array, count: int) -> tuple[Array, Array]:
    low, width = values.min(), float(np.ptp(values)) or 1.0
    cell = np.minimum(((values - low) * (count / width)).astype(int), count - 1)
    return cell, np.linspace(low, low + width, count + 1)


def _band_curves(fitted: Fitted, axis: XAxis) -> tuple[Array, Fitted] | None:
    """Places along the axis and the distribution at each, if the one fixes the other."""
    if axis.levels is not None or np.ptp(fitted.trials) > 0:
        return None
    straight = axis.straighten(axis.values)
    low, high = straight.min(), straight.max()
    if axis.is_fitted and fitted.mean_fixes_distribution:
        if low == high:
            margin = 0.1 * (min(low, 1 - low) if fitted.family.has_trials else low)
            low, high = low - margin, high + margin
        x = axis.unstraighten(np.linspace(low, high, _BAND_POINTS))
        one = fitted.rows(np.zeros(len(x), dtype=int))
        return x, replace(one, mean=np.clip(x, 1e-9, None) * one.trials * (1 - 1e-9))
    order = np.argsort(straight)
    by_rank = np.linspace(0, len(order) - 1, _BAND_POINTS).astype(int)
    by_width = np.searchsorted(straight[order], np.linspace(low, high, _BAND_POINTS))
    chosen = order[np.union1d(by_rank, np.minimum(by_width, len(order) - 1))]
    x, sample = axis.values[chosen], fitted.rows(chosen)
    if len(np.unique(x)) < 10 or not (_is_curve(x, sample.mean) and _is_curve(x, sample.variance)):
        return None
    return x, sample


def _is_curve(x: Array, values: Array) -> bool:
    """Whether the values are a smooth function of the sorted x: few turns, and no jump."""
    steps = np.diff(values)
    moves = abs(steps) > 1e-6 * abs(values[1:])
    turns = np.count_nonzero(np.diff(np.sign(steps[moves])))
    return bool(turns <= 3) and not np.any(moves & (np.diff(x) == 0))


def _draw_bands(ax: Axes, x: Array, along: Fitted, kind: str, largest: int) -> str:
    """Draw the lowest bands that pass among the points, and say what was drawn."""
    is_binomial = along.family.has_trials
    last = int(along.trials.max()) if is_binomial else largest + 1
    heights = ax.dataLim.intervaly.copy()
    floor = along.family.smallest
    counts = range(floor, 1 + (last if last <= _MOST_BANDS else 10))
    curves = {count: along.at(count).residuals(kind) for count in counts}
    margin = 0.05 * np.ptp(heights) or np.inf
    in_view = [
        count
        for count, curve in curves.items()
        if curve.max() >= heights[0] - margin and curve.min() <= heights[1] + margin
    ]
    bands = [count for count in in_view if count > floor]
    if floor in in_view:
        ax.plot(x, curves[floor], **style.FLOOR, zorder=1.5, label=f"Floor (count of {floor})")
    for count in bands:
        name = f"Bands (counts of {count} to {bands[-1]})" if bands[1:] else f"Count of {count}"
        ax.plot(
            x, curves[count], **style.BANDS, zorder=1, label=name if count == bands[0] else None
        )
    ax.dataLim.intervaly = heights  # the points set the scale, and the curves run off it
    if floor in in_view:
        lowest = "ones" if floor else "zeros"
        return f" Each lies on the band of its count, and the lowest band is the floor of {lowest}."
    return " Each lies on the band of its count." if in_view else ""
