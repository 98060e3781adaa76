"""Shortcuts that hold only for the Poisson, binomial and negative binomial families."""

from abc import abstractmethod

import numpy as np
from scipy import special

from residlab.stats.arrays import Array, Values, pick
from residlab.stats.distributions.discrete import running_sums
from residlab.stats.distributions.families.base import UNDERFLOW, Family


class QuadraticFamily(Family):
    """An exponential family whose variance is mean + c mean^2, for a constant c.

    Its probabilities obey Panjer's recursion, and its expected information is known.
    """

    is_quadratic = True

    @abstractmethod
    def quadratic_term(self, trials: Values = 1) -> Values:
        """The c in variance = mean + c mean^2."""

    @abstractmethod
    def mean_with_cdf(self, q: Values, y: Values, trials: Values = 1) -> Array:
        """The mean at which P(Y <= y) is `q`."""

    def log_zero(self, mean: Values, trials: Values = 1) -> Array:
        c = self.quadratic_term(trials)
        with np.errstate(divide="ignore"):
            return np.asarray(-np.log1p(c * mean) / c if np.any(c) else -mean)

    def cdf_step(
        self, y: Array, mean: Array, trials: Values = 1, rough: bool = False
    ) -> tuple[Array, Array]:
        """By the recursion, for counts below 256. `rough` allows errors of 0.001."""
        c, zero = self.quadratic_term(trials), self.zero_probability(mean, trials)
        large = (y > 255) | (y < 0) | (zero < UNDERFLOW)
        smooth = np.zeros(y.shape, bool)
        if rough and y.max() >= 40:
            smooth = (y >= 40) & (self.variance(mean, trials) >= 25)
        rate = mean / np.maximum(1 + c * mean, 1e-17)
        small, zero, rate = (
            np.broadcast_to(part, y.shape).ravel()
            for part in (np.where(large | smooth, 0, y), zero, rate)
        )
        c = np.broadcast_to(c, y.shape).ravel() if np.ndim(c) else c
        sums = running_sums(small, zero, rate, c)
        below, at = (part.reshape(y.shape) for part in sums)
        # The recursion has passed over large counts, which get an exact or an approximate cdf.
        for cdf, chosen in ((Family.cdf, large & ~smooth), (type(self)._rough_cdf, smooth)):
            if chosen.any():
                index = ... if chosen.all() else chosen  # which spares copying
                family = self.select(y.shape, index)
                counts, means, sizes = (pick(part, y.shape, index) for part in (y, mean, trials))
                below[index] = cdf(family, counts - 1, means, sizes)
                at[index] = family.pmf(counts, means, sizes)
        return np.minimum(below, 1), np.minimum(below + at, 1)

    def _rough_cdf(self, y: Array, mean: Array, trials: Array) -> Array:
        """Barndorff-Nielsen's saddlepoint approximation r*, whose cost does not grow with y."""
        edge, c = y + 0.5, self.quadratic_term(trials)
        root = np.sign(edge - mean) * np.sqrt(self.deviance(edge, mean, trials))
        tilt = edge / mean * (1 + c * mean) / (1 + c * edge)
        variance = self.variance(edge, trials)
        with np.errstate(divide="ignore", invalid="ignore"):
            shift = np.log((tilt - 1) * np.sqrt(variance / tilt) / root) / root
        at_the_mean = (1 + 2 * c * edge) / (6 * np.sqrt(variance))
        return np.asarray(special.ndtr(root + np.where(np.abs(root) > 1e-3, shift, at_the_mean)))
