"""Problems on mended models: two kinds of zero, truncation, AIC and ratios."""

import numpy as np
from numpy.random import Generator

from residlab.practice.problem import Problem, tenths
from residlab.questions import mending


def _share(rng: Generator) -> float:
    return round(rng.uniform(0.1, 0.6), 2)


def inflated_zeros(rng: Generator) -> Problem:
    pi, rate = _share(rng), tenths(rng, 0.5, 2.5)
    key = mending.inflated_zeros(pi, rate)
    zero, structural = key.values
    return Problem(
        rf"A count is a structural zero with probability $\pi = {pi}$, and otherwise Poisson with "
        rf"mean $\lambda = {rate}$. Find the probability of a zero, and the share of the zeros "
        "that are structural.",
        ["P(Y = 0)", "Structural share"],
        key,
        [
            "A zero is either structural, or a Poisson count that happens to be zero.",
            r"The second kind has probability $(1 - \pi)e^{-\lambda}$.",
            r"The structural share is $\pi$ over the total.",
        ],
        [
            rf"$P(Y = 0) = {pi} + {1 - pi:g} \times e^{{-{rate}}} = {zero:.4f}$",
            rf"The structural share is ${pi}/{zero:.4f} = {structural:.3f}$.",
        ],
    )


def _above_zero(rate: float) -> list[str]:
    """The steps to a truncated Poisson's mean."""
    positive = 1 - np.exp(-rate)
    return [
        rf"A Poisson count is above zero with probability $1 - e^{{-{rate}}} = {positive:.5f}$.",
        rf"The counts above zero have mean ${rate}/{positive:.5f} = {rate / positive:.4f}$.",
    ]


def truncated_mean(rng: Generator) -> Problem:
    rate = round(rng.uniform(0.3, 3), 2)
    return Problem(
        rf"Visits to a clinic are Poisson with mean $\lambda = {rate}$, but its records hold only "
        "the people who came. Find the mean number of visits in the records.",
        ["Truncated mean"],
        mending.truncated_mean(rate),
        [
            "Dropping the zeros leaves the total of the visits as it was, among fewer people.",
            r"The share of people who remain is $1 - e^{-\lambda}$. Divide by it.",
        ],
        _above_zero(rate),
    )


def hurdle_mean(rng: Generator) -> Problem:
    zero, rate = _share(rng), tenths(rng, 0.5, 3)
    key = mending.hurdle_mean(zero, rate)
    return Problem(
        rf"A hurdle model gives a row the probability $\pi_0 = {zero}$ of a zero. Its count part "
        rf"is a truncated Poisson with $\lambda = {rate}$. Find the row's mean.",
        ["Mean"],
        key,
        [
            r"The share $1 - \pi_0$ clears the hurdle. The rest add nothing to the mean.",
            r"Those who clear it cannot be zero, so their mean is $\lambda/(1 - e^{-\lambda})$.",
        ],
        [
            *_above_zero(rate),
            rf"The share ${1 - zero:g}$ of that is the mean: $E[Y] = {key.values[0]:.3f}$.",
        ],
    )


def aic(rng: Generator) -> Problem:
    loglik, has_theta = -tenths(rng, 150, 480), bool(rng.integers(2))
    in_count, in_zero = int(rng.integers(2, 7)), int(rng.integers(2, 4))
    key = mending.aic(loglik, in_count + in_zero, has_theta)
    k = in_count + in_zero + has_theta
    return Problem(
        f"A zero-inflated {'negative binomial' if has_theta else 'Poisson'} model has {in_count} "
        f"coefficients in its count part and {in_zero} in its zero part, intercepts included. Its "
        f"log-likelihood is ${loglik}$. Find its AIC.",
        ["AIC"],
        key,
        [
            r"AIC is $-2\ell + 2k$, where $\ell$ is the log-likelihood.",
            r"$k$ counts everything estimated: both parts, and $\theta$ if the family has one.",
        ],
        [
            rf"The family has {'a' if has_theta else 'no'} $\theta$, so $k = {k}$.",
            rf"$-2 \times ({loglik}) + 2 \times {k} = {key.values[0]:.1f}$",
        ],
    )


def rate_ratio(rng: Generator) -> Problem:
    estimate, error = round(rng.uniform(-0.8, 0.9), 2), round(rng.uniform(0.08, 0.3), 2)
    key = mending.rate_ratio(estimate, error)
    ratio, low, high = key.values
    margin = 1.96 * error
    return Problem(
        f"In a count model with a log link, a treatment has coefficient ${estimate}$ with standard "
        f"error ${error}$. Find the rate ratio and its 95% Wald interval.",
        ["Ratio", "Low", "High"],
        key,
        [
            "Adding to the log of the mean multiplies the mean, by the exponential.",
            "Make the interval on the log scale, 1.96 standard errors each way.",
            "Then take the exponential of both ends.",
        ],
        [
            rf"The ratio is $e^{{{estimate}}} = {ratio:.3f}$.",
            rf"The margin is $1.96 \times {error} = {margin:.4f}$.",
            rf"The interval runs from $e^{{{estimate - margin:.4f}}} = {low:.3f}$ to "
            rf"$e^{{{estimate + margin:.4f}}} = {high:.3f}$.",
            "It holds 1, so the data allow no effect at all."
            if low < 1 < high
            else "It leaves out 1, so the effect is clear at the 5% level.",
        ],
    )
