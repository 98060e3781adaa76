"""Likelihood-ratio tests of a model without each of its terms."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from residlab.stats.fitter.basis import orthonormal
from residlab.stats.fitter.estimates import Estimates
from residlab.stats.fitter.estimation import estimate
from residlab.stats.fitter.problem import FitProblem
from residlab.stats.formulas.design import Design, readable_terms
from residlab.stats.formulas.encoding import encode


def drop_each_term(
    design: Design, fit: Estimates, scale: float, df_residual: int | None
) -> pd.DataFrame:
    """Chi-squared tests, or F tests if the `scale` was estimated, on `df_residual` degrees."""
    rows, whole = {}, fit.loglik()[0]
    for term, problem in _without_each_term(design, fit.problem):
        smaller, df = estimate(problem, design.y), fit.problem.size - problem.size
        loglik = smaller.loglik()[0] if smaller.converged[0] else np.nan
        chi2 = np.maximum(2 * (whole - loglik), 0)
        if not df:
            p_value = np.nan
        elif df_residual is None:
            p_value = special.chdtrc(df, chi2)
        else:
            p_value = special.fdtrc(df, df_residual, chi2 / df / scale)
        rows[term] = df, chi2, p_value, 2 * (problem.size - loglik)
    return pd.DataFrame(list(rows.values()), list(rows), ["df", "chi2", "p_value", "aic"])


def _without_each_term(design: Design, problem: FitProblem) -> Iterator[tuple[str, FitProblem]]:
    """The problem without each fixed term in turn, sparing those that an interaction contains."""
    for field, part, prefix in (("count", design, ""), ("zero", design.zero, "zero: ")):
        if part is None:
            continue
        terms = readable_terms(part)
        columns = encode(terms, design.data)
        for term in terms.fixed:
            if not any(set(term) < set(other) for other in terms.fixed):
                kept = columns.matrix[:, [owner != term for owner in columns.owners]]
                smaller = replace(getattr(problem, field), basis=orthonormal(kept))
                yield prefix + ":".join(map(str, term)), replace(problem, **{field: smaller})
