"""How often a true model leaves each envelope: python tests/benchmarks/envelopes.py [DATA SETS]"""

import sys
import warnings

import numpy as np

import residlab as rl
from residlab.plots import style

COUNT = int(sys.argv[1]) if len(sys.argv) > 1 else 300
MIXED = {"cluster_sd": 1, "clusters": 100}
DESIGNS = {
    "Poisson GLM, mean 0.5": ({"intercept": -0.7}, None),
    "Bernoulli GLM": ({"family": "binomial"}, None),
    "100 x 3, conditional": (MIXED, "conditional"),
    "30 x 10, marginal": (MIXED | {"clusters": 30}, "marginal"),
}
warnings.simplefilter("ignore", rl.stats.FitWarning)
_, ax = style.subplots(pyplot=False)


def flagged(plot, model, **options):
    ax.clear()
    plot(model, **options, ax=ax)
    return sum(len(line.get_xdata()) for line in ax.lines if line.get_marker() == "D")


def alarms(settings, target, seed):
    data, _, formula = rl.simulate(300, **settings, seed=seed)
    family = settings.get("family", "poisson")
    model = rl.fit(formula + " + (1 | cluster)" * bool(target), data, family)
    options = {"target": target, "seed": COUNT + seed}
    averages = flagged(rl.plots.averages, model, groups=8, **options) / 8
    qq = flagged(rl.plots.qq, model, **options) > 0
    flagged(rl.plots.smooth, model, **options)
    return averages, qq, "stays inside" not in style.alt_text(ax.figure)


print(f"{'% outside (target 5)':24}{'an average':>12}{'Q-Q plot':>12}{'smoother':>12}")
for name, design in DESIGNS.items():
    rates = np.mean([alarms(*design, seed) for seed in range(COUNT)], axis=0)
    print(f"{name:24}" + "".join(f"{100 * rate:12.1f}" for rate in rates), flush=True)
