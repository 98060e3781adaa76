"""Log-likelihoods and their derivatives in the linear predictor, for many responses at once.

Arrays have one row for each response. Terms free of the parameters are left out.
"""

from abc import ABC, abstractmethod

import numpy as np
from scipy import special

from residlab.stats.arrays import Array


class Likelihood(ABC):
    """One family and link, evaluated at the linear predictor `eta`."""

    score: Array
    weight: Array  # expected information
    curvature: Array  # observed information; the same object under a canonical link

    @abstractmethod
    def __init__(self, y: Array, trials: Array, eta: Array, theta: Array) -> None: ...

    @abstractmethod
    def value(self) -> Array:
        """The log-likelihood of each response."""

    @abstractmethod
    def weight_slope(self) -> Array:
        """The derivative of the weight in eta."""


class PoissonLog(Likelihood):
    def __init__(self, y: Array, trials: Array, eta: Array, theta: Array) -> None:
        self.y, self.eta = y, eta
        self.mean = np.exp(eta)
        self.score = y - self.mean
        self.weight = self.curvature = self.mean

    def value(self) -> Array:
        return np.asarray(np.vecdot(self.y, self.eta) - self.mean.sum(axis=1))

    def weight_slope(self) -> Array:
        return self.weight


class BinomialAnyLink(Likelihood):
    """Binomial trials under any link, from the hazards of success and of failure."""

    def __init__(self, y: Array, trials: Array, eta: Array, theta: Array) -> None:
        self.y, self.failures = y, trials - y
        self.log_p, self.log_q, up, down, bend = self.link(eta)
        gained, lost = y * up, self.failures * down
        self.score = gained - lost
        self.weight = trials * up * down
        self.curvature = np.abs(gained * (up - bend) + lost * (down + bend))
        self.parts = up, down, bend

    @abstractmethod
    def link(self, eta: Array) -> tuple[Array, ...]:
        """log p, log q, p'/p, p'/q and p''/p', where q = 1 - p."""

    def value(self) -> Array:
        return np.asarray(np.vecdot(self.y, self.log_p) + np.vecdot(self.failures, self.log_q))

    def weight_slope(self) -> Array:
        up, down, bend = self.parts
        return np.asarray(self.weight * (2 * bend - up + down))


class BinomialProbit(BinomialAnyLink):
    def link(self, eta: Array) -> tuple[Array, ...]:
        small = special.log_ndtr(-np.abs(eta))
        large = np.log1p(-np.exp(small))
        log_p, log_q = np.where(eta < 0, small, large), np.where(eta < 0, large, small)
        log_density = -(eta * eta + np.log(2 * np.pi)) / 2
        return log_p, log_q, np.exp(log_density - log_p), np.exp(log_density - log_q), -eta


class BinomialCloglog(BinomialAnyLink):
    def link(self, eta: Array) -> tuple[Array, ...]:
        rate = np.exp(np.clip(eta, -700, 30))
        p = -np.expm1(-rate)
        return np.log(p), -rate, rate * np.exp(-rate) / p, rate, 1 - rate


class BinomialLogit(Likelihood):
    def __init__(self, y: Array, trials: Array, eta: Array, theta: Array) -> None:
        self.y, self.trials, self.eta = y, trials, eta
        self.q = 1 / (1 + np.exp(np.minimum(eta, 700)))
        mean = trials * (1 - self.q)
        self.score = y - mean
        self.weight = self.curvature = mean * self.q

    def value(self) -> Array:
        beyond = np.maximum(self.eta - 700, 0) if self.eta.max() > 700 else 0
        return np.asarray(np.vecdot(self.y, self.eta) + (np.log(self.q) - beyond) @ self.trials)

    def weight_slope(self) -> Array:
        return np.asarray(self.weight * (2 * self.q - 1))


class NegativeBinomialLog(Likelihood):
    def __init__(self, y: Array, trials: Array, eta: Array, theta: Array) -> None:
        self.y, self.eta, self.theta = y, eta, theta
        self.mean = np.exp(eta)
        self.damping = self.theta / (self.theta + self.mean)
        self.score = (y - self.mean) * self.damping
        self.weight = self.mean * self.damping
        self.curvature = self.weight * (1 + self.score / self.theta)

    def value(self) -> Array:
        self.log_growth = np.log1p(self.mean / self.theta)
        self.tally = _tally(self.y)
        rising = np.vecdot(self.tally[1], _log_rising(self.tally[0], self.theta))
        lost = np.vecdot(self.y + self.theta, self.log_growth)
        return np.asarray(rising + np.vecdot(self.y, self.eta) - lost)

    def weight_slope(self) -> Array:
        return np.asarray(self.weight * self.damping)

    def alpha_score(self) -> Array:
        """The derivative of `value`, which must have been called, in alpha = 1 / theta."""
        rising = np.vecdot(self.tally[1], _log_rising_slope(self.tally[0], self.theta))
        theta = self.theta[:, 0]
        lost = np.vecdot(self.y + self.theta, self.weight)
        return np.asarray(theta**2 * (self.log_growth.sum(axis=1) - rising) - lost)


def _tally(y: Array) -> tuple[Array, Array]:
    """Counts and how often each response has them, so that gamma functions run once a count."""
    size = int(y.max()) + 1
    if size >= y.shape[1]:
        return y, np.ones_like(y)
    cells = y.astype(np.intp) + size * np.arange(len(y))[:, None]
    return np.arange(size), np.bincount(cells.ravel(), minlength=size * len(y)).reshape(-1, size)


def _log_rising(y: Array, theta: Array) -> Array:
    """log Gamma(y + theta) - log Gamma(theta) - y log theta, still accurate for a huge theta."""

    def remainder(x: Array) -> Array:
        exact = special.gammaln(x) - (x - 0.5) * np.log(x) + x - np.log(2 * np.pi) / 2
        return np.asarray(np.where(x > 100, (1 / 12 - 1 / (360 * x * x)) / x, exact))

    stirling = (y + theta - 0.5) * np.log1p(y / theta) - y
    return np.asarray(stirling + remainder(y + theta) - remainder(theta))


def _log_rising_slope(y: Array, theta: Array) -> Array:
    def remainder(x: Array) -> Array:
        exact = special.digamma(x) - np.log(x) + 0.5 / x
        return np.asarray(np.where(x > 100, (1 / (120 * x * x) - 1 / 12) / (x * x), exact))

    stirling = np.log1p(y / theta) - y / theta + y / (2 * theta * (y + theta))
    return np.asarray(stirling + remainder(y + theta) - remainder(theta))


LIKELIHOODS: dict[tuple[str, str], type[Likelihood]] = {
    ("poisson", "log"): PoissonLog,
    ("binomial", "logit"): BinomialLogit,
    ("binomial", "probit"): BinomialProbit,
    ("binomial", "cloglog"): BinomialCloglog,
    ("negative_binomial", "log"): NegativeBinomialLog,
}
