"""The distribution of a count once its random effects are integrated out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import special

from residlab.stats.arrays import Array, Values
from residlab.stats.distributions.discrete import first_count
from residlab.stats.distributions.family import Family, pick
from residlab.stats.distributions.fitted import Fitted
from residlab.stats.distributions.links import Link

BLOCK = 4096  # rows integrated at once
TAIL = 1e-5  # smaller probabilities are integrated in logs, on a grid that seeks them out


def _normal_rule(step: float) -> tuple[Array, Array]:
    """The trapezoid rule for a standard normal, which converges exponentially as the step falls."""
    nodes = step * np.arange(-np.ceil(6.4 / step), np.ceil(6.4 / step) + 1)
    weights = np.exp(-(nodes**2) / 2)
    return nodes, weights / weights.sum()


NODES, WEIGHTS = _normal_rule(0.4)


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
            centre = link.inverse(eta)
            first, second = np.zeros_like(eta), np.zeros_like(eta)
            for node, weight in zip(*_normal_rule(0.5 / np.clip(sd.max(), 1, 50)), strict=True):
                change = link.inverse(eta + sd * node) - centre
                first += weight * change
                second += weight * change**2
            mean = trials * link.bound(centre + first)
            spread = trials**2 * np.maximum(second - first**2, 0)
        parts: dict[str, Any] = {"link": link, "eta": eta, "sd": sd, "mean_variance": spread}
        return Marginal(y, mean, trials, family, "marginal", True, **parts)

    @cached_property
    def variance(self) -> Array:
        # Every variance function here is quadratic, so its average needs only two moments.
        bend = self.family.variance_bend(self.trials)
        within = self.family.variance(self.mean, self.trials) + bend * self.mean_variance
        return np.asarray(within + self.mean_variance)

    def _select(self, index: Any) -> Self:
        shape = self.y.shape
        eta, sd, spread = (pick(a, shape, index) for a in (self.eta, self.sd, self.mean_variance))
        return replace(super()._select(index), eta=eta, sd=sd, mean_variance=spread)

    def _in_blocks(self, y: Values, method: Callable[[Self], Array], size: int = BLOCK) -> Array:
        whole = self.at(y)
        flat = whole._select(np.ones(whole.y.shape, bool))
        starts = range(0, max(flat.y.size, 1), size)
        parts = [method(flat._select(slice(start, start + size))) for start in starts]
        return np.concatenate(parts).reshape(whole.y.shape)

    def pmf(self, y: Values) -> Array:
        return np.asarray(np.maximum(self.cdf(y) - self.cdf(y - 1), 0))

    def cdf(self, y: Values) -> Array:
        return self._in_blocks(y, Marginal._bulk_cdf)

    def quantile_limits(self) -> tuple[Array, Array]:
        return self.cdf(self.y - 1), self.cdf(self.y)

    def log_cdf(self, y: Values) -> Array:
        return self._log_tail(y, self.cdf(y), "log_cdf")

    def log_sf(self, y: Values) -> Array:
        return self._log_tail(y, 1 - self.cdf(y), "log_sf")

    def quantile(self, q: Values) -> Array:
        centre = self.link.mean(
            self.eta + self.sd * special.ndtri(np.clip(q, 1e-9, 1 - 1e-9)), self.trials
        )
        whole = self.at(np.rint(np.minimum(centre, 1e15)))
        flat = whole._select(np.ones(whole.y.shape, bool))
        levels = np.broadcast_to(np.minimum(q, 1 - 1e-12), whole.y.shape).ravel()
        found = first_count(lambda y, rows: ~(flat._select(rows).cdf(y) < levels[rows]), flat.y)
        return np.where(
            np.less(q, 1), found.reshape(whole.y.shape), self.family.largest(self.trials)
        )

    def _given(self, z: Array) -> Fitted:
        """The conditional distributions with the random part at z standard deviations."""
        mean = self.link.mean(self.eta + self.sd * z, self.trials)
        return Fitted(self.y, mean, self.trials, self.family)

    def _bulk_cdf(self) -> Array:
        """P(Y <= y) is P(eta + sd Z < T), for a threshold T that depends on y.

        Integrating over whichever of Z and T is the narrower leaves a smooth integrand.
        """
        result = (self.y >= 0).astype(float)
        inside = (self.y >= 0) & (self.y < self.family.largest(self.trials))
        part = self._select(inside)
        thresholds = part._thresholds()
        middle = len(NODES) // 2
        width = np.abs(np.diff(thresholds[middle - 4 : middle + 5], axis=0)).min(axis=0) / 0.4
        with np.errstate(divide="ignore", invalid="ignore"):
            values = WEIGHTS @ special.ndtr((thresholds - part.eta) / part.sd)
        if (wide := ~(part.sd > 1.5 * width)).any():
            given = part._select(wide)._given(NODES[:, None])
            values[wide] = WEIGHTS @ given.cdf(given.y)
        result[inside] = np.minimum(values, 1)
        return result

    def _thresholds(self) -> Array:
        """T's quantiles at the nodes, computed once for each distinct distribution."""
        second = self.trials * getattr(self.family, "theta", 1)
        _, first, place = np.unique(self.y + 1j * second, return_index=True, return_inverse=True)
        few = self._select(first)
        with np.errstate(divide="ignore", over="ignore"):
            means = few.family.mean_with_cdf(special.ndtr(NODES)[:, None], few.y, few.trials)
            return self.link.forward(means / few.trials)[:, place]

    def _log_tail(self, y: Values, tail: Array, name: str) -> Array:
        whole = self.at(y)
        with np.errstate(divide="ignore"):
            result = np.asarray(np.log(tail))
        possible = (whole.y >= 0) & (whole.y < self.family.largest(self.trials))
        if (far := (tail < TAIL) & possible).any():
            part = whole._select(far)
            result[far] = part._in_blocks(part.y, lambda block: block._seek(name), 256)
        return result

    def _seek(self, name: str) -> Array:
        """Integrate a log-concave tail probability, closing in on where its mass lies."""
        rows = np.arange(self.y.size)
        low, high = np.full(rows.size, -1000.0), np.full(rows.size, 1000.0)
        for points in (41, 41, 41, 41, 401):
            grid = np.linspace(low, high, points)
            logs = getattr(self._given(grid), name)(self.y) - grid**2 / 2
            matters = logs >= logs.max(axis=0) - 30
            low = grid[np.maximum(matters.argmax(axis=0) - 1, 0), rows]
            high = grid[np.minimum(points - matters[::-1].argmax(axis=0), points - 1), rows]
        log_step = np.log((grid[1] - grid[0]) / np.sqrt(2 * np.pi))
        return np.asarray(special.logsumexp(logs, axis=0) + log_step)
