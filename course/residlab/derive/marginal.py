"""Lesson 7: the mean of a count, averaged over a normal random intercept."""

import sympy

from residlab.derive.steps import Derivation, Step

eta, b = sympy.symbols("eta b", real=True)
sigma, mu = sympy.symbols("sigma mu", positive=True)


def _over_clusters(power: int) -> sympy.Expr:
    """The integral that averages a power of the conditional mean over the cluster effect b."""
    density = sympy.exp(-(b**2) / (2 * sigma**2)) / (sigma * sympy.sqrt(2 * sympy.pi))
    parts = map(sympy.UnevaluatedExpr, (sympy.exp(power * (eta + b)), density))
    return sympy.Integral(sympy.Mul(*parts, evaluate=False), (b, -sympy.oo, sympy.oo))


def _evaluate(power: int) -> sympy.Expr:
    # Moving b to the peak completes the square, which SymPy integrates many times faster.
    integrand = _over_clusters(power).function.doit().subs(b, b + power * sigma**2)
    constant, bell = sympy.expand(sympy.powsimp(integrand)).as_independent(b)
    return sympy.powsimp(constant * sympy.integrate(bell, (b, -sympy.oo, sympy.oo)))


def marginal_mean() -> Derivation:
    """The marginal mean and variance of a Poisson count with a log link.

    Returns
    -------
    Derivation
        Its steps show in a notebook. Its results: "mean", "variance".

    Examples
    --------
    >>> import residlab as rl
    >>> rl.derive.marginal_mean()["mean"]
    exp(eta + sigma**2/2)
    """
    conditional, integral = sympy.exp(eta + b), _over_clusters(1)
    mean, square = _evaluate(1), _evaluate(2)
    between = sympy.powsimp(square / mean**2) - 1
    steps = [
        Step("In a cluster whose effect is $b$, the mean is:", r"E[Y \mid b]", conditional),
        Step(
            r"Average over clusters, in which $b$ is normal with mean 0 and standard deviation "
            r"$\sigma$. This is the marginal mean.",
            r"\mu",
            integral,
            mean,
        ),
        Step(
            "Compare it with the mean of a cluster whose effect is 0. The ratio exceeds 1.",
            r"\mu \, / \, e^{\eta}",
            sympy.powsimp(mean / sympy.exp(eta)),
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
