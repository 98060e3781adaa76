"""Every kind of practice problem, by the name that students type."""

from collections.abc import Callable

from numpy.random import Generator

from residlab.practice import binary, counts, mending, summaries
from residlab.practice.problem import Problem

TOPICS: dict[str, Callable[[Generator], Problem]] = {
    "raw": counts.raw,
    "pearson": counts.pearson,
    "deviance": counts.deviance,
    "spacing": counts.spacing,
    "zeros": counts.zeros,
    "expected-zeros": counts.expected_zeros,
    "exposure": counts.exposure,
    "bernoulli": binary.bernoulli,
    "upper-stripe": binary.upper_stripe,
    "binomial": binary.binomial,
    "averages": summaries.averages,
    "standard-errors": summaries.standard_errors,
    "quantile-limits": summaries.quantile_limits,
    "quantile-residual": summaries.quantile_residual,
    "dispersion": summaries.dispersion,
    "moments": summaries.moments,
    "marginal-mean": summaries.marginal_mean,
    "inflated-zeros": mending.inflated_zeros,
    "truncated-mean": mending.truncated_mean,
    "hurdle-mean": mending.hurdle_mean,
    "aic": mending.aic,
    "rate-ratio": mending.rate_ratio,
}


def fresh_problem(topic: str, rng: Generator) -> Problem:
    """A problem in which every known mistake gives a number of its own."""
    while not (problem := TOPICS[topic](rng)).key.is_distinct():
        pass
    return problem
