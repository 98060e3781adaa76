"""The public functions, on shapes of input that no other benchmark has.

python tests/benchmarks/functions.py
"""

import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import residlab as rl
from residlab.tables import read_table

rng = np.random.default_rng(0)


def timed(label, function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    print(f"{time.perf_counter() - start:8.3f} s  {label}", flush=True)
    return result


def residuals(rows):
    for family, settings in (
        ("poisson", {}),
        ("poisson", {"intercept": 8}),
        ("binomial", {"trials": 5000}),
        ("negative_binomial", {"theta": 2, "intercept": 6}),
    ):
        label = f"{rows:,} rows, {family} {settings}"
        data, mean, _ = timed(f"simulate, {label}", rl.simulate, rows, family, **settings)
        settings.pop("intercept", None)
        for kind in ("deviance", "quantile"):
            timed(f"{kind}, {label}", rl.residuals, data.y, mean, family, kind, **settings)


def survey(rows):
    data = pd.DataFrame(rng.normal(size=(rows, 40))).add_prefix("x")
    pupil = rng.integers(rows // 5, size=rows)
    data = data.assign(pupil=pupil, room=pupil // 6, school=pupil // 30, item=rng.integers(60, size=rows))  # fmt: skip
    effects = rng.normal(0, 0.4, rows)[[data.pupil, data.school, data.item]].sum(axis=0)
    eta = 0.5 + (0.3 + rng.normal(0, 0.2, rows)[data.room]) * data.x0 + effects
    return data.assign(
        y=rng.negative_binomial(4, 4 / (4 + np.exp(eta))), won=eta + rng.logistic(size=rows) > 0
    )


def models(rows):
    data = survey(rows)
    for formula, family, link in (
        ("y ~ " + " + ".join(f"x{k}" for k in range(40)), "poisson", None),
        ("y ~ factor(item) * x0", "negative_binomial", None),
        ("won ~ ns(x0, 5) + poly(x1, 3)", "binomial", "probit"),
        ("y ~ x0 + (x0 | room)", "negative_binomial", None),
        ("won ~ x0 + (1 | school/room/pupil)", "binomial", "cloglog"),
        ("won ~ x0 + (1 | pupil) + (1 | item)", "binomial", None),
    ):
        label = f"{rows:,} rows, {family}, {formula[:36]}"
        model = timed(f"fit, {label}", rl.fit, formula, data, family, link)
        timed("  its summary", repr, model)
        timed("  marginal quantile residuals", model.residuals, "quantile", "marginal")
        timed("  diagnose", rl.diagnose, model, groups="school", order="x1")


def files(rows):
    data = survey(rows).iloc[:, -10:].round(3)
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(plain := Path(folder, "plain.csv"), index=False)
        data.to_csv(european := Path(folder, "european.csv"), index=False, sep=";", decimal=",")
        data.to_excel(workbook := Path(folder, "workbook.xlsx"), index=False)
        for path in (plain, european, workbook):
            timed(f"read_table, {rows:,} rows of 10, {path.name}", read_table, path)


def notebook_calls():
    for name in rl.derive.__all__:
        timed(f"derive.{name}", lambda name: getattr(rl.derive, name)()._repr_markdown_(), name)
    timed("data.load, all", lambda: list(map(rl.data.load, rl.data.NAMES)))
    session = timed("practice", rl.practice)
    timed("  100 further problems", lambda: [session.next() for _ in range(100)])
    for game in ("trends", "lineups"):
        timed(f"train, {game}", lambda game: rl.train(game).view, game)


if __name__ == "__main__":
    warnings.simplefilter("ignore", rl.stats.FitWarning)
    rl.diagnose(rl.fit("y ~ x", rl.simulate().data))  # imports
    for size in (1000, 1_000_000):
        residuals(size)
    for size in (1000, 20_000):
        models(size)
    for size in (1000, 100_000):
        files(size)
    notebook_calls()
