"""The response distributions. Means are on the count scale, and nothing here validates."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from residlab.errors import InputError
from residlab.stats.arrays import Array, Values, numbers, require, unknown
from residlab.stats.distributions.discrete import half_deviance
from residlab.stats.distributions.family import Family as Family
from residlab.stats.distributions.family import pick


@dataclass(frozen=True)
class Poisson(Family):
    name = "poisson"
    links = ("log",)

    def variance(self, mean: Values, trials: Values = 1) -> Array:
        return np.asarray(mean, dtype=float)

    def variance_bend(self, trials: Values = 1) -> Values:
        return 0.0

    def mean_with_cdf(self, q: Values, y: Values, trials: Values = 1) -> Array:
        return np.asarray(special.gammainccinv(y + 1, q))

    def deviance(self, y: Values, mean: Values, trials: Values = 1) -> Array:
        return 2 * half_deviance(y, mean, y - mean)

    def sample(self, rng: np.random.Generator, mean: Values, trials: Values = 1) -> Array:
        return np.asarray(rng.poisson(mean), dtype=float)

    def _log_pmf(self, y: Values, mean: Values, trials: Values) -> Any:
        return special.xlogy(y, mean) - mean - special.gammaln(y + 1)

    def _cdf(self, y: Values, mean: Values, trials: Values) -> Any:
        return special.gammaincc(y + 1, mean)

    def _sf(self, y: Values, mean: Values, trials: Values) -> Any:
        return special.gammainc(y + 1, mean)


@dataclass(frozen=True)
class Binomial(Family):
    name = "binomial"
    links = ("logit", "probit", "cloglog")

    def largest(self, trials: Values = 1) -> Values:
        return trials

    def variance(self, mean: Values, trials: Values = 1) -> Array:
        return np.asarray(mean * (trials - mean) / trials)

    def variance_bend(self, trials: Values = 1) -> Values:
        return -1 / trials

    def mean_with_cdf(self, q: Values, y: Values, trials: Values = 1) -> Array:
        return np.asarray(trials * special.betainccinv(y + 1, trials - y, q))

    def deviance(self, y: Values, mean: Values, trials: Values = 1) -> Array:
        failures = half_deviance(trials - y, trials - mean, mean - y)
        return np.asarray(2 * (half_deviance(y, mean, y - mean) + failures))

    def sample(self, rng: np.random.Generator, mean: Values, trials: Values = 1) -> Array:
        if np.all(np.equal(trials, 1)):
            return np.asarray(rng.random(np.broadcast(mean, trials).shape) < mean, dtype=float)
        return np.asarray(rng.binomial(np.asarray(trials, np.int64), mean / trials), dtype=float)

    def _log_pmf(self, y: Values, mean: Values, trials: Values) -> Any:
        ways = special.gammaln(trials + 1) - special.gammaln(y + 1)
        ways = ways - special.gammaln(trials - y + 1)
        return ways + special.xlogy(y, mean / trials) + special.xlog1py(trials - y, -mean / trials)

    def _cdf(self, y: Values, mean: Values, trials: Values) -> Any:
        return special.betainc(trials - y, y + 1, (trials - mean) / trials)

    def _sf(self, y: Values, mean: Values, trials: Values) -> Any:
        return special.betainc(y + 1, trials - y, mean / trials)


@dataclass(frozen=True)
class NegativeBinomial(Family):
    """Variance mean + mean^2 / theta. Among refitted replicates theta is a column, one row each."""

    theta: Values
    name = "negative_binomial"
    links = ("log",)

    def select(self, shape: tuple[int, ...], index: Any) -> Family:
        return NegativeBinomial(pick(self.theta, shape, index)) if np.ndim(self.theta) else self

    def variance(self, mean: Values, trials: Values = 1) -> Array:
        return np.asarray(mean + mean * mean / self.theta)

    def variance_bend(self, trials: Values = 1) -> Values:
        return 1 / self.theta

    def mean_with_cdf(self, q: Values, y: Values, trials: Values = 1) -> Array:
        return np.asarray(self.theta * (1 / special.betaincinv(self.theta, y + 1, q) - 1))

    def deviance(self, y: Values, mean: Values, trials: Values = 1) -> Array:
        # Written as a binomial deviance, whose two parts are positive and so cannot cancel.
        scale = (y + self.theta) / (mean + self.theta)
        gap = self.theta * (y - mean) / (mean + self.theta)
        rest = half_deviance(self.theta, self.theta * scale, -gap)
        return np.asarray(2 * (half_deviance(y, mean * scale, gap) + rest))

    def sample(self, rng: np.random.Generator, mean: Values, trials: Values = 1) -> Array:
        return np.asarray(rng.poisson(rng.gamma(self.theta, mean / self.theta)), dtype=float)

    def _log_pmf(self, y: Values, mean: Values, trials: Values) -> Any:
        ways = -special.betaln(y + 1, self.theta) - np.log(y + self.theta)
        successes = special.xlogy(y, mean / (mean + self.theta))
        return ways + successes - self.theta * np.log1p(mean / self.theta)

    def _cdf(self, y: Values, mean: Values, trials: Values) -> Any:
        return special.betainc(self.theta, y + 1, self.theta / (mean + self.theta))

    def _sf(self, y: Values, mean: Values, trials: Values) -> Any:
        return special.betainc(y + 1, self.theta, mean / (mean + self.theta))

    def _rough_cdf(self, y: Array, mean: Array, trials: Array) -> Array:
        """A small theta is too skewed for the saddlepoint, but large counts are then near gamma."""
        is_skewed = np.less(self.theta, 3)
        if not is_skewed.any():
            return super()._rough_cdf(y, mean, trials)
        scaled = (y + (self.theta + 1) / 2) * np.log1p(self.theta / mean)
        rest = 0 if is_skewed.all() else super()._rough_cdf(y, mean, trials)
        return np.where(is_skewed, special.gammainc(self.theta, scaled), rest)


FAMILIES: dict[str, type[Family]] = {
    family.name: family for family in (Poisson, Binomial, NegativeBinomial)
}
_ALIASES = {"bernoulli": "binomial", "negbin": "negative_binomial"}


def family_name(given: object) -> str:
    """The key in FAMILIES for a name in any letter case or usual spelling."""
    name = str(given).strip().lower().replace(" ", "_").replace("-", "_").replace(".", "_")
    name = _ALIASES.get(name, name)
    if name not in FAMILIES:
        raise unknown("family", given, FAMILIES)
    return name


def get_family(family: str | Family, theta: float | None = None) -> Family:
    if isinstance(family, Family):
        return family
    name = family_name(family)
    if name != NegativeBinomial.name:
        if theta is not None:
            raise InputError(f"theta belongs to the negative binomial family, not to {name}.")
        return FAMILIES[name]()
    if theta is None:
        raise InputError("The negative binomial family needs theta (variance mu + mu^2 / theta).")
    value = numbers(theta, "theta")
    require(value > 0, value, "theta must be positive")
    return NegativeBinomial(value if value.ndim else float(value))
