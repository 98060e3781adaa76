"""`fit`: from a formula and data to a model that says in words what went wrong, if anything."""

import warnings
from typing import Any

from residlab.stats.distributions.families import FamilyChoice
from residlab.stats.formulas.design import ZeroFormula
from residlab.stats.model import Model, build_model


class FitWarning(UserWarning):
    """Something about a fit that its user must know. The same words are in `Model.notes`."""


def fit(
    formula: str,
    data: Any,
    family: str | FamilyChoice = "poisson",
    link: str | None = None,
    *,
    zero_inflation: ZeroFormula = None,
    hurdle: ZeroFormula = None,
    truncated: bool = False,
    zero_link: str | None = None,
) -> Model:
    """Fit a GLM or, by the Laplace approximation, a mixed model.

    Parameters
    ----------
    formula : str
        As for R's glm and lme4, such as "y ~ x + offset(log(t)) + (1 | site)" or
        "cbind(k, n - k) ~ dose".
    data : DataFrame or dict of columns
        Rows with a missing value in a column that is used are dropped, with a note.
    family : str or Family
        "poisson", "binomial", "negative_binomial", "negative_binomial_1" or "beta_binomial", or
        R's name for one. Its extra parameter is estimated; an instance such as
        `rl.stats.NegativeBinomial(theta=2)` holds it fixed.
    link : str, optional
        For successes among trials: "logit" (the default), "probit" or "cloglog".
    zero_inflation : str, optional
        A formula such as "~ 1" or "~ z" for the logit of the probability of an extra zero.
    hurdle : str, optional
        The same for the probability of any zero. The count part then models the positive counts.
    truncated : bool
        Whether zeros cannot be observed.
    zero_link : str, optional
        For the zero part: "logit" (the default), "probit", "cloglog", or "loglog", which is that
        of statsmodels' hurdle model.

    Returns
    -------
    Model

    Warns
    -----
    FitWarning
        Of dropped rows, aliased columns, separation, a singular fit or no convergence.

    Examples
    --------
    >>> epil = rl.data.load("epil")
    >>> rl.fit("y ~ lbase + (1 | subject)", epil).coefficients.round(2).to_dict()
    {'(Intercept)': 1.63, 'lbase': 1.0}
    >>> students = rl.data.load("biochemists")
    >>> model = rl.fit("art ~ ment", students, "nbinom2", hurdle="~ ment")
    >>> model.zero_coefficients.round(2).tolist()
    [-0.25, -0.08]
    """
    model = build_model(formula, data, family, link, zero_inflation, hurdle, truncated, zero_link)
    for note in model.notes:
        warnings.warn(note, FitWarning, stacklevel=2)
    return model
