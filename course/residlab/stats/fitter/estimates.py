"""Fitted parameters, for the data or a batch of refits alike, and all that they imply."""

from dataclasses import dataclass

import numpy as np

from residlab.errors import InputError
from residlab.stats.arrays import Array
from residlab.stats.distributions.families.likelihood import Likelihood
from residlab.stats.distributions.fitted import Fitted, Target
from residlab.stats.distributions.marginal import Marginal
from residlab.stats.fitter.elimination import Factor
from residlab.stats.fitter.laplace import Laplace
from residlab.stats.fitter.optimiser import positive_inverse
from residlab.stats.fitter.problem import FitProblem

SINGLE = np.zeros(1, dtype=int)  # the index of a batch of one


@dataclass(frozen=True)
class Estimates:
    """Every array has one row for each response. `effects` are the modes of u."""

    problem: FitProblem
    y: Array
    parameters: Array
    effects: Array
    converged: Array
    information: Array | None = None  # of a batch of one, if the search has measured it

    def linear_predictor(self, effects: Array | None) -> Array:
        """The count part's, at the given random effects or with none."""
        eta = self.problem.fixed(self.parameters)
        if effects is None or not (structure := self.problem.structure):
            return eta
        root = self.problem.root(self.parameters)
        return eta + structure.spread(
            np.broadcast_to(root, (len(effects), *root.shape[1:])), effects
        )

    def fitted(self, target: Target) -> Fitted:
        problem, structure, link = self.problem, self.problem.structure, self.problem.count.link
        family = problem.distribution(self.parameters)
        if structure and target == "marginal":
            eta, sd = self.linear_predictor(None), structure.row_sd(problem.root(self.parameters))
            return Marginal.integrate(self.y, problem.trials, family, link, eta, sd)
        mean = link.mean(self.linear_predictor(self.effects), problem.trials)
        return Fitted.given(self.y, mean, problem.trials, family, target, structure is not None)

    def mean_at_zero(self) -> Array:
        problem = self.problem
        mean = problem.count.link.mean(self.linear_predictor(None), problem.trials)
        return problem.distribution(self.parameters).response_mean(mean, problem.trials)

    @np.errstate(all="ignore")
    def likelihood(self) -> Likelihood:
        problem, eta = self.problem, self.linear_predictor(self.effects)
        family = problem.distribution(self.parameters)
        return family.likelihood(
            self.y, problem.trials, eta, problem.count.link, problem.expected_information
        )

    def weight(self) -> Array:
        """Each row's weight in the information."""
        return self.problem.weight(self.likelihood())[0]

    def factor(self) -> Factor:
        """Of the random effects' information."""
        assert self.problem.structure is not None
        root = self.problem.root(self.parameters)
        return self.problem.structure.factor(root, self.weight())[0]

    @np.errstate(invalid="ignore")
    def loglik(self) -> Array:
        """With all its constants; for a mixed model, the Laplace value."""
        fitted = self.fitted("conditional")
        value: Array = fitted.family.log_pmf(self.y, fitted.count_mean, fitted.trials).sum(axis=1)
        if self.problem.structure:
            value -= (np.vecdot(self.effects, self.effects) + self.factor().log_determinant()) / 2
        return value

    @np.errstate(all="ignore")
    def covariance(self) -> Array:
        """Of the parameters, in a batch of one.

        Where glm or lme4 fits the model, this is theirs: a GLM takes the expected information, and
        theta counts as known. Otherwise it is the inverse Hessian over everything, as in glmmTMB.
        """
        problem, information = self.problem, self.information
        if information is None and problem.expected_information:
            columns = problem.count.basis.columns
            information = (columns * self.weight()) @ columns.T
        elif information is None:
            objective = Laplace(problem, self.y, self.effects.copy(), 1e-8)
            information = objective.information(self.parameters, SINGLE, central=True)[0]
        size = problem.size
        if problem.expected_information:
            size -= len(problem.extras)  # which come last, and get no variance
        return np.pad(positive_inverse(information[:size, :size]), (0, problem.size - size))

    def zero_part_probability(self) -> Array:
        zero = self.problem.zero
        assert zero is not None
        return zero.link.inverse(zero.at(self.problem.split(self.parameters).gamma))

    def summaries(self) -> Array:
        """The level and spread of each linear part, each random effect's SD, and each rho."""
        problem = self.problem
        beta, _, rho, _ = problem.split(self.parameters)
        level = beta @ problem.count.basis.columns.mean(axis=1)
        parts = [level, np.sqrt(np.abs(np.vecdot(beta, beta) - level**2) + 1e-9)]
        if problem.structure:
            parts.append(np.linalg.norm(problem.root(self.parameters), axis=2))
        if problem.zero:
            pi = self.zero_part_probability()
            parts += [pi.mean(axis=1), pi.std(axis=1)]
        return np.column_stack([*parts, np.abs(rho)])

    def draw(self, count: int, rng: np.random.Generator, conditional: bool) -> tuple[Array, Array]:
        """Responses from a batch of one, with the random effects that were drawn for them."""
        problem = self.problem
        effects = rng.standard_normal((count, problem.effect_count))
        eta = self.linear_predictor(self.effects if conditional else effects)
        mean = problem.count.link.mean(eta, problem.trials)
        if mean.max() > 1e15:
            raise InputError("The model's means reach beyond 1e15, too far to simulate from.")
        means = np.broadcast_to(mean, (count, len(problem.trials)))
        return problem.distribution(self.parameters).sample(rng, means, problem.trials), effects
