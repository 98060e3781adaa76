"""Time every plot, drawn to a PNG, on small and large fits: python tests/benchmarks/plots.py [ROWS]

Each plot pays for its own refits here. In use, plots of one model and target share them.
"""

import sys
import time
from functools import partial

import residlab as rl
from residlab.plots import replicates, style

LARGE = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
PLOTS = {
    "residuals": rl.plots.residuals,
    "averages": rl.plots.averages,
    "smooth": partial(rl.plots.smooth, against="x"),
    "qq": rl.plots.qq,
    "rootogram": rl.plots.rootogram,
    "predictive": partial(rl.plots.predictive, statistic="zeros"),
    "clusters": partial(rl.plots.clusters, by="cluster"),
    "lineup": partial(rl.plots.lineup, seed=0),
}


def seconds(name, model, target):
    replicates.refits.cache_clear()
    start = time.process_time()
    if name == "lineup":
        figure = PLOTS[name](model, target=target).figure
    else:
        figure, ax = style.subplots(pyplot=False)
        PLOTS[name](model, target=target, ax=ax)
    style.png(figure)
    return time.process_time() - start


def row(rows, formula, target, goal):
    mixed = "|" in formula
    data = rl.simulate(rows, clusters=rows // 10, cluster_sd=0.5 * mixed, seed=1).data
    model = rl.fit(formula, data)
    times = "".join(f"{seconds(name, model, target):11.2f}" for name in PLOTS)
    print(f"{rows:>9,} {target if mixed else 'GLM':12}{times}{goal:>8}", flush=True)


seconds("qq", rl.fit("y ~ x", rl.simulate().data), None)  # imports and fonts
print(f"{'CPU seconds':22}{''.join(f'{name:>11}' for name in PLOTS)}{'target':>8}")
for rows, goals in ((300, (0.5, 0.5)), (LARGE, (5, 15))):
    row(rows, "y ~ x", None, goals[0])
    for target in ("conditional", "marginal"):
        row(rows, "y ~ x + (1 | cluster)", target, goals[1])
