"""One contract, which every family must keep: ours, with and without zeros, and a user's own."""

from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special, stats

import residlab as rl
from residlab.stats import (
    FAMILIES,
    LINKS,
    BetaBinomial,
    Binomial,
    ExtraParameter,
    Family,
    NegativeBinomial,
    NegativeBinomial1,
    Poisson,
)
from residlab.stats.distributions.families.zeros import Truncated, ZeroInflated
from residlab.stats.distributions.marginal import Marginal
from support.reference import simulated_data

pytestmark = pytest.mark.filterwarnings("error")
TRIALS = 60
COUNTS = np.arange(-1.0, 1500)


@dataclass(frozen=True)
class Own(Family):
    """The negative binomial, from nothing but what a family must define."""

    size: float
    name, links, extras = "own", ("log",), (ExtraParameter("size", -1, "as theta"),)

    def variance(self, mean, trials=1):
        return mean + mean**2 / self.size

    def _log_pmf(self, y, mean, trials):
        ways = special.gammaln(y + self.size) - special.gammaln(self.size) - special.gammaln(y + 1)
        return ways - y * np.log1p(self.size / mean) - self.size * np.log1p(mean / self.size)


class Changed(Poisson):
    """New probabilities, for which none of the Poisson's shortcuts hold."""

    def variance(self, mean, trials=1):
        return mean + mean**2 / 3

    def _log_pmf(self, y, mean, trials):
        counted = np.log(0.75) + stats.poisson.logpmf(y, mean / 0.75)
        return np.logaddexp(np.where(y == 0, np.log(0.25), -np.inf), counted)


def nbinom(size):
    return lambda y, mean: stats.nbinom.pmf(y, size(mean), size(mean) / (size(mean) + mean))


def truncated(pmf):
    return lambda y, mean: pmf(y, mean) * (y > 0) / (1 - pmf(0, mean))


def inflated(pmf, pi):
    return lambda y, mean: pi * (y == 0) + (1 - pi) * pmf(y, mean)


ORACLES = {
    Poisson(): stats.poisson.pmf,
    Binomial(): lambda y, mean: stats.binom.pmf(y, TRIALS, mean / TRIALS),
    NegativeBinomial(1.7): nbinom(lambda mean: 1.7),
    NegativeBinomial1(3): nbinom(lambda mean: mean / 3),
    BetaBinomial(4): lambda y, m: stats.betabinom.pmf(
        y, TRIALS, 4 * m / TRIALS, 4 - 4 * m / TRIALS
    ),
    Own(1.7): nbinom(lambda mean: 1.7),
    Changed(): inflated(lambda y, mean: stats.poisson.pmf(y, mean / 0.75), 0.25),
}
for plain in (Poisson(), NegativeBinomial1(3), BetaBinomial(4)):
    ORACLES[Truncated(plain)] = truncated(ORACLES[plain])
    ORACLES[ZeroInflated(plain, special.logit(0.3))] = inflated(ORACLES[plain], 0.3)
hurdle = inflated(truncated(nbinom(lambda mean: 1.7)), 0.2)
ORACLES[ZeroInflated(Truncated(NegativeBinomial(1.7)), special.logit(0.2))] = hurdle
each_family = pytest.mark.parametrize("family", ORACLES, ids=repr)


def trials_and_link(family):
    return np.array([TRIALS if family.has_trials else 1.0]), LINKS[family.links[0]]


def test_the_contract_covers_every_family():
    assert set(FAMILIES.values()) <= set(map(type, ORACLES))


@each_family
@pytest.mark.parametrize("mean", [0.002, 0.8, 7.0, 45.0])
def test_probabilities_and_moments(family, mean):
    pmf, y, trials = ORACLES[family](COUNTS, mean), COUNTS[:90], TRIALS if family.has_trials else 1
    cdf, sf = pmf.cumsum()[:90], pmf[::-1].cumsum()[::-1][1:91]
    assert_allclose(family.pmf(y, mean, trials), pmf[:90], 1e-8, 1e-200)
    assert_allclose(family.cdf(y, mean, trials), cdf, 1e-8, 1e-200)
    assert_allclose(family.sf(y, mean, trials), sf, 1e-7, 1e-200)
    assert family.zero_probability(mean, trials) == pytest.approx(pmf[1])
    steps = family.cdf_step(y, np.full(y.shape, mean), trials)
    assert_allclose(steps, [cdf - pmf[:90], cdf], atol=1e-10)
    assert family.response_mean(np.array(mean), trials) == pytest.approx(pmf @ COUNTS)
    assert family.variance(mean, trials) == pytest.approx(pmf @ (COUNTS - pmf @ COUNTS) ** 2)
    q = np.random.default_rng(0).random(200)
    assert np.array_equal(family.quantile(q, mean, trials), COUNTS[pmf.cumsum().searchsorted(q)])


@each_family
def test_samples(family):
    draws = family.sample(np.random.default_rng(0), np.full(5000, 1.5), trials_and_link(family)[0])
    found = np.mean(draws[:, None] <= COUNTS[:20], axis=0)
    assert_allclose(found, ORACLES[family](COUNTS[:20], 1.5).cumsum(), atol=0.025)


@each_family
def test_the_deviance_is_measured_from_the_best_mean(family):
    y, means = np.array([1.0, 2, 9, 30]), np.geomspace(1e-6, 59, 6000)[:, None]
    counted = ORACLES[family](y, means).max(axis=0)
    best = counted / (1 - family.pi) if isinstance(family, ZeroInflated) else counted
    expected = 2 * np.log(best / ORACLES[family](y, 4.0))
    assert_allclose(family.deviance(y, 4.0, trials_and_link(family)[0]), expected, atol=1e-3)


@each_family
def test_the_likelihood_has_the_derivatives_of_the_probabilities(family):
    (trials, link), step = trials_and_link(family), 0.004
    y = np.array([[family.smallest, 1.0, 3, 8, 25]])
    eta = link.forward(np.array([[0.4, 6, 2, 11, 14]]) / trials)
    logs = np.log([ORACLES[family](y, link.mean(eta + k * step, trials))[0] for k in range(-2, 3)])
    with np.errstate(all="ignore"):
        point = family.likelihood(y, trials, eta, link)
        found = np.vstack([point.score, -point.curvature, -point.weight_slope()])
    differences = [[0, -0.5, 0, 0.5, 0], [0, 1, -2, 1, 0], [-0.5, 1, 0, -1, 0.5]]
    assert_allclose(found, differences @ logs / step ** np.c_[1:4], 1e-3, 1e-3)


@each_family
@pytest.mark.parametrize("sd", [0.2, 1.1])
def test_integration_over_a_random_effect(family, sd):
    (trials, link), y = trials_and_link(family), np.array([family.smallest, 2.0, 9, 50])
    z = np.linspace(-9, 9, 1201)[:, None]
    weights, means = stats.norm.pdf(z[:, 0]) * 0.015, link.mean(0.5 + sd * z, trials)
    found = Marginal.integrate(y, trials + 0 * y, family, link, 0.5 + 0 * y, sd + 0 * y)
    pmf = weights @ ORACLES[family](np.arange(51), means)
    assert_allclose(found.cdf(y), pmf.cumsum()[y.astype(int)], atol=1e-5)
    given = family.response_mean(means, trials)[:, 0]
    assert_allclose(found.mean, weights @ given, 1e-6)
    square = weights @ (family.variance(means, trials)[:, 0] + given**2)
    assert_allclose(found.variance, square - (weights @ given) ** 2, 1e-5)


@pytest.mark.parametrize(("random", "zeros"), [("", None), ("+ (1 | g)", "~ 1")])
def test_a_users_family_is_fitted_and_diagnosed_like_ours(random, zeros):
    data = simulated_data().assign(w=lambda data: data.w * (data.k > 1))
    ours, own = (
        rl.fit(f"w ~ x {random}", data, family, hurdle=zeros) for family in ("negbin", Own)
    )
    assert own.loglik == pytest.approx(ours.loglik, abs=1e-6)
    assert own.family.size == pytest.approx(ours.theta, rel=1e-3)
    assert_allclose(own.coefficients, ours.coefficients, atol=1e-4)
    assert own.refit().aic == pytest.approx(ours.aic)
    assert rl.diagnose(own, refits=19).refits == 19


@pytest.mark.parametrize("failure", [1e-2, 1e-7, 1e-12])
@pytest.mark.parametrize("trials", [3, 200])
def test_the_quick_cdf_when_nearly_every_trial_succeeds(trials, failure):
    y = np.arange(trials + 1.0)
    upper = Binomial().cdf_step(y, np.full(y.shape, trials * (1 - failure)), trials)[1]
    assert_allclose(upper, stats.binom.cdf(y, trials, 1 - failure), atol=1e-10)


@pytest.mark.parametrize(
    ("family", "y", "oracle"),
    [
        (Poisson(), 390, stats.poisson(0.5)),
        (Binomial(), 390, stats.binom(400, 0.5 / 400)),
        (NegativeBinomial(0.7), 4000, stats.nbinom(0.7, 0.7 / 1.2)),
        (NegativeBinomial1(1), 4000, stats.nbinom(0.5, 0.5)),
        (Own(0.7), 4000, stats.nbinom(0.7, 0.7 / 1.2)),
    ],
)
def test_the_log_tail_outlasts_underflow(family, y, oracle):
    expected = special.logsumexp(oracle.logpmf(np.arange(y + 1, y + 500)))
    assert expected < -750
    assert family.log_sf(y, 0.5, 400) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("family", [Poisson(), Binomial(), NegativeBinomial(0.7)], ids=repr)
@settings(max_examples=30)
@given(mean=st.floats(0.01, 399))
def test_the_recursion_hands_over_to_the_cdf(family, mean):
    y = np.arange(-1.0, 403)
    truth = {
        "poisson": stats.poisson(mean),
        "binomial": stats.binom(400, mean / 400),
        "negative_binomial": stats.nbinom(0.7, 0.7 / (0.7 + mean)),
    }[family.name]
    steps = family.cdf_step(y, np.full(y.shape, mean), 400)
    assert_allclose(steps, [truth.cdf(y - 1), truth.cdf(y)], atol=1e-10)
    assert list(family.quantile(np.array([0, 1]), mean, 400)) == [0, truth.support()[1]]


@pytest.mark.parametrize(
    ("share", "theta"), [(0.5, 1), (0.02, 8), (0.3, 50), (0.97, 5), (0.1, 1e6)]
)
def test_the_beta_binomials_rough_steps(share, theta):
    y = np.arange(2001.0)
    upper = BetaBinomial(theta).cdf_step(y, np.full(y.shape, 2000 * share), 2000, rough=True)[1]
    exact = stats.betabinom.pmf(y, 2000, share * theta, (1 - share) * theta).cumsum()
    assert_allclose(upper, exact, atol=0.005)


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


def test_the_score_of_a_vanishing_zero_part_keeps_its_digits():
    """Without them, a search of many rows stalls on its way to minus infinity."""
    family, y = ZeroInflated(Poisson(), -40.0), np.array([[0.0, 3.0]])
    score = family.likelihood(y, np.ones(2), np.zeros((1, 2)), LINKS["log"]).extra_scores()[-1]
    assert_allclose(score[0], np.exp(-40) * np.array([np.e - 1, -1]))
