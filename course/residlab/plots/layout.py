"""What goes on each axis, and the labels, legend and description round a plot."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates, ticker
from matplotlib.axes import Axes

from residlab.errors import InputError
from residlab.plots import style
from residlab.stats.arrays import Array, unknown
from residlab.stats.distributions.fitted import Fitted

_MOST_TICKS = 40
_LOG_SCALE_RATIO = 40


@dataclass(frozen=True)
class XAxis:
    """The horizontal axis: a value for each row that has one, or its number among ``levels``."""

    values: Array
    label: str
    rows: Any
    levels: list[str] | None = None
    is_fitted: bool = False
    is_log: bool = False
    is_date: bool = False

    def decorate(self, ax: Axes) -> None:
        ax.set_xlabel(self.label, parse_math=False)
        if self.levels is not None:
            _label_levels(ax, self.levels)
        elif self.is_date:
            ax.xaxis_date()
            formatter = dates.ConciseDateFormatter(ax.xaxis.get_major_locator())  # type: ignore[no-untyped-call]
            ax.xaxis.set_major_formatter(formatter)
        elif self.is_log:
            ax.set_xscale("log")
            is_short = self.values.max() < 1000 * self.values.min()
            ax.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if is_short else (1,)))
            ax.xaxis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:g}"))
            ax.xaxis.set_minor_formatter(ticker.NullFormatter())
        elif not self.is_fitted and np.all(self.values == self.values.round()):
            ax.xaxis.set_major_locator(ticker.MaxNLocator("auto", steps=[1, 2, 5], integer=True))

    def straighten(self, values: Array) -> Array:
        """Values on the scale on which the axis is evenly spaced."""
        return np.log(values) if self.is_log else values

    def unstraighten(self, values: Array) -> Array:
        return np.exp(values) if self.is_log else values


def x_axis(fitted: Fitted, against: Any, data: pd.DataFrame | None = None) -> XAxis:
    """The axis for fitted means (None), for a column's name, or for one value a row."""
    if against is None:
        return _fitted_axis(fitted)
    column = _column(against, data, fitted.y.shape[-1])
    label = "Covariate" if column.name is None else str(column.name)
    column = column.infer_objects()
    is_number = column.dtype.kind in "iuf"
    known = np.isfinite(column.astype(float)) if is_number else column.notna()
    if not known.any():
        raise InputError(f"{label} has no values in the rows that the model used.")
    rows: Any = slice(None)
    if not known.all():
        rows = np.asarray(known)
        column, label = column[rows], f"{label} (missing in {np.sum(~rows):,} rows)"
    if is_number:
        return XAxis(column.to_numpy(dtype=float), label, rows)
    if column.dtype.kind == "M":
        days = dates.date2num(column.dt.tz_localize(None).to_numpy())  # type: ignore[no-untyped-call]
        return XAxis(days, label, rows, is_date=True)
    codes, levels = pd.factorize(column, sort=True)
    return XAxis(codes, label, rows, [str(level) for level in levels])


def fitted_values(fitted: Fitted) -> Array:
    """Fitted means, or probabilities for a binomial, whose means would mostly show its trials."""
    return fitted.mean / fitted.trials if fitted.family.has_trials else fitted.mean


def _fitted_axis(fitted: Fitted) -> XAxis:
    # The values are rounded, so that rounding errors do not split rows that share a mean.
    if fitted.family.has_trials:
        values, is_log, name = fitted_values(fitted).round(10), False, "fitted probability"
    else:
        values = np.maximum(fitted.mean.astype(np.float32).astype(float), 1e-30)
        is_log = bool(values.max() > _LOG_SCALE_RATIO * values.min() > 1e-6)
        name = "fitted mean (log scale)" if is_log else "fitted mean"
    label = _with_target(fitted, name)
    return XAxis(values, label, slice(None), is_fitted=True, is_log=is_log)


def _column(against: Any, data: pd.DataFrame | None, size: int) -> "pd.Series[Any]":
    if isinstance(against, str):
        if data is None or against not in data:
            raise unknown("column", against, () if data is None else data.columns)
        return data[against]
    if np.ndim(against) != 1:
        raise InputError("Plot against a column's name, or against one value for each row.")
    column: pd.Series[Any] = pd.Series(against)
    is_labelled = isinstance(against, pd.Series) and column.index.is_unique
    if is_labelled and data is not None and data.index.isin(column.index).all():
        return column.loc[data.index]
    if len(column) != size:
        raise InputError(
            f"There are {size:,} residuals but {len(column):,} values to plot against."
        )
    return column


def _with_target(fitted: Fitted, words: str) -> str:
    words = f"{fitted.target} {words}" if fitted.is_mixed else words
    return words[0].upper() + words[1:]


def residual_label(fitted: Fitted, kind: str, *, average: bool = False) -> str:
    """Names the kind of residual and, for a mixed model, its target."""
    label = _with_target(fitted, f"{kind.lower().replace('pearson', 'Pearson')} residual")
    return f"Average {in_sentence(label)}" if average else label


def in_sentence(label: str) -> str:
    """One of our labels without its capital. A column's name keeps it."""
    own_words = ("Conditional", "Marginal", "Fitted ", "Raw", "Deviance", "Quantile")
    return label[0].lower() + label[1:] if label.startswith(own_words) else label


def _label_levels(ax: Axes, levels: list[str]) -> None:
    step = math.ceil(len(levels) / _MOST_TICKS)
    names = [name if len(name) <= 16 else name[:15] + "…" for name in levels[::step]]
    crowded = len(names) * (max(map(len, names)) + 1) > 50
    look: dict[str, Any] = {"rotation": 90, "fontsize": 7.5} if crowded else {}
    ax.set_xticks(range(0, len(levels), step), names, parse_math=False, **look)
    ax.set_xlim(-0.6, len(levels) - 0.4)


def include(ax: Axes, *heights: float) -> None:
    """Widen the vertical axis without fixing it, since a later panel may share it."""
    ax.update_datalim([(1, height) for height in heights], updatex=False)
    ax.autoscale_view(scalex=False)


def finish(ax: Axes, description: str) -> Axes:
    """Add the alternative text, and a legend in headroom where it hides no point."""
    if labels := ax.get_legend_handles_labels()[1]:
        rows = math.ceil(len(labels) / 2)
        letters = sum(max(map(len, part), default=0) for part in (labels[:rows], labels[rows:]))
        if letters > 16 * (ax.bbox.width / ax.figure.dpi - 0.6):  # too wide for two columns
            rows = len(labels)
        share = min((0.1 + 0.19 * rows) / (ax.bbox.height / ax.figure.dpi), 0.55)  # in inches
        include(ax, ax.dataLim.y1 + np.ptp(ax.get_ylim()) * share / (1 - share))
        ax.legend(
            loc="upper center",
            ncols=math.ceil(len(labels) / rows),
            fontsize=8.5,
            labelcolor=style.INK,
            facecolor=style.PAPER,
            edgecolor="#CCCCCC",
            frameon=True,
            framealpha=1,
            borderaxespad=0.1,
            columnspacing=1.2,
        )
    style.describe(ax, description)
    return ax
