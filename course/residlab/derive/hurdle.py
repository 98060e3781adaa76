"""Lesson 9: a Poisson count that cannot be zero, and the hurdle model that is built on it."""

import sympy

from residlab.derive.steps import Derivation, Quotient, Step

rate, zero = sympy.symbols("lambda pi_0", positive=True)
k = sympy.Symbol("k", integer=True, positive=True)


def hurdle_mean() -> Derivation:
    """The mean of a truncated Poisson count, and of a hurdle model.

    Returns
    -------
    Derivation
        Its steps show in a notebook. Its results: "truncated_mean", "mean".

    Examples
    --------
    >>> import residlab as rl
    >>> rl.derive.hurdle_mean()["truncated_mean"]
    lambda/(1 - exp(-lambda))
    """
    poisson = rate**k * sympy.exp(-rate) / sympy.factorial(k)
    positive = 1 - poisson.subs(k, 0)
    total = sympy.Sum(k * poisson, (k, 1, sympy.oo))
    summed = sympy.simplify(total.doit())
    above = summed / positive
    smallest = sympy.Limit(above, rate, 0)
    mean = zero * 0 + (1 - zero) * above
    steps = [
        Step(
            r"Take a Poisson count with mean $\lambda$, and throw away the zeros. What is left "
            "has this much probability.",
            "P(Y > 0)",
            positive,
        ),
        Step(
            "Divide each remaining probability by that, so that they add up to 1 again. Then "
            r"average. The sum is still $\lambda$, because the zeros added nothing to it.",
            r"E[Y \mid Y > 0]",
            Quotient(total, positive),
            above,
        ),
        Step(
            r"This is always more than $\lambda$. Even the rarest event is seen once by those who "
            "see it at all.",
            "",
            smallest,
            smallest.doit(),
        ),
        Step(
            r"A hurdle model gives a zero with probability $\pi_0$, and otherwise such a count.",
            "E[Y]",
            mean,
        ),
    ]
    results = {"truncated_mean": above, "mean": mean}
    return Derivation("The truncated Poisson and the hurdle", steps, results)
