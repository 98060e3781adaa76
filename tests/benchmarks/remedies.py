"""How often `rl.remedies` names a planted cause, as the Markdown tables of docs/remedies.md.

python tests/benchmarks/remedies.py [--sets 100] [--only PART] [--match TEXT]
"""

import argparse
import sys
import time
import warnings
import zlib
from collections import Counter
from itertools import combinations, product
from pathlib import Path

import numpy as np

import residlab as rl

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.causes import SETTINGS, causes_of, planted

ROWS = (300, 400, 600, 1000)
REAL = [
    ("insurance", "Claims ~ factor(District) + Group + Age", "poisson"),
    ("quine", "Days ~ Eth + Sex + Age + Lrn", "poisson"),
    ("grouseticks", "TICKS ~ factor(YEAR) + height100", "poisson"),
    ("epil", "y ~ lbase + trt", "poisson"),
    ("cbpp", "cbind(incidence, size - incidence) ~ factor(period)", "binomial"),
    ("biochemists", "art ~ fem + mar + kid5 + phd + ment", "poisson"),
    ("menarche", "cbind(Menarche, Total - Menarche) ~ Age", "binomial"),
    ("horse_kicks", "deaths ~ 1", "poisson"),
    ("birthwt", "low ~ age + lwt + smoke", "binomial"),
    ("bacteria", "present ~ trt + late", "binomial"),
]
TRUE_MODELS = 4  # times as many sets, since the rate to measure is small


def searches(causes, setting, count):
    for index in range(count):
        seed = [zlib.crc32(f"{setting} {causes}".encode()), index]
        yield rl.remedies(planted(causes, setting, seed, ROWS[index % len(ROWS)]))


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def confusion(setting, sets):
    named = [*causes_of(setting), "none"]
    print(f"\n{setting}: the first remedy, %\n")
    row("Planted", *named, "other", "a second step")
    row(*["---"] * (len(named) + 3))
    right = []
    for cause in named:
        count = sets * (TRUE_MODELS if cause == "none" else 1)
        first, longer = Counter(), 0
        for found in searches([cause], setting, count):
            first[str(found[0].cause) if found else "none"] += 1
            longer += any(remedy.step > 1 for remedy in found)
        tallies = [first[name] for name in named]
        shares = 100 * np.array([*tallies, count - sum(tallies), longer]) / count
        row(cause, *(f"{share:.3g}" if share else "" for share in shares))
        right += [100 * first[cause] / count] * (cause != "none")
    print(f"\nNamed first: {np.mean(right):.1f}% (target 95), least {min(right):.0f}% (target 85)")


def pairs(sets):
    print()
    row("Planted", "Just those two, %", "Both, among others, %", "One comes first, %")
    row(*["---"] * 4)
    for pair in combinations(causes_of("Poisson"), 2):
        tally = np.zeros(3)
        for found in searches(pair, "Poisson", sets):
            best = {remedy.step: remedy.cause for remedy in reversed(found)}
            exact = set(best.values()) == set(pair)
            tally += exact, {r.cause for r in found} >= set(pair), best.get(1) in pair
        row(" and ".join(pair), *(f"{share:.0f}" for share in 100 * tally / sets))


def small_true_models(sets):
    """With few rows and few columns, where the chi-squared tests are least safe."""
    print()
    row("True model", "Rows", "Gets a remedy, %")
    row(*["---"] * 3)
    for family, rows in product(["poisson", "binomial"], [30, 100]):
        tables = (rl.simulate(rows, family, seed=seed).data for seed in range(sets))
        found = [bool(rl.remedies(rl.fit("y ~ x", data, family))) for data in tables]
        row(family, rows, f"{100 * np.mean(found):.1f}")


def real_data():
    print()
    row("Data", "Fitted", "Remedies")
    row(*["---"] * 3)
    for name, formula, family in REAL:
        found = rl.remedies(rl.fit(formula, rl.data.load(name), family))
        steps = "; ".join(f"{r.step}. {r.cause} {list(r.columns)}" for r in found)
        row(name, formula, f"{steps}: {found[-1].call}" if found else "none")


def timings():
    print()
    row("Model", "Rows", "Search, CPU s", "With the tests of its remedies")
    row(*["---"] * 4)
    for setting, rows in [("Poisson", 400), ("Poisson, mixed", 400), ("Poisson", 100_000)]:
        times = []
        for cause in [*causes_of(setting), "none"]:
            model, start = planted([cause], setting, 1, rows), time.process_time()
            found = rl.remedies(model)
            searched = time.process_time()
            found.table()
            times.append([searched - start, time.process_time() - start])
        spans = (f"{min(each):.2f} to {max(each):.2f}" for each in zip(*times, strict=True))
        row(setting, f"{rows:,}", *spans)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=100, help="data sets for each cause")
    parser.add_argument("--only", choices=["single", "pairs", "small", "real", "time"])
    parser.add_argument("--match", default="", help="run the settings whose name ends so")
    given = parser.parse_args()
    warnings.simplefilter("ignore", rl.stats.FitWarning)
    if given.only in (None, "single"):
        for setting in SETTINGS:
            if setting.endswith(given.match):
                confusion(setting, given.sets)
    if given.only in (None, "pairs"):
        pairs(given.sets // 2)
    if given.only in (None, "small"):
        small_true_models(TRUE_MODELS * given.sets)
    if given.only in (None, "real"):
        real_data()
    if given.only in (None, "time"):
        timings()


if __name__ == "__main__":
    main()
