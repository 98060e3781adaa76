"""The sparse, batched Laplace approximation against a plain dense one."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.tools.numdiff import approx_hess

import residlab as rl
from residlab.stats import FAMILIES, LINKS
from residlab.stats.fitter.laplace import Laplace
from residlab.stats.fitter.problem import FitProblem
from residlab.stats.formulas.design import build_design
from support.reference import simulated_data

pytestmark = pytest.mark.filterwarnings("ignore::residlab.stats.FitWarning")
DATA = simulated_data()


def test_crossed_standard_errors_match_a_dense_fit():
    data = simulated_data()
    model = rl.fit("y ~ x + (1 | g) + (1 | h)", data)
    y, x = data.y.to_numpy(), data.x.to_numpy()
    by_g, by_h = (pd.get_dummies(data[name]).to_numpy(float) for name in "gh")

    def loglik(parameters):
        z = np.hstack([by_g * parameters[2], by_h * parameters[3]])
        u = np.zeros(z.shape[1])
        for _ in range(25):
            mean = np.exp(parameters[0] + parameters[1] * x + z @ u)
            information = z.T * mean @ z + np.eye(len(u))
            u += np.linalg.solve(information, z.T @ (y - mean) - u)
        penalty = u @ u + np.linalg.slogdet(information)[1]
        return stats.poisson.logpmf(y, mean).sum() - penalty / 2

    best = np.array([*model.coefficients, *(model.random_effects[n].sd.item() for n in "gh")])
    assert model.loglik == pytest.approx(loglik(best), abs=1e-8)
    errors = np.sqrt(np.diag(np.linalg.inv(-approx_hess(best, loglik))))
    assert_allclose(model.standard_errors, errors[:2], rtol=1e-4)


@pytest.mark.parametrize("random", ["", "+ (x | h/f)", "+ (x | g) + (z | h) + (1 | g:h)"])
@pytest.mark.parametrize(
    ("response", "family", "link", "zeros"),
    [
        ("y", "poisson", "log", {}),
        ("w", "negative_binomial", "log", {}),
        ("cbind(k, 6 - k)", "binomial", "logit", {}),
        ("cbind(k, 6 - k)", "binomial", "probit", {}),
        ("b", "binomial", "cloglog", {}),
        ("w", "negative_binomial_1", "log", {}),
        ("cbind(k, 6 - k)", "beta_binomial", "logit", {}),
        ("cbind(k, 16 - k)", "beta_binomial", "cloglog", {"hurdle": "~ z"}),
        ("cbind(k, 6 - k)", "binomial", "probit", {"zero_inflation": "~ 1"}),
        ("cbind(k, 6 - k)", "binomial", "logit", {"hurdle": "~ 1"}),
        ("y", "poisson", "log", {"zero_inflation": "~ z"}),
        ("w", "negative_binomial", "log", {"zero_inflation": "~ z"}),
        ("w", "negative_binomial", "log", {"hurdle": "~ z"}),
        ("I(w + 1)", "negative_binomial_1", "log", {"truncated": True}),
    ],
)
def test_the_gradient_is_the_slope_of_the_value(response, family, link, zeros, random):
    family = FAMILIES[family]
    design = build_design(f"{response} ~ x {random}", DATA, family.has_trials, **zeros)
    problem = FitProblem.of(design, family, LINKS[link])
    size = problem.size
    centre = np.random.default_rng(0).uniform(0.2, 0.6, size)
    points = centre + np.vstack([np.zeros(size), np.eye(size), -np.eye(size)]) * 1e-5
    y, effects = np.tile(design.y, (len(points), 1)), np.zeros((len(points), problem.effect_count))
    with np.errstate(all="ignore"):
        objective = Laplace(problem, y, effects, 1e-10)
        value, gradient = objective.evaluate(points, np.arange(len(points)))
    assert np.isfinite(value).all()
    assert_allclose(gradient[0], (value[1 : size + 1] - value[size + 1 :]) / 2e-5, 1e-5, 1e-5)
