"""A fitted model: its estimates, its residuals for either target, and simulations from it."""

from collections.abc import Iterator
from functools import cached_property
from typing import get_args

import numpy as np
import pandas as pd
from scipy import special

from residlab.errors import InputError
from residlab.stats import summary
from residlab.stats.arrays import Array, Seed, generator, unknown, whole_number
from residlab.stats.distributions.families import Family, NegativeBinomial, get_family
from residlab.stats.distributions.fitted import Fitted, Target
from residlab.stats.distributions.links import Link
from residlab.stats.distributions.marginal import Marginal
from residlab.stats.fitter.effects import RandomEffect, describe_effects
from residlab.stats.fitter.elimination import Factor
from residlab.stats.fitter.estimation import Estimates, Refitter
from residlab.stats.fitter.laplace import Problem
from residlab.stats.fitter.optimiser import positive_inverse
from residlab.stats.formulas.design import Design

MAX_REPLICATES = 100_000
MAX_SIMULATED_VALUES = 200_000_000


class Model:
    """What `fit` returns. Means are on the count scale, and arrays cover the rows that were used.

    In a mixed model the "conditional" target is given each cluster's estimated effects, and the
    "marginal" target averages over the distribution of those effects.
    """

    def __init__(
        self,
        design: Design,
        problem: Problem,
        family: str,
        link: Link,
        estimates: Estimates,
        information: Array | None,
        notes: tuple[str, ...],
        separated: bool,
    ) -> None:
        self._problem, self._estimates, self._information = problem, estimates, information
        self._names = [design.names[index] for index in problem.basis.kept]
        self.formula, self.data, self.covariates = design.formula, design.data, design.covariates
        self.y, self.trials, self.offset = design.y, design.trials, design.offset
        self.clusters = {term.grouping: term.clusters for term in design.random}
        self.link, self.notes, self.separated = link, notes, separated
        self.is_mixed = problem.structure is not None
        self.converged = bool(estimates.converged[0])
        theta = problem.theta(estimates.parameters)
        self.theta = float(theta.item()) if theta.size else None
        self.family = get_family(family, self.theta)
        # As in R, theta costs a degree of freedom in a mixed model but not in a GLM.
        spent = estimates.parameters.size if self.is_mixed else len(self._names)
        self.df_residual = len(self.y) - spent

    def __repr__(self) -> str:
        return summary.as_text(self)

    def _repr_html_(self) -> str:
        return summary.as_html(self)

    @property
    def coefficients(self) -> "pd.Series[float]":
        weights = self._problem.split(self._estimates.parameters[0])[0]
        return pd.Series(self._problem.basis.back @ weights, self._names, name="estimate")

    @cached_property
    def _weight(self) -> Array:
        problem, theta = self._problem, self._problem.theta(self._estimates.parameters)
        point = problem.likelihood(self.y, self.trials, self.linear_predictor()[None], theta)
        return np.asarray(point.weight[0])

    @cached_property
    def _basis_covariance(self) -> Array:
        """As in R: a GLM's expected information, a mixed model's observed, theta taken as known."""
        columns = self._problem.basis.columns
        if self._information is None:
            return positive_inverse((columns * self._weight) @ columns.T)
        size = len(self._information) - self._problem.has_theta
        return positive_inverse(self._information[:size, :size])[: len(columns), : len(columns)]

    @property
    def covariance(self) -> pd.DataFrame:
        back = self._problem.basis.back
        return pd.DataFrame(back @ self._basis_covariance @ back.T, self._names, self._names)

    @property
    def standard_errors(self) -> "pd.Series[float]":
        return pd.Series(np.sqrt(np.diag(self.covariance)), self._names, name="standard_error")

    def table(self) -> pd.DataFrame:
        """The coefficients, with Wald tests."""
        table = pd.concat([self.coefficients, self.standard_errors], axis=1)
        table["z"] = table["estimate"] / table["standard_error"]
        table["p_value"] = 2 * special.ndtr(-table["z"].abs())
        return table

    @cached_property
    def _factor(self) -> tuple[Array, Factor]:
        structure = self._problem.structure
        assert structure is not None
        root = structure.root(self._problem.split(self._estimates.parameters)[1])
        blocks = structure.sandwich(root.mT, structure.blocks(self._weight[None]))
        return root, structure.plan.factor(blocks)

    @cached_property
    def loglik(self) -> float:
        """The log-likelihood with all its constants; for a mixed model, the Laplace value."""
        value = self.family.log_pmf(self.y, self.mean("conditional"), self.trials).sum()
        if self.is_mixed:
            value -= (np.sum(self._estimates.effects**2) + self._factor[1].log_determinant()[0]) / 2
        return float(value)

    @property
    def aic(self) -> float:
        return 2 * self._estimates.parameters.size - 2 * self.loglik

    @property
    def deviance(self) -> float:
        """The sum of the squared conditional deviance residuals."""
        return float(np.sum(self.residuals("deviance", "conditional") ** 2))

    @property
    def pearson_chi2(self) -> float:
        """The sum of the squared conditional Pearson residuals."""
        return float(np.sum(self.residuals("pearson", "conditional") ** 2))

    @cached_property
    def random_effects(self) -> dict[str, RandomEffect]:
        if not (structure := self._problem.structure):
            return {}
        root, factor = self._factor
        return describe_effects(structure, root, self._estimates.effects, factor.inverse_blocks())

    @property
    def hat(self) -> Array:
        """Each row's leverage in a GLM."""
        if self.is_mixed:
            raise InputError(
                "Leverages and Cook's distances are for models without random effects."
            )
        columns = self._problem.basis.columns
        return np.asarray(self._weight * (self._basis_covariance @ columns * columns).sum(axis=0))

    @property
    def cooks_distance(self) -> Array:
        hat = self.hat
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray((self.residuals() / (1 - hat)) ** 2 * hat / len(self._names))

    def linear_predictor(self, random: bool = True) -> Array:
        """The linear predictor with its offset. `random=False` sets the random effects to zero."""
        effects = self._estimates.effects if random else None
        return np.asarray(self._predict(self._estimates.parameters, effects)[0])

    def mean_at_zero(self) -> Array:
        """The mean with every random effect at zero, which is not the marginal mean."""
        return self.link.mean(self.linear_predictor(random=False), self.trials)

    def fitted(self, target: str | None = None) -> Fitted:
        """The counts with their means, variances and residuals, all for one target."""
        return self._bundle(self.y[None], self._estimates, self._target(target))._select(0)

    def mean(self, target: str | None = None) -> Array:
        return self.fitted(target).mean

    def variance(self, target: str | None = None) -> Array:
        return self.fitted(target).variance

    def residuals(self, kind: str = "pearson", target: str | None = None, seed: Seed = 0) -> Array:
        return self.fitted(target).residuals(kind, seed)

    def simulate(self, count: int = 1, *, seed: Seed = 0, conditional: bool = False) -> Array:
        """`count` responses, one a row, with new random effects unless `conditional`."""
        most = min(MAX_REPLICATES, max(1, MAX_SIMULATED_VALUES // len(self.y)))
        count = whole_number(count, "count", 1, most)
        return self._draw(count, generator(seed, "simulations"), conditional)[0]

    def replicates(
        self, count: int = 249, target: str | None = None, *, seed: Seed = 0
    ) -> Iterator[Fitted]:
        """Responses simulated from the model and then refitted, a chunk at a time.

        Their residuals are what a true model's look like, shrinkage and clustering included.
        """
        count, chosen = whole_number(count, "count", 1, MAX_REPLICATES), self._target(target)
        return (
            self._bundle(y, self._refitter.refit(y, effects), chosen)
            for y, effects in self._draws(count, generator(seed, "replicates"))
        )

    def _draws(self, count: int, rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
        """Responses with their random effects, as many at a time as are refitted together."""
        for start in range(0, count, self._problem.chunk):
            yield self._draw(min(self._problem.chunk, count - start), rng, False)

    @cached_property
    def _refitter(self) -> Refitter:
        return Refitter(self._problem, self.y, self._estimates, float(self._weight.mean()))

    def _draw(self, count: int, rng: np.random.Generator, conditional: bool) -> tuple[Array, Array]:
        effects = rng.standard_normal((count, self._problem.effects))
        if conditional or not self.is_mixed:
            mean = np.broadcast_to(self._conditional_mean, (count, len(self.y)))
        else:
            parameters = np.repeat(self._estimates.parameters, count, axis=0)
            mean = self.link.mean(self._predict(parameters, effects), self.trials)
        if mean.max() > 1e15:
            raise InputError("The model's means reach beyond 1e15, too far to simulate from.")
        return self.family.sample(rng, mean, self.trials), effects

    @cached_property
    def _conditional_mean(self) -> Array:
        return self.mean("conditional")

    def _predict(self, parameters: Array, effects: Array | None) -> Array:
        eta = self._problem.fixed(parameters)
        if effects is not None and (structure := self._problem.structure):
            eta += structure.spread(structure.root(self._problem.split(parameters)[1]), effects)
        return eta

    def _bundle(self, y: Array, estimates: Estimates, target: Target) -> Fitted:
        parameters, structure = estimates.parameters, self._problem.structure
        family: Family = self.family
        if self._problem.has_theta and estimates is not self._estimates:
            family = NegativeBinomial(self._problem.theta(parameters))
        if structure and target == "marginal":
            sd = structure.row_sd(structure.root(self._problem.split(parameters)[1]))
            eta = self._predict(parameters, None)
            return Marginal.integrate(y, self.trials, family, self.link, eta, sd)
        mean = self.link.mean(self._predict(parameters, estimates.effects), self.trials)
        return Fitted(y, mean, self.trials, family, target, self.is_mixed)

    def _target(self, target: str | None) -> Target:
        if target is None and self.is_mixed:
            raise InputError(
                "A mixed model has two sets of means, so name the target: 'conditional' (given "
                "each cluster's estimated effects) or 'marginal' (averaged over clusters)."
            )
        if target not in (None, *get_args(Target)):
            raise unknown("target", target, get_args(Target))
        return "marginal" if target == "marginal" else "conditional"
