"""Lesson 6: two ways in which a count comes to vary more than a Poisson count does."""

import sympy

from residlab.derive.steps import Derivation, Step

mu, theta, g, rate, share = sympy.symbols("mu theta g lambda pi", positive=True)


def _over_gamma(quantity: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
    """The average of a function of g, a gamma variable of mean 1: the integral, and its value."""
    density = theta**theta * g ** (theta - 1) * sympy.exp(-theta * g) / sympy.gamma(theta)
    apart = sympy.Mul(*map(sympy.UnevaluatedExpr, (quantity, density)), evaluate=False)
    integral = sympy.Integral(apart, (g, 0, sympy.oo))
    return integral, sympy.simplify(sympy.integrate(apart.doit(), (g, 0, sympy.oo)))


def negative_binomial_moments() -> Derivation:
    """A Poisson count whose mean is multiplied by a gamma variable.

    Returns
    -------
    Derivation
        Its steps show in a notebook. Its results: "mean", "variance", "zero".

    Examples
    --------
    >>> import residlab as rl
    >>> rl.derive.negative_binomial_moments()["variance"]
    mu**2/theta + mu
    """
    mean_integral, mean = _over_gamma(mu * g)
    square_integral, square = _over_gamma(mu * g + (mu * g) ** 2)
    zero_integral, zero = _over_gamma(sympy.exp(-mu * g))
    square = sympy.expand(square)
    variance = sympy.expand(square - mean**2)
    steps = [
        Step(
            r"Give each observation a hidden multiplier $g$, drawn from a gamma distribution with "
            r"mean 1 and variance $1/\theta$. Given $g$, the count is Poisson with mean $\mu g$. "
            "Averaging over $g$ leaves the mean as it was.",
            "E[Y]",
            mean_integral,
            mean,
        ),
        Step(
            "A Poisson count with mean $m$ has $E[Y^2] = m + m^2$. Average that in the same way.",
            "E[Y^2]",
            square_integral,
            square,
        ),
        Step(
            "Subtract the square of the mean. What remains is the Poisson variance, and more.",
            r"\operatorname{Var}(Y)",
            variance,
        ),
        Step(
            r"Given $g$, a zero has probability $e^{-\mu g}$. Its average is always above the "
            r"Poisson's $e^{-\mu}$.",
            "P(Y = 0)",
            zero_integral,
            zero,
        ),
    ]
    return Derivation(
        "The negative binomial", steps, {"mean": mean, "variance": variance, "zero": zero}
    )


def zero_inflated_moments() -> Derivation:
    """A count that is zero with some probability, and otherwise Poisson.

    Returns
    -------
    Derivation
        Its steps show in a notebook. Its results: "mean", "variance", "zero".

    Examples
    --------
    >>> import residlab as rl
    >>> rl.derive.zero_inflated_moments()["mean"]
    lambda*(1 - pi)
    """
    mean = share * 0 + (1 - share) * rate
    square = share * 0 + (1 - share) * (rate + rate**2)
    ratio = sympy.simplify((square - mean**2) / mean)
    zero = share + (1 - share) * sympy.exp(-rate)
    steps = [
        Step(
            r"With probability $\pi$ the count is bound to be 0. Otherwise it is Poisson with "
            r"mean $\lambda$. Only the second kind adds to the mean.",
            "E[Y]",
            mean,
        ),
        Step("The same goes for the square.", "E[Y^2]", square),
        Step(
            "Subtract the square of the mean, and divide by the mean. For a Poisson count this "
            "ratio is 1, so extra zeros are overdispersion too.",
            r"\frac{\operatorname{Var}(Y)}{E[Y]}",
            (square - mean**2) / mean,
            ratio,
        ),
        Step("A zero can come from either kind.", "P(Y = 0)", zero),
    ]
    results = {"mean": mean, "variance": mean * ratio, "zero": zero}
    return Derivation("The zero-inflated Poisson", steps, results)
