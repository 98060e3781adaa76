"""Lesson 5: randomised quantile residuals, and envelopes for them."""

from functools import cache

import numpy as np
from matplotlib.figure import Figure
from scipy import special

from residlab import stats
from residlab.explore.artists import (
    Area,
    CountPoints,
    Lines,
    Points,
    legend_below,
    rounded,
)
from residlab.explore.controls import Menu, SeedButton, Slider
from residlab.explore.explorer import Explorer, Update
from residlab.plots import style, summaries
from residlab.stats.arrays import generator

_POISSON = stats.Poisson()
_LARGEST_COUNT = 7
_SAMPLE_SIZE = 300
_ENVELOPE_SIZES = (20, 30, 50, 75, 100, 150, 200)
_SIMULATIONS = 2000
_ENVELOPES = {"pointwise": summaries.pointwise_range, "simultaneous": summaries.simultaneous_range}
_DRAW = {"color": style.VERMILION, "lw": 1.4, "ls": "--"}
_OUTSIDE = style.FLAGGED | {"ms": 4}


def quantile_interval(count: int = 1, mean: float = 2) -> Explorer:
    """From a count, through its step of the Poisson distribution function, to a normal score.

    Parameters
    ----------
    count
        The observed count, from 0 to 7.
    mean
        The fitted mean, from 0.25 to 5.

    Examples
    --------
    >>> import residlab as rl
    >>> rl.explore.quantile_interval(count=0, mean=0.5)
    <Explorer at Observed count: 0; Fitted mean: 0.5>
    """
    controls = {
        "count": Slider("Observed count", range(_LARGEST_COUNT + 1), count),
        "mean": Slider("Fitted mean", (0.25, 0.4, 0.5, 0.75, 1, 1.5, 2, 2.5, 3, 4, 5), mean),
        "seed": SeedButton("New draw"),
    }
    return Explorer(
        _interval_scene,
        controls,
        "Left: the Poisson distribution function, a staircase, with the step of the observed "
        "count shaded. A dashed line leaves that step at a random height, meets the normal "
        "distribution function on the right, and drops to the quantile residual.",
    )


def _interval_scene(figure: Figure) -> Update:
    left, right = figure.subplots(1, 2, sharey=True)
    left.set(xlim=(-0.6, _LARGEST_COUNT + 0.6), ylim=(0, 1.03), title="Poisson distribution")
    left.set(xlabel="Count y", ylabel="Cumulative probability")
    right.set(xlim=(-4, 4), xlabel="Quantile residual", title="Standard normal distribution")
    scores = np.linspace(-4, 4, 200)
    step, image = Area(left), Area(right)
    stairs = Lines(left, color=style.BLUE, lw=1.8)
    Lines(right, color=style.BLUE, lw=1.8).set(scores, special.ndtr(scores))
    across, down = Lines(left, **_DRAW), Lines(right, **_DRAW)
    landing = Points(right, style.FLAGGED, alpha=1)
    legend_below(left, ("From F(y − 1) to F(y)", style.ENVELOPE), ("The random draw", _DRAW))
    counts = np.arange(-1, _LARGEST_COUNT + 2)

    def update(count: int, mean: float, seed: int) -> str:
        fitted = stats.Fitted.of(count, mean)
        low, high = map(float, fitted.quantile_limits())
        score = float(fitted.residuals("quantile", seed))
        draw = special.ndtr(score)
        first, last = np.clip(special.ndtri([low, high]), -4, 4)
        stairs.set(np.repeat(counts, 2)[1:], np.repeat(fitted.cdf(counts), 2)[:-1])
        step.set([count, counts[-1]], low, high)
        image.patch.set_xy(
            [(-4, low), (first, low), (first, 0), (last, 0), (last, high), (-4, high)]
        )
        across.set([count, counts[-1]], draw)
        down.set([-4, score, score], [draw, draw, 0])
        landing.set(min(score, 3.9), [0.02])
        return (
            f"At mean {mean:g}, a count of {count} owns the interval from {low:.3f} to "
            f"{high:.3f}, whose width {fitted.pmf(count):.2g} is its probability. This draw is "
            f"u = {draw:.3f}, which gives the residual {rounded(score)}"
            f"{', off the scale' if score > 4 else ''}."
        )

    return update


def jitter(mean: float = 0.5, bent: bool = False) -> Explorer:
    """One data set's Pearson residuals, beside quantile residuals that can be drawn again.

    Parameters
    ----------
    mean
        The middle mean, from 0.1 to 20.
    bent
        Whether the model misses a bend.

    Examples
    --------
    >>> import residlab as rl
    >>> rl.explore.jitter(mean=3, bent=True)
    <Explorer at Middle mean: 3; Model: Misses a bend>
    """
    controls = {
        "mean": Slider("Middle mean", (0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10, 20), mean),
        "bent": Menu("Model", {"Right": False, "Misses a bend": True}, bent),
        "seed": SeedButton("Draw again"),
    }
    return Explorer(
        _jitter_scene,
        controls,
        "The same simulated counts against a predictor, twice. Left: Pearson residuals, on bands. "
        "Right: randomised quantile residuals, which form an even cloud when the model is right "
        "and an arch when it misses a bend.",
    )


def _jitter_scene(figure: Figure) -> Update:
    panels = {}
    for kind, ax in zip(("pearson", "quantile"), figure.subplots(1, 2), strict=True):
        ax.set(xlim=(-2.05, 2.05), ylim=(-4.5, 4.5), xlabel="Predictor x")
        ax.set_ylabel(f"{kind.capitalize()} residual")
        ax.axhline(0, **style.ZERO)
        panels[kind] = CountPoints(ax)
    legend_below(ax, *CountPoints.LEGEND)
    x = np.linspace(-2, 2, _SAMPLE_SIZE)
    draws = generator(0, "explorer").random(_SAMPLE_SIZE)

    def update(mean: float, bent: bool, seed: int) -> str:
        modelled = mean * np.exp(0.35 * x)
        truth = modelled * np.exp(0.45 - 0.45 * x**2) if bent else modelled
        fitted = stats.Fitted.of(_POISSON.quantile(draws, truth), modelled)
        values = fitted.residuals("quantile", seed)
        panels["pearson"].set(x, fitted.residuals("pearson"), fitted.y)
        panels["quantile"].set(x, values, fitted.y)
        first, _, middle, _, last = (rounded(part.mean(), 2) for part in np.split(values, 5))
        return (
            f"Drawing again keeps the counts, and moves each quantile residual within its own "
            f"interval. They now average {first} in the leftmost fifth, {middle} in the middle "
            f"fifth and {last} in the rightmost. Their standard deviation is {values.std():.2f}."
        )

    return update


def envelopes(size: int = 100, overdispersed: bool = False) -> Explorer:
    """One Q-Q plot in a pointwise and in a simultaneous envelope.

    Parameters
    ----------
    size
        The observations: 20, 30, 50, 75, 100, 150 or 200.
    overdispersed
        Whether the counts vary more than the model allows.

    Examples
    --------
    >>> import residlab as rl
    >>> rl.explore.envelopes(size=50)
    <Explorer at Observations: 50; Counts: Poisson, as modelled>
    """
    sources = {"Poisson, as modelled": False, "Too variable for Poisson": True}
    controls = {
        "size": Slider("Observations", _ENVELOPE_SIZES, size),
        "overdispersed": Menu("Counts", sources, overdispersed),
        "seed": SeedButton(),
    }
    return Explorer(
        _envelopes_scene,
        controls,
        "The same Q-Q plot of quantile residuals twice: in a narrow pointwise envelope on the "
        "left and a wider simultaneous envelope on the right. Points outside are diamonds.",
        size=(8.0, 3.9),
    )


@cache
def _simulated_envelopes() -> dict[tuple[str, int], tuple[summaries.Range, float]]:
    """Each kind of envelope at each size, and how often a right model leaves it somewhere."""
    normals = generator(0, "envelopes").standard_normal((_SIMULATIONS, max(_ENVELOPE_SIZES)))
    found = {}
    for size in _ENVELOPE_SIZES:
        simulated = np.sort(normals[:, :size])
        for name, build in _ENVELOPES.items():
            allowed = build(simulated)
            found[name, size] = allowed, float(allowed.excludes(simulated).any(axis=1).mean())
    return found


def _envelopes_scene(figure: Figure) -> Update:
    panels = {}
    for name, ax in zip(_ENVELOPES, figure.subplots(1, 2, sharex=True, sharey=True), strict=True):
        ax.set(xlim=(-3, 3), ylim=(-4.3, 4.3), title=f"95% {name}", xlabel="Normal quantile")
        ax.axline((0, 0), slope=1, **style.ZERO)
        panels[name] = Area(ax), Points(ax), Points(ax, _OUTSIDE, alpha=1)
    figure.axes[0].set_ylabel("Sorted quantile residual")
    legend_below(ax, ("Envelope", style.ENVELOPE), ("Outside it", _OUTSIDE))

    def update(size: int, overdispersed: bool, seed: int) -> str:
        rng, mean = generator(seed, "explorer"), np.linspace(1, 5, size)
        truth = stats.NegativeBinomial(theta=3) if overdispersed else _POISSON
        values = np.sort(stats.residuals(truth.sample(rng, mean), mean, kind="quantile", seed=rng))
        x = special.ndtri((np.arange(size) + 0.5) / size)
        tally, alarms = {}, {}
        for name, (area, inside, outside) in panels.items():
            allowed, alarms[name] = _simulated_envelopes()[name, size]
            out = allowed.excludes(values)
            area.set(x, *allowed)
            inside.set(x[~out], values[~out])
            outside.set(x[out], values[out])
            tally[name] = out.sum()
        return (
            f"Points outside: {tally['pointwise']} on the left, {tally['simultaneous']} on the "
            f"right. Of {_SIMULATIONS:,} simulated samples of {size} from a right model, "
            f"{alarms['pointwise']:.0%} leave the pointwise envelope somewhere, and "
            f"{alarms['simultaneous']:.0%} leave the simultaneous one."
        )

    return update
