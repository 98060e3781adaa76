"""Any other fitter's model, known only by the responses that it simulates."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from residlab.errors import InputError
from residlab.stats.arrays import Array, Seed, Values, counts, generator, numbers, pick, require
from residlab.stats.distributions.families.base import Family
from residlab.stats.distributions.fitted import Fitted
from residlab.stats.fitter.problem import CHUNK_ENTRIES
from residlab.stats.formulas.design import as_frame

FEWEST_SIMULATIONS = 19


@dataclass(frozen=True, eq=False)
class Empirical(Family):
    """Each row's distribution is that of its pool of counts, whatever the mean."""

    # Every count of every pool, in order, as the complex number row + count i. NumPy sorts those by
    # row and then by count, so one search serves all rows.
    keys: Array
    variances: Array
    row: Array
    name = "simulated"
    links = ()

    @property
    def _pool_size(self) -> int:
        return len(self.keys) // len(self.variances)

    def select(self, shape: tuple[int, ...], index: Any) -> Self:
        return replace(self, row=pick(self.row, shape, index))

    def variance(self, mean: Values, trials: Values = 1) -> Array:
        return np.asarray(self.variances[self.row] + 0 * mean)

    def _cdf(self, y: Values, mean: Values, trials: Values) -> Any:
        found = np.searchsorted(self.keys, self.row + 1j * y, side="right")
        return (found - self.row * self._pool_size) / self._pool_size

    def _sf(self, y: Values, mean: Values, trials: Values) -> Any:
        return 1 - self._cdf(y, mean, trials)

    def _log_pmf(self, y: Values, mean: Values, trials: Values) -> Any:
        return np.log(self._cdf(y, mean, trials) - self._cdf(y - 1, mean, trials))

    def deviance(self, y: Values, mean: Values, trials: Values = 1) -> Array:
        raise InputError(
            "Simulations give no likelihood, and so no deviance residuals. Use kind='quantile'."
        )


class Simulations:
    """What `from_simulations` returns, for the plots and `diagnose` to take in place of a model.

    Each row's distribution comes from the data and the simulations pooled. Leaving the data out
    would make them look further from it than any simulation.

    Attributes
    ----------
    y : ndarray
    simulated : ndarray
        One response a row.
    data : DataFrame

    Examples
    --------
    >>> model = rl.fit("Days ~ Eth", rl.data.load("quine"))
    >>> rl.from_simulations(model.y, model.simulate(99))
    <Simulations: 99 of 146 rows>
    """

    is_mixed = False
    clusters: ClassVar[dict[str, pd.Categorical]] = {}
    notes = (
        "These simulations were not refitted. Data lie closer to the model fitted to them than "
        "its simulations do, so the p-values tend to be too large and can miss a real defect.",
    )

    def __init__(
        self,
        observed: ArrayLike,
        simulated: ArrayLike,
        data: Any = None,
        mean: ArrayLike | None = None,
    ) -> None:
        self.y = counts(observed, "The observed values")
        self.simulated = counts(simulated, "The simulated values")
        rows, shape = self.y.size, self.simulated.shape
        if self.y.ndim != 1 or rows < 2:
            raise InputError("The observed values must be one list of at least two counts.")
        if len(shape) == 2 and shape[0] == rows != shape[1]:
            self.simulated = self.simulated.T
        elif len(shape) < 2 or shape[-1] != rows:
            raise InputError(
                f"The simulations must have the shape (simulations, {rows}), to match the observed "
                f"values, not {shape}."
            )
        self.simulated = self.simulated.reshape(-1, rows)
        if len(self.simulated) < FEWEST_SIMULATIONS:
            raise InputError(f"A p-value of 0.05 needs at least {FEWEST_SIMULATIONS} simulations.")
        self.data = pd.DataFrame(index=range(rows)) if data is None else as_frame(data)
        if len(self.data) != rows:
            raise InputError(f"data has {len(self.data):,} rows, for {rows:,} observed values.")
        self._mean = self._pool().mean(axis=0) if mean is None else self._checked(mean)

    def _checked(self, mean: ArrayLike) -> Array:
        given, simulated = numbers(mean, "mean"), self.simulated.mean(axis=0)
        if given.shape != self.y.shape:
            raise InputError(
                f"mean has the shape {given.shape}, for {len(self.y):,} observed values."
            )
        require(given >= 0, given, "mean must not be negative")
        totals = self.simulated.sum(axis=1)
        if abs(given.sum() - totals.mean()) > 0.25 * totals.mean() + 3 * totals.std():
            raise InputError(
                f"mean averages {given.mean():.3g}, but the simulations {simulated.mean():.3g}. "
                "Give the response's mean on the count scale, not a probability or a log."
            )
        return given

    def __repr__(self) -> str:
        return f"<Simulations: {len(self.simulated):,} of {len(self.y):,} rows>"

    def _pool(self) -> Array:
        return np.vstack([self.y, self.simulated])

    @cached_property
    def _fitted(self) -> Fitted:
        pool, rows = self._pool(), np.arange(len(self.y))
        keys = (rows[:, None] + 1j * np.sort(pool.T)).ravel()
        variances = np.mean((pool - self._mean) ** 2, axis=0)
        family = Empirical(keys, np.where(variances > 0, variances, 1), rows)
        # With a count mean of its own, the mean alone is not taken to fix the distribution.
        return Fitted(self.y, self._mean, np.ones(len(rows)), family, _count_mean=self._mean)

    def fitted(self, target: str | None = None) -> Fitted:
        """The counts with their distributions. The target is whichever the simulations have."""
        return self._fitted

    def mean(self, target: str | None = None) -> Array:
        """Each row's mean."""
        return self._mean

    def residuals(self, kind: str = "pearson", target: str | None = None, seed: Seed = 0) -> Array:
        """Raw, Pearson or quantile residuals, as `Model.residuals` gives them."""
        return self._fitted.residuals(kind, seed)

    def simulate(self, count: int = 1, *, seed: Seed = 0, conditional: bool = False) -> Array:
        """`count` of the simulations, chosen at random, or all of them if there are no more."""
        order = generator(seed, "simulations").permutation(len(self.simulated))
        return np.asarray(self.simulated[order[:count]])

    def replicates(
        self, count: int = 249, target: str | None = None, *, seed: Seed = 0
    ) -> Iterator[Fitted]:
        """The same simulations in chunks, each standing in for the data. None is refitted."""
        chosen, size = self.simulate(count, seed=seed), max(1, CHUNK_ENTRIES // len(self.y))
        for start in range(0, len(chosen), size):
            yield self._fitted.at(chosen[start : start + size]).select(...)


def from_simulations(
    y: ArrayLike, simulations: ArrayLike, data: Any = None, mean: ArrayLike | None = None
) -> Simulations:
    """Bring a model from any other fitter to the plots and to `diagnose`.

    Parameters
    ----------
    y : array_like
        The observed counts.
    simulations : array_like
        Responses simulated from the fitted model, or posterior predictive draws: one a row, or one
        a column, or of the shape (chains, draws, rows). At least 19, and better 250 or more.
    data : DataFrame, optional
        Columns to plot against and to test for trends, row for row with `y`.
    mean : array_like, optional
        The fitted means on the count scale. By default they are estimated from the simulations.

    Returns
    -------
    Simulations

    Examples
    --------
    >>> data = rl.simulate(300, curvature=0.4).data
    >>> draws = rl.fit("y ~ x", data).simulate(249)
    >>> "trend" in rl.diagnose(rl.from_simulations(data.y, draws, data=data)).flagged
    True
    """
    return Simulations(y, simulations, data, mean)
