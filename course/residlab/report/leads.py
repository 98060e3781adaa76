"""Terms that the formula lacks and the data seem to want: unused columns, and interactions.

These are leads, and stay out of the verdict: a column may be a consequence of the response.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy import special

from residlab import stats
from residlab.errors import InputError
from residlab.plots import frames, reference, summaries
from residlab.stats.formulas.syntax import Node
from residlab.stats.formulas.terms import read_formula

_LEVEL = 0.05
_FEWEST_CLUSTERS = 6
_MOST_TRIES = 60
_ROW_BUDGET = 2_000_000  # rows fitted, over all tries


@dataclass(frozen=True)
class Lead:
    """``column`` is None for an interaction. ``p_value`` is this term's alone."""

    term: str
    column: str | None
    is_grouping: bool
    p_value: float
    finding: str
    stands_out: bool = False


def find(model: stats.Model, unused: list[str], seed: int) -> tuple[list[Lead], int]:
    """The terms that were tried, the clearest first, and how many there was no time for."""
    candidates = [*_from_columns(model, unused), *_interactions(model)]
    most = int(np.clip(_ROW_BUDGET // len(model.y), 4, _MOST_TRIES))
    tried = (
        _try_grouping(model, term, column, seed)
        if column and is_grouping
        else _try_term(model, term, column)
        for term, column, is_grouping in candidates[:most]
    )
    leads = sorted(filter(None, tried), key=lambda lead: lead.p_value)
    marked = [replace(lead, stands_out=lead.p_value * len(leads) <= _LEVEL) for lead in leads]
    # Once a column of numbers proves to name clusters, its slope is no separate lead.
    groupings = {lead.column for lead in marked if lead.is_grouping and lead.stands_out}
    marked = [lead for lead in marked if lead.is_grouping or lead.column not in groupings]
    return marked, len(candidates[most:])


def advice_from(leads: list[Lead]) -> str:
    """One sentence on the clearest leads, or nothing if none stands out."""
    terms = [lead.term for lead in leads if lead.stands_out][:4]
    return f"Consider adding to the formula: {'; '.join(terms)}." if terms else ""


def _quoted(node: Node) -> Node:
    if node.kind == "name" and not node.value.replace(".", "_").isidentifier():
        return replace(node, value=f"`{node.value}`")
    return replace(node, parts=tuple(map(_quoted, node.parts)))


def _from_columns(model: stats.Model, unused: list[str]) -> Iterator[tuple[str, str, bool]]:
    for column in unused:
        values, name = model.data[column].dropna(), str(_quoted(Node("name", column)))
        levels, is_number = values.nunique(), values.dtype.kind in "iuf"
        is_date = values.dtype.kind == "M"
        repeats = 2 * levels <= len(values)
        is_row_number = is_number and levels == len(values) == values.max() - values.min() + 1
        if levels < 2 or is_row_number:
            continue
        if is_number or is_date or (repeats and levels < _FEWEST_CLUSTERS):
            yield name, column, False
        if is_number and repeats and 2 < levels < _FEWEST_CLUSTERS:
            yield f"factor({name})", column, False
        # Clusters are often numbered, so whole numbers may be names.
        if repeats and levels >= _FEWEST_CLUSTERS and (not is_number or (values % 1 == 0).all()):
            yield f"(1 | {name})", column, True


def _interactions(model: stats.Model) -> Iterator[tuple[str, None, bool]]:
    fixed = read_formula(model.formula, list(model.data.columns))[1].fixed
    present = set(map(frozenset, fixed))
    for first, second in combinations((term[0] for term in fixed if len(term) == 1), 2):
        shares_a_column = set(first.names()) & set(second.names())
        if frozenset((first, second)) not in present and not shares_a_column:
            yield f"{_quoted(first)}:{_quoted(second)}", None, False


def _try_term(model: stats.Model, term: str, column: str | None) -> Lead | None:
    """A likelihood ratio test, scaled down by any overdispersion that the term leaves."""
    settings = (model.family.name, model.link.name)
    try:
        larger = stats.fit(f"{model.formula} + {term}", model.data, *settings)
        if len(larger.y) < len(model.y):  # the column has gaps, so compare on its rows
            model = stats.fit(model.formula, larger.data, *settings)
    except InputError:
        return None
    added = model.df_residual - larger.df_residual
    if added < 1 or larger.df_residual < 1 or not (larger.converged and model.converged):
        return None
    ratio = max(0.0, 2 * (larger.loglik - model.loglik))
    dispersion = larger.pearson_chi2 / larger.df_residual
    p_value = special.chdtrc(added, ratio)
    if dispersion > 1 and (model.family.name == "poisson" or model.trials.max() > 1):
        p_value = special.fdtrc(added, larger.df_residual, ratio / added / dispersion)
    finding = f"takes the AIC from {model.aic:,.1f} to {larger.aic:,.1f}"
    return Lead(term, column, False, float(p_value), finding)


def _try_grouping(model: stats.Model, term: str, column: str, seed: int) -> Lead:
    """The share of residual variance between groups, which overdispersion alone does not raise."""
    fitted = model.fitted("conditional")
    axis = frames.horizontal(fitted, column, model.data)
    group = np.unique(axis.values, return_inverse=True)[1]
    chunks = reference.refitted_pearson(model, fitted, axis, seed)
    residuals = np.vstack([fitted.residuals()[axis.rows], *chunks])
    residuals -= residuals.mean(axis=1, keepdims=True)
    between = summaries.group_means(residuals, group) ** 2 @ np.bincount(group)
    share = between / np.maximum(np.vecdot(residuals, residuals), 1e-300)
    observed, *simulated = np.cbrt(share)  # which makes a sum of squares nearly normal
    spread = np.std(simulated, ddof=1) * np.sqrt(1 + 1 / len(simulated)) + 1e-6
    p_value = special.stdtr(len(simulated) - 1, (np.mean(simulated) - observed) / spread)
    finding = (
        f"has {share[0]:.0%} of the residuals' variance between its groups, where chance gives "
        f"{share[1:].mean():.0%}"
    )
    return Lead(term, column, True, float(p_value), finding)
