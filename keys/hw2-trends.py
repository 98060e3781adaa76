"""Homework 2: stripes, funnels, group averages and trends."""
# ruff: noqa: E501 (a bank reads best at one statement a line)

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
    mistakes,
    pool,
    question,
    statements,
)
from residlab.questions import misconceptions as belief

STRIPES = "03-stripes#Two stripes"
AVERAGES = "04-trends#Group averages"
CALIBRATIONS = {word: f"The risks are {word}." for word in ("too low", "about right", "too high")}
FUNNELS = {"expected": "The mites are Poisson.", "too wide": "The mites are overdispersed."}
MODEL = "fish ~ depth + current"
# What each finding adds to the model, and what it looks like.
TERMS = {"depth": "I(depth^2)", "current": "I(current^2)", "interaction": "depth:current"}
# The missing term, and whether the counts at the ranger's place lie above (1) or below the model.
MISSING = {
    (term, side): f"The river model lacks {lacks}."
    for term, lacks in [
        ("none", "nothing"),
        ("depth", "a curve in depth"),
        ("current", "a curve in current"),
        ("interaction", "the interaction"),
    ]
    for side in (1, -1)
}
CORNERS = [(2, 2), (2, -2), (-2, 2), (-2, -2)]  # of depth and current
SIGNS = {
    "none": "Your residuals stay centred on zero against depth, current and their product.",
    "depth": "Against depth, your residuals bend: the ends lie on one side of zero, and the middle "
    "on the other.",
    "current": "Against current, your residuals bend: the ends lie on one side of zero, and the "
    "middle on the other.",
    "interaction": "Your residuals drift steadily against the product of depth and current.",
}


@pool(size=200)
def trays(rng: Generator, truth: None) -> Given | None:
    sown, probability = rng.integers(2, 9, 5) * 10, rng.uniform(0.15, 0.85, 5).round(2)
    sprouted, rows = rng.binomial(sown, probability), np.sort(rng.choice(5, 3, replace=False))
    key = calculations.binomial(sprouted[rows], probability[rows], sown[rows])
    if not key.is_distinct() or np.abs(key.values).min() <= 0.05:
        return None
    return {"sown": sown, "probability": probability, "sprouted": sprouted, "asked": rows + 1}


@question(
    "Residuals of grouped successes",
    "03-stripes#Grouped binomial counts",
    points=2,
    ask="Find the Pearson residuals of trays **{trays.asked}**.",
)
def tray_pearson(trays: Case) -> Numbers:
    rows = trays.asked - 1
    return calculations.binomial(trays.sprouted[rows], trays.probability[rows], trays.sown[rows])


def _tally(patients: pd.DataFrame) -> tuple[int, float, float]:
    """The points on the upper stripe, the number expected, and its standard deviation."""
    risk = patients.risk.to_numpy()
    return int(patients.readmitted.sum()), risk.sum(), np.sqrt(np.sum(risk * (1 - risk)))


def _calibration(score: float) -> str:
    return "too low" if score > 2 else "too high" if score < -2 else "about right"


@pool(CALIBRATIONS, balanced=True)
def patients(rng: Generator, truth: str) -> Given | None:
    intercept = rng.uniform(-1.4, -0.6)
    shift = {"too low": 0.9, "about right": 0, "too high": -1.1}[truth]
    drawn = rl.simulate(200, "binomial", intercept=intercept + shift, slope=0.7, seed=rng).data
    risk = rl.stats.LINKS["logit"].inverse(intercept + 0.7 * drawn.x.to_numpy()).round(2)
    data = pd.DataFrame({"readmitted": drawn.y, "risk": risk.clip(0.01, 0.99)})
    seen, expected, sd = _tally(data)
    score = (seen - expected) / sd
    is_plain = (abs(score) < 1 or abs(score) > 4.5) and _calibration(score) == truth
    stripe = str(rng.choice(["upper", "lower"]))
    is_fair = is_plain and _on_stripe(data, stripe).is_distinct()
    return {"data": data, "stripe": stripe} if is_fair else None


def _on_stripe(patients: pd.DataFrame, stripe: str) -> Number:
    seen, expected, _ = _tally(patients)
    if stripe == "lower":
        seen, expected = len(patients) - seen, len(patients) - expected
    observed = Mistake("observed for expected", "That is the number seen. Use the model's risks.")
    slips = {
        observed: seen,
        mistakes.OTHER_OUTCOME: len(patients) - expected,
        mistakes.SHARE_FOR_COUNT: expected / len(patients),
    }
    hint = "A patient with risk p is on the upper stripe with probability p. Add over patients."
    return Number(expected, mistakes=slips, hint=hint, tolerance=0.06)


@question(
    "Points expected on a stripe",
    STRIPES,
    ask="How many points does the model expect on the **{patients.stripe}** stripe?",
)
def expected_points(patients: Case) -> Number:
    return _on_stripe(patients.data, patients.stripe)


@question(
    "Whether the risks are right",
    STRIPES,
    points=3,
    ask="Allowing two standard deviations either way, are the model's **risks** too low, about "
    "right or too high?",
)
def risk_verdict(patients: Case, expected_points: float) -> Choice:
    seen, expected, sd = _tally(patients.data)
    is_upper = patients.stripe == "upper"
    expected_upper = expected_points if is_upper else len(patients.data) - expected_points
    right = _calibration((seen - expected_upper) / sd)
    facts = (
        f"{seen} were readmitted against {expected_upper:.0f} expected, give or take {2 * sd:.0f}."
    )
    if abs(expected_upper - expected) > 1:
        facts += f' The model in fact expects {expected:.0f}, which is "{patients.truth}".'
    missed = Mistake("crowded or empty stripe missed", f"Stripes are to be expected, but {facts}")
    if right == "about right":
        wrong: dict[Mistake, object] = {
            belief.STRIPES_MEAN_MISFIT.adding(facts): ["too low", "too high"]
        }
    else:
        opposite = "too high" if right == "too low" else "too low"
        wrong = {belief.DIRECTION_REVERSED.adding(facts): opposite, missed: "about right"}
    return Choice(right, options=list(CALIBRATIONS), mistakes=wrong, why=facts, hint=facts)


@pool(FUNNELS, balanced=True)
def hives(rng: Generator, truth: str) -> Given | None:
    spread = rng.uniform(0.25, 0.4) * (truth == "too wide")
    drawn = rl.simulate(150, intercept=1.6, slope=0.9, overdispersion=spread, seed=rng).data
    model = rl.fit("y ~ x", drawn)
    ordered = model.residuals()[np.argsort(model.mean())]
    low, middle, high = (np.sqrt(np.mean(third**2)) for third in np.split(ordered, 3))
    if truth == "expected":
        is_plain = np.allclose([low, middle, high], 1, atol=0.1) and abs(ordered.var() - 1) < 0.1
        is_plain = is_plain and np.abs(ordered).max() < 3
    else:
        is_plain = high > 2 and high > 1.6 * low
    data = pd.DataFrame({"mites": drawn.y, "fitted": model.mean().round(2)})
    return {"data": data} if is_plain and 0.1 < data.fitted.min() < data.fitted.max() < 60 else None


@question(
    "Whether the funnel is a fault",
    "03-stripes#Funnels",
    points=3,
    ask="Is the funnel what the model expects, or is it too wide?",
)
def funnel_verdict(hives: Case) -> Choice:
    if hives.truth == "expected":
        why = "On the Pearson scale your funnel is gone, and the spread is near 1 throughout."
        wrong = {belief.FUNNEL_MEANS_MISFIT.adding(why): "too wide"}
    else:
        why = "On the Pearson scale your funnel is still there: the spread grows to more than 2."
        wrong = {Mistake("every funnel excused", f"Some funnel is expected. {why}"): "expected"}
    return Choice(hives.truth, options=list(FUNNELS), mistakes=wrong, why=why)


def _groups(data: pd.DataFrame) -> Numbers:
    means, by_zone = rl.fit(MODEL, data).mean(), data.groupby("zone").indices.values()
    return calculations.group_averages(
        [data.fish.to_numpy()[rows] for rows in by_zone], [means[rows] for rows in by_zone]
    )


def _is_quiet(model: rl.stats.Model) -> bool:
    """No test comes near significance, so that another seed raises no alarm either."""
    result = rl.diagnose(model, covariates=["product"])
    return bool(min(result.p_values.min(), result.trends.p_value.min()) > 0.15)


def _shortfall(model: rl.stats.Model, mended: rl.stats.Model, truth: str, place: Floats) -> float:
    """The log of the mended model's prediction at a place, less that of the first model's."""
    depth, current = place
    term = {"depth": depth**2, "current": current**2, "interaction": depth * current}[truth]
    return float(
        np.dot(mended.coefficients, [1, depth, current, term])
        - np.dot(model.coefficients, [1, depth, current])
    )


@pool(MISSING, balanced=True)
def survey(rng: Generator, term_and_side: tuple[str, int]) -> Given | None:
    truth, side = term_and_side
    along, place = str(rng.choice(["depth", "current"])), rng.choice(CORNERS)
    size = side * rng.uniform(0.25, 0.35)
    drawn = rl.simulate(
        240,
        intercept=1.2,
        slope=0.3,
        curvature=size * (truth in ("depth", "current")),
        interaction=1.2 * size * np.sign(place.prod()) * (truth == "interaction"),
        seed=rng,
    ).data.round(2)
    # Which covariate carries the slope must not give away which one bends.
    is_swapped = truth == "current" or (truth != "depth" and rng.random() < 0.5)
    depth, current = (drawn.z, drawn.x) if is_swapped else (drawn.x, drawn.z)
    data = pd.DataFrame({"fish": drawn.y, "depth": depth, "current": current})
    data["zone"] = pd.qcut(data[along].rank(method="first"), 3, labels=False) + 1
    if data.fish.max() > 40 or not _groups(data).is_distinct():
        return None
    model = rl.fit(MODEL, data.assign(product=depth * current))
    gains = {
        name: model.aic - rl.fit(f"{MODEL} + {term}", data).aic for name, term in TERMS.items()
    }
    planted = gains.pop(truth, None)
    if planted is None:
        is_plain = max(gains.values()) < 0 and _is_quiet(model)
    else:
        mended = rl.fit(f"{MODEL} + {TERMS[truth]}", data)
        is_plain = planted > 60 and max(gains.values()) < 0
        is_plain = is_plain and side * _shortfall(model, mended, truth, place) > 0.4
        is_plain = is_plain and rl.diagnose(mended).p_value > 0.2
    asked = {"along": along, "depth": place[0], "current": place[1]}
    return {"data": data, **asked} if is_plain else None


@question(
    "Average residuals by zone",
    AVERAGES,
    ask="Your zones are made from **{survey.along}**. Find the average Pearson residual in each, "
    "zone 1 first.",
)
def zone_averages(survey: Case) -> Numbers:
    return _groups(survey.data)


@question(
    "The averages in standard errors",
    AVERAGES,
    ask="How many standard errors does each average lie from zero? Keep the signs, and treat the "
    "residuals as independent, with variance 1.",
)
def zone_scores(zone_averages: Floats) -> Numbers:
    return calculations.standard_scores(zone_averages, 80)


@question(
    "What the model is missing",
    "04-trends#Plots against covariates",
    points=3,
    ask="What is missing from your model?",
)
def missing_term(survey: Case) -> Choice:
    truth, _ = survey.truth
    sign = SIGNS[truth]
    if truth == "none":
        hint = f"{sign} Bands, and a wobble within the envelope, are what a correct model leaves."
        return Choice("none", options=list(SIGNS), why=sign, hint=hint)
    missed = belief.ALL_DISCRETENESS.adding(sign)
    return Choice(truth, options=list(SIGNS), mistakes={missed: "none"}, why=sign, hint=sign)


@question(
    "Which way the model errs",
    "04-trends#Bands or a trend",
    points=2,
    ask="A ranger uses `river_model` at a place with **depth {survey.depth}** and **current "
    "{survey.current}**. Going by the pattern that you found, if any, does it predict too few fish "
    "there, about the right number, or too many?",
)
def local_error(survey: Case) -> Choice:
    options = ["too few", "about right", "too many"]
    truth, side = survey.truth
    if truth == "none":
        why = f"{SIGNS['none']} So nothing suggests an error either way."
        return Choice("about right", options=options, why=why, hint=why)
    is_short = side > 0
    right, opposite = ("too few", "too many") if is_short else ("too many", "too few")
    why = f"At such places your residuals lie {'above' if is_short else 'below'} zero."
    wrong = {belief.DIRECTION_REVERSED.adding(why): opposite}
    return Choice(right, options=options, mistakes=wrong, why=why, hint=why)


@question(
    "What you may conclude",
    "04-trends#What a pattern can and cannot show",
    points=2,
    ask="Which sentence belongs in your report on these plots?",
)
def survey_conclusion(missing_term: str) -> Choice:
    return Choice(
        "no reason" if missing_term == "none" else "suggests",
        options={
            "confirms": "The plots show no clear pattern, which confirms that the model is correct.",
            "no reason": "The plots show no clear pattern, so they give no reason to change it.",
            "suggests": "The plots show a clear pattern. It suggests a term to add and then check.",
            "drop": "The plots show some large residuals. Those places should be dropped.",
            "bands": "The plots show curved bands, so counts of fish need another model.",
            "proves": "The plots show a clear pattern, which proves that just this term is missing.",
        },
        mistakes={
            belief.CLEAN_PLOT_PROVES_MODEL: "confirms",
            belief.PATTERN_PROVES_CAUSE: "proves",
            belief.ONE_POINT_DECIDES: "drop",
            belief.BANDS_MEAN_MISFIT: "bands",
        },
        hint="The conclusion must fit what your own plots showed.",
    )


@question(
    "Patterns that mislead",
    "04-trends#Smoothers and sparse data",
    points=2,
    ask="Choose **every** report that is good evidence against its model.",
)
def sound_evidence() -> Choice:
    by_response = Mistake(
        "groups made from the response",
        "Large counts have large residuals, so groups made from the counts rise under any model.",
        AVERAGES,
    )
    telling = [
        "In five groups along a predictor, the averages lie at −3, 2, 4, 1 and −4 standard errors.",
        "A smoother leaves its simultaneous envelope in the middle, where most of the points are.",
        "Among 400 patients whose risks are near 0.1, a third lie on the upper stripe.",
        "Against a column that the model leaves out, six group averages climb from −0.8 to 0.9, with 60 rows in each.",
        "The spread of 600 Pearson residuals grows from 1 to 3 as the fitted count grows.",
        "In a group of 100 rows, chosen beforehand, the Pearson residuals average 0.5.",
    ]
    misleading = {
        "In five groups made from the observed counts, the average residual rises steadily.": by_response,
        "Plotted against the observed counts, 500 residuals climb along a clear line.": by_response,
        "A smoother through 500 residuals turns sharply down through the last four points.": belief.WIGGLE_IS_EVIDENCE,
        "Of twenty groups along a predictor, one averages 2.1 standard errors from zero.": belief.ONE_GROUP_DECIDES,
        "In a group of 4 rows, chosen beforehand, the Pearson residuals average 0.5.": belief.ONE_GROUP_DECIDES,
        "The residuals of a logistic model lie on two curves, and both fall as the risk grows.": belief.STRIPES_MEAN_MISFIT,
        "The spread of 600 raw residuals grows from 1 to 3 as the fitted count goes from 1 to 9.": belief.FUNNEL_MEANS_MISFIT,
    }
    hint = "Ask of each report how often a correct model would give it."
    return statements(telling, misleading, hint=hint)
