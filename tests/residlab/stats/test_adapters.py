import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from statsmodels.discrete import truncated_model as truncated

import residlab as rl
from support.reference import simulated_data

DATA = simulated_data().assign(lost=lambda d: 6 - d.k, gappy=lambda d: d.x.where(d.index > 2))
X = sm.add_constant(DATA[["x"]])
PROBIT = sm.families.Binomial(sm.families.links.Probit())
MODELS = {
    "formula, exposure": lambda: smf.glm(
        "y ~ x + f", DATA, family=sm.families.Poisson(), exposure=DATA.z
    ),
    "missing rows": lambda: smf.poisson("y ~ gappy", DATA),
    "arrays, offset": lambda: sm.Poisson(DATA.y.to_numpy(), X.to_numpy(), offset=DATA.z.to_numpy()),
    "logit": lambda: smf.logit("b ~ x", DATA),
    "probit": lambda: sm.Probit(DATA.b, X),
    "two columns": lambda: smf.glm("k + lost ~ x", DATA, family=PROBIT),
    "proportions": lambda: sm.GLM(DATA.k / 6, X, PROBIT, var_weights=np.full(300, 6)),
    "estimated alpha": lambda: smf.negativebinomial("w ~ x", DATA),
    "nb1": lambda: smf.negativebinomial("w ~ x", DATA, loglike_method="nb1"),
    "text response": lambda: smf.glm("C(b) ~ x + f", DATA, family=sm.families.Binomial()),
    "fixed alpha": lambda: sm.GLM(DATA.w, X, sm.families.NegativeBinomial(alpha=0.5)),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_statsmodels_result_becomes_the_same_model(name):
    result = MODELS[name]().fit(disp=0)
    model = rl.stats.as_model(result)
    assert_allclose(
        model.coefficients, np.asarray(result.params)[: len(model.coefficients)], atol=1e-4
    )
    if name != "proportions":  # statsmodels leaves the binomial coefficients out there
        assert model.loglik == pytest.approx(result.llf, abs=1e-5)
    assert not model.notes
    assert model.refit().loglik == pytest.approx(model.loglik)
    assert_allclose(model.predict(model.data)["mean"], model.mean())
    diagnosis = rl.diagnose(result, refits=19)
    assert diagnosis.trends["p_value"].iloc[:2].notna().all()


ZEROS = DATA.assign(y=(DATA.w + 2) * (DATA.k > 1))
ZERO_MODELS = {
    "inflated": lambda: sm.ZeroInflatedPoisson.from_formula("y ~ x", ZEROS, exog_infl=X),
    "inflated, probit": lambda: sm.ZeroInflatedPoisson(
        ZEROS.y, X, inflation="probit", exposure=DATA.z
    ),
    "inflated nb": lambda: sm.ZeroInflatedNegativeBinomialP(ZEROS.y.to_numpy(), X.to_numpy(), p=1),
    "hurdle": lambda: truncated.HurdleCountModel.from_formula("y ~ x + f", ZEROS),
    "hurdle, arrays": lambda: truncated.HurdleCountModel(
        ZEROS.y.to_numpy(), X.to_numpy(), dist="negbin"
    ),
    "truncated": lambda: truncated.TruncatedLFPoisson.from_formula("y ~ x", ZEROS),
    "truncated nb": lambda: truncated.TruncatedLFNegativeBinomialP(ZEROS.y, X),
}


@pytest.mark.filterwarnings("ignore")  # statsmodels strays into negative alphas on its way
@pytest.mark.parametrize("name", ZERO_MODELS)
def test_a_statsmodels_result_with_a_zero_part_becomes_the_same_model(name):
    result = ZERO_MODELS[name]().fit(disp=0, maxiter=300)
    model = rl.stats.as_model(result)
    assert model.loglik == pytest.approx(result.llf, abs=1e-4)
    assert model.aic == pytest.approx(2 * len(result.params) - 2 * result.llf, abs=1e-3)
    assert_allclose(model.mean(), result.predict(), rtol=2e-3)
    assert_allclose(model.predict()["mean"], model.mean())
    assert model.refit().loglik == pytest.approx(model.loglik)
    assert not model.notes


CHANGES = {
    "sorted": lambda data: data.sort_values("z", inplace=True),
    "sorted and renumbered": lambda data: data.sort_values("z", inplace=True, ignore_index=True),
    "labels repeated": lambda data: (
        data.sort_values("z", inplace=True),
        setattr(data, "index", data.g.to_numpy()),
    ),
}


@pytest.mark.filterwarnings("ignore:The inplace keyword")
@pytest.mark.parametrize("formula", ["y ~ x", "y ~ gappy + f"])
@pytest.mark.parametrize("change", CHANGES)
def test_a_frame_changed_in_place_is_lined_up_again(change, formula):
    data = DATA.copy()
    result = smf.poisson(formula, data).fit(disp=0)
    CHANGES[change](data)
    expected = DATA if formula == "y ~ x" else DATA.dropna()
    model = rl.stats.as_model(result)
    # Rows with the same x and y may change places, which changes no statistic.
    found = model.data.assign(residual=model.residuals())
    expected = expected.assign(residual=result.resid_pearson)
    by = ["z", "x", "y", "g"]
    assert_allclose(found.sort_values(by).residual, expected.sort_values(by).residual, atol=1e-6)


def test_a_frame_whose_values_changed_is_not_trusted():
    data = DATA.copy()
    result = smf.poisson("y ~ x", data).fit(disp=0)
    data["x"] = data.z
    model = rl.stats.as_model(result)
    assert "has changed since the fit" in model.notes[0]
    assert_allclose(model.data.x, DATA.x)
    assert "z" not in model.data


def test_statsmodels_counts_the_first_label_as_success():
    data = DATA.assign(fate=np.where(DATA.b, "Died", "Survived"))
    model = rl.stats.as_model(smf.glm("fate ~ x", data, family=sm.families.Binomial()).fit())
    assert model.success == "Died"
    assert np.array_equal(model.refit().y, DATA.b)


def test_a_penalised_fit_is_pointed_out():
    result = sm.Poisson(DATA.y, X).fit_regularized(alpha=100, disp=0)
    assert "not at the maximum likelihood" in rl.diagnose(result, refits=19).notes[0]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: sm.OLS(DATA.y, X).fit(), "not OLS"),
        (lambda: sm.Poisson(DATA.y, X), "fitted"),
        (lambda: sm.GLM(DATA.y, X).fit(), "Gaussian"),
        (lambda: sm.GLM(DATA.y, X, sm.families.Poisson(), freq_weights=DATA.g).fit(), "Weighted"),
        (lambda: sm.NegativeBinomialP(DATA.w, X, p=1.5).fit(disp=0), "p = 1 or p = 2"),
    ],
)
def test_other_models_are_refused(make, cause):
    with pytest.raises(rl.InputError, match=cause):
        rl.diagnose(make())
