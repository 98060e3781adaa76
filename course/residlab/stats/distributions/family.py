"""What follows from a family's definition: safe tails, exact quantiles and quick cdfs."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
from scipy import special

from residlab.stats.arrays import Array, Values
from residlab.stats.distributions.discrete import first_count, log_tail, running_sums

UNDERFLOW = 1e-280


class Family(ABC):
    """A family gives its variance, deviance, probabilities and sampler; the rest follows."""

    name: ClassVar[str]
    links: ClassVar[tuple[str, ...]]

    @abstractmethod
    def variance(self, mean: Values, trials: Values = 1) -> Array: ...

    @abstractmethod
    def variance_bend(self, trials: Values = 1) -> Values:
        """The c in variance = mean + c mean^2."""

    @abstractmethod
    def mean_with_cdf(self, q: Values, y: Values, trials: Values = 1) -> Array:
        """The mean at which P(Y <= y) is `q`."""

    @abstractmethod
    def deviance(self, y: Values, mean: Values, trials: Values = 1) -> Array:
        """Twice the log-likelihood lost by predicting `mean` instead of `y`."""

    @abstractmethod
    def sample(self, rng: np.random.Generator, mean: Values, trials: Values = 1) -> Array: ...

    @abstractmethod
    def _log_pmf(self, y: Values, mean: Values, trials: Values) -> Any: ...

    @abstractmethod
    def _cdf(self, y: Values, mean: Values, trials: Values) -> Any: ...

    @abstractmethod
    def _sf(self, y: Values, mean: Values, trials: Values) -> Any: ...

    def largest(self, trials: Values = 1) -> Values:
        """The largest possible count."""
        return np.inf

    def select(self, shape: tuple[int, ...], index: Any) -> "Family":
        """The family of the entries `index` in an array of `shape`, should its parameters vary."""
        return self

    def log_pmf(self, y: Values, mean: Values, trials: Values = 1) -> Array:
        with np.errstate(invalid="ignore"):
            value = self._log_pmf(y, mean, trials)
        return np.where(np.less(y, 0) | np.greater(y, self.largest(trials)), -np.inf, value)

    def pmf(self, y: Values, mean: Values, trials: Values = 1) -> Array:
        return np.asarray(np.exp(self.log_pmf(y, mean, trials)))

    def cdf(self, y: Values, mean: Values, trials: Values = 1) -> Array:
        """P(Y <= y)."""
        inside = np.where(np.less(y, 0), 0.0, self._cdf(y, mean, trials))
        return np.where(np.less(y, self.largest(trials)), inside, 1.0)

    def sf(self, y: Values, mean: Values, trials: Values = 1) -> Array:
        """P(Y > y), accurate where the cdf rounds to 1."""
        inside = np.where(np.less(y, 0), 1.0, self._sf(y, mean, trials))
        return np.where(np.less(y, self.largest(trials)), inside, 0.0)

    def zero_probability(self, mean: Array, trials: Values = 1) -> Array:
        bend = self.variance_bend(trials)
        with np.errstate(divide="ignore"):
            return np.asarray(np.exp(-np.log1p(bend * mean) / bend if np.any(bend) else -mean))

    def cdf_step(
        self, y: Array, mean: Array, trials: Values = 1, rough: bool = False
    ) -> tuple[Array, Array]:
        """P(Y < y) and P(Y <= y), for whole counts from 0 up. ``rough`` allows errors of 0.001."""
        bend, zero = self.variance_bend(trials), self.zero_probability(mean, trials)
        large = (y > 255) | (y < 0) | (zero < UNDERFLOW)
        smooth = np.zeros(y.shape, bool)
        if rough and y.max() >= 40:
            smooth = (y >= 40) & (self.variance(mean, trials) >= 25)
        rate = mean / np.maximum(1 + bend * mean, 1e-17)
        small, zero, rate = (
            np.broadcast_to(part, y.shape).ravel()
            for part in (np.where(large | smooth, 0, y), zero, rate)
        )
        bend = np.broadcast_to(bend, y.shape).ravel() if np.ndim(bend) else bend
        sums = running_sums(small, zero, rate, bend)
        below, at = (part.reshape(y.shape) for part in sums)
        for cdf, chosen in ((Family.cdf, large & ~smooth), (type(self)._rough_cdf, smooth)):
            if chosen.any():
                index = ... if chosen.all() else chosen  # which spares copying
                family = self.select(y.shape, index)
                counts, means, sizes = (pick(part, y.shape, index) for part in (y, mean, trials))
                below[index] = cdf(family, counts - 1, means, sizes)
                at[index] = family.pmf(counts, means, sizes)
        return np.minimum(below, 1), np.minimum(below + at, 1)

    def _rough_cdf(self, y: Array, mean: Array, trials: Array) -> Array:
        """The saddlepoint approximation r*, whose cost does not grow with y."""
        edge, bend = y + 0.5, self.variance_bend(trials)
        root = np.sign(edge - mean) * np.sqrt(self.deviance(edge, mean, trials))
        tilt = edge / mean * (1 + bend * mean) / (1 + bend * edge)
        variance = self.variance(edge, trials)
        with np.errstate(divide="ignore", invalid="ignore"):
            shift = np.log((tilt - 1) * np.sqrt(variance / tilt) / root) / root
        at_the_mean = (1 + 2 * bend * edge) / (6 * np.sqrt(variance))
        return np.asarray(special.ndtr(root + np.where(np.abs(root) > 1e-3, shift, at_the_mean)))

    def log_cdf(self, y: Values, mean: Values, trials: Values = 1) -> Array:
        return self._log_tail(self.cdf(y, mean, trials), y, -1, mean, trials)

    def log_sf(self, y: Values, mean: Values, trials: Values = 1) -> Array:
        return self._log_tail(self.sf(y, mean, trials), np.add(y, 1), 1, mean, trials)

    def _log_tail(
        self, tail: Array, first: Values, step: int, mean: Values, trials: Values
    ) -> Array:
        result = np.asarray(np.log(np.maximum(tail, UNDERFLOW)))
        far = tail < UNDERFLOW
        if far.any():
            family = self.select(far.shape, far)
            starts, means, sizes = (pick(part, far.shape, far) for part in (first, mean, trials))
            result[far] = log_tail(lambda count: family.log_pmf(count, means, sizes), starts, step)
        return result

    def quantile(self, q: Values, mean: Values, trials: Values = 1) -> Array:
        """The smallest count whose cdf is at least `q`."""
        spread = np.sqrt(self.variance(mean, trials))
        normal = np.rint(mean + np.clip(special.ndtri(q), -8, 8) * spread)
        guess = np.asarray(np.clip(normal, 0, self.largest(trials)))
        family = self.select(guess.shape, np.ones(guess.shape, bool))
        levels, means, sizes = (np.broadcast_to(a, guess.shape).ravel() for a in (q, mean, trials))

        def reaches(count: Array, rows: Array) -> Array:
            cdf = family.select(means.shape, rows).cdf(count, means[rows], sizes[rows])
            return np.asarray(~(cdf < levels[rows]))

        found = first_count(reaches, guess.ravel()).reshape(guess.shape)
        return np.where(np.less(q, 1), found, self.largest(trials))


def pick(values: Values, shape: tuple[int, ...], index: Any) -> Array:
    """The entries `index` of `values`, broadcast to `shape`."""
    return np.asarray(np.broadcast_to(values, shape)[index])
