"""Lesson 4: how far the average residual of a group strays by chance."""

import sympy
from sympy import Sum, sqrt

from residlab.derive.poisson import pearson_moments
from residlab.derive.steps import Derivation, Quotient, Step


def group_average() -> Derivation:
    """The variance of the average of n independent Pearson residuals.

    Returns
    -------
    Derivation
        Its steps show in a notebook. Its results: "variance", "standard_error".

    Examples
    --------
    >>> import residlab as rl
    >>> rl.derive.group_average()["standard_error"]
    1/sqrt(n)
    """
    n, i = sympy.symbols("n i", integer=True, positive=True)
    total = Sum(pearson_moments()["variance"], (i, 1, n))
    variance = total.doit() / n**2
    steps = [
        Step(
            "Under the true model every Pearson residual has variance 1, whatever its mean "
            "(lesson 1). The variances of independent terms add.",
            r"\operatorname{Var}(r_1 + \dots + r_n)",
            total,
            total.doit(),
        ),
        Step(
            "The average divides this total by $n$, which divides its variance by $n^2$.",
            r"\operatorname{Var}(\bar r)",
            Quotient(total.doit(), n**2),
            variance,
        ),
        Step("The standard error is the root.", r"\operatorname{SE}(\bar r)", sqrt(variance)),
    ]
    results = {"variance": variance, "standard_error": sqrt(variance)}
    return Derivation("The standard error of a group's average residual", steps, results)
