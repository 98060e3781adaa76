"""Profile-likelihood limits: where the best fit with one coefficient held falls far enough."""

import numpy as np

from residlab.stats.arrays import Array
from residlab.stats.fitter.estimates import SINGLE, Estimates
from residlab.stats.fitter.estimation import off_boundaries, patience
from residlab.stats.fitter.laplace import Laplace
from residlab.stats.fitter.optimiser import inverse_within, maximise
from residlab.stats.threads import one_thread

FARTHEST = 20  # a move of the linear predictor, in root mean square, that stands for infinity


@one_thread()
@np.errstate(all="ignore")
def profile_distance(fit: Estimates, covariance: Array, contrast: Array, critical: float) -> float:
    """How far `contrast @ parameters` can rise before the likelihood ratio is critical²."""
    from scipy import linalg, optimize

    problem, best = fit.problem, fit.parameters[0]
    free, variance = linalg.null_space(contrast[None]), contrast @ covariance @ contrast
    ridge = covariance @ contrast / variance  # how the others follow, in the normal approximation
    inverse = None if fit.information is None else inverse_within(fit.information, free)
    weight = fit.weight().mean()
    top = Laplace(problem, fit.y, fit.effects.copy(), 1e-8).evaluate(fit.parameters, SINGLE)[0][0]
    # By distance: the best parameters, where they make a good start, and the value of `excess`
    inside, excesses = {0.0: best}, {0.0: -critical}

    def excess(distance: float) -> float:
        """The root of the likelihood ratio at this distance, less `critical`."""
        if distance not in excesses:
            nearest = inside[min(inside, key=lambda known: abs(known - distance))]
            start = nearest + ridge * (distance - contrast @ (nearest - best))
            start = off_boundaries(problem, start, weight)
            # That may have moved the coefficient, so put it back.
            start += contrast * (distance - contrast @ (start - best)) / (contrast @ contrast)
            objective = Laplace(problem, fit.y, fit.effects.copy(), 1e-8)
            steps = patience(problem) if problem.structure else 1
            found = maximise(objective, start[None], 1e-9, steps, inverse, free)[0]
            lost = np.nan_to_num(top - objective.evaluate(found, SINGLE)[0][0], nan=np.inf)
            excesses[distance] = min(np.sqrt(2 * max(lost, 0)) - critical, 3 * critical)
            if excesses[distance] < critical:
                inside[distance] = found[0]
        return excesses[distance]

    unit = float(np.linalg.norm(contrast))
    near, far = 0.0, float(min(1.1 * critical * np.sqrt(variance), unit))
    while excess(far) < 0:
        if far > unit * (FARTHEST + 2 * np.linalg.norm(best)):
            return np.inf
        near, far = far, 1.5 * far
    return float(optimize.brentq(excess, near, far, xtol=1e-5 * far))
