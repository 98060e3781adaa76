"""The distribution of a count once its random effects are integrated out."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
from scipy import special

from residlab.stats.arrays import Array, Values, pick
from residlab.stats.distributions.discrete import first_count
from residlab.stats.distributions.families.base import Family
from residlab.stats.distributions.families.quadratic import QuadraticFamily
from residlab.stats.distributions.fitted import Fitted
from residlab.stats.distributions.links import Link

LogTail = Callable[[Fitted, Values], Array]

BLOCK = 4096  # rows integrated at once
REACH = 6.4  # standard deviations that the integrals cover
MOST_HALVINGS = 9  # of the step, for counts so large that their own spread is tiny
TAIL = 1e-5  # smaller probabilities are integrated in logs, on a grid that seeks them out


def _normal_rule(step: float, reach: float = REACH) -> tuple[Array, Array]:
    """The trapezoid rule for a standard normal, which converges exponentially as the step falls."""
    nodes = step * np.arange(-np.ceil(reach / step), np.ceil(reach / step) + 1)
    weights = np.exp(-(nodes**2) / 2)
    return nodes, weights / weights.sum()


STEP = 0.4
NODES, WEIGHTS = _normal_rule(STEP)


def _average(
    measure: Callable[[Array], Array], link: Link, eta: Array, sd: Array
) -> tuple[Array, Array]:
    """The mean and variance of `measure(rate)` over the random part of the linear predictor."""
    centre = measure(link.mean(eta))
    first, second = np.zeros_like(centre), np.zeros_like(centre)
    # The square of an exponential has its mass two standard deviations further out.
    reach = REACH + 2 * min(sd.max(), 15) * (link.name == "log")
    for node, weight in zip(*_normal_rule(0.5 / np.clip(sd.max(), 1, 50), reach), strict=True):
        change = measure(link.mean(eta + sd * node)) - centre
        first += weight * change
        second += weight * change**2
    return centre + first, np.maximum(second - first**2, 0)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Marginal(Fitted):
    """Each row's linear predictor is normal about `eta`, with standard deviation `sd`."""

    link: Link
    eta: Array
    sd: Array
    mean_variance: Array  # of the conditional mean, between clusters

    @staticmethod
    def integrate(
        y: Array, trials: Array, family: Family, link: Link, eta: Array, sd: Array
    ) -> "Marginal":
        if link.name == "log":
            mean = np.exp(eta + sd**2 / 2)
            spread = mean**2 * np.expm1(sd**2)
        else:
            rate, spread = _average(lambda rate: rate, link, eta, sd)
            mean, spread = trials * link.bound(rate), trials**2 * spread
        count_mean = None
        if family.response_mean(mean, trials) is not mean:
            count_mean = mean
            mean, spread = _average(
                lambda r: family.response_mean(trials * r, trials), link, eta, sd
            )
        parts: dict[str, Any] = {"link": link, "eta": eta, "sd": sd, "mean_variance": spread}
        return Marginal(y, mean, trials, family, "marginal", True, count_mean, **parts)

    @property
    def mean_fixes_distribution(self) -> bool:
        return False

    @property
    def _quadratic(self) -> QuadraticFamily | None:
        return cast(QuadraticFamily, self.family) if self.family.is_quadratic else None

    @cached_property
    def variance(self) -> Array:
        family, trials = self.family, self.trials
        if self._quadratic:  # the average of a quadratic needs only two moments
            c = self._quadratic.quadratic_term(trials)
            within = family.variance(self.mean, trials) + c * self.mean_variance
        else:
            within = _average(
                lambda rate: family.variance(trials * rate, trials), self.link, self.eta, self.sd
            )[0]
        return np.asarray(within + self.mean_variance)

    def select(self, index: Any) -> Self:
        shape = self.y.shape
        eta, sd, spread = (pick(a, shape, index) for a in (self.eta, self.sd, self.mean_variance))
        return replace(super().select(index), eta=eta, sd=sd, mean_variance=spread)

    def _in_blocks(self, y: Values, method: Callable[[Self], Array], size: int = BLOCK) -> Array:
        whole = self.at(y)
        flat = whole.select(np.ones(whole.y.shape, bool))
        starts = range(0, max(flat.y.size, 1), size)
        parts = [method(flat.select(slice(start, start + size))) for start in starts]
        return np.concatenate(parts, axis=-1).reshape((*parts[0].shape[:-1], *whole.y.shape))

    def pmf(self, y: Values) -> Array:
        lower, upper = self.at(y).quantile_limits()
        return np.asarray(np.maximum(upper - lower, 0))

    def cdf(self, y: Values) -> Array:
        if self._quadratic:
            return self._in_blocks(y, Marginal._bulk_cdf)
        return self.at(y).quantile_limits()[1]

    def quantile_limits(self) -> tuple[Array, Array]:
        if self._quadratic:
            return self.cdf(self.y - 1), self.cdf(self.y)
        lower, upper = self._in_blocks(self.y, Marginal._summed_limits)
        return lower, upper

    def log_cdf(self, y: Values) -> Array:
        return self._log_tail(y, self.cdf(y), Fitted.log_cdf)

    def log_sf(self, y: Values) -> Array:
        return self._log_tail(y, 1 - self.cdf(y), Fitted.log_sf)

    def quantile(self, q: Values) -> Array:
        centre = self.link.mean(
            self.eta + self.sd * special.ndtri(np.clip(q, 1e-9, 1 - 1e-9)), self.trials
        )
        whole = self.at(np.rint(np.minimum(centre, 1e15)))
        flat = whole.select(np.ones(whole.y.shape, bool))
        levels = np.broadcast_to(np.minimum(q, 1 - 1e-12), whole.y.shape).ravel()
        found = first_count(lambda y, rows: ~(flat.select(rows).cdf(y) < levels[rows]), flat.y)
        return np.where(
            np.less(q, 1), found.reshape(whole.y.shape), self.family.largest(self.trials)
        )

    def _given(self, z: Array) -> Fitted:
        """The conditional distributions with the random part at z standard deviations."""
        mean = self.link.mean(self.eta + self.sd * z, self.trials)
        return Fitted(self.y, mean, self.trials, self.family)

    def _summed_limits(self) -> Array:
        """P(Y < y) and P(Y <= y) for any family, on a grid as fine as each row needs.

        As Z rises, P(Y <= y | Z) falls from 1 over about one standard deviation of the count.
        """
        top = self.family.largest(self.trials)
        near = np.clip(self.y, 0.5, np.subtract(top, 0.5))
        count_sd = np.sqrt(self.family.plain.variance(near, self.trials))
        eta = self.link.forward(near / self.trials)
        slope = (self.link.mean(eta + 0.01, self.trials) - near) / 0.01
        needed = self.sd / np.minimum(count_sd / slope, 0.7) * 0.7
        halvings = np.ceil(np.log2(np.clip(needed, 1, 2**MOST_HALVINGS)))
        limits = np.empty((2, self.y.size))
        for level in np.unique(halvings):
            nodes, weights = _normal_rule(0.5 / 2**level)
            rows, at_once = np.flatnonzero(halvings == level), BLOCK // 2 ** int(level)
            for some in np.array_split(rows, math.ceil(rows.size / at_once)):
                given = self.select(some)._given(nodes[:, None])
                limits[:, some] = weights @ np.array(given.at(given.y).quantile_limits())
        return np.minimum(limits, 1)

    def _bulk_cdf(self) -> Array:
        """P(Y <= y) is P(eta + sd Z < T), for a threshold T that depends on y.

        Integrating over whichever of Z and T is the narrower leaves a smooth integrand.
        """
        result = (self.y >= 0).astype(float)
        inside = (self.y >= 0) & (self.y < self.family.largest(self.trials))
        part = self.select(inside)
        thresholds = part._thresholds()
        middle = len(NODES) // 2
        # T's standard deviation, at its narrowest near the centre
        width = np.abs(np.diff(thresholds[middle - 4 : middle + 5], axis=0)).min(axis=0) / STEP
        with np.errstate(divide="ignore", invalid="ignore"):
            values = WEIGHTS @ special.ndtr((thresholds - part.eta) / part.sd)
        if (wide := ~(part.sd > 1.5 * width)).any():
            given = part.select(wide)._given(NODES[:, None])
            values[wide] = WEIGHTS @ given.cdf(given.y)
        result[inside] = np.minimum(values, 1)
        return result

    def _thresholds(self) -> Array:
        """T's quantiles at the nodes, computed once for each distinct distribution."""
        c = cast(QuadraticFamily, self.family).quadratic_term(self.trials)
        # A complex number holds the pair, which makes np.unique quick.
        _, first, place = np.unique(self.y + 1j * c, return_index=True, return_inverse=True)
        few = self.select(first)
        assert few._quadratic
        with np.errstate(divide="ignore", over="ignore"):
            means = few._quadratic.mean_with_cdf(special.ndtr(NODES)[:, None], few.y, few.trials)
            return self.link.forward(means / few.trials)[:, place]

    def _log_tail(self, y: Values, tail: Array, conditional: LogTail) -> Array:
        whole = self.at(y)
        with np.errstate(divide="ignore"):
            result = np.asarray(np.log(tail))
        possible = (whole.y >= self.family.smallest) & (whole.y < self.family.largest(self.trials))
        if (far := (tail < TAIL) & possible).any():
            part = whole.select(far)
            result[far] = part._in_blocks(part.y, lambda block: block._seek(conditional), 256)
        return result

    def _seek(self, conditional: LogTail) -> Array:
        """Integrate a log-concave tail probability, closing in on where its mass lies."""
        rows = np.arange(self.y.size)
        low, high = np.full(rows.size, -1000.0), np.full(rows.size, 1000.0)
        for points in (41, 41, 41, 41, 401):
            grid = np.linspace(low, high, points)
            logs = conditional(self._given(grid), self.y) - grid**2 / 2
            matters = logs >= logs.max(axis=0) - 30
            low = grid[np.maximum(matters.argmax(axis=0) - 1, 0), rows]
            high = grid[np.minimum(points - matters[::-1].argmax(axis=0), points - 1), rows]
        log_step = np.log((grid[1] - grid[0]) / np.sqrt(2 * np.pi))
        return np.asarray(special.logsumexp(logs, axis=0) + log_step)
