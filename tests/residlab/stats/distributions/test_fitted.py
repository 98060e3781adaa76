import subprocess
import sys

import mpmath
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import residlab as rl


def test_values_worked_by_hand():
    assert rl.residuals(0, 0.5, kind="raw") == -0.5
    assert rl.residuals(7, 4) == 1.5
    assert rl.residuals(0, 2, kind="deviance") == pytest.approx(-2)
    assert_allclose(rl.residuals([0, 1], 0.2, "bernoulli"), [-0.5, 2])
    assert rl.residuals(5, 2, "negative_binomial", theta=2) == pytest.approx(1.5)


def test_binomial_deviance_at_both_ends():
    found = rl.residuals([0, 10], 3, "binomial", "deviance", trials=10)
    assert_allclose(found, [-np.sqrt(-20 * np.log(0.7)), np.sqrt(-20 * np.log(0.3))])


@given(st.integers(1, 10**14), st.floats(-0.5, 0.5), st.integers(0, 14))
def test_deviance_keeps_its_digits_near_the_mean(y, share, smallness):
    mean, trials, theta = y * (1 + share / 10**smallness), 3 * y, 2.5
    with mpmath.workdps(80):
        k, m = mpmath.mpf(y), mpmath.mpf(mean)
        first = k * mpmath.log(k / m)
        halves = [
            first - (k - m),
            first + (trials - k) * mpmath.log((trials - k) / (trials - m)),
            first - (k + theta) * mpmath.log((k + theta) / (m + theta)),
        ]
        expected = [float(mpmath.sign(k - m) * mpmath.sqrt(2 * half)) for half in halves]
    found = [
        rl.residuals(y, mean, "poisson", "deviance"),
        rl.residuals(y, mean, "binomial", "deviance", trials),
        rl.residuals(y, mean, "negative_binomial", "deviance", theta=theta),
    ]
    assert_allclose(found, expected, rtol=1e-10)


def test_counts_against_means_give_bands():
    assert rl.residuals(np.arange(4)[:, None], np.array([[1.0, 4.0]])).shape == (4, 2)


def test_quantile_residuals_of_a_true_model_are_normal_and_seeded():
    rng = np.random.default_rng(1)
    mean = rng.gamma(0.5, 2, 5000) + 0.01
    y = rng.poisson(mean)
    first = rl.residuals(y, mean, kind="quantile", seed=3)
    assert stats.kstest(first, "norm").pvalue > 0.01
    assert_allclose(first, rl.residuals(y, mean, kind="quantile", seed=3))
    assert not np.allclose(first, rl.residuals(y, mean, kind="quantile", seed=4))


@pytest.mark.parametrize(("y", "mean"), [(40, 2), (1000, 2), (0, 50), (3, 2000), (14000, 10000)])
def test_quantile_residuals_in_the_far_tails(y, mean):
    def tail(k):
        limits = (0, mean) if y > mean else (mean, mpmath.inf)
        return mpmath.gammainc(k + 1, *limits, regularized=True) if k >= 0 else 0

    jitter = np.random.default_rng(0).random()
    expected = float(mpmath.log((1 - jitter) * tail(y - 1) + jitter * tail(y)))
    score = rl.residuals(y, mean, kind="quantile", seed=np.random.default_rng(0))
    assert np.sign(score) == np.sign(y - mean)
    assert stats.norm.logsf(abs(score)) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([1, -1], 2), "negative; found -1 at position 1"),
        ((1.5, 2), "fractional"),
        ((1, 0), "mean must be positive"),
        (([1, np.nan], 2), "NaN"),
        ((pd.Series([1, None], dtype="Int64"), 2), "NaN"),
        ((1, np.inf), "finite"),
        (([1, 2, 3], [1, 2]), "y has 3, mean has 2"),
        (([1, 2, 3], [1]), "lengths"),
        ((["a"], 1), "numeric"),
        ((3, 0.5, "binomial"), "trials"),
        ((1, 5, "binomial", "raw", 5), "below the trials"),
        ((1, 1, "poisson", "raw", 5), "binomial family"),
        ((1, 1, "poison"), "Did you mean 'poisson'"),
        ((1, 1, "poisson", "person"), "Did you mean 'pearson'"),
        ((1, 1, "negative_binomial"), "theta"),
    ],
)
def test_bad_input_is_named(arguments, cause):
    with pytest.raises(rl.InputError, match=cause):
        rl.residuals(*arguments)


def test_a_bundle_gives_its_floor_and_subsets():
    fitted = rl.stats.Fitted.of([3, 1, 2], [1, 4, 9])
    assert_allclose(fitted.at(0).residuals("pearson"), [-1, -2, -3])
    assert_allclose(fitted.rows([2]).variance, [9])


def test_residuals_load_no_heavy_library():
    code = "import residlab, sys; residlab.residuals(1, 2); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "scipy.stats", "matplotlib"} & set(loaded)
