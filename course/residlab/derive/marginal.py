"""Lesson 7: the mean of a count, averaged over a normal random intercept."""

import sympy

from residlab.derive.steps import Derivation, Step

eta, u = sympy.symbols("eta u", real=True)
sigma, mu = sympy.symbols("sigma mu", positive=True)


def _over_clusters(quantity: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
    """The average of a function of the cluster effect u: the integral, and its value."""
    density = sympy.exp(-(u**2) / (2 * sigma**2)) / (sigma * sympy.sqrt(2 * sympy.pi))
    apart = sympy.Mul(*map(sympy.UnevaluatedExpr, (quantity, density)), evaluate=False)
    whole_line = (u, -sympy.oo, sympy.oo)
    value = sympy.integrate(apart.doit(), whole_line).rewrite(sympy.erf)
    return sympy.Integral(apart, whole_line), sympy.simplify(value)


def marginal_mean() -> Derivation:
    """The marginal mean and variance of a Poisson count with a log link."""
    conditional = sympy.exp(eta + u)
    integral, mean = _over_clusters(conditional)
    _, square = _over_clusters(conditional**2)
    between = sympy.simplify((square - mean**2) / mean**2)
    steps = [
        Step("In a cluster whose effect is $u$, the mean is:", r"E[Y \mid u]", conditional),
        Step(
            r"Average over clusters, in which $u$ is normal with mean 0 and standard deviation "
            r"$\sigma$. This is the marginal mean.",
            r"\mu",
            integral,
            mean,
        ),
        Step(
            "Compare it with the mean of a cluster whose effect is 0. The ratio exceeds 1.",
            r"\mu \, / \, e^{\eta}",
            sympy.simplify(mean / sympy.exp(eta)),
        ),
        Step(
            r"The marginal variance has two parts: $\mu$ from the Poisson counts within a "
            "cluster, and the variance of the clusters' means, found by a second such integral.",
            r"\operatorname{Var}(Y)",
            mu + mu**2 * between,
        ),
    ]
    results = {"mean": mean, "variance": mean + mean**2 * between}
    return Derivation("The marginal mean", steps, results)
