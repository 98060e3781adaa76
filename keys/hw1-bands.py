"""Homework 1: bands, floors, zeros and exposure."""
# ruff: noqa: E501 (a bank reads best at one statement a line)

from functools import cache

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

FLOORS = {"raw": "the line −μ", "pearson": "the curve −√μ", "deviance": "the curve −√(2μ)"}
FLOOR = "01-bands#The lower boundary"
ZEROS = "02-zeros-exposure#How many zeros to expect"
EXPOSURE = "02-zeros-exposure#Exposure and offsets"


@pool(size=200)
def policies(rng: Generator, truth: None) -> Given | None:
    rate, years = round(rng.uniform(0.4, 1.8), 2), rng.uniform(0.3, 5, 5).round(1)
    claims = rng.poisson(rate * years)
    pearson, deviance = (np.sort(rng.choice(5, 3, replace=False)) for _ in range(2))
    if np.sum(claims[deviance] == 0) != 1 or 1 in years or abs(rate - 1) <= 0.1:
        return None
    keys = [
        calculations.with_exposure(claims[pearson], rate, years[pearson]),
        calculations.poisson("deviance", claims[deviance], rate * years[deviance]),
    ]
    asked = {"for_pearson": pearson + 1, "for_deviance": deviance + 1}
    is_fair = all(key.is_distinct() for key in keys)
    return {"rate": rate, "years": years, "claims": claims, **asked} if is_fair else None


@question("Fitted counts from a rate", EXPOSURE, ask="Find the fitted count of every policy.")
def fitted_counts(policies: Case) -> Numbers:
    divided = Mistake("rate divided by exposure", "More time means more claims: multiply.")
    slips = {mistakes.RATE_AS_MEAN: [policies.rate] * 5, divided: policies.rate / policies.years}
    return Numbers(policies.rate * policies.years, mistakes=slips, hint="Use rate × exposure.")


@question(
    "Pearson residuals with exposure",
    EXPOSURE,
    ask="Find the **Pearson** residuals of policies **{policies.for_pearson}**.",
)
def policy_pearson(policies: Case, fitted_counts: Floats) -> Numbers:
    rows, rates = policies.for_pearson - 1, fitted_counts / policies.years
    return calculations.with_exposure(policies.claims[rows], rates[rows], policies.years[rows])


@question(
    "Deviance residuals with a zero",
    "02-zeros-exposure#The deviance residual at zero",
    ask="Find the **deviance** residuals of policies **{policies.for_deviance}**.",
)
def policy_deviance(policies: Case, fitted_counts: Floats) -> Numbers:
    rows = policies.for_deviance - 1
    return calculations.poisson("deviance", policies.claims[rows], fitted_counts[rows])


def _mean_from_bands(kind: str, floor: float) -> Number:
    by_kind = {"Pearson": floor**2, "deviance": floor**2 / 2}
    mean, (other, by_other) = round(by_kind.pop(kind), 1), by_kind.popitem()
    hint = f"The lowest band holds the zeros, which follow {FLOORS[kind.lower()]}."
    slips = {
        Mistake("√μ for μ", f"That is √μ: square it. {hint}"): np.sqrt(mean),
        Mistake(f"{other} floor for {kind}", f"That is the {other} floor's. {hint}"): by_other,
    }
    return Number(mean, tolerance=0.051, mistakes=slips, hint=hint)


@pool(size=100)
def traps(rng: Generator, truth: None) -> Given | None:
    mean, kind = round(rng.uniform(1.5, 6), 1), str(rng.choice(["Pearson", "deviance"]))
    counts = rng.poisson(mean, 60)
    residuals = rl.residuals(counts, mean, kind=kind.lower()).round(3)
    # The lowest band must be the floor, and the next two must be there to show the spacing.
    is_fair = {0, 1, 2} <= set(counts) and _mean_from_bands(kind, residuals.min()).is_distinct()
    return {"kind": kind, "residuals": residuals} if is_fair else None


@question(
    "The mean behind the bands",
    "01-bands#Band spacing",
    points=2,
    ask="Yours are **{traps.kind}** residuals. What is the fitted mean, to one decimal?",
)
def trap_mean(traps: Case) -> Number:
    return _mean_from_bands(traps.kind, traps.residuals.min())


@pool({kind: f"The plot shows {kind} residuals." for kind in FLOORS}, balanced=True)
def unlabelled(rng: Generator, kind: str) -> Given | None:
    means = np.sort(rng.uniform(0.3, 2.8, 120) ** 2).round(2)
    counts = rng.poisson(means)
    # The raw floor crosses the others at means of 1 and 2, so zeros are needed well past there.
    far_zeros = np.sum((counts == 0) & (means > 2.8))
    # Any count up to 11 may be the ringed one, so that none is a good guess.
    candidates = np.flatnonzero((counts == rng.integers(1, 12)) & (means > 0.8))
    if far_zeros < 3 or not len(candidates):
        return None
    residuals = rl.residuals(counts, means, kind=kind).round(3)
    asked = {"marked": rng.choice(candidates), "more": rng.integers(2, 6)}
    return {"means": means, "residuals": residuals, **asked}


@question("Which residual is plotted", FLOOR, points=3, ask="Which kind of residual is plotted?")
def plotted_kind(unlabelled: Case) -> Choice:
    seen = f"The zeros in your plot follow {FLOORS[unlabelled.truth]}."
    others = {
        Mistake(f"floor taken for {kind}", f"That floor would be {floor}. {seen}"): kind
        for kind, floor in FLOORS.items()
        if kind != unlabelled.truth
    }
    return Choice(unlabelled.truth, options=list(FLOORS), mistakes=others, why=seen)


@question(
    "The count behind a point",
    "01-bands#Bands across fitted means",
    ask="What count was observed at the ringed point? Give the nearest whole number.",
)
def marked_count(unlabelled: Case, plotted_kind: str) -> Number:
    mean, residual = unlabelled.means[unlabelled.marked], unlabelled.residuals[unlabelled.marked]
    count = np.abs(rl.residuals(np.arange(60), mean, kind=plotted_kind) - residual).argmin()
    from_one = Mistake("bands counted from 1", "The lowest band is the count 0, not 1.")
    hint = "Work out the residuals of the counts 0, 1, 2, … at that mean, and find the point's."
    skipped = Mistake("a band skipped", f"That is the band below the point's. {hint}")
    return Number(count, mistakes={from_one: count + 1, skipped: count - 1}, hint=hint)


@question(
    "Moving a point to another band",
    "01-bands#Band spacing",
    ask="Suppose that count had been larger by **{unlabelled.more}**, at the same fitted mean. What "
    "would its residual be, on the scale of this plot?",
)
def moved_residual(unlabelled: Case, plotted_kind: str, marked_count: float) -> Number:
    mean, count = unlabelled.means[unlabelled.marked], round(marked_count) + unlabelled.more
    hint = "Put the new count and the old fitted mean into the formula for this kind of residual."
    return Number(rl.residuals(count, mean, kind=plotted_kind), hint=hint, tolerance=0.002)


def _excess_zeros(ponds: pd.DataFrame) -> tuple[int, float, float]:
    """The zeros seen, the zeros expected, and the standard deviation of their number."""
    chance = np.exp(-rl.fit("newts ~ shade", ponds).mean())
    return int((ponds.newts == 0).sum()), chance.sum(), np.sqrt(np.sum(chance * (1 - chance)))


@pool(
    {"as expected": "The ponds are Poisson.", "too many": "The ponds have extra zeros."},
    balanced=True,
)
def ponds(rng: Generator, truth: str) -> Given | None:
    # Both truths give about the same share of zeros, so that share alone tells nothing.
    if truth == "too many":
        intercept, extra = rng.uniform(0.9, 1.3), rng.uniform(0.35, 0.5)
    else:
        intercept, extra = rng.uniform(-0.6, -0.1), 0
    drawn = rl.simulate(150, intercept=intercept, slope=-0.5, excess_zeros=extra, seed=rng).data
    data = pd.DataFrame({"newts": drawn.y, "shade": drawn.x.round(2)})
    seen, expected, sd = _excess_zeros(data)
    is_plain = seen - expected > 5 * sd if truth == "too many" else abs(seen - expected) < 0.7 * sd
    key = calculations.expected_zeros(rl.fit("newts ~ shade", data).mean())
    return {"data": data} if is_plain and key.is_distinct() else None


@question(
    "How many zeros the model expects", ZEROS, points=2, ask="How many zeros does the model expect?"
)
def expected_zeros(ponds: Case) -> Numbers:
    return calculations.expected_zeros(rl.fit("newts ~ shade", ponds.data).mean())


@cache
def _own_zeros(ponds: Case) -> tuple[int, float, float]:
    return _excess_zeros(ponds.data)


@question(
    "How far that number strays by chance",
    ZEROS,
    points=2,
    ask="Under the model, what is the standard deviation of the number of zeros?",
)
def zeros_sd(ponds: Case) -> Number:
    _, expected, sd = _own_zeros(ponds)
    poisson = Mistake(
        "number of zeros taken as Poisson",
        "That is the root of the expected number. Each pond is empty or not, so its variance is "
        "q(1 − q), not q.",
    )
    slips = {mistakes.VARIANCE_FOR_SD: sd**2, poisson: np.sqrt(expected)}
    hint = "With q = exp(−μ) for each pond, add up q(1 − q), and take the root."
    return Number(sd, mistakes=slips, hint=hint)


@question("Whether the zeros are too many", ZEROS, ask="Are the zeros as expected, or too many?")
def zeros_verdict(ponds: Case, expected_zeros: float, zeros_sd: float) -> Choice:
    seen, expected, _ = _own_zeros(ponds)
    margin = 2 * zeros_sd
    facts = (
        f"You have {seen} zeros against {expected_zeros:.0f} expected, give or take {margin:.0f}."
    )
    if abs(expected_zeros - expected) > 1:
        facts += f' The model in fact expects {expected:.0f}, so they are "{ponds.truth}".'
    options = ["as expected", "too many"]
    if seen - expected_zeros > margin:
        missed = Mistake("excess zeros missed", f"These are more than a floor explains. {facts}")
        return Choice("too many", options=options, mistakes={missed: "as expected"}, why=facts)
    wrong = {belief.ZEROS_MEAN_INFLATION.adding(facts): "too many"}
    return Choice("as expected", options=options, mistakes=wrong, why=facts)


@pool(
    {"included": "The road model has its offset.", "forgotten": "The road model lacks its offset."},
    balanced=True,
)
def roads(rng: Generator, truth: str) -> Given | None:
    drawn = rl.simulate(120, intercept=rng.uniform(0.2, 0.9), exposure_spread=0.6, seed=rng).data
    data = pd.DataFrame({"crashes": drawn.y, "x": drawn.x, "km": (3 * drawn.exposure).round(1)})
    formula = "crashes ~ x + offset(log(km))" if truth == "included" else "crashes ~ x"
    model = rl.fit(formula, data[data.km > 0])
    score = np.corrcoef(model.residuals(), np.log(model.data.km))[0, 1] * np.sqrt(len(model.y))
    if not (abs(score) < 0.8 if truth == "included" else score > 6):
        return None
    return {"data": model.data[["crashes", "km"]].assign(fitted=model.mean().round(2))}


@question(
    "Whether the offset is in the model",
    EXPOSURE,
    points=3,
    ask="Did the model include length as an offset, or was it forgotten?",
)
def offset_verdict(roads: Case) -> Choice:
    options = ["included", "forgotten"]
    if roads.truth == "included":
        why = "Against length, your residuals stay centred on zero."
        scale = Mistake(
            "counts judged in place of residuals",
            f"Longer roads have more crashes under either model. {why}",
        )
        return Choice("included", options=options, mistakes={scale: "forgotten"}, why=why)
    why = "Your residuals rise with length: negative on short roads, and positive on long ones."
    missed = Mistake("forgotten exposure missed", why)
    return Choice("forgotten", options=options, mistakes={missed: "included"}, why=why)


@question(
    "Which features count against a model",
    "01-bands#Bands across fitted means",
    points=2,
    ask="Choose **every** feature that would give you reason to doubt the Poisson model.",
)
def real_evidence() -> Choice:
    telling = [
        "The residuals average well below zero at small fitted means, and well above at large ones.",
        "Many points lie on the floor where the fitted means are above 8.",
        "The residuals of rows with a long exposure are nearly all positive.",
        "Where the fitted means are near 10, a third of the residuals are beyond ±3.",
        "Among the 100 counts with a fitted mean near 1, not one is zero.",
        "The band for a count of 1 is empty throughout, while those for 0 and 2 are crowded.",
        "The residuals average well above zero at middling fitted means, and below at both ends.",
    ]
    forced = {
        "The lowest points trace a curve that falls as the fitted mean grows.": belief.FLOOR_MEANS_MISFIT,
        "The points end at a sharp edge below, but have no such edge above.": belief.FLOOR_MEANS_MISFIT,
        "At small fitted means, the residuals reach much further above zero than below it.": belief.MUST_BE_NORMAL,
        "Where the fitted means are near 0.3, about three residuals in four are negative.": belief.MUST_BE_NORMAL,
        "The points lie on separate curves, with empty space between them.": belief.BANDS_MEAN_MISFIT,
        "The gaps between the curves are wider at small fitted means than at large ones.": belief.BANDS_MEAN_MISFIT,
        "Four counts in five are zero where the fitted means are near 0.2.": belief.ZEROS_MEAN_INFLATION,
        "One of the residuals, at a fitted mean of 2, is as large as 2.8.": belief.ONE_POINT_DECIDES,
    }
    hint = "Ask of each feature whether a correct Poisson model would show it too."
    return statements(telling, forced, hint=hint)
