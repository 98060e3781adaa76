import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

from residlab import InputError
from residlab.questions import Mistake, Number, Numbers, calculations
from residlab.questions.open import find

# Computed independently of residlab, at 30 digits.
PROBLEMS = {
    "claims_pearson": [-1.4142135623730951, -0.7071067811865476, 0.0, 1.4142135623730951],
    "claims_deviance": [-2.0, -0.7833936678835931, 0.0, 1.2430516660539748],
    "groups_pearson": [-0.5, -0.3535533905932738, 0.8660254037844386],
    "zero_raw": -0.4,
    "zero_pearson": -0.6324555320336759,
    "zero_deviance": -0.8944271909999159,
    "small_pearson": -0.5,
    "small_deviance": -0.7071067811865476,
    "four_pearson": -1.0,
    "four_deviance": -1.1078859497981814,
    "two_groups_pearson": [-0.23570226039551587, 0.47140452079103173],
    "corrected_deviance": -1.7320508075688772,
    "stripes_pearson": [-0.22941573387056177, 4.358898943540674],
    "stripes_expected": 5,
    "levels_pearson": [0.6666666666666666, 0.75, 2.618614682831909, 3.0618621784789726],
    "curve_pearson": [0.0, 0.5773502691896257, 1.5, 1.7888543819998317],
    "binary_pearson": [-0.5, 2.0],
}


def mark(name, answer):
    return find(name).key.mark(answer)


@pytest.mark.parametrize("name", PROBLEMS)
def test_every_problem_is_right_exactly_or_at_three_decimals_and_wrong_just_beyond(name):
    value = PROBLEMS[name]
    assert find(name).key.values == pytest.approx(np.ravel(value), abs=1e-12)
    assert mark(name, value).score == 1
    assert mark(name, np.round(value, 3)).score == 1
    assert mark(name, np.add(value, 0.001)).score == 0


@pytest.mark.parametrize(
    "answer",
    [
        -0.5,
        np.float32(-0.5),
        np.array(-0.5),
        [-0.5],
        pd.Series([-0.5], index=["a"]),
        Fraction(-1, 2),
        Decimal("-0.5"),
        sp.Rational(-1, 2),
        -sp.sqrt(sp.Float(0.25)),
    ],
)
def test_a_number_may_have_any_type(answer):
    assert mark("small_pearson", answer).score == 1


@pytest.mark.parametrize(
    "wrap",
    [tuple, np.array, pd.Series, pd.DataFrame, sp.Matrix, lambda v: dict(enumerate(v)).values()],
)
def test_a_list_may_have_any_type(wrap):
    assert mark("binary_pearson", wrap([-0.5, 2])).score == 1


def test_a_list_may_hold_sympy_numbers():
    root = sp.sqrt(2)
    assert mark("claims_pearson", [-root, -1 / root, 0, root]).score == 1


def test_a_list_earns_partial_credit_and_names_the_wrong_entry():
    judgement = mark("claims_pearson", [-1.414, 9, 0, 1.414])
    assert judgement.score == 0.75
    assert "Entry 2 is" in judgement.message


@pytest.mark.parametrize(
    ("name", "answer", "mistake"),
    [
        ("zero_pearson", 0.632, "sign flipped or dropped"),
        ("zero_pearson", -0.4, "raw for Pearson"),
        ("zero_pearson", -0.894, "deviance for Pearson"),
        ("zero_pearson", -1, "divided by the variance"),
        ("zero_pearson", -0.63, "rounded too early"),
        ("zero_raw", -0.632, "Pearson for raw"),
        ("zero_deviance", math.nan, "undefined at y = 0"),
        ("zero_deviance", sp.nan, "undefined at y = 0"),
        ("zero_deviance", 0, "0 at y = 0"),
        ("zero_deviance", -0.8, "deviance without the root"),
        ("four_pearson", -1.414, "divided by √y"),
        ("four_deviance", -0.783, "deviance without the 2"),
        ("four_deviance", -1.672, "log base 10"),
        ("four_deviance", -1.665, "deviance without the −(y − μ)"),
        ("claims_pearson", [1.414, 0.707, 0, -1.414], "sign flipped"),
        ("claims_pearson", [1.414, 0.707, 0, 1.414], "sign dropped"),
        ("claims_pearson", [1.414, 0, -0.707, -1.414], "wrong order"),
        ("claims_deviance", [math.nan, -0.783, 0, 1.243], "undefined at y = 0"),
        ("claims_deviance", [-2, -0.783, 0, 1.545], "deviance without the root"),
        ("groups_pearson", [-2, -1.414, 3.464], "sum for mean"),
        ("binary_pearson", [-0.447, 1.789], "Poisson variance for a binary outcome"),
        ("levels_pearson", [6.667, 7.5, 26.186, 30.619], "trials left out"),
        ("stripes_expected", 95, "counted the other outcome"),
    ],
)
def test_a_known_mistake_is_named(name, answer, mistake):
    judgement = mark(name, answer)
    assert judgement.mistake == mistake
    assert judgement.score < 1


@pytest.mark.parametrize(
    ("key", "right", "wrong", "mistake"),
    [
        (calculations.with_exposure(5, 0.5, 8), 0.5, 6.364, "rate used as the mean"),
        (calculations.band_spacing(4), 0.5, 0.25, "divided by the variance"),
        (calculations.floors(4.5), [-4.5, -2.121, -3], [-4.5, -2.121, 0], "0 at y = 0"),
        (calculations.expected_zeros([1, 3], 10), 4.177, 2.707, "one average mean for all"),
        (calculations.standard_scores(0.3, 25), 1.5, 7.5, "standard error 1/n"),
        (
            calculations.quantile_limits(1, 2),
            [0.135, 0.406],
            [0.406, 0.406],
            "F(y) for both limits",
        ),
        (calculations.quantile_residual(0.5, 0.9, 0.25), 0.253, 0.6, "left on the uniform scale"),
        (calculations.dispersion([0, 4, 8], [2, 2, 4], 1), 4, 2.667, "dispersion over n"),
        (calculations.marginal_mean(1, 2), 20.086, 2.718, "σ²/2 left out"),
    ],
)
def test_the_later_calculations(key, right, wrong, mistake):
    assert key.mark(right).score == 1
    assert key.mark(wrong).mistake == mistake


def test_two_mistakes_that_give_one_number_are_both_offered_and_neither_asserted():
    judgement = mark("zero_deviance", -0.632)
    assert judgement.mistake == "Pearson for deviance or deviance without the 2"
    assert "may be" in judgement.message
    assert "That is" not in judgement.message


def test_at_mean_one_the_raw_residual_is_right_and_the_numbers_are_not_fit_to_set():
    key = calculations.poisson("pearson", 3, 1)
    assert key.mark(2).score == 1
    assert not key.is_distinct()
    assert calculations.poisson("pearson", 7, 3).is_distinct()


def test_an_unknown_error_gets_the_hint_and_no_name():
    judgement = mark("four_pearson", 7)
    assert judgement.mistake is None
    assert "(y − μ)/√μ" in judgement.message


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (None, "No answer"),
        (..., "No answer"),
        (["-0.5", "2"], "quotation marks"),
        ([True, False], "True or False"),
        ([-0.5], "list of 2 numbers, but it holds 1"),
        ({-0.5, 2}, "type set"),
        ((x for x in (-0.5, 2)), "generator"),
        ([sp.Symbol("p"), 2], "symbol"),
        ([(-1) ** 0.5, 2], "complex"),
        (np.eye(2), "table"),
        (np.broadcast_to(0.0, 10**12), "limit"),
        (range(10**12), "limit"),
    ],
)
def test_an_answer_of_the_wrong_form_gets_its_reason(answer, reason):
    judgement = mark("binary_pearson", answer)
    assert (judgement.score, judgement.answer) == (0, None)
    assert reason in judgement.message


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=8))
def test_any_right_answer_survives_rounding_to_three_decimals(values):
    assert Numbers(values).mark([round(value, 3) for value in values]).score == 1


@pytest.mark.parametrize(
    "make",
    [
        lambda: Number(math.nan),
        lambda: Number([1, 2]),
        lambda: Numbers([]),
        lambda: Number(1, tolerance=-1),
        lambda: Numbers([1, 2], mistakes={Mistake("short", ""): [1]}),
    ],
)
def test_a_key_that_could_not_work_is_refused(make):
    with pytest.raises(InputError):
        make()


def test_a_close_answer_with_all_its_digits_is_not_blamed_on_rounding():
    judgement = Number(1.23456, hint="Use the formula.").mark(1.23789)
    assert (judgement.score, judgement.mistake) == (0, None)
    assert "close" in judgement.message
    assert "Use the formula." in judgement.message


def test_feedback_shows_as_many_decimals_as_the_key_asks_for():
    assert Number(3e-6, relative=0.01).mark(4.2e-6).answer == "4.2e-06"
    assert Number(0.12345, tolerance=1e-5).mark(0.12349).answer == "0.12349"
    assert Number(0.5).mark(0.12349).answer == "0.123"


def test_an_unknown_kind_of_residual_is_named():
    with pytest.raises(InputError, match="pearson"):
        calculations.poisson("Pearson", 1, 2)
