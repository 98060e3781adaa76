import contextlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import residlab as rl
from support.reference import simulated_data

pytestmark = pytest.mark.filterwarnings("error", "ignore::residlab.stats.FitWarning")
DATA = simulated_data()


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("y ~ x * f", "y ~ f + x + f:x"),
        ("y ~ f - 1", "y ~ -1 + f"),
        ("y ~ I(x^2)", "y ~ I(x**2)"),
        ("y ~ I(-x^2 + x)", "y ~ I(x - x * x)"),
        ("y ~ log(z)", "y ~ np.log(`z`)"),
        ("y ~ factor(h)", "y ~ C(h)"),
        ("y ~ f", "y ~ relevel(f, ref = 'c')"),
        ("y ~ bs(x, df = 3)", "y ~ poly(x, 3)"),
        ("y ~ splines::ns(x, 1)", "y ~ x"),
        ("y ~ sin(2 * pi * x / 4)", "y ~ sin(1.5707963268 * x)"),
        ("y ~ ifelse(x > 0, x, 0)", "y ~ pmax(x, 0)"),
        ("y ~ round(z + 1e-6)", "y ~ floor(z + 0.500001)"),
        ("y ~ as.integer(z)", "y ~ floor(z)"),
        ("y ~ (1 | h/f)", "y ~ (1 | h) + (1 | h:f)"),
        ("y ~ (x || g)", "y ~ (1 | g) + (0 + x | g)"),
        ("y ~ . - g - h - k - b - w - year - dose.mg", "y ~ x + z + f"),
    ],
)
def test_two_spellings_of_one_model(first, second):
    assert rl.fit(first, DATA).loglik == pytest.approx(rl.fit(second, DATA).loglik)


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("y ~ yaer", "Did you mean 'year'"),
        ("y ~ X", "Did you mean 'x'"),
        ("y ~ x + (1 | G)", "Did you mean 'g'"),
        ("y ~ lgo(z)", "Did you mean 'log'"),
        ("y ~ open('x')", "no formula function 'open'"),
        ("y ~ cut(x, 3)", "add a column"),
        ("y ~ x[0]", "cannot be read"),
        ("y ~ plot size", "backticks"),
        ("y ~ x +", "lacks a name"),
        ("y ~ (x", "brackets"),
        ("y + x", "needs a response"),
        ("y ~ x + 1 | g", r"\(1 \| group\)"),
        ("y ~ x^2", r"I\(x\^2\)"),
        ("y ~ 2 * x", "not a model term"),
        ("y ~ x - offset(z)", "Add offset"),
        ("y ~ x + (1 | g) - (1 | h)", "with +"),
        ("y ~ x:offset(z)", "interaction"),
        ("y ~ log(k)", "log.k. is infinite or undefined"),
        ("y ~ log(f)", "f must be numeric"),
        ("y ~ poly(b, 3)", "whole number from 1 to 1"),
        ("y ~ x + offset(k * 100)", r"offset\(log\(t\)\)"),
        ("y ~ (1 | g) + (x | g)", "twice"),
        ("y ~ (1 | I(g > 99))", "one level"),
        ("y ~ x + y", "both sides"),
        ("x ~ z", "negative"),
        ("z ~ x", "fractional"),
        ("I(0 * y) ~ x", "0 in every row"),
        ("cbind(k, 6 - k) ~ x", "family='binomial'"),
        ("y ~ x" + " " * 5000, "longer than"),
        ("y ~ " + "(" * 40 + "x" + ")" * 40, "nests deeper"),
        ("y ~ x" + "+x" * 400, "operators"),
        ("y ~ " + "*".join(f"I(x+{i})" for i in range(40)), "300 terms"),
        ("y ~ factor(x):factor(z)", "limits are"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_formula_is_named(formula, cause):
    with pytest.raises(rl.InputError, match=cause):
        rl.fit(formula, DATA)


def test_a_column_may_be_named_pi():
    assert rl.fit("y ~ I(2 * pi)", DATA.assign(pi=DATA.x)).aic == pytest.approx(
        rl.fit("y ~ x", DATA).aic
    )


@pytest.mark.parametrize(
    ("change", "whole"),
    [
        (". ~ . + z", "y ~ x * f + offset(log(z)) + (1 | h) + z"),
        ("~ . - x:f - (1 | h)", "y ~ x + f + offset(log(z))"),
        (". ~ . - offset(log(z)) - x:f - f", "y ~ x + (1 | h)"),
        (". ~ z", "y ~ z"),
        ("k ~ x", "k ~ x"),
    ],
)
def test_a_formula_is_updated_as_in_r(change, whole):
    model = rl.fit("y ~ x * f + offset(log(z)) + (1 | h)", DATA)
    assert model.refit(change).aic == pytest.approx(rl.fit(whole, DATA).aic)


def test_the_longest_allowed_formula_fits():
    assert len(rl.fit("y ~ I(x" + " + x" * 299 + ")", DATA).coefficients) == 2


def test_a_binomial_response_is_checked():
    with pytest.raises(rl.InputError, match="cbind"):
        rl.fit("k ~ x", DATA, "binomial")
    with pytest.raises(rl.InputError, match=r"failures .* negative"):
        rl.fit("cbind(k, 2 - k) ~ x", DATA, "binomial")
    with pytest.raises(rl.InputError, match="no poisson link"):
        rl.fit("k ~ x", DATA, link="logit")


def test_column_types_give_the_same_fit():
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(DATA.k, "D")
    other = DATA.assign(k=days, x=DATA.x.astype(object), b=np.where(DATA.b, "yes", "no"))
    other = other.astype({"h": "Int64", "f": "string"}).set_index(np.zeros(300, int))
    expected, found = (rl.fit("b ~ k + x + h + f", d, "binomial") for d in (DATA, other))
    assert_allclose(found.coefficients, expected.coefficients)


def test_a_stray_word_among_numbers_is_not_taken_for_a_factor():
    data = DATA.assign(x=DATA.x.astype(str).mask(DATA.index == 4, "n.d."))
    with pytest.raises(rl.InputError, match=r"mostly numbers.*'n.d.'"):
        rl.fit("y ~ x", data)


def test_unused_levels_are_dropped_and_the_order_kept():
    data = DATA.assign(f=pd.Categorical(DATA.f, ["none", "c", "B", "a"]))
    assert list(rl.fit("y ~ f", data).coefficients.index) == ["(Intercept)", "fB", "fa"]


_expressions = st.recursive(
    st.sampled_from(["x", "z", "f", "g", "b", "0", "1", "2", "'a'", "TRUE", ".", "1e999"]),
    lambda inner: st.one_of(
        st.builds("({}{}{})".format, inner, st.sampled_from([*"+-*/:^|&<=~", "==", "||"]), inner),
        st.builds(
            "{}({})".format,
            st.sampled_from(
                ["I", "log", "factor", "offset", "scale", "-", "!", "as.numeric", "mean"]
            ),
            inner,
        ),
        st.builds(
            "{}({}, {})".format,
            st.sampled_from(["poly", "cbind", "ns", "bs", "relevel", "log", "pmin", "scale"]),
            inner,
            inner,
        ),
    ),
    max_leaves=5,
)


@settings(max_examples=400)
@given(_expressions, st.booleans())
def test_any_formula_fits_or_is_refused_in_words(expression, as_response):
    with contextlib.suppress(rl.InputError):
        model = rl.fit(f"{expression} ~ 1" if as_response else f"y ~ {expression}", DATA[:60])
        assert np.isfinite(model.loglik)
