"""A lineup hides the real residual plot among plots of data that the model generated."""

import math
from dataclasses import dataclass, replace
from typing import Any

from matplotlib.figure import Figure

from residlab import stats
from residlab.plots import layout, style
from residlab.plots.scatter import draw_points
from residlab.stats.arrays import generator, whole_number


@dataclass(frozen=True, repr=False)
class Lineup:
    """Shows itself in a notebook. ``answer`` is the number of the real panel."""

    figure: Figure
    answer: int
    panels: int

    def guess(self, panel: int) -> str:
        """Say whether that panel is the real one, and what that shows."""
        if whole_number(panel, "The panel", 1, self.panels) == self.answer:
            return (
                f"Yes: panel {panel} holds the real data. Under a true model you would pick it "
                f"only 1 time in {self.panels}, so this is some evidence against the model."
            )
        return (
            f"No: panel {panel} was simulated from the model, and the real data are in panel "
            f"{self.answer}. What caught your eye is something that the model produces by itself."
        )

    def _ipython_display_(self) -> None:
        from IPython.display import display

        display(self.figure)

    def __repr__(self) -> str:
        return f"<Lineup of {self.panels} panels>"


def lineup(
    model: Any,
    against: Any = None,
    *,
    kind: str = "pearson",
    target: str | None = None,
    panels: int = 9,
    seed: int | None = None,
) -> Lineup:
    """Hide the model's residual plot among those of simulated and refitted data sets.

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
    panels : int, default 9
        How many plots, from 2 to 25.
    seed : int, optional
        Fixes the simulations and the hiding place. By default they are new each time.

    Returns
    -------
    Lineup
        It shows itself in a notebook, and has ``figure``, ``answer`` and ``guess(panel)``.

    Examples
    --------
    >>> import residlab as rl
    >>> model = rl.fit("y ~ x", rl.simulate(100).data)
    >>> lineup = rl.plots.lineup(model, panels=4)
    >>> lineup.guess(lineup.answer)[:3]
    'Yes'
    """
    panels, rng = whole_number(panels, "panels", 2, 25), generator(seed, "lineup")
    model = stats.as_model(model)
    real = model.fitted(target)
    axis = layout.x_axis(real, against, model.data)
    shown = [
        pair
        for chunk in model.replicates(panels - 1, real.target, seed=rng)
        for pair in zip(layout.fitted_values(chunk), chunk.residuals(kind, rng), strict=True)
    ]
    position = int(rng.integers(len(shown) + 1))
    shown.insert(position, (layout.fitted_values(real), real.residuals(kind, rng)))

    columns = 3 if panels in (3, 6, 9) else math.ceil(math.sqrt(panels))
    rows = math.ceil(len(shown) / columns)
    size = (min(2.7 * columns, 10), 0.5 + 1.85 * rows)
    figure, grid = style.subplots(
        rows, columns, size=size, pyplot=False, sharex=True, sharey=True, squeeze=False
    )
    for number, (ax, (means, values)) in enumerate(zip(grid.flat, shown, strict=False), 1):
        axis.decorate(ax)
        ax.set_xlabel("")
        ax.axhline(0, **style.ZERO)
        draw_points(ax, replace(axis, values=means) if axis.is_fitted else axis, values[axis.rows])
        ax.set_title(str(number), loc="left", pad=2, y=1, fontweight="bold", color=style.INK)
    for ax in grid.flat[len(shown) :]:
        ax.remove()
    label = layout.residual_label(real, kind)
    figure.supxlabel(axis.label, fontsize=10, color=style.INK, parse_math=False)
    figure.supylabel(label, fontsize=10, color=style.INK)
    spreads = "; ".join(
        f"{number}: {values.min():.1f} to {values.max():.1f}"
        for number, (_, values) in enumerate(shown, 1)
    )
    style.describe(
        figure,
        f"{len(shown)} numbered plots of {layout.in_sentence(label)}s against "
        f"{layout.in_sentence(axis.label)}. One is real and the others are simulated from the "
        f"model. Their ranges are {spreads}.",
    )
    return Lineup(figure, position + 1, len(shown))
