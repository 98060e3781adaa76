"""Link functions, between the linear predictor and a rate or probability."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy import special

from residlab.stats.arrays import Array, Values


@dataclass(frozen=True)
class Link:
    name: str
    forward: Callable[[Values], Array] = field(repr=False)
    inverse: Callable[[Values], Array] = field(repr=False)

    def bound(self, rate: Array) -> Array:
        """Keep a rate off 0, and a probability off 1 as well, so that variances stay positive."""
        if self.name == "log":
            return np.asarray(np.clip(rate, 1e-150, 1e150))
        return np.asarray(np.clip(rate, 1e-150, 1 - np.finfo(float).eps))

    def mean(self, eta: Array, trials: Values = 1) -> Array:
        """The mean on the count scale."""
        with np.errstate(over="ignore"):
            return trials * self.bound(self.inverse(eta))


def _cloglog(probability: Values) -> Array:
    return np.asarray(np.log(-np.log1p(-probability)))


def _inverse_cloglog(eta: Values) -> Array:
    return np.asarray(-np.expm1(-np.exp(np.minimum(eta, 50))))


LINKS = {
    link.name: link
    for link in (
        Link("log", np.log, np.exp),
        Link("logit", special.logit, special.expit),
        Link("probit", special.ndtri, special.ndtr),
        Link("cloglog", _cloglog, _inverse_cloglog),
    )
}
