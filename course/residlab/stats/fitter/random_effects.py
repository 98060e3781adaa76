"""A mixed model's random effects, in the user's own units."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from residlab.stats.arrays import Array
from residlab.stats.fitter.structure import Structure


@dataclass(frozen=True, repr=False)
class RandomEffect:
    """One grouping's random effects, on the scale of the linear predictor.

    Attributes
    ----------
    sd : Series
        The standard deviation of each effect between the levels.
    correlation : DataFrame
    modes, conditional_sd : DataFrame
        Each level's estimated effects and their uncertainty, indexed as in the data.

    Examples
    --------
    >>> model = rl.fit("y ~ lbase + (1 | subject)", rl.data.load("epil"))
    >>> model.random_effects["subject"].sd.round(2).to_dict()
    {'(Intercept)': 0.54}
    """

    sd: "pd.Series[float]"
    correlation: pd.DataFrame
    modes: pd.DataFrame
    conditional_sd: pd.DataFrame

    def __repr__(self) -> str:
        return f"<RandomEffect of {len(self.modes):,} levels: {self.in_words()}>"

    def in_words(self) -> str:
        """The standard deviations, and the correlations that were estimated."""
        parts = [f"SD of {term} {sd:.4g}" for term, sd in self.sd.round(10).items()]
        for first, second in combinations(self.sd.index, 2):
            if correlation := self.correlation.loc[first, second]:
                parts.append(f"correlation of {first} and {second} {correlation:.2f}")
        return ", ".join(parts)


def describe_effects(
    structure: Structure, root: Array, effects: Array, inverse_blocks: Array
) -> dict[str, RandomEffect]:
    """The arrays are those of a batch of one."""
    back = block_diag(*structure.backs)
    unscaled = back @ root[0]
    covariance = unscaled @ unscaled.T
    variances = np.einsum("ij,jkc,ik->ic", unscaled, inverse_blocks[0], unscaled)
    owners = np.array([term.grouping for term in structure.terms for _ in term.names])
    names = np.array([name for term in structure.terms for name in term.names])
    described = {}
    for term in structure.terms:
        slots = np.flatnonzero(owners == term.grouping)
        labels, levels = names[slots].tolist(), term.levels
        sd = np.sqrt(covariance.diagonal()[slots])
        correlation = covariance[np.ix_(slots, slots)] / np.maximum(np.outer(sd, sd), 1e-300)
        np.fill_diagonal(correlation, 1)
        spherical = np.array([effects[0, structure.spans[slot]] for slot in slots])
        modes = unscaled[np.ix_(slots, slots)] @ spherical
        cell_of_level = np.unique(structure.cells[slots[0]], return_index=True)[1]
        uncertainty = np.sqrt(variances[np.ix_(slots, cell_of_level)])
        described[term.grouping] = RandomEffect(
            pd.Series(sd, labels),
            pd.DataFrame(correlation, labels, labels),
            pd.DataFrame(modes.T, levels, labels),
            pd.DataFrame(uncertainty.T, levels, labels),
        )
    return described
