"""The families with a zero part or extra variance, and inference from any fit, beside their targets.

python tests/benchmarks/families.py glmmtmb    # agreement and speed; needs R with glmmTMB
python tests/benchmarks/families.py tiny       # zero inflation in tiny clusters; needs the same
python tests/benchmarks/families.py diagnose   # speed
python tests/benchmarks/families.py coverage   # of intervals and predictions
python tests/benchmarks/families.py compare    # how often a true smaller model is rejected

A second argument sets the number of data sets. Times are CPU seconds.
"""

import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

import residlab as rl
from residlab.stats import BetaBinomial, Binomial, NegativeBinomial, NegativeBinomial1, Poisson
from residlab.stats.distributions.families.zeros import Truncated, ZeroInflated

# The count family, and the arguments that say how its zeros are handled
MODELS = {
    "Poisson": (Poisson(), {}),
    "Binomial": (Binomial(), {}),
    "Negative binomial": (NegativeBinomial(2), {}),
    "NB1": (NegativeBinomial1(1.5), {}),
    "Beta-binomial": (BetaBinomial(6), {}),
    "Zero-inflated Poisson": (Poisson(), {"zero_inflation": "~ z"}),
    "Zero-inflated NB": (NegativeBinomial(3), {"zero_inflation": "~ z"}),
    "Zero-inflated NB1": (NegativeBinomial1(1), {"zero_inflation": "~ 1"}),
    "Zero-inflated beta-binomial": (BetaBinomial(10), {"zero_inflation": "~ 1"}),
    "Hurdle Poisson": (Poisson(), {"hurdle": "~ z"}),
    "Hurdle NB": (NegativeBinomial(2), {"hurdle": "~ z"}),
    "Truncated NB": (NegativeBinomial(2), {"truncated": True}),
    "Truncated NB1": (NegativeBinomial1(1.5), {"truncated": True}),
}
SLOPE, TRIALS = 0.4, 12
GLMMTMB = """
suppressMessages(library(glmmTMB))
setwd(commandArgs(TRUE)[1])
jobs <- read.csv("jobs.csv")
for (i in seq_len(nrow(jobs))) {
  d <- read.csv(paste0(i, ".csv"))
  once <- function() suppressWarnings(glmmTMB(as.formula(jobs$formula[i]), d,
    family = jobs$family[i], ziformula = as.formula(jobs$zero[i])))
  if (i == 1) try(once(), TRUE)
  seconds <- sum(system.time(fit <- try(once(), TRUE), FALSE)[1:2])
  if (inherits(fit, "try-error")) cat(seconds, "1 NA NA NA\\n") else
  cat(seconds, fit$fit$convergence, -fit$fit$objective, fixef(fit)$cond[["x"]],
    sqrt(vcov(fit)$cond["x", "x"]), "\\n")
}
"""


def distribution(name, z):
    family, zeros = MODELS[name]
    if zeros.get("hurdle") or zeros.get("truncated"):
        family = Truncated(family)
    if part := zeros.get("hurdle") or zeros.get("zero_inflation"):
        family = ZeroInflated(family, -1 + 0.7 * z * ("z" in part))
    return family


def mean_at(name, eta):
    """The count part's mean, and the trials."""
    return (
        (TRIALS * special.expit(eta - 1), TRIALS)
        if MODELS[name][0].has_trials
        else (np.exp(eta), 1)
    )


def draw(name, rng, rows=300, sd=0.0, clusters=30, level=1.0):
    data = pd.DataFrame({"x": rng.normal(size=rows), "z": rng.normal(size=rows)})
    data = data.assign(g=np.arange(rows) % clusters, h=rng.integers(12, size=rows), n=TRIALS)
    data["u"] = sd * rng.normal(size=clusters)[data.g]
    mean, trials = mean_at(name, (level + SLOPE * data.x + data.u).to_numpy())
    return data.assign(y=distribution(name, data.z.to_numpy()).sample(rng, mean, trials))


def fit(name, data, random=""):
    family, zeros = MODELS[name]
    response = "cbind(y, n - y)" if family.has_trials else "y"
    return rl.fit(f"{response} ~ x{random}", data, family.name, **zeros)


def seconds(work):
    start = time.process_time()
    return work(), time.process_time() - start


def beside_glmmtmb(cases):
    """Both fitters' results on each (name, data, random terms)."""
    spelling = {"negative_binomial": "nbinom2", "negative_binomial_1": "nbinom1"}
    jobs = []
    with tempfile.TemporaryDirectory() as folder:
        for index, (name, data, random) in enumerate(cases):
            data.to_csv(Path(folder, f"{index + 1}.csv"), index=False)
            model, cost = seconds(lambda: fit(name, data, random))  # noqa: B023
            family = spelling.get(model.family.name, model.family.name.replace("_", ""))
            job = {"name": name, "rows": len(data), "formula": model.formula, "ours": cost}
            job["family"] = "truncated_" * bool(model.hurdle or model.truncated) + family
            job["zero"], job["converged"] = (
                model.hurdle or model.zero_inflation or "~0",
                model.converged,
            )
            jobs.append(job | {"loglik": model.loglik, **model.table().loc["x"].iloc[:2]})
        jobs = pd.DataFrame(jobs)
        jobs.to_csv(Path(folder, "jobs.csv"))
        Path(folder, "fit.R").write_text(GLMMTMB)
        printed = subprocess.check_output(["Rscript", Path(folder, "fit.R"), folder], text=True)
    cost, failed, loglik, slope, error = (
        np.array(printed.replace("NA", "nan").split(), float).reshape(-1, 5).T
    )
    jobs = jobs.assign(ratio=cost / jobs.ours, gain=jobs.loglik - loglik, failed=failed)
    jobs["slope"] = abs(jobs.estimate - slope) / error
    jobs["error"] = abs(jobs.standard_error / error - 1)
    return jobs


def glmmtmb(count=60):
    rng, names, cases = np.random.default_rng(0), list(MODELS)[3:], []
    for index in range(count):
        name, rows = names[index % len(names)], rng.choice([150, 600, 3000], p=[0.4, 0.5, 0.1])
        random = rng.choice([" + (1 | g)", " + (1 | g)", " + (x | g)", " + (1 | g) + (1 | h)"])
        data = draw(name, rng, rows, rng.uniform(0.3, 1), rows // 10, rng.uniform(0, 2))
        cases.append((name, data, random))
    jobs = beside_glmmtmb(cases)
    agrees = jobs.converged & (jobs.gain.abs() < 1e-3) & (jobs.slope < 0.01) & (jobs.error < 0.01)
    print(f"{agrees.sum()} of {count} mixed fits agree with glmmTMB. The others:")
    print(
        jobs.loc[
            ~agrees, ["name", "rows", "formula", "converged", "gain", "slope", "error"]
        ].to_string()
    )
    print(
        f"Times as fast: median {jobs.ratio.median():.0f}, least {jobs.ratio.min():.1f} (target 3)"
    )


def tiny(count=120):
    """Clusters of 2 to 5 rows with an SD of 1 to 2, where the likelihood has several maxima."""
    rng, names, cases = np.random.default_rng(1), list(MODELS)[5:9], []
    for index in range(count):
        name, rows = names[index % len(names)], rng.choice([60, 150, 300])
        sd, size, level = rng.uniform(1, 2), rng.choice([2, 3, 5]), rng.uniform(0, 3)
        cases.append((name, draw(name, rng, rows, sd, rows // size, level), " + (1 | g)"))
    jobs = beside_glmmtmb(cases)
    both = jobs[jobs.failed == 0]
    lower, higher = both.gain < -1e-3, both.gain > 1e-3
    print(f"Of {count} fits, ours converge in {jobs.converged.sum()} and glmmTMB in {len(both)}.")
    print(f"Of the latter, ours end higher in {higher.sum()} and lower in {lower.sum()}:")
    print(both.loc[lower, ["name", "rows", "gain"]].to_string())
    print(f"Times as fast: median {jobs.ratio.median():.0f}, least {jobs.ratio.min():.1f}")


def diagnose(count=5):
    rng, name = np.random.default_rng(0), "Zero-inflated NB"
    models = [fit(name, draw(name, rng, 600, 0.6, 40), " + (1 | g)") for _ in range(count)]
    slowest = max(seconds(lambda model=model: rl.diagnose(model))[1] for model in models)
    print(f"diagnose, 600 rows, {name}, random intercept: at most {slowest:.2f} s (target 3 s)")


def true_mean(name, x, z, effects):
    mean, trials = mean_at(name, 1 + SLOPE * x + effects)
    return distribution(name, np.array(z)).response_mean(np.asarray(mean), trials)


def coverage(count=400):
    print("| Model | Clusters | Wald | Profile | Mean | Conditional mean |\n" + "| --- " * 6 + "|")
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    new = {"x": [1.0], "z": [0.5], "g": [0], "n": [TRIALS]}
    skipped = (
        "Zero-inflated NB1",
        "Zero-inflated beta-binomial",
        "Truncated NB1",
        "Hurdle Poisson",
    )
    for name in (name for name in MODELS if name not in skipped):
        for sd in (0, 0.6):
            rng, hits = np.random.default_rng([list(MODELS).index(name), bool(sd)]), []
            marginal = weights @ true_mean(name, 1, 0.5, sd * nodes) / weights.sum()
            for _ in range(count):
                data = draw(name, rng, sd=sd)
                model = fit(name, data, " + (1 | g)" * bool(sd))
                found = [
                    (model.intervals(method).loc["x"], SLOPE) for method in ("wald", "profile")
                ]
                found.append((model.predict(new, "marginal").loc[0], marginal))
                found.append(
                    (model.predict(new, "conditional").loc[0], true_mean(name, 1, 0.5, data.u[0]))
                )
                hits.append([row.low < truth < row.high for row, truth in found])
            rates = [f"{rate:.1%}"[:-1] for rate in np.mean(hits, axis=0)]
            cells = [name, "30 x 10", *rates] if sd else [name, "none", *rates[:3], "-"]
            print("|", " | ".join(cells), "|", flush=True)


def compare(count=400):
    print("| True model | Larger model | Simulated | Chi-squared |\n" + "| --- " * 4 + "|")
    mixed = " + (1 | g)"
    for index, (name, random, label, change) in enumerate([
        ("Poisson", "", "negative binomial", {"family": "nbinom2"}),
        ("Binomial", "", "beta-binomial", {"family": "beta_binomial"}),
        ("Poisson", "", "random intercept", {"formula": "y ~ x + (1 | g)"}),
        ("Poisson", "", "zero inflation, `~ 1`", {"zero_inflation": "~ 1"}),
        ("Negative binomial", "", "zero inflation, `~ z`", {"zero_inflation": "~ z"}),
        ("Poisson", mixed, "random slope", {"formula": "y ~ x + (x | g)"}),
        ("Negative binomial", mixed, "zero inflation, `~ 1`", {"zero_inflation": "~ 1"}),
        ("Poisson", mixed, "one more fixed term", {"formula": "y ~ x + z + (1 | g)"}),
    ]):  # fmt: skip
        rng, found = np.random.default_rng(index), []
        for seed in range(count):
            small = fit(name, draw(name, rng, 200, 0.6 * bool(random), 20), random)
            row = rl.compare(small, small.refit(**change), refits=39, seed=seed).iloc[1]
            found.append([row.p_value, special.chdtrc(row.df, row.chi2)])
        simulated, plain = 100 * np.mean(np.array(found) <= 0.05, axis=0)
        print(
            f"| {name}{' mixed' * bool(random)} | {label} | {simulated:.1f} | {plain:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore", rl.stats.FitWarning)
    {part.__name__: part for part in (glmmtmb, tiny, diagnose, coverage, compare)}[sys.argv[1]](
        *map(int, sys.argv[2:])
    )
