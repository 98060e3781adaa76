"""What the test statistics are computed from, for the data and for each simulation alike."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from residlab.stats.adapters.simulations import Simulations
from residlab.stats.arrays import Array
from residlab.stats.fitter.estimates import Estimates
from residlab.stats.model import Model
from residlab.stats.threads import across_cores

MOST_EXACT_ROWS = 10_000
MOST_SUMMED = 100_000  # the total count up to which a cdf is found by adding probabilities


@dataclass(frozen=True)
class Batch:
    """A batch of responses, one a row."""

    y: Array
    mean: Array
    # The fitted mean on the link's scale, without the random effects. Their estimates hold part of
    # each row's own noise, so ordering by them would manufacture a trend.
    fixed_part: Array
    pearson: Array
    zero_probability: Array
    uniform: Array  # randomised quantile residuals
    extremity: Array  # each response's most surprising count, as an absolute normal score
    extreme_row: Array
    fit_summaries: Array  # a few numbers that summarise each fit


class TestedModel:
    """A model or a set of simulations, reduced to what the tests need to know of it."""

    def __init__(self, source: Model | Simulations) -> None:
        self.source, self.data = source, source.data
        self.model = source if isinstance(source, Model) else None
        self.clusters: dict[str, pd.Categorical] = {}
        if isinstance(source, Model):
            self.y, self.notes, self.covariates = source.y, source.notes, source.covariates
            self.title, self.clusters = f"{source.formula} ({source.description})", source.clusters
            self.is_binary = source.is_binary
            self.df = source.df_residual
            return
        self.y, self.df = source.y, len(source.y)
        self.title = f"{len(self.y):,} observed values"
        self.is_binary = bool(max(self.y.max(), source.simulated.max()) <= 1)
        self.covariates = tuple(
            str(name) for name, values in self.data.items() if not np.array_equal(values, self.y)
        )
        self.notes = source.notes

    def batches(
        self, count: int, rng: np.random.Generator
    ) -> Generator[tuple[Batch, Array], None, None]:
        """The data first, then the simulations, each batch with which of its fits converged."""
        # One jitter serves every response. With one each, a seed that was unlucky for the data's
        # would be unlucky for every data set of that size.
        jitter = rng.random(len(self.y))
        if isinstance(self.source, Simulations):
            yield from _from_simulations(self.source, jitter)
            return
        model = self.source
        # The data and the refits are treated alike, so an approximation costs the p-values nothing.
        is_slow = not model.family.is_quadratic and model.y.sum() > MOST_SUMMED
        rough = is_slow or len(model.y) > MOST_EXACT_ROWS
        yield _from_fit(model.estimates, jitter, rough, model.separated), np.ones(1, bool)
        refitter = model.refitter

        def refit(draw: tuple[Array, Array]) -> tuple[Batch, Array]:
            fit = refitter.refit(*draw)
            return _from_fit(fit, jitter, rough, model.separated), fit.converged

        # All random numbers are drawn on this thread, so the number of cores changes no result.
        yield from across_cores(refit, refitter.draws(count, rng))


def _from_fit(fit: Estimates, jitter: Array, rough: bool, separated: bool) -> Batch:
    fitted, link, y = fit.fitted("conditional"), fit.problem.count.link, fit.y

    def linked(mean: Array) -> Array:
        return link.forward(link.bound(mean / fitted.trials))

    fixed_part = eta = linked(fitted.mean)
    if fitted.is_mixed:
        is_plain = fitted.mean_fixes_distribution
        fixed_part = fit.linear_predictor(None) if is_plain else linked(fit.mean_at_zero())
    means = [eta.mean(axis=1), eta.std(axis=1), np.log(fitted.mean.mean(axis=1))]
    lower, upper = fitted.family.cdf_step(y, fitted.count_mean, fitted.trials, rough)
    # Normal scores are slow in the tails, so only rows that could be the most extreme get one.
    distance = np.abs(lower + upper - 1)
    candidates = np.nonzero(distance >= np.minimum(distance.max(axis=1, keepdims=True), 1 - 1e-9))
    scores = np.full(distance.shape, -1.0)
    scores[candidates] = np.abs(fitted.select(candidates).normal_scores(0.5))
    return Batch(
        y=fitted.y,
        mean=fitted.mean,
        fixed_part=fixed_part,
        pearson=fitted.residuals("pearson"),
        zero_probability=fitted.family.zero_probability(fitted.count_mean, fitted.trials),
        uniform=lower + jitter * (upper - lower),
        extremity=scores.max(axis=1),
        extreme_row=scores.argmax(axis=1),
        # Under separation the estimates are arbitrary, and summarise nothing.
        fit_summaries=y[:, :0] if separated else np.column_stack([*means, fit.summaries()]),
    )


def _from_simulations(given: Simulations, jitter: Array) -> Iterator[tuple[Batch, Array]]:
    observed = given.fitted().at(given.y[None])
    zero = observed.pmf(0)
    for fitted in chain([observed], given.replicates(len(given.simulated))):
        y, pearson, (lower, upper) = fitted.y, fitted.residuals(), fitted.quantile_limits()
        mean, size = np.broadcast_to(given.mean(), y.shape), np.abs(pearson)
        batch = Batch(
            y=y,
            mean=mean,
            fixed_part=np.log(mean + 0.01),
            pearson=pearson,
            zero_probability=np.broadcast_to(zero, y.shape),
            uniform=lower + jitter * (upper - lower),
            extremity=size.max(axis=1),
            extreme_row=size.argmax(axis=1),
            fit_summaries=y[:, :0],
        )
        yield batch, np.ones(len(y), bool)
