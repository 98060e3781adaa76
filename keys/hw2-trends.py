"""Homework 2: stripes, funnels, group averages and trends."""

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
)
from residlab.questions import misconceptions as belief

STRIPES = "03-stripes#Two stripes"
AVERAGES = "04-trends#Group averages"
CALIBRATIONS = ("too low", "about right", "too high")
FUNNELS = ("expected", "too wide")
MODEL = "fish ~ depth + current"
# What each finding adds to the model, and what it looks like.
TERMS = {"depth": "I(depth^2)", "current": "I(current^2)", "interaction": "depth:current"}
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
    sown, probability = rng.integers(2, 9, 3) * 10, rng.uniform(0.15, 0.85, 3).round(2)
    sprouted = rng.binomial(sown, probability)
    key = calculations.binomial(sprouted, probability, sown)
    is_fair = key.is_distinct() and np.abs(key.values).min() > 0.05
    return {"sown": sown, "probability": probability, "sprouted": sprouted} if is_fair else None


@question("Residuals of grouped successes", "03-stripes#Grouped binomial counts")
def tray_pearson(trays: Case) -> Numbers:
    return calculations.binomial(trays.sprouted, trays.probability, trays.sown)


def _tally(patients: pd.DataFrame) -> tuple[int, float, float]:
    """The points on the upper stripe, the number expected, and its standard deviation."""
    risk = patients.risk.to_numpy()
    return int(patients.readmitted.sum()), risk.sum(), np.sqrt(np.sum(risk * (1 - risk)))


def _calibration(score: float) -> str:
    return "too low" if score > 2 else "too high" if score < -2 else "about right"


@pool(CALIBRATIONS)
def patients(rng: Generator, truth: str) -> Given | None:
    intercept = rng.uniform(-1.4, -0.6)
    shift = {"too low": 0.9, "about right": 0, "too high": -1.1}[truth]
    drawn = rl.simulate(200, "binomial", intercept=intercept + shift, slope=0.7, seed=rng).data
    risk = rl.stats.LINKS["logit"].inverse(intercept + 0.7 * drawn.x.to_numpy()).round(2)
    data = pd.DataFrame({"readmitted": drawn.y, "risk": risk.clip(0.01, 0.99)})
    seen, expected, sd = _tally(data)
    score = (seen - expected) / sd
    is_plain = (abs(score) < 1 or abs(score) > 4.5) and _calibration(score) == truth
    return {"data": data} if is_plain and _upper_stripe(data).is_distinct() else None


def _upper_stripe(patients: pd.DataFrame) -> Number:
    seen, expected, _ = _tally(patients)
    observed = Mistake(
        "observed for expected", "That is the number seen. Add up the model's risks."
    )
    slips = {
        observed: seen,
        mistakes.OTHER_OUTCOME: len(patients) - expected,
        mistakes.SHARE_FOR_COUNT: expected / len(patients),
    }
    hint = "Each patient is on the upper stripe with their own probability. Add these up."
    return Number(expected, mistakes=slips, hint=hint, tolerance=0.06)


@question("Points expected on the upper stripe", STRIPES)
def expected_upper(patients: Case) -> Number:
    return _upper_stripe(patients.data)


@question("Whether the risks are right", STRIPES)
def risk_verdict(patients: Case, expected_upper: float) -> Choice:
    seen, expected, sd = _tally(patients.data)
    right = _calibration((seen - expected_upper) / sd)
    facts = (
        f"{seen} were readmitted against {expected_upper:.0f} expected, give or take {2 * sd:.0f}."
    )
    if abs(expected_upper - expected) > 1:
        facts += f' The model in fact expects {expected:.0f}, which is "{patients.truth}".'
    missed = Mistake("crowded or empty stripe missed", f"Stripes are to be expected, but {facts}")
    if right == "about right":
        wrong = {belief.STRIPES_MEAN_MISFIT.adding(facts): "too low"}
    else:
        opposite = "too high" if right == "too low" else "too low"
        wrong = {belief.DIRECTION_REVERSED.adding(facts): opposite, missed: "about right"}
    return Choice(right, options=CALIBRATIONS, mistakes=wrong, why=facts, hint=facts)


@pool(FUNNELS)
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


@question("Whether the funnel is a fault", "03-stripes#Funnels")
def funnel_verdict(hives: Case) -> Choice:
    if hives.truth == "expected":
        why = "On the Pearson scale your funnel is gone, and the spread is near 1 throughout."
        wrong = {belief.FUNNEL_MEANS_MISFIT.adding(why): "too wide"}
    else:
        why = "On the Pearson scale your funnel is still there: the spread grows to more than 2."
        wrong = {Mistake("every funnel excused", f"Some funnel is expected. {why}"): "expected"}
    return Choice(hives.truth, options=FUNNELS, mistakes=wrong, why=why)


def _groups(data: pd.DataFrame) -> Numbers:
    means, by_zone = rl.fit(MODEL, data).mean(), data.groupby("zone").indices.values()
    return calculations.group_averages(
        [data.fish.to_numpy()[rows] for rows in by_zone], [means[rows] for rows in by_zone]
    )


def _is_quiet(model: rl.stats.Model) -> bool:
    """No test comes near significance, so that another seed raises no alarm either."""
    result = rl.diagnose(model, covariates=["product"])
    return bool(min(result.p_values.min(), result.trends.p_value.min()) > 0.15)


@pool(list(SIGNS))
def survey(rng: Generator, truth: str) -> Given | None:
    size = rng.choice([-1, 1]) * rng.uniform(0.25, 0.35)
    dials = {"curvature": size * (truth in ("depth", "current"))}
    dials["interaction"] = 1.2 * size * (truth == "interaction")
    drawn = rl.simulate(240, intercept=1.2, slope=0.3, seed=rng, **dials).data.round(2)
    # Which covariate carries the slope must not give away which one bends.
    is_swapped = truth == "current" or (truth != "depth" and rng.random() < 0.5)
    depth, current = (drawn.z, drawn.x) if is_swapped else (drawn.x, drawn.z)
    data = pd.DataFrame({"fish": drawn.y, "depth": depth, "current": current})
    data["zone"] = pd.qcut(depth.rank(method="first"), 3, labels=False) + 1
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
        is_plain = planted > 60 and max(gains.values()) < 0
        is_plain = is_plain and rl.diagnose(rl.fit(f"{MODEL} + {TERMS[truth]}", data)).p_value > 0.2
    return {"data": data} if is_plain else None


@question("Average residuals by zone", AVERAGES)
def zone_averages(survey: Case) -> Numbers:
    return _groups(survey.data)


@question("The averages in standard errors", AVERAGES)
def zone_scores(zone_averages: Floats) -> Numbers:
    return calculations.standard_scores(zone_averages, 80)


@question("What the model is missing", "04-trends#Plots against covariates")
def missing_term(survey: Case) -> Choice:
    sign = SIGNS[survey.truth]
    if survey.truth == "none":
        hint = f"{sign} Bands, and a wobble within the envelope, are what a correct model leaves."
        return Choice("none", options=list(SIGNS), why=sign, hint=hint)
    missed = belief.ALL_DISCRETENESS.adding(sign)
    return Choice(survey.truth, options=list(SIGNS), mistakes={missed: "none"}, why=sign, hint=sign)


@question("What you may conclude", "04-trends#What a pattern can and cannot show")
def survey_conclusion(missing_term: str) -> Choice:
    return Choice(
        "c" if missing_term == "none" else "b",
        mistakes={belief.CLEAN_PLOT_PROVES_MODEL: "a", belief.PATTERN_PROVES_CAUSE: "d"},
        hint="The conclusion must fit what your own plots showed.",
    )


@question("Patterns that mislead", "04-trends#Smoothers and sparse data")
def sound_evidence() -> Choice:
    by_response = Mistake(
        "groups made from the response",
        "Large counts have large residuals, so groups made from the counts rise under any model.",
        AVERAGES,
    )
    return Choice(
        "d",
        mistakes={by_response: "a", belief.WIGGLE_IS_EVIDENCE: "b", belief.ONE_GROUP_DECIDES: "c"},
    )
