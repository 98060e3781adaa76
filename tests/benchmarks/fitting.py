"""The speed of `fit` and `diagnose`, each figure beside its target.

python tests/benchmarks/fitting.py

With R and lme4 installed, glmer is timed in the same run. Times are wall-clock seconds.
"""

import json
import shutil
import subprocess
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import residlab as rl

CASES = json.loads((Path(__file__).parents[1] / "reference" / "public.json").read_text())
GLMER = """
suppressMessages(library(lme4))
given <- commandArgs(TRUE)
d <- read.csv(given[1], stringsAsFactors = TRUE)
d[given[-(1:3)]] <- lapply(d[given[-(1:3)]], factor)
once <- function() sum(system.time(glmer(as.formula(given[2]), d, given[3]), FALSE)[1:2])
cat(min(replicate(3, once())))
"""


def seconds(work, repeats=3):
    """The least of several runs, since other programs only ever add time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def glmer_seconds(formula, data, family):
    if not shutil.which("Rscript"):
        return None
    with tempfile.TemporaryDirectory() as folder:
        script, table = Path(folder, "time.R"), Path(folder, "data.csv")
        script.write_text(GLMER)
        data.to_csv(table, index=False)
        command = ["Rscript", script, table, formula, family, *data.select_dtypes("category")]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    return None if done.returncode else float(done.stdout)


def show(label, figure, target=""):
    print(f"{label:<62} {figure:>26}  {target}", flush=True)


def time_fit(label, formula, data, family, target):
    ours, theirs = (
        seconds(lambda: rl.fit(formula, data, family)),
        glmer_seconds(formula, data, family),
    )
    against = f"glmer {theirs:.3f} s, {theirs / ours:.0f}x" if theirs else "no lme4 to compare"
    show(f"fit {label} ({against})", f"{ours:.3f} s", target)


def time_diagnosis(label, model, target, repeats=1):
    show(f"diagnose {label}", f"{seconds(lambda: rl.diagnose(model), repeats):.3f} s", target)


def small_model():
    for clusters in (100, 30):
        data = rl.simulate(300, clusters=clusters, cluster_sd=1).data
        model = rl.fit("y ~ x + (1 | cluster)", data)
        time_diagnosis(f"300 rows in {clusters} clusters, 249 refits", model, "target 0.25 s", 3)


def reference_cases():
    for name, case in CASES.items():
        data = rl.data.load(case["data"])
        model = rl.fit(case["formula"], data, case["family"], case["link"])
        if model.is_mixed:
            time_fit(name, case["formula"], data, case["family"], "target 2x glmer")
        time_diagnosis(name, model, "target 10 s")


def crossed_effects():
    rng = np.random.default_rng(0)
    for first, second in ((300, 50), (175, 175)):
        data = rl.simulate(8000).data
        data = data.assign(a=rng.integers(first, size=8000), b=rng.integers(second, size=8000))
        effects = rng.normal(0, 0.7, first)[data.a] + rng.normal(0, 0.5, second)[data.b]
        data["y"] = rng.poisson(np.exp(0.5 * data.x + effects))
        label = f"8,000 rows, {first} x {second} crossed"
        time_fit(label, "y ~ x + (1 | a) + (1 | b)", data, "poisson", "target 1.5 s")


def large_glms():
    for family, settings in (
        ("poisson", {}),
        ("binomial", {"trials": 20}),
        ("negative_binomial", {"theta": 2}),
    ):
        for rows, target in ((25_000, "a quarter of the next"), (100_000, "target 10 s")):
            data, _, formula = rl.simulate(rows, family, **settings)
            model = rl.fit(f"{formula} + z", data, family)
            time_diagnosis(f"{family} GLM, {rows:,} rows", model, target)
    for family, settings in (
        ("binomial", {"trials": 2000}),
        ("binomial", {"trials": 100_000}),
        ("poisson", {"intercept": 7}),
        ("negative_binomial", {"intercept": 7, "theta": 5}),
        ("negative_binomial", {"intercept": 7, "theta": 1.5}),
    ):
        data, _, formula = rl.simulate(100_000, family, **settings)
        large = rl.fit(formula, data, family)
        time_diagnosis(f"{family} GLM, 100,000 rows, {settings}", large, "target 10 s")
    tracemalloc.start()
    rl.diagnose(model)
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    show("memory allocated at the peak of the last", f"{peak:.0f} MB", "target under 1 GB")


if __name__ == "__main__":
    with threadpool_limits(1):
        small_model()
        reference_cases()
        crossed_effects()
        large_glms()
