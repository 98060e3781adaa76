"""The result of one test, and what every kind of test provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from math import nan
from typing import ClassVar

import numpy as np

from residlab.stats.arrays import Array
from residlab.stats.diagnosis.calibration import Alignment, Ranking, rank
from residlab.stats.diagnosis.evidence import Evidence


@dataclass(frozen=True)
class Check:
    """`expected` is the simulations' median statistic; 95% of them lie from `low` to `high`."""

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

    @property
    def above(self) -> bool:
        return self.statistic > self.expected

    @property
    def usual(self) -> str:
        return f"a true model usually gives {number(self.low)} to {number(self.high)}"

    def saying(self, effect: float, effect_label: str, reading: str, advice: str) -> "Check":
        return replace(
            self, effect=float(effect), effect_label=effect_label, reading=reading, advice=advice
        )


class Probe(ABC):
    """One test. Its statistic is column 0 of `measure`; further columns serve its wording."""

    name: str
    two_sided: ClassVar[bool] = True
    skipped: str | None = None

    @abstractmethod
    def measure(self, evidence: Evidence) -> Array:
        """One row for each response."""

    @abstractmethod
    def word(self, check: Check, measured: Array) -> Check:
        """Add the effect size, the reading, and what to try should the test reject."""

    def aligned(self, statistic: Array, align: Alignment) -> Array:
        return align(statistic)

    def judge(self, measured: Array, align: Alignment) -> tuple[Check, Ranking | None]:
        values = self.aligned(measured[:, :1], align)[:, 0]
        ranking = rank(values, self.two_sided)
        return self.word(Check.of(self.name, values, ranking), measured), ranking


class PositiveProbe(Probe):
    """A test whose statistic is a size, and so is aligned on the log scale."""

    spread_varies: ClassVar[bool] = False

    def aligned(self, statistic: Array, align: Alignment) -> Array:
        shifted = np.exp(align(np.log(statistic + 1e-3), self.spread_varies)) - 1e-3
        return np.vstack([statistic[0], np.maximum(shifted[1:], 0)])


def skipped(name: str, reason: str) -> Check:
    return Check(name, reading=reason, skipped=reason)


def number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.3g}"
