"""Predictions, intervals, dropped terms and comparisons."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats

import residlab as rl
from support.reference import INFERENCE, MIXED_INFERENCE, simulated_data

pytestmark = pytest.mark.filterwarnings("error", "ignore::residlab.stats.FitWarning")
DATA = simulated_data()


@pytest.fixture(scope="module", params=INFERENCE)
def case(request):
    expected = INFERENCE[request.param]
    return rl.fit(expected["formula"], rl.data.load(expected["data"]), expected["family"]), expected


def test_intervals_match_r(case):
    model, expected = case
    for method in ("wald", "profile"):
        limits = pd.DataFrame(expected[f"{method}_intervals"], ["low", "high"]).T
        assert_allclose(model.intervals(method)[["low", "high"]], limits, 1e-3, 1e-5)
    assert_allclose(model.intervals(ratios=True)[["low", "high"]], np.exp(limits), 3e-3)


def test_predictions_match_r(case):
    model, expected = case
    assert_allclose(model.predict(expected["new_data"]), pd.DataFrame(expected["prediction"]), 1e-6)


def test_likelihood_ratios_match_r(case):
    model, expected = case
    dropped = model.drop_terms()
    assert list(dropped.index) == list(expected["drop_one"])
    assert_allclose(dropped[["df", "chi2", "p_value"]], list(expected["drop_one"].values()), 1e-6)
    against = expected["against"]
    table = rl.compare(model, model.refit(formula=against["formula"]))
    for name in ("chi2", "df", "p_value"):
        assert table[name].iloc[0] == pytest.approx(against[name])


def test_scaled_errors_match_r(case):
    model, quasi = case[0], case[1]["quasi"]
    table = model.table(scaled=True)
    assert model.dispersion == pytest.approx(quasi["dispersion"], rel=1e-5)
    assert_allclose(table.standard_error, pd.Series(quasi["standard_errors"]), 1e-5)
    assert_allclose(table.p_value, pd.Series(quasi["p_values"]), 1e-3)
    half = stats.t.ppf(0.95, model.df_residual) * table.standard_error
    assert_allclose(model.intervals("wald", level=0.9, scaled=True).high, table.estimate + half)
    tests = model.drop_terms(scaled=True)
    ratio = tests.chi2 / tests.df / quasi["dispersion"]
    assert_allclose(tests.p_value, stats.f.sf(ratio, tests.df, model.df_residual), 1e-3)


@pytest.mark.parametrize("fit", list(MIXED_INFERENCE.itertuples()), ids=lambda fit: fit.formula)
def test_mixed_models_match_glmmtmb(fit):
    zero = None if fit.zero == "~0" else fit.zero
    model = rl.fit(fit.formula, DATA, fit.family, zero_inflation=zero)
    new = {"x": [2.0], "z": [0.5], "g": [3], "h": [DATA.h[0]]}
    mean, _, high = model.predict(new, "conditional").iloc[0]
    assert mean == pytest.approx(fit.mean, rel=1e-3)
    assert np.log(high / mean) * mean / 1.96 == pytest.approx(fit.error, rel=2e-3)
    assert_allclose(model.intervals().loc["x", ["low", "high"]], [fit.low, fit.high], atol=1e-3)


@pytest.mark.parametrize(
    "terms",
    [
        "poly(x, 3) * f",
        "bs(x, 5) + ns(z, 3)",
        "scale(x) + I((z - mean(z)) / sd(z)) + offset(log(z))",
        "factor(h) + relevel(f, ref = 'c') + I(x > 0)",
        "as.numeric(f) + day + flag",
        "x + z + I(x - z)",
    ],
)
def test_a_few_rows_are_predicted_as_they_were_fitted(terms):
    data = DATA.assign(day=pd.date_range("2024-01-01", periods=300), flag=DATA.b == 1)
    model = rl.fit(f"y ~ {terms}", data)
    for rows in ([250], [17, 3, 17]):
        predicted = model.predict(data.iloc[rows].astype({"day": str}))
        assert list(predicted.index) == rows
        assert_allclose(predicted["mean"], model.mean()[rows])


def test_a_natural_spline_runs_straight_beyond_the_data():
    logs = np.log(rl.fit("y ~ ns(x, 3)", DATA).predict({"x": [5, 6, 7]})["mean"])
    assert logs[2] - logs[1] == pytest.approx(logs[1] - logs[0])


def test_a_binomial_mean_is_for_the_trials_that_the_rows_give():
    model = rl.fit("cbind(k, n - k) ~ x", DATA.assign(n=6), "binomial")
    chance = stats.logistic.cdf(model.coefficients.sum())
    assert model.predict({"x": 1})["mean"][0] == pytest.approx(chance)
    assert model.predict({"x": [1], "n": [20]})["mean"][0] == pytest.approx(20 * chance)
    assert model.predict({"x": [1], "n": [20]}, trials=2)["mean"][0] == pytest.approx(2 * chance)
    fixed = rl.fit("cbind(k, 6 - k) ~ x", DATA, "binomial")
    assert fixed.predict({"x": [1]})["mean"][0] == pytest.approx(6 * chance)


def test_a_new_cluster_has_a_marginal_mean_and_no_conditional_one():
    model = rl.fit("y ~ x + (1 | g)", DATA)
    expected = np.exp(model.coefficients.sum() + model.random_effects["g"].sd.item() ** 2 / 2)
    for new in ({"x": [1, None], "g": [99, 99]}, {"x": [1, None]}):
        assert_allclose(model.predict(new, target="marginal")["mean"], [expected, np.nan])
    with pytest.raises(rl.InputError, match=r"no level '99'.*marginal"):
        model.predict({"x": [1], "g": [99]}, target="conditional")
    with pytest.raises(rl.InputError, match="name the target"):
        model.predict({"x": [1]})


@pytest.mark.parametrize(
    ("formula", "new", "cause"),
    [
        ("y ~ f", {"f": ["q"]}, "never seen the level 'q' of f"),
        ("y ~ factor(h)", {"h": [99]}, "never seen the level '99'"),
        ("y ~ x + offset(log(z))", {"x": [1]}, "no column 'z'"),
        ("y ~ x", {"x": ["high"]}, "x must be numeric"),
        ("y ~ log(z)", {"z": [0]}, "positive"),
        ("y ~ x + I(pmax(x, -9))", {"x": [-20]}, "do not determine"),
    ],
)
def test_rows_that_cannot_be_predicted_are_named(formula, new, cause):
    with pytest.raises(rl.InputError, match=cause):
        rl.fit(formula, DATA).predict(new)


def test_under_separation_a_profile_has_one_infinite_end():
    """With no events in 10 rows, the likelihood falls by 10 times the rate."""
    model = rl.fit("y ~ 0 + f", {"y": [0] * 10 + [3, 5], "f": ["a"] * 10 + ["b"] * 2})
    low, high = model.intervals(ratios=True).loc["fa", ["low", "high"]]
    assert (low, high) == pytest.approx((0, stats.chi2.ppf(0.95, 1) / 20), rel=1e-3)


def test_a_hurdles_zero_part_is_a_logistic_regression():
    model, alone = rl.fit("w ~ x", DATA, hurdle="~ z"), rl.fit("w == 0 ~ z", DATA, "binomial")
    assert_allclose(model.intervals(part="zero"), alone.intervals(), atol=1e-4)
    assert model.drop_terms().chi2["zero: z"] == pytest.approx(alone.drop_terms().chi2["z"])


def test_a_term_inside_an_interaction_is_not_dropped():
    assert list(rl.fit("y ~ x * f + z", DATA).drop_terms().index) == ["z", "x:f"]


@pytest.mark.parametrize(
    ("small", "large", "test"),
    [
        ({}, {"formula": "y ~ poly(x, 2)"}, "chi-squared"),
        ({"formula": "y ~ x + offset(z)"}, {"formula": "y ~ x + z"}, "chi-squared"),
        ({"family": rl.stats.NegativeBinomial(1)}, {"family": "negbin"}, "chi-squared"),
        ({"hurdle": "~ 1"}, {"hurdle": "~ z"}, "chi-squared"),
        ({}, {"family": "nbinom1"}, "999 refits"),
        ({}, {"zero_inflation": "~ 1"}, "999 refits"),
        ({}, {"formula": "y ~ x + (1 | f)"}, "999 refits"),
        ({}, {"formula": "y ~ z + f"}, None),
        ({}, {"hurdle": "~ x"}, None),
        ({"family": "nbinom1"}, {"family": "nbinom2", "formula": "y ~ x + z"}, None),
        ({"formula": "y ~ x + (1 | f)"}, {"formula": "y ~ x + z + (1 | g)"}, None),
    ],
)
def test_nested_models_get_the_right_kind_of_test(small, large, test):
    base = rl.fit("y ~ x", DATA[::5])
    table = rl.compare(base.refit(**small), base.refit(**large))
    assert (table.test.iloc[1] if "p_value" in table else None) == test


def test_on_a_boundary_the_p_value_is_about_half_the_chi_squared_one():
    poisson = rl.fit("y ~ x", rl.simulate(300, intercept=2, overdispersion=0.002, seed=3).data)
    row = rl.compare(poisson, poisson.refit(family="negbin")).iloc[1]
    assert 1 < row.chi2 < 5
    assert row.p_value == pytest.approx(stats.chi2.sf(row.chi2, 1) / 2, rel=0.4)


def test_two_approximations_are_not_mixed():
    """Where the zero part vanishes the two models are one, and so must their likelihoods be."""
    plain = rl.fit("I(w + 1) ~ x + (1 | g)", DATA, "negbin")
    inflated = plain.refit(zero_inflation="~ 1")
    assert abs(plain.loglik - inflated.loglik) > 0.005
    table = rl.compare(plain, inflated)
    assert table.loglik.iloc[0] == pytest.approx(inflated.loglik, abs=1e-6)
    assert table.p_value.iloc[1] == 1


def test_compare_takes_statsmodels_results():
    small, large = (smf.poisson(formula, DATA).fit(disp=0) for formula in ("y ~ 1", "y ~ x"))
    table = rl.compare(small, large)
    assert_allclose(table[["aic", "bic"]], [[each.aic, each.bic] for each in (small, large)])
    assert table.chi2.iloc[1] == pytest.approx(large.llr)


@pytest.mark.parametrize(
    "change",
    [{"formula": "w ~ x"}, {"data": DATA[1:]}, {"data": DATA[::-1]}, {"formula": "y ~ gappy"}],
    ids=["response", "fewer", "order", "missing"],
)
def test_models_of_different_rows_are_refused(change):
    model = rl.fit("y ~ x", DATA.assign(gappy=DATA.x[3:]))
    with pytest.raises(rl.InputError, match="different rows"):
        rl.compare(model, model.refit(**change))


def test_a_profile_that_levels_out_has_an_infinite_end():
    """As theta and the mean fall to zero, a truncated negative binomial nears the log series."""
    y = stats.logser.rvs(0.9, size=200, random_state=0)
    model = rl.fit("y ~ 1", {"y": y}, "negbin", truncated=True)
    assert 2 * (model.loglik - stats.logser.logpmf(y, 0.9).sum()) < stats.chi2.ppf(0.95, 1)
    assert model.intervals().low.item() == -np.inf


def test_new_dates_are_read_as_a_file_would_be():
    model = rl.fit("y ~ day", DATA.assign(day=pd.date_range("2024-01-01", periods=300)))
    assert_allclose(
        model.predict({"day": ["31/01/2024", "01/02/2024"]})["mean"], model.mean()[30:32]
    )
    with pytest.raises(rl.InputError, match="must hold dates"):
        model.predict({"day": "soon"})
