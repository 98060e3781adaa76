"""Tests for dependence that the model has left in its residuals."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from residlab.stats.arrays import Array
from residlab.stats.diagnosis.checks import Check, Probe, number
from residlab.stats.diagnosis.evidence import Evidence
from residlab.stats.fitter.elimination import apply, find_cells, summing_matrix
from residlab.stats.formulas.variables import Variable


def _standardised(residuals: Array) -> Array:
    centred = residuals - residuals.mean(axis=1, keepdims=True)
    return np.asarray(centred / (centred.std(axis=1, keepdims=True) + 1e-6))


class Grouping(Probe):
    """The average correlation between two residuals of one group."""

    two_sided = False

    def __init__(self, label: str, groups: pd.Categorical, in_model: bool) -> None:
        self.name, self.label, self.in_model = f"group: {label}", label, in_model
        self.known = groups.codes >= 0
        codes = groups.codes[self.known].astype(np.int64)
        sizes = np.bincount(codes)
        self.sums, self.pairs = summing_matrix(codes, len(sizes)), sizes @ (sizes - 1)
        if len(sizes) < 2 or not self.pairs:
            self.skipped = f"{label} needs two or more groups, and two rows in one of them."

    def measure(self, evidence: Evidence) -> Array:
        residuals = _standardised(evidence.pearson[:, self.known])
        sums = apply(self.sums, residuals)
        products = np.vecdot(sums, sums) - np.vecdot(residuals, residuals)
        return np.asarray(products[:, None] / self.pairs)

    def word(self, check: Check, measured: Array) -> Check:
        reading = (
            f"Residuals that share a level of {self.label} have a correlation of "
            f"{number(check.statistic)}; {check.usual}."
        )
        advice = (
            f"The effects of {self.label} may not be normal. Plot its cluster averages."
            if self.in_model
            else f"Rows that share a level of {self.label} are not independent. Try adding "
            f"(1 | {self.label})."
        )
        return check.saying(check.statistic - check.expected, "excess correlation", reading, advice)


class Ordering(Probe):
    """The correlation between neighbours along an ordering.

    Where values repeat, as visits do, neighbours are sought within the levels of a grouping.
    Rows that still tie are pooled.
    """

    def __init__(self, label: str, values: Variable, groupings: Mapping[str, pd.Categorical]):
        self.name, self.label, self.within = f"order: {label}", label, ""
        times = pd.factorize(values, sort=True)[0]
        self._link(np.zeros_like(times), times)
        if len(self.root_sizes) < np.sum(times >= 0):
            options = {name: groups.codes.astype(np.int64) for name, groups in groupings.items()}
            options[""] = np.zeros_like(times)
            self.within = max(options, key=lambda name: self._link(options[name], times))
            self._link(options[self.within], times)
        if len(self.earlier) < 3:
            self.skipped = f"{label} gives fewer than three pairs of neighbours."

    def _link(self, series: Array, times: Array) -> int:
        """Find the neighbours within each series, and return how many pairs there are."""
        known = (series >= 0) & (times >= 0)
        places, cells = np.full(len(times), -1), np.empty((2, 0))
        if known.any():
            cells, places[known] = find_cells(np.array([series, times])[:, known])
        self.sums = summing_matrix(places, cells.shape[1])
        self.root_sizes = np.sqrt(np.bincount(places[known]))
        self.earlier = np.flatnonzero(np.diff(cells[0]) == 0)
        return len(self.earlier)

    def measure(self, evidence: Evidence) -> Array:
        residuals = _standardised(apply(self.sums, evidence.pearson) / self.root_sizes)
        products = residuals[:, self.earlier] * residuals[:, self.earlier + 1]
        return np.asarray(products.mean(axis=1, keepdims=True))

    def word(self, check: Check, measured: Array) -> Check:
        within = f" within {self.within}" if self.within else ""
        reading = (
            f"Neighbouring residuals along {self.label}{within} have a correlation of "
            f"{number(check.statistic)}; {check.usual}."
        )
        advice = (
            f"Plot the residuals along {self.label}. A missing trend or season, or a random slope "
            f"in {self.label}, can explain this; otherwise the model needs serial correlation."
        )
        return check.saying(check.statistic - check.expected, "excess correlation", reading, advice)
