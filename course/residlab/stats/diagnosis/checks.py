"""The result of one test, and what every kind of test provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from math import nan
from typing import ClassVar

import numpy as np

from residlab.stats.arrays import Array
from residlab.stats.diagnosis.batches import Batch
from residlab.stats.diagnosis.calibration import Alignment, Ranking, rank
from residlab.stats.display import number


@dataclass(frozen=True)
class Check:
    """The result of one test, as `Diagnosis.tests` holds it.

    Attributes
    ----------
    p_value, adjusted_p_value : float
        The test's own, and the one that allows for the other tests.
    statistic : float
        The data's.
    simulated : ndarray
        The simulations' statistics.
    expected, low, high : float
        Their median, and the range that holds 95% of them.
    effect : float
        The size of the departure, in the units that `effect_label` names.
    reading, advice : str
        What was found, and what to try should the test reject.
    skipped : str or None
        Why the test does not apply, if so.
    """

    name: str
    p_value: float = nan
    adjusted_p_value: float = nan
    statistic: float = nan
    expected: float = nan
    low: float = nan
    high: float = nan
    effect: float = nan
    effect_label: str = ""
    reading: str = ""
    advice: str = ""
    skipped: str | None = None
    simulated: Array = field(default_factory=lambda: np.empty(0), repr=False, compare=False)

    @staticmethod
    def of(name: str, values: Array, ranking: Ranking) -> "Check":
        low, expected, high = map(float, np.quantile(values[1:], [0.025, 0.5, 0.975]))
        p_value, statistic = float(ranking.p_values[0]), float(values[0])
        return Check(name, p_value, nan, statistic, expected, low, high, simulated=values[1:])

    @staticmethod
    def not_run(name: str, reason: str) -> "Check":
        return Check(name, reading=reason, skipped=reason)

    @property
    def above(self) -> bool:
        return self.statistic > self.expected

    @property
    def usual(self) -> str:
        return f"a true model usually gives {number(self.low)} to {number(self.high)}"

    def with_words(self, effect: float, effect_label: str, reading: str, advice: str) -> "Check":
        return replace(
            self, effect=float(effect), effect_label=effect_label, reading=reading, advice=advice
        )


class ResidualTest(ABC):
    """One test: it measures the data and each simulation, and then ranks the data among them."""

    name: str
    skipped: str | None = None  # why it does not apply

    @abstractmethod
    def measure(self, batch: Batch) -> Array:
        """One row of numbers for each response."""

    @abstractmethod
    def judge(self, measured: Array, align: Alignment) -> tuple[Check, Ranking | None]:
        """From all those rows, the data's first. There is no ranking if nothing can be tested."""


class SimpleTest(ResidualTest):
    """A test whose statistic is column 0 of `measure`. Further columns serve its wording."""

    two_sided: ClassVar[bool] = True

    @abstractmethod
    def describe(self, check: Check, measured: Array) -> Check:
        """Add the effect size, the reading, and what to try should the test reject."""

    def aligned(self, statistic: Array, align: Alignment) -> Array:
        return align(statistic)

    def judge(self, measured: Array, align: Alignment) -> tuple[Check, Ranking | None]:
        values = self.aligned(measured[:, :1], align)[:, 0]
        ranking = rank(values, self.two_sided)
        return self.describe(Check.of(self.name, values, ranking), measured), ranking


class SizeTest(SimpleTest):
    """A test whose statistic is a size, and so is aligned on the log scale."""

    spread_varies: ClassVar[bool] = False

    def aligned(self, statistic: Array, align: Alignment) -> Array:
        shifted = np.exp(align(np.log(statistic + 1e-3), self.spread_varies)) - 1e-3
        return np.vstack([statistic[0], np.maximum(shifted[1:], 0)])
