"""Problems on binary outcomes, single and grouped."""

import numpy as np
from numpy.random import Generator

from residlab.practice.problem import Problem
from residlab.questions import calculations


def _probability(rng: Generator) -> float:
    return round(rng.uniform(0.03, 0.9), 2)


def bernoulli(rng: Generator) -> Problem:
    p = _probability(rng)
    key = calculations.binomial([0, 1], p)
    sd = f"{np.sqrt(p * (1 - p)):.5f}"
    return Problem(
        f"A binary outcome has fitted probability $p = {p}$. Find the Pearson residual on each "
        "stripe.",
        ["y = 0", "y = 1"],
        key,
        [
            "A binary outcome has mean $p$ and variance $p(1 - p)$.",
            rf"Divide $y - p$ by the standard deviation, $\sqrt{{p(1 - p)}} = {sd}$.",
        ],
        [
            rf"The standard deviation is $\sqrt{{{p} \times {1 - p:g}}} = {sd}$.",
            *(rf"$({y} - {p})/{sd} = {r:.3f}$" for y, r in enumerate(key.values)),
        ],
    )


def upper_stripe(rng: Generator) -> Problem:
    p, size = _probability(rng), int(rng.integers(4, 40)) * 10
    key = calculations.expected_successes(p, size)
    return Problem(
        f"{size} binary outcomes each have fitted probability $p = {p}$. How many points does the "
        "model expect on the upper stripe?",
        ["Expected points"],
        key,
        [
            "The upper stripe holds the outcomes with $y = 1$.",
            "Each point lands there with probability $p$.",
        ],
        [
            "The upper stripe holds the successes.",
            rf"The model expects ${size} \times {p} = {key.values[0]:g}$ of them.",
        ],
    )


def binomial(rng: Generator) -> Problem:
    p, trials = _probability(rng), int(rng.integers(2, 16)) * 10
    y = int(rng.binomial(trials, p))
    key = calculations.binomial(y, p, trials)
    mean, variance = trials * p, trials * p * (1 - p)
    return Problem(
        f"In $m = {trials}$ independent trials with fitted probability $p = {p}$, the number of "
        f"successes is {y}. Find its Pearson residual.",
        ["Pearson residual"],
        key,
        [
            f"Compare counts with counts. The model expects $mp = {mean:g}$ successes.",
            "The number of successes has variance $mp(1 - p)$.",
            r"Use $(y - mp)/\sqrt{mp(1 - p)}$.",
        ],
        [
            rf"The mean is ${trials} \times {p} = {mean:g}$.",
            rf"The variance is ${mean:g} \times {1 - p:g} = {variance:g}$.",
            rf"$({y} - {mean:g})/\sqrt{{{variance:g}}} = {key.values[0]:.3f}$",
        ],
    )
