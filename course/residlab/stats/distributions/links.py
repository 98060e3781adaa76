"""Link functions, between the linear predictor and a rate or probability."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import special

from residlab.stats.arrays import Array, Values


class Chances(NamedTuple):
    """A probability p and q = 1 - p, with what gives their derivatives in the linear predictor."""

    log_p: Array
    log_q: Array
    up: Array  # p' / p
    down: Array  # p' / q
    bend: Array  # p'' / p'
    bend_slope: Values  # its derivative

    def first(self) -> tuple[Array, Array]:
        """The first derivatives of log p and log q."""
        return self.up, -self.down

    def second(self) -> tuple[Array, Array]:
        return self.up * (self.bend - self.up), -self.down * (self.bend + self.down)

    def third(self) -> tuple[Array, Array]:
        p2, q2 = self.second()
        p3 = p2 * (self.bend - 2 * self.up) + self.up * self.bend_slope
        return p3, q2 * (self.bend + 2 * self.down) - self.down * self.bend_slope


@dataclass(frozen=True)
class Link:
    """A link function, as `LINKS` holds them by name.

    Attributes
    ----------
    name : str
    forward, inverse : callable
        From a rate or probability to the linear predictor, and back.

    Examples
    --------
    >>> rl.stats.LINKS["logit"].mean(0.0, trials=10).item()
    5.0
    """

    name: str
    forward: Callable[[Values], Array] = field(repr=False)
    inverse: Callable[[Values], Array] = field(repr=False)
    _chances: Callable[[Array], Chances] | None = field(default=None, repr=False)

    def bound(self, rate: Array) -> Array:
        """Keep a rate off 0, and a probability off 1 as well, so that variances stay positive."""
        if self.name == "log":
            return np.asarray(np.clip(rate, 1e-150, 1e150))
        return np.asarray(np.clip(rate, 1e-150, 1 - np.finfo(float).eps))

    def mean(self, eta: Array, trials: Values = 1) -> Array:
        """The mean on the count scale."""
        with np.errstate(over="ignore"):
            return trials * self.bound(self.inverse(eta))

    def chances(self, eta: Array) -> Chances:
        """What a likelihood needs of a link to a probability."""
        assert self._chances is not None
        return self._chances(eta)

    def log_odds(self, eta: Array) -> tuple[Array, Values]:
        """The logit of the probability, and its derivative in eta."""
        if self.name == "logit":
            return eta, 1
        chances = self.chances(eta)
        return chances.log_p - chances.log_q, chances.up + chances.down


def _logit_chances(eta: Array) -> Chances:
    log_p = np.minimum(eta, 0) - np.log1p(np.exp(-np.abs(eta)))
    p, q = np.exp(log_p), np.exp(log_p - eta)
    return Chances(log_p, log_p - eta, q, p, q - p, -2 * p * q)


def _probit_chances(eta: Array) -> Chances:
    small = special.log_ndtr(-np.abs(eta))
    large = np.log1p(-np.exp(small))
    log_p, log_q = np.where(eta < 0, small, large), np.where(eta < 0, large, small)
    log_density = -(eta * eta + np.log(2 * np.pi)) / 2
    return Chances(log_p, log_q, np.exp(log_density - log_p), np.exp(log_density - log_q), -eta, -1)


def _cloglog(probability: Values) -> Array:
    return np.asarray(np.log(-np.log1p(-probability)))


def _inverse_cloglog(eta: Values) -> Array:
    return np.asarray(-np.expm1(-np.exp(np.minimum(eta, 50))))


def _cloglog_chances(eta: Array) -> Chances:
    rate = np.exp(np.clip(eta, -700, 30))
    p = -np.expm1(-rate)
    return Chances(np.log(p), -rate, rate * np.exp(-rate) / p, rate, 1 - rate, -rate)


def _loglog(probability: Values) -> Array:
    return np.asarray(-np.log(-np.log(probability)))


def _inverse_loglog(eta: Values) -> Array:
    return np.asarray(np.exp(-np.exp(np.minimum(-eta, 50))))


def _loglog_chances(eta: Array) -> Chances:
    log_q, log_p, down, up, bend, bend_slope = _cloglog_chances(-eta)
    return Chances(log_p, log_q, up, down, -bend, bend_slope)


LINKS = {
    link.name: link
    for link in (
        Link("log", np.log, np.exp),
        Link("logit", special.logit, special.expit, _logit_chances),
        Link("probit", special.ndtri, special.ndtr, _probit_chances),
        Link("cloglog", _cloglog, _inverse_cloglog, _cloglog_chances),
        Link("loglog", _loglog, _inverse_loglog, _loglog_chances),  # of statsmodels' hurdles
    )
}
