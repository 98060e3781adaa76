"""Maximise many likelihoods side by side: BFGS, restarted now and then from the true curvature.

The symbols are Nocedal and Wright's (Numerical Optimization, chapter 6), for minimising minus the
log-likelihood: x is the position, H the inverse Hessian, s a step and y the change of gradient.
"""

import numpy as np

from residlab.stats.arrays import Array
from residlab.stats.fitter.laplace import Laplace

MAX_STEPS = 300
ARMIJO = 1e-4  # the share of the promised gain that a step must deliver


def positive_inverse(information: Array) -> Array:
    """The inverse with every eigenvalue made positive, so that its steps always lead uphill."""
    values, vectors = np.linalg.eigh(np.nan_to_num(information, nan=0, posinf=0, neginf=0))
    values = np.abs(values)
    floor = 1e-15 * values.max(axis=-1, keepdims=True, initial=1)
    return np.asarray(vectors / np.maximum(values, floor)[..., None, :] @ vectors.mT)


def maximise(
    objective: Laplace,
    start: Array,
    tolerance: float,
    patience: int,
    inverse: Array | None = None,
    free: Array | None = None,
) -> tuple[Array, Array]:
    """Each response's best parameters, and whether its search converged.

    A search ends when its next step, in standard errors and squared, is below `tolerance`. The
    curvature is measured afresh after `patience` steps; `inverse` is a first guess at its inverse.
    Steps keep to the span of the orthonormal columns of `free`, if it is given.
    """
    count, size = start.shape
    x, active = start.copy(), np.arange(count)
    value, gradient = objective.evaluate(x, active)
    H = np.zeros((count, size, size)) + (0 if inverse is None else inverse)
    age = np.full(count, patience if inverse is None else 0)
    step_length, decrement = np.ones(count), np.full(count, np.inf)
    active = active[np.isfinite(value)]
    for _ in range(MAX_STEPS):
        if (stale := active[age[active] >= patience]).size:
            B, age[stale] = objective.information(x[stale], stale), 0
            H[stale] = positive_inverse(B) if free is None else inverse_within(B, free)

        # Newton's direction, shortened if it is wild or if the last try went downhill
        p = (H[active] @ gradient[active, :, None])[..., 0]
        decrement[active] = np.vecdot(p, gradient[active])
        longest = np.abs(p).max(axis=1, initial=1e-300)
        trusted = 1 + np.abs(x[active]).max(axis=1, initial=0) / 2
        s = p * (step_length[active] * np.minimum(1, trusted / longest))[:, None]

        done = decrement[active] < tolerance
        last = done & (longest < 0.1)  # a small final step is taken unchecked
        x[active[last]] += s[last]
        going = ~done & (step_length[active] > 1e-9)
        active, s = active[going], s[going]
        if not active.size:
            break

        new_value, new_gradient = objective.evaluate(x[active] + s, active)
        noise = tolerance / 10 + 1e-14 * np.abs(value[active])
        accepted = new_value - value[active] > ARMIJO * np.vecdot(s, gradient[active]) - noise
        accepted &= np.isfinite(new_gradient).all(axis=1)
        step_length[active] = np.where(accepted, 1, step_length[active] / 3)
        moved, s = active[accepted], s[accepted]
        y = gradient[moved] - new_gradient[accepted]
        x[moved] += s
        value[moved], gradient[moved] = new_value[accepted], new_gradient[accepted]

        concave = np.vecdot(s, y) > 0
        H[moved[concave]] = _bfgs(H[moved[concave]], s[concave], y[concave])
        age[moved] += np.where(concave, 1, patience)
    return x, decrement < max(tolerance, 1e-6)


def inverse_within(information: Array, free: Array) -> Array:
    return np.asarray(free @ positive_inverse(free.T @ information @ free) @ free.T)


def _bfgs(H: Array, s: Array, y: Array) -> Array:
    """(I - ρ s y') H (I - ρ y s') + ρ s s' with ρ = 1 / y's, multiplied out."""
    s, y = s[..., None], y[..., None]
    rho, Hy = 1 / (y.mT @ s), H @ y
    return np.asarray(H - rho * (s * Hy.mT + Hy * s.mT) + rho * (1 + rho * (y.mT @ Hy)) * s * s.mT)
