"""Lesson 3: the stripes of binary and grouped responses, and funnels."""

import numpy as np
from matplotlib.figure import Figure

from residlab import stats
from residlab.explore.artists import (
    TAILS,
    Area,
    Points,
    kind_menu,
    legend_below,
    rounded,
)
from residlab.explore.band_chart import BandChart, Setting
from residlab.explore.controls import Menu, SeedButton, Slider
from residlab.explore.explorer import Explorer, Update
from residlab.plots import style
from residlab.stats.arrays import generator

_PROBABILITIES = (0.02, *(step / 20 for step in range(1, 20)), 0.98)
_RAW_REACHES = {1: 1.1, 10: 5.3, 50: 12}  # of the vertical axis, for up to so many trials
_SAMPLE_SIZE = 300
_FUNNEL_TRIALS = 40
_FUNNEL_REACHES = (5, 11, 21, 40)  # few, since each has a background of its own to draw
_EXTRA_VARIANCE = stats.NegativeBinomial(theta=8)


def stripes(probability: float = 0.5, trials: int = 1, kind: str = "pearson") -> Explorer:
    """The residuals that a Bernoulli or binomial response can have.

    Parameters
    ----------
    probability
        The fitted probability, from 0.02 to 0.98.
    trials
        1, 2, 3, 5, 10, 20 or 50.
    kind
        "raw", "pearson" or "deviance".

    Examples
    --------
    >>> import residlab as rl
    >>> rl.explore.stripes(probability=0.2, trials=5)
    <Explorer at Fitted probability: 0.2; Residual: Pearson; Trials: 5>
    """
    controls = {
        "probability": Slider("Fitted probability", _PROBABILITIES, probability),
        "kind": kind_menu(kind),
        "trials": Slider("Trials", (1, 2, 3, 5, 10, 20, 50), trials),
    }
    return Explorer(
        _stripes_scene,
        controls,
        "Left: one horizontal bar for each possible number of successes, at the height of its "
        "residual and as long as its probability. Right: the same residuals against the fitted "
        "probability. One trial gives two falling curves, and each further trial adds another.",
        size=(8.0, 3.8),
    )


def _stripes_scene(figure: Figure) -> Update:
    chart = BandChart(figure, "fitted probability", 1, redraws_bands=True)

    def update(probability: float, kind: str, trials: int) -> str:
        raw_reach = next(reach for most, reach in _RAW_REACHES.items() if trials <= most)
        reach = {"raw": raw_reach, "pearson": 7.4, "deviance": 4.2}[kind]
        at_mean = chart.show(Setting("binomial", kind, 1, trials), probability, (-reach, reach))
        lowest, highest = (rounded(at_mean.residuals[end]) for end in (0, -1))
        if trials == 1:
            return (
                f"At probability {probability:g} a failure has residual {lowest} and a success "
                f"{highest}. Expect {1 - probability:.0%} of the points on the lower stripe and "
                f"{probability:.0%} on the upper. {at_mean.coverage}"
            )
        return (
            f"With {trials} trials there are {trials + 1} bands. At probability {probability:g} "
            f"they run from {lowest} (no successes) to {highest} (all successes). "
            f"{at_mean.coverage}"
        )

    return update


def funnel(largest: float = 38, data: str = "poisson") -> Explorer:
    """Raw beside Pearson residuals: which funnels the model expects, and which it does not.

    Parameters
    ----------
    largest
        The largest mean: an even number from 4 to 38.
    data
        "poisson", "binomial" or "overdispersed".

    Examples
    --------
    >>> import residlab as rl
    >>> rl.explore.funnel(data="binomial")
    <Explorer at Largest mean: 38; Counts: Binomial, 40 trials>
    """
    sources = {
        "Poisson": "poisson",
        f"Binomial, {_FUNNEL_TRIALS} trials": "binomial",
        "Too variable for Poisson": "overdispersed",
    }
    controls = {
        "largest": Slider("Largest mean", range(4, 39, 2), largest),
        "data": Menu("Counts", sources, data),
        "seed": SeedButton(),
    }
    return Explorer(
        _funnel_scene,
        controls,
        "Simulated counts against their fitted means: raw residuals on the left and Pearson "
        "residuals on the right, over the envelope that the model expects. The raw envelope "
        "changes width with the mean; the Pearson envelope keeps nearly the same width.",
    )


def _funnel_scene(figure: Figure) -> Update:
    axes = dict(zip(("raw", "pearson"), figure.subplots(1, 2, sharex=True), strict=True))
    axes["raw"].set(ylabel="Raw residual")
    axes["raw"].locator_params("y", nbins=6, integer=True)
    axes["pearson"].set(ylim=(-6, 6), ylabel="Pearson residual")
    parts = {kind: (Area(ax), Points(ax)) for kind, ax in axes.items()}
    for ax in axes.values():
        ax.set_xlabel("Fitted mean")
        ax.axhline(0, **style.ZERO)
    legend_below(axes["raw"], ("The model's envelope (2.5% to 97.5% quantile)", style.ENVELOPE))
    grid = np.geomspace(0.5, 39.5, 300)
    envelopes = {}
    for family, trials in (("poisson", None), ("binomial", _FUNNEL_TRIALS)):
        model = stats.Fitted.of(0, grid, family, trials)
        envelopes[family] = [model.at(model.quantile(tail)) for tail in TAILS]

    def update(largest: float, data: str, seed: int) -> str:
        family, trials = ("binomial", _FUNNEL_TRIALS) if data == "binomial" else ("poisson", None)
        model = stats.Fitted.of(0, np.linspace(0.5, largest, _SAMPLE_SIZE), family, trials)
        truth = _EXTRA_VARIANCE if data == "overdispersed" else model.family
        draws = generator(seed, "explorer").random(_SAMPLE_SIZE)
        sample = model.at(truth.quantile(draws, model.mean, model.trials))
        reach = min(reach for reach in _FUNNEL_REACHES if reach > largest)
        height = 4.4 * np.sqrt(reach)
        axes["raw"].set(xlim=(0, reach), ylim=(-height, height))
        spreads = {}
        for kind, (area, points) in parts.items():
            area.set(grid, *(edge.residuals(kind) for edge in envelopes[family]))
            values = sample.residuals(kind)
            points.set(sample.mean, values)
            spreads[kind] = ", ".join(f"{sd:.1f}" for sd in values.reshape(3, -1).std(axis=1))
        verdict = "The model is right."
        if data == "overdispersed":
            verdict = "The means are right, but the Poisson variance is too small."
        return (
            f"{verdict} Over the low, middle and high third of the means, the standard deviation "
            f"of the raw residuals is {spreads['raw']}. For Pearson residuals it is "
            f"{spreads['pearson']}."
        )

    return update
