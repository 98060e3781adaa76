"""The two negative binomial families, whose variances are quadratic and linear in the mean."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from residlab.stats.arrays import Array, Values
from residlab.stats.distributions.discrete import half_deviance
from residlab.stats.distributions.families.base import ExtraParameter, Family
from residlab.stats.distributions.families.likelihood import Likelihood
from residlab.stats.distributions.families.poisson import Poisson
from residlab.stats.distributions.families.quadratic import QuadraticFamily
from residlab.stats.distributions.links import Link
from residlab.stats.distributions.rising import (
    by_count,
    log_rising,
    rising_slope,
    rising_slopes,
    tally,
)


@dataclass(frozen=True)
class NegativeBinomial(QuadraticFamily):
    """Poisson counts whose means vary from row to row. R calls it nbinom2.

    Parameters
    ----------
    theta : float
        The variance is mean + mean^2 / theta.

    Examples
    --------
    >>> rl.stats.NegativeBinomial(theta=2).variance(4).item()
    12.0
    """

    theta: Values
    name = "negative_binomial"
    links = ("log",)
    extras = (ExtraParameter("theta", -1, "variance = mean + mean² / theta"),)
    limit = Poisson

    def variance(self, mean: Values, trials: Values = 1) -> Array:
        return np.asarray(mean + mean * mean / self.theta)

    def quadratic_term(self, trials: Values = 1) -> Values:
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

    def likelihood(
        self, y: Array, trials: Array, eta: Array, link: Link, expected: bool = False
    ) -> Likelihood:
        return _NegativeBinomialLikelihood(y, eta, self.theta, expected)


class _NegativeBinomialLikelihood(Likelihood):
    """log_rising(y, theta) + y eta - (y + theta) log(1 + mean / theta)."""

    is_concave = True

    def __init__(self, y: Array, eta: Array, theta: Values, expected: bool) -> None:
        self.y, self.eta, self.theta, self.expected = y, eta, theta, expected
        self.mean = np.exp(eta)
        self.damping = theta / (theta + self.mean)
        self.score = (y - self.mean) * self.damping
        self.information = self.mean * self.damping
        self.curvature = self.information * (1 + self.score / theta)
        self.weight = self.information if expected else self.curvature

    def _log_growth(self) -> Array:
        return np.asarray(np.log1p(self.mean / self.theta))

    def rows(self) -> Array:
        rising = by_count(log_rising, self.y, self.theta)
        return np.asarray(rising + self.y * self.eta - (self.y + self.theta) * self._log_growth())

    def extra_scores(self) -> list[Array]:
        rising = by_count(rising_slope, self.y, self.theta)
        return [rising - self.score - self.theta * self._log_growth()]

    def totals(self) -> tuple[Array, list[Array]]:
        (counts, times), growth = tally(self.y), self._log_growth()
        lost = np.ravel(self.theta) * growth.sum(axis=1)
        value = np.vecdot(times, log_rising(counts, self.theta)) - lost
        value += np.vecdot(self.y, self.eta) - np.vecdot(self.y, growth)
        slope = np.vecdot(times, rising_slope(counts, self.theta)) - self.score.sum(axis=1) - lost
        return value, [slope[:, None] / self.y.shape[1]]

    def weight_slope(self) -> Array:
        return np.asarray(self.weight * (self.damping if self.expected else 2 * self.damping - 1))

    def extra_slopes(self) -> list[tuple[Values, Values]]:
        rest = self.information / self.theta  # 1 - damping
        if self.expected:
            return [(self.score * rest, self.weight * rest)]
        return [(self.score * rest, self.information * self.damping - self.weight_slope())]


@dataclass(frozen=True)
class NegativeBinomial1(Family):
    """The negative binomial whose variance is in proportion to its mean. R calls it nbinom1.

    Parameters
    ----------
    phi : float
        The variance is mean (1 + phi).

    Examples
    --------
    >>> rl.stats.NegativeBinomial1(phi=2).variance(4).item()
    12
    """

    phi: Values
    name = "negative_binomial_1"
    links = ("log",)
    extras = (ExtraParameter("phi", 1, "variance = mean × (1 + phi)"),)
    limit = Poisson

    def _as_nbinom2(self, mean: Values) -> NegativeBinomial:
        return NegativeBinomial(mean / self.phi)

    def variance(self, mean: Values, trials: Values = 1) -> Array:
        return np.asarray(mean * (1 + self.phi))

    def _log_pmf(self, y: Values, mean: Values, trials: Values) -> Any:
        shape = mean / self.phi
        poisson = special.xlogy(y, mean) - special.gammaln(y + 1)
        return poisson + log_rising(y, shape) - (y + shape) * np.log1p(self.phi)

    def log_zero(self, mean: Values, trials: Values = 1) -> Array:
        return np.asarray(-mean * np.log1p(self.phi) / self.phi)

    def _cdf(self, y: Values, mean: Values, trials: Values) -> Any:
        return self._as_nbinom2(mean).cdf(y, mean)

    def _sf(self, y: Values, mean: Values, trials: Values) -> Any:
        return self._as_nbinom2(mean).sf(y, mean)

    def cdf_step(
        self, y: Array, mean: Array, trials: Values = 1, rough: bool = False
    ) -> tuple[Array, Array]:
        return self._as_nbinom2(mean).cdf_step(y, mean, trials, rough)

    def sample(self, rng: np.random.Generator, mean: Values, trials: Values = 1) -> Array:
        return self._as_nbinom2(mean).sample(rng, mean)

    def likelihood(
        self, y: Array, trials: Array, eta: Array, link: Link, expected: bool = False
    ) -> Likelihood:
        return _NegativeBinomial1Likelihood(y, eta, self.phi)


class _NegativeBinomial1Likelihood(Likelihood):
    """R(y, a) + y log phi - (y + a) log(1 + phi), with a = mean / phi and R of `rising_slopes`."""

    def __init__(self, y: Array, eta: Array, phi: Values) -> None:
        self.y, self.eta, self.phi, self.mean = y, eta, phi, np.exp(eta)
        self.shape = self.mean / phi + 1e-150
        self.lost = self.shape * np.log1p(phi)
        first, second, self.third = rising_slopes(y, self.shape)
        self.score = first - self.lost
        self.weight = self.curvature = self.lost - second

    def rows(self) -> Array:
        rising = log_rising(self.y, self.shape)
        return np.asarray(rising + self.y * (self.eta - np.log1p(self.phi)) - self.lost)

    def weight_slope(self) -> Array:
        return np.asarray(self.lost - self.third)

    def extra_scores(self) -> list[Array]:
        return [(self.y - self.mean) / (1 + self.phi) - self.score]

    def extra_slopes(self) -> list[tuple[Values, Values]]:
        scaled = self.mean / (1 + self.phi)
        return [(self.curvature - scaled, scaled - self.weight_slope())]
