"""Any family with its zeros removed, or with more of them. A hurdle model does both, in turn.

Their `mean` argument is the mean of the count part. `response_mean` gives that of the response.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special

from residlab.stats.arrays import Array, Values, pick
from residlab.stats.distributions.families.base import Family
from residlab.stats.distributions.families.likelihood import Likelihood
from residlab.stats.distributions.links import Link


@dataclass(frozen=True)
class _Modified(Family):
    count: Family

    def __post_init__(self) -> None:
        for name in ("name", "links", "extras", "has_trials"):
            object.__setattr__(self, name, getattr(self.count, name))

    @property
    def parameters(self) -> dict[str, Any]:
        return self.count.parameters

    @property
    def plain(self) -> Family:
        return self.count.plain

    def select(self, shape: tuple[int, ...], index: Any) -> Self:
        return replace(self, count=self.count.select(shape, index))


@dataclass(frozen=True)
class Truncated(_Modified):
    """The family `count`, given that the count is not zero."""

    smallest = 1

    def _positive(self, mean: Values, trials: Values) -> Array:
        return np.asarray(np.maximum(-np.expm1(self.count.log_zero(mean, trials)), 1e-300))

    def response_mean(self, mean: Array, trials: Values = 1) -> Array:
        moved = self.count.response_mean(mean, trials) / self._positive(mean, trials)
        return np.asarray(np.clip(moved, 1, self.largest(trials)))

    def variance(self, mean: Values, trials: Values = 1) -> Array:
        within = self.count.variance(mean, trials) / self._positive(mean, trials)
        moved = self.response_mean(np.asarray(mean), trials)
        lost = moved**2 * self.count.zero_probability(mean, trials)
        return np.asarray(np.maximum(within - lost, 1e-12))

    def _log_pmf(self, y: Values, mean: Values, trials: Values) -> Any:
        return self.count.log_pmf(y, mean, trials) - np.log(self._positive(mean, trials))

    def log_zero(self, mean: Values, trials: Values = 1) -> Array:
        return np.full(np.shape(mean), -np.inf)

    def _cdf(self, y: Values, mean: Values, trials: Values) -> Any:
        zero = self.count.zero_probability(mean, trials)
        direct = (self.count.cdf(y, mean, trials) - zero) / self._positive(mean, trials)
        return np.clip(np.where(zero > 0.5, 1 - self._sf(y, mean, trials), direct), 0, 1)

    def _sf(self, y: Values, mean: Values, trials: Values) -> Any:
        return np.minimum(self.count.sf(y, mean, trials) / self._positive(mean, trials), 1)

    def cdf_step(
        self, y: Array, mean: Array, trials: Values = 1, rough: bool = False
    ) -> tuple[Array, Array]:
        positive = self._positive(mean, trials)
        steps = self.count.cdf_step(y, mean, trials, rough)
        below, upto = (np.asarray(np.clip(1 - (1 - step) / positive, 0, 1)) for step in steps)
        # Where nearly every count is zero, that subtraction leaves no digits.
        if (rare := np.broadcast_to(positive < 1e-5, y.shape)).any():
            family, parts = self._entries(rare, y, mean, trials)
            below[rare], upto[rare] = Family.cdf_step(family, parts[0], parts[1], parts[2])
        return below * (y > 1), upto * (y > 0)

    def sample(self, rng: np.random.Generator, mean: Values, trials: Values = 1) -> Array:
        y = self.count.sample(rng, mean, trials)
        family, (means, sizes) = self._entries(y == 0, mean, trials)
        chance, again = rng.random(means.size), np.ones(means.size)
        # The zeros are drawn again by inversion, which most of them finish at 1.
        more = chance > family.pmf(1, means, sizes)
        again[more] = family.select(more.shape, more).quantile(
            chance[more], means[more], sizes[more]
        )
        y[y == 0] = again
        return y

    def likelihood(
        self, y: Array, trials: Array, eta: Array, link: Link, expected: bool = False
    ) -> Likelihood:
        at_zero = self.count.likelihood(np.zeros((1, 1)), trials, eta, link)
        return _TruncatedLikelihood(y > 0, self.count.likelihood(y, trials, eta, link), at_zero)


@dataclass(frozen=True)
class ZeroInflated(_Modified):
    """A zero with the probability pi, whose logit is `log_odds`, or else a draw from `count`."""

    log_odds: Values

    @property
    def pi(self) -> Array:
        return np.asarray(special.expit(self.log_odds))

    @property
    def _rest(self) -> Array:
        return np.asarray(special.expit(-np.minimum(self.log_odds, 300)))

    def select(self, shape: tuple[int, ...], index: Any) -> Self:
        return replace(super().select(shape, index), log_odds=pick(self.log_odds, shape, index))

    def response_mean(self, mean: Array, trials: Values = 1) -> Array:
        return np.asarray(self._rest * self.count.response_mean(mean, trials))

    def variance(self, mean: Values, trials: Values = 1) -> Array:
        between = self.pi * self.count.response_mean(np.asarray(mean), trials) ** 2
        return np.asarray(self._rest * (self.count.variance(mean, trials) + between))

    def _log_pmf(self, y: Values, mean: Values, trials: Values) -> Any:
        structural = np.where(np.equal(y, 0), self.log_odds, -np.inf)
        either = np.logaddexp(structural, self.count.log_pmf(y, mean, trials))
        return either + special.log_expit(-self.log_odds)

    def zero_probability(self, mean: Values, trials: Values = 1) -> Array:
        return np.asarray(self.pi + self._rest * self.count.zero_probability(mean, trials))

    def _cdf(self, y: Values, mean: Values, trials: Values) -> Any:
        return np.minimum(self.pi + self._rest * self.count.cdf(y, mean, trials), 1)

    def _sf(self, y: Values, mean: Values, trials: Values) -> Any:
        return self._rest * self.count.sf(y, mean, trials)

    def cdf_step(
        self, y: Array, mean: Array, trials: Values = 1, rough: bool = False
    ) -> tuple[Array, Array]:
        pi, (below, upto) = self.pi, self.count.cdf_step(y, mean, trials, rough)
        return (pi + (1 - pi) * below) * (y > 0), (pi + (1 - pi) * upto) * (y >= 0)

    def sample(self, rng: np.random.Generator, mean: Values, trials: Values = 1) -> Array:
        mean, pi = np.broadcast_arrays(mean, self.pi)
        return np.asarray(self.count.sample(rng, mean, trials) * (rng.random(pi.shape) >= pi))

    def deviance(self, y: Values, mean: Values, trials: Values = 1) -> Array:
        """The best model for a zero has pi = 1, and for any other count pi = 0."""
        counted = self.count.deviance(np.maximum(y, 1), mean, trials) - 2 * np.log(self._rest)
        return np.asarray(np.where(y == 0, np.abs(2 * self.log_zero(mean, trials)), counted))

    def likelihood(
        self, y: Array, trials: Array, eta: Array, link: Link, expected: bool = False
    ) -> Likelihood:
        """The last of its extra scores and slopes are those in the log odds."""
        count = self.count.likelihood(y, trials, eta, link)
        return _InflatedLikelihood(y == 0, count, self.log_odds)


class _Composed(Likelihood):
    """G(l) for the log-likelihood l of `inner`, by the chain rule. g1 to g3 are G's derivatives."""

    def __init__(self, inner: Likelihood, g1: Array, g2: Array, g3: Array) -> None:
        self.inner, self.g1, self.g2, self.g3 = inner, g1, g2, g3
        self.score = g1 * inner.score
        self.weight = self.curvature = g1 * inner.curvature - g2 * inner.score**2

    def _slopes(self, dl: Values, ds: Values, dc: Values) -> tuple[Array, Array]:
        """How the score and curvature change when the inner l, score and curvature do."""
        s, c = self.inner.score, self.inner.curvature
        curvature = self.g1 * dc + self.g2 * (dl * c - 2 * s * ds) - self.g3 * dl * s * s
        return self.g1 * ds + self.g2 * dl * s, curvature

    def weight_slope(self) -> Array:
        return self._slopes(self.inner.score, -self.inner.curvature, self.inner.weight_slope())[1]

    def extra_scores(self) -> list[Array]:
        return [self.g1 * score for score in self.inner.extra_scores()]

    def extra_slopes(self) -> list[tuple[Values, Values]]:
        pairs = zip(self.inner.extra_scores(), self.inner.extra_slopes(), strict=True)
        return [self._slopes(score, *slopes) for score, slopes in pairs]


class _InflatedLikelihood(_Composed):
    """log(pi + (1 - pi) exp(l)) for a zero, and log(1 - pi) + l for any other count."""

    def __init__(self, is_zero: Array, count: Likelihood, log_odds: Values) -> None:
        self.is_zero, self.log_odds, self.counted = is_zero, log_odds, count.rows()
        # The chances that a row came from the count part or from the zero part, given its count.
        # Each keeps its own digits, which 1 minus the other would lose as the zero part vanishes.
        with np.errstate(divide="ignore", over="ignore"):
            odds = np.where(is_zero, np.exp(log_odds - self.counted), 0)
            share, self.extra_share = 1 / (1 + odds), 1 / (1 + 1 / odds)
        spread = share * self.extra_share
        super().__init__(count, share, spread, spread * (1 - 2 * share))

    def rows(self) -> Array:
        either = np.where(self.is_zero, _log_add(self.log_odds, self.counted), self.counted)
        return np.asarray(either - _log_add(self.log_odds, 0))

    def extra_scores(self) -> list[Array]:
        return [*super().extra_scores(), self.extra_share - 1 / (1 + np.exp(-self.log_odds))]

    def extra_slopes(self) -> list[tuple[Values, Values]]:
        return [*super().extra_slopes(), self._slopes(-1, 0, 0)]


def _log_add(a: Values, b: Values) -> Array:
    """np.logaddexp, three times as fast."""
    return np.asarray(np.maximum(a, b) + np.log1p(np.exp(-np.abs(a - b))))


class _Renormalisation(_Composed):
    """-log(1 - exp(l)), where l is the log of the probability of a zero."""

    def __init__(self, at_zero: Likelihood) -> None:
        self.positive = np.maximum(-np.expm1(at_zero.rows()), 1e-100)
        odds = 1 / self.positive - 1
        super().__init__(at_zero, odds, odds / self.positive, odds / self.positive * (1 + 2 * odds))

    def rows(self) -> Array:
        return np.asarray(-np.log(self.positive))


class _TruncatedLikelihood(Likelihood):
    """The count's log-likelihood, renormalised. A hurdle's zeros are impossible and add nothing."""

    def __init__(self, is_positive: Array, count: Likelihood, at_zero: Likelihood) -> None:
        self.is_positive, self.count, self.extra = is_positive, count, _Renormalisation(at_zero)
        self.score = self._add(count.score, self.extra.score)
        self.weight = self.curvature = self._add(count.curvature, self.extra.curvature)

    def _add(self, first: Values, second: Values) -> Array:
        return np.where(self.is_positive, first + second, 0)

    def rows(self) -> Array:
        return np.where(self.is_positive, self.count.rows() + self.extra.rows(), -np.inf)

    def weight_slope(self) -> Array:
        return self._add(self.count.weight_slope(), self.extra.weight_slope())

    def extra_scores(self) -> list[Array]:
        return list(map(self._add, self.count.extra_scores(), self.extra.extra_scores()))

    def extra_slopes(self) -> list[tuple[Values, Values]]:
        pairs = zip(self.count.extra_slopes(), self.extra.extra_slopes(), strict=True)
        return [(self._add(a[0], b[0]), self._add(a[1], b[1])) for a, b in pairs]
