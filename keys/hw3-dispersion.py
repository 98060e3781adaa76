"""Homework 3: quantile residuals, lineups, overdispersion and excess zeros."""

import numpy as np
import pandas as pd
from numpy.random import Generator

import residlab as rl
from residlab.questions import (
    Case,
    Choice,
    Floats,
    Given,
    Mistake,
    Number,
    Numbers,
    calculations,
    pool,
    question,
)
from residlab.questions import misconceptions as belief

MODEL = "visits ~ need"
PANELS = [*range(1, 10), "none"]
EXCESS = "06-dispersion-zeros#Excess zeros"
SIGNS = {
    "none": "Your dispersion is near 1, and the zeros are as many as the model expects.",
    "overdispersion": "Your dispersion is far above 1, and a negative binomial model accounts for "
    "the zeros as well as for the large counts.",
    "excess zeros": "Your data have a spike at zero with a dip just after it, and even a negative "
    "binomial model expects too few zeros.",
}
NEXT_MODELS = {"none": "a", "overdispersion": "b", "excess zeros": "c"}


@pool(size=200)
def one_count(rng: Generator, truth: None) -> Given | None:
    mean, y = round(rng.uniform(1, 5), 1), int(rng.integers(1, 6))
    draw = round(rng.uniform(0.1, 0.8), 2)
    limits = calculations.quantile_limits(y, mean)
    lower, upper = limits.values
    is_fair = 0.03 < lower < upper < 0.97 and limits.is_distinct()
    is_fair = is_fair and calculations.quantile_residual(lower, upper, draw).is_distinct()
    return {"y": y, "mean": mean, "u": draw} if is_fair else None


@question("The interval of a count", "05-quantile-residuals#From a count to an interval")
def count_limits(one_count: Case) -> Numbers:
    return calculations.quantile_limits(one_count.y, one_count.mean)


@question("Its quantile residual", "05-quantile-residuals#Randomised quantile residuals")
def count_residual(one_count: Case, count_limits: Floats) -> Numbers:
    lower, upper = count_limits
    return calculations.quantile_residual(lower, upper, one_count.u)


@pool([*PANELS, "none", "none"])
def lineup(rng: Generator, truth: int | str) -> Given | None:
    means = np.sort(rng.uniform(1, 9, 70)).round(1)
    panels = []
    for number in range(1, 10):
        is_odd = number == truth
        counts = rng.poisson(
            means * (rng.gamma(2, 1 / 2, (200, 70)) if is_odd else np.ones((200, 1)))
        )
        residuals = rl.residuals(counts, means)
        squares, largest = np.mean(residuals**2, axis=1), np.abs(residuals).max(axis=1)
        if is_odd:  # wider as a whole, and not through one wild point
            is_plain = (squares > 3.5) & (np.median(abs(residuals), axis=1) > 1.3) & (largest < 6)
        else:
            is_plain = (abs(squares - 1) < 0.15) & (largest < 3)
        if not is_plain.any():
            return None
        panels.append(counts[is_plain][0])
    return {"means": means, "counts": np.array(panels)}


@question("The panel that stands out", "05-quantile-residuals#Lineups")
def odd_panel(lineup: Case) -> Choice:
    if lineup.truth == "none":
        sign = "All nine of your panels have about the same spread, so the real one blends in."
    else:
        sign = f"Panel {lineup.truth} spreads much more widely than the other eight."
    return Choice(lineup.truth, options=PANELS, why=sign, hint=sign)


@pool(size=200)
def rivals(rng: Generator, truth: None) -> Given | None:
    mean, theta, pi = rng.uniform([2, 0.4, 0.1], [9, 6, 0.6]).round(1)
    is_fair = calculations.moments(mean, theta, pi).is_distinct()
    return {"mean": mean, "theta": theta, "pi": pi} if is_fair else None


@question("Two sources of extra variance", "06-dispersion-zeros#Where extra variance comes from")
def rival_moments(rivals: Case) -> Numbers:
    return calculations.moments(rivals.mean, rivals.theta, rivals.pi)


def _zeros_score(model: rl.stats.Model) -> float:
    """How many standard deviations the number of zeros lies above what the model expects."""
    chance = model.fitted().pmf(0)
    return float((np.sum(model.y == 0) - chance.sum()) / np.sqrt(np.sum(chance * (1 - chance))))


def _is_plain(truth: str, data: pd.DataFrame) -> bool:
    model = rl.fit(MODEL, data)
    dispersion = model.pearson_chi2 / model.df_residual
    if truth == "none":
        # At a dispersion of exactly 1, it could not be told from its own root.
        return 0.02 < abs(dispersion - 1) < 0.1 and rl.diagnose(model).p_values.min() > 0.1
    if dispersion < 1.8:
        return False
    wider = rl.fit(MODEL, data, family="negative_binomial")
    if truth == "excess zeros":
        return _zeros_score(wider) > 4
    # The Poisson model must lack zeros here too, or counting them would settle the question.
    is_close = _zeros_score(model) > 3 and abs(_zeros_score(wider)) < 0.5
    return is_close and rl.diagnose(wider).p_values.min() > 0.1


def _dispersion(data: pd.DataFrame) -> Numbers:
    return calculations.dispersion(data.visits, rl.fit(MODEL, data).mean(), coefficients=2)


@pool(list(SIGNS))
def clinic(rng: Generator, truth: str) -> Given | None:
    drawn = rl.simulate(
        250,
        intercept=rng.uniform(1.4, 1.8),
        slope=0.35,
        overdispersion=rng.uniform(0.3, 0.55) * (truth == "overdispersion"),
        excess_zeros=rng.uniform(0.15, 0.25) * (truth == "excess zeros"),
        seed=rng,
    ).data
    data = pd.DataFrame({"visits": drawn.y, "need": drawn.x.round(2)})
    return {"data": data} if _dispersion(data).is_distinct() and _is_plain(truth, data) else None


@question("The dispersion statistic", "06-dispersion-zeros#The dispersion statistic")
def dispersion(clinic: Case) -> Numbers:
    return _dispersion(clinic.data)


@question("What it does to a standard error", "06-dispersion-zeros#Overdispersion")
def error_factor(dispersion: float) -> Number:
    unrooted = Mistake(
        "dispersion without the root",
        "The dispersion multiplies variances. Standard errors grow by its square root.",
    )
    inverted = Mistake(
        "factor inverted", "Standard errors move with the dispersion: multiply by its root."
    )
    return Number(
        np.sqrt(dispersion),
        mistakes={unrooted: dispersion, inverted: 1 / np.sqrt(dispersion)},
        hint="Variances are multiplied by the dispersion, and a standard error is the root of one.",
    )


@question("What is wrong with the model", EXCESS)
def clinic_finding(clinic: Case) -> Choice:
    sign = SIGNS[clinic.truth]
    wrong = {}
    if clinic.truth == "overdispersion":
        message = f"Overdispersion adds zeros too. {sign}"
        wrong[Mistake(belief.ZEROS_MEAN_INFLATION.name, message)] = "excess zeros"
    if clinic.truth == "excess zeros":
        message = f"Extra zeros raise the dispersion too. {sign}"
        wrong[Mistake("excess zeros taken for overdispersion", message)] = "overdispersion"
    return Choice(clinic.truth, options=list(SIGNS), mistakes=wrong, why=sign, hint=sign)


@question("The model to go on with", "06-dispersion-zeros#Where extra variance comes from")
def next_model(clinic_finding: str) -> Choice:
    dropped = Mistake(
        "awkward data dropped",
        "Dropping the counts that a model cannot explain hides the fault and biases the estimates.",
    )
    hint = "Choose the simplest model that could have produced what you found."
    return Choice(NEXT_MODELS[clinic_finding], mistakes={dropped: "d"}, hint=hint)


@question("What the checks can show", "06-dispersion-zeros#Predictive checks")
def sound_claims() -> Choice:
    matched = Mistake(
        "checked a statistic that the fit matches",
        "A Poisson fit with an intercept reproduces the overall mean by construction, so that "
        "check cannot fail.",
        "06-dispersion-zeros#Predictive checks",
    )
    binary = Mistake(
        "dispersion read from binary data",
        "The mean of a 0 or 1 outcome fixes its variance, so ungrouped binary data cannot show "
        "overdispersion.",
        "06-dispersion-zeros#When dispersion cannot be seen",
    )
    return Choice(
        ["b", "d"],
        options="abcdef",
        mistakes={
            belief.ONE_POINT_REJECTS: "a",
            matched: "c",
            binary: "e",
            belief.CLEAN_PLOT_PROVES_MODEL: "f",
        },
    )
