"""Means for new rows, with intervals by the delta method on the scale of the link."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from residlab.errors import InputError
from residlab.stats.arrays import Array, counts, require
from residlab.stats.distributions.families.base import Family
from residlab.stats.distributions.fitted import Target
from residlab.stats.distributions.marginal import Marginal
from residlab.stats.fitter.basis import orthonormal
from residlab.stats.fitter.estimates import Estimates
from residlab.stats.fitter.laplace import Laplace
from residlab.stats.fitter.problem import FitProblem, LinearPart
from residlab.stats.fitter.structure import Structure
from residlab.stats.formulas.design import Design, Predictor, RandomTerm, as_frame, readable_terms
from residlab.stats.formulas.encoding import encode
from residlab.stats.formulas.variables import as_numbers, evaluate, factor

_STEP = 1e-5


def new_rows(given: Any) -> pd.DataFrame:
    """A table, or one row given as a Series or as a dict of single values."""
    is_row = isinstance(given, dict | pd.Series) and not any(np.ndim(v) for _, v in given.items())
    return as_frame([dict(given)] if is_row else given)


def complete_rows(design: Design, new: pd.DataFrame, target: Target) -> Array:
    """Which of the new rows have every value that a prediction needs."""
    terms = readable_terms(design)
    needed = [*terms.covariates(), *terms.slopes()]
    if design.zero:
        needed += readable_terms(design.zero).names()
    groupings = [name for name in terms.names() if name not in needed]
    if target == "conditional":
        needed += groupings
    for name in needed:
        if name not in new.columns:
            advice = " To average over it, use target='marginal'." if name in groupings else ""
            raise InputError(
                f"The new data have no column {name!r}, which the model needs.{advice}"
            )
    return np.asarray(new[list(dict.fromkeys(needed))].notna().all(axis=1))


def new_trials(
    design: Design, family: Family, new: pd.DataFrame, used: Array, given: ArrayLike | None
) -> Array:
    """The trials of the `used` rows: as given, or as the new data have them, or one."""
    if given is None:
        trials = _own_trials(design, new[used])
        if trials is None and family.has_trials and design.truncated:
            raise InputError("Without its zeros, a binomial's mean needs trials=.")
        trials = np.ones(()) if trials is None else trials
    else:
        family.require_trials()
        trials = counts(given, "trials")
        if trials.ndim and trials.shape != used.shape:
            raise InputError(f"trials must be one number, or one for each of {len(used):,} rows.")
        trials = trials[used] if trials.ndim else trials
    require(trials > 0, trials, "trials must be at least 1")
    return np.broadcast_to(trials, used.sum())


def _own_trials(design: Design, new: pd.DataFrame) -> Array | None:
    """The trials that cbind(k, n - k) or cbind(k, failures) gives the new rows, if they say."""
    if not design.response.calls("cbind"):
        return None
    successes, failures = design.response.parts
    is_n_minus_k = failures.operator == "-" and failures.parts[1:] == (successes,)
    summed = [failures.parts[0]] if is_n_minus_k else [successes, failures]
    if not all(name in new.columns for part in summed for name in part.names()):
        return None
    values = (
        float(part.value) if part.kind == "number" else evaluate(part, design.data, new)
        for part in summed
    )
    return counts(sum(as_numbers(value, "The trials") for value in values), "The trials")


@np.errstate(all="ignore")
def predict(
    design: Design,
    fit: Estimates,
    covariance: Array,
    new: pd.DataFrame,
    trials: Array,
    target: Target,
    critical: float,
) -> Array:
    """Three columns: the mean, and the means `critical` standard errors below and above."""
    rows = _NewRows(design, fit, new, trials, target)
    both_ways = np.array([[_STEP], [-_STEP]])

    def slope(pair: Array) -> Array:
        return np.asarray((pair[0] - pair[1]) / (2 * _STEP))

    units = np.eye(fit.problem.size)
    jacobian = np.array([slope(rows.linked(fit.parameters + both_ways * e)) for e in units])
    jacobian = jacobian.reshape(len(units), len(new))
    variance = np.sum(covariance @ jacobian * jacobian, axis=0)
    if rows.is_conditional:  # the modes are uncertain even when the parameters are known
        variance += slope(rows.linked(fit.parameters, both_ways)) ** 2 * rows.mode_variance()
    error = np.sqrt(np.maximum(variance, 0))
    return rows.unlinked(rows.linked(fit.parameters) + np.outer([0, -critical, critical], error)).T


class _NewRows:
    """The model's problem, laid over new rows."""

    def __init__(
        self, design: Design, fit: Estimates, new: pd.DataFrame, trials: Array, target: Target
    ) -> None:
        problem, self.fit, self.fitted_rows = fit.problem, fit, len(design.y)
        self.is_conditional = bool(problem.structure) and target == "conditional"
        structure = zero = None
        if problem.structure:
            # New rows follow the old, with no weight, so that clusters keep their places.
            terms = [self._stacked(term, design.data, new) for term in problem.structure.terms]
            structure = Structure(terms, problem.structure.backs)
        if problem.zero and design.zero:
            zero = _linear(design.zero, problem.zero, design.data, new)
        count = _linear(design, problem.count, design.data, new)
        self.problem = FitProblem(problem.family, count, trials, structure, zero, problem.truncated)
        # The response's mean lies above `least`, and for a binomial within `span` of it.
        self.least = 1 if problem.truncated and not problem.zero else 0
        self.span = np.maximum(trials - self.least, 1e-300) if problem.family.has_trials else 1

    def _stacked(self, term: RandomTerm, data: pd.DataFrame, new: pd.DataFrame) -> RandomTerm:
        codes = _clusters(term, data, new) if self.is_conditional else np.zeros(len(new), int)
        clusters = pd.Categorical.from_codes(
            np.append(term.clusters.codes, codes), term.clusters.categories
        )
        matrix = np.vstack([term.matrix, encode(term.effects, data, new).matrix])
        return replace(term, clusters=clusters, matrix=matrix)

    def linked(self, parameters: Array, nudge: Array | float = 0) -> Array:
        """The link of the response's mean, with the modes that these parameters imply."""
        problem, link, fit = self.problem, self.problem.count.link, self.fit
        eta, family = problem.fixed(parameters) + nudge, problem.distribution(parameters)
        if problem.structure and not self.is_conditional:
            sd = problem.structure.row_sd(problem.root(parameters))[:, self.fitted_rows :]
            mean = Marginal.integrate(eta, problem.trials, family, link, eta, sd).mean
        else:
            if problem.structure:
                y, effects = (np.repeat(a, len(parameters), axis=0) for a in (fit.y, fit.effects))
                Laplace(fit.problem, y, effects, 1e-9).settle(parameters)
                eta += problem.structure.spread(problem.root(parameters), effects)[
                    :, self.fitted_rows :
                ]
            if not (problem.zero or problem.truncated):
                return np.asarray(eta)
            mean = family.response_mean(link.mean(eta, problem.trials), problem.trials)
        return link.forward(link.bound((mean - self.least) / self.span))

    def unlinked(self, linked: Array) -> Array:
        return np.asarray(self.least + self.span * self.problem.count.link.inverse(linked))

    def mode_variance(self) -> Array:
        structure, root = self.problem.structure, self.problem.root(self.fit.parameters)
        assert structure is not None
        weight = np.pad(self.fit.weight(), [(0, 0), (0, len(self.problem.trials))])
        inverse = structure.factor(root, weight)[0].inverse_blocks()
        return np.asarray(structure.row_variance(root, inverse)[0, self.fitted_rows :])


def _linear(
    part: Predictor, fitted: LinearPart, data: pd.DataFrame, new: pd.DataFrame
) -> LinearPart:
    """The fitted basis at the new rows."""
    terms = readable_terms(part)
    old, fresh = encode(terms, data), encode(terms, data, new)
    own = orthonormal(old.matrix)
    columns = own.back.T @ fresh.matrix[:, own.kept].T
    # An aliased column must follow from the others in the new rows as it did in the old.
    implied = columns.T @ (own.columns @ old.matrix / len(data))
    size = np.abs(old.matrix).max(axis=0) + np.abs(fresh.matrix).max(axis=0) + 1e-300
    if (astray := np.abs(implied - fresh.matrix) > 1e-5 * size).any():
        row, column = np.argwhere(astray)[0]
        raise InputError(
            f"Row {new.index[row]} of the new data cannot be predicted: it needs the coefficient "
            f"of {old.names[column]}, which the fitted data do not determine."
        )
    # Another fitter may have coded the same terms by other columns.
    rotation = fitted.basis.columns @ own.columns.T / len(data)
    return LinearPart(replace(fitted.basis, columns=rotation @ columns), fresh.offset, fitted.link)


def _clusters(term: RandomTerm, data: pd.DataFrame, new: pd.DataFrame) -> Array:
    advice = "For a cluster that the model has not seen, use target='marginal'."
    try:
        parts = [factor(evaluate(node, data, new)) for node in term.variables]
    except InputError as error:
        raise InputError(f"{error} {advice}") from None
    labels = pd.Index([":".join(levels) for levels in zip(*parts, strict=True)])
    codes = term.clusters.categories.get_indexer(labels)
    if (codes < 0).any():
        raise InputError(f"{term.grouping} has no level {labels[codes < 0][0]!r}. {advice}")
    return np.asarray(codes)
