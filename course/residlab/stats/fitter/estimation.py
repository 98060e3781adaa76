"""Find the maximum likelihood: once with care for the data, then quickly for simulations."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from residlab.stats.arrays import Array
from residlab.stats.distributions.families.binomial import Binomial
from residlab.stats.distributions.families.poisson import Poisson
from residlab.stats.fitter.estimates import SINGLE, Estimates
from residlab.stats.fitter.laplace import Laplace
from residlab.stats.fitter.optimiser import maximise, positive_inverse
from residlab.stats.fitter.problem import FitProblem
from residlab.stats.threads import one_thread

_TRIED_RHO = np.geomspace(1e-5, 1e3, 33)[:, None]


def patience(problem: FitProblem) -> int:
    """Steps between measurements of the curvature, whose cost grows with the parameters."""
    return 8 + problem.size if problem.structure else 5 + problem.size // 10


@one_thread()
def estimate(problem: FitProblem, y: Array) -> Estimates:
    glm = estimate_glm(problem, y)
    return estimate_mixed(problem, glm) if problem.structure else glm


@np.errstate(all="ignore")
def estimate_glm(problem: FitProblem, y: Array) -> Estimates:
    """Newton's method on the model without its random effects."""
    problem = replace(problem, structure=None)
    starts = np.array(list(_starts(problem, y)))
    objective = Laplace(problem, np.tile(y, (len(starts), 1)), np.zeros((len(starts), 0)), 0)
    parameters, converged = maximise(objective, starts, 1e-11, patience=1)
    best = SINGLE
    if len(starts) > 1:
        values = objective.evaluate(parameters, np.arange(len(starts)))[0]
        best = np.nan_to_num(values + 1e-6 * converged, nan=-np.inf).argmax(0, keepdims=True)
    return Estimates(problem, y[None], parameters[best], np.zeros((1, 0)), converged[best])


def _starts(problem: FitProblem, y: Array) -> Iterator[Array]:
    """Zero inflation can have two maxima: one where it explains many zeros, and one for few."""
    zero, is_zero = problem.zero, y == 0
    if not zero:
        beta = _plain_fit(problem, y) if problem.extras else _least_squares(problem, y)
        yield np.hstack([beta, _first_rho(problem, y, beta)])
        return
    share = np.clip(is_zero.mean(), 0.05, 0.95)
    # Many: one Newton step of a logistic regression for the zeros, and a line through the rest.
    step = np.clip((is_zero - share) / (share * (1 - share)), -8, 8)
    beta, gamma = _least_squares(problem, y), zero.nearest(zero.link.forward(share) + step)
    yield np.hstack([beta, _first_rho(problem, y, beta, ~is_zero), gamma])
    if not problem.truncated:  # Few: the fit without a zero part, and a tenth of the zeros.
        beta = _plain_fit(problem, y)
        gamma = zero.nearest(zero.link.forward(np.full(len(y), share / 10)))
        yield np.hstack([beta, _first_rho(problem, y, beta), gamma])


def _least_squares(problem: FitProblem, y: Array) -> Array:
    """The first step of glm's iteration, which takes the counts themselves for the means."""
    count, has_trials = problem.count, problem.family.has_trials
    eta = count.link.forward((y + 0.5) / (problem.trials + 1) if has_trials else y + 0.1)
    weight = problem.trials if has_trials else y + 0.1
    weighted = count.basis.columns * (np.where(y > 0, weight, 1e-3) if problem.zero else weight)
    inverse = positive_inverse(weighted @ count.basis.columns.T)
    return np.asarray(inverse @ (weighted @ (eta - count.offset)))


def _plain_fit(problem: FitProblem, y: Array) -> Array:
    family = Binomial if problem.family.has_trials else Poisson
    return np.asarray(
        estimate_glm(FitProblem(family, problem.count, problem.trials), y).parameters[0]
    )


def _first_rho(problem: FitProblem, y: Array, beta: Array, used: Array | bool = True) -> Array:
    """The rho whose variances best match the residuals, but not zero, which no search can leave."""
    if not problem.extras:
        return np.empty(0)
    rows = np.flatnonzero(np.broadcast_to(used, y.shape))[:: len(y) // 2000 + 1]
    trials = problem.trials[rows]
    mean = problem.count.link.mean(problem.count.at(beta)[rows], trials)
    family = problem.count_family(np.tile(_TRIED_RHO, len(problem.extras)))
    variance = family.variance(mean, trials).sum(axis=1)  # rising with rho
    floor = 1.1 * variance[0]
    ceiling = min(0.7 * variance[-1] + 0.3 * variance[0], 10 * np.sum(mean * (1 + mean)))
    wanted = min(max(np.sum((y[rows] - mean) ** 2), floor), ceiling)
    return np.repeat(_TRIED_RHO[np.abs(variance - wanted).argmin()], len(problem.extras))


def off_boundaries(problem: FitProblem, parameters: Array, typical_weight: float) -> Array:
    """No search can leave a variance of zero or an infinite log odds, so begin a little way off."""
    start = parameters.copy()
    _, root, rho, gamma = problem.split(start)
    least = 0.3 / np.sqrt(1 + max(typical_weight, 0))
    if problem.structure:
        root[problem.structure.on_diagonal & (np.abs(root) < least)] = least
    rho[np.abs(rho) < least] = least
    if zero := problem.zero:
        low, high = zero.link.forward(np.array([0.01, 0.99]))
        gamma[:] = zero.nearest(np.clip(zero.at(gamma), low, high))
    return start


@np.errstate(all="ignore")
def estimate_mixed(problem: FitProblem, glm: Estimates) -> Estimates:
    """The estimates and their information, starting from the GLM's."""
    assert problem.structure is not None
    on_diagonal = problem.structure.on_diagonal
    beta, _, rho, gamma = glm.problem.split(glm.parameters[0])
    start = np.hstack([beta, 0.6 * on_diagonal, 0.7 * rho, gamma])[None]
    if not problem.expected_information:
        start = off_boundaries(problem, start, glm.weight().mean())
    if not problem.zero or problem.truncated:
        return _climb(problem, glm.y, start, np.zeros((1, problem.effect_count)))

    fit = _climb_inflated(problem, glm.y, start)
    if (second := _opposite_start(fit)) is None:
        return fit
    other = _climb_inflated(problem, glm.y, second)
    return other if _is_higher(other, fit) else fit


def _opposite_start(fit: Estimates) -> Array | None:
    """A start that explains the zeros in the other way, if they could be explained so."""
    problem, y, structure = fit.problem, fit.y[0], fit.problem.structure
    assert structure is not None
    zeros = np.sum(y == 0)
    clusterings = (term.clusters.codes for term in structure.terms)
    in_empty_clusters = max(np.sum(np.bincount(codes, y)[codes] == 0) for codes in clusterings)
    explains_most = fit.zero_part_probability().sum() >= zeros / 2
    if explains_most and in_empty_clusters >= zeros / 4:
        side, sd = 1, 2.5  # few extra zeros, and clusters whose means are very low
    elif not explains_most and problem.extras:
        side, sd = 0, 1.5  # many, since the dispersion may have taken over their job
    else:
        return None
    glm = replace(problem, structure=None)
    beta, _, rho, gamma = glm.split(list(_starts(glm, y))[side])
    return np.hstack([beta, sd * structure.on_diagonal, np.minimum(rho, 0.5), gamma])[None]


def _is_higher(other: Estimates, fit: Estimates) -> bool:
    is_above = other.loglik()[0] > fit.loglik()[0] + 1e-6
    return bool(other.converged[0] and (is_above or not fit.converged[0]))


def _climb_inflated(problem: FitProblem, y: Array, start: Array) -> Estimates:
    """`_climb`, repeated for as long as moving clusters to their other modes gains anything."""
    fit = _climb(problem, y, start, np.zeros((1, problem.effect_count)))
    for _ in range(3):
        if np.array_equal(effects := _highest_modes(fit), fit.effects):
            break
        other = _climb(fit.problem, y, fit.parameters, effects)
        if not _is_higher(other, fit):
            break
        fit = other
    if fit.problem.positive_weights:  # perhaps needed only on the way
        plain = _climb(problem, y, fit.parameters, fit.effects)
        return plain if plain.converged[0] else fit
    return fit


def _climb(problem: FitProblem, y: Array, start: Array, effects: Array) -> Estimates:
    """Up to the nearest maximum, stepping off any saddle on the way."""
    objective, inverse = Laplace(problem, y, effects.copy(), 1e-8), None
    for _ in range(5):
        parameters, converged = maximise(objective, start, 1e-11, patience(problem), inverse)
        gradient = objective.evaluate(parameters, SINGLE)[1][0]
        if objective.flattened[0]:
            return _climb(replace(problem, positive_weights=True), y, start, effects)
        information = np.nan_to_num(objective.information(parameters, SINGLE, central=True)[0])
        values, vectors = np.linalg.eigh(information)
        inverse = positive_inverse(information)
        # A zero variance is always a stationary point, whether or not it is the maximum.
        saddle = values[0] < -1e-4 - 1e-9 * values[-1]
        converged[0] = not saddle and gradient @ inverse @ gradient < 1e-6
        if converged[0]:
            break
        start = parameters + 0.2 * vectors[:, 0] if saddle else parameters
    converged &= objective.settle(parameters)
    return Estimates(problem, y, parameters, objective.effects, converged, information)


def _highest_modes(fit: Estimates) -> Array:
    """The effects, with each cluster that has zeros at the higher of its two possible modes.

    One lies near zero, where the zero part explains them, and one at a very low mean.
    """
    problem, structure, best = fit.problem, fit.problem.structure, fit.effects.copy()
    assert structure is not None
    downwards = np.sign(structure.collect(problem.root(fit.parameters), -np.ones_like(fit.y)))

    def heights(effects: Array, clusters: Array, places: Array) -> Array:
        """Each cluster's log-likelihood plus the log prior of its effects."""
        rows = replace(fit, effects=effects).likelihood().rows()[0]
        log_prior = -np.sum(effects[0, places] ** 2, axis=0) / 2
        return np.asarray(np.bincount(clusters, rows) + log_prior)

    for term, slots in zip(structure.terms, structure.term_slots, strict=True):
        clusters = term.clusters.codes
        places = np.r_[*structure.spans[slots]].reshape(len(term.names), -1)  # slots by clusters
        has_zeros = np.bincount(clusters, fit.y[0] == 0) > 0
        for depth in (0, 4):  # in standard deviations
            trial, moved = best.copy(), places[:, has_zeros]
            trial[:, moved] = depth * downwards[:, moved]
            Laplace(problem, fit.y, trial, 1e-6).settle(fit.parameters)
            gain = heights(trial, clusters, places) - heights(best, clusters, places)
            higher = places[:, has_zeros & (gain > 0.01)]
            best[:, higher] = trial[:, higher]
    return best


class Refitter:
    """Simulates from a fit, and refits from its estimates and with its curvature."""

    def __init__(self, fit: Estimates) -> None:
        self.fit, self.problem = fit, fit.problem
        self.start = off_boundaries(fit.problem, fit.parameters, fit.weight().mean())
        with one_thread(), np.errstate(all="ignore"):
            objective = Laplace(fit.problem, fit.y, fit.effects.copy(), 1e-8)
            self.inverse = positive_inverse(objective.information(self.start, SINGLE)[0])

    def draws(self, count: int, rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
        """Responses with their random effects, as many at a time as are refitted together."""
        for start in range(0, count, self.problem.chunk):
            yield self.fit.draw(min(self.problem.chunk, count - start), rng, conditional=False)

    @one_thread()
    @np.errstate(all="ignore")
    def refit(self, y: Array, effects: Array | None = None) -> Estimates:
        """`effects` are the simulated random effects, near which the modes will lie."""
        effects = np.zeros((len(y), self.problem.effect_count)) if effects is None else effects
        return self._search(self.problem, y, effects, np.repeat(self.start, len(y), axis=0))

    def _search(self, problem: FitProblem, y: Array, effects: Array, start: Array) -> Estimates:
        objective = Laplace(problem, y, effects.copy(), 1e-4)
        parameters, converged = maximise(objective, start, 1e-4, patience(problem), self.inverse)
        converged &= objective.settle(parameters)
        if (flat := objective.flattened).any():
            again = self._search(
                replace(problem, positive_weights=True), y[flat], effects[flat], start[flat]
            )
            parameters[flat], converged[flat] = again.parameters, again.converged
            objective.effects[flat] = again.effects
        return Estimates(problem, y, parameters, objective.effects, converged)
