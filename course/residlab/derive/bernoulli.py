"""Lessons 3 and 5: the two stripes of a binary response, and how randomising removes them."""

import sympy
from sympy import Integral, log, sqrt

from residlab.derive.steps import Derivation, Quotient, Step

p = sympy.Symbol("p", positive=True)
y = sympy.Symbol("y", nonnegative=True)
# SymPy cannot be told that p < 1, so it simplifies with a positive q in place of 1 - p.
_q = sympy.Symbol("q", positive=True)


def stripes() -> Derivation:
    """The Pearson and deviance residuals of a failure and of a success.

    Returns
    -------
    Derivation
        Its steps show in a notebook. Its results: "pearson_failure", "pearson_success",
        "deviance_failure", "deviance_success", "mean".

    Examples
    --------
    >>> import residlab as rl
    >>> rl.derive.stripes()["pearson_success"]
    sqrt(1 - p)/sqrt(p)
    """
    variance = sympy.factor((0 - p) ** 2 * (1 - p) + (1 - p) ** 2 * p).subs(p - 1, -_q)
    pearson = [(raw / sqrt(variance)) for raw in (-p, _q)]
    log_probability = y * log(p) + (1 - y) * log(1 - p)
    # A fitted probability equal to the outcome has log-probability 0, the best possible.
    deviance = [-2 * log_probability.subs(y, outcome) for outcome in (0, 1)]
    weighted = [_q * pearson[0], p * pearson[1]]
    results = {
        "pearson_failure": _in_p(pearson[0]),
        "pearson_success": _in_p(pearson[1]),
        "deviance_failure": -sqrt(deviance[0]),
        "deviance_success": sqrt(deviance[1]),
        "mean": sympy.simplify(sum(weighted)),
    }
    spread = sqrt(_in_p(variance), evaluate=False)
    steps = [
        Step(
            "Weigh the squared raw residuals of a failure and a success by their probabilities.",
            r"\operatorname{Var}(Y)",
            p**2 * (1 - p) + (1 - p) ** 2 * p,
            _in_p(variance),
        ),
        Step(
            "A failure gives the lower stripe.",
            "r_P(0)",
            Quotient(-p, spread),
            -_root_of_square(results["pearson_failure"]),
        ),
        Step(
            "A success gives the upper stripe.",
            "r_P(1)",
            Quotient(1 - p, spread),
            _root_of_square(results["pearson_success"]),
        ),
        Step(
            "Weigh each stripe by how often it occurs. The crowded stripe is the one nearer to "
            "zero, by just enough to balance the other.",
            r"E[r_P] = (1 - p)\,r_P(0) + p\,r_P(1)",
            sympy.Add(*map(_in_p, weighted), evaluate=False),
            results["mean"],
        ),
        Step(
            "The deviance of a binary outcome is $-2$ times the log of its fitted probability, "
            "so deviance residuals have two stripes as well. The lower is",
            "r_D(0)",
            -_root_of_square(results["deviance_failure"]),
        ),
        Step("The upper is", "r_D(1)", _root_of_square(results["deviance_success"])),
    ]
    return Derivation("The two stripes", steps, results)


def _in_p(expression: sympy.Expr) -> sympy.Expr:
    return expression.subs(_q, 1 - p)


def _root_of_square(expression: sympy.Expr) -> sympy.Expr:
    """The size of an expression, written under a single root."""
    return sqrt(expression**2, evaluate=False)


def uniform_quantiles() -> Derivation:
    """A uniform draw between F(y - 1) and F(y) is uniform on (0, 1), for a Bernoulli response.

    Returns
    -------
    Derivation
        Its steps show in a notebook. Its results: "cdf_below", "cdf_above".

    Examples
    --------
    >>> import residlab as rl
    >>> rl.derive.uniform_quantiles()["cdf_below"]
    t
    """
    t, u = sympy.symbols("t u", positive=True)
    cut = 1 - p
    # Given the outcome, the density of u is 1 over the width of that outcome's interval.
    failure, success = Quotient(1 - p, cut - 0), Quotient(p, 1 - cut)
    densities = failure.doit(), success.doit()
    below = Integral(densities[0], (u, 0, t))
    above = Integral(densities[0], (u, 0, cut)) + Integral(densities[1], (u, cut, t))
    steps = [
        Step(
            "A failure has probability $1 - p$, and its $u$ is spread evenly from 0 to $1 - p$. "
            "The density of $u$ there is that probability over the width of the interval.",
            "f(u)",
            failure,
            densities[0],
        ),
        Step(
            "A success has probability $p$, and its $u$ is spread over the rest, up to 1.",
            "f(u)",
            success,
            densities[1],
        ),
        Step("Integrate up to a $t$ in the first interval.", r"P(u \le t)", below, below.doit()),
        Step("Integrate up to a $t$ in the second.", r"P(u \le t)", above, above.doit()),
        Step(
            r"Either way $P(u \le t) = t$, which is the uniform distribution. No $p$ is left, so "
            "observations with different fitted probabilities share one reference."
        ),
    ]
    results = {"cdf_below": below.doit(), "cdf_above": above.doit()}
    return Derivation("Why the randomised value is uniform", steps, results)
