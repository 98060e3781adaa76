"""Lessons 1 and 2: what the Poisson distribution forces on its residuals."""

import sympy
from sympy import Limit, Sum, UnevaluatedExpr, exp, factorial, log, oo, sqrt

from residlab.derive.steps import Derivation, Quotient, Step, difference

y = sympy.Symbol("y", positive=True)
mu = sympy.Symbol("mu", positive=True)

RAW = y - mu
PEARSON = RAW / sqrt(mu)
LOG_TERM = y * log(y / mu)
DEVIANCE = sympy.Mul(2, difference(LOG_TERM, RAW), evaluate=False)


def poisson_deviance() -> Derivation:
    """Where the formula of the deviance residual comes from.

    Returns
    -------
    Derivation
        Its steps show in a notebook. Its results: "deviance".

    Examples
    --------
    >>> import residlab as rl
    >>> rl.derive.poisson_deviance()["deviance"]
    2*mu - 2*y*log(mu) + 2*y*log(y) - 2*y
    """
    log_probability = y * log(mu) - mu - log(factorial(y))
    best_mean = sympy.solve(log_probability.diff(mu), mu)[0]
    best = log_probability.subs(mu, best_mean)
    deviance = 2 * (best - log_probability)
    steps = [
        Step(r"Take the log of the Poisson probability of $y$.", r"\ell(\mu)", log_probability),
        Step("Differentiate, to find the best mean.", r"\ell'(\mu)", log_probability.diff(mu)),
        Step(
            rf"The slope is zero at $\mu = {sympy.latex(best_mean)}$, so no mean makes this count "
            "more probable than the count itself does.",
            r"\ell(y)",
            best,
        ),
        Step(
            r"The deviance $d$ is twice the shortfall from that best. The factorials cancel.",
            r"d = 2\,[\ell(y) - \ell(\mu)]",
            deviance,
        ),
        Step("Gather the two logarithms.", "d", 2 * sympy.collect(deviance / 2, y), DEVIANCE),
    ]
    return Derivation("The deviance of one count", steps, {"deviance": deviance})


def band_spacing() -> Derivation:
    """The gap between the residuals of neighbouring counts.

    Returns
    -------
    Derivation
        Its steps show in a notebook. Its results: "raw", "pearson", "deviance_gaps_at_2".

    Examples
    --------
    >>> import residlab as rl
    >>> rl.derive.band_spacing()["pearson"]
    1/sqrt(mu)
    """
    raw, pearson = (difference(each.subs(y, y + 1), each) for each in (RAW, PEARSON))
    results = {"raw": sympy.simplify(raw.doit()), "pearson": sympy.simplify(pearson.doit())}
    deviance = sympy.sign(RAW) * sqrt(DEVIANCE.doit())
    heights = [sympy.limit(deviance.subs(mu, 2), y, count) for count in range(5)]
    gaps = [sympy.N(heights[count + 1] - heights[count]) for count in range(4)]
    steps = [
        Step(
            "Subtract the raw residual of a count from that of the next count.",
            "r(y + 1) - r(y)",
            raw,
            results["raw"],
        ),
        Step(
            "Do the same for Pearson residuals. The count drops out, so the bands are evenly "
            "spaced, and a larger mean packs them closer.",
            "r_P(y + 1) - r_P(y)",
            pearson,
            results["pearson"],
        ),
        Step(
            "For deviance residuals the count does not drop out. At $\\mu = 2$, the gaps upwards "
            f"from $y = 0$ are {', '.join(f'{gap:.3f}' for gap in gaps)}: uneven, but still gaps."
        ),
    ]
    return Derivation("The spacing of the bands", steps, results | {"deviance_gaps_at_2": gaps})


def lower_boundaries() -> Derivation:
    """The residuals of a zero, which no other count can go below.

    Returns
    -------
    Derivation
        Its steps show in a notebook. Its results: "raw", "pearson", "deviance".

    Examples
    --------
    >>> import residlab as rl
    >>> rl.derive.lower_boundaries()["pearson"]
    -sqrt(mu)
    """
    floors = {
        "raw": RAW.subs(y, 0),
        "pearson": PEARSON.subs(y, 0),
        "deviance": -sqrt(sympy.limit(DEVIANCE.doit(), y, 0, "+")),
    }
    ceiling = sympy.limit(PEARSON, y, oo)
    steps = [
        Step("Put the smallest count, 0, into the raw residual.", "r(0)", floors["raw"]),
        Step(
            "Divide by the standard deviation for the Pearson residual.",
            "r_P(0)",
            Quotient(floors["raw"], sqrt(mu)),
            floors["pearson"],
        ),
        Step(
            "The deviance holds $\\log y$, so it needs a limit, which lesson 2 takes apart. The "
            "sign is negative because 0 is below the mean.",
            "r_D(0)",
            -sqrt(Limit(DEVIANCE, y, 0, "+")),
            _one_root(floors["deviance"]),
        ),
        Step(
            "Nothing matches these floors on the other side, because counts have no upper end.",
            "",
            Limit(PEARSON, y, oo),
            ceiling,
        ),
    ]
    return Derivation("The three lower boundaries", steps, floors)


def _one_root(negative: sympy.Expr) -> sympy.Expr:
    """SymPy splits the root of 2 mu in two; readers know it in one piece."""
    return sympy.Mul(-1, sqrt(negative**2, evaluate=False), evaluate=False)


def pearson_moments() -> Derivation:
    """The mean and variance of a Pearson residual, when the mean is the true one.

    Returns
    -------
    Derivation
        Its steps show in a notebook. Its results: "mean", "variance".

    Examples
    --------
    >>> import residlab as rl
    >>> rl.derive.pearson_moments()["variance"]
    1
    """
    count = sympy.Symbol("y", integer=True, nonnegative=True)
    probability = exp(-mu) * mu**count / factorial(count)
    sums = [
        Sum(UnevaluatedExpr(count**power) * UnevaluatedExpr(probability), (count, 0, oo))
        for power in (1, 2)
    ]
    first, second = (sympy.expand(sympy.simplify(total.doit())) for total in sums)

    def expectation(polynomial: sympy.Expr) -> sympy.Expr:
        terms = zip(sympy.Poly(polynomial, y).all_coeffs()[::-1], (1, first, second), strict=False)
        return sympy.simplify(sum(coefficient * moment for coefficient, moment in terms))

    mean, variance = expectation(PEARSON), expectation(PEARSON**2)
    steps = [
        Step("Weigh every count by its Poisson probability.", "E[Y]", sums[0], first),
        Step("Do the same for its square.", "E[Y^2]", sums[1], second),
        Step(
            "The true mean is a constant, so it passes through the average.",
            r"E[r_P] = \frac{E[Y] - \mu}{\sqrt{\mu}}",
            mean,
        ),
        Step(
            "With mean 0, the variance is the average square. Expand it, and use steps 1 and 2.",
            r"\operatorname{Var}(r_P) = \frac{E[Y^2] - 2\mu E[Y] + \mu^2}{\mu}",
            Quotient(sympy.Add(second, -2 * mu * first, mu**2, evaluate=False), mu),
            variance,
        ),
    ]
    results = {"mean": mean, "variance": variance}
    return Derivation("The mean and variance of a Pearson residual", steps, results)


def deviance_at_zero() -> Derivation:
    """The limit of y log(y / mu) at zero, and the deviance residual that follows from it.

    Returns
    -------
    Derivation
        Its steps show in a notebook. Its results: "limit", "deviance", "residual".

    Examples
    --------
    >>> import residlab as rl
    >>> rl.derive.deviance_at_zero()["deviance"]
    2*mu
    """
    top, bottom = log(y / mu), 1 / y
    slopes = top.diff(y), bottom.diff(y)
    limit = sympy.limit(slopes[0] / slopes[1], y, 0, "+")
    deviance = DEVIANCE.doit().subs(LOG_TERM, limit).subs(y, 0)
    residual = -sqrt(deviance)
    steps = [
        Step(
            f"As $y$ falls to 0, the logarithm goes to ${sympy.latex(sympy.limit(top, y, 0))}$ "
            "while the factor $y$ goes to 0. To see which wins, write the product as a quotient.",
            "",
            LOG_TERM,
            Quotient(top, bottom),
        ),
        Step(
            "Top and bottom both grow without bound, so l'Hôpital's rule lets us replace each by "
            "its derivative.",
            "",
            Limit(LOG_TERM, y, 0, "+"),
            Limit(Quotient(*slopes), y, 0, "+"),
            Limit(slopes[0] / slopes[1], y, 0, "+"),
            limit,
        ),
        Step(
            "So the logarithm's term vanishes from the deviance, and the other term remains.",
            "d(0)",
            Limit(DEVIANCE, y, 0, "+"),
            deviance,
        ),
        Step(
            "Take the root. A zero lies below any positive mean, so the sign is negative.",
            "r_D(0)",
            _one_root(residual),
        ),
    ]
    results = {"limit": limit, "deviance": deviance, "residual": residual}
    return Derivation("The deviance residual of a zero", steps, results)
