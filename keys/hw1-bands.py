"""Homework 1: bands, floors, zeros and exposure."""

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

KINDS = ("raw", "pearson", "deviance")
FLOOR = "01-bands#The lower boundary"
ZEROS = "02-zeros-exposure#How many zeros to expect"
EXPOSURE = "02-zeros-exposure#Exposure and offsets"


@pool(size=200)
def policies(rng: Generator, truth: None) -> Given | None:
    rate, years = round(rng.uniform(0.4, 1.8), 2), rng.uniform(0.3, 5, 4).round(1)
    claims = rng.poisson(rate * years)
    keys = [calculations.poisson(kind, claims, rate * years) for kind in KINDS[1:]]
    keys.append(calculations.with_exposure(claims, rate, years))
    is_fair = np.sum(claims == 0) == 1 and 1 not in years and abs(rate - 1) > 0.1
    is_fair = is_fair and all(key.is_distinct() for key in keys)
    return {"rate": rate, "years": years, "claims": claims} if is_fair else None


@question("Fitted counts from a rate", EXPOSURE)
def fitted_counts(policies: Case) -> Numbers:
    divided = Mistake("rate divided by exposure", "More time means more claims: multiply.")
    slips = {mistakes.RATE_AS_MEAN: [policies.rate] * 4, divided: policies.rate / policies.years}
    return Numbers(policies.rate * policies.years, mistakes=slips, hint="Use rate × exposure.")


@question("Pearson residuals with exposure", EXPOSURE)
def policy_pearson(policies: Case, fitted_counts: Floats) -> Numbers:
    return calculations.with_exposure(
        policies.claims, fitted_counts / policies.years, policies.years
    )


@question("Deviance residuals with a zero", "02-zeros-exposure#The deviance residual at zero")
def policy_deviance(policies: Case, fitted_counts: Floats) -> Numbers:
    return calculations.poisson("deviance", policies.claims, fitted_counts)


def _mean_from_bands(mean: float) -> Number:
    root = Mistake("√μ for μ", "That is √μ. The floor is −√μ and the spacing 1/√μ: square it.")
    halved = Mistake("deviance floor for Pearson", "That uses −√(2μ). The Pearson floor is −√μ.")
    return Number(
        mean,
        tolerance=0.051,
        mistakes={root: np.sqrt(mean), halved: mean / 2},
        hint="The lowest band is at −√μ, and the bands are 1/√μ apart.",
    )


@pool(size=100)
def traps(rng: Generator, truth: None) -> Given | None:
    mean = round(rng.uniform(1.5, 6), 1)
    counts = rng.poisson(mean, 60)
    # The lowest band must be the floor, and the next two must be there to show the spacing.
    is_fair = {0, 1, 2} <= set(counts) and _mean_from_bands(mean).is_distinct()
    return {"residuals": rl.residuals(counts, mean).round(3)} if is_fair else None


@question("The mean behind the bands", "01-bands#Band spacing")
def trap_mean(traps: Case) -> Number:
    return _mean_from_bands(round(traps.residuals.min() ** 2, 1))


@pool(KINDS)
def unlabelled(rng: Generator, kind: str) -> Given | None:
    means = np.sort(rng.uniform(0.1, 4, 110)).round(2)
    counts = rng.poisson(means)
    # The raw floor crosses the others at means of 1 and 2, so zeros are needed well past there.
    far_zeros = np.sum((counts == 0) & (means > 2.8))
    marked = rng.choice(np.flatnonzero((means > 0.8) & (means < 2) & (counts > 0)))
    if far_zeros < 3:
        return None
    residuals = rl.residuals(counts, means, kind=kind).round(3)
    return {"means": means, "residuals": residuals, "marked": marked}


@question("Which residual is plotted", FLOOR)
def plotted_kind(unlabelled: Case) -> Choice:
    floors = {"raw": "the line −μ", "pearson": "the curve −√μ", "deviance": "the curve −√(2μ)"}
    seen = f"The zeros in your plot follow {floors[unlabelled.truth]}."
    others = {
        Mistake(f"floor taken for {kind}", f"That floor would be {floor}. {seen}"): kind
        for kind, floor in floors.items()
        if kind != unlabelled.truth
    }
    return Choice(unlabelled.truth, options=KINDS, mistakes=others, why=seen)


@question("The count behind a point", "01-bands#Bands across fitted means")
def marked_count(unlabelled: Case) -> Number:
    mean, residual = (
        values[unlabelled.marked] for values in (unlabelled.means, unlabelled.residuals)
    )
    count = np.abs(rl.residuals(np.arange(30), mean, kind=unlabelled.truth) - residual).argmin()
    from_one = Mistake("bands counted from 1", "The lowest band is the count 0, not 1.")
    hint = "Each band is one count. Start from the floor, which is 0, and count upwards."
    return Number(count, mistakes={from_one: count + 1}, hint=hint)


def _excess_zeros(ponds: pd.DataFrame) -> tuple[int, float, float]:
    """The zeros seen, the zeros expected, and the standard deviation of their number."""
    chance = np.exp(-rl.fit("newts ~ shade", ponds).mean())
    return int((ponds.newts == 0).sum()), chance.sum(), np.sqrt(np.sum(chance * (1 - chance)))


@pool(["as expected", "too many"])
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


@question("How many zeros the model expects", ZEROS)
def expected_zeros(ponds: Case) -> Numbers:
    return calculations.expected_zeros(rl.fit("newts ~ shade", ponds.data).mean())


@question("Whether the zeros are too many", ZEROS)
def zeros_verdict(ponds: Case, expected_zeros: float) -> Choice:
    seen, expected, sd = _excess_zeros(ponds.data)
    facts = (
        f"You have {seen} zeros against {expected_zeros:.0f} expected, give or take {2 * sd:.0f}."
    )
    if abs(expected_zeros - expected) > 1:
        facts += f' The model in fact expects {expected:.0f}, so they are "{ponds.truth}".'
    options = ["as expected", "too many"]
    if seen - expected_zeros > 2 * sd:
        missed = Mistake("excess zeros missed", f"These are more than a floor explains. {facts}")
        return Choice("too many", options=options, mistakes={missed: "as expected"}, why=facts)
    wrong = {belief.ZEROS_MEAN_INFLATION.adding(facts): "too many"}
    return Choice("as expected", options=options, mistakes=wrong, why=facts)


@pool(["included", "forgotten"])
def roads(rng: Generator, truth: str) -> Given | None:
    drawn = rl.simulate(120, intercept=rng.uniform(0.2, 0.9), exposure_spread=0.6, seed=rng).data
    data = pd.DataFrame({"crashes": drawn.y, "x": drawn.x, "km": (3 * drawn.exposure).round(1)})
    formula = "crashes ~ x + offset(log(km))" if truth == "included" else "crashes ~ x"
    model = rl.fit(formula, data[data.km > 0])
    score = np.corrcoef(model.residuals(), np.log(model.data.km))[0, 1] * np.sqrt(len(model.y))
    if not (abs(score) < 0.8 if truth == "included" else score > 6):
        return None
    return {"data": model.data[["crashes", "km"]].assign(fitted=model.mean().round(2))}


@question("Whether the offset is in the model", EXPOSURE)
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


@question("Which features count against a model", "01-bands#Bands across fitted means")
def real_evidence() -> Choice:
    return Choice(
        ["b", "e"],
        options="abcde",
        mistakes={
            belief.FLOOR_MEANS_MISFIT: "a",
            belief.MUST_BE_NORMAL: "c",
            belief.BANDS_MEAN_MISFIT: "d",
        },
        hint="Ask of each feature whether a correct Poisson model would show it too.",
    )
