"""What a family must define, and how everything else follows from its probabilities."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self, cast

import numpy as np
from scipy import special

from residlab.errors import InputError
from residlab.stats.arrays import Array, Values, pick
from residlab.stats.distributions.discrete import first_count, golden_maximum, log_tail
from residlab.stats.distributions.families.likelihood import Likelihood, NumericalLikelihood
from residlab.stats.distributions.links import LINKS, Link

UNDERFLOW = 1e-280
MAX_SUMMED = 1_000_000_000
_ROWS_AT_ONCE, _COUNTS_AT_ONCE = 2048, 64


class ExtraParameter(NamedTuple):
    """A positive parameter of a family beside its mean, such as the negative binomial's theta.

    Attributes
    ----------
    name : str
        The family's field that holds it.
    power : int
        1 if the variance grows with it, and -1 if the variance falls.
    meaning : str
        What a model's summary says of it.
    """

    name: str
    power: int
    meaning: str


class Family(ABC):
    """The distribution of a count, given its mean on the count scale.

    A family is a frozen dataclass with a `name`, its `links`, `variance` and `_log_pmf`. Each of
    its `extras` is a field. All else follows from the probabilities, so other methods are
    overridden only for speed. `fit` estimates the extras of a class, and holds those of an instance
    fixed. Arguments and fields may be arrays, which broadcast, and are not validated.

    Attributes
    ----------
    name : str
    links : tuple of str
        The links that suit it, the default first.
    extras : tuple of ExtraParameter
    has_trials : bool
        Whether it counts successes among a known number of trials.
    limit : type or None
        The family that it becomes when its extra variance vanishes.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> @dataclass(frozen=True)
    ... class Geometric(rl.stats.Family):
    ...     name, links = "geometric", ("log",)
    ...
    ...     def variance(self, mean, trials=1):
    ...         return mean + mean**2
    ...
    ...     def _log_pmf(self, y, mean, trials):
    ...         return y * np.log(mean) - (y + 1) * np.log1p(mean)
    >>> Geometric().cdf(1, 3.0).round(4).item()
    0.4375
    >>> round(rl.fit("Days ~ Eth", rl.data.load("quine"), Geometric).loglik, 2)
    -554.0
    """

    name: ClassVar[str]
    links: ClassVar[tuple[str, ...]]
    extras: ClassVar[tuple[ExtraParameter, ...]] = ()
    has_trials: ClassVar[bool] = False
    limit: ClassVar["type[Family] | None"] = None
    smallest: ClassVar[int] = 0  # the least possible count
    is_quadratic: ClassVar[bool] = False  # see QuadraticFamily

    def __init_subclass__(cls) -> None:
        """A subclass that changes its parent's probabilities cannot keep the parent's shortcuts."""
        parent: Any = super(cls, cls)
        if "_log_pmf" in vars(cls) and parent._log_pmf is not Family._log_pmf:
            for name in _SHORTCUTS - vars(cls).keys():
                setattr(cls, name, vars(Family)[name])

    @abstractmethod
    def _log_pmf(self, y: Values, mean: Values, trials: Values) -> Any:
        """log P(Y = y), for counts that are possible."""

    @abstractmethod
    def variance(self, mean: Values, trials: Values = 1) -> Array:
        """The variance of Y."""

    def response_mean(self, mean: Array, trials: Values = 1) -> Array:
        """The mean of Y, which a zero part or truncation moves away from `mean`."""
        return mean

    @classmethod
    def in_words(cls) -> str:
        """The family's name as a sentence spells it."""
        return cls.name.replace("beta_", "beta-").replace("_", " ").replace("poisson", "Poisson")

    def require_trials(self) -> None:
        """Refuse a number of trials, unless the family has any use for it."""
        if not self.has_trials:
            raise InputError(f"trials belongs to the binomial family, not to {self.name}.")

    @property
    def parameters(self) -> dict[str, Any]:
        """The values of the extra parameters, by name."""
        return {extra.name: getattr(self, extra.name) for extra in self.extras}

    @property
    def plain(self) -> "Family":
        """The family itself, without any zero part or truncation."""
        return self

    def largest(self, trials: Values = 1) -> Values:
        """The largest possible count."""
        return trials if self.has_trials else np.inf

    def select(self, shape: tuple[int, ...], index: Any) -> Self:
        """The family of the entries `index` in an array of `shape`, should its parameters vary."""
        varying = {name: value for name, value in self.parameters.items() if np.ndim(value)}
        return self._with({name: pick(value, shape, index) for name, value in varying.items()})

    def _with(self, parameters: dict[str, Any]) -> Self:
        return replace(cast(Any, self), **parameters) if parameters else self

    def log_pmf(self, y: Values, mean: Values, trials: Values = 1) -> Array:
        """log P(Y = y)."""
        y, mean, trials = _floats(y, mean, trials)
        with np.errstate(invalid="ignore", divide="ignore"):
            value = self._log_pmf(y, mean, trials)
        impossible = np.less(y, self.smallest) | np.greater(y, self.largest(trials))
        return np.where(impossible, -np.inf, value)

    def pmf(self, y: Values, mean: Values, trials: Values = 1) -> Array:
        """P(Y = y)."""
        return np.asarray(np.exp(self.log_pmf(y, mean, trials)))

    def log_zero(self, mean: Values, trials: Values = 1) -> Array:
        """log P(Y = 0)."""
        return self.log_pmf(0, mean, trials)

    def zero_probability(self, mean: Values, trials: Values = 1) -> Array:
        """P(Y = 0)."""
        return np.asarray(np.exp(self.log_zero(mean, trials)))

    def cdf(self, y: Values, mean: Values, trials: Values = 1) -> Array:
        """P(Y <= y)."""
        y, mean, trials = _floats(y, mean, trials)
        inside = np.where(np.less(y, self.smallest), 0.0, self._cdf(y, mean, trials))
        return np.where(np.less(y, self.largest(trials)), inside, 1.0)

    def sf(self, y: Values, mean: Values, trials: Values = 1) -> Array:
        """P(Y > y), accurate where the cdf rounds to 1."""
        y, mean, trials = _floats(y, mean, trials)
        inside = np.where(np.less(y, self.smallest), 1.0, self._sf(y, mean, trials))
        return np.where(np.less(y, self.largest(trials)), inside, 0.0)

    def _cdf(self, y: Values, mean: Values, trials: Values) -> Any:
        return self._sum(0, y, mean, trials)

    def _sf(self, y: Values, mean: Values, trials: Values) -> Any:
        if self.has_trials:
            return self._sum(np.add(y, 1), trials, mean, trials)
        tail = np.asarray(1 - self.cdf(y, mean, trials))
        if (far := tail < 1e-5).any():
            family, (counts, means) = self._entries(far, y, mean)
            negligible = family.log_pmf(counts + 1, means) - 40

            def reaches(beyond: Array, rows: Array) -> Array:
                own = family.select(means.shape, rows)
                return ~(own.log_pmf(counts[rows] + 1 + beyond, means[rows]) > negligible[rows])

            last = counts + 1 + first_count(reaches, np.zeros(counts.size))
            tail[far] = family._sum(counts + 1, last, means, 1)
        return tail

    def _entries(self, chosen: Array, *arrays: Values) -> tuple[Self, list[Array]]:
        """The family and the arrays, flattened to the entries that are `chosen`."""
        return self.select(chosen.shape, chosen), [pick(a, chosen.shape, chosen) for a in arrays]

    def _sum(self, first: Values, last: Values, mean: Values, trials: Values) -> Array:
        """P(first <= Y <= last), by adding up the probabilities."""
        shape = np.broadcast(first, last, mean, trials, *self.parameters.values()).shape
        family, (first, last, mean, trials) = self._entries(
            np.ones(shape, bool), first, last, mean, trials
        )
        lengths = last - first + 1
        if (terms := np.maximum(lengths, 0).sum()) > MAX_SUMMED:
            raise InputError(
                f"The {self.name} family's cdf is a sum of probabilities, and these counts need "
                f"{terms:.2g} of them; the limit is {MAX_SUMMED:,}. Use Pearson residuals."
            )
        total, order = np.zeros(lengths.size), np.argsort(-lengths)
        for start in range(0, order.size, _ROWS_AT_ONCE):
            block = order[start : start + _ROWS_AT_ONCE]
            for done in range(0, int(lengths[block[0]]), _COUNTS_AT_ONCE):
                rows = block[lengths[block] > done]
                ahead = np.arange(done, min(done + _COUNTS_AT_ONCE, lengths[rows[0]]))[:, None]
                own = family.select(total.shape, rows)
                run = own._consecutive_pmf(first[rows] + ahead, mean[rows], trials[rows])
                total[rows] += run.sum(axis=0, where=ahead < lengths[rows])
        return np.minimum(total, 1).reshape(shape)

    def _consecutive_pmf(self, y: Array, mean: Array, trials: Array) -> Array:
        """`pmf` where y goes up by one down each column, which some families can use."""
        return self.pmf(y, mean, trials)

    def cdf_step(
        self, y: Array, mean: Array, trials: Values = 1, rough: bool = False
    ) -> tuple[Array, Array]:
        """P(Y < y) and P(Y <= y). `rough` allows a quick approximation for large counts."""
        below = self.cdf(y - 1, mean, trials)
        return below, np.minimum(below + self.pmf(y, mean, trials), 1)

    def log_cdf(self, y: Values, mean: Values, trials: Values = 1) -> Array:
        """log P(Y <= y), even where that is too small for a float."""
        return self._log_tail(self.cdf(y, mean, trials), y, -1, mean, trials)

    def log_sf(self, y: Values, mean: Values, trials: Values = 1) -> Array:
        """log P(Y > y), even where that is too small for a float."""
        return self._log_tail(self.sf(y, mean, trials), np.add(y, 1), 1, mean, trials)

    def _log_tail(
        self, tail: Array, first: Values, step: int, mean: Values, trials: Values
    ) -> Array:
        result = np.asarray(np.log(np.maximum(tail, UNDERFLOW)))
        if (far := tail < UNDERFLOW).any():
            family, (starts, means, sizes) = self._entries(far, first, mean, trials)
            result[far] = log_tail(lambda count: family.log_pmf(count, means, sizes), starts, step)
        return result

    def quantile(self, q: Values, mean: Values, trials: Values = 1) -> Array:
        """The smallest count whose cdf is at least `q`."""
        spread = np.sqrt(self.variance(mean, trials))
        normal = np.rint(mean + np.clip(special.ndtri(q), -8, 8) * spread)
        guess = np.asarray(np.clip(normal, 0, self.largest(trials)))
        # A cdf that is a sum can fall short of 1 by its rounding errors.
        top = 1 if self.is_quadratic else 1 - 1e-9
        family, (levels, means, sizes) = self._entries(
            np.ones(guess.shape, bool), np.minimum(q, top), mean, trials
        )

        def reaches(count: Array, rows: Array) -> Array:
            cdf = family.select(means.shape, rows).cdf(count, means[rows], sizes[rows])
            return np.asarray(~(cdf < levels[rows]))

        found = first_count(reaches, guess.ravel()).reshape(guess.shape)
        return np.where(np.less(q, 1), np.maximum(found, self.smallest), self.largest(trials))

    def sample(self, rng: np.random.Generator, mean: Values, trials: Values = 1) -> Array:
        """One random count for each mean."""
        return self.quantile(rng.random(np.broadcast(mean, trials).shape), mean, trials)

    def deviance(self, y: Values, mean: Values, trials: Values = 1) -> Array:
        """Twice the log-likelihood lost by `mean`, against the mean that suits `y` best."""
        link = LINKS["logit" if self.has_trials else "log"]
        own = self.log_pmf(y, mean, trials)
        near = link.forward((y + 0.5) / (trials + 1) if self.has_trials else y + 0.5) + 0 * own
        best = golden_maximum(
            lambda eta: self.log_pmf(y, link.mean(eta, trials), trials), near - 22, near + 22
        )
        return np.asarray(2 * np.maximum(best - own, 0))

    def likelihood(
        self, y: Array, trials: Array, eta: Array, link: Link, expected: bool = False
    ) -> Likelihood:
        """What the fitter needs. Only a `QuadraticFamily` is asked for `expected` weights."""

        def log_pmf(eta: Array, factors: Array) -> Array:
            pairs = zip(self.parameters.items(), factors, strict=True)
            family = self._with({name: value * by for (name, value), by in pairs})
            return family.log_pmf(y, link.mean(eta, trials), trials)

        return NumericalLikelihood(log_pmf, eta, len(self.extras))


def _floats(*given: Values) -> list[Array]:
    return [np.asarray(values, dtype=float) for values in given]


_SHORTCUTS = {"variance", "is_quadratic", "log_zero", "_cdf", "_sf", "_consecutive_pmf", "cdf_step"}
_SHORTCUTS |= {"sample", "deviance", "likelihood"}
