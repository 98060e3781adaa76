"""Lesson 6: overdispersion and excess zeros, one dial each."""

from matplotlib.figure import Figure

from residlab import stats
from residlab.explore.artists import (
    CountPoints,
    Rootogram,
    legend_below,
)
from residlab.explore.controls import Menu, SeedButton, Slider
from residlab.explore.explorer import Explorer, Update
from residlab.plots import style

_ROWS = 400
_FAMILIES = {"Poisson": "poisson", "Negative binomial": "negative_binomial"}


def dispersion_and_zeros(
    overdispersion: float = 0, excess_zeros: float = 0, family: str = "poisson"
) -> Explorer:
    """Counts with extra variance or extra zeros, refitted on every move.

    Parameters
    ----------
    overdispersion
        1/θ, from 0 to 1.5.
    excess_zeros
        The probability of a structural zero, from 0 to 0.5.
    family
        The family that is fitted: "poisson" or "negative_binomial".

    Examples
    --------
    >>> import residlab as rl
    >>> rl.explore.dispersion_and_zeros(excess_zeros=0.2)
    <Explorer at Extra variance 1/θ: 0; Extra zeros π: 0.2; Fitted family: Poisson>
    """
    controls = {
        "overdispersion": Slider(
            "Extra variance 1/θ", (0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1, 1.5), overdispersion
        ),
        "excess_zeros": Slider(
            "Extra zeros π", (0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5), excess_zeros
        ),
        "family": Menu("Fitted family", _FAMILIES, family),
        "seed": SeedButton(),
    }
    return Explorer(
        _scene,
        controls,
        "Left: Pearson residuals of 400 simulated counts against their fitted means. Right: a "
        "hanging rootogram, whose bars end near zero when the model fits. Extra variance makes a "
        "wave in the ends of the bars; extra zeros pull the first bar down alone.",
    )


def _scene(figure: Figure) -> Update:
    left, right = figure.subplots(1, 2)
    left.set(xlim=(0, 10), ylim=(-4, 8), xlabel="Fitted mean", ylabel="Pearson residual")
    left.axhline(0, **style.ZERO)
    points = CountPoints(left)
    rootogram = Rootogram(right, (-11.5, 17.5))
    legend_below(left, *CountPoints.LEGEND, *Rootogram.LEGEND)

    def update(overdispersion: float, excess_zeros: float, family: str, seed: int) -> str:
        data, _, formula = stats.simulate(
            _ROWS,
            intercept=1.5,
            slope=0.25,
            overdispersion=overdispersion,
            excess_zeros=excess_zeros,
            seed=seed,
        )
        model = stats.fit(formula, data, family)
        fitted = model.fitted()
        points.set(fitted.mean, fitted.residuals(), fitted.y)
        observed, expected = rootogram.set(fitted)
        return (
            f"The dispersion statistic is {model.dispersion:.2f}. There are "
            f"{observed[0]} zeros, where the fitted model expects {expected[0]:.0f}, and "
            f"{observed[1]} ones, where it expects {expected[1]:.0f}. The slope, truly 0.25, is "
            f"estimated as {model.coefficients['x']:.2f} with standard error "
            f"{model.standard_errors['x']:.3f}."
        )

    return update
