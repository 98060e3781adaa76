"""The Q-Q plot of randomised quantile residuals."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy import special

from residlab import stats
from residlab.plots import layout, replicates, style, summaries
from residlab.stats.arrays import Array, generator, unknown

_ENVELOPES = {"simultaneous": summaries.simultaneous_range, "pointwise": summaries.pointwise_range}
_MOST_RANKS = 400
_MOST_INTEGRATED_ROWS = 60_000


def qq(
    model: Any,
    *,
    target: str | None = None,
    envelope: str = "simultaneous",
    seed: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Plot sorted quantile residuals against normal quantiles, in an envelope from refits.

    Parameters
    ----------
    model : Model
        From ``rl.fit`` or ``rl.from_simulations``, or a statsmodels result.
    target : {"conditional", "marginal"}, optional
        Which means to use. A mixed model needs it.
    envelope : {"simultaneous", "pointwise"}
        Under a true model, all the points stay inside a simultaneous envelope 95% of the time. A
        pointwise one promises that only of each point alone.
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
    >>> model = rl.fit("y ~ x", rl.simulate(200, overdispersion=0.5).data)
    >>> rl.plots.qq(model).get_ylabel()
    'Quantile residual'
    """
    if envelope not in _ENVELOPES:
        raise unknown("envelope", envelope, _ENVELOPES)
    model = stats.as_model(model)
    fitted = model.fitted(target)
    observed, simulated, x = _sorted_quantile_residuals(model, fitted, seed)
    allowed = _ENVELOPES[envelope](simulated)
    outside = allowed.excludes(observed)

    ax = style.axes(ax)
    ax.fill_between(x, *allowed, **style.ENVELOPE, label=f"95% {envelope} envelope")
    ax.plot(x[[0, -1]], x[[0, -1]], **style.ZERO)
    ax.plot(x[~outside], observed[~outside], **style.POINTS)
    if outside.any():
        ax.plot(x[outside], observed[outside], **style.FLAGGED | {"ms": 3.5}, label="Outside it")
    size = len(fitted.y)
    thinned = f" ({len(x)} ranks of {size:,} rows)" if len(x) < size else ""
    if _is_integrated(fitted) and size > _MOST_INTEGRATED_ROWS:
        thinned = f" (a sample of {_MOST_INTEGRATED_ROWS:,} rows)"
    ax.set(xlabel=f"Normal quantile{thinned}", ylabel=layout.residual_label(fitted, "quantile"))
    return layout.finish(
        ax,
        f"Q-Q plot of {layout.in_sentence(ax.get_ylabel())}s, from {observed[0]:.1f} to "
        f"{observed[-1]:.1f}. Points outside the 95% {envelope} envelope: {outside.sum()} of "
        f"{len(x)}.",
    )


def _is_integrated(fitted: stats.Fitted) -> bool:
    return fitted.target == "marginal" and fitted.is_mixed


def _sorted_quantile_residuals(
    model: stats.Model | stats.Simulations, fitted: stats.Fitted, seed: int
) -> tuple[Array, Array, Array]:
    """The observed ones, those of each refit, and the normal quantiles of their ranks."""
    rng, size = generator(seed, "Q-Q envelope"), len(fitted.y)
    rows: Any = slice(None)
    budget = np.inf
    if _is_integrated(fitted):  # each of these residuals costs an integral
        budget = 10 * _MOST_INTEGRATED_ROWS
        if size > _MOST_INTEGRATED_ROWS:
            rows = rng.choice(size, _MOST_INTEGRATED_ROWS, replace=False)
            size = _MOST_INTEGRATED_ROWS
    ranks = _ranks(size)
    # The jitter of `model.residuals("quantile")` serves the refits too, so that a seed that is
    # unlucky for the data is just as unlucky for them.
    jitter = generator(seed, "quantile residuals").random(size)
    simulated: list[Array] = []
    for chunk in replicates.refits(model, fitted.target, seed):
        if len(simulated) * size < budget:
            simulated.extend(np.sort(chunk.rows(rows).normal_scores(jitter))[:, ranks])
    observed = np.sort(fitted.rows(rows).normal_scores(jitter))[ranks]
    return observed, np.array(simulated), special.ndtri((ranks + 0.5) / size)


def _ranks(size: int) -> Array:
    """All ranks, or for many rows a set that is even along the axis, and so keeps both tails."""
    if size <= _MOST_RANKS * 3:
        return np.arange(size)
    end = special.ndtri(0.5 / size)
    spread = special.ndtr(np.linspace(end, -end, _MOST_RANKS)) * size
    return np.unique(spread.astype(int))
