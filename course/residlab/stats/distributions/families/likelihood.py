"""What the fitter asks of a family: each row's log-likelihood, and its derivatives.

Arrays have one row for each response. In the symbols of docs/methods.md, `score` is s, `curvature`
is c and `weight` is w. A log-likelihood may leave out terms that are free of the parameters and
vanish at y = 0.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from residlab.stats.arrays import Array, Values


class Likelihood(ABC):
    """A family's log-likelihood at the linear predictor eta."""

    is_concave: ClassVar[bool] = False
    score: Array  # the derivative in eta
    curvature: Array  # minus the second derivative: the observed information
    weight: Array  # in Laplace's determinant: the curvature itself, or its expectation

    @abstractmethod
    def rows(self) -> Array:
        """Each row's log-likelihood."""

    def totals(self) -> tuple[Array, list[Array]]:
        """Each response's log-likelihood, and `extra_scores` or columns of their averages."""
        return self.rows().sum(axis=1), self.extra_scores()

    @abstractmethod
    def weight_slope(self) -> Array:
        """The derivative of the weight in eta."""

    def extra_scores(self) -> list[Array]:
        """The derivative of `rows` in the log of each of the family's extra parameters."""
        return []

    def extra_slopes(self) -> list[tuple[Values, Values]]:
        """The same derivatives of the score and of the weight."""
        return []


# Central differences of seven points, for the first three derivatives.
_STEP = 0.02
_POINTS = _STEP * np.arange(-3, 4)
_FIRST = np.array([-1, 9, -45, 0, 45, -9, 1]) / (60 * _STEP)
_SECOND = np.array([2, -27, 270, -490, 270, -27, 2]) / (180 * _STEP**2)
_THIRD = np.array([1, -8, 13, 0, -13, 8, -1]) / (8 * _STEP**3)
_EXTRA_STEP = 1e-3


class NumericalLikelihood(Likelihood):
    """Derivatives by differences, for a family that gives only its probabilities.

    `log_pmf(eta, factors)` multiplies each extra parameter by its factor.
    """

    def __init__(self, log_pmf: Callable[[Array, Array], Array], eta: Array, extras: int) -> None:
        self.log_pmf, self.eta, self.extras = log_pmf, eta, extras
        self.around = self._around(np.ones(extras))
        self.score = self.around @ _FIRST
        self.weight = self.curvature = -(self.around @ _SECOND)

    def _around(self, factors: Array) -> Array:
        return np.stack([self.log_pmf(self.eta + step, factors) for step in _POINTS], axis=-1)

    def _in_extras(self, measure: Callable[[Array], Array]) -> list[Array]:
        nudges = np.exp(_EXTRA_STEP * np.eye(self.extras))
        return [(measure(nudge) - measure(1 / nudge)) / (2 * _EXTRA_STEP) for nudge in nudges]

    def rows(self) -> Array:
        return self.around[..., len(_POINTS) // 2]

    def weight_slope(self) -> Array:
        return np.asarray(-(self.around @ _THIRD))

    def extra_scores(self) -> list[Array]:
        return self._in_extras(lambda factors: self.log_pmf(self.eta, factors))

    def extra_slopes(self) -> list[tuple[Values, Values]]:
        return [(slope @ _FIRST, -(slope @ _SECOND)) for slope in self._in_extras(self._around)]
