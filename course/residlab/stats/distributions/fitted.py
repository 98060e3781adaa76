"""Observed counts paired with the distribution a model gives each, and their residuals."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from residlab.errors import InputError
from residlab.stats.arrays import (
    Array,
    Seed,
    Values,
    counts,
    generator,
    numbers,
    pick,
    require,
    unknown,
)
from residlab.stats.distributions.families import get_family
from residlab.stats.distributions.families.base import Family

Kind = Literal["raw", "pearson", "deviance", "quantile"]
Target = Literal["conditional", "marginal"]
KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    """Counts, means, variances and residuals that all belong to one target.

    `Model.fitted` returns one. Rows run along the last axis, and a chunk of replicates has one
    more axis in front.

    Attributes
    ----------
    y, mean, variance, trials : ndarray
        The mean and the variance are the response's, on the count scale.
    family : Family
        With any zero part or truncation.
    target : {"conditional", "marginal"}
    count_mean : ndarray
        The mean of the count part, which a zero part or truncation makes differ from `mean`.

    Examples
    --------
    >>> fitted = rl.stats.Fitted.of([0, 3], 2)
    >>> fitted.pmf(0).round(3)
    array([0.135, 0.135])
    >>> fitted.residuals("pearson").round(3)
    array([-1.414,  0.707])
    """

    y: Array
    mean: Array
    trials: Array
    family: Family
    target: Target = "conditional"
    is_mixed: bool = False
    _count_mean: Array | None = None

    @staticmethod
    def given(
        y: Array, count_mean: Array, trials: Array, family: Family, target: Target, is_mixed: bool
    ) -> "Fitted":
        """The family's distributions, given the means that the link gives."""
        mean = family.response_mean(count_mean, trials)
        return Fitted(
            y, mean, trials, family, target, is_mixed, None if mean is count_mean else count_mean
        )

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
        given = {"y": counts(y, "y"), "mean": numbers(mean, "mean")}
        if trials is not None:
            family.require_trials()
            given["trials"] = counts(trials, "trials")
        observed, means, sizes = _same_shape(given)
        require(means > 0, means, "mean must be positive")
        if family.has_trials:
            hint = " (1 unless you pass trials=)" if trials is None else ""
            require(sizes > 0, sizes, "trials must be at least 1")
            require(observed <= sizes, observed, f"y must not exceed the trials{hint}")
            require(means < sizes, means, f"mean must be below the trials{hint}")
        return Fitted.given(observed, means, sizes, family, "conditional", False)

    def __repr__(self) -> str:
        return f"<Fitted: {self.family.name}, {self.target}, shape {self.y.shape}>"

    @property
    def count_mean(self) -> Array:
        return self.mean if self._count_mean is None else self._count_mean

    @property
    def mean_fixes_distribution(self) -> bool:
        """Whether rows with the same mean and trials have the same distribution."""
        return self._count_mean is None

    @cached_property
    def variance(self) -> Array:
        return self.family.variance(self.count_mean, self.trials)

    def at(self, y: ArrayLike) -> Self:
        """The same distributions with other counts: `at(0)` has the floor as its residuals."""
        return replace(self, y=np.asarray(y, dtype=float) + np.zeros_like(self.mean))

    def rows(self, index: Any) -> Self:
        """Some of the rows."""
        return self.select((..., index))

    def select(self, index: Any) -> Self:
        """The entries at any NumPy index, such as one replicate of a chunk."""
        shape = self.y.shape
        y, mean, trials = (pick(part, shape, index) for part in (self.y, self.mean, self.trials))
        count_mean = None if self._count_mean is None else pick(self._count_mean, shape, index)
        family = self.family.select(shape, index)
        return replace(self, y=y, mean=mean, trials=trials, family=family, _count_mean=count_mean)

    def pmf(self, y: Values) -> Array:
        """Each row's P(Y = y)."""
        return self.family.pmf(y, self.count_mean, self.trials)

    def cdf(self, y: Values) -> Array:
        """Each row's P(Y <= y)."""
        return self.family.cdf(y, self.count_mean, self.trials)

    def log_cdf(self, y: Values) -> Array:
        """Each row's log P(Y <= y)."""
        return self.family.log_cdf(y, self.count_mean, self.trials)

    def log_sf(self, y: Values) -> Array:
        """Each row's log P(Y > y)."""
        return self.family.log_sf(y, self.count_mean, self.trials)

    def quantile(self, q: Values) -> Array:
        """Each row's smallest count whose cdf is at least `q`."""
        return self.family.quantile(q, self.count_mean, self.trials)

    def quantile_limits(self) -> tuple[Array, Array]:
        """F(y - 1) and F(y), between which a randomised quantile residual is drawn."""
        return self.family.cdf_step(self.y, self.count_mean, self.trials)

    def residuals(self, kind: str = "pearson", seed: Seed = 0) -> Array:
        """Raw, Pearson, deviance or randomised quantile residuals, the last on the normal scale."""
        match str(kind).lower():
            case "raw" | "response":  # as R calls it
                values = self.y - self.mean
            case "pearson":
                values = (self.y - self.mean) / np.sqrt(self.variance)
            case "deviance":
                deviance = self.family.deviance(self.y, self.count_mean, self.trials)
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
            part = self.select(far)
            scores[far] = _score(
                part.log_cdf(part.y - 1), part.log_cdf(part.y), pick(jitter, far.shape, far)
            )
        if (far := uniform > 1 - 1e-6).any():
            part = self.select(far)
            scores[far] = -_score(
                part.log_sf(part.y - 1), part.log_sf(part.y), pick(jitter, far.shape, far)
            )
        return scores


def _score(log_start: Array, log_end: Array, jitter: Array) -> Array:
    """The normal quantile of (1 - jitter) start + jitter end."""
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

    Parameters
    ----------
    y, mean : array_like
        They broadcast. A binomial mean is the trials times the probability.
    family : str or Family
        As for `fit`.
    kind : {"pearson", "raw", "deviance", "quantile"}
        Quantile residuals are randomised, and on the normal scale.
    trials : array_like, optional
        A binomial family is Bernoulli without them.
    theta : float, optional
        For the negative binomial and the beta-binomial.
    seed : int or Generator
        Randomises the quantile residuals.

    Returns
    -------
    ndarray
        Single numbers give a single number.

    Examples
    --------
    >>> rl.residuals([0, 1, 2, 4], 2, kind="deviance").round(3)
    array([-2.   , -0.783,  0.   ,  1.243])
    >>> rl.residuals(12, 10, family="binomial", trials=100).round(3).item()
    0.667
    """
    values: Array = Fitted.of(y, mean, family, trials, theta).residuals(kind, seed)[()]
    return values
