"""Tests for dependence that the model has left in its residuals."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from residlab.stats.arrays import Array
from residlab.stats.diagnosis.batches import Batch, TestedModel
from residlab.stats.diagnosis.calibration import Alignment, Ranking, combine, rank
from residlab.stats.diagnosis.checks import Check, ResidualTest, SimpleTest
from residlab.stats.display import number
from residlab.stats.fitter.elimination import apply, find_cells, summing_matrix
from residlab.stats.formulas.variables import Variable, column, factor, readable_columns


def _standardised(residuals: Array) -> Array:
    centred = residuals - residuals.mean(axis=1, keepdims=True)
    return np.asarray(centred / (centred.std(axis=1, keepdims=True) + 1e-6))


class Grouping(SimpleTest):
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

    def measure(self, batch: Batch) -> Array:
        residuals = _standardised(batch.pearson[:, self.known])
        sums = apply(self.sums, residuals)
        products = np.vecdot(sums, sums) - np.vecdot(residuals, residuals)
        return np.asarray(products[:, None] / self.pairs)

    def describe(self, check: Check, measured: Array) -> Check:
        reading = (
            f"Residuals that share a level of {self.label} have a correlation of "
            f"{number(check.statistic)}; {check.usual}."
        )
        advice = (
            f"The effects of {self.label} may not be normal. Plot its cluster averages."
            if self.in_model
            else f"Rows that share a level of {self.label} are not independent. Either they need "
            f"(1 | {self.label}), or a variable that differs between its levels is missing."
        )
        return check.with_words(
            check.statistic - check.expected, "excess correlation", reading, advice
        )


class Neighbours:
    """Pairs of successive times within each series. Rows that share both are pooled."""

    def __init__(self, series: Array, times: Array) -> None:
        known = (series >= 0) & (times >= 0)
        places, cells = np.full(len(times), -1), np.empty((2, 0))
        if known.any():
            cells, places[known] = find_cells(np.array([series, times])[:, known])
        self.sums = summing_matrix(places, cells.shape[1])
        self.root_sizes = np.sqrt(np.bincount(places[known]))
        self.earlier = np.flatnonzero(np.diff(cells[0]) == 0)  # the first of each pair
        self.series_count = len(self.root_sizes) - len(self.earlier)
        self.is_pooled = len(self.root_sizes) < 0.9 * int(known.sum())

    def correlation(self, pearson: Array) -> Array:
        residuals = _standardised(apply(self.sums, pearson) / self.root_sizes)
        products = residuals[:, self.earlier] * residuals[:, self.earlier + 1]
        return np.asarray(products.mean(axis=1))


def _series_in_model(tested: TestedModel, groups: Mapping[str, pd.Categorical]) -> dict[str, Array]:
    """The groupings, the model's factors, and those factors together."""
    columns = {name: column(tested.data, name) for name in tested.covariates}
    terms = tested.model.design.terms if tested.model else None
    variables = terms.variables() if terms else []
    made_factors = [node.parts[0].value for node in variables if node.is_factor_of_a_column]
    factors = {
        name: factor(values).codes
        for name, values in columns.items()
        if isinstance(values, pd.Categorical) or name in made_factors
    }
    if len(factors) > 1:
        factors[" and ".join(factors)] = find_cells(np.array([*factors.values()], np.int64))[1]
    return {name: each.codes for name, each in (tested.clusters | dict(groups)).items()} | factors


def _choose_series(
    tested: TestedModel, times: Array, groups: Mapping[str, pd.Categorical]
) -> dict[str, Neighbours]:
    """What to test along the times: the finest series, and all rows as one, whose name is empty."""

    def usable(labellings: Mapping[str, Array]) -> dict[str, Neighbours]:
        found = {n: Neighbours(codes.astype(np.int64), times) for n, codes in labellings.items()}
        enough = max(3, np.sum(times >= 0) / 10)
        return {name: each for name, each in found.items() if len(each.earlier) >= enough}

    whole = Neighbours(np.zeros_like(times), times)
    options = usable(_series_in_model(tested, groups))
    is_panel = 2 * len(whole.root_sizes) <= np.sum(times >= 0)  # two rows a time, on average
    if is_panel and all(each.is_pooled for each in options.values()):
        # A column tells the series apart if no time repeats under it, and it has no more levels
        # than that calls for.
        columns, most = readable_columns(tested.data), 2 * whole.root_sizes.max(initial=0) ** 2
        others = usable({name: pd.factorize(values)[0] for name, values in columns.items()})
        options |= {
            name: each
            for name, each in others.items()
            if each.root_sizes.max() == 1 and each.series_count <= most
        }
    if not options:
        return {"": whole}
    finest = max(options, key=lambda n: (not options[n].is_pooled, options[n].series_count))
    return {finest: options[finest]} | ({} if is_panel else {"": whole})


class Ordering(ResidualTest):
    """The correlation between neighbours along an ordering, within each series if it has any."""

    def __init__(
        self,
        label: str,
        values: Variable,
        tested: TestedModel,
        groups: Mapping[str, pd.Categorical],
    ) -> None:
        self.name, self.label = f"order: {label}", label
        self.series = _choose_series(tested, pd.factorize(values, sort=True)[0], groups)
        if min(len(each.earlier) for each in self.series.values()) < 3:
            self.skipped = f"{label} gives fewer than three pairs of neighbours."

    def measure(self, batch: Batch) -> Array:
        return np.column_stack([s.correlation(batch.pearson) for s in self.series.values()])

    def judge(self, measured: Array, align: Alignment) -> tuple[Check, Ranking | None]:
        values = align(measured).T
        singles = [rank(each, two_sided=True) for each in values]
        ranking = combine(singles)[0]
        best = int(np.argmin([single.key[0] for single in singles]))
        check = Check.of(self.name, values[best], ranking)
        return self._describe(check, within=list(self.series)[best]), ranking

    def _scope(self, within: str) -> str:
        scope = f"within {within}" if within else "over all rows"
        if self.series[within].is_pooled:
            scope += f", pooling rows of equal {self.label}"
        return scope

    def _describe(self, check: Check, within: str) -> Check:
        reading = (
            f"Neighbouring residuals along {self.label} ({self._scope(within)}) have a "
            f"correlation of {number(check.statistic)}; {check.usual}."
        )
        advice = (
            f"Plot the residuals along {self.label}. A missing trend or season, or a random slope "
            f"in {self.label}, can explain this; otherwise the model needs serial correlation."
        )
        label = f"excess correlation {self._scope(within)}"
        for other in self.series.keys() - {within}:
            label += f"; also tested {self._scope(other)}"
        return check.with_words(check.statistic - check.expected, label, reading, advice)
