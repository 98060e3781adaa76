"""`compare`: information criteria and likelihood-ratio tests for models of the same rows."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from residlab.errors import InputError
from residlab.stats.adapters import as_fit
from residlab.stats.arrays import Seed, generator, whole_number
from residlab.stats.fitter.estimates import Estimates
from residlab.stats.fitter.estimation import estimate
from residlab.stats.inference.ratios import Nesting, nesting, simulated_p_value
from residlab.stats.model import MAX_REPLICATES, Model
from residlab.stats.simulations import FEWEST_SIMULATIONS

BOUNDARY_REFITS = 999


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
    fits, rng = (
        under_one_approximation([model.estimates for model in given]),
        generator(seed, "comparison"),
    )
    logliks, rows = [float(fit.loglik()[0]) for fit in fits], []
    for model, large, loglik in zip(given, fits, logliks, strict=True):
        size = large.problem.size
        row: dict[str, Any] = {"parameters": size, "loglik": loglik, "aic": 2 * (size - loglik)}
        row["bic"] = np.log(len(model.y)) * size - 2 * loglik
        kinds = [nesting(small.problem, large.problem) for small in fits]
        if nested := [index for index, kind in enumerate(kinds) if kind is not Nesting.NONE]:
            index = max(reversed(nested), key=lambda index: fits[index].problem.size)
            chi2, df = max(2 * (loglik - logliks[index]), 0), size - fits[index].problem.size
            row |= {"against": index + 1, "chi2": chi2, "df": df}
            if count := refits or BOUNDARY_REFITS * (kinds[index] is Nesting.BOUNDARY):
                row["p_value"] = simulated_p_value(fits[index], large, chi2, count, rng)
            else:
                row["p_value"] = special.chdtrc(df, chi2)
            row["test"] = f"{count} refits" if count else "chi-squared"
        if large is not model.estimates:
            row["approximation"] = "refitted as glmmTMB would"
        rows.append(row)
    table = pd.DataFrame(rows, pd.Index(_labels(given), name="model"))
    table = table.fillna({name: "" for name in ("test", "approximation") if name in table})
    return table.astype({name: "Int64" for name in ("against", "df") if name in table})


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
    if all(fit.problem.expected for fit in fits if fit.problem.structure):
        return fits
    return [
        estimate(replace(fit.problem, expected=False), fit.y[0])
        if fit.problem.structure and (point := fit.point()).weight is not point.curvature
        else fit
        for fit in fits
    ]


def _labels(models: list[Model]) -> list[str]:
    """Each model's position and formula, with those of its other settings that tell it apart."""
    settings = [model.settings for model in models]
    differing = [key for key in settings[0] if len({repr(each[key]) for each in settings}) > 1]
    return [
        ", ".join(
            [f"{place}: {own['formula']}"]
            + [f"{key}={own[key]!r}" for key in differing if key != "formula" and own[key]]
        )
        for place, own in enumerate(settings, 1)
    ]
