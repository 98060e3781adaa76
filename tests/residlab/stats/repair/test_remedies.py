from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from IPython.core.formatters import DisplayFormatter

import residlab as rl
from residlab.stats.repair.candidates import unused_columns
from residlab.stats.repair.disguises import disguises
from support.causes import causes_of, planted

pytestmark = pytest.mark.filterwarnings("error", "ignore::residlab.stats.FitWarning")


def causes(model, **options):
    return [remedy.cause for remedy in rl.remedies(model, **options)]


def copied(remedy, data, model=None):
    return eval(remedy.call, {"rl": rl, "data": data, "model": model})


@pytest.mark.parametrize(
    ("cause", "setting"),
    [
        *((cause, "Poisson") for cause in causes_of("Poisson")),
        ("excess zeros", "Negative binomial"),
        ("overdispersion", "Binomial of 12"),
        ("interaction", "Bernoulli"),
        ("random slope", "Poisson, mixed"),
    ],
)
def test_a_planted_cause_is_named_and_its_call_fits_the_cure(cause, setting):
    model = planted([cause], setting, seed=2)
    (remedy,) = rl.remedies(model)
    assert remedy.cause == cause
    assert copied(remedy, model.data).loglik == pytest.approx(remedy.model.loglik)
    if cause != "outlier":
        assert remedy.gain == pytest.approx(model.aic - remedy.model.aic)


@pytest.mark.parametrize(
    ("cause", "words"),
    [
        ("curvature", "curve"),
        ("interaction", "interaction"),
        ("omitted variable", "missing term"),
        ("clusters", "grouping"),
        ("exposure", "offset"),
        ("overdispersion", "negative_binomial"),
        ("excess zeros", "zero_inflation"),
        ("outlier", "recording error"),
    ],
)
def test_the_advice_of_diagnose_leaves_the_true_cause_open(cause, words):
    diagnosis = rl.diagnose(planted([cause], seed=2))
    assert words in " ".join(diagnosis.reading["What to try next"])


def test_real_data_lead_to_the_published_models():
    insurance = rl.fit("Claims ~ factor(District) + Group + Age", rl.data.load("insurance"))
    assert rl.remedies(insurance).model.formula.endswith("offset(log(Holders))")
    quine = rl.remedies(rl.fit("Days ~ Eth + Sex + Age + Lrn", rl.data.load("quine")))
    assert quine.model.theta == pytest.approx(1.275, abs=0.001)  # as MASS::glm.nb
    births = rl.remedies(rl.fit("low ~ lwt", rl.data.load("birthwt"), "binomial"))
    assert births.disguised == ("bwt",)


def test_true_models_seldom_get_a_remedy():
    assert sum(bool(rl.remedies(planted([], seed=seed, rows=150))) for seed in range(25)) <= 3


def test_two_causes_take_two_steps_and_only_the_last_clears():
    found = rl.remedies(planted(["exposure", "excess zeros"], seed=1))
    assert {remedy.cause for remedy in found} == {"exposure", "excess zeros"}
    assert [(remedy.step, remedy.clears) for remedy in found] == [(1, False), (2, True)]
    assert found.model is found[1].model
    assert found[1].call == (
        'rl.fit("y ~ x + z + offset(log(exposure))", data, zero_inflation="~ 1")'
    )


def test_causes_that_the_data_cannot_tell_apart_are_both_named():
    data = rl.simulate(300, slope=0.3, intercept=1).data
    data["twin"] = data.x + np.random.default_rng(1).normal(0, 0.02, 300)
    first, second = found = rl.remedies(rl.fit("y ~ z", data))
    assert {first.columns, second.columns} == {("x",), ("twin",)}
    assert (first.step, second.step, first.rivals) == (1, 1, ("omitted variable",))
    assert "cannot tell" in repr(found)


def test_further_causes():
    wrong_link = rl.simulate(600, "binomial", trials=30, wrong_link=1, intercept=0, slope=1.2)
    assert causes(rl.fit(wrong_link.formula, wrong_link.data, "binomial"))[0] == "link"
    assert causes(rl.fit("y ~ x", rl.simulate(400).data.query("y > 0"))) == ["missing zeros"]
    unused_partner = rl.simulate(300, interaction=0.3).data
    assert rl.remedies(rl.fit("y ~ x", unused_partner)).model.formula == "y ~ x + z + x:z"
    as_covariate = rl.simulate(300, exposure_spread=0.8).data
    mended = rl.remedies(rl.fit("y ~ x + exposure", as_covariate)).model
    assert mended.formula == "y ~ x + offset(log(exposure))"


def test_a_mistyped_covariate_is_no_curve_and_underdispersion_no_lack_of_zeros():
    data = rl.simulate(300).data
    assert rl.remedies(rl.fit("y ~ x", data.assign(x=data.x.mask(data.index == 3, 25))))[
        0
    ].rows == (3,)
    assert (
        causes(rl.fit("y ~ x", data.assign(y=np.random.default_rng(0).binomial(5, 0.6, 300)))) == []
    )


DISGUISES = {
    "rounded rate": lambda d: (100 * d.y / d.exposure).round(1),
    "log rate": lambda d: np.log((d.y + 0.5) / d.exposure),
    "copy": lambda d: d.y,
    "log": lambda d: np.log1p(d.y),
    "classes": lambda d: np.where(d.y > d.y.median(), "many", "few"),
    "weight": lambda d: d.y * np.random.default_rng(0).gamma(20, size=len(d)),
    "residual": lambda d: rl.fit("y ~ x", d).residuals("quantile"),
}


@pytest.mark.parametrize("name", DISGUISES)
def test_the_response_in_disguise_is_never_proposed(name):
    data = rl.simulate(300, exposure_spread=0.5).data
    data.insert(0, "other", DISGUISES[name](data))
    found = rl.remedies(rl.fit("y ~ x", data))
    assert found.disguised == ("other",)
    assert [remedy.cause for remedy in found] == ["exposure"]


def test_a_rate_is_told_from_its_exposure_without_zeros_and_failures_from_causes():
    def disguised(formula, data, family="poisson"):
        model = rl.fit(formula, data, family)
        return disguises(model, unused_columns(model))

    data = rl.simulate(200, intercept=5, exposure_spread=0.5).data
    assert disguised("y ~ 1", data.assign(v=data.y / data.exposure)) == ["v"]
    data = rl.simulate(200, "binomial", trials=20).data.eval("alive = trials - y")
    data["share"] = data.y / data.trials
    assert disguised("cbind(y, trials - y) ~ 1", data, "binomial") == ["alive", "share"]
    assert disguised("y ~ 1", data) == ["alive", "share"]
    data = pd.DataFrame({"strong": np.repeat(["a", "b"], 100)})
    data["y"] = np.random.default_rng(0).poisson(np.repeat([4, 60], 100))
    assert disguised("y ~ 1", data) == []


def test_a_column_with_gaps_is_judged_on_its_own_rows_and_may_be_excluded():
    data = rl.simulate(300).data
    data.loc[:100, ["x", "z"]] = np.nan
    data = data.assign(empty=np.nan, same="a", endless=np.inf, label=data.index.astype(str))
    data = data.assign(lists=[[1]] * 300, **{"a`b": data.x})
    (remedy,) = rl.remedies(model := rl.fit("y ~ 1", data))
    assert remedy.gain == pytest.approx(rl.fit("y ~ 1", data[101:]).aic - remedy.model.aic)
    assert remedy.columns == ("x",)
    assert "omitted variable" not in causes(model, exclude="x")
    with pytest.raises(rl.InputError, match="no column 'v'"):
        rl.remedies(model, exclude="v")


@pytest.mark.parametrize(
    "index", [np.arange(200) % 7, pd.date_range("2020-01-01", periods=200), np.arange(200) + 2]
)
def test_an_outlier_is_dropped_by_a_call_that_works_with_any_index(index):
    data = rl.simulate(200).data
    data.loc[17, "y"] = 70
    data = data.set_axis(index)
    (remedy,) = rl.remedies(model := rl.fit("y ~ x", data))
    np.testing.assert_array_equal(copied(remedy, data, model).y, np.delete(data.y, 17))


def test_a_statsmodels_result_gets_the_same_remedy():
    data = rl.simulate(300, curvature=0.3, exposure_spread=0.5).data
    result = smf.glm("y ~ x", data, family=sm.families.Poisson(), exposure=data.exposure).fit()
    ours = rl.remedies(rl.fit("y ~ x + offset(log(exposure))", data))
    assert rl.remedies(result)[0].gain == pytest.approx(ours[0].gain)


def test_the_display_warns_and_keeps_text_as_text():
    data = rl.simulate(curvature=0.5).data.rename(columns={"x": '<img src="x">'})
    found = rl.remedies(rl.fit('y ~ `<img src="x">`', data))
    shown = DisplayFormatter().format(found)[0]
    assert "<img" not in shown["text/html"]
    assert all("exploratory" in text for text in shown.values())
    assert copied(found[0], data).aic == pytest.approx(found.model.aic)
    assert list(found.table()["cause"]) == ["curvature"]


def test_a_small_table_is_not_mended_by_discarding_much_of_it():
    y = [3, 4, 5, 4] * 7 + [60, 70, 80, 90]
    model = rl.fit("cbind(y, 100 - y) ~ 1", {"y": y}, "binomial")
    assert all(len(remedy.rows) <= 1 for remedy in rl.remedies(model))


def test_a_family_that_is_listed_is_tried_and_one_held_fixed_is_written_out():
    class Renamed(rl.stats.NegativeBinomial):
        name = "renamed"

    data = rl.simulate(200, overdispersion=1, curvature=0.4).data
    fixed = rl.remedies(rl.fit("y ~ x", data, rl.stats.NegativeBinomial(1.0)))[0]
    assert copied(fixed, data).theta == 1
    with patch.dict(rl.stats.FAMILIES, renamed=Renamed):  # which also restores the order
        del rl.stats.FAMILIES["negative_binomial"], rl.stats.FAMILIES["negative_binomial_1"]
        assert rl.remedies(rl.fit("y ~ x + I(x^2)", data)).model.family.name == "renamed"
