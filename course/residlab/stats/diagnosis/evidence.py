"""What the test statistics are computed from, for the data and for each simulation alike."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from residlab.stats.adapters import Simulations
from residlab.stats.arrays import Array
from residlab.stats.fitter.estimation import Estimates
from residlab.stats.fitter.laplace import CHUNK_ENTRIES
from residlab.stats.model import Model
from residlab.stats.summary import describe
from residlab.stats.threads import across_cores

MOST_EXACT_ROWS = 10_000


@dataclass(frozen=True)
class Evidence:
    """A batch of responses, one a row."""

    y: Array
    mean: Array
    # The fitted mean on the link's scale, without the random effects. Their estimates hold part of
    # each row's own noise, so ordering by them would manufacture a trend.
    axis: Array
    pearson: Array
    zero_probability: Array
    uniform: Array  # randomised quantile residuals
    extremity: Array  # each response's most surprising count, as an absolute normal score
    extreme_row: Array
    features: Array  # a few numbers that summarise each fit


class Subject:
    """A model or a set of simulations, reduced to what the tests need to know of it."""

    def __init__(self, source: Model | Simulations) -> None:
        self.source, self.data = source, source.data
        self.model = source if isinstance(source, Model) else None
        self.clusters: dict[str, pd.Categorical] = {}
        if isinstance(source, Model):
            self.y, self.notes, self.covariates = source.y, source.notes, source.covariates
            self.title, self.clusters = f"{source.formula} ({describe(source)})", source.clusters
            self.binary = source.family.name == "binomial" and source.trials.max() == 1
            self.df = source.df_residual
            return
        self.y, self.df = source.observed, len(source.observed)
        self.title = f"{len(self.y):,} observed values"
        self.binary = max(self.y.max(), source.simulated.max()) <= 1
        self.covariates = tuple(
            str(name) for name, values in self.data.items() if not np.array_equal(values, self.y)
        )
        self.notes = (
            "These simulations were not refitted. Data lie closer to the model fitted to them than "
            "its simulations do, so the p-values tend to be too large and can miss a real defect.",
        )

    def evidence(
        self, count: int, rng: np.random.Generator
    ) -> Generator[tuple[Evidence, Array], None, None]:
        """The data first, then the simulations, each batch with which of its fits converged."""
        if isinstance(self.source, Simulations):
            yield from _from_simulations(self.source, rng)
            return
        model = self.source
        observed = model.y[None]
        yield (
            _from_fit(model, observed, model._estimates, rng.random(observed.shape)),
            np.ones(1, bool),
        )
        refitter = model._refitter

        def refit(draw: tuple[Array, ...]) -> tuple[Evidence, Array]:
            y, effects, jitter = draw
            estimates = refitter.refit(y, effects)
            return _from_fit(model, y, estimates, jitter), estimates.converged

        # All random numbers are drawn on this thread, so the number of cores changes no result.
        draws = ((y, effects, rng.random(y.shape)) for y, effects in model._draws(count, rng))
        yield from across_cores(refit, draws)


def _from_fit(model: Model, y: Array, estimates: Estimates, jitter: Array) -> Evidence:
    fitted = model._bundle(y, estimates, "conditional")
    eta = model.link.forward(fitted.mean / fitted.trials)
    features = [eta.mean(axis=1), eta.std(axis=1), np.log(fitted.mean.mean(axis=1))]
    features.append(model._problem.summarise(estimates.parameters))
    # The data and the refits are treated alike, so an approximation costs the p-values nothing.
    rough = y.shape[1] > MOST_EXACT_ROWS
    lower, upper = fitted.family.cdf_step(y, fitted.mean, fitted.trials, rough)
    distance = np.abs(lower + upper - 1)
    candidates = np.nonzero(distance >= np.minimum(distance.max(axis=1, keepdims=True), 1 - 1e-9))
    scores = np.full(distance.shape, -1.0)
    scores[candidates] = np.abs(fitted._select(candidates).normal_scores(0.5))
    return Evidence(
        y=fitted.y,
        mean=fitted.mean,
        axis=model._problem.fixed(estimates.parameters) if model.is_mixed else eta,
        pearson=fitted.residuals("pearson"),
        zero_probability=fitted.family.zero_probability(fitted.mean, fitted.trials),
        uniform=lower + jitter * (upper - lower),
        extremity=scores.max(axis=1),
        extreme_row=scores.argmax(axis=1),
        # Under separation the estimates are arbitrary, and summarise nothing.
        features=y[:, :0] if model.separated else np.column_stack(features),
    )


def _from_simulations(
    given: Simulations, rng: np.random.Generator
) -> Iterator[tuple[Evidence, Array]]:
    """Each row's distribution is estimated from the data and the simulations pooled.

    Leaving the data out would make them look further from it than any simulation.
    """
    pooled = np.vstack([given.observed, given.simulated])
    mean, sd, zeros = pooled.mean(axis=0), pooled.std(axis=0), (pooled == 0).mean(axis=0)
    ranks = np.empty(pooled.shape, np.int32)
    width = max(1, CHUNK_ENTRIES // len(pooled))
    for start in range(0, pooled.shape[1], width):
        block = pooled[:, start : start + width]
        order = (block + rng.random(block.shape) / 2).argsort(axis=0)
        ranks[:, start : start + width] = order.argsort(axis=0)
    height = max(1, CHUNK_ENTRIES // pooled.shape[1])
    for start in range(0, len(pooled), height):
        y = pooled[start : start + height]
        pearson = (y - mean) / np.where(sd > 0, sd, 1)
        means, axis, zero = (
            np.broadcast_to(a, y.shape) for a in (mean, np.log(mean + 0.01), zeros)
        )
        uniform = (ranks[start : start + height] + rng.random(y.shape)) / len(pooled)
        size = np.abs(pearson)
        extremes = size.max(axis=1), size.argmax(axis=1)
        evidence = Evidence(y, means, axis, pearson, zero, uniform, *extremes, y[:, :0])
        yield evidence, np.ones(len(y), bool)
