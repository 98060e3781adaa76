"""What the fitted model can generate: the simulations behind every envelope.

Their number falls as the rows grow, so that a plot stays quick. ``summaries`` widens an envelope
to allow for having few.
"""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from residlab.plots import summaries
from residlab.plots.layout import XAxis, fitted_values
from residlab.stats import Fitted, Model, Simulations
from residlab.stats.arrays import Array, generator

_REFITTED_CELLS = 3_000_000
_CHEAP_CELLS = 300_000
_SIMULATED_CELLS = 10_000_000
_CHUNK_CELLS = 1_000_000


@lru_cache(maxsize=1)  # several plots of one model share their refits
def refits(model: Model | Simulations, target: str, seed: int) -> tuple[Fitted, ...]:
    """Data sets simulated from the model and then refitted, in chunks."""
    size = len(model.y)
    count = int(np.clip(_REFITTED_CELLS // size, 10, 199))
    if not model.is_mixed:  # so cheap for few rows that the envelopes can be smoother
        count = max(count, min(_CHEAP_CELLS // size, 999))
    return tuple(model.replicates(count, target, seed=seed))


def refitted_pearson(
    model: Model | Simulations, fitted: Fitted, axis: XAxis, seed: int
) -> Iterator[Array]:
    """Chunks of refitted Pearson residuals, each in the row where the axis would put it."""
    for chunk in refits(model, fitted.target, seed):
        residuals = chunk.residuals("pearson")
        if axis.is_fitted and fitted.is_mixed and fitted.target == "conditional":
            # Conditional means follow the data, which tilts even a true model's plot.
            residuals = summaries.match_ranks(residuals, fitted_values(chunk), axis.values)
        yield residuals[:, axis.rows]


def simulations(model: Model | Simulations, fitted: Fitted, seed: int) -> Iterator[Array]:
    """Chunks of new responses, for the same clusters if the target is conditional."""
    size, rng = len(model.y), generator(seed, "simulations behind a plot")
    count = int(np.clip(_SIMULATED_CELLS // size, 39, 999))
    step = max(1, _CHUNK_CELLS // size)
    if isinstance(model, Simulations):  # drawing chunk by chunk would repeat some
        given = model.simulate(count, seed=rng)
        yield from (given[done : done + step] for done in range(0, len(given), step))
        return
    for done in range(0, count, step):
        batch = min(step, count - done)
        yield model.simulate(batch, seed=rng, conditional=fitted.target == "conditional")
