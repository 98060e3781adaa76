"""Simulated data with a dial for each way in which a model can be wrong."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from residlab.errors import InputError
from residlab.stats.arrays import Array, Seed, generator, numbers, require, unknown, whole_number
from residlab.stats.distributions.families import get_family
from residlab.stats.distributions.families.base import Family
from residlab.stats.distributions.links import LINKS

MAX_ROWS = 10_000_000
DEFECTS = {
    "curvature": "The linear predictor gains curvature * (x^2 - 1).",
    "interaction": "The linear predictor gains interaction * x * z.",
    "wrong_link": "From 0 to 1, the link moves from logit to cloglog, or from log to softplus.",
    "exposure_spread": "Counts scale with an exposure whose log has this standard deviation.",
    "overdispersion": "Means vary from row to row, by a gamma or beta draw; for counts, 1 / theta.",
    "excess_zeros": "The probability that a row is zero whatever its mean.",
    "cluster_sd": "The standard deviation of the clusters' random intercepts.",
}


class Simulated(NamedTuple):
    """What `simulate` returns.

    Attributes
    ----------
    data : DataFrame
        The columns y, x and z, with exposure or trials, and cluster if there are clusters.
    mean : ndarray
        Each row's true mean.
    formula : str
        The formula that overlooks every defect.
    """

    data: pd.DataFrame
    mean: Array
    formula: str


def simulate(
    n: int = 200,
    family: str | Family = "poisson",
    *,
    intercept: float = 0.5,
    slope: float = 0.5,
    trials: int = 1,
    theta: float | None = None,
    clusters: int = 0,
    seed: Seed = 0,
    **dials: float,
) -> Simulated:
    """Draw `n` rows whose linear predictor is intercept + slope * x, plus any defects.

    Parameters
    ----------
    n : int
    family : str or Family
    intercept, slope : float
        x and z are standard normal.
    trials : int
        For a binomial family.
    theta : float, optional
        For the negative binomial and the beta-binomial.
    clusters : int
        The number of equal clusters.
    seed : int or Generator
        Fixes the covariates and the uniform numbers behind the responses, so that turning a dial
        moves the same points.
    **dials : float
        curvature, interaction, wrong_link, exposure_spread, overdispersion, excess_zeros and
        cluster_sd, which `rl.stats.DEFECTS` explains. 0 turns one off.

    Returns
    -------
    Simulated
        The data, their true means, and a formula.

    Examples
    --------
    >>> data, true_mean, formula = rl.simulate(300, overdispersion=0.5, seed=1)
    >>> list(data), formula
    (['y', 'x', 'z', 'exposure'], 'y ~ x')
    """
    family = get_family(family, theta)
    n = whole_number(n, "n", 1, MAX_ROWS)
    trials = whole_number(trials, "trials", 1, 10**9)
    clusters = whole_number(clusters, "clusters", 0, n)
    dial = _check_dials(dials, family, trials, clusters)
    rng = generator(seed, None)
    x, z, log_exposure, effects = rng.standard_normal((n, 4)).T
    chance, mixing, zeroing = rng.random((n, 3)).T
    cluster = np.arange(n) * clusters // n

    eta = numbers(intercept, "intercept") + numbers(slope, "slope") * x
    eta += dial["curvature"] * (x * x - 1) + dial["interaction"] * x * z
    eta += dial["cluster_sd"] * effects[cluster]
    columns = {"x": x, "z": z}
    if family.has_trials:
        mean, varied = _binomial_means(eta, dial, trials, mixing)
        columns["trials"] = np.full(n, trials)
    else:
        columns["exposure"] = np.exp(dial["exposure_spread"] * log_exposure)
        mean, varied = _count_means(eta, dial, columns["exposure"], mixing)
    if clusters:
        columns["cluster"] = cluster
    y = family.quantile(chance, varied, trials) * (zeroing >= dial["excess_zeros"])
    return Simulated(
        pd.DataFrame({"y": y.astype(np.int64), **columns}, copy=False),
        mean * (1 - dial["excess_zeros"]),
        "cbind(y, trials - y) ~ x" if trials > 1 else "y ~ x",
    )


def _binomial_means(
    eta: Array, dial: dict[str, float], trials: int, mixing: Array
) -> tuple[Array, Array]:
    """The true means, and the means after their row-to-row variation."""
    chance = LINKS["logit"].inverse(eta)
    chance += dial["wrong_link"] * (LINKS["cloglog"].inverse(eta) - chance)
    chance = varied = np.clip(chance, 1e-12, 1 - 1e-12)
    if spread := dial["overdispersion"]:
        varied = special.betaincinv(chance / spread, (1 - chance) / spread, mixing)
    return trials * chance, trials * varied


def _count_means(
    eta: Array, dial: dict[str, float], exposure: Array, mixing: Array
) -> tuple[Array, Array]:
    """The true means, and the means after their row-to-row variation."""
    blend = dial["wrong_link"]
    exponential, softplus = np.exp(np.minimum(eta, 50)), np.logaddexp(0, eta)
    mean = varied = exposure * ((1 - blend) * exponential + blend * softplus)
    require(mean < 1e12, mean, "These settings must keep every mean below 1e12")
    if spread := dial["overdispersion"]:
        varied = mean * spread * special.gammaincinv(1 / spread, mixing)
    return mean, varied


def _check_dials(
    dials: dict[str, float], family: Family, trials: int, clusters: int
) -> dict[str, float]:
    for name, value in dials.items():
        if name not in DEFECTS:
            raise unknown("dial", name, DEFECTS)
        setting = numbers(value, name)
        if setting.ndim:
            raise InputError(f"{name} must be a single number.")
        if name not in ("curvature", "interaction"):
            require(setting >= 0, setting, f"{name} must not be negative")
        if name in ("wrong_link", "excess_zeros"):
            require(setting <= 1, setting, f"{name} must be at most 1")
    dial = {name: float(dials.get(name, 0)) for name in DEFECTS}
    if dial["cluster_sd"] and not clusters:
        raise InputError("cluster_sd needs clusters, the number of clusters.")
    if family.has_trials and dial["exposure_spread"]:
        raise InputError("exposure_spread applies to counts; a binomial response has no exposure.")
    if trials > 1:
        family.require_trials()
    return dial
