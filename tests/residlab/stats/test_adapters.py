import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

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
    diagnosis = rl.diagnose(result, refits=19)
    assert diagnosis.trends["p_value"].iloc[:2].notna().all()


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


def test_plain_simulations():
    data, mean, _ = rl.simulate(400, curvature=0.3)
    rng = np.random.default_rng(0)
    right, wrong = (rng.poisson(m, (199, 400)) for m in (mean, rl.fit("y ~ x", data).mean()))
    assert not rl.diagnose(data.y, simulations=right.T).flagged
    diagnosis = rl.diagnose(rl.stats.Simulations(data.y, wrong, data))
    assert "trend" in diagnosis.flagged
    assert "x" in diagnosis.trends.index and "y" not in diagnosis.trends.index
    assert "not refitted" in diagnosis.notes[0]


def test_plain_simulations_of_the_truth_give_uniform_p_values():
    rng = np.random.default_rng(1)
    mean = np.exp(rng.normal(size=60))
    draws = rng.poisson(mean, (150, 40, 60))
    found = np.array([rl.diagnose(d[0], simulations=d[1:]).p_values for d in draws])
    assert_allclose((found <= 0.25).mean(axis=0), 0.25, atol=0.11)


@pytest.mark.parametrize(("shape", "cause"), [((30, 7), "shape"), ((5, 300), "at least 19")])
def test_bad_simulations_are_named(shape, cause):
    with pytest.raises(rl.InputError, match=cause):
        rl.diagnose(DATA.y, simulations=np.ones(shape))
