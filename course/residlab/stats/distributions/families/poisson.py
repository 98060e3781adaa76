"""The Poisson family."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from residlab.stats.arrays import Array, Values
from residlab.stats.distributions.discrete import half_deviance
from residlab.stats.distributions.families.likelihood import Likelihood
from residlab.stats.distributions.families.quadratic import QuadraticFamily
from residlab.stats.distributions.links import Link


@dataclass(frozen=True)
class Poisson(QuadraticFamily):
    """Counts whose variance is their mean.

    Examples
    --------
    >>> rl.stats.Poisson().pmf([0, 1], 2.0).round(3)
    array([0.135, 0.271])
    """

    name = "poisson"
    links = ("log",)

    def variance(self, mean: Values, trials: Values = 1) -> Array:
        return np.asarray(mean, dtype=float)

    def quadratic_term(self, trials: Values = 1) -> Values:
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

    def likelihood(
        self, y: Array, trials: Array, eta: Array, link: Link, expected: bool = False
    ) -> Likelihood:
        return _PoissonLikelihood(y, eta)


class _PoissonLikelihood(Likelihood):
    is_concave = True

    def __init__(self, y: Array, eta: Array) -> None:
        self.y, self.eta, self.mean = y, eta, np.exp(eta)
        self.score = y - self.mean
        self.weight = self.curvature = self.mean

    def rows(self) -> Array:
        return np.asarray(self.y * self.eta - self.mean)

    def totals(self) -> tuple[Array, list[Array]]:
        return np.vecdot(self.y, self.eta) - self.mean.sum(axis=1), []

    def weight_slope(self) -> Array:
        return self.weight
