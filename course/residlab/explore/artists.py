"""Moving artists that several explorers share, each built from those that draw fastest."""

from functools import cache
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike

from residlab import stats
from residlab.explore.controls import Menu
from residlab.plots import style
from residlab.stats.arrays import Array

KIND_NAMES = {"raw": "Raw", "pearson": "Pearson", "deviance": "Deviance"}
TAILS = np.array([0.025, 0.975])  # the quantiles at which an envelope ends
OPEN_POINTS: dict[str, Any] = style.POINTS | {"color": style.VERMILION, "mfc": "none", "mew": 0.8}


def kind_menu(start: str) -> Menu:
    return Menu("Residual", {name: kind for kind, name in KIND_NAMES.items()}, start)


def rounded(value: ArrayLike, digits: int = 3) -> str:
    """A number for a caption, with a real minus sign."""
    return f"{float(np.asarray(value)):z.{digits}f}".replace("-", "−")


def legend_below(ax: Axes, *entries: tuple[str, dict[str, Any]]) -> None:
    """One row under the figure, where no moving part can cover it."""
    handles = [
        ax.fill([], [], **look)[0] if look is style.ENVELOPE else ax.plot([], [], **look)[0]
        for _, look in entries
    ]
    labels = [label for label, _ in entries]
    ax.figure.legend(handles, labels, loc="outside lower center", ncols=len(entries))


def label_axes(ax: Axes, kind: str, target: str | None) -> None:
    """For residuals against fitted means. Only a mixed model has a target to name."""
    name = "Pearson" if kind == "pearson" else kind
    if target:
        ax.set_xlabel(f"{target.capitalize()} fitted mean")
        ax.set_ylabel(f"{target.capitalize()} {name} residual")
    else:
        ax.set(xlabel="Fitted mean", ylabel=f"{name.capitalize()} residual")


def log_mean_axis(ax: Axes, limits: tuple[float, float]) -> None:
    """Plain numbers for its ticks, where Matplotlib would write powers of ten."""
    ax.set(xscale="log", xlim=limits)
    ax.set_xticks([0.1, 1, 10, 100], ["0.1", "1", "10", "100"])
    ax.minorticks_off()


class Points:
    """Points. One that leaves the axes waits at the edge as an arrowhead, so none goes missing."""

    def __init__(self, ax: Axes, look: dict[str, Any] = style.POINTS, alpha: float = 0.7) -> None:
        self._ax = ax
        (self._inside,) = ax.plot([], [], **look, alpha=alpha, animated=True)
        self._above, self._below = (
            ax.plot([], [], marker, color=look["color"], ms=5, animated=True)[0] for marker in "^v"
        )

    def set(self, x: ArrayLike, y: ArrayLike) -> None:
        x, y = np.broadcast_arrays(x, y)
        bottom, top = self._ax.get_ylim()
        margin = 0.015 * (top - bottom)
        above, below = y > top, y < bottom
        self._inside.set_data(x[~(above | below)], y[~(above | below)])
        for line, rows, edge in (
            (self._above, above, top - margin),
            (self._below, below, bottom + margin),
        ):
            line.set(visible=bool(rows.any()), data=(x[rows], np.full(rows.sum(), edge)))


class CountPoints:
    """Points for counts, with the zeros drawn as open circles."""

    LEGEND = (("y > 0", style.POINTS), ("y = 0", OPEN_POINTS))

    def __init__(self, ax: Axes, alpha: float = 0.7) -> None:
        self._zeros, self._others = Points(ax, OPEN_POINTS, alpha), Points(ax, alpha=alpha)

    def set(self, x: Array, y: Array, counts: Array) -> None:
        is_zero = counts == 0
        self._zeros.set(x[is_zero], y[is_zero])
        self._others.set(x[~is_zero], y[~is_zero])


class Lines:
    """Many separate lines in one artist."""

    def __init__(self, ax: Axes, **look: Any) -> None:
        (self.line,) = ax.plot([], [], solid_capstyle="butt", animated=True, **look)

    def set(self, x: ArrayLike, y: ArrayLike) -> None:
        """Each row of ``x`` and ``y``, once broadcast, is a line."""
        x, y = np.broadcast_arrays(np.atleast_2d(x), y)
        gap = np.full((len(x), 1), np.nan)
        self.line.set_data(np.hstack([x, gap]).ravel(), np.hstack([y, gap]).ravel())

    def between(self, x0: ArrayLike, y0: ArrayLike, x1: ArrayLike, y1: ArrayLike) -> None:
        """Straight lines, each from (x0, y0) to (x1, y1)."""
        ends = np.column_stack(np.broadcast_arrays(x0, x1, y0, y1))
        self.set(ends[:, :2], ends[:, 2:])


class Area:
    """The region between two curves."""

    def __init__(self, ax: Axes, look: dict[str, Any] = style.ENVELOPE) -> None:
        (self.patch,) = ax.fill([0], [0], **look, animated=True)

    def set(self, x: ArrayLike, low: ArrayLike, high: ArrayLike) -> None:
        x, low, high = np.broadcast_arrays(x, low, high)
        self.patch.set_xy(np.column_stack([np.r_[x, x[::-1]], np.r_[low, high[::-1]]]))


class Rootogram:
    """A hanging rootogram of the counts from 0 to 16."""

    _COUNTS = np.arange(17)
    _BAR = "#B5B5B5"
    LEGEND = (
        ("Expected frequency", style.SUMMARY),
        ("Observed frequency", {"color": _BAR, "marker": "s", "ms": 8, "ls": "none"}),
    )

    def __init__(self, ax: Axes, limits: tuple[float, float]) -> None:
        ax.set(xlim=(-0.7, 16.7), ylim=limits, xticks=self._COUNTS[::2], xlabel="Count")
        ax.set_ylabel("Square root of frequency")
        self._bars = Lines(ax, color=self._BAR, lw=10)
        Lines(ax, **style.ZERO).set([-1, 17], [0, 0])
        self._curve = Lines(ax, **style.SUMMARY)

    def set(self, fitted: stats.Fitted) -> tuple[Array, Array]:
        """Draw it, and return the observed and expected frequencies."""
        counts = self._COUNTS
        observed = (counts[:, None] == fitted.y).sum(axis=1)
        expected = fitted.pmf(counts[:, None]).sum(axis=1)
        self._bars.between(counts, np.sqrt(expected), counts, np.sqrt(expected) - np.sqrt(observed))
        self._curve.set(counts, np.sqrt(expected))
        return observed, expected


class Labels:
    """Short texts just right of their points, drawn as outlines: Text is ten times slower."""

    def __init__(self, ax: Axes) -> None:
        self._outlines = PathCollection(
            [], offset_transform=ax.transData, color=style.INK, lw=0, animated=True, zorder=4
        )
        self._outlines.set_transform(Affine2D().scale(1 / 72) + ax.figure.dpi_scale_trans)
        ax.add_collection(self._outlines, autolim=False)

    def set(self, x: ArrayLike, y: ArrayLike, texts: list[str]) -> None:
        self._outlines.set_paths([_outline(text) for text in texts])
        self._outlines.set_offsets(np.column_stack(np.broadcast_arrays(x, y)))


@cache
def _outline(text: str) -> Path:
    return TextPath((4, -2.8), text, size=8.5)
