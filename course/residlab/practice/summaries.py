"""Problems that average, accumulate or transform: trends, quantiles, dispersion and clusters."""

import numpy as np
from numpy.random import Generator

from residlab import stats
from residlab.practice.problem import Problem, spoken, summed, tenths
from residlab.questions import calculations, formulas


def averages(rng: Generator) -> Problem:
    means = [tenths(rng, 1.2, 3), tenths(rng, 3.5, 7)]
    size = int(rng.integers(3, 6))
    groups = [sorted(rng.poisson(mean, size).tolist()) for mean in means]
    key = calculations.group_averages(groups, means)
    return Problem(
        f"Group 1 has fitted mean {means[0]} and the counts {spoken(groups[0])}. Group 2 has "
        f"fitted mean {means[1]} and the counts {spoken(groups[1])}. Find the average Pearson "
        "residual of each group.",
        ["Group 1", "Group 2"],
        key,
        [
            r"Each residual is $(y - \mu)/\sqrt{\mu}$.",
            r"A group shares one $\mu$, so you can average the counts first.",
            f"The counts of group 1 average {np.mean(groups[0]):.5g}.",
        ],
        [
            rf"Group {number} averages ${sum(group)}/{size} = {np.mean(group):.5g}$, and "
            rf"$({np.mean(group):.5g} - {mean})/\sqrt{{{mean}}} = {r:.3f}$."
            for number, group, mean, r in zip((1, 2), groups, means, key.values, strict=True)
        ],
    )


def standard_errors(rng: Generator) -> Problem:
    size = int(rng.integers(5, 120))
    average = round(rng.normal(0, 2) / np.sqrt(size), 2)
    key = calculations.standard_scores(average, size)
    score = key.values[0]
    return Problem(
        f"{size} independent Pearson residuals average {average}. How many standard errors is "
        "that from zero? Keep the sign.",
        ["Standard errors"],
        key,
        [
            "Under the model, each Pearson residual has variance 1.",
            r"So an average of $n$ of them has standard error $1/\sqrt{n}$.",
        ],
        [
            rf"The standard error is $1/\sqrt{{{size}}} = {size**-0.5:.5f}$.",
            rf"${average}/{size**-0.5:.5f} = {score:.3f}$",
            "Chance seldom gives more than 2, so this group deserves a closer look."
            if abs(score) > 2
            else "Up to 2 is ordinary under a correct model.",
        ],
    )


def quantile_limits(rng: Generator) -> Problem:
    mean, y = tenths(rng, 0.6, 4), int(rng.integers(1, 4))
    key = calculations.quantile_limits(y, mean)
    chances = stats.Poisson().pmf(np.arange(y + 1), mean)
    return Problem(
        rf"A Poisson count of {y} has fitted mean $\mu = {mean}$. Between which two probabilities "
        "is its randomised quantile residual drawn?",
        ["Lower", "Upper"],
        key,
        [
            rf"The limits are $F({y - 1})$ and $F({y})$, where $F(y) = P(Y \le y)$.",
            r"$P(Y = k) = e^{-\mu}\mu^k/k!$. Add these up from $k = 0$.",
            rf"$P(Y = 0) = {chances[0]:.4f}$.",
        ],
        [
            ", ".join(f"$P(Y = {k}) = {chance:.4f}$" for k, chance in enumerate(chances)) + ".",
            rf"Lower: $F({y - 1}) = {summed(chances[:-1])} \approx {key.values[0]:.3f}$.",
            rf"Upper: $F({y}) = {summed(chances)} \approx {key.values[1]:.3f}$.",
        ],
    )


def quantile_residual(rng: Generator) -> Problem:
    lower = round(rng.uniform(0.05, 0.7), 2)
    upper, fraction = round(lower + rng.uniform(0.1, 0.25), 2), tenths(rng, 0.1, 0.8)
    key = calculations.quantile_residual(lower, upper, fraction)
    u = lower + fraction * (upper - lower)
    return Problem(
        f"A count has $F(y - 1) = {lower}$ and $F(y) = {upper}$. The random draw $u$ falls "
        f"{fraction:.0%} of the way along that interval. Find the quantile residual.",
        ["Quantile residual"],
        key,
        [
            f"To find $u$, add {fraction} times the width of the interval to its lower limit.",
            r"Then apply the normal quantile function $\Phi^{-1}$. In Python, and in the box, "
            "it is norm.ppf.",
        ],
        [
            rf"The draw is $u = {lower} + {fraction} \times ({upper} - {lower}) = {u:g}$.",
            rf"$\Phi^{{-1}}({u:g}) = {key.values[0]:.3f}$",
        ],
    )


def dispersion(rng: Generator) -> Problem:
    means = np.sort(rng.choice(np.arange(2, 10), 5, replace=False))
    counts = rng.poisson(means * rng.gamma(4, 1 / 4, 5))
    key = calculations.dispersion(counts, means, coefficients=2)
    squares = formulas.pearson(counts, means) ** 2
    terms = (rf"\frac{{({y} - {mean})^2}}{{{mean}}}" for y, mean in zip(counts, means, strict=True))
    return Problem(
        f"A Poisson model with an intercept and a slope has the fitted means {spoken(means)}. The "
        f"counts, in the same order, are {spoken(counts)}. Find the dispersion statistic.",
        ["Dispersion"],
        key,
        [
            r"Add up the squared Pearson residuals, $(y - \mu)^2/\mu$.",
            f"That sum is {squares.sum():.4f}.",
            "Divide by $n - p$: five counts, less two fitted coefficients.",
        ],
        [
            f"The squared Pearson residuals add up to ${' + '.join(terms)}$.",
            f"That is ${summed(squares)} = {squares.sum():.4f}$.",
            f"With $n - p = 3$, the dispersion is ${squares.sum():.4f}/3 = {key.values[0]:.3f}$.",
        ],
    )


def moments(rng: Generator) -> Problem:
    mean, theta, extra = tenths(rng, 2, 9), tenths(rng, 0.4, 6), tenths(rng, 0.1, 0.6)
    key = calculations.moments(mean, theta, extra)
    wide, lowered, variance = key.values
    return Problem(
        rf"A negative binomial count has mean $\mu = {mean}$ and $\theta = {theta}$. A "
        rf"zero-inflated count is zero with probability $\pi = {extra}$, and otherwise Poisson "
        rf"with mean $\lambda = {mean}$. Find the variance of the first, and the mean and "
        "variance of the second.",
        ["First variance", "Second mean", "Second variance"],
        key,
        [
            r"The negative binomial adds $\mu^2/\theta$ to the Poisson variance.",
            r"Only the share $1 - \pi$ of the zero-inflated counts comes from the Poisson.",
            r"The zero-inflated variance is its own mean times $1 + \pi\lambda$.",
        ],
        [
            rf"The first variance is ${mean} + {mean}^2/{theta} = {wide:.3f}$.",
            rf"The second mean is $(1 - {extra}) \times {mean} = {lowered:g}$.",
            rf"Its variance is ${lowered:g} \times (1 + {extra} \times {mean}) = {variance:.3f}$.",
        ],
    )


def marginal_mean(rng: Generator) -> Problem:
    eta, sd = tenths(rng, -0.5, 2), tenths(rng, 0.3, 1.5)
    key = calculations.marginal_mean(eta, sd)
    return Problem(
        rf"A Poisson mixed model with a log link has the fixed part $\eta = {eta}$, and a normal "
        rf"random intercept with standard deviation $\sigma = {sd}$. Find the marginal mean.",
        ["Marginal mean"],
        key,
        [
            r"The marginal mean averages $e^{\eta + b}$ over all the cluster effects $b$.",
            r"For a normal $b$, the average of $e^b$ is $e^{\sigma^2/2}$, which is more than 1.",
        ],
        [
            rf"$\sigma^2/2 = {sd}^2/2 = {sd**2 / 2:g}$",
            rf"The marginal mean is $e^{{{eta} + {sd**2 / 2:g}}} = {key.values[0]:.3f}$.",
            rf"A cluster with $b = 0$ has the smaller mean $e^{{{eta}}} = {np.exp(eta):.3f}$.",
        ],
    )
