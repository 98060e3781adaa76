"""Maximise many likelihoods side by side: BFGS, restarted now and then from the true curvature."""

import numpy as np

from residlab.stats.arrays import Array
from residlab.stats.fitter.laplace import Laplace

MAX_STEPS = 300


def positive_inverse(information: Array) -> Array:
    """The inverse with every eigenvalue made positive, so that its steps always lead uphill."""
    values, vectors = np.linalg.eigh(np.nan_to_num(information, nan=0, posinf=0, neginf=0))
    values = np.abs(values)
    floor = 1e-15 * values.max(axis=-1, keepdims=True, initial=1)
    return np.asarray(vectors / np.maximum(values, floor)[..., None, :] @ vectors.mT)


def maximise(
    objective: Laplace, start: Array, tolerance: float, patience: int, inverse: Array | None = None
) -> tuple[Array, Array]:
    """Each response's best parameters, and whether its search converged.

    A search ends when its next step, in standard errors and squared, is below `tolerance`. The
    curvature is measured afresh after `patience` steps; `inverse` is a first guess at its inverse.
    """
    count, size = start.shape
    position, active = start.copy(), np.arange(count)
    value, gradient = objective.evaluate(position, active)
    inverses = np.zeros((count, size, size)) + (0 if inverse is None else inverse)
    age = np.full(count, patience if inverse is None else 0)
    reach, gain = np.ones(count), np.full(count, np.inf)
    active = active[np.isfinite(value)]
    for _ in range(MAX_STEPS):
        if (stale := active[age[active] >= patience]).size:
            inverses[stale] = positive_inverse(objective.information(position[stale], stale))
            age[stale] = 0
        step = (inverses[active] @ gradient[active, :, None])[..., 0]
        gain[active] = np.vecdot(step, gradient[active])
        limit = 1 + np.abs(position[active]).max(axis=1, initial=0) / 2
        length = np.abs(step).max(axis=1, initial=1e-300)
        step *= (reach[active] * np.minimum(1, limit / length))[:, None]
        done = gain[active] < tolerance
        last = done & (length < 0.1)
        position[active[last]] += step[last]
        going = ~done & (reach[active] > 1e-9)
        active, step = active[going], step[going]
        if not active.size:
            break

        new_value, new_gradient = objective.evaluate(position[active] + step, active)
        noise = tolerance / 10 + 1e-14 * np.abs(value[active])
        better = new_value - value[active] > 1e-4 * np.vecdot(step, gradient[active]) - noise
        better &= np.isfinite(new_gradient).all(axis=1)
        reach[active] = np.where(better, 1, reach[active] / 3)
        moved, step = active[better], step[better]
        change = gradient[moved] - new_gradient[better]
        position[moved] += step
        value[moved], gradient[moved] = new_value[better], new_gradient[better]
        concave = np.vecdot(step, change) > 0
        inverses[moved[concave]] = _bfgs(inverses[moved[concave]], step[concave], change[concave])
        age[moved] += np.where(concave, 1, patience)
    return position, gain < max(tolerance, 1e-6)


def _bfgs(inverse: Array, step: Array, change: Array) -> Array:
    along = np.vecdot(step, change)[:, None]
    image = (inverse @ change[..., None])[..., 0]
    lever = (1 + np.vecdot(change, image)[:, None] / along) * step / 2 - image
    half = (step / along)[:, :, None] * lever[:, None]
    return np.asarray(inverse + half + half.mT)
