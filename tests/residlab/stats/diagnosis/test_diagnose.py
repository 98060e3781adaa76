import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import signal

import residlab as rl

pytestmark = pytest.mark.filterwarnings("error", "ignore::residlab.stats.FitWarning")


def fitted(rows=300, family="poisson", terms="", **settings):
    data, _, formula = rl.simulate(rows, family, **settings)
    return rl.fit(formula + terms, data, family)


@pytest.mark.parametrize(
    ("settings", "options", "test", "advice"),
    [
        ({"overdispersion": 0.5}, {}, "dispersion", "negative_binomial"),
        ({"excess_zeros": 0.2}, {}, "zeros", "zero-inflated"),
        ({"curvature": 0.25}, {}, "trend", "poly(x, 2)"),
        ({"exposure_spread": 0.5}, {"covariates": "exposure"}, "trend", "leaving exposure out"),
        (
            {"clusters": 30, "cluster_sd": 0.5},
            {"groups": "cluster"},
            "group: cluster",
            "(1 | cluster)",
        ),
        ({"overdispersion": 1}, {"statistics": {"spread": np.std}}, "spread", "spread"),
        ({"overdispersion": 1}, {}, "uniformity", "rootogram"),
    ],
)
def test_each_defect_is_found_and_advised_on(settings, options, test, advice):
    diagnosis = rl.diagnose(fitted(**settings), **options)
    assert test in diagnosis.flagged
    assert test in diagnosis.verdict
    assert advice in " ".join(diagnosis.reading["What to try next"])


def test_overdispersion_in_small_clusters_is_measured_against_shrinkage():
    model = fitted(terms="+ (1 | cluster)", clusters=100, cluster_sd=1, overdispersion=0.2)
    check = rl.diagnose(model).tests["dispersion"]
    assert check.expected < 0.8
    assert check.statistic == pytest.approx(model.pearson_chi2 / model.df_residual)
    assert check.effect > 1.2 and check.p_value < 0.01


def test_true_sparse_mixed_models_are_rejected_at_the_stated_rate():
    """Without the alignment, the dispersion test falls far short of it."""
    settings = {"terms": "+ (1 | cluster)", "clusters": 50, "cluster_sd": 1, "intercept": -1.5}
    found = [rl.diagnose(fitted(150, seed=s, **settings), refits=79, seed=s) for s in range(120)]
    p_values = np.array([[*diagnosis.p_values, diagnosis.p_value] for diagnosis in found])
    assert_allclose((p_values <= 0.3).mean(axis=0), 0.3, atol=0.13)


def test_true_models_are_rejected_one_time_in_twenty():
    """Of 300, a rate of 5% passes 25 once in 100 runs, and a rate of 12% stays below 3 in 100."""
    rng, data = np.random.default_rng(5), rl.simulate(60).data
    model, rejected = rl.fit("y ~ x", data), 0
    for y in rng.poisson(np.exp(0.5 + 0.5 * data.x), (300, 60)):
        diagnosis = rl.diagnose(model.refit(data=data.assign(y=y)), refits=39, seed=rng)
        rejected += np.array([*diagnosis.p_values, diagnosis.p_value]) <= 0.05
    assert rejected.max() <= 25
    assert rejected.mean() >= 8


@pytest.mark.parametrize(
    ("family", "options", "listed", "absent"),
    [
        ("poisson", {}, "family='negative_binomial'", "beta_binomial"),
        ("negative_binomial", {}, "zero_inflation=", "overdispersion"),
        ("poisson", {"zero_inflation": "~ 1"}, "family='negative_binomial'", "zero_inflation="),
    ],
)
def test_advice_heeds_what_was_fitted(family, options, listed, absent):
    data = rl.simulate(400, intercept=2.5, excess_zeros=0.3, overdispersion=0.15).data
    diagnosis = rl.diagnose(rl.fit("y ~ x", data, family, **options), refits=99)
    advice = " ".join(diagnosis.reading["What to try next"])
    assert listed in advice and "rl.remedies(model)" in advice
    assert absent not in advice and "duplicated" not in advice


def test_an_outlier_is_named_by_its_row_label():
    data = rl.simulate(200).data.set_axis([f"plot {i}" for i in range(200)])
    data.loc["plot 17", "y"] = 400
    model = rl.fit("y ~ x", data)
    reading = rl.diagnose(model).tests["outliers"].reading
    assert "400 in row plot 17" in reading
    for kind in ("pearson", "quantile"):  # the heights that the plots show
        assert f" {model.residuals(kind)[17]:.3g}"[:3] in reading


def test_underdispersion_is_told_from_overdispersion():
    y = np.random.default_rng(0).binomial(5, 0.7, 200)
    check = rl.diagnose(rl.fit("y ~ 1", {"y": y})).tests["dispersion"]
    assert check.effect == pytest.approx(0.3, abs=0.07)
    assert "vary less" in check.advice


def test_serial_dependence_is_sought_within_subjects():
    rng = np.random.default_rng(0)
    walks = rng.normal(0, 0.3, (30, 12)).cumsum(axis=1)
    data = pd.DataFrame({"y": rng.poisson(np.exp(2 + walks)).ravel()})
    data = data.assign(subject=data.index // 12, visit=data.index % 12, noise=rng.random(360))
    model = rl.fit("y ~ (1 | subject)", data.sample(frac=1, random_state=0))
    diagnosis = rl.diagnose(model, order=["visit", "noise"])
    assert "order: visit" in diagnosis.flagged and "order: noise" not in diagnosis.flagged
    assert "within subject" in diagnosis.tests["order: visit"].reading


def panel(seed=0):
    """20 sites by 25 visits, with a lag-1 correlation of about 0.4 within sites."""
    rng = np.random.default_rng(seed)
    noise = signal.lfilter([1], [1, -0.6], rng.normal(0, 0.35, (20, 25)))
    data = pd.DataFrame({"y": rng.poisson(np.exp(2 + noise)).ravel()})
    data = data.assign(plot=data.index // 25, t=data.index % 25)
    data = data.assign(site="s" + data["plot"].astype(str), moment=data.t + rng.random(500))
    return data.sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    ("formula", "order", "scope"),
    [
        ("y ~ site", "t", "within site"),
        ("y ~ factor(plot)", "moment", "within plot; also tested over all rows"),
        ("y ~ 1", "t", "within plot"),
    ],
)
def test_serial_dependence_is_sought_within_series_that_are_no_random_effect(formula, order, scope):
    check = rl.diagnose(rl.fit(formula, panel(), "negative_binomial"), order=order, refits=99)
    check = check.tests[f"order: {order}"]
    assert check.p_value <= 0.04
    assert check.effect == pytest.approx(0.4, abs=0.15)
    assert check.effect_label == f"excess correlation {scope}"


def test_the_response_is_never_taken_to_name_the_series():
    y = np.random.default_rng(0).poisson(50, 200)
    data = pd.DataFrame({"y": y, "t": np.arange(200) // 2})
    data = data[data.groupby("t").y.transform("nunique") == 2]
    check = rl.diagnose(rl.fit("y ~ 1", data), order="t", refits=19).tests["order: t"]
    assert check.effect_label == "excess correlation over all rows, pooling rows of equal t"


def test_an_ordering_in_text_must_be_unambiguous():
    days = pd.date_range("2020-01-01", periods=200)
    data = rl.simulate(200).data.assign(
        day=days, iso=days.strftime("%Y-%m-%d"), local=days.strftime("%d/%m/%Y")
    )
    model = rl.fit("y ~ x", data)
    found = rl.diagnose(model, order=["day", "iso", "local"]).tests
    assert len({found[f"order: {name}"].statistic for name in ("day", "iso", "local")}) == 1
    with pytest.raises(rl.InputError, match="'02/01/2020', whose order is unclear"):
        rl.diagnose(rl.fit("y ~ x", data[:12]), order="local")


def test_trends_are_given_singly_and_adjusted():
    diagnosis = rl.diagnose(fitted(terms="+ z", curvature=0.3))
    trends = diagnosis.trends
    assert list(trends.index) == ["fitted mean", "x", "z"]
    assert trends.loc["x", "p_value"] < 0.01 < trends.loc["z", "p_value"]
    assert (trends["adjusted_p_value"] >= trends["p_value"]).all()
    assert diagnosis.p_values["trend"] == trends["adjusted_p_value"].min()


def test_further_columns_may_be_factors_or_have_gaps():
    data = rl.simulate(300, exposure_spread=0.6).data
    data = data.assign(size=np.where(data.exposure > 1, "big", "small"), same=1, empty=np.nan)
    data.loc[:20, ["size", "exposure"]] = None
    data["size"] = data["size"].astype("category")
    names = ["size", "exposure", "same", "empty"]
    diagnosis = rl.diagnose(rl.fit("y ~ x", data), covariates=names, groups=names, order=names)
    assert list(diagnosis.trends.loc[names, "p_value"] < 0.01) == [True, True, False, False]
    assert diagnosis.tests["group: same"].skipped and diagnosis.tests["order: empty"].skipped


def test_a_test_that_does_not_apply_says_why():
    diagnosis = rl.diagnose(rl.fit("y ~ 1", rl.simulate(100, "binomial").data, "binomial"))
    assert list(diagnosis.p_values.index) == [
        "dispersion",
        "zeros",
        "trend",
        "uniformity",
        "outliers",
    ]
    assert list(diagnosis.p_values.isna()) == [True, True, True, False, False]
    assert "ungrouped Bernoulli" in diagnosis.tests["dispersion"].skipped
    assert "allowing for 2 tests" in diagnosis.verdict
    assert json.loads(json.dumps(diagnosis.to_dict(), allow_nan=False))["p_values"]["zeros"] is None


def test_a_random_effect_for_each_row_is_warned_of():
    model = fitted(100, terms="+ (1 | cluster)", clusters=100, overdispersion=1)
    assert "absorbs misfit" in str(rl.diagnose(model, refits=19).reading["What this cannot prove"])


def test_separation_reaches_the_verdict():
    model = rl.fit("x > 0 ~ x", rl.simulate(60).data, "binomial")
    assert "separation" in rl.diagnose(model, refits=19).verdict


def test_the_seed_fixes_the_result_and_progress_reaches_the_end():
    model, calls = fitted(), []
    first = rl.diagnose(model, seed=1, progress=lambda *counts: calls.append(counts))
    assert first.to_dict() == rl.diagnose(model, seed=1).to_dict()
    assert first.to_dict() != rl.diagnose(model, seed=2).to_dict()
    assert (calls[0], calls[-1]) == ((0, 249), (249, 249))


def test_own_statistics_may_use_the_means_and_cannot_change_the_data():
    def scramble(y):
        y[:] = 0
        return 1

    model = fitted()
    statistics = {"scramble": scramble, "worst": lambda y, mean: np.max(y - mean)}
    diagnosis = rl.diagnose(model, statistics=statistics)
    assert diagnosis.p_values["scramble"] == 1
    assert diagnosis.tests["worst"].statistic == pytest.approx(model.residuals("raw").max())


def test_user_text_stays_text():
    data = rl.simulate(curvature=0.5).data.rename(columns={"x": "<img src=x>"})
    model = rl.fit("y ~ `<img src=x>`", data)
    page = rl.diagnose(model, statistics={"<b>": np.max})._repr_html_()
    assert "<img" not in page and "<b>" not in page
    assert "&lt;img src=x&gt;" in page


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"refits": 5}, "refits"),
        ({"refits": 10**7}, "100,000"),
        ({"level": 0.001}, "level"),
        ({"groups": "exposur"}, "Did you mean 'exposure'"),
        ({"order": np.arange(300)}, "name of a column"),
        ({"statistics": np.max}, "maps names"),
        ({"statistics": {"zeros": np.max}}, "built-in"),
        ({"statistics": {"all": np.sqrt}}, "one number"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(rl.InputError, match=cause):
        rl.diagnose(fitted(), **options)


def test_the_number_of_cores_changes_no_result(monkeypatch):
    model, tables = fitted(3000, terms=" + (1 | cluster)", clusters=50, cluster_sd=0.5), []
    for cores in (1, 4):
        monkeypatch.setattr("residlab.stats.threads.usable_cores", lambda cores=cores: cores)
        tables.append(rl.diagnose(model).table())
    pd.testing.assert_frame_equal(*tables)


@pytest.mark.parametrize("theta", [1, 8])
def test_large_counts_in_many_rows_get_nearly_the_exact_statistic(monkeypatch, theta):
    model = fitted(12_000, "negative_binomial", intercept=6, theta=theta)
    rough = rl.diagnose(model, refits=19).tests["uniformity"].statistic
    monkeypatch.setattr("residlab.stats.diagnosis.batches.MOST_EXACT_ROWS", 10**6)
    exact = rl.diagnose(model, refits=19).tests["uniformity"].statistic
    assert 0 < abs(rough - exact) < 1e-3
