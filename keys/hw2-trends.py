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
COVARIATES = "04-trends#Plots against covariates"
CALIBRATIONS = {word: f"The risks are {word}." for word in ("too low", "about right", "too high")}
FUNNELS = {"expected": "The mites are Poisson.", "too wide": "The mites are overdispersed."}
MODEL = "fish ~ depth + current"
TERMS = {"depth": "I(depth^2)", "current": "I(current^2)", "interaction": "depth:current"}
LACKS = {
    "none": "nothing",
    "depth": "a curve in depth",
    "current": "a curve in current",
    "interaction": "the interaction",
}
# The missing term, and whether the counts at the ranger's place lie above (1) or below the model.
REPORTED = {
    (term, side): f"The colleague's model lacks {lacks}."
    for term, lacks in LACKS.items()
    for side in (1, -1)
}
PANELS = {"depth": "depth", "current": "current", "interaction": "depth × current"}
GROUPS, GROUP_SIZE = 6, 60  # in each of the colleague's panels
CORNERS = [(2, 2), (2, -2), (-2, 2), (-2, -2)]  # of depth and current
SIGNS = {
    "none": "The residuals stay centred on zero against depth, current and their product.",
    "depth": "Against depth, the residuals bend: the ends lie on one side of zero, and the middle "
    "on the other.",
    "current": "Against current, the residuals bend: the ends lie on one side of zero, and the "
    "middle on the other.",
    "interaction": "The residuals drift steadily against the product of depth and current.",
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


def _draw_river(rng: Generator, truth: str) -> pd.DataFrame:
    size = rng.choice([-1, 1]) * rng.uniform(0.25, 0.35)
    drawn = rl.simulate(
        240,
        intercept=1.2,
        slope=0.3,
        curvature=size * (truth in ("depth", "current")),
        interaction=1.2 * size * (truth == "interaction"),
        seed=rng,
    ).data.round(2)
    # Which covariate carries the slope must not give away which one bends.
    is_swapped = truth == "current" or (truth != "depth" and rng.random() < 0.5)
    depth, current = (drawn.z, drawn.x) if is_swapped else (drawn.x, drawn.z)
    return pd.DataFrame({"fish": drawn.y, "depth": depth, "current": current})


@pool({term: f"The river model lacks {lacks}." for term, lacks in LACKS.items()}, balanced=True)
def survey(rng: Generator, truth: str) -> Given | None:
    along = str(rng.choice(["depth", "current"]))
    data = _draw_river(rng, truth)
    data["zone"] = pd.qcut(data[along].rank(method="first"), 3, labels=False) + 1
    if data.fish.max() > 40 or not _groups(data).is_distinct():
        return None
    model = rl.fit(MODEL, data.assign(product=data.depth * data.current))
    mended = {name: rl.fit(f"{MODEL} + {term}", data) for name, term in TERMS.items()}
    if any(other.aic <= model.aic for name, other in mended.items() if name != truth):
        return None
    if truth == "none":
        is_plain = _is_quiet(model)
    else:
        is_plain = model.aic - mended[truth].aic > 60 and rl.diagnose(mended[truth]).p_value > 0.2
    return {"data": data, "along": along} if is_plain else None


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


def _term_missing(term: str) -> Choice:
    sign = SIGNS[term]
    if term == "none":
        hint = f"{sign} Bands, and a wobble within the envelope, are what a correct model leaves."
        return Choice("none", options=list(SIGNS), why=sign, hint=hint)
    missed = belief.ALL_DISCRETENESS.adding(sign)
    return Choice(term, options=list(SIGNS), mistakes={missed: "none"}, why=sign, hint=sign)


@question("What the model is missing", COVARIATES, ask="What is missing from your model?")
def missing_term(survey: Case) -> Choice:
    return _term_missing(survey.truth)


def _averages_along(values: Floats, residuals: Floats) -> tuple[Floats, Floats]:
    """The centre and the average residual of each group."""
    rows = np.argsort(values).reshape(GROUPS, GROUP_SIZE)
    return values[rows].mean(axis=1).round(2), residuals[rows].mean(axis=1).round(2)


def _shows(term: str, sign: int, scores: dict[str, Floats]) -> bool:
    """Whether the averages, in standard errors, plainly show this term and no other."""
    others = max(abs(panel).max() for name, panel in scores.items() if name != term)
    if term == "none":
        return bool(others < 1.8)
    first, *middle, last = sign * scores[term]
    has_shape = first < -3 if term == "interaction" else first > 3 and np.mean(middle) < 0
    return bool(has_shape and last > 3 and others < 0.6 * abs(scores[term]).max())


# Only averages are handed out, so no model can be fitted and the plots have to be read.
@pool(REPORTED, balanced=True)
def report(rng: Generator, term_and_side: tuple[str, int]) -> Given | None:
    term, side = term_and_side
    place = rng.choice(CORNERS)
    sign = side * np.sign(place.prod()) if term == "interaction" else side
    depth, current = rng.uniform(-2.4, 2.4, (2, GROUPS * GROUP_SIZE))
    along = {"depth": depth, "current": current, "interaction": depth * current}
    shape = {"none": 0, "depth": depth**2, "current": current**2, "interaction": depth * current}
    eta = 1.2 + 0.1 * (depth + current) + sign * rng.uniform(0.12, 0.18) * shape[term]
    data = {"fish": rng.poisson(np.exp(eta)), "depth": depth, "current": current}
    residuals = rl.fit(MODEL, data).residuals()
    panels = {name: _averages_along(values, residuals) for name, values in along.items()}
    scores = {name: averages * np.sqrt(GROUP_SIZE) for name, (_, averages) in panels.items()}
    if not _shows(term, sign, scores):
        return None
    groups = pd.concat(
        pd.DataFrame({"against": PANELS[name], "centre": centres, "average": averages})
        for name, (centres, averages) in panels.items()
    )
    return {"groups": groups, "depth": place[0], "current": place[1]}


@question(
    "What a colleague's plots show",
    COVARIATES,
    points=2,
    ask="What is missing from your colleague's model? Answer as you did for your own.",
)
def reported_term(report: Case) -> Choice:
    term, _ = report.truth
    return _term_missing(term)


@question(
    "Which way the model errs",
    "04-trends#Bands or a trend",
    points=2,
    ask="A ranger uses your colleague's model at a place with **depth {report.depth}** and "
    "**current {report.current}**. Going by the pattern in these plots, if any, does it predict "
    "too few fish there, about the right number, or too many?",
)
def local_error(report: Case) -> Choice:
    options = ["too few", "about right", "too many"]
    term, side = report.truth
    if term == "none":
        why = f"{SIGNS['none']} So nothing suggests an error either way."
        return Choice("about right", options=options, why=why, hint=why)
    is_short = side > 0
    right, opposite = ("too few", "too many") if is_short else ("too many", "too few")
    why = f"At such places the residuals lie {'above' if is_short else 'below'} zero."
    wrong = {belief.DIRECTION_REVERSED.adding(why): opposite}
    return Choice(right, options=options, mistakes=wrong, why=why, hint=why)


@question(
    "What you may conclude",
    "04-trends#What a pattern can and cannot show",
    points=2,
    ask="Which sentence belongs in your reply to your colleague?",
)
def report_conclusion(reported_term: str) -> Choice:
    return Choice(
        "no reason" if reported_term == "none" else "suggests",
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
        hint="The conclusion must fit what you saw in these plots.",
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
