"""How often `rl.remedies` names a planted cause, as the Markdown tables of docs/remedies.md.

python tests/benchmarks/remedies.py [--sets 100] [--only single|pairs|time] [--match TEXT]
"""

import argparse
import sys
import time
import warnings
import zlib
from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np

import residlab as rl

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.causes import SETTINGS, causes_of, planted

ROWS = (300, 400, 600, 1000)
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
    parser.add_argument("--only", choices=["single", "pairs", "time"])
    parser.add_argument("--match", default="", help="run the settings whose name ends so")
    given = parser.parse_args()
    warnings.simplefilter("ignore", rl.stats.FitWarning)
    if given.only in (None, "single"):
        for setting in SETTINGS:
            if setting.endswith(given.match):
                confusion(setting, given.sets)
    if given.only in (None, "pairs"):
        pairs(given.sets // 2)
    if given.only in (None, "time"):
        timings()


if __name__ == "__main__":
    main()
