import re
from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from IPython.core.formatters import DisplayFormatter

import residlab as rl
from residlab.plots import style

PLOTS = {
    "residuals": rl.plots.residuals,
    "averages": rl.plots.averages,
    "smooth": rl.plots.smooth,
    "qq": rl.plots.qq,
    "rootogram": rl.plots.rootogram,
    "predictive": partial(rl.plots.predictive, statistic="zeros"),
    "clusters": partial(rl.plots.clusters, by="cluster"),
}


def draw(plot, *arguments, **options):
    _, ax = style.subplots(pyplot=False)
    assert plot(*arguments, **options, ax=ax) is ax
    return ax


def words(ax):
    return style.alt_text(ax.figure)


def flagged(ax):
    return sum(len(line.get_xdata()) for line in ax.lines if line.get_marker() == "D")


def fitted(formula="y ~ x", **settings):
    return rl.fit(formula, rl.simulate(**{"n": 240, "clusters": 20} | settings).data)


@pytest.fixture(scope="module")
def mixed():
    return fitted("y ~ x + (1 | cluster)", cluster_sd=0.8)


@pytest.mark.parametrize("name", PLOTS)
def test_a_mixed_model_needs_a_target_and_the_plot_names_it(mixed, name):
    with pytest.raises(rl.InputError, match="name the target"):
        draw(PLOTS[name], mixed)
    for target, other in [("conditional", "marginal"), ("marginal", "conditional")]:
        ax = draw(PLOTS[name], mixed, target=target)
        labels = f"{ax.get_xlabel()} {ax.get_ylabel()}".lower()
        assert target in labels
        assert other not in labels
        assert len(words(ax)) > 40


def test_marginal_residuals_stand_over_marginal_means(mixed):
    x, y = draw(rl.plots.residuals, mixed, target="marginal").collections[0].get_offsets().T
    sd = mixed.random_effects["cluster"].sd.iloc[0]
    mean = np.exp(mixed.coefficients @ [np.ones(240), mixed.data.x] + sd**2 / 2)
    pearson = (mixed.y - mean) / np.sqrt(mean + mean**2 * np.expm1(sd**2))
    np.testing.assert_allclose(x, np.sort(mean), rtol=1e-5)
    np.testing.assert_allclose(y, pearson[np.argsort(mean)], atol=1e-5)


@pytest.mark.parametrize(("kind", "factor"), [("pearson", 1), ("deviance", 2)])
def test_the_floor_is_the_residual_of_a_zero(kind, factor):
    ax = draw(rl.plots.points, [0, 1, 4], [0.5, 1, 2], kind=kind)
    (floor,) = (line for line in ax.lines if line.get_label().startswith("Floor"))
    np.testing.assert_allclose(floor.get_ydata(), -np.sqrt(factor * floor.get_xdata()), rtol=1e-6)


def test_bands_are_drawn_only_along_a_covariate_that_fixes_them():
    assert "band" in words(draw(rl.plots.residuals, fitted(), "x"))
    assert "band" not in words(draw(rl.plots.residuals, fitted(), "z"))


def test_rows_that_coincide_make_a_larger_dot():
    dots = draw(rl.plots.points, [0] * 9 + [1], 0.5).collections[0]
    assert dots.get_sizes()[0] > 4 * dots.get_sizes()[1]


def test_many_rows_are_shaded_and_none_is_lost():
    mesh = draw(rl.plots.residuals, fitted(n=6000)).collections[0]
    assert mesh.get_array().sum() == 6000


@pytest.mark.parametrize(
    ("plot", "defect", "least"),
    [
        (partial(rl.plots.averages, against="x"), {"curvature": -0.4}, 3),
        (PLOTS["clusters"], {"cluster_sd": 0.8}, 8),
        (rl.plots.qq, {"overdispersion": 0.8}, 20),
        (rl.plots.rootogram, {"excess_zeros": 0.3, "intercept": 1.5}, 3),
    ],
)
def test_a_defect_is_flagged_and_its_absence_is_not(plot, defect, least):
    assert flagged(draw(plot, fitted(**defect))) >= least
    assert flagged(draw(plot, fitted())) <= 2


def test_ranges_widen_for_a_covariate_that_is_constant_within_clusters(mixed):
    def width(against):
        ax = draw(rl.plots.averages, mixed, against, groups=4, target="marginal")
        return np.mean([np.ptp(line[:, 1]) for line in ax.collections[0].get_segments()])

    assert width(mixed.data.cluster * 1.0) > 1.8 * width("z")


def test_ranges_expect_the_tilt_that_shrinkage_gives_conditional_residuals():
    model = fitted("y ~ x + (1 | cluster)", n=600, clusters=200, cluster_sd=1, intercept=0)
    ax = draw(rl.plots.averages, model, groups=6, target="conditional")
    assert ax.collections[0].get_segments()[0][1, 1] < 0  # the lowest group's whole range
    assert flagged(ax) <= 1


def test_the_smoother_is_dashed_across_a_gap():
    model = fitted()
    ax = draw(rl.plots.smooth, model, np.r_[np.linspace(0, 1, 120), np.linspace(3, 4, 120)])
    (solid,) = (line for line in ax.lines if line.get_label() == "Smoother")
    x, y = solid.get_data()
    assert np.isnan(y[(x > 1.5) & (x < 2.5)]).all()
    assert np.isfinite(y[x < 1]).all()


def test_a_rootogram_hangs_observed_from_expected_frequencies():
    ax = draw(rl.plots.rootogram, rl.fit("deaths ~ 1", rl.data.load("horse_kicks")))
    np.testing.assert_allclose([bar.get_height() ** 2 for bar in ax.patches], [144, 91, 32, 11, 2])
    top = ax.patches[0].get_y() + ax.patches[0].get_height()
    assert top**2 == pytest.approx(280 * np.exp(-0.7), abs=1)


def test_a_predictive_check_takes_any_statistic_that_gives_one_number():
    def above_nine(y):
        return np.sum(y > 9)

    model = fitted(overdispersion=2)
    text = words(draw(rl.plots.predictive, model, above_nine))
    assert text.startswith("Above nine")
    assert f"Observed: {np.sum(model.data.y > 9)} (p = 0.002)" in text
    with pytest.raises(rl.InputError, match="one finite number"):
        draw(rl.plots.predictive, model, np.sqrt)


@pytest.mark.parametrize("plot", [rl.plots.residuals, rl.plots.averages, rl.plots.smooth])
@pytest.mark.parametrize(
    "values",
    [
        np.r_[np.full(40, np.nan), np.arange(200)],
        np.tile(["$a_$", r"$\b$", None], 80),
        np.tile([True, False], 120),
        np.ones(240),
        pd.date_range("2020-01-01", periods=240),
    ],
    ids=["missing", "dollars", "flags", "constant", "dates"],
)
def test_any_column_can_be_the_horizontal_axis(plot, values):
    ax = draw(plot, fitted(), pd.Series(values, name="$x_$"))
    assert ax.get_xlabel().startswith("$x_$")
    assert "nan" not in words(ax)
    ax.figure.draw_without_rendering()


def test_a_series_is_matched_to_the_rows_by_its_index():
    model = fitted()
    shuffled = model.data.z.sample(frac=1, random_state=0)
    assert words(draw(rl.plots.averages, model, shuffled)) == words(
        draw(rl.plots.averages, model, "z")
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"against": "exposur"}, "Did you mean 'exposure'"),
        ({"against": [1, 2]}, "240 residuals but 2 values"),
        ({"span": 0}, "span"),
    ],
)
def test_bad_arguments_name_the_cause(options, cause):
    with pytest.raises(rl.InputError, match=cause):
        draw(rl.plots.smooth, fitted(), **options)


def test_a_statsmodels_fit_is_plotted_like_our_own():
    theirs = smf.poisson("y ~ x", fitted().data).fit(disp=0)
    assert words(draw(rl.plots.residuals, theirs)) == words(draw(rl.plots.residuals, fitted()))


def test_a_lineup_hides_the_real_data_where_it_says():
    model = fitted(overdispersion=2)
    lineups = [rl.plots.lineup(model, panels=4, seed=seed) for seed in range(3)]
    assert len({lineup.answer for lineup in lineups}) > 1
    for lineup in lineups:
        tops = [ax.collections[0].get_offsets()[:, 1].max() for ax in lineup.figure.axes]
        assert np.argmax(tops) + 1 == lineup.answer
        assert lineup.guess(lineup.answer).startswith("Yes")
        assert lineup.guess(lineup.answer % 4 + 1).startswith("No")


def test_a_notebook_shows_a_figure_with_its_alternative_text(monkeypatch):
    shown = []
    monkeypatch.setattr("IPython.display.display", lambda bundle, **_: shown.append(bundle))
    figure, ax = style.subplots(pyplot=False)
    rl.plots.describe(ax, 'Counts <5 and "more"')
    DisplayFormatter().format(figure)
    assert re.search('alt="Counts &lt;5 and &quot;more&quot;"', shown[0]["text/html"])


@pytest.mark.parametrize("plot", [rl.plots.residuals, rl.plots.averages, rl.plots.smooth])
def test_panels_that_share_an_axis_cut_off_no_points(plot):
    _, (left, right) = style.subplots(1, 2, pyplot=False, sharey=True)
    plot(fitted(), "x", ax=left)
    plot(fitted(curvature=0.6), "x", ax=right)
    alone = draw(plot, fitted(curvature=0.6), "x")
    assert right.get_ylim()[0] <= alone.dataLim.y0
    assert right.get_ylim()[1] >= alone.dataLim.y1


def test_a_rootogram_of_many_rows_shows_only_the_ends_of_its_bars():
    ax = draw(rl.plots.rootogram, rl.fit("y ~ 1", {"y": [0] * 4000 + [1] * 1000}))
    assert ax.patches[0].get_height() == pytest.approx(
        (5000 * np.exp(-0.2)) ** 0.5 - 4000**0.5, 0.1
    )
    assert ax.get_ylim()[1] < 20


def test_a_rootogram_gives_an_outlier_the_last_bar_and_names_it():
    data = rl.simulate(200, intercept=2).data
    data.loc[17, "y"] = 300
    ax = draw(rl.plots.rootogram, rl.fit("y ~ x", data))
    assert ax.get_xticklabels()[-1].get_text() == "300+"
    assert ax.patches[-1].get_height() == pytest.approx(1)
    assert sum(bar.get_height() ** 2 for bar in ax.patches) == pytest.approx(200)


def test_a_legend_lists_only_what_can_be_seen():
    def legend(plot, *arguments):
        return " ".join(draw(plot, *arguments).get_legend_handles_labels()[1])

    assert "Floor" in legend(rl.plots.residuals, fitted())
    assert not re.search("Floor|Bands", legend(rl.plots.residuals, fitted(intercept=6)))
    assert "range" not in legend(rl.plots.averages, fitted("y ~ factor(cluster)"), "cluster")


@pytest.fixture(scope="module", params=["inflated", "hurdle", "truncated", "beta", "simulations"])
def further_model(request):
    data = rl.simulate(90, clusters=9, cluster_sd=0.5, overdispersion=0.3, excess_zeros=0.2).data
    plain = rl.fit("y ~ x", data)
    return {
        "inflated": lambda: plain.refit(formula="y ~ x + (1 | cluster)", zero_inflation="~ z"),
        "hurdle": lambda: plain.refit(family="nbinom1", hurdle="~ 1"),
        "truncated": lambda: plain.refit(data=data.query("y > 0"), truncated=True),
        "beta": lambda: rl.fit("cbind(y, 40 - y) ~ x", data, "beta_binomial"),
        "simulations": lambda: rl.from_simulations(data.y, plain.simulate(120), data=data),
    }[request.param]()


def test_every_plot_describes_the_further_families(further_model):
    for target in ["conditional", "marginal"][: 1 + further_model.is_mixed]:
        for plot in PLOTS.values():
            ax = draw(plot, further_model, target=target)
            assert np.isfinite(ax.dataLim.get_points()).all()
            assert len(words(ax)) > 40 and "nan" not in words(ax)
        assert rl.plots.lineup(further_model, target=target, panels=2).answer in (1, 2)


def test_a_truncated_models_floor_and_first_bar_are_at_one():
    model = rl.fit("y ~ x", rl.simulate(200).data.query("y > 0"), truncated=True)
    assert "Floor (count of 1)" in draw(rl.plots.residuals, model).get_legend_handles_labels()[1]
    ax = draw(rl.plots.rootogram, model)
    assert ax.get_xticklabels()[0].get_text() == "1"
    assert ax.patches[0].get_height() ** 2 == pytest.approx(np.sum(model.y == 1))


def test_an_effect_is_statsmodels_prediction_with_the_other_columns_held():
    data = rl.simulate(101, exposure_spread=0.5).data
    ax = draw(rl.plots.effect, rl.fit("y ~ x + z + offset(log(exposure))", data), "x", at={"z": 1})
    x, mean = ax.lines[-1].get_data()
    theirs = smf.poisson("y ~ x + z", data, exposure=data.exposure).fit(disp=0)
    new, exposure = pd.DataFrame({"x": x, "z": 1}), np.full(len(x), data.exposure.median())
    expected = theirs.get_prediction(new, exposure=exposure)
    np.testing.assert_allclose(mean, expected.predicted, rtol=1e-5)
    points, band = ax.collections
    heights = band.get_paths()[0].vertices[:, 1]
    np.testing.assert_allclose(heights.min(), expected.conf_int().min(), rtol=1e-4)
    assert points.get_offsets()[:, 1].max() == pytest.approx(
        max(data.y / data.exposure) * exposure[0]
    )


def test_an_effect_of_numbered_categories_and_of_a_mixed_model():
    cbpp = rl.data.load("cbpp")
    model = rl.fit("cbind(incidence, size - incidence) ~ factor(period)", cbpp, "binomial")
    totals = cbpp.groupby("period")[["incidence", "size"]].sum()
    shares = draw(rl.plots.effect, model, "period").lines[-1].get_ydata()
    np.testing.assert_allclose(shares, totals["incidence"] / totals["size"], rtol=1e-6)
    mixed = fitted("y ~ x + (1 | cluster)", cluster_sd=1)
    assert "marginal mean" in words(draw(rl.plots.effect, mixed, "x"))
    for column, options, cause in [
        ("z", {}, "no column"),
        ("x", {"target": "conditional"}, "which"),
    ]:
        with pytest.raises(rl.InputError, match=cause):
            draw(rl.plots.effect, mixed, column, **options)
