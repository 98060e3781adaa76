"""The Laplace approximation to the log-likelihood, with its exact gradient.

A GLM is the case without random effects, where nothing is approximated. As in lme4, the
determinant uses the expected information.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from residlab.stats.arrays import Array
from residlab.stats.fitter.basis import Basis
from residlab.stats.fitter.elimination import Factor, apply
from residlab.stats.fitter.likelihoods import Likelihood, NegativeBinomialLog
from residlab.stats.fitter.structure import Structure

CHUNK_ENTRIES = 2**17  # arrays of this size stay in the processor's cache
MAX_MODE_STEPS = 100
LARGEST_THETA = 1e8


@dataclass(frozen=True)
class Problem:
    """All that responses share.

    The parameters are the basis weights, Λ's entries, then the root of alpha = 1 / theta. None has
    a bound, and a zero variance or the Poisson limit is an ordinary point.
    """

    basis: Basis
    offset: Array
    trials: Array
    likelihood: type[Likelihood]
    structure: Structure | None = None
    known_theta: float | None = None

    @property
    def has_theta(self) -> bool:
        return self.likelihood is NegativeBinomialLog and self.known_theta is None

    @property
    def effects(self) -> int:
        return self.structure.size if self.structure else 0

    @property
    def chunk(self) -> int:
        """How many responses to work on at once."""
        entries = self.structure.plan.entries // 4 if self.structure else 0
        return max(1, CHUNK_ENTRIES // max(len(self.offset), entries, len(self.basis.back) ** 2))

    def split(self, parameters: Array) -> tuple[Array, Array, Array]:
        start, end = len(self.basis.back), parameters.shape[-1] - self.has_theta
        return parameters[..., :start], parameters[..., start:end], parameters[..., end:]

    def theta(self, parameters: Array) -> Array:
        """A column of thetas, which is empty unless the family is the negative binomial."""
        if self.known_theta:
            return np.full((*parameters.shape[:-1], 1), self.known_theta)
        return np.asarray(1 / (self.split(parameters)[2] ** 2 + 1 / LARGEST_THETA))

    def summarise(self, parameters: Array) -> Array:
        """The level and spread of the fixed part, each random effect's SD, and root alpha."""
        weights, entries, root_alpha = self.split(parameters)
        level = weights @ self.column_means
        spread = np.sqrt(np.abs(np.vecdot(weights, weights) - level**2) + 1e-9)
        sds = np.linalg.norm(self.structure.root(entries), axis=2) if self.structure else entries
        return np.column_stack([level, spread, sds, np.abs(root_alpha)])

    @cached_property
    def column_means(self) -> Array:
        return np.asarray(self.basis.columns.mean(axis=1))

    def fixed(self, parameters: Array) -> Array:
        """The linear predictor with every random effect at zero."""
        eta: Array = self.split(parameters)[0] @ self.basis.columns
        eta += self.offset
        return eta


class Mode(NamedTuple):
    """The last point of the search for the modes, and the tiny Newton step that completes it."""

    point: Likelihood
    factor: Factor
    blocks: Array
    effects: Array
    shift: Array  # that step, in the linear predictor
    log_prior: Array  # at the modes, plus what that step adds to the log-likelihood


class Laplace:
    """The objective for a batch of responses. It remembers their modes, to start from next time."""

    def __init__(self, problem: Problem, y: Array, effects: Array, tolerance: float) -> None:
        self.problem, self.y, self.effects, self.tolerance = problem, y, effects, tolerance
        self.best = np.full(len(y), -np.inf)

    def evaluate(self, parameters: Array, which: Array) -> tuple[Array, Array]:
        """The log-likelihood and gradient of the responses `which`, one row of parameters each."""
        problem = self.problem
        root_alpha = problem.split(parameters)[2]
        if problem.structure is None:
            point = self._point(parameters, which)
            value, gradient = point.value(), [point.score @ problem.basis.columns.T]
            alpha_slope = np.zeros(len(which))
        else:
            mode = self._find_mode(parameters, which)
            point = mode.point
            value, gradient, alpha_slope = self._integrate(parameters, mode, problem.structure)
            # Modes from a trial step that went downhill would be a bad place to start from.
            kept = value > self.best[which] - 1e-3 - 1e-13 * np.abs(value)
            self.effects[which[kept]], self.best[which[kept]] = mode.effects[kept], value[kept]
        if problem.has_theta and isinstance(point, NegativeBinomialLog):
            gradient.append(2 * root_alpha * (point.alpha_score() + alpha_slope)[:, None])
        return value, np.hstack(gradient)

    def settle(self, parameters: Array) -> Array:
        """Move every response's modes to its final parameters; say for which that succeeded."""
        if self.problem.structure is None:
            return np.ones(len(self.y), bool)
        mode = self._find_mode(parameters, np.arange(len(self.y)))
        found: Array = np.isfinite(mode.log_prior)
        self.effects[found] = mode.effects[found]
        return found

    def _point(self, parameters: Array, which: Array, eta: Array | None = None) -> Likelihood:
        problem = self.problem
        y = self.y if np.array_equal(which, np.arange(len(self.y))) else self.y[which]
        eta = problem.fixed(parameters) if eta is None else eta
        return problem.likelihood(y, problem.trials, eta, problem.theta(parameters))

    def _find_mode(self, parameters: Array, which: Array) -> Mode:
        structure = self.problem.structure
        assert structure is not None
        root = structure.root(self.problem.split(parameters)[1])
        effects = self.effects[which]
        eta = self.problem.fixed(parameters) + structure.spread(root, effects)
        for _ in range(MAX_MODE_STEPS):
            point = self._point(parameters, which, eta)
            blocks = structure.blocks(point.curvature)
            factor = structure.plan.factor(structure.sandwich(root.mT, blocks))
            slope = structure.collect(root, point.score) - effects
            step = factor.solve(slope)
            shift = structure.spread(root, step)
            size = np.abs(shift).max(axis=1, keepdims=True) + 1e-300
            if not (size > self.tolerance).any():
                break
            # No likelihood here bends faster than an exponential, so this much is always uphill.
            share = np.log1p(size) / size
            effects, eta = effects + share * step, eta + share * shift
        found = size[:, 0] <= max(self.tolerance, 1e-6)
        log_prior = (np.vecdot(slope, step) - np.vecdot(effects, effects)) / 2
        effects = effects + step
        return Mode(point, factor, blocks, effects, shift, np.where(found, log_prior, np.nan))

    def _expected_factor(self, root: Array, mode: Mode) -> tuple[Factor, Array]:
        structure = self.problem.structure
        if structure is None or mode.point.weight is mode.point.curvature:
            return mode.factor, mode.blocks
        blocks = structure.blocks(mode.point.weight)
        return structure.plan.factor(structure.sandwich(root.mT, blocks)), blocks

    def _integrate(
        self, parameters: Array, mode: Mode, structure: Structure
    ) -> tuple[Array, list[Array], Array]:
        """The value, its gradient, and what the random effects add to its slope in alpha."""
        point, root = mode.point, structure.root(self.problem.split(parameters)[1])
        factor, blocks = self._expected_factor(root, mode)
        inverse = factor.inverse_blocks()
        uncertainty = apply(structure.from_blocks, structure.sandwich(root, inverse))
        # The determinant depends on eta through the weights, and so on where the modes move.
        drag = point.weight_slope() * uncertainty / 2
        adjoint = mode.factor.solve(structure.collect(root, drag))
        moved = structure.spread(root, adjoint)
        score = point.score - point.curvature * mode.shift
        total = score - drag + point.curvature * moved

        value = point.value() + mode.log_prior - factor.log_determinant() / 2
        value -= np.vecdot(drag, mode.shift)
        scaled = np.einsum("bkl,bljc->bkjc", root, inverse)
        trace = np.einsum("bikc,bkjc->bij", blocks, scaled)[:, *structure.free]
        in_root = structure.pair(total, mode.effects) - structure.pair(score, adjoint) - trace
        in_alpha = np.zeros(len(value))
        if self.problem.has_theta:
            through_modes = point.score * (moved - mode.shift)
            in_alpha = np.vecdot(point.weight, point.weight * uncertainty / 2 + through_modes)
        return value, [total @ self.problem.basis.columns.T, in_root], in_alpha

    def information(self, parameters: Array, which: Array, central: bool = False) -> Array:
        """Minus the Hessian: exact for a GLM's coefficients, else by differencing the gradient."""
        count, size = parameters.shape
        known = 0 if self.problem.structure else len(self.problem.basis.back)
        result = np.empty((count, size, size))
        if known:
            columns = self.problem.basis.columns
            for row, curvature in enumerate(self._point(parameters, which).curvature):
                result[row, :known, :known] = (columns * curvature) @ columns.T
        if known < size:
            result[:, known:] = -self._differences(parameters, which, known, central)
            result[:, :known, known:] = result[:, known:, :known].mT
        return np.asarray((result + result.mT) / 2)

    def _differences(self, parameters: Array, which: Array, first: int, central: bool) -> Array:
        size = parameters.shape[1]
        ahead = np.eye(size)[first:] * 1e-5
        nudges = np.vstack([ahead, -ahead if central else np.zeros(size)])
        points = (parameters[:, None] + nudges).reshape(-1, size)
        owners = np.repeat(which, len(nudges))
        slopes = []
        for start in range(0, len(points), self.problem.chunk):
            part = slice(start, start + self.problem.chunk)
            probe = Laplace(self.problem, self.y[owners[part]], self.effects[owners[part]], 1e-8)
            slopes.append(probe.evaluate(points[part], np.arange(len(probe.y)))[1])
        gradients = np.vstack(slopes).reshape(len(which), -1, size)
        change = gradients[:, : len(ahead)] - gradients[:, len(ahead) :]
        return np.asarray(change / (2e-5 if central else 1e-5))
