"""Does the model generate data shaped like these? Rootograms and predictive checks."""

import math
from collections.abc import Callable
from itertools import chain
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from residlab import stats
from residlab.errors import InputError
from residlab.plots import layout, replicates, style, summaries
from residlab.stats.arrays import Array, unknown
from residlab.stats.display import number

Statistic = Callable[[Array], Any]

STATISTICS: dict[str, tuple[str, Statistic]] = {
    "zeros": ("Number of zeros", lambda y: np.count_nonzero(y == 0)),
    "max": ("Largest count", np.max),
    "mean": ("Mean of the counts", np.mean),
    "variance": ("Variance of the counts", lambda y: np.var(y, ddof=1)),
}
_MOST_BARS = 36
_TALLEST = 50
_LETTERS_ACROSS = 48


def rootogram(
    model: Any, *, target: str | None = None, seed: int = 0, ax: Axes | None = None
) -> Axes:
    """Hang a bar for how often each count occurs from how often the model expects it.

    Both are square roots. A bar that ends below zero is a count that occurs too often.

    Parameters
    ----------
    model : Model
        From ``rl.fit`` or ``rl.from_simulations``, or a statsmodels result.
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
    >>> model = rl.fit("y ~ x", rl.simulate(200, excess_zeros=0.2).data)
    >>> rl.plots.rootogram(model).get_xlabel()
    'Count'
    """
    model = stats.as_model(model)
    fitted = model.fitted(target)
    chunks = replicates.simulations(model, fitted, seed)
    first = next(chunks)
    starts = _bar_starts(fitted.y, first)
    if fitted.family.smallest and starts[1] == 1:  # no bar for a zero that cannot occur
        starts = starts[1:]
    simulated = np.vstack([_frequencies(chunk, starts) for chunk in chain([first], chunks)])
    observed, expected = _frequencies(fitted.y[None], starts)[0], simulated.mean(axis=0)
    allowed = summaries.pointwise_range(simulated)
    outside, top, x = allowed.excludes(observed), np.sqrt(expected), np.arange(len(starts))
    ends, names = top - np.sqrt(observed), _bar_names(starts, fitted)

    ax = style.axes(ax)
    ax.use_sticky_edges = False
    look: dict[str, Any] = {"color": "#D9D9D9", "ec": style.GREY, "lw": 0.6}
    if is_tall := top.max() > _TALLEST:  # whole bars would dwarf the gaps that matter
        ax.bar(x, ends, 0.8, **look, label="Ends of the bars")
    else:
        ax.bar(x, top - ends, 0.8, ends, **look, label="Observed")
        ax.plot(x, top, **style.SUMMARY, marker="o", ms=3, label="Expected")
    low, high = (np.repeat(top - np.sqrt(np.maximum(limit, 0)), 2) for limit in allowed)
    sides = np.repeat(x, 2) + np.tile([-0.5, 0.5], len(x))
    ax.fill_between(sides, low, high, **style.ENVELOPE, label="95% range of a bar's end")
    ax.axhline(0, **style.ZERO)
    if outside.any():
        ax.plot(x[outside], ends[outside], **style.FLAGGED | {"ms": 4.5}, label="Outside it")
    step = math.ceil(len(x) * (max(map(len, names)) + 2) / _LETTERS_ACROSS)
    ticks = [*x[: max(len(x) - step, 1) : step], x[-1]]  # the last bar is always named
    ax.set_xticks(ticks, [names[tick] for tick in ticks])
    largest = f"Largest count: {fitted.y.max():,.0f}"
    if is_pooled := fitted.y.max() > starts[-1]:
        ax.plot([], [], " ", label=largest)
    label = "√expected − √observed" if is_tall else "Square root of frequency"
    ax.set(xlabel="Count", ylabel=_with_target(fitted, label))
    return layout.finish(
        ax,
        f"Hanging rootogram. Count {names[0]} occurs {observed[0]:,} times, where the model "
        f"expects {expected[0]:,.1f}. Bars that end outside their 95% range: {outside.sum()} of "
        f"{len(x)}." + (f" {largest}." if is_pooled else ""),
    )


def _with_target(fitted: stats.Fitted, label: str) -> str:
    return f"{label} ({fitted.target})" if fitted.is_mixed else label


def _bar_starts(y: Array, simulated: Array) -> Array:
    """The lowest count in each bar. The last bar has no end.

    Counts beyond the usual ones get it to themselves, so that a single outlier shows.
    """
    top = int(max(np.quantile(y, 0.99, method="higher"), np.quantile(simulated, 0.995), 1))
    if max(y.max(), top) < _MOST_BARS:
        return np.arange(int(max(y.max(), top)) + 1)
    bottom = int(max(min(np.quantile(y, 0.005), np.quantile(simulated, 0.005)), 1))
    width = math.ceil((top - bottom + 1) / _MOST_BARS)
    starts = np.append(0, np.arange(bottom, top + 1, width))
    beyond = y[y > max(np.quantile(simulated.max(axis=1), 0.99), top)]
    return np.append(starts, int(beyond.min())) if beyond.size else starts


def _frequencies(samples: Array, starts: Array) -> Array:
    """For each sample, how many of its counts fall in each bar."""
    if starts[0] == 0 and starts[-1] == len(starts) - 1:
        bar = np.minimum(samples, starts[-1]).astype(int)
    else:
        bar = np.searchsorted(starts, samples, side="right") - 1
    bar += len(starts) * np.arange(len(samples))[:, None]
    return np.bincount(bar.ravel(), minlength=len(samples) * len(starts)).reshape(-1, len(starts))


def _bar_names(starts: Array, fitted: stats.Fitted) -> list[str]:
    names = [
        str(start) if start == end else f"{start}–{end}"
        for start, end in zip(starts, starts[1:] - 1, strict=False)
    ]
    is_most = fitted.family.has_trials and starts[-1] >= fitted.trials.max()
    return [*names, str(starts[-1]) if is_most else f"{starts[-1]}+"]


def predictive(
    model: Any,
    statistic: str | Statistic,
    *,
    name: str | None = None,
    target: str | None = None,
    seed: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Place a statistic of the observed counts among its values in simulated data sets.

    Nothing is refitted, so the p-value errs on the large side; ``diagnose`` gives a calibrated one.

    Parameters
    ----------
    model : Model
        From ``rl.fit`` or ``rl.from_simulations``, or a statsmodels result.
    statistic : callable or {"zeros", "max", "mean", "variance"}
        A function of the counts that gives one number.
    name : str, optional
        The label of the horizontal axis.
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
    >>> model = rl.fit("y ~ x", rl.simulate(200).data)
    >>> rl.plots.predictive(model, lambda y: (y > 5).sum(), name="Above 5").get_xlabel()
    'Above 5'
    """
    if callable(statistic):
        own_name = getattr(statistic, "__name__", "<lambda>").replace("_", " ").capitalize()
        label, compute = own_name.replace("<lambda>", "Statistic"), statistic
    elif statistic in STATISTICS:
        label, compute = STATISTICS[statistic]
    else:
        raise unknown("statistic", statistic, STATISTICS)
    model, label = stats.as_model(model), name or label
    fitted = model.fitted(target)
    observed = _one_number(compute, fitted.y.copy())
    samples = chain.from_iterable(replicates.simulations(model, fitted, seed))
    simulated = np.array([_one_number(compute, sample) for sample in samples])
    p_value = summaries.two_sided_p(observed, simulated)

    ax = style.axes(ax)
    title = f"{len(simulated)} simulations"
    ax.hist(simulated, _bins(simulated), color=style.SKY, ec=style.BLUE, lw=0.4, label=title)
    verdict = f"Observed: {number(observed)} (p = {p_value:.2g})"
    ax.vlines(observed, 0, ax.get_ylim()[1], color=style.VERMILION, lw=2.2, label=verdict)
    if np.all(simulated == simulated.round()):
        ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    ax.set_xlabel(label, parse_math=False)
    ax.set_ylabel(_with_target(fitted, "Simulated data sets"))
    low, high = np.quantile(simulated, [0.025, 0.975], method="nearest")
    return layout.finish(
        ax,
        f"{label}: a histogram of {title}, 95% of them from {number(low)} to {number(high)}. "
        f"{verdict}.",
    )


def _one_number(statistic: Statistic, y: Array) -> float:
    value = np.asarray(statistic(y))
    if value.size != 1 or value.dtype.kind not in "biuf" or not np.isfinite(value):
        raise InputError(f"The statistic must give one finite number, but gave {value!s:.60}.")
    return float(value.item())


def _bins(values: Array) -> Any:
    """Whole numbers get bins of whole width, or some bars would hold more values than others."""
    if np.any(values != values.round()):
        return 30
    width = np.ceil((np.ptp(values) + 1) / 30)
    return np.arange(values.min() - 0.5, values.max() + width, width)
