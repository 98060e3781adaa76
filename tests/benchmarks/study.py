"""False alarms and power of `diagnose`, as the Markdown tables of docs/methods.md.

python tests/benchmarks/study.py [--models 1000] [--only alarms|families|few|power] [--match TEXT]
"""

import argparse
import warnings
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
from scipy import optimize, special, stats
from threadpoolctl import threadpool_limits

import residlab as rl

LEVEL = 0.05
TESTS = ["dispersion", "zeros", "trend", "uniformity", "outliers", "group", "order", "overall"]
LAYOUTS = {"GLM": (300, 0), "100 x 3": (300, 100), "30 x 10": (300, 30), "10 x 50": (500, 10)}
FEW = {"4 x 10": (40, 4), "4 x 50": (200, 4)}
RESPONSES = [
    ("Poisson", "poisson", 1, 0.2),
    ("Poisson", "poisson", 1, 3.0),
    ("Bernoulli", "binomial", 1, 0.2),
    ("Bernoulli", "binomial", 1, 0.5),
    ("Binomial of 10", "binomial", 10, 0.2),
    ("Binomial of 10", "binomial", 10, 4.0),
    ("Negative binomial", "negative_binomial", 1, 3.0),
]


@dataclass
class Cell:
    label: str
    layout: str
    settings: dict = field(default_factory=dict)  # for rl.simulate
    terms: str = ""  # added to the fitted formula
    options: dict = field(default_factory=dict)  # for rl.diagnose
    fit: dict = field(default_factory=dict)  # for rl.fit
    alter: Callable | None = None  # changes the simulated data, given a generator


def intercept_for(mean, family, trials, sd):
    """The intercept that makes the average count `mean`, when the rest has this SD."""
    link = rl.stats.LINKS["logit" if family == "binomial" else "log"]
    spread = sd * stats.norm.ppf((np.arange(2000) + 0.5) / 2000)
    return optimize.brentq(lambda a: trials * link.inverse(a + spread).mean() - mean, -10, 10)


def alarm_cells():
    for name, family, trials, mean in RESPONSES:
        for layout, (_, clusters) in LAYOUTS.items():
            intercept = intercept_for(mean, family, trials, np.hypot(0.5, bool(clusters)))
            settings = {"family": family, "trials": trials, "intercept": intercept}
            settings |= {"theta": 2.0} if family == "negative_binomial" else {}
            options = {"groups": "batch", "order": "time"}
            yield Cell(f"{name}, mean {mean:g}", layout, settings, options=options)


def family_cells():
    def hurdle(data, rng):
        mean = np.exp(1 + 0.5 * data.x + cluster_effects(data, rng, 0.5))
        positive = stats.poisson.ppf(rng.uniform(np.exp(-mean), 1), mean)
        return data.assign(y=positive * (rng.random(len(data)) > special.expit(data.z - 1)))

    def linear_variance(data, rng):
        mean = np.exp(1 + 0.5 * data.x + cluster_effects(data, rng, 0.5))
        return data.assign(y=rng.poisson(rng.gamma(mean / 1.5, 1.5)))

    inflated, options = {"zero_inflation": "~ 1"}, {"groups": "batch", "order": "time"}
    wide = {"family": "negative_binomial", "theta": 3.0}
    beta = {"family": "binomial", "trials": 10, "overdispersion": 0.15, "intercept": -0.5}
    for label, settings, fit, alter in [
        ("Negative binomial 1", {}, {"family": "nbinom1"}, linear_variance),
        ("Beta-binomial of 10", beta, {"family": "beta_binomial"}, None),
        ("Zero-inflated Poisson", {"excess_zeros": 0.25}, inflated, None),
        ("Zero-inflated negative binomial", wide | {"excess_zeros": 0.25}, inflated, None),
        ("Hurdle Poisson", {}, {"hurdle": "~ z"}, hurdle),
        (
            "Truncated Poisson",
            {},
            {"truncated": True},
            lambda d, rng: hurdle(d, rng).query("y > 0"),
        ),
    ]:
        for layout in ("GLM", "30 x 10"):
            sizes = {"intercept": 1.0, "cluster_sd": 0.5 * (layout != "GLM")}
            yield Cell(label, layout, sizes | settings, "", options, fit, alter)


def cluster_effects(data, rng, sd):
    return rng.normal(0, sd, len(data))[data.cluster] if "cluster" in data else 0


def few_cluster_cells():
    def respond(data, rng, slope_sd, shift):
        x = (data.x + cluster_effects(data, rng, shift)) / np.hypot(1, shift)
        slope = 0.5 + cluster_effects(data, rng, slope_sd)
        y = rng.poisson(np.exp(0.5 + cluster_effects(data, rng, 1) + slope * x))
        return data.assign(x=x, y=y)

    for layout in FEW:
        for label, slope_sd, shift in [
            ("Random intercept", 0, 0),
            ("Random intercept, x differs by cluster", 0, 1),
            ("Random slope", 0.4, 0),
        ]:
            terms = " + (x | cluster)" * bool(slope_sd)
            yield Cell(
                label, layout, {}, terms, alter=partial(respond, slope_sd=slope_sd, shift=shift)
            )


def power_cells():
    grouped = {"family": "binomial", "trials": 10}
    for layout in ("100 x 3", "30 x 10", "GLM"):
        yield Cell("Overdispersion, theta 5", layout, {"overdispersion": 0.2})
    for layout in ("GLM", "30 x 10"):
        yield Cell("Beta-binomial of 10, rho 0.05", layout, grouped | {"overdispersion": 1 / 19})
        yield Cell("Excess zeros, 10%", layout, {"excess_zeros": 0.1})
        yield Cell("Curvature 0.15", layout, {"curvature": 0.15})
        yield Cell("Curvature 0.5, Bernoulli", layout, {"family": "binomial", "curvature": 0.5})
        yield Cell("Omitted interaction 0.3", layout, {"interaction": 0.3}, " + z")
        wrong = {"wrong_link": 1, "slope": 1.0, "intercept": 0.0}
        yield Cell("Wrong link, binomial of 10", layout, grouped | wrong)
        yield Cell("Wrong link, Poisson", layout, wrong | {"slope": 2.0, "intercept": 2.0})
        exposure = {"covariates": "exposure"}
        yield Cell("Forgotten offset, SD 0.3", layout, {"exposure_spread": 0.3}, options=exposure)
    ignored = {"clusters": 30, "cluster_sd": 0.3}
    yield Cell("Ignored clusters, SD 0.3", "GLM", ignored, options={"groups": "cluster"})


def p_values(cell, index):
    rng = np.random.default_rng([zlib.crc32(f"{cell.label} {cell.layout}".encode()), index])
    rows, clusters = (LAYOUTS | FEW)[cell.layout]
    settings = {"clusters": clusters, "cluster_sd": float(clusters > 0)} | cell.settings
    data, _, formula = rl.simulate(rows, seed=rng, **settings)
    data = data.assign(batch=np.arange(rows) % 23, time=np.arange(rows))
    data = cell.alter(data, rng) if cell.alter else data
    formula += cell.terms + " + (1 | cluster)" * (bool(clusters) and "|" not in cell.terms)
    model = rl.fit(formula, data, **{"family": settings.get("family", "poisson")} | cell.fit)
    diagnosis = rl.diagnose(model, seed=rng, **cell.options)
    found = {name.partition(":")[0]: p for name, p in diagnosis.p_values.items()}
    return found | {"overall": diagnosis.p_value}


def table(title, cells, models, match):
    print(f"\n| {title} | Clusters | {' | '.join(TESTS)} |\n|{' --- |' * (len(TESTS) + 2)}")
    rates = {}
    for cell in cells:
        if match in f"{cell.label} {cell.layout}":
            found = pd.DataFrame([p_values(cell, index) for index in range(models)], columns=TESTS)
            rate = rates[cell.label, cell.layout] = 100 * (found <= LEVEL).sum() / found.count()
            shown = " | ".join("-" if np.isnan(value) else f"{value:.1f}" for value in rate)
            print(f"| {cell.label} | {cell.layout} | {shown} |", flush=True)
    return pd.DataFrame(rates, TESTS).T


TRUE_MODELS = {"alarms": alarm_cells, "families": family_cells, "few": few_cluster_cells}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--models", type=int, default=1000, help="true models a cell; half for power"
    )
    parser.add_argument("--only", choices=[*TRUE_MODELS, "power"])
    parser.add_argument("--match", default="", help="run the cells whose label holds this text")
    given = parser.parse_args()
    warnings.simplefilter("ignore", rl.stats.FitWarning)
    for name, cells in TRUE_MODELS.items():
        if given.only not in (None, name):
            continue
        rates = table("True model", cells(), given.models, given.match).stack().dropna()
        print(
            f"\nFalse alarms (target 3-7%): mean {rates.mean():.1f}%; of {len(rates)} rates, "
            f"{(rates > 7).sum()} above and {(rates < 3).sum()} below"
        )
    if given.only in (None, "power"):
        rates = table("Defect", power_cells(), given.models // 2, given.match)["dispersion"]
        for layout in ("100 x 3", "30 x 10"):
            if (key := ("Overdispersion, theta 5", layout)) in rates:
                print(f"\nPower against overdispersion, {layout} (target 90%): {rates[key]:.1f}%")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
