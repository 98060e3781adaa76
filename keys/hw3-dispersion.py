"""Homework 3: quantile residuals, lineups, overdispersion and excess zeros."""
# ruff: noqa: E501 (a bank reads best at one statement a line)

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import stats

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
    statements,
)
from residlab.questions import misconceptions as belief

MODEL = "visits ~ need"
PANELS = [*range(1, 10), "none"]
MOMENTS = ["the variance of the first", "the mean of the second", "the variance of the second"]
EXCESS = "06-dispersion-zeros#Excess zeros"
SIGNS = {
    "none": "The Poisson model expects each count about as often as it occurs, zero included.",
    "overdispersion": "The counts vary far more than Poisson counts do, and a negative binomial "
    "model accounts for the zeros as well as for the large counts.",
    "excess zeros": "The counts have a spike at zero with a dip just after it, and even a negative "
    "binomial model expects too few zeros.",
}
FAULTS = {
    "none": "The visits are Poisson.",
    "overdispersion": "The visits are negative binomial.",
    "excess zeros": "The visits are Poisson, with extra zeros.",
}


@pool(size=200)
def one_count(rng: Generator, truth: None) -> Given | None:
    mean, y = round(rng.uniform(1, 5), 1), int(rng.integers(1, 6))
    fraction = round(rng.uniform(0.1, 0.8), 2)
    limits = calculations.quantile_limits(y, mean)
    lower, upper = limits.values
    is_fair = 0.03 < lower < upper < 0.97 and limits.is_distinct()
    is_fair = is_fair and calculations.quantile_residual(lower, upper, fraction).is_distinct()
    return {"y": y, "mean": mean, "fraction": fraction} if is_fair else None


@question(
    "The interval of a count",
    "05-quantile-residuals#From a count to an interval",
    points=2,
    ask="A count of **{one_count.y}** has a fitted mean of **{one_count.mean}**. Find the two ends of "
    "its interval, the lower first.",
)
def count_limits(one_count: Case) -> Numbers:
    return calculations.quantile_limits(one_count.y, one_count.mean)


@question(
    "Its quantile residual",
    "05-quantile-residuals#Randomised quantile residuals",
    ask="The random draw falls **{one_count.fraction:.0%}** of the way along that interval. Find "
    "the quantile residual.",
)
def count_residual(one_count: Case, count_limits: Floats) -> Numbers:
    lower, upper = count_limits
    return calculations.quantile_residual(lower, upper, one_count.fraction)


@pool([*PANELS, "none"], size=44, balanced=True)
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


@question(
    "The panel that stands out",
    "05-quantile-residuals#Lineups",
    points=3,
    ask="Which panel plainly differs from the rest, if any does?",
)
def odd_panel(lineup: Case) -> Choice:
    if lineup.truth == "none":
        sign = "All nine of your panels have about the same spread, so the real one blends in."
    else:
        sign = f"Panel {lineup.truth} spreads much more widely than the other eight."
    return Choice(lineup.truth, options=PANELS, why=sign, hint=sign)


def _moments(mean: float, theta: float, pi: float, asked: Sequence[str]) -> Numbers:
    entries = [MOMENTS.index(moment) for moment in asked]
    return calculations.moments(mean, theta, pi).take(entries)


@pool(size=200)
def rivals(rng: Generator, truth: None) -> Given | None:
    mean, theta, pi = rng.uniform([2, 0.4, 0.1], [9, 6, 0.6]).round(1)
    asked = rng.choice(MOMENTS, 2, replace=False).tolist()
    is_fair = _moments(mean, theta, pi, asked).is_distinct()
    return {"mean": mean, "theta": theta, "pi": pi, "asked": asked} if is_fair else None


@question(
    "Two sources of extra variance",
    "06-dispersion-zeros#Where extra variance comes from",
    ask="The Poisson mean is **{rivals.mean}**, θ is **{rivals.theta}** and π is **{rivals.pi}**. "
    "Find **{rivals.asked}**, in that order.",
)
def rival_moments(rivals: Case) -> Numbers:
    return _moments(rivals.mean, rivals.theta, rivals.pi, rivals.asked)


def _zeros_score(model: rl.stats.Model) -> float:
    """How many standard deviations the number of zeros lies above what the model expects."""
    chance = model.fitted().pmf(0)
    return float((np.sum(model.y == 0) - chance.sum()) / np.sqrt(np.sum(chance * (1 - chance))))


def _is_plain(truth: str, data: pd.DataFrame) -> bool:
    model = rl.fit(MODEL, data)
    dispersion = model.dispersion
    if truth == "none":
        # At a dispersion of exactly 1, it could not be told from its own root.
        return 0.03 < abs(dispersion - 1) < 0.1 and rl.diagnose(model).p_values.min() > 0.1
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


def _bar_excess(data: pd.DataFrame, count: int) -> Number:
    means, seen = rl.fit(MODEL, data).mean(), np.sum(data.visits == count)
    expected = stats.poisson.pmf(count, means).sum()
    one_mean = Mistake(
        "one average mean for all",
        "That gives every patient the average mean. Add up each one's own probability.",
    )
    rooted = Mistake("roots for frequencies", "That is on the plot's square-root scale.")
    slips = {
        one_mean: seen - len(means) * stats.poisson.pmf(count, means.mean()),
        rooted: np.sqrt(seen) - np.sqrt(expected),
    }
    hint = "The expected frequency is the sum, over patients, of the probability of that count."
    return Number(seen - expected, mistakes=slips, hint=hint, tolerance=0.02)


def _draw_visits(rng: Generator, truth: str) -> pd.DataFrame:
    drawn = rl.simulate(
        250,
        intercept=rng.uniform(1.4, 1.8),
        slope=0.35,
        overdispersion=rng.uniform(0.3, 0.55) * (truth == "overdispersion"),
        excess_zeros=rng.uniform(0.15, 0.25) * (truth == "excess zeros"),
        seed=rng,
    ).data
    return pd.DataFrame({"visits": drawn.y, "need": drawn.x.round(2)})


@pool(FAULTS, balanced=True)
def clinic(rng: Generator, truth: str) -> Given | None:
    data = _draw_visits(rng, truth)
    asked: Given = {
        "bar": int(rng.integers(0, 8)),
        "figure": str(rng.choice(["standard error", "z value"])),
        "value": round(rng.uniform(1.5, 6), 2),
    }
    keys = [_dispersion(data), _bar_excess(data, asked["bar"])]
    is_fair = all(key.is_distinct() for key in keys) and _is_plain(truth, data)
    return {"data": data, **asked} if is_fair else None


@question(
    "The dispersion statistic",
    "06-dispersion-zeros#The dispersion statistic",
    points=2,
    ask="Find the dispersion statistic of `clinic_model`.",
)
def dispersion(clinic: Case) -> Numbers:
    return _dispersion(clinic.data)


@question(
    "What the dispersion does to inference",
    "06-dispersion-zeros#Overdispersion",
    ask="Suppose that this Poisson model gives an estimate a **{clinic.figure}** of "
    "**{clinic.value}**. What does that become once you allow for your dispersion? Work it out "
    "even if the dispersion is near 1, or below.",
)
def scaled_figure(clinic: Case, dispersion: float) -> Number:
    power = 0.5 if clinic.figure == "standard error" else -0.5
    unrooted = Mistake(
        "dispersion without the root",
        "The dispersion multiplies variances. Standard errors grow by its square root.",
    )
    inverted = Mistake(
        "factor inverted",
        "Standard errors are multiplied by the root of the dispersion, so z values are divided.",
    )
    scaled = clinic.value * np.power(dispersion, [power, 2 * power, -power])
    return Number(
        scaled[0],
        mistakes={unrooted: scaled[1], inverted: scaled[2]},
        hint="Variances are multiplied by the dispersion, and z is an estimate over its error.",
        tolerance=0.003,
    )


@question(
    "One bar of the rootogram",
    "06-dispersion-zeros#Rootograms",
    points=2,
    ask="A rootogram compares two frequencies for each count. How many patients made exactly "
    "**{clinic.bar}** visits, and how many does `clinic_model` expect to? Give the first less the "
    "second.",
)
def bar_excess(clinic: Case) -> Number:
    return _bar_excess(clinic.data, clinic.bar)


def _finding(truth: str) -> Choice:
    sign = SIGNS[truth]
    wrong = {}
    if truth == "overdispersion":
        message = f"Overdispersion adds zeros too. {sign}"
        wrong[Mistake(belief.ZEROS_MEAN_INFLATION.name, message)] = "excess zeros"
    if truth == "excess zeros":
        message = f"Extra zeros raise the dispersion too. {sign}"
        wrong[Mistake("excess zeros taken for overdispersion", message)] = "overdispersion"
    return Choice(truth, options=list(SIGNS), mistakes=wrong, why=sign, hint=sign)


@question("What is wrong with the model", EXCESS, ask="What is wrong with the Poisson model?")
def clinic_finding(clinic: Case) -> Choice:
    return _finding(clinic.truth)


# Only frequencies are handed out, so no model can be fitted and the rootograms have to be read.
@pool({truth: f"At the second clinic: {fault}" for truth, fault in FAULTS.items()}, balanced=True)
def report(rng: Generator, truth: str) -> Given | None:
    data, counts = _draw_visits(rng, truth), np.arange(13)
    table = pd.DataFrame({"observed": np.bincount(data.visits, minlength=13)[counts]})
    for family in ("poisson", "negative_binomial"):
        fitted = rl.fit(MODEL, data, family=family).fitted()
        table[family] = fitted.pmf(counts[:, None]).sum(axis=1).round(1)
    # Where each hanging bar ends. Chance keeps 95% of them within 1 of zero.
    narrow, wide = (
        np.sqrt(table[family]) - np.sqrt(table.observed)
        for family in ("poisson", "negative_binomial")
    )
    is_plain = {
        "none": max(abs(narrow).max(), abs(wide).max()) < 0.8,
        "overdispersion": narrow[0] < -1.5 and abs(narrow).max() > 2 and abs(wide).max() < 0.8,
        "excess zeros": wide[0] < -1.3 and wide[1] > 1.5,
    }
    return {"frequencies": table} if is_plain[truth] else None


@question(
    "What two rootograms show",
    "06-dispersion-zeros#Rootograms",
    points=2,
    ask="What is wrong with the second clinic's Poisson model?",
)
def reported_finding(report: Case) -> Choice:
    return _finding(report.truth)


@question(
    "The model to go on with",
    "06-dispersion-zeros#Where extra variance comes from",
    points=2,
    ask="Given what you found, which model should the second clinic go on with?",
)
def next_model(reported_finding: str) -> Choice:
    dropped = Mistake(
        "awkward data dropped",
        "Dropping the counts that a model cannot explain hides the fault and biases the estimates.",
    )
    models = {
        "none": "The Poisson model, as it is.",
        "overdispersion": "A negative binomial model.",
        "excess zeros": "A zero-inflated model, in which some never visit, whatever their need.",
        "dropped": "The Poisson model, refitted without the zeros and the largest counts.",
    }
    hint = "Choose the simplest model that could have produced what you found."
    return Choice(reported_finding, options=models, mistakes={dropped: "dropped"}, hint=hint)


@question(
    "What the checks can show",
    "06-dispersion-zeros#Predictive checks",
    points=3,
    ask="Choose **every** statement that is sound.",
)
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
    seed = Mistake(
        "the random draw taken for evidence",
        "The draw adds noise of its own. Believe only what survives a change of seed.",
        "05-quantile-residuals#Randomised quantile residuals",
    )
    zeros = Mistake(
        belief.ZEROS_MEAN_INFLATION.name,
        "Overdispersion adds zeros too. See whether they survive a negative binomial model.",
        EXCESS,
    )
    sound = [
        "A pattern in quantile residuals is worth trusting only if it stays under a new seed.",
        "The largest count exceeds the largest of each of 249 simulated data sets, which is evidence against the model.",
        "Under the true model, randomised quantile residuals are standard normal even when the means are small.",
        "A term that is missing from the mean can raise the dispersion statistic.",
        "A Q-Q plot that leaves a 95% simultaneous envelope is evidence against the model.",
        "Picking the real plot out of a lineup of twenty, unaided, is evidence against the model.",
        "In a hanging rootogram, a bar that ends well below zero marks a count that occurs too often.",
    ]
    unsound = {
        "Of 200 quantile residuals, 3 lie just outside a 95% pointwise envelope, so the model is rejected.": belief.ONE_POINT_REJECTS,
        "Data simulated from a fitted Poisson model match the observed overall mean, which is good evidence of fit.": matched,
        "A logistic model of single 0 or 1 outcomes has a dispersion near 1, so no extra variation is present.": binary,
        "Nobody could pick the real plot out of a lineup, so the model is correct.": belief.CLEAN_PLOT_PROVES_MODEL,
        "A bend that one seed in ten shows in the quantile residuals is evidence against the model.": seed,
        "More zeros than a Poisson model expects call for a zero-inflated model.": zeros,
        "Pearson residuals of small counts that stray from a normal Q-Q line are evidence against the model.": belief.MUST_BE_NORMAL,
        "A dispersion of 3 shows that the mean is right and the variance is wrong.": belief.PATTERN_PROVES_CAUSE,
    }
    return statements(sound, unsound, hint="Ask what a correct model would show in each case.")
