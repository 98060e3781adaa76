"""The capstone: read a mixed model of clustered counts, which may have one planted fault."""
# ruff: noqa: E501 (a bank reads best at one statement a line)

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from numpy.random import Generator

import residlab as rl
from residlab.questions import (
    Case,
    Choice,
    Given,
    Mistake,
    Number,
    Numbers,
    calculations,
    mistakes,
    passes_clearly,
    pool,
    question,
    result_column,
    statements,
)
from residlab.questions import misconceptions as belief

MODEL = "beetles ~ moisture + cover + (1 | wood)"
CLUSTERS = "07-clusters#Clusters and random effects"
TARGETS = "07-clusters#Conditional and marginal means"
HYPOTHESIS = "08-reading-a-model#From a pattern to a hypothesis"
WOODS, TRAPS = 30, 8
ROUNDING = 0.0025  # the share by which estimates copied to three decimals can move a mean
FAULTS = {
    "none": "The main study's model is right.",
    "curvature": "The effect of moisture is curved.",
    "interaction": "The effect of moisture changes with cover.",
    "exposure": "The catch grows with the days for which a trap was out.",
    "omitted variable": "The catch depends on the further column that describes the site.",
    "overdispersion": "The mean is right, and the counts are negative binomial.",
}
SIGNS = {
    "none": "Nothing in your residuals goes beyond what refitted simulations of the model show.",
    "curvature": "Against moisture, your residuals bend: the ends lie on one side of zero, and "
    "the middle on the other.",
    "interaction": "Your residuals drift against the product of moisture and cover.",
    "exposure": "Your residuals rise with the number of days for which a trap was out.",
    "omitted variable": "Your residuals drift against the further column that describes the site.",
    "overdispersion": "Your residuals are centred everywhere but far too spread out, and a "
    "negative binomial model accounts for that.",
}
# Each study has one column of each sort. No search can tell a cause from a result of the catch.
SITE_COLUMNS = {
    "litter": "The depth of leaf litter, measured when the trap was set",
    "deadwood": "The dead wood within five metres, from a survey the year before",
    "steepness": "The steepness of the ground, read from a map",
    "acidity": "The acidity of the soil that was dug out to sink the trap",
    "stones": "The share of bare stone around the trap, photographed beforehand",
}
RESULT_COLUMNS = {
    "minutes": "The time that a technician took to sort the trap's contents",
    "ethanol": "The ethanol that was needed to cover the trap's contents in the laboratory",
    "postage": "The weight of the parcel in which the trap's contents went to the museum",
    "labels": "The length of label tape used on the trap's specimens",
    "trays": "The area of the tray on which the trap's specimens were laid out",
}
BRIEFS = {
    "conditional": [
        "The warden of one of these woods asks what a new trap there will catch.",
        "The team wants to know whether any trap caught oddly many for its own wood.",
        "The team will return to the same woods, and wants a forecast for each of them.",
        "A trap's record was lost. The team wants to fill it in, and knows its wood.",
    ],
    "marginal": [
        "The team will trap in a wood that it has never visited, and asks what to expect.",
        "A ministry wants the average catch per trap over all the region's woods.",
        "The team orders jars for 200 woods of the region, which are yet to be chosen.",
        "A trap's record names no wood, and may come from anywhere in the region.",
    ],
}


@pool(
    {"independent": "The pilot's woods are alike.", "clustered": "The pilot's woods differ."},
    balanced=True,
)
def pilot(rng: Generator, truth: str) -> Given | None:
    sd = rng.uniform(0.5, 0.7) * (truth == "clustered")
    drawn = rl.simulate(120, intercept=1, slope=0.3, clusters=12, cluster_sd=sd, seed=rng).data
    data = pd.DataFrame(
        {"beetles": drawn.y, "moisture": drawn.x.round(2), "wood": drawn.cluster + 1}
    )
    scores = rl.fit("beetles ~ moisture", data).residuals().reshape(12, 10).mean(axis=1) * 10**0.5
    is_plain = np.sum(abs(scores) > 3) >= 5 if sd else abs(scores).max() < 1.6
    return {"data": data} if is_plain else None


@question(
    "Whether the woods matter",
    CLUSTERS,
    ask="Are the traps independent, or clustered by wood?",
)
def pilot_verdict(pilot: Case) -> Choice:
    options = ["independent", "clustered"]
    if pilot.truth == "independent":
        sign = (
            "Your woods' averages differ, but no more than averages of ten residuals do by chance."
        )
        noise = Mistake("noise taken for clustering", sign)
        return Choice("independent", options=options, mistakes={noise: "clustered"}, why=sign)
    sign = "Many of your woods' averages lie far outside the range that independence allows."
    missed = Mistake("clustering missed", sign)
    return Choice("clustered", options=options, mistakes={missed: "independent"}, why=sign)


def _draw_study(rng: Generator, truth: str, site: str, result: str) -> pd.DataFrame:
    rows, wood = WOODS * TRAPS, np.repeat(np.arange(WOODS), TRAPS)
    moisture, cover, feature = rng.standard_normal((3, rows)).round(2)
    # The days vary alike under every truth, whether or not the counts depend on them.
    days = (7 * rng.lognormal(0, 0.4, rows)).round(1)
    size = rng.choice([-1, 1]) * rng.uniform(0.25, 0.35)
    departures = {
        "curvature": size * (moisture**2 - 1),
        "interaction": 1.2 * size * moisture * cover,
        "exposure": np.log(days / 7),
        "omitted variable": 1.2 * size * feature,
        "overdispersion": np.log(rng.gamma(2.3, 1 / 2.3, rows)),
    }
    effects = rng.normal(0, rng.uniform(0.45, 0.7), WOODS)
    eta = rng.uniform(1.1, 1.6) + 0.3 * moisture + effects[wood] + departures.get(truth, 0)
    beetles = rng.poisson(np.exp(eta))
    further = {site: feature, result: result_column(rng, np.log(beetles + 1), noise=0.5)}
    columns = {"beetles": beetles, "moisture": moisture, "cover": cover, "days": days}
    return pd.DataFrame(columns | dict(sorted(further.items())) | {"wood": wood + 1})


def _is_plain(truth: str, data: pd.DataFrame, site: str) -> bool:
    """Whether the fault is far beyond chance, and the notebook's call is quiet once it is gone."""
    data = data.assign(product=data.moisture * data.cover)
    terms = {
        "curvature": "I(moisture^2)",
        "interaction": "product",
        "exposure": "offset(log(days))",
        "omitted variable": site,
    }
    if truth in terms:
        mended = rl.fit(f"{MODEL} + {terms[truth]}", data)
        # Against a negative binomial, so that extra variance cannot pass for the missing term.
        is_clear = rl.fit(MODEL, data, family="negative_binomial").aic - mended.aic > 70
    else:
        model, wider = rl.fit(MODEL, data), rl.fit(MODEL, data, family="negative_binomial")
        gain = model.aic - wider.aic
        mended, is_clear = (model, gain <= 0) if truth == "none" else (wider, gain > 100)
    if not is_clear or not mended.converged or _has_decoy(mended, site):
        return False
    return passes_clearly(mended, covariates=["days", "product", site])


def _has_decoy(model: rl.stats.Model, site: str) -> bool:
    """Whether the residuals hint, by chance, at a fault that was not planted."""
    data, residuals = model.data, model.residuals("pearson", target="conditional")
    shapes = [data.moisture**2, data["product"], data.days, data[site]]
    scale = residuals.std() * np.sqrt(len(data))
    return any(abs(np.corrcoef(residuals, shape)[0, 1]) * scale > 1.5 for shape in shapes)


def _marginal(eta: float, sd: float) -> Numbers:
    return replace(calculations.marginal_mean(eta, sd), relative=ROUNDING)


@pool(FAULTS, size=30, balanced=True)
def study(rng: Generator, truth: str) -> Given | None:
    site, result = (str(rng.choice(list(bank))) for bank in (SITE_COLUMNS, RESULT_COLUMNS))
    data = _draw_study(rng, truth, site, result)
    if data.beetles.max() > 90:
        return None
    model = rl.fit(MODEL, data)
    woods = model.random_effects["wood"]
    sd, effects = woods.sd.iloc[0], woods.modes.iloc[:, 0]
    is_fair = model.converged and 0.4 < sd < 0.8 and _marginal(0, sd).is_distinct()
    if not (is_fair and _is_plain(truth, data, site)):
        return None
    # The asked wood's effect must tell its mean from the two means that it is confused with.
    telling = effects.index[(abs(effects) > 0.1) & (abs(effects - sd**2 / 2) > 0.1)]
    meanings = SITE_COLUMNS | RESULT_COLUMNS
    return {
        "data": data,
        "further": [f"{name}: {meanings[name]}" for name in sorted([site, result])],
        "wood": int(rng.choice(telling)),
        "moisture": rng.choice([-1.5, -1, -0.5, 0.5, 1, 1.5]),
    }


@cache
def _estimates(study: Case) -> tuple[float, float, float]:
    """The asked trap's linear predictor, the woods' standard deviation, and its wood's effect."""
    model = rl.fit(MODEL, study.data)
    woods = model.random_effects["wood"]
    eta = model.coefficients["(Intercept)"] + model.coefficients["moisture"] * study.moisture
    return eta, woods.sd.iloc[0], woods.modes.to_numpy()[study.wood - 1, 0]


@question(
    "The spread between woods", CLUSTERS, ask="Give the standard deviation of the woods' effects."
)
def wood_sd(study: Case) -> Number:
    _, sd, _ = _estimates(study)
    hint = 'Read it from model.random_effects["wood"].sd. The modes are shrunk, and vary less.'
    return Number(sd, mistakes={mistakes.VARIANCE_FOR_SD: sd**2}, hint=hint, tolerance=0.002)


@question(
    "The conditional mean of one wood",
    TARGETS,
    points=3,
    ask="A trap has `moisture` **{study.moisture:g}** and `cover` 0. Find its conditional mean "
    "count in **wood {study.wood}**.",
)
def conditional_mean(study: Case) -> Number:
    eta, sd, effect = _estimates(study)
    left_out = Mistake("cluster effect left out", "That is exp(η). Add the wood's own effect to η.")
    slips = {
        left_out: np.exp(eta),
        mistakes.LINEAR_PREDICTOR_FOR_MEAN: eta + effect,
        belief.TARGETS_INTERCHANGEABLE: np.exp(eta + sd**2 / 2),
    }
    hint = "Add the intercept, the term in moisture and the wood's effect. Take the exponential."
    return Number(np.exp(eta + effect), mistakes=slips, hint=hint, relative=ROUNDING)


@question(
    "The marginal mean",
    "07-clusters#The marginal mean",
    points=3,
    ask="Find the marginal mean count of such a trap: its mean in the population of woods, not "
    "only in these 30.",
)
def marginal_mean(study: Case, wood_sd: float) -> Numbers:
    return _marginal(_estimates(study)[0], wood_sd)


@pool({target: f"The request calls for the {target} mean." for target in BRIEFS}, balanced=True)
def request(rng: Generator, truth: str) -> Given:
    return {"text": str(rng.choice(BRIEFS[truth]))}


@question(
    "The target that a request needs",
    TARGETS,
    points=2,
    ask="*{request.text}* Which kind of mean serves that purpose?",
)
def right_target(request: Case) -> Choice:
    why, other = "No sampled wood is meant, so the woods' effects are averaged over.", "conditional"
    if request.truth == "conditional":
        why, other = "The wood is one of the sample, so its own effect is known.", "marginal"
    wrong = {belief.TARGETS_INTERCHANGEABLE.adding(why): other}
    return Choice(request.truth, options=list(BRIEFS), mistakes=wrong, why=why)


@question("The fault in the model", HYPOTHESIS, points=6, ask="What is the fault in your model?")
def study_finding(study: Case) -> Choice:
    sign, wrong = SIGNS[study.truth], {}
    if study.truth != "omitted variable":
        (result,) = set(study.data) & set(RESULT_COLUMNS)
        reason = f"The column {result} results from the catch, so it cannot explain it."
        wrong[belief.RESULT_TAKEN_FOR_CAUSE.adding(f"{reason} {sign}")] = "omitted variable"
    if study.truth == "overdispersion":
        wrong[Mistake("overdispersion missed", sign)] = "none"
    elif study.truth != "none":
        message = f"A wrong mean inflates the dispersion too, so look at the centre first. {sign}"
        wrong[Mistake("variance blamed before the mean", message)] = "overdispersion"
        wrong[belief.ALL_DISCRETENESS.adding(sign)] = "none"
    return Choice(study.truth, options=list(FAULTS), mistakes=wrong, why=sign, hint=sign)


@question(
    "The next model",
    HYPOTHESIS,
    points=2,
    ask="Given what you found, which model would you go on with?",
)
def study_repair(study_finding: str) -> Choice:
    hidden = Mistake(
        "an effect for every observation",
        "An effect for each trap absorbs whatever is left, so the conditional residuals look clean "
        "whatever is wrong.",
        "08-reading-a-model#An effect for every observation",
    )
    repairs = {
        "none": "The model as it is.",
        "curvature": "Add `I(moisture^2)`.",
        "interaction": "Add `moisture:cover`.",
        "exposure": "Add `offset(log(days))`.",
        "omitted variable": "Add the further column that describes the site.",
        "overdispersion": "Change the family to negative binomial.",
        "hidden": "Add a random effect for every trap, and stop once the residuals look clean.",
        "best fit": "Add whichever column lowers the AIC most, wherever it comes from.",
    }
    wrong = {hidden: "hidden", belief.RESULT_TAKEN_FOR_CAUSE: "best fit"}
    hint = "Choose the smallest change that answers the fault you named."
    return Choice(study_finding, options=repairs, mistakes=wrong, hint=hint)


@question(
    "Reading a mixed model with care",
    "08-reading-a-model#Five ways to misread a plot",
    points=3,
    ask="Choose **every** statement that is sound for a study like yours.",
)
def sound_claims() -> Choice:
    sound = [
        "Marginal residuals from one wood tend to share a sign, even when the model is correct.",
        "To check predictions for a wood that has not been visited, the marginal target is the one to use.",
        "The woods' estimated effects vary less than their true effects do.",
        "Conditional residuals can hide the effect of something that is the same throughout a wood.",
        "Without the random intercept, differences between woods would look like overdispersion.",
        "The envelope for conditional residuals should come from simulations that are refitted.",
        "A missing curve should be mended before the dispersion is judged.",
    ]
    unsound = {
        "A dispersion of 0.87 from conditional residuals shows that the counts vary less than Poisson counts do.": belief.SHRINKAGE_IS_UNDERDISPERSION,
        "A trend against the woods' altitudes would rest on 240 independent observations.": belief.POINTS_ARE_INDEPENDENT,
        "Conditional residuals can be plotted against marginal means, since both come from one model.": belief.TARGETS_INTERCHANGEABLE,
        "If no test is significant after the repair, the repaired model is the true one.": belief.CLEAN_PLOT_PROVES_MODEL,
        "Setting the wood's effect to zero gives the average catch over all woods.": belief.ZERO_EFFECT_IS_MARGINAL,
        "Marginal residuals have no use once a model has random effects.": belief.ONE_TARGET_IS_RIGHT,
        "A smoother that bends at the three wettest traps shows a curved effect of moisture.": belief.WIGGLE_IS_EVIDENCE,
        "Raw residuals that fan out as the fitted mean grows call for a negative binomial model.": belief.FUNNEL_MEANS_MISFIT,
    }
    return statements(sound, unsound, hint="Ask what a correct mixed model would show.")
