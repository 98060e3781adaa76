"""Data sets with planted causes of misfit, for testing and measuring `rl.remedies`."""

import numpy as np
import pandas as pd
from scipy import special

import residlab as rl

# The family, the trials, and whether the fitted model has a random intercept.
SETTINGS = {
    "Poisson": ("poisson", 1, False),
    "Negative binomial": ("negative_binomial", 1, False),
    "Binomial of 12": ("binomial", 12, False),
    "Bernoulli": ("binomial", 1, False),
    "Poisson, mixed": ("poisson", 1, True),
    "Binomial of 12, mixed": ("binomial", 12, True),
}
OF_THE_MEAN = ["curvature", "interaction", "omitted variable", "clusters"]


def causes_of(setting):
    family, trials, mixed = SETTINGS[setting]
    causes = OF_THE_MEAN + ["random slope"] * mixed + ["exposure"] * (family != "binomial")
    if family != "binomial" or trials > 1:
        causes += ["overdispersion"] * (family != "negative_binomial") + ["excess zeros", "outlier"]
    return causes


def planted(causes, setting="Poisson", seed=0, rows=400):
    """A fit of y ~ x + z that overlooks the `causes`. Their sizes vary with the seed.

    The data also hold a number w, an exposure, a kind and a site, which matter only if planted.
    """
    family, trials, mixed = SETTINGS[setting]
    rng = np.random.default_rng(seed)
    # Noisier responses need larger effects to make a cause as clear.
    scale = {"Bernoulli": 3, "Negative binomial": 1.6}.get(setting, 1.3 if trials > 1 else 1)

    def size(cause, low, high):
        return (cause in causes) * rng.uniform(low, high)

    x, z, w = rng.normal(size=(3, rows)).clip(-2.5, 2.5)
    exposure = np.exp(rng.normal(0, rng.uniform(0.4, 0.7), rows))
    kind, site, block = (rng.integers(count, size=rows) for count in (3, 20, 25))
    eta = 0.4 * x - 0.3 * z + mixed * rng.normal(0, 0.5, 25)[block]
    eta += rng.uniform(-0.6, 0.2) if family == "binomial" else rng.uniform(0.9, 1.8)
    eta += scale * size("curvature", 0.15, 0.3) * rng.choice([-1, 1]) * (x * x - 1)
    eta += scale * size("interaction", 0.2, 0.35) * x * z
    eta += scale * size("omitted variable", 0.2, 0.4) * rng.choice([w, 2.0 * (kind == 0)])
    eta += scale * size("clusters", 0.35, 0.6) * rng.normal(size=20)[site]
    eta += scale * size("random slope", 0.3, 0.45) * rng.normal(size=25)[block] * x
    eta += ("exposure" in causes) * np.log(exposure)
    spread = size("overdispersion", 0.25, 0.8) + 0.25 * (family == "negative_binomial")
    if family == "binomial":
        p = special.expit(eta)
        y = rng.binomial(trials, rng.beta(3 * p / spread, 3 * (1 - p) / spread) if spread else p)
    else:
        y = rng.poisson(np.exp(eta) * (rng.gamma(1 / spread, spread, rows) if spread else 1))
    y[rng.random(rows) < size("excess zeros", 0.15, 0.35)] = 0
    if "outlier" in causes and family == "binomial":
        y[eta.argmin()] = trials
    elif "outlier" in causes:  # a digit too many
        row = rng.choice(np.flatnonzero(y >= np.maximum(3, np.exp(eta))))
        y[row] *= 10

    data = pd.DataFrame({"y": y, "x": x, "z": z, "w": w, "exposure": exposure})
    data = data.assign(kind=np.array([*"abc"])[kind], site=[f"s{each}" for each in site])
    formula = "y ~ x + z" if trials == 1 else f"cbind(y, {trials} - y) ~ x + z"
    if mixed:
        data, formula = data.assign(block=block), f"{formula} + (1 | block)"
    return rl.fit(formula, data, family)
