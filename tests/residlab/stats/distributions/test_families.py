import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special, stats

from residlab.stats import Binomial, NegativeBinomial, Poisson

TRIALS = 400
PAIRS = [
    (Poisson(), stats.poisson),
    (Binomial(), lambda mean: stats.binom(TRIALS, mean / TRIALS)),
    (NegativeBinomial(0.7), lambda mean: stats.nbinom(0.7, 0.7 / (0.7 + mean))),
]
each_family = pytest.mark.parametrize(("family", "oracle"), PAIRS, ids=[f.name for f, _ in PAIRS])


@each_family
@settings(max_examples=30)
@given(mean=st.floats(0.01, 399))
def test_probabilities_match_scipy(family, oracle, mean):
    y, truth = np.arange(-1.0, 403), oracle(mean)
    close = {"rtol": 1e-8, "atol": 1e-200}
    assert_allclose(family.pmf(y, mean, TRIALS), truth.pmf(y), **close)
    assert_allclose(family.cdf(y, mean, TRIALS), truth.cdf(y), **close)
    assert_allclose(family.sf(y, mean, TRIALS), truth.sf(y), **close)
    steps = family.cdf_step(y, np.full(y.shape, mean), TRIALS)
    assert_allclose(steps, [truth.cdf(y - 1), truth.cdf(y)], atol=1e-10)
    assert family.variance(mean, TRIALS) == pytest.approx(truth.var())


@pytest.mark.parametrize("failure", [1e-2, 1e-7, 1e-12])
@pytest.mark.parametrize("trials", [3, 200])
def test_the_quick_cdf_when_nearly_every_trial_succeeds(trials, failure):
    y = np.arange(trials + 1.0)
    upper = Binomial().cdf_step(y, np.full(y.shape, trials * (1 - failure)), trials)[1]
    assert_allclose(upper, stats.binom.cdf(y, trials, 1 - failure), atol=1e-10)


@each_family
def test_quantiles_are_exact(family, oracle):
    rng = np.random.default_rng(0)
    q, mean = rng.random(2000), np.exp(rng.uniform(-5, 5.9, 2000))
    assert np.array_equal(family.quantile(q, mean, TRIALS), oracle(mean).ppf(q))
    assert list(family.quantile(np.array([0, 1]), 3, TRIALS)) == [0, oracle(3).support()[1]]


@each_family
def test_samples_have_the_right_moments(family, oracle):
    draws = family.sample(np.random.default_rng(0), np.full(40_000, 30.0), TRIALS)
    assert_allclose([draws.mean(), draws.var()], oracle(30).stats(), rtol=0.05)


@each_family
def test_the_log_tail_outlasts_underflow(family, oracle):
    y = 4000 if family.name == "negative_binomial" else 390
    expected = special.logsumexp(oracle(0.5).logpmf(np.arange(y + 1, y + 500)))
    assert expected < -750
    assert family.log_sf(y, 0.5, TRIALS) == pytest.approx(expected, abs=1e-6)


def test_many_large_counts_each_get_their_own_cdf():
    rng = np.random.default_rng(0)
    theta, mean = np.array([[2.0], [30.0]]), rng.uniform(100, 900, 40_000)
    y = rng.poisson(mean, (2, len(mean))).astype(float)
    truth = stats.nbinom(theta, theta / (theta + mean))
    assert_allclose(
        NegativeBinomial(theta).cdf_step(y, mean), [truth.cdf(y - 1), truth.cdf(y)], atol=1e-10
    )


@settings(max_examples=60)
@given(share=st.floats(0.001, 0.999), size=st.integers(30, 10**6), theta=st.floats(0.2, 500))
def test_rough_steps_stay_within_their_stated_error(share, size, theta):
    mean = share * size
    for family, truth in [
        (Poisson(), stats.poisson(mean)),
        (Binomial(), stats.binom(size, share)),
        (NegativeBinomial(theta), stats.nbinom(theta, theta / (theta + mean))),
    ]:
        y = np.append(truth.ppf(np.linspace(1e-6, 1 - 1e-6, 60)), np.ceil(mean))
        steps = family.cdf_step(y, np.full(y.shape, mean), size, rough=True)
        assert_allclose(steps, [truth.cdf(y - 1), truth.cdf(y)], atol=1e-3)
