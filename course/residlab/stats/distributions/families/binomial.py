"""The families for successes among trials: the binomial and the beta-binomial."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from residlab.stats.arrays import Array, Values
from residlab.stats.distributions.discrete import half_deviance
from residlab.stats.distributions.families.base import ExtraParameter, Family
from residlab.stats.distributions.families.likelihood import Likelihood
from residlab.stats.distributions.families.quadratic import QuadraticFamily
from residlab.stats.distributions.links import Link
from residlab.stats.distributions.rising import by_count, log_rising, rising_slope, rising_slopes


@dataclass(frozen=True)
class Binomial(QuadraticFamily):
    """Successes among independent trials. The mean is the trials times the probability.

    Examples
    --------
    >>> rl.stats.Binomial().variance(10, trials=100).item()
    9.0
    """

    name = "binomial"
    links = ("logit", "probit", "cloglog")
    has_trials = True

    def variance(self, mean: Values, trials: Values = 1) -> Array:
        return np.asarray(mean * (trials - mean) / trials)

    def quadratic_term(self, trials: Values = 1) -> Values:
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
        outcomes = special.xlogy(y, mean / trials) + special.xlog1py(trials - y, -mean / trials)
        return _log_ways(y, trials) + outcomes

    def _cdf(self, y: Values, mean: Values, trials: Values) -> Any:
        return special.betainc(trials - y, y + 1, (trials - mean) / trials)

    def _sf(self, y: Values, mean: Values, trials: Values) -> Any:
        return special.betainc(y + 1, trials - y, mean / trials)

    def likelihood(
        self, y: Array, trials: Array, eta: Array, link: Link, expected: bool = False
    ) -> Likelihood:
        if link.name == "logit":
            return _LogitLikelihood(y, trials, eta)
        return _BinomialLikelihood(y, trials, eta, link, expected)


def _log_ways(y: Values, trials: Values) -> Any:
    return special.gammaln(trials + 1) - special.gammaln(y + 1) - special.gammaln(trials - y + 1)


class _BinomialLikelihood(Likelihood):
    """y log p + (trials - y) log q, under any link."""

    is_concave = True

    def __init__(self, y: Array, trials: Array, eta: Array, link: Link, expected: bool) -> None:
        self.y, self.failures, self.expected = y, trials - y, expected
        self.chances = chances = link.chances(eta)
        (p1, q1), (p2, q2) = chances.first(), chances.second()
        self.score = y * p1 + self.failures * q1
        self.curvature = np.abs(y * p2 + self.failures * q2)
        self.weight = trials * chances.up * chances.down if expected else self.curvature

    def rows(self) -> Array:
        return np.asarray(self.y * self.chances.log_p + self.failures * self.chances.log_q)

    def weight_slope(self) -> Array:
        chances = self.chances
        if self.expected:
            return np.asarray(self.weight * (2 * chances.bend - chances.up + chances.down))
        p3, q3 = chances.third()
        return np.asarray(-self.y * p3 - self.failures * q3)


class _LogitLikelihood(Likelihood):
    """The same, more quickly, under the link for which the two informations are equal."""

    is_concave = True

    def __init__(self, y: Array, trials: Array, eta: Array) -> None:
        self.y, self.trials, self.eta = y, trials, eta
        self.q = 1 / (1 + np.exp(np.minimum(eta, 700)))
        mean = trials * (1 - self.q)
        self.score = y - mean
        self.weight = self.curvature = mean * self.q

    def rows(self) -> Array:
        return np.asarray(self.y * self.eta + self.trials * special.log_expit(-self.eta))

    def totals(self) -> tuple[Array, list[Array]]:
        beyond = np.maximum(self.eta - 700, 0) if self.eta.max() > 700 else 0
        return np.vecdot(self.y, self.eta) + (np.log(self.q) - beyond) @ self.trials, []

    def weight_slope(self) -> Array:
        return np.asarray(self.weight * (2 * self.q - 1))


@dataclass(frozen=True)
class BetaBinomial(Family):
    """Successes among trials that share a probability, which varies from row to row.

    Parameters
    ----------
    theta : float
        The probability is beta, with shapes p theta and (1 - p) theta. Two trials of one row
        have the correlation 1 / (1 + theta).

    Examples
    --------
    >>> rl.stats.BetaBinomial(theta=2).pmf([0, 1, 2, 3], 1.5, trials=3).round(3)
    array([0.25, 0.25, 0.25, 0.25])
    """

    theta: Values
    name = "beta_binomial"
    links = Binomial.links
    extras = (ExtraParameter("theta", -1, "correlation between trials = 1 / (1 + theta)"),)
    has_trials = True
    limit = Binomial

    def variance(self, mean: Values, trials: Values = 1) -> Array:
        return np.asarray(
            Binomial().variance(mean, trials) * (self.theta + trials) / (self.theta + 1)
        )

    def _shapes(self, mean: Values, trials: Values) -> tuple[Values, Values]:
        return self.theta * mean / trials, self.theta * (trials - mean) / trials

    def _log_pmf(self, y: Values, mean: Values, trials: Values) -> Any:
        a, b = self._shapes(mean, trials)
        spread = log_rising(y, a) + log_rising(trials - y, b) - log_rising(trials, self.theta)
        return Binomial().log_pmf(y, mean, trials) + spread

    def _consecutive_pmf(self, y: Array, mean: Array, trials: Array) -> Array:
        (a, b), k = self._shapes(mean, trials), y[:-1]
        with np.errstate(all="ignore"):
            ratios = np.log((trials - k) * (k + a) / ((k + 1) * (trials - k - 1 + b)))
            logs = np.vstack([self.log_pmf(y[0], mean, trials), ratios]).cumsum(axis=0)
            return np.asarray(np.exp(logs))

    def cdf_step(
        self, y: Array, mean: Array, trials: Values = 1, rough: bool = False
    ) -> tuple[Array, Array]:
        """`rough` takes counts far from both ends from the beta with the same two moments."""
        if not rough or y.max() < 100:
            return super().cdf_step(y, mean, trials)
        is_low, is_high = y < 100, (y >= 100) & (trials - y < 100)
        centre = (mean + 0.5) / (trials + 1)
        variance = (self.variance(mean, trials) + 1 / 12) / (trials + 1) ** 2
        size = centre * (1 - centre) / variance - 1
        below = special.betainc(centre * size, (1 - centre) * size, y / (trials + 1))
        below = np.where(is_low, self._sum(0, is_low * y - 1, mean, trials), below)
        below = np.where(is_high, 1 - self._sum(y, is_high * trials, mean, trials), below)
        return below, np.minimum(below + self.pmf(y, mean, trials), 1)

    def sample(self, rng: np.random.Generator, mean: Values, trials: Values = 1) -> Array:
        chance = rng.beta(*self._shapes(mean, trials))
        return Binomial().sample(rng, trials * chance, trials)

    def likelihood(
        self, y: Array, trials: Array, eta: Array, link: Link, expected: bool = False
    ) -> Likelihood:
        return _BetaBinomialLikelihood(y, trials, eta, link, self.theta)


class _BetaBinomialLikelihood(Likelihood):
    """R(y, p theta) + R(trials - y, q theta) - R(trials, theta), with R as in `rising_slopes`.

    The successes and the failures are alike, so arrays hold both, along a first axis.
    """

    def __init__(self, y: Array, trials: Array, eta: Array, link: Link, theta: Values) -> None:
        self.trials, self.theta, self.chances = trials, theta, link.chances(eta)
        self.counts = np.array(np.broadcast_arrays(y, trials - y, eta)[:2])
        self.logs = np.array([self.chances.log_p, self.chances.log_q])
        self.shapes = np.exp(np.maximum(self.logs, -300)) * theta
        self.r1, self.r2, self.r3 = rising_slopes(self.counts, self.shapes)
        self.d1, self.d2 = np.array(self.chances.first()), np.array(self.chances.second())
        self.score = (self.r1 * self.d1).sum(axis=0)
        self.weight = self.curvature = -(self.r2 * self.d1**2 + self.r1 * self.d2).sum(axis=0)

    def rows(self) -> Array:
        both = self.counts * self.logs + log_rising(self.counts, self.shapes)
        return np.asarray(both.sum(axis=0) - by_count(log_rising, self.trials, self.theta))

    def weight_slope(self) -> Array:
        d1, d2, d3 = self.d1, self.d2, np.array(self.chances.third())
        return np.asarray(-(d1 * (self.r3 * d1**2 + 3 * self.r2 * d2) + self.r1 * d3).sum(axis=0))

    def extra_scores(self) -> list[Array]:
        return [self.r1.sum(axis=0) - by_count(rising_slope, self.trials, self.theta)]

    def extra_slopes(self) -> list[tuple[Values, Values]]:
        bent = self.r3 * self.d1**2 + self.r2 * self.d2
        return [((self.r2 * self.d1).sum(axis=0), -bent.sum(axis=0))]
