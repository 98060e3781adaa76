"""`compare`: information criteria and likelihood-ratio tests for models of the same rows."""

from dataclasses import replace
from enum import Enum, auto
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from residlab.errors import InputError
from residlab.stats.adapters import as_fit
from residlab.stats.adapters.simulations import FEWEST_SIMULATIONS
from residlab.stats.arrays import Array, Seed, generator, whole_number
from residlab.stats.distributions.families import FamilyChoice
from residlab.stats.distributions.families.base import Family
from residlab.stats.fitter.basis import orthonormal
from residlab.stats.fitter.estimates import Estimates
from residlab.stats.fitter.estimation import Refitter, estimate
from residlab.stats.fitter.problem import FitProblem, LinearPart
from residlab.stats.formulas.design import RandomTerm
from residlab.stats.model import MAX_REPLICATES, Model
from residlab.stats.threads import across_cores, one_thread

BOUNDARY_REFITS = 999
NEGLIGIBLE = 2e-3  # a ratio statistic that quick refits cannot tell from zero


def compare(*models: Any, refits: int | None = None, seed: Seed = 0) -> pd.DataFrame:
    """Compare models of the same rows by AIC and BIC, and test those that are nested.

    Parameters
    ----------
    *models : Model or statsmodels result
        Two or more, in any order.
    refits : int, optional
        Simulate every test with this many refits. By default a test is chi-squared, unless the
        smaller model lies on a boundary of the larger: a variance of zero, the Poisson or binomial
        limit, or no zero inflation. Then 999 refits are used, so p is at least 0.001.
    seed : int or Generator

    Returns
    -------
    DataFrame
        A row for each model, in the order given, with `parameters`, `loglik`, `aic` and `bic`.
        Where one of the others is nested in it, the largest such is named in `against`, by its
        position from 1, and tested in `chi2`, `df`, `p_value` and `test`.

    Notes
    -----
    lme4's Laplace approximation and glmmTMB's differ a little. Where the models use both, all are
    compared by glmmTMB's, and a column `approximation` says so.

    Examples
    --------
    >>> quine = rl.data.load("quine")
    >>> small = rl.fit("Days ~ Eth", quine, "negative_binomial")
    >>> large = rl.fit("Days ~ Eth + Age", quine, "negative_binomial")
    >>> rl.compare(small, large).p_value.round(3).tolist()
    [nan, 0.013]
    """
    given = [as_fit(model) for model in models]
    if len(given) < 2:
        raise InputError("compare needs two or more models, as in rl.compare(small, large).")
    if refits is not None:
        refits = whole_number(refits, "refits", FEWEST_SIMULATIONS, MAX_REPLICATES)
    for place, model in enumerate(given, 1):
        _require_same_rows(given[0], model, place)
        if not model.converged:
            raise InputError(f"Model {place} did not converge, so its likelihood means nothing.")
    fits = under_one_approximation([model.estimates for model in given])
    rng, rows = generator(seed, "comparison"), []
    for model, fit in zip(given, fits, strict=True):
        size, loglik = fit.problem.size, float(fit.loglik()[0])
        row: dict[str, Any] = {"parameters": size, "loglik": loglik, "aic": 2 * (size - loglik)}
        row["bic"] = np.log(len(model.y)) * size - 2 * loglik
        row |= _test_against_nested(fit, fits, refits, rng)
        if fit is not model.estimates:
            row["approximation"] = "refitted as glmmTMB would"
        rows.append(row)
    table = pd.DataFrame(rows, pd.Index(_labels(given), name="model"))
    table = table.fillna({name: "" for name in ("test", "approximation") if name in table})
    return table.astype({name: "Int64" for name in ("against", "df") if name in table})


def _test_against_nested(
    large: Estimates, fits: list[Estimates], refits: int | None, rng: np.random.Generator
) -> dict[str, Any]:
    """The likelihood-ratio test against the largest of the `fits` that is nested in `large`."""
    kinds = [_nesting(small.problem, large.problem) for small in fits]
    nested = [index for index, kind in enumerate(kinds) if kind is not Nesting.NONE]
    if not nested:
        return {}
    index = max(nested, key=lambda index: (fits[index].problem.size, index))
    small = fits[index]
    chi2 = max(2 * float(large.loglik()[0] - small.loglik()[0]), 0)
    df = large.problem.size - small.problem.size
    if refits is None and kinds[index] is Nesting.BOUNDARY:
        refits = BOUNDARY_REFITS
    if refits is None:
        p_value, test = special.chdtrc(df, chi2), "chi-squared"
    else:
        p_value, test = _simulated_p_value(small, large, chi2, refits, rng), f"{refits} refits"
    return {"against": index + 1, "chi2": chi2, "df": df, "p_value": p_value, "test": test}


def _require_same_rows(first: Model, other: Model, place: int) -> None:
    if len(first.y) != len(other.y):
        raise InputError(
            f"The models were fitted to different rows: {len(first.y):,} for model 1 and "
            f"{len(other.y):,} for model {place}. If one lost rows to missing values, drop those "
            "from the data and fit both again."
        )
    shared = first.data.columns.intersection(other.data.columns)
    ours, theirs = (model.data[shared].reset_index(drop=True) for model in (first, other))
    same_rows = first.data.index.equals(other.data.index) or ours.equals(theirs)
    if not (same_rows and np.array_equal([first.y, first.trials], [other.y, other.trials])):
        raise InputError(
            f"Models 1 and {place} were fitted to different rows, or to different responses, or "
            "to rows in another order. Fit both to one table."
        )


def under_one_approximation(fits: list[Estimates]) -> list[Estimates]:
    """The fits, with any that took lme4's approximation refitted if another took glmmTMB's."""
    if all(fit.problem.expected_information for fit in fits if fit.problem.structure):
        return fits

    def observed(fit: Estimates) -> Estimates:
        likelihood = fit.likelihood()
        if not fit.problem.structure or likelihood.weight is likelihood.curvature:
            return fit  # the two approximations agree
        return estimate(replace(fit.problem, expected_information=False), fit.y[0])

    return [observed(fit) for fit in fits]


def _labels(models: list[Model]) -> list[str]:
    """Each model's position, with the settings that tell it apart."""
    settings = [model.settings for model in models]
    differing = [key for key in settings[0] if len({repr(each[key]) for each in settings}) > 1]
    labels = []
    for place, own in enumerate(settings, 1):
        parts = [
            own[key] if key == "formula" else f"{key}={own[key]!r}" for key in differing if own[key]
        ]
        labels.append(f"{place}: {', '.join(parts) or own['formula']}")
    return labels


class Nesting(Enum):
    NONE = auto()
    INTERIOR = auto()
    BOUNDARY = auto()  # the smaller model has a variance of zero, or no zero part


def _nesting(small: FitProblem, large: FitProblem) -> Nesting:
    """How `small` lies within `large`, which must be fitted to the same rows."""
    terms, others = (p.structure.terms if p.structure else [] for p in (small, large))
    adds_inflation = bool(large.zero) and not small.zero and not large.truncated
    adds_dispersion = _kind(small.family) is _kind(large.family).limit and bool(large.extras)
    adds_effects = sum(len(t.names) for t in others) > sum(len(t.names) for t in terms)
    same_family = small.family == large.family or _kind(small.family) is large.family
    is_nested = (
        small.size < large.size
        and small.truncated == large.truncated
        and (same_family or adds_dispersion)
        and _is_within(small.count, large.count)
        and (adds_inflation or _is_within(small.zero, large.zero))
        and all(any(_is_part_of(term, other) for other in others) for term in terms)
    )
    if not is_nested:
        return Nesting.NONE
    is_on_boundary = adds_inflation or adds_dispersion or adds_effects
    return Nesting.BOUNDARY if is_on_boundary else Nesting.INTERIOR


def _kind(family: FamilyChoice) -> type[Family]:
    return type(family) if isinstance(family, Family) else family


def _spans(basis: Array, vectors: Array) -> bool:
    """Whether the orthonormal rows of `basis` span the rows of `vectors`."""
    left = vectors - vectors @ basis.T @ basis / basis.shape[1]
    return bool(np.abs(left).max(initial=0) < 1e-6)


def _is_within(small: LinearPart | None, large: LinearPart | None) -> bool:
    if small is None or large is None:
        return small is large
    needed = np.vstack([small.basis.columns, small.offset - large.offset])
    return small.link.name == large.link.name and _spans(large.basis.columns, needed)


def _is_part_of(term: RandomTerm, other: RandomTerm) -> bool:
    ours, theirs = (pd.factorize(each.clusters.codes)[0] for each in (term, other))
    columns, wider = (orthonormal(each.matrix).columns for each in (term, other))
    return np.array_equal(ours, theirs) and _spans(wider, columns)


@one_thread()
def _simulated_p_value(
    small: Estimates, large: Estimates, statistic: float, count: int, rng: np.random.Generator
) -> float:
    """The rank of `statistic` among those of responses drawn from `small` and fitted by both."""
    if statistic < NEGLIGIBLE:
        return 1.0
    null, wider = Refitter(small), Refitter(large)
    size = min(small.problem.chunk, large.problem.chunk)

    def ratios(draw: tuple[Array, Array]) -> Array:
        return np.asarray(2 * (wider.refit(draw[0]).loglik() - null.refit(*draw).loglik()))

    draws = (small.draw(min(size, count - done), rng, False) for done in range(0, count, size))
    simulated = np.concatenate(list(across_cores(ratios, draws)))
    simulated = simulated[np.isfinite(simulated)]
    return float((1 + np.sum(simulated >= statistic - NEGLIGIBLE / 2)) / (1 + len(simulated)))
