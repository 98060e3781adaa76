import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import residlab as rl
from residlab.derive.steps import Derivation, Step
from residlab.typeset import markdown_html

seeded = settings(derandomize=True, deadline=None, max_examples=20)
means = st.floats(0.01, 50)
probabilities = st.floats(0.001, 0.999)


def at(expression, **values):
    return float(expression.subs({s: values[s.name] for s in expression.free_symbols}))


@pytest.fixture(scope="module")
def derived():
    return {name: getattr(rl.derive, name)() for name in rl.derive.__all__}


def unequal_steps(derivation):
    for step in derivation.steps:
        symbols = sorted({s for form in step.forms for s in form.free_symbols}, key=str)
        values = {
            symbol: 3 if symbol.is_integer else sympy.Rational(3 + 2 * place, 17)
            for place, symbol in enumerate(symbols)
        }
        numbers = [complex(form.subs(values).doit().doit().evalf()) for form in step.forms]
        if not np.allclose(numbers, numbers[:1], rtol=1e-9, atol=1e-12):
            yield step.reason


@pytest.mark.parametrize("name", rl.derive.__all__)
def test_every_equals_sign_is_true_and_typeset(derived, name):
    derivation = derived[name]
    assert list(unequal_steps(derivation)) == []
    page = markdown_html(derivation._repr_markdown_())
    assert page.count('display="block"') == sum(bool(step.forms) for step in derivation.steps) > 0
    assert "\\" not in page and "$" not in page


def test_a_false_step_is_caught():
    x = sympy.Symbol("x")
    wrong = Derivation("", [Step("square", "", (x + 1) ** 2, x**2 + 1)], {})
    assert list(unequal_steps(wrong)) == ["square"]


def test_an_unknown_result_lists_the_known_ones(derived):
    with pytest.raises(KeyError, match="mean, variance"):
        derived["pearson_moments"]["spread"]


@seeded
@given(mean=means, count=st.integers(1, 60))
def test_poisson_results_match_the_numeric_residuals(derived, mean, count):
    for kind in ("raw", "pearson", "deviance"):
        floor = at(derived["lower_boundaries"][kind], mu=mean)
        assert floor == pytest.approx(rl.residuals(0, mean, kind=kind))
    for kind in ("raw", "pearson"):
        (gap,) = np.diff(rl.residuals([count, count + 1], mean, kind=kind))
        assert at(derived["band_spacing"][kind], mu=mean) == pytest.approx(gap)
    deviance = at(derived["poisson_deviance"]["deviance"], y=count, mu=mean)
    assert deviance == pytest.approx(rl.residuals(count, mean, kind="deviance") ** 2, abs=1e-9)
    zero = at(derived["deviance_at_zero"]["residual"], mu=mean)
    assert zero == pytest.approx(rl.residuals(0, mean, kind="deviance"))


def test_the_limit_and_the_deviance_gaps(derived):
    assert float(derived["deviance_at_zero"]["limit"]) == special.xlogy(0, 0)
    gaps = np.array(derived["band_spacing"]["deviance_gaps_at_2"], float)
    np.testing.assert_allclose(gaps, np.diff(rl.residuals(range(5), 2, kind="deviance")))


@seeded
@given(mean=means)
def test_pearson_moments_match_a_weighted_sum(derived, mean):
    counts = np.arange(300)
    weights, values = stats.poisson.pmf(counts, mean), rl.residuals(counts, mean)
    moments = derived["pearson_moments"]
    assert at(moments["mean"], mu=mean) == pytest.approx(weights @ values, abs=1e-9)
    assert at(moments["variance"], mu=mean) == pytest.approx(weights @ values**2)


@seeded
@given(p=probabilities, kind=st.sampled_from(["pearson", "deviance"]))
def test_stripes_match_the_numeric_residuals(derived, p, kind):
    stripes = [at(derived["stripes"][f"{kind}_{end}"], p=p) for end in ("failure", "success")]
    np.testing.assert_allclose(stripes, rl.residuals([0, 1], p, "binomial", kind))


def test_a_group_average_varies_as_derived(derived):
    mean = np.linspace(0.3, 8, 25)
    counts = np.random.default_rng(0).poisson(mean, (20_000, 25))
    spread = rl.residuals(counts, mean).mean(axis=1).std()
    assert at(derived["group_average"]["standard_error"], n=25) == pytest.approx(spread, rel=0.02)


@pytest.mark.parametrize(("result", "t"), [("cdf_below", 0.3), ("cdf_above", 0.9)])
def test_randomised_values_are_distributed_as_derived(derived, result, t):
    outcomes = np.random.default_rng(1).binomial(1, 0.2, 100_000)
    u = special.ndtr(rl.residuals(outcomes, 0.2, "binomial", "quantile"))
    expected = at(derived["uniform_quantiles"][result], t=t, p=0.2)
    assert np.mean(u <= t) == pytest.approx(expected, abs=0.005)
