"""Rough score tests, which need no refit and pick the few changes that deserve one."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, reduce
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, special

from residlab.errors import InputError
from residlab.stats.arrays import Array
from residlab.stats.formulas.encoding import INTERCEPT
from residlab.stats.formulas.syntax import Node
from residlab.stats.formulas.terms import Term, Terms, read_predictor
from residlab.stats.formulas.variables import Variable, evaluate, factor
from residlab.stats.model import Model
from residlab.stats.repair.changes import Cause, Change

LENIENT_LEVEL = 0.1
MOST_FOR_A_CAUSE = 3
MOST_LEVELS = 30  # of a factor in a new term


class Score(NamedTuple):
    chi2: float
    df: int

    @property
    def promise(self) -> float:
        """The excess over what chance could give, which ranks scores of different df."""
        return self.chi2 - self.df - 3 * float(np.sqrt(self.df))


class Screen:
    """A fitted model, seen as a weighted regression whose residuals are the Pearson residuals."""

    def __init__(self, model: Model) -> None:
        self.model, self.fitted = model, model.fitted("conditional")
        self.pearson = self.fitted.residuals("pearson")
        link, trials = model.link, model.trials
        eta = link.forward(link.bound(self.fitted.mean / trials))
        slope = (link.mean(eta + 1e-4, trials) - link.mean(eta - 1e-4, trials)) / 2e-4
        self.root_weight = slope / np.sqrt(self.fitted.variance) + 1e-100
        self.basis = _span(self._whiten(model.design.matrix * self.root_weight[:, None]))
        self.residuals = self._whiten(self.pearson[:, None], power=-1)[:, 0]
        self._variable = cache(self._columns_of)

    def shortlist(self, changes: Iterable[Change]) -> list[Change]:
        """For each cause the most promising changes, and those that only a refit can judge."""
        kept, promising = [], defaultdict[Cause, dict[Change, float]](dict)
        for change in changes:
            with suppress(InputError):  # such as a term that these rows cannot give
                score = self._test(change)
                if score is None:
                    kept.append(change)
                elif score.df and special.chdtrc(score.df, score.chi2) < LENIENT_LEVEL:
                    promising[change.cause][change] = score.promise
        for rated in promising.values():
            kept += sorted(rated, key=rated.__getitem__)[-MOST_FOR_A_CAUSE:]
        return kept

    def _test(self, change: Change) -> Score | None:
        if not change.add:
            return self._of_zeros(*change.columns) if change.columns else None
        terms = read_predictor(" + ".join(change.add))
        if terms.random:
            return self._of_random(*terms.random[0])
        offsets = [(node,) for node in terms.offsets]  # screened as if their slope were free
        block = np.hstack([self._term(term) for term in terms.fixed + offsets])
        whitened = self._whiten(block * self.root_weight[:, None])
        return _score(whitened, self.basis, self.residuals)

    def _of_zeros(self, name: str) -> Score:
        """Does the column predict which rows are zero, beyond what their means do?"""
        chance = self.fitted.pmf(0)
        surplus = (self.model.y == 0) - chance
        flat = _span(np.ones((len(surplus), 1)))
        return _score(self._variable(Node("name", name)), flat, surplus / surplus.std())

    def _of_random(self, effects: Terms, grouping: Term) -> Score | None:
        """Do the residuals have a level, or a slope, of their own in each cluster?"""
        labels = (factor(self._evaluate(node)).codes.astype(np.int64) for node in grouping)
        codes = reduce(lambda a, b: pd.factorize(a * (b.max() + 1) + b)[0], labels)
        column = self.root_weight[:, None]
        if effects.fixed:
            column = self._term(effects.fixed[0]) * column
            column = column - self._cluster_part(column, codes)
        elif self.model.is_mixed:
            return None  # the clusters already fitted may have absorbed these
        scores = np.bincount(codes, column[:, 0] * self.pearson)
        information = np.bincount(codes, column[:, 0] ** 2)
        used = information > 1e-9 * information.max()
        return Score(float(np.sum(scores[used] ** 2 / information[used])), int(used.sum()))

    def _cluster_part(self, weighted: Array, codes: Array) -> Array:
        """What an intercept for each cluster would explain of these weighted columns."""
        root = self.root_weight
        sums = np.column_stack([np.bincount(codes, column * root) for column in weighted.T])
        return np.asarray(sums[codes] * (root / np.bincount(codes, root**2)[codes])[:, None])

    def _whiten(self, weighted: Array, power: int = 1) -> Array:
        """Take out the share of each cluster's part that its random intercept absorbs."""
        for name, codes in self.model.clusters.items():
            variance = self.model.random_effects[name].sd.get(INTERCEPT, 0) ** 2
            information = np.bincount(codes.codes, self.root_weight**2)[codes.codes, None]
            kept = (1 + variance * information) ** (-power / 2)
            weighted = weighted - (1 - kept) * self._cluster_part(weighted, codes.codes)
        return weighted

    def _term(self, term: Term) -> Array:
        def cross(a: Array, b: Array) -> Array:
            return np.asarray((a[:, :, None] * b[:, None]).reshape(len(a), -1))

        return reduce(cross, map(self._variable, term))

    def _evaluate(self, node: Node) -> Variable:
        """Any value will do for a gap, in so rough a test."""
        return evaluate(node, self.model.data[list(set(node.names()))].ffill().bfill())

    def _columns_of(self, node: Node) -> Array:
        values = self._evaluate(node)
        if not isinstance(values, pd.Categorical):
            return np.asarray(values, dtype=float).reshape(len(self.pearson), -1)
        if not 1 < len(values.categories) <= MOST_LEVELS:
            raise InputError(f"{node} has too few or too many levels to try.")
        return np.asarray(np.eye(len(values.categories))[values.codes, 1:])


def _span(columns: Array) -> Array:
    """Orthonormal columns that span the same."""
    return np.asarray(linalg.orth(columns / (np.linalg.norm(columns, axis=0) + 1e-300), 1e-10))


def _score(new: Array, basis: Array, residuals: Array) -> Score:
    """The residuals' sum of squares along what the `new` columns add to the `basis`."""
    new = new / (np.linalg.norm(new, axis=0) + 1e-300)
    rest = new - basis @ (basis.T @ new)
    sizes, directions = np.linalg.eigh(rest.T @ rest)
    used = sizes > 1e-14
    along = (residuals @ rest @ directions)[used]
    return Score(float(np.sum(along**2 / sizes[used])), int(used.sum()))
