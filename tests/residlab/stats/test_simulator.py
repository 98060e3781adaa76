import numpy as np
import pytest
from numpy.testing import assert_allclose

import residlab as rl

ROWS = 20_000


@pytest.mark.parametrize(
    ("dials", "terms", "expected"),
    [
        ({}, "", [0.5, 0.5]),
        ({"curvature": 0.2}, "+ I(x^2)", [0.3, 0.5, 0.2]),
        ({"interaction": -0.3}, "+ x:z", [0.5, 0.5, -0.3]),
        ({"exposure_spread": 1}, "+ log(exposure)", [0.5, 0.5, 1]),
    ],
)
def test_a_fit_recovers_the_dial(dials, terms, expected):
    data, mean, formula = rl.simulate(ROWS, **dials)
    model = rl.fit(formula + terms, data)
    assert_allclose(model.coefficients, expected, atol=0.02)
    assert np.median(model.mean() / mean) == pytest.approx(1, abs=0.02)


def test_the_wrong_link_is_cloglog():
    data, _, formula = rl.simulate(ROWS, "binomial", trials=5, wrong_link=1)
    assert_allclose(rl.fit(formula, data, "binomial", "cloglog").coefficients, 0.5, atol=0.02)


def test_overdispersion():
    data = rl.simulate(ROWS, overdispersion=0.5).data
    assert rl.fit("y ~ x", data, "negative_binomial").theta == pytest.approx(2, rel=0.08)
    data, mean, _ = rl.simulate(ROWS, "binomial", trials=11, overdispersion=0.25)
    assert rl.residuals(data.y, mean, "binomial", trials=11).var() == pytest.approx(3, rel=0.05)


def test_excess_zeros():
    data, mean, _ = rl.simulate(ROWS, intercept=4, excess_zeros=0.3)
    assert np.mean(data.y == 0) == pytest.approx(0.3, abs=0.01)
    assert data.y.mean() == pytest.approx(mean.mean(), rel=0.02)


def test_clusters():
    data = rl.simulate(ROWS, clusters=2000, cluster_sd=0.8).data
    assert set(data.cluster.value_counts()) == {10}
    spread = rl.fit("y ~ x + (1 | cluster)", data).random_effects["cluster"].sd.item()
    assert spread == pytest.approx(0.8, abs=0.05)


def test_a_dial_moves_the_same_points():
    low, high = (rl.simulate(intercept=value, seed=4).data for value in (0.5, 0.6))
    assert low.x.equals(high.x)
    assert set(high.y - low.y) == {0, 1}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"curvatur": 1}, "Did you mean 'curvature'"),
        ({"excess_zeros": 2}, "at most 1"),
        ({"overdispersion": -1}, "negative"),
        ({"cluster_sd": 1}, "needs clusters"),
        ({"family": "binomial", "exposure_spread": 1}, "no exposure"),
        ({"trials": 5}, "binomial"),
        ({"intercept": 100}, "below 1e12"),
        ({"n": 10**9}, "10,000,000"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises(rl.InputError, match=cause):
        rl.simulate(**settings)
