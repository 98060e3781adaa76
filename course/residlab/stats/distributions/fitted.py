"""Observed counts paired with the distribution a model gives each, and their residuals."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from residlab.errors import InputError
from residlab.stats.arrays import Array, Seed, Values, counts, generator, numbers, require, unknown
from residlab.stats.distributions.families import Binomial, Family, get_family
from residlab.stats.distributions.family import pick

Kind = Literal["raw", "pearson", "deviance", "quantile"]
Target = Literal["conditional", "marginal"]
KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    """Counts, means, variances and residuals that all belong to one target.

    Rows run along the last axis. A chunk of replicates has one more axis in front.
    """

    y: Array
    mean: Array
    trials: Array
    family: Family
    target: Target = "conditional"
    is_mixed: bool = False

    @staticmethod
    def of(
        y: ArrayLike,
        mean: ArrayLike,
        family: str | Family = "poisson",
        trials: ArrayLike | None = None,
        theta: float | None = None,
    ) -> "Fitted":
        """Check plain values and bundle them."""
        family = get_family(family, theta)
        if trials is not None and not isinstance(family, Binomial):
            raise InputError(f"trials belongs to the binomial family, not to {family.name}.")
        given = {"y": counts(y, "y"), "mean": numbers(mean, "mean")}
        if trials is not None:
            given["trials"] = counts(trials, "trials")
        observed, means, sizes = _same_shape(given)
        require(means > 0, means, "mean must be positive")
        if isinstance(family, Binomial):
            hint = " (1 unless you pass trials=)" if trials is None else ""
            require(sizes > 0, sizes, "trials must be at least 1")
            require(observed <= sizes, observed, f"y must not exceed the trials{hint}")
            require(means < sizes, means, f"mean must be below the trials{hint}")
        return Fitted(observed, means, sizes, family)

    def __repr__(self) -> str:
        return f"<Fitted: {self.family.name}, {self.target}, shape {self.y.shape}>"

    @cached_property
    def variance(self) -> Array:
        return self.family.variance(self.mean, self.trials)

    def at(self, y: ArrayLike) -> Self:
        """The same distributions with other counts: `at(0)` has the floor as its residuals."""
        return replace(self, y=np.asarray(y, dtype=float) + np.zeros_like(self.mean))

    def rows(self, index: Any) -> Self:
        return self._select((..., index))

    def _select(self, index: Any) -> Self:
        shape = self.y.shape
        y, mean, trials = (pick(part, shape, index) for part in (self.y, self.mean, self.trials))
        return replace(self, y=y, mean=mean, trials=trials, family=self.family.select(shape, index))

    def pmf(self, y: Values) -> Array:
        return self.family.pmf(y, self.mean, self.trials)

    def cdf(self, y: Values) -> Array:
        return self.family.cdf(y, self.mean, self.trials)

    def log_cdf(self, y: Values) -> Array:
        return self.family.log_cdf(y, self.mean, self.trials)

    def log_sf(self, y: Values) -> Array:
        return self.family.log_sf(y, self.mean, self.trials)

    def quantile(self, q: Values) -> Array:
        return self.family.quantile(q, self.mean, self.trials)

    def quantile_limits(self) -> tuple[Array, Array]:
        """F(y - 1) and F(y), between which a randomised quantile residual is drawn."""
        return self.family.cdf_step(self.y, self.mean, self.trials)

    def residuals(self, kind: str = "pearson", seed: Seed = 0) -> Array:
        """Raw, Pearson, deviance or randomised quantile residuals, the last on the normal scale."""
        match str(kind).lower():
            case "raw":
                values = self.y - self.mean
            case "pearson":
                values = (self.y - self.mean) / np.sqrt(self.variance)
            case "deviance":
                deviance = self.family.deviance(self.y, self.mean, self.trials)
                values = np.sign(self.y - self.mean) * np.sqrt(deviance)
            case "quantile":
                jitter = generator(seed, "quantile residuals").random(self.y.shape)
                values = self.normal_scores(jitter)
            case _:
                raise unknown("residual kind", kind, KINDS)
        return np.asarray(values)

    def normal_scores(self, jitter: Values) -> Array:
        """Quantile residuals, each the share `jitter` of the way between its two limits."""
        lower, upper = self.quantile_limits()
        uniform = lower + jitter * (upper - lower)
        scores = np.asarray(special.ndtri(uniform))
        # In the tails F has lost its digits, so mix the two limits as logs of tail probabilities.
        if (far := uniform < 1e-6).any():
            part = self._select(far)
            scores[far] = _score(
                part.log_cdf(part.y - 1), part.log_cdf(part.y), pick(jitter, far.shape, far)
            )
        if (far := uniform > 1 - 1e-6).any():
            part = self._select(far)
            scores[far] = -_score(
                part.log_sf(part.y - 1), part.log_sf(part.y), pick(jitter, far.shape, far)
            )
        return scores


def _score(log_start: Array, log_end: Array, jitter: Array) -> Array:
    mixed = np.logaddexp(log_start + np.log1p(-jitter), log_end + np.log(jitter))
    return np.asarray(special.ndtri_exp(mixed))


def _same_shape(given: dict[str, Array]) -> tuple[Array, ...]:
    """y, mean and trials, broadcast. Only a scalar stands for every row, not a list of one."""
    arrays = list(given.values())
    try:
        if len({array.size for array in arrays if array.ndim == 1}) > 1:
            raise ValueError
        return np.broadcast_arrays(*arrays, np.ones(()))[:3]
    except ValueError:
        sizes = ", ".join(
            f"{name} has {' x '.join(map(str, array.shape))}"
            for name, array in given.items()
            if array.ndim
        )
        raise InputError(f"The lengths do not match: {sizes} values.") from None


def residuals(
    y: ArrayLike,
    mean: ArrayLike,
    family: str | Family = "poisson",
    kind: str = "pearson",
    trials: ArrayLike | None = None,
    *,
    theta: float | None = None,
    seed: Seed = 0,
) -> Array:
    """Residuals of the counts `y` about `mean`, which is on the count scale.

    `kind` is "raw", "pearson", "deviance" or "quantile" (randomised by `seed`, on the normal
    scale). The binomial family is Bernoulli unless `trials` is given, and the negative binomial
    needs `theta`. Arguments broadcast, and single numbers give a single number.
    """
    values: Array = Fitted.of(y, mean, family, trials, theta).residuals(kind, seed)[()]
    return values
