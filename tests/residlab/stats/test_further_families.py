"""Zero parts, truncation, NB1 and the beta-binomial."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import residlab as rl
from support.reference import FOLDER, REMEDIES, remedy_fit, simulated_data

pytestmark = pytest.mark.filterwarnings("error")
DATA = simulated_data()


@pytest.fixture(scope="module", params=REMEDIES)
def case(request):
    return remedy_fit(REMEDIES[request.param]), REMEDIES[request.param]


def test_estimates_match_glmmtmb(case):
    model, expected = case
    for part in ("", "zero_"):
        errors = pd.Series(expected[f"{part}standard_errors"], dtype=float)
        found = getattr(model, f"{part}coefficients")
        assert list(found.index) == list(errors.index)
        gaps = (found - pd.Series(expected[f"{part}coefficients"], dtype=float)) / errors
        assert_allclose(gaps, 0, atol=1e-3)
        assert_allclose(getattr(model, f"{part}standard_errors"), errors, rtol=1e-3)
    for name in ("loglik", "aic", "bic"):
        assert getattr(model, name) == pytest.approx(expected[name], abs=1e-4)
    assert_allclose([*model.family.parameters.values()], expected["dispersion"] or [], rtol=1e-3)
    for name, sd in (expected["random_sd"] or {}).items():
        assert_allclose(model.random_effects[name].sd, sd, rtol=1e-3)


def test_rows_match_glmmtmb(case):
    model, expected = case
    fitted = model.fitted("conditional")
    found = {"mean": fitted.mean, "variance": fitted.variance, "zero_probability": fitted.pmf(0)}
    found["pit_lower"], found["pit_upper"] = fitted.quantile_limits()
    for name, values in found.items():
        assert_allclose(values[:200:10], expected["rows"][name], 1e-3, 1e-6, err_msg=name)


@pytest.mark.parametrize("target", ["conditional", "marginal"])
def test_simulations_have_the_stated_distribution(case, target):
    model, _ = case
    draws, fitted = model.simulate(400, conditional=target == "conditional"), model.fitted(target)
    assert np.mean(draws.mean(axis=0) / fitted.mean) == pytest.approx(1, abs=0.03)
    assert np.mean(draws.var(axis=0) / fitted.variance) == pytest.approx(1, abs=0.08)
    assert np.mean(draws <= 2) == pytest.approx(fitted.cdf(2).mean(), abs=0.01)
    assert np.isfinite([fitted.residuals(kind) for kind in rl.stats.KINDS]).all()
    assert_allclose(model.predict(target=target)["mean"], fitted.mean, rtol=1e-6)


def test_a_quick_refit_agrees_with_a_fresh_fit(case):
    model, _ = case
    quick = model.refitter.refit(*next(model.refitter.draws(3, np.random.default_rng(0))))
    response = next(iter(model.design.response.names()))
    fresh = model.refit(data=model.data.assign(**{response: quick.y[-1]}))
    assert quick.converged.all()
    assert quick.loglik()[-1] == pytest.approx(fresh.loglik, abs=2e-3)


def test_the_summary_shows_both_parts():
    model = pickle.loads(pickle.dumps(remedy_fit(REMEDIES["biochemists_zinb"])))
    assert repr(model).startswith("Zero-inflated negative binomial model")
    assert "-0.6095" in repr(model) and "-0.6095" in model._repr_html_()
    assert "ment" in rl.fit("art ~ fem", model.data, hurdle="ment").covariates


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ({"family": "nbinom1"}, {"family": "negative_binomial_1"}),
        ({"family": "nbinom2"}, {"family": "negative_binomial"}),
        (
            {"family": "truncated_nbinom2", "zero_inflation": "~."},
            {"family": "negbin", "hurdle": "x"},
        ),
        ({"hurdle": True}, {"hurdle": "~ 1"}),
    ],
)
def test_other_spellings(theirs, ours):
    assert rl.fit("w ~ x", DATA, **theirs).loglik == rl.fit("w ~ x", DATA, **ours).loglik


@pytest.mark.parametrize(
    ("formula", "settings", "words"),
    [
        ("I(y + (x > -1)) ~ x", {"zero_inflation": "~ 1"}, "zero part vanishes"),
        ("I(y + 1) ~ x + (1 | g)", {"zero_inflation": "~ z"}, "zero part vanishes"),
        ("I(y + (f == 'c')) ~ x", {"hurdle": "~ f"}, "Separation in the zero part.* fc "),
        ("I(y * (f != 'c')) ~ x", {"zero_inflation": "~ f"}, "Separation in the zero part.* fc "),
        ("I(y * (f != 'c')) ~ f + (1 | g)", {"hurdle": "~ 1"}, "Only zeros bear on fc"),
        ("I(1 + y * (f != 'c')) ~ f", {"truncated": True}, "Separation: .* fc cannot"),
        ("y ~ x", {"hurdle": "~ z + I(2 * z)"}, "Aliased columns of the zero part"),
        ("y ~ x", {"hurdle": "~ gappy"}, "Dropped 3 rows"),
        ("k ~ x", {"family": "nbinom1"}, "phi is effectively zero"),
        ("cbind(3 + b, 3 - b) ~ x", {"family": "betabinomial"}, "is the binomial model"),
    ],
)
def test_trouble_is_reported_in_words(formula, settings, words):
    with pytest.warns(rl.stats.FitWarning):
        model = rl.fit(formula, DATA.assign(gappy=DATA.x[3:]), **settings)
    assert model.converged
    assert pd.Series(model.notes).str.contains(words).any()


@pytest.mark.parametrize(
    ("formula", "settings", "cause"),
    [
        ("y ~ x", {"truncated": True}, "cannot give a zero"),
        ("I(y + 1) ~ x", {"hurdle": "~ x"}, "no zeros"),
        ("b ~ x", {"hurdle": "~ x"}, "Every positive count is 1"),
        ("b ~ x", {"family": "beta_binomial"}, "0/1 outcome"),
        ("y ~ x", {"hurdle": "~ 1", "zero_inflation": "~ 1"}, "Choose one"),
        ("y ~ x", {"hurdle": "~ (1 | g)"}, "count part only"),
        ("y ~ x", {"hurdle": "y ~ x"}, "no response"),
        ("y ~ x", {"hurdle": "~ y"}, "its own zeros"),
        ("y ~ x", {"hurdle": "~ 0"}, "nothing to fit"),
        ("y ~ x", {"hurdle": "~ yaer"}, "Did you mean 'year'"),
        ("y ~ x", {"zero_inflation": 0.2}, "takes a formula"),
        ("y ~ x", {"truncated": 3}, "True"),
        ("y ~ x", {"family": "quasipoisson"}, "scaled=True"),
        ("y ~ x", {"family": rl.stats.NegativeBinomial1(-1)}, "phi must be positive"),
    ],
)
def test_what_cannot_be_fitted_is_named(formula, settings, cause):
    with pytest.raises(rl.InputError, match=cause):
        rl.fit(formula, DATA, **settings)


def test_a_text_response_says_which_label_is_success():
    model = rl.fit("fate ~ x", DATA.assign(fate=np.where(DATA.b, "Died", "Survived")), "binomial")
    assert model.success == "Survived"
    assert "A success is 'Survived'" in repr(model)
    assert model.mean().mean() == pytest.approx(1 - DATA.b.mean())
    assert rl.fit("b ~ x", DATA, "binomial").success is None


def test_a_cluster_of_zeros_takes_the_higher_of_its_two_modes():
    """Fifteen extra zeros in a row are less likely than a very low mean."""
    data = rl.simulate(450, intercept=4, clusters=30, cluster_sd=1.5, excess_zeros=0.1, seed=2).data
    data.loc[data.cluster == 0, "y"] = 0
    model = rl.fit("y ~ x + (1 | cluster)", data, zero_inflation="~ 1")
    assert model.mean("conditional")[:15].max() < 1


@pytest.mark.filterwarnings("ignore:Some clusters' counts can be explained in two ways")
def test_fits_converge_where_a_mode_flattens_out():
    data = rl.simulate(150, intercept=1.5, clusters=50, cluster_sd=1, excess_zeros=0.3, seed=1).data
    model = rl.fit("y ~ x + (1 | cluster)", data, zero_inflation="~ 1")
    refits = model.refitter.refit(*next(model.refitter.draws(60, np.random.default_rng(0))))
    assert model.converged and refits.converged.all()
    assert np.abs(refits.parameters - model.estimates.parameters).max() < 1


@pytest.mark.parametrize(
    ("name", "family", "zeros", "glmmtmb"),
    [("dispersion", "nbinom1", "~ 1", -133.8673), ("modes", "poisson", "~ z", -451.7027)],
)
def test_tiny_clusters_reach_the_highest_maximum(name, family, zeros, glmmtmb):
    """From the GLM's estimates, the nearest maxima are 9.8 and 1.2 lower."""
    data = pd.read_csv(FOLDER / "tiny_clusters.csv").query("set == @name")
    model = rl.fit("y ~ x + (1 | g)", data, family, zero_inflation=zeros)
    assert model.loglik == pytest.approx(glmmtmb, abs=1e-3)
