import numpy as np
import pytest
from numpy.testing import assert_allclose

import residlab as rl
from residlab.stats.fitter import problem
from support.reference import simulated_data

pytestmark = pytest.mark.filterwarnings("error", "ignore::residlab.stats.FitWarning")


@pytest.fixture(scope="module")
def mixed():
    return rl.fit("y ~ x + (x | g)", simulated_data())


def test_a_mixed_model_must_be_told_its_target(mixed):
    for method in (mixed.mean, mixed.variance, mixed.residuals, mixed.fitted, mixed.replicates):
        with pytest.raises(rl.InputError, match="name the target"):
            method()
    with pytest.raises(rl.InputError, match="Did you mean 'marginal'"):
        mixed.mean("margin")


def test_a_glm_has_one_set_of_means():
    model = rl.fit("y ~ x", simulated_data())
    assert_allclose(model.mean("marginal"), model.mean())


@pytest.mark.parametrize("target", ["conditional", "marginal"])
@pytest.mark.parametrize(
    ("response", "family"),
    [("y", "poisson"), ("w", "negative_binomial"), ("cbind(k, 6 - k)", "binomial")],
)
def test_simulations_have_the_stated_distribution(response, family, target):
    model = rl.fit(f"{response} ~ x + (1 | g)", simulated_data(), family)
    draws, fitted = model.simulate(3000, conditional=target == "conditional"), model.fitted(target)
    assert np.mean(draws.mean(axis=0) / fitted.mean) == pytest.approx(1, abs=0.02)
    assert np.mean(draws.var(axis=0) / fitted.variance) == pytest.approx(1, abs=0.06)
    assert np.mean(draws == 1) == pytest.approx(fitted.pmf(1).mean(), abs=0.005)


@pytest.mark.parametrize(
    ("formula", "family", "link"),
    [
        ("w ~ x + f", "negative_binomial", None),
        ("w ~ x + (1 | g)", "negative_binomial", None),
        ("y ~ x + (x | g) + (1 | h)", "poisson", None),
        ("k ~ x + (1 | f)", "poisson", None),  # singular, yet some of its refits are not
        ("b ~ x + (1 | g)", "binomial", "probit"),
    ],
)
def test_batched_refits_agree_with_fresh_fits(formula, family, link):
    data = simulated_data()
    model = rl.fit(formula, data, family, link)
    for target in ("conditional", "marginal"):
        chunk = next(model.replicates(8, target))
        for y, found in zip(chunk.y, chunk.residuals("pearson"), strict=True):
            fresh = rl.fit(formula, data.assign(**{formula[0]: y}), family, link)
            assert_allclose(found, fresh.residuals("pearson", target), atol=0.02)


def test_replicates_come_in_bounded_chunks(mixed, monkeypatch):
    monkeypatch.setattr(problem, "CHUNK_ENTRIES", 3000)
    assert [len(chunk.y) for chunk in mixed.replicates(25, "marginal")] == [10, 10, 5]


def test_each_replicate_keeps_its_own_theta():
    model = rl.fit("w ~ x + (1 | g)", simulated_data(), "negative_binomial")
    for target in ("conditional", "marginal"):
        chunk = next(model.replicates(3, target)).rows(slice(20))
        assert len(np.unique(chunk.family.theta)) == 3
        upper = chunk.quantile(0.9)
        assert np.all((chunk.cdf(upper - 1) < 0.9) & (chunk.cdf(upper) >= 0.9))
        assert_allclose(chunk.quantile_limits()[1], chunk.cdf(chunk.y), atol=1e-9)


def test_the_summary_keeps_user_text_as_text():
    data = simulated_data().rename(columns={"g": "<b>g"}).replace({"f": {"c": "z<script>"}})
    page = rl.fit("y ~ f + (1 | `<b>g`)", data)._repr_html_()
    assert "<script>" not in page and "<b>" not in page
    assert "z&lt;script&gt;" in page


@pytest.mark.parametrize("labels", [[10, 2, 33], ["b", "a", "c"]])
def test_a_clusters_effect_is_found_by_the_label_in_the_data(labels):
    data = {"y": np.repeat([30, 1, 8], 5), "g": np.repeat(labels, 5)}
    modes = rl.fit("y ~ (1 | g)", data).random_effects["g"].modes["(Intercept)"]
    assert modes[labels[0]] > modes[labels[2]] > modes[labels[1]]
