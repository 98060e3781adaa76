"""The capstone: read a mixed model of clustered counts, which may have one planted fault."""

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
    pool,
    question,
)
from residlab.questions import misconceptions as belief

MODEL = "beetles ~ moisture + cover + (1 | wood)"
CLUSTERS = "07-clusters#Clusters and random effects"
HYPOTHESIS = "08-reading-a-model#From a pattern to a hypothesis"
WOODS = 30
TERMS = {"curvature": "I(moisture^2)", "interaction": "moisture:cover", "exposure": "log(days)"}
SIGNS = {
    "none": "Nothing in your residuals goes beyond what refitted simulations of the model show.",
    "curvature": "Against moisture, your residuals bend: the ends lie on one side of zero, and "
    "the middle on the other.",
    "interaction": "Your residuals drift against the product of moisture and cover.",
    "exposure": "Your residuals rise with the number of days for which a trap was out.",
    "overdispersion": "Your residuals are centred everywhere but far too spread out, and a "
    "negative binomial model accounts for that.",
}
REPAIRS = {
    "none": "a",
    "curvature": "b",
    "interaction": "c",
    "exposure": "d",
    "overdispersion": "e",
}


@pool(["independent", "clustered"])
def pilot(rng: Generator, truth: str) -> Given | None:
    sd = rng.uniform(0.5, 0.7) * (truth == "clustered")
    drawn = rl.simulate(120, intercept=1, slope=0.3, clusters=12, cluster_sd=sd, seed=rng).data
    data = pd.DataFrame(
        {"beetles": drawn.y, "moisture": drawn.x.round(2), "wood": drawn.cluster + 1}
    )
    scores = rl.fit("beetles ~ moisture", data).residuals().reshape(12, 10).mean(axis=1) * 10**0.5
    is_plain = np.sum(abs(scores) > 3) >= 5 if sd else abs(scores).max() < 1.6
    return {"data": data} if is_plain else None


@question("Whether the woods matter", CLUSTERS)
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


def _estimates(data: pd.DataFrame) -> tuple[float, float, float]:
    """The intercept, the woods' standard deviation, and the effect of wood 1."""
    model = rl.fit(MODEL, data)
    woods = model.random_effects["wood"]
    return model.coefficients.iloc[0], woods.sd.iloc[0], woods.modes.to_numpy()[0, 0]


def _has_decoy(truth: str, model: rl.stats.Model) -> bool:
    """Whether the residuals hint, by chance, at a fault that was not planted."""
    data, residuals = model.data, model.residuals("pearson", target="conditional")
    shapes = {"curvature": data.moisture**2, "interaction": data["product"], "exposure": data.days}
    return any(
        abs(np.corrcoef(residuals, shape)[0, 1]) * residuals.std() * np.sqrt(len(data)) > 1.5
        for name, shape in shapes.items()
        if name != truth
    )


def _is_plain(truth: str, data: pd.DataFrame) -> bool:
    data = data.assign(product=data.moisture * data.cover)
    model = rl.fit(MODEL, data)
    if not model.converged or _has_decoy(truth, model):
        return False
    # A negative binomial base, so that extra variance cannot pass for a missing term.
    wider = rl.fit(MODEL, data, family="negative_binomial")
    gains = {
        name: wider.aic - rl.fit(f"{MODEL} + {term}", data, family="negative_binomial").aic
        for name, term in TERMS.items()
    }
    planted = gains.pop(truth, None)
    if max(gains.values()) > 0:
        return False
    if planted is not None:
        term = "offset(log(days))" if truth == "exposure" else TERMS[truth]
        return planted > 70 and _is_cleared(rl.fit(f"{MODEL} + {term}", data))
    if truth == "overdispersion":
        return model.aic - wider.aic > 100 and _is_cleared(wider)
    return model.aic <= wider.aic and _is_quiet(model)


def _is_cleared(repaired: rl.stats.Model) -> bool:
    return rl.diagnose(repaired, covariates=["days"]).p_value > 0.25


def _is_quiet(model: rl.stats.Model) -> bool:
    """No test comes near significance, so that another seed raises no alarm either."""
    result = rl.diagnose(model, covariates=["days", "product"])
    return bool(min(result.p_values.min(), result.trends.p_value.min()) > 0.15)


@pool(list(SIGNS), size=40)
def study(rng: Generator, truth: str) -> Given | None:
    size = rng.choice([-1, 1]) * rng.uniform(0.25, 0.35)
    drawn = rl.simulate(
        WOODS * 8,
        intercept=rng.uniform(1.1, 1.6),
        slope=0.3,
        clusters=WOODS,
        cluster_sd=rng.uniform(0.45, 0.7),
        curvature=size * (truth == "curvature"),
        interaction=1.2 * size * (truth == "interaction"),
        exposure_spread=0.4 * (truth == "exposure"),
        overdispersion=rng.uniform(0.35, 0.5) * (truth == "overdispersion"),
        seed=rng,
    ).data
    # The days vary alike under every truth, whether or not the counts depend on them.
    days = drawn.exposure if truth == "exposure" else rng.lognormal(0, 0.4, len(drawn))
    columns = {
        "beetles": drawn.y,
        "moisture": drawn.x,
        "cover": drawn.z,
        "days": (7 * days).round(1),
    }
    data = pd.DataFrame(columns).round(2).assign(wood=drawn.cluster + 1)
    if data.beetles.max() > 90:
        return None
    intercept, sd, effect = _estimates(data)
    is_fair = 0.4 < sd < 0.8 and min(abs(effect), abs(effect - sd**2 / 2)) > 0.1
    is_fair = is_fair and _marginal(intercept, sd).is_distinct()
    return {"data": data} if is_fair and _is_plain(truth, data) else None


def _marginal(intercept: float, sd: float) -> Numbers:
    # Estimates copied to three decimals move the mean by about this much.
    return calculations.marginal_mean(intercept, sd).within(0.002 * np.exp(intercept))


@question("The spread between woods", CLUSTERS)
def wood_sd(study: Case) -> Number:
    _, sd, _ = _estimates(study.data)
    variance = Mistake("variance for standard deviation", "That is the variance. Take its root.")
    hint = 'Read it from model.random_effects["wood"].sd. The modes are shrunk, and vary less.'
    return Number(sd, mistakes={variance: sd**2}, hint=hint, tolerance=0.002)


@question("The conditional mean of one wood", "07-clusters#Conditional and marginal means")
def conditional_mean(study: Case) -> Number:
    intercept, sd, effect = _estimates(study.data)
    left_out = Mistake("cluster effect left out", "That is exp(η). Add wood 1's own effect to η.")
    on_link = Mistake(
        "left on the log scale", "That is the linear predictor. Take its exponential."
    )
    slips = {
        left_out: np.exp(intercept),
        on_link: intercept + effect,
        belief.TARGETS_INTERCHANGEABLE: np.exp(intercept + sd**2 / 2),
    }
    mean = np.exp(intercept + effect)
    hint = "Add the intercept and wood 1's effect, then take the exponential."
    return Number(mean, mistakes=slips, hint=hint, tolerance=0.002 * mean)


@question("The marginal mean", "07-clusters#The marginal mean")
def marginal_mean(study: Case, wood_sd: float) -> Numbers:
    return _marginal(_estimates(study.data)[0], wood_sd)


@question("The fault in the model", HYPOTHESIS)
def study_finding(study: Case) -> Choice:
    sign = SIGNS[study.truth]
    wrong = {}
    if study.truth in TERMS:
        message = f"A wrong mean inflates the dispersion too, so look at the centre first. {sign}"
        wrong[Mistake("variance blamed before the mean", message)] = "overdispersion"
        wrong[belief.ALL_DISCRETENESS.adding(sign)] = "none"
    if study.truth == "overdispersion":
        wrong[Mistake("overdispersion missed", sign)] = "none"
    return Choice(study.truth, options=list(SIGNS), mistakes=wrong, why=sign, hint=sign)


@question("The next model", HYPOTHESIS)
def study_repair(study_finding: str) -> Choice:
    hidden = Mistake(
        "an effect for every observation",
        "An effect for each trap absorbs whatever is left, so the conditional residuals look clean "
        "whatever is wrong.",
        "08-reading-a-model#An effect for every observation",
    )
    hint = "Choose the smallest change that answers the fault you named."
    return Choice(REPAIRS[study_finding], options="abcdef", mistakes={hidden: "f"}, hint=hint)


@question("Reading a mixed model with care", "08-reading-a-model#Five ways to misread a plot")
def sound_claims() -> Choice:
    return Choice(
        ["b", "e"],
        options="abcdef",
        mistakes={
            belief.SHRINKAGE_IS_UNDERDISPERSION: "a",
            belief.POINTS_ARE_INDEPENDENT: "c",
            belief.TARGETS_INTERCHANGEABLE: "d",
            belief.CLEAN_PLOT_PROVES_MODEL: "f",
        },
    )
