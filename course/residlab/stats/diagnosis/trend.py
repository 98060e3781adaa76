"""The test for a trend in the Pearson residuals, against the fitted mean and each covariate."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.polynomial.legendre import legvander

from residlab.stats.arrays import Array
from residlab.stats.diagnosis.batches import Batch, TestedModel
from residlab.stats.diagnosis.calibration import Alignment, Ranking, combine, rank, squared_distance
from residlab.stats.diagnosis.checks import Check, ResidualTest
from residlab.stats.display import number
from residlab.stats.fitter.basis import orthonormal
from residlab.stats.fitter.elimination import apply, summing_matrix
from residlab.stats.formulas.variables import Variable, column

FITTED = "fitted mean"
DEGREE = 4
BINS = 100
_EFFECT = "trend, in residual SDs"


class Covariate:
    """Orthonormal contrasts: between a factor's levels, or polynomials in a number's rank."""

    def __init__(self, values: Variable) -> None:
        self.curves: Array | None = None
        if isinstance(values, pd.Categorical):
            bins = values.codes.astype(np.int64)
        else:
            ranks = pd.Series(values, dtype=float).rank()
            places = ((ranks - 0.5) / ranks.count() * BINS) // 1
            bins, centres = pd.factorize(places)
        sizes = np.bincount(bins[bins >= 0])
        self.sums, self.root_sizes = summing_matrix(bins, len(sizes)), np.sqrt(sizes)
        if len(sizes) > 1 and not isinstance(values, pd.Categorical):
            curves = legvander((centres.to_numpy() + 0.5) * 2 / BINS - 1, DEGREE)
            self.curves = orthonormal(curves * self.root_sizes[:, None]).columns[1:]
            self.curves /= np.sqrt(len(sizes))
        self.width = len(sizes) if self.curves is None else len(self.curves)

    def components(self, residuals: Array) -> Array:
        scores: Array = apply(self.sums, residuals) / self.root_sizes
        if self.curves is not None:
            return np.asarray(scores @ self.curves.T)
        flat = self.root_sizes / np.linalg.norm(self.root_sizes)
        return np.asarray(scores - np.outer(scores @ flat, flat))


def _fitted_components(eta: Array, residuals: Array) -> Array:
    """The same for the fitted mean, which every refit moves. Squashing it stands in for ranking."""
    centred = eta - eta.mean(axis=1, keepdims=True)
    variance = np.vecdot(centred, centred)[:, None] / eta.shape[1]
    squashed = centred / np.sqrt(centred**2 + 1.5 * variance + 1e-8)
    powers = np.ones((len(eta), DEGREE + 1, eta.shape[1]))
    for degree in range(DEGREE):
        np.multiply(powers[:, degree], squashed, out=powers[:, degree + 1])
    gram = powers @ powers.mT + 1e-6 * eta.shape[1] * np.eye(DEGREE + 1)
    return np.linalg.solve(np.linalg.cholesky(gram), powers @ residuals[..., None])[:, 1:, 0]


class Trend(ResidualTest):
    name = "trend"

    def __init__(self, tested: TestedModel, further: Iterable[str]) -> None:
        self.rows, self.in_model = len(tested.y), tested.covariates if tested.model else None
        has_links = tested.model and len(tested.model.family.links) > 1
        self.or_the_link = ", or the link" if has_links else ""
        names = dict.fromkeys([*tested.covariates, *further])
        self.covariates = {name: Covariate(column(tested.data, name)) for name in names}
        self.table = pd.DataFrame(
            np.nan, [FITTED, *names], ["p_value", "adjusted_p_value", "effect"]
        )

    def measure(self, batch: Batch) -> Array:
        # Scaled to variance 1, so that overdispersion alone is not taken for a trend.
        pearson = batch.pearson
        scaled = pearson / np.sqrt(np.vecdot(pearson, pearson)[:, None] / self.rows + 1e-4)
        parts = [_fitted_components(batch.fixed_part, scaled)]
        parts += [covariate.components(scaled) for covariate in self.covariates.values()]
        return np.hstack(parts)

    def judge(self, measured: Array, align: Alignment) -> tuple[Check, Ranking | None]:
        widths = [DEGREE, *(covariate.width for covariate in self.covariates.values())]
        parts = np.split(align(measured), np.cumsum(widths)[:-1], axis=1)
        # Leave out whatever the fit forces to zero in every refit.
        free = [index for index, part in enumerate(parts) if part.var(axis=0).sum() > 1e-3]
        if not free:
            reason = "The fit already matches the average at every value of its covariates."
            return Check.not_run(self.name, reason), None
        distances = np.array([squared_distance(parts[index]) for index in free])
        singles = [rank(distance, two_sided=False) for distance in distances]
        ranking, adjusted = combine(singles)
        sizes = [np.linalg.norm(parts[i][0] - parts[i][1:].mean(axis=0)) for i in free]
        p_values = [single.p_values[0] for single in singles]
        self.table.iloc[free] = np.column_stack([p_values, adjusted, sizes / np.sqrt(self.rows)])
        # Where the evidence is as strong, a covariate says more than the fitted mean does.
        best = min(range(len(free)), key=lambda i: (p_values[i], free[i] == 0, singles[i].key[0]))
        check = Check.of(self.name, distances[best], singles[best])
        return self._describe(
            replace(check, p_value=float(ranking.p_values[0])), free[best]
        ), ranking

    def _describe(self, check: Check, strongest: int) -> Check:
        """`strongest` is a row of the table, whose first is the fitted mean."""
        name, effect = self.table.index[strongest], self.table["effect"].iloc[strongest]
        against = name if strongest else "the fitted mean"
        reading = (
            f"The average Pearson residual moves most clearly with {against}, by {number(effect)} "
            "of the residuals' standard deviation."
        )
        if not strongest:
            cause = "a missing curve, interaction or offset" + self.or_the_link
        elif self.in_model is None:
            cause = f"the way in which the model uses {name}, or from leaving it out"
        elif name not in self.in_model:
            cause = f"leaving {name} out of the model (as an offset, if it measures exposure)"
        elif self.covariates[name].curves is None or len(self.covariates[name].root_sizes) < 3:
            # The fit has already matched a weighted average at each level.
            reading = f"Within the levels of {name}, small and large means are missed differently."
            cause = f"a missing interaction with {name}"
        else:
            cause = f"a missing curve such as poly({name}, 2), or an interaction with {name}"
            cause += self.or_the_link
        advice = (
            f"Plot the residuals against {against}, with group averages. The trend may come from "
            f"{cause}. A left-out grouping or a few extreme counts can also imitate one."
        )
        return check.with_words(effect, _EFFECT, reading, advice)
