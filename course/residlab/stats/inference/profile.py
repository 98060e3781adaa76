"""Profile-likelihood limits: where the best fit with one coefficient held falls far enough."""

import numpy as np

from residlab.stats.arrays import Array
from residlab.stats.fitter.estimates import ONLY, Estimates
from residlab.stats.fitter.estimation import off_boundaries, patience
from residlab.stats.fitter.laplace import Laplace
from residlab.stats.fitter.optimiser import inverse_within, maximise
from residlab.stats.threads import one_thread

FARTHEST = 20  # a move of the linear predictor, in root mean square, that stands for infinity


@one_thread()
@np.errstate(all="ignore")
def profile_distance(fit: Estimates, covariance: Array, contrast: Array, reach: float) -> float:
    """How far `contrast @ parameters` can rise before the likelihood ratio is `reach` squared."""
    from scipy import linalg, optimize

    problem, best = fit.problem, fit.parameters[0]
    free, variance = linalg.null_space(contrast[None]), contrast @ covariance @ contrast
    ridge = covariance @ contrast / variance  # how the others follow, in the normal approximation
    inverse = None if fit.information is None else inverse_within(fit.information, free)
    weight = fit.weight().mean()
    top = Laplace(problem, fit.y, fit.effects.copy(), 1e-8).evaluate(fit.parameters, ONLY)[0][0]
    inside, excesses = {0.0: best}, {0.0: -reach}

    def excess(distance: float) -> float:
        if distance not in excesses:
            nearest = inside[min(inside, key=lambda known: abs(known - distance))]
            start = nearest + ridge * (distance - contrast @ (nearest - best))
            start = off_boundaries(problem, start, weight)
            start += contrast * (distance - contrast @ (start - best)) / (contrast @ contrast)
            objective = Laplace(problem, fit.y, fit.effects.copy(), 1e-8)
            steps = patience(problem) if problem.structure else 1
            found = maximise(objective, start[None], 1e-9, steps, inverse, free)[0]
            lost = np.nan_to_num(top - objective.evaluate(found, ONLY)[0][0], nan=np.inf)
            excesses[distance] = min(np.sqrt(2 * max(lost, 0)) - reach, 3 * reach)
            if excesses[distance] < reach:
                inside[distance] = found[0]
        return excesses[distance]

    unit = float(np.linalg.norm(contrast))
    near, far = 0.0, float(min(1.1 * reach * np.sqrt(variance), unit))
    while excess(far) < 0:
        if far > unit * (FARTHEST + 2 * np.linalg.norm(best)):
            return np.inf
        near, far = far, 1.5 * far
    return float(optimize.brentq(excess, near, far, xtol=1e-5 * far))
