"""Every possible residual, at one mean and across means: the figure behind bands and stripes."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from residlab import stats
from residlab.explore.artists import KIND_NAMES, TAILS, Area, Labels, Lines, legend_below
from residlab.plots import style
from residlab.stats.arrays import Array

_VISIBLE = 0.002  # a band is drawn where its count is at least this probable
_THICKNESS = 0.03  # of a certain count's band, as a share of the axis
_LABEL_GAP = 0.05
_LABEL_WIDTH = 0.23


@dataclass(frozen=True)
class Setting:
    """A family and residual kind. The horizontal axis shows the mean divided by the trials."""

    family: str
    kind: str
    top: float
    trials: int | None = None

    def fitted(self, counts: Array | float, level: Array | float) -> stats.Fitted:
        return stats.Fitted.of(counts, level * (self.trials or 1), self.family, self.trials)

    @property
    def counts(self) -> Array:
        return np.arange((self.trials or 4 * self.top) + 1, dtype=float)


@dataclass(frozen=True)
class BandsAtMean:
    """What one mean allows: each count's residual and probability, and the envelope's counts."""

    residuals: Array
    chances: Array
    low: int
    high: int

    @property
    def coverage(self) -> str:
        share = self.chances[self.low : self.high + 1].sum()
        counts = f"counts {self.low} to {self.high}"
        if self.low == self.high:
            counts = f"only the count {self.low}"
        return f"The envelope holds {counts}, with {share:.1%} of the probability."


class BandChart:
    """Two panels. Its "level" is the fitted mean, or the fitted probability of a binomial."""

    def __init__(self, figure: Figure, level_name: str, top: float, redraws_bands: bool) -> None:
        """With ``redraws_bands`` the right panel may change while its axes stay the same."""
        self.left, self.right = figure.subplots(1, 2, sharey=True, width_ratios=(2, 3))
        self.left.set(
            xlim=(0, 1.19), xticks=np.linspace(0, 1, 5), xlabel="Probability of each count"
        )
        self.left.set_title(f"At one {level_name}")
        self.right.set(xlim=(0, top * 1.01), xlabel=level_name.capitalize())
        self.right.set_title(f"At every {level_name}")
        self.left.axhline(0, xmin=0.45, **style.ZERO)  # clear of the labels
        self.right.axhline(0, **style.ZERO)
        self._setting: Setting | None = None
        self._add_one_mean()
        self._add_every_mean(redraws_bands)
        legend_below(
            self.left,
            ("Band (longer or thicker is more probable)", {"color": style.BLUE, "lw": 2.5}),
            ("Floor (y = 0)", style.FLOOR),
            ("Envelope (2.5% to 97.5% quantile)", style.ENVELOPE),
        )

    def _add_one_mean(self) -> None:
        self._range = Area(self.left)
        self._rungs = Lines(self.left, color=style.GREY, lw=0.4, alpha=0.35)
        self._level_floor = Lines(self.left, **style.FLOOR)
        self._bars = Lines(self.left, color=style.BLUE, lw=3)
        self._labels = Labels(self.left)
        self._cursor = Lines(self.right, color=style.INK, lw=0.8, zorder=4)
        (self._dots,) = self.right.plot(
            [], [], "o", ms=4, mfc=style.PAPER, mec=style.INK, zorder=5, animated=True
        )

    def _add_every_mean(self, animated: bool) -> None:
        self._envelope = Area(self.right)
        self._floor = Lines(self.right, **style.FLOOR, zorder=3)
        self._ribbons = PolyCollection([], color=style.BLUE, lw=0, zorder=2)
        self.right.add_collection(self._ribbons, autolim=False)
        for artist in (self._envelope.patch, self._floor.line, self._ribbons):
            artist.set_animated(animated)

    def show(self, setting: Setting, level: float, limits: tuple[float, float]) -> BandsAtMean:
        height = limits[1] - limits[0]
        if setting != self._setting:
            self._setting = setting
            self.left.set(ylim=limits, ylabel=f"{KIND_NAMES[setting.kind]} residual")
            levels, low, high, floor = _boundaries(setting)
            self._envelope.set(levels, low, high)
            self._floor.set(levels, floor)
            self._ribbons.set_verts(_ribbons(setting, height))
        fitted = setting.fitted(setting.counts, level)
        first, last = setting.fitted(np.zeros(2), level).quantile(TAILS)
        bands = BandsAtMean(
            fitted.residuals(setting.kind), fitted.pmf(fitted.y), int(first), int(last)
        )
        self._show_one_mean(bands, level, limits)
        return bands

    def _show_one_mean(self, bands: BandsAtMean, level: float, limits: tuple[float, float]) -> None:
        values, chances = bands.residuals, bands.chances
        inside = (values > limits[0]) & (values < limits[1])
        height = limits[1] - limits[0]
        pad = 0.012 * height
        self._range.set([0, 2], values[bands.low] - pad, values[bands.high] + pad)
        self._rungs.between(chances[inside] + _LABEL_WIDTH, values[inside], 2, values[inside])
        self._level_floor.set([chances[0] + _LABEL_WIDTH, 2], values[0])
        self._bars.between(0, values[inside], chances[inside], values[inside])
        gap = _LABEL_GAP * height
        has_room = (values > limits[0] + gap / 2) & (values < limits[1] - gap / 2)
        named = _spaced(np.flatnonzero(has_room), values, gap)
        self._labels.set(chances[named], values[named], [f"y = {count}" for count in named])
        self._cursor.set(level, [limits])
        likely = values[bands.low : bands.high + 1]
        self._dots.set_data(np.full(len(likely), level), likely)


def _spaced(counts: Array, values: Array, gap: float) -> list[int]:
    """As many of the counts, from the lowest up, as there is room to label."""
    chosen: list[int] = []
    for count in counts:
        if not chosen or values[count] - values[chosen[-1]] >= gap:
            chosen.append(int(count))
    return chosen


def _levels(setting: Setting, points: int) -> Array:
    """Denser at the ends, where the bands are steep."""
    angles = np.linspace(0.02, np.pi / 2 - 0.02, points)
    return np.asarray(setting.top * np.sin(angles) ** 2)


@cache
def _boundaries(setting: Setting) -> tuple[Array, ...]:
    """The levels, and at each the envelope's two ends and the floor."""
    levels = _levels(setting, 400)
    floor = setting.fitted(0, levels)
    low, high = (floor.at(floor.quantile(tail)).residuals(setting.kind) for tail in TAILS)
    return levels, low, high, floor.residuals(setting.kind)


@cache
def _ribbons(setting: Setting, height: float) -> list[Array]:
    """The outline of each count's band, which is thicker where that count is more probable."""
    levels = _levels(setting, 100)
    fitted = setting.fitted(setting.counts[:, None], levels[None, :])
    outlines = []
    for values, chances in zip(fitted.residuals(setting.kind), fitted.pmf(fitted.y), strict=True):
        shown = chances >= _VISIBLE
        if shown.sum() > 1:
            # Widen along the normal, as seen on the screen, or a steep band would look improbable.
            aspect = np.array([0.55 * setting.top, height])
            centre = np.column_stack([levels, values])[shown] / aspect
            normal = np.gradient(centre, axis=0)[:, ::-1] * [-1, 1]
            half = 0.0006 + _THICKNESS / 2 * chances[shown]
            normal *= (half / np.hypot(*normal.T))[:, None]
            outlines.append(np.vstack([centre + normal, (centre - normal)[::-1]]) * aspect)
    return outlines
