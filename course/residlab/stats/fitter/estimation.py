"""Find the maximum likelihood: once with care for the data, then quickly for simulations."""

from dataclasses import dataclass, replace

import numpy as np

from residlab.stats.arrays import Array
from residlab.stats.distributions.links import Link
from residlab.stats.fitter.laplace import Laplace, Problem
from residlab.stats.fitter.likelihoods import PoissonLog
from residlab.stats.fitter.optimiser import maximise, positive_inverse
from residlab.stats.threads import one_thread

ONLY = np.zeros(1, dtype=int)  # the index of a batch of one


@dataclass(frozen=True)
class Estimates:
    """Parameters and spherical modes, with one row for each response."""

    parameters: Array
    effects: Array
    converged: Array


def _patience(problem: Problem, size: int) -> int:
    """Steps between measurements of the curvature, whose cost grows with the parameters."""
    return 8 + size if problem.structure else 5 + size // 10


@np.errstate(all="ignore")
def estimate_glm(problem: Problem, y: Array, link: Link) -> Estimates:
    """Newton's method on the model without its random effects."""
    problem = replace(problem, structure=None)
    if problem.has_theta:
        start = estimate_glm(replace(problem, likelihood=PoissonLog), y, link).parameters
        mean = np.exp(problem.fixed(start)[0])
        alpha = np.sum((y - mean) ** 2 - mean) / np.sum(mean**2)
        start = np.append(start, np.sqrt(np.clip(alpha, 0.1 / (1 + mean.mean()), 10)))[None]
    else:
        counts = link.name == "log"
        eta = link.forward(y + 0.1 if counts else (y + 0.5) / (problem.trials + 1))
        weighted = problem.basis.columns * (y + 0.1 if counts else problem.trials)
        inverse = positive_inverse(weighted @ problem.basis.columns.T)
        start = (inverse @ (weighted @ (eta - problem.offset)))[None]
    objective = Laplace(problem, y[None], np.zeros((1, 0)), 0)
    parameters, converged = maximise(objective, start, 1e-11, patience=1)
    return Estimates(parameters, objective.effects, converged)


@np.errstate(all="ignore")
def estimate_mixed(problem: Problem, y: Array, glm: Estimates) -> tuple[Estimates, Array]:
    """The estimates, starting from the GLM's, and the information over all parameters."""
    assert problem.structure is not None
    weights, _, root_alpha = problem.split(glm.parameters[0])
    start = np.hstack([weights, 0.6 * problem.structure.on_diagonal, root_alpha * 0.7])[None]
    objective = Laplace(problem, y[None], np.zeros((1, problem.effects)), 1e-8)
    inverse = None
    for _ in range(5):
        patience = _patience(problem, start.size)
        parameters, converged = maximise(objective, start, 1e-11, patience, inverse)
        gradient = objective.evaluate(parameters, ONLY)[1][0]
        information = np.nan_to_num(objective.information(parameters, ONLY, central=True)[0])
        values, vectors = np.linalg.eigh(information)
        inverse = positive_inverse(information)
        # A zero variance is always a stationary point, whether or not it is the maximum.
        saddle = values[0] < -1e-4 - 1e-9 * values[-1]
        converged[0] = not saddle and gradient @ inverse @ gradient < 1e-6
        if converged[0]:
            break
        start = parameters + saddle * 0.2 * vectors[:, 0]
    converged &= objective.settle(parameters)
    return Estimates(parameters, objective.effects, converged), information


class Refitter:
    """Refits responses simulated from a model, from its estimates and with its curvature."""

    def __init__(self, problem: Problem, y: Array, estimates: Estimates, typical_mean: float):
        self.problem = problem
        self.start = estimates.parameters.copy()
        # No search can leave a variance of zero, so begin a little way off it.
        _, entries, root_alpha = problem.split(self.start)
        least = 0.3 / np.sqrt(1 + typical_mean)
        if problem.structure:
            entries[problem.structure.on_diagonal & (np.abs(entries) < least)] = least
        root_alpha[np.abs(root_alpha) < least] = least
        with one_thread(), np.errstate(all="ignore"):
            objective = Laplace(problem, y[None], estimates.effects.copy(), 1e-8)
            self.inverse = positive_inverse(objective.information(self.start, ONLY)[0])

    @one_thread()
    @np.errstate(all="ignore")
    def refit(self, y: Array, effects: Array) -> Estimates:
        """`effects` are the simulated random effects, near which the modes will lie."""
        objective = Laplace(self.problem, y, effects.copy(), 1e-4)
        start = np.repeat(self.start, len(y), axis=0)
        patience = _patience(self.problem, self.start.size)
        parameters, converged = maximise(objective, start, 1e-4, patience, self.inverse)
        converged &= objective.settle(parameters)
        return Estimates(parameters, objective.effects, converged)
