"""The Laplace approximation to the log-likelihood, with its exact gradient.

A GLM is the case without random effects, where nothing is approximated. The symbols are those of
the derivation in docs/methods.md.
"""

from typing import NamedTuple

import numpy as np

from residlab.stats.arrays import Array
from residlab.stats.distributions.families.base import Family
from residlab.stats.distributions.families.likelihood import Likelihood
from residlab.stats.fitter.elimination import Factor
from residlab.stats.fitter.problem import FitProblem
from residlab.stats.fitter.structure import Structure

MAX_MODE_STEPS = 100
FLAT = 8  # a mode whose variance is this many times the prior's is about to vanish


class Mode(NamedTuple):
    """The last point of the search for the modes, and the tiny Newton step that completes it."""

    point: Likelihood
    factor: Factor  # of C = I + Λ'Z' diag(c) ZΛ
    blocks: Array
    effects: Array
    shift: Array  # that step, in the linear predictor
    log_prior: Array  # at the modes, plus what that step adds to the log-likelihood


class Laplace:
    """The objective for a batch of responses. It remembers their modes, to start from next time.

    Under zero inflation a cluster of zeros can have two modes. As one of them flattens out, the
    determinant falls to zero and the approximation rises without bound. A search that climbs there
    is stopped, and its response is marked in `flattened`.
    """

    def __init__(self, problem: FitProblem, y: Array, effects: Array, tolerance: float) -> None:
        self.problem, self.y, self.effects, self.tolerance = problem, y, effects, tolerance
        self.best, self.flattened = np.full(len(y), -np.inf), np.zeros(len(y), bool)

    def evaluate(self, parameters: Array, which: Array) -> tuple[Array, Array]:
        """The log-likelihood and gradient of the responses `which`, one row of parameters each."""
        problem = self.problem
        if problem.structure is None:
            point = self._at_zero(parameters, which)
            (value, in_extras), no_root = point.totals(), np.empty((len(which), 0))
            return value, problem.join_gradient(parameters, point.score, no_root, in_extras)
        mode = self._find_mode(parameters, which)
        value, gradient, is_flat = self._integrate(parameters, mode, problem.structure)
        # Modes from a trial step that went downhill would be a bad place to start from.
        kept = value > self.best[which] - 1e-3 - 1e-13 * np.abs(value)
        self.effects[which[kept]], self.best[which[kept]] = mode.effects[kept], value[kept]
        self.flattened[which[kept & is_flat]], gradient[kept & is_flat] = True, 0
        return value, gradient

    def settle(self, parameters: Array) -> Array:
        """Move every response's modes to its final parameters; say for which that succeeded."""
        if self.problem.structure is None:
            return np.ones(len(self.y), bool)
        mode = self._find_mode(parameters, np.arange(len(self.y)))
        found: Array = np.isfinite(mode.log_prior)
        self.effects[found] = mode.effects[found]
        return found

    def _point(self, family: Family, which: Array, eta: Array) -> Likelihood:
        problem = self.problem
        y = self.y if np.array_equal(which, np.arange(len(self.y))) else self.y[which]
        return family.likelihood(
            y, problem.trials, eta, problem.count.link, problem.expected_information
        )

    def _at_zero(self, parameters: Array, which: Array) -> Likelihood:
        problem = self.problem
        return self._point(problem.distribution(parameters), which, problem.fixed(parameters))

    def _find_mode(self, parameters: Array, which: Array) -> Mode:
        """Newton's method for the u that maximises l(Xβ + ZΛu) - |u|² / 2."""
        structure = self.problem.structure
        assert structure is not None
        root, family = self.problem.root(parameters), self.problem.distribution(parameters)
        u = self.effects[which]
        eta = self.problem.fixed(parameters) + structure.spread(root, u)

        def newton(curvature: Array, slope: Array) -> tuple[Factor, Array, Array, Array, Array]:
            factor, blocks = structure.factor(root, curvature)
            step = factor.solve(slope)
            shift = structure.spread(root, step)
            return factor, blocks, step, shift, np.abs(shift).max(axis=1, keepdims=True) + 1e-300

        for _ in range(MAX_MODE_STEPS):
            point = self._point(family, which, eta)
            slope = structure.collect(root, point.score) - u
            factor, blocks, step, shift, size = newton(point.curvature, slope)
            if not point.is_concave:
                # Away from a maximum, rows that curve upwards could send the step anywhere.
                astray = (size > 0.5) | np.isnan(factor.log_determinant())[:, None]
                if astray.any():
                    safe = np.where(astray, np.maximum(point.curvature, 0), point.curvature)
                    step, shift, size = newton(safe, slope)[2:]
            if not (size > self.tolerance).any():
                break
            # No likelihood here bends faster than an exponential, so this much is always uphill.
            share = np.log1p(size) / size
            u, eta = u + share * step, eta + share * shift
        found = size[:, 0] <= max(self.tolerance, 1e-6)
        log_prior = (np.vecdot(slope, step) - np.vecdot(u, u)) / 2
        return Mode(point, factor, blocks, u + step, shift, np.where(found, log_prior, np.nan))

    def _integrate(
        self, parameters: Array, mode: Mode, structure: Structure
    ) -> tuple[Array, Array, Array]:
        """L = l - |u|² / 2 - log det H / 2 and its gradient, where H = I + Λ'Z' diag(w) ZΛ."""
        problem, point, root = self.problem, mode.point, self.problem.root(parameters)
        factor, blocks = mode.factor, mode.blocks
        w, w_slope = problem.weight(point)
        if w is not point.curvature:
            factor, blocks = structure.factor(root, w)
        inverse = factor.inverse_blocks()

        c = point.curvature
        s = point.score - c * mode.shift
        h = structure.row_variance(root, inverse)  # diag(ZΛ H⁻¹ Λ'Z')
        in_weight = h * (w_slope / 2)
        d = in_weight * point.weight_slope()  # the derivative of log det H / 2 in eta
        a = mode.factor.solve(structure.collect(root, d))  # C⁻¹ Λ'Z' d, for how the modes move
        m = structure.spread(root, a)
        t = s - d + c * m  # the derivative of L in the fixed part of eta

        value, in_extras = point.totals()
        value = value + mode.log_prior - factor.log_determinant() / 2 - np.vecdot(d, mode.shift)
        scaled = np.einsum("bkl,bljc->bkjc", root, inverse)
        trace = np.einsum("bikc,bkjc->bij", blocks, scaled)[:, *structure.free]  # Z'WZΛ H⁻¹
        in_root = structure.pair(t, mode.effects) - structure.pair(s, a) - trace
        for index, (ds, dw) in enumerate(point.extra_slopes()):
            in_extras[index] = in_extras[index] - in_weight * dw - (m - mode.shift) * ds
        is_flat = np.zeros(len(value), bool)
        if not point.is_concave:
            is_flat = (h > FLAT * structure.row_sd(root) ** 2).any(axis=1)
        return value, problem.join_gradient(parameters, t, in_root, in_extras), is_flat

    def information(self, parameters: Array, which: Array, central: bool = False) -> Array:
        """Minus the Hessian: exact for a GLM's coefficients, else by differencing the gradient."""
        count, size = parameters.shape
        columns = self.problem.count.basis.columns
        known = 0 if self.problem.structure else len(columns)  # entries that need no differences
        result = np.empty((count, size, size))
        if known:
            for row, curvature in enumerate(self._at_zero(parameters, which).curvature):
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
