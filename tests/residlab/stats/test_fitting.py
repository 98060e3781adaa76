import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import residlab as rl
from residlab.stats import FitWarning
from residlab.stats.fitter import optimiser
from support.reference import PUBLIC, SIMULATED_FITS, simulated_data

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module", params=PUBLIC)
def case(request):
    expected = PUBLIC[request.param]
    data = rl.data.load(expected["data"])
    return rl.fit(expected["formula"], data, expected["family"], expected["link"]), expected


def test_estimates_match_r(case):
    model, expected = case
    tolerance = 1e-3 if model.is_mixed else 1e-6
    errors = pd.Series(expected["standard_errors"])
    assert list(model.coefficients.index) == list(errors.index)
    assert (
        (model.coefficients - pd.Series(expected["coefficients"])) / errors
    ).abs().max() < tolerance
    assert_allclose(model.standard_errors, errors, rtol=tolerance)
    assert model.loglik == pytest.approx(expected["loglik"], abs=tolerance / 10)
    assert model.aic == pytest.approx(expected["aic"], abs=tolerance / 5)
    assert model.df_residual == expected["df_residual"]
    for name in {"pearson_chi2", "deviance", "theta"} & set(expected):
        assert getattr(model, name) == pytest.approx(expected[name], rel=tolerance)


def test_rows_match_r(case):
    model, expected = case
    rows, fitted = expected["rows"], model.fitted("conditional")
    found = {"mean": fitted.mean, "linear_predictor": model.linear_predictor()}
    found["response_residual"] = fitted.residuals("raw")
    found |= {f"{kind}_residual": fitted.residuals(kind) for kind in ("pearson", "deviance")}
    found["pit_lower"], found["pit_upper"] = fitted.quantile_limits()
    if model.is_mixed:
        marginal = model.fitted("marginal")
        found |= {"mean_marginal": marginal.mean, "variance_marginal": marginal.variance}
        found["pit_marginal_lower"], found["pit_marginal_upper"] = marginal.quantile_limits()
        found["mean_zero_re"] = model.mean_at_zero()
    else:
        found |= {"hat": model.hat, "cooks_distance": model.cooks_distance}
        found["log_sf_lower"] = fitted.log_sf(fitted.y - 1)
    tolerance = 2e-4 if model.is_mixed else 1e-6
    for name, values in found.items():
        assert_allclose(values[rows["index"]], rows[name], tolerance, tolerance, err_msg=name)


def test_random_effects_match_r(case):
    model, expected = case
    assert set(model.random_effects) == set(expected.get("random_effects", ()))
    for name, effect in model.random_effects.items():
        spread, levels = expected["random_effects"][name], expected["conditional_modes"][name]
        assert_allclose(effect.sd, spread["sd"], rtol=1e-3)
        if len(effect.sd) == 2:
            assert effect.correlation.iloc[0, 1] == pytest.approx(spread["correlation"], abs=1e-4)
        for part in ("modes", "conditional_sd"):
            found = getattr(effect, part).loc[levels["levels"]]
            assert_allclose(found, pd.DataFrame(levels[part]), atol=2e-4)


@pytest.mark.parametrize("fit", list(SIMULATED_FITS.itertuples()), ids=lambda fit: fit.formula)
def test_other_designs_match_r(fit):
    with warnings.catch_warnings(action="ignore", category=FitWarning):
        model = rl.fit(fit.formula, simulated_data(), fit.family, fit.link)
    coefficients, errors, sds = (
        np.array(text.split(";"), float)
        for text in (fit.coefficients, fit.standard_errors, fit.sds)
    )
    assert model.converged
    assert list(model.coefficients.index) == fit.names.split(";")
    assert np.abs((model.coefficients - coefficients) / errors).max() < 1e-3
    # This lme4's numerical Hessian is noisy; test_laplace.py holds standard errors more tightly.
    assert_allclose(model.standard_errors, errors, rtol=2e-2 if model.is_mixed else 1e-5)
    assert model.loglik == pytest.approx(float(fit.loglik), abs=1e-4)
    found = sorted(sd for effect in model.random_effects.values() for sd in effect.sd)
    assert_allclose(found or 0, sds, atol=1e-3)


@settings(max_examples=10)
@given(st.integers(-8, 8), st.floats(-1e4, 1e4), st.integers(0, 100))
def test_a_fit_ignores_units_and_row_order(power, centre, seed):
    data = simulated_data()
    plain = rl.fit("y ~ x + (x | g)", data)
    moved = data.assign(x=(data.x + centre) * 10.0**power).sample(frac=1, random_state=seed)
    other = rl.fit("y ~ x + (x | g)", moved)
    assert other.loglik == pytest.approx(plain.loglik, abs=1e-6)
    assert_allclose(
        other.table().loc["x"] * [10.0**power, 10.0**power, 1, 1], plain.table().loc["x"], 1e-4
    )


def test_theta_can_be_held_fixed():
    free = rl.fit("w ~ x + (1 | g)", simulated_data(), "negative_binomial")
    held = rl.fit("w ~ x + (1 | g)", simulated_data(), free.family)
    assert held.theta == free.theta
    assert held.aic == pytest.approx(free.aic - 2)


def test_counts_in_the_billions():
    data = rl.simulate(120, intercept=20, clusters=12, cluster_sd=1).data
    model = rl.fit("y ~ x + (1 | cluster)", data)
    assert model.pearson_chi2 / 107 == pytest.approx(1, abs=0.4)


@pytest.mark.parametrize(
    ("formula", "family", "words"),
    [
        ("x > 0 ~ x", "binomial", "Separation: the model predicts 300 rows"),
        ("I(b * (f != 'c')) ~ x + f", "binomial", "so fc cannot be estimated"),
        ("I(y * (f != 'c')) ~ x + f + (1 | g)", "poisson", "so fc cannot be estimated"),
        ("y ~ x + z + I(x - z)", "poisson", r"Aliased.*: I\(x - z\)\."),
        ("y ~ gappy", "poisson", "Dropped 3 rows of 300 for missing values in gappy"),
        ("cbind(k, 0 * k + b) ~ x", "binomial", "rows with no trials"),
        ("k ~ x + (1 | f)", "poisson", "Singular fit.*of f"),
        ("k ~ x", "negative_binomial", "theta is effectively infinite"),
        ("g > 10 ~ x + (1 | g)", "binomial", "nearly all successes or all failures"),
        ("y ~ x + (1 | g) + (1 | I(-g))", "poisson", "group the rows in the same way"),
        ("b ~ x + (1 | row)", "binomial", "one binary outcome for each level"),
    ],
)
def test_trouble_is_reported_in_words(formula, family, words):
    data = simulated_data().assign(gappy=lambda d: d.x.where(d.index > 2), row=range(300))
    with pytest.warns(FitWarning) as caught:
        model = rl.fit(formula, data, family)
    assert [str(warning.message) for warning in caught] == list(model.notes)
    assert pd.Series(model.notes).str.contains(words).any()
    assert all(note in repr(model) for note in model.notes)


def test_a_steep_but_finite_fit_is_not_called_separated():
    data = rl.simulate(2000, "binomial", slope=12).data
    assert not rl.fit("y ~ x", data, "binomial").separated


def test_running_out_of_steps_is_reported(monkeypatch):
    monkeypatch.setattr(optimiser, "MAX_STEPS", 1)
    with pytest.warns(FitWarning, match="did not converge"):
        model = rl.fit("y ~ x", simulated_data())
    assert not model.converged


def test_a_model_survives_pickling_and_changes_to_its_data():
    data = simulated_data().astype({"x": float, "y": float})
    model = rl.fit("y ~ x + (1 | g)", data)
    data.loc[:, ["x", "y"]] = 0.0
    copy = pickle.loads(pickle.dumps(model))
    assert copy.loglik == rl.fit("y ~ x + (1 | g)", simulated_data()).loglik
    assert copy.data.x.any()
