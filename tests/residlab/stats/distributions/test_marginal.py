import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from residlab.stats import LINKS, Binomial, NegativeBinomial, Poisson
from residlab.stats.distributions.marginal import Marginal

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("sd", [0, 0.3, 1.2, 3])
@pytest.mark.parametrize(
    ("family", "link", "oracle"),
    [
        (Poisson(), "log", stats.poisson),
        (NegativeBinomial(0.5), "log", lambda mean: stats.nbinom(0.5, 0.5 / (0.5 + mean))),
        (Binomial(), "logit", lambda p: stats.binom(130, p)),
        (Binomial(), "cloglog", lambda p: stats.binom(130, p)),
    ],
)
def test_against_integration_on_a_fine_grid(family, link, oracle, sd):
    y, z = np.array([0.0, 1, 9, 120]), np.linspace(-25, 25, 5001)[:, None]
    trials, weights = 130 if link != "log" else 1, stats.norm.pdf(z) / 100
    ones = np.ones(len(y))
    found = Marginal.integrate(y, trials * ones, family, LINKS[link], ones / 2, sd * ones)
    given = oracle(LINKS[link].inverse(0.5 + sd * z))
    mean = np.sum(weights * given.mean())
    assert_allclose(found.mean, mean, rtol=1e-7)
    assert_allclose(
        found.variance, np.sum(weights * (given.var() + (given.mean() - mean) ** 2)), 1e-6
    )
    assert_allclose(found.cdf(y), (weights * given.cdf(y)).sum(axis=0), atol=1e-7)
    assert_allclose(found.log_sf(y), special.logsumexp(given.logsf(y), 0, weights), atol=1e-4)
    assert np.isfinite(found.residuals("quantile")).all()
