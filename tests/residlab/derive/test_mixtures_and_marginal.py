import numpy as np
import pytest
from scipy import stats

import residlab as rl

COUNTS = np.arange(3000)


def results(derivation, **values):
    return {
        name: float(result.subs({s: values[s.name] for s in result.free_symbols}))
        for name, result in derivation.results.items()
    }


def moments(pmf):
    mean = COUNTS @ pmf
    return {"mean": mean, "variance": (COUNTS - mean) ** 2 @ pmf, "zero": pmf[0]}


def test_negative_binomial_moments_match_scipy():
    expected = moments(stats.nbinom.pmf(COUNTS, 1.5, 1.5 / (1.5 + 6)))
    assert results(rl.derive.negative_binomial_moments(), mu=6, theta=1.5) == pytest.approx(
        expected
    )


def test_zero_inflated_moments_match_a_direct_sum():
    expected = moments(0.25 * (COUNTS == 0) + 0.75 * stats.poisson.pmf(COUNTS, 4))
    found = results(rl.derive.zero_inflated_moments(), **{"pi": 0.25, "lambda": 4})
    assert found == pytest.approx(expected)


def test_marginal_moments_match_the_lognormal_and_the_fitter():
    data = rl.simulate(200, clusters=20, cluster_sd=0.8).data
    model = rl.fit("y ~ x + (1 | cluster)", data)
    eta, sigma = model.linear_predictor(random=False)[0], model.random_effects["cluster"].sd.iloc[0]
    found = results(rl.derive.marginal_mean(), eta=eta, sigma=sigma)
    means = stats.lognorm(sigma, scale=np.exp(eta))
    assert found == pytest.approx({"mean": means.mean(), "variance": means.mean() + means.var()})
    assert found["variance"] == pytest.approx(model.variance("marginal")[0])


def test_the_hurdle_means_match_a_direct_sum():
    above = stats.poisson.pmf(COUNTS, 1.5) * (COUNTS > 0) / stats.poisson.sf(0, 1.5)
    found = results(rl.derive.hurdle_mean(), **{"pi_0": 0.4, "lambda": 1.5})
    assert found == pytest.approx(
        {"truncated_mean": COUNTS @ above, "mean": COUNTS @ (0.6 * above)}
    )
