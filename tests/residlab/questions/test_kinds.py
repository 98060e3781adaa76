"""Choices, expressions, functions and plots."""

import dataclasses
import math
import re
import sys
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from matplotlib.figure import Figure

import residlab as rl
from residlab.questions import Choice, Expression, Function, Plot, check
from residlab.questions.kinds import FORMS
from residlab.questions.open import find

mu, p, y = sp.symbols("mu p y", positive=True)
MEANS = np.array([0.3, 0.5, 0.7, 0.9, 1.2, 1.4, 1.7, 2.0, 2.3, 2.6, 3.0, 3.3, 3.7, 4.0])
COUNTS = np.array([0, 1, 0, 0, 2, 1, 0, 3, 2, 1, 5, 3, 2, 6])
PEARSON = (COUNTS - MEANS) / np.sqrt(MEANS)


def mark(name, answer):
    return find(name).key.mark(answer)


@pytest.mark.parametrize("answer", ["c", "C", " (c) ", "c.", ["c"], np.str_("c")])
def test_a_choice_may_be_typed_in_any_usual_way(answer):
    assert mark("claims_reading", answer).score == 1


@pytest.mark.parametrize("answer", ["abcd", ["a", "c"], "z", "", 3, "because", list("c" * 99)])
def test_hedging_or_naming_no_option_earns_nothing(answer):
    judgement = mark("claims_reading", answer)
    assert (judgement.score, judgement.answer) == (0, None)


def test_a_wrong_option_names_its_misconception():
    assert mark("claims_reading", "a").mistake == "bands mean misfit"


@pytest.mark.parametrize(
    ("answer", "score"),
    [
        (["e", "a", "c"], 1),
        ("a, c and e", 1),
        ("ACE", 1),
        ({"a", "c"}, 2 / 3),
        ("abc", 1 / 3),
        ("abcdef", 0),
        ("bd", 0),
    ],
)
def test_choosing_all_that_apply(answer, score):
    assert mark("trend_reading", answer).score == pytest.approx(score)


def test_options_may_be_words_or_numbers():
    key = Choice("excess zeros", options=[1, 2, "excess zeros"])
    assert key.mark("Excess_Zeros").score == 1
    assert Choice(2, options=key.options).mark(np.int64(2)).score == 1
    assert key.mark("excess").answer is None


def test_options_that_differ_only_in_sign_or_punctuation_stay_apart():
    key = Choice("-1", options=["-1", "1", "<", ">"])
    assert [key.mark(pick).score for pick in (-1, 1, "<")] == [1, 0, 0]
    assert key.mark(">").answer == ">"


@pytest.mark.parametrize(
    "answer",
    [
        -sp.sqrt(2 * mu),
        -2 * mu / sp.sqrt(2 * mu),
        -sp.exp(sp.log(2 * sp.Symbol("mu")) / 2),
        -((2 * sp.Symbol("μ")) ** 0.5),
        -1.414 * sp.sqrt(sp.Symbol(r"\mu")),
        sp.sign(-sp.Symbol("mu")) * sp.sqrt(2 * sp.Abs(sp.Symbol("mu"))),
        -sp.sqrt(sp.limit(2 * (y * sp.log(y / mu) - (y - mu)), y, 0)),
    ],
)
def test_equivalent_expressions_are_right(answer):
    assert mark("deviance_floor", answer).score == 1


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (-2 * mu, "You gave -2*mu. The square root is missing"),
        (-1.4 * sp.sqrt(mu), "not right"),
        (-2, "not right"),
        (-sp.sqrt(2 * y), "may hold only mu"),
        (sp.Limit(y * sp.log(y / mu), y, 0), ".doit()"),
        (sp.Function("log")(mu, mu), "readable"),
        ("-sqrt(2*mu)", "SymPy expression"),
        (sp.Add(*(mu**k for k in range(300))), "more than 200 parts"),
    ],
)
def test_other_expressions_are_wrong_with_a_reason(answer, words):
    judgement = mark("deviance_floor", answer)
    assert judgement.score == 0
    assert words in judgement.message


def test_an_expression_is_shown_as_it_would_be_typed():
    assert mark("upper_stripe", (1 - p) / sp.sqrt(p)).answer == "(1 - p)/sqrt(p)"


def test_symbols_cannot_stand_in_for_each_other():
    key = Expression("exp(eta + sigma**2 / 2)", symbols={"eta": (0, 1), "sigma": (0, 1)})
    eta, sigma = sp.symbols("eta sigma")
    assert key.mark(sp.exp(eta) * sp.sqrt(sp.exp(sigma**2))).score == 1
    assert key.mark(sp.exp(sigma + eta**2 / 2)).score == 0


def deviance(y, mean, log=math.log):
    return math.copysign(math.sqrt(2 * (y * log(y / mean) - (y - mean))), y - mean)


def test_a_function_is_right_when_all_its_values_are():
    assert mark("deviance_residual", lambda y, mean: deviance(y or 1e-300, mean)).score == 1


@pytest.mark.parametrize("log", [math.log, np.log])
def test_failing_at_zero_costs_only_those_calls_whether_it_raises_or_warns(log, recwarn):
    judgement = mark("deviance_residual", lambda y, mean: deviance(y, mean, log))
    assert judgement.score == pytest.approx(6 / 8)
    assert judgement.mistake == "undefined at y = 0"
    assert not recwarn


def test_a_function_that_logs_leaves_stderr_empty(capsys):
    Function(abs, inputs=[(1,)]).mark(lambda x: print("debugging", file=sys.stderr))
    assert capsys.readouterr() == ("debugging\n", "")


def leave(y, mean):
    raise SystemExit


def recurse(y, mean):
    return recurse(y, mean)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (lambda y, mean: None, "return statement"),
        (lambda y: y, "TypeError"),
        (lambda y, mean: np.zeros(10**6), "did not return"),
        (leave, "SystemExit"),
        (recurse, "RecursionError"),
        (-0.5, "function is needed"),
    ],
)
def test_a_function_that_never_answers_gets_its_reason(answer, words):
    judgement = mark("deviance_residual", answer)
    assert judgement.score == 0
    assert words in judgement.message


def test_a_function_gets_a_fresh_array_for_each_list():
    def spoil(values):
        values *= 2
        return values

    key = Function(lambda values: 2 * values, inputs=[([1, 2],)])
    assert [key.mark(spoil).score for _ in range(2)] == [1, 1]


def plot(x=MEANS, y=PEARSON, floor=lambda mean: -np.sqrt(mean), ylabel="Pearson residual"):
    ax = Figure().subplots()
    ax.scatter(x, y)
    if floor:
        grid = np.linspace(0, 5, 5000)
        ax.plot(grid, floor(grid))
    ax.axhline(0)
    ax.set(xlabel="Fitted mean", ylabel=ylabel)
    return ax


def test_a_plot_may_be_given_as_any_of_its_parts():
    ax = plot()
    for answer in (ax, ax.figure, (ax.figure, ax), ax.collections[0], list(ax.lines)):
        assert mark("bands_plot", answer).score == 1


def test_points_may_be_markers_in_any_order():
    ax = plot([], [])
    ax.plot(MEANS[::-1], PEARSON[::-1].round(3), "o")
    assert mark("bands_plot", ax).score == 1


@pytest.mark.parametrize("marker", [".", "none", " "])
def test_markers_on_the_floor_are_not_stray_points(marker):
    ax = plot(floor=None)
    ax.plot(MEANS, -np.sqrt(MEANS), marker=marker)
    ax.axhline(0, marker="none")
    assert mark("bands_plot", ax).score == 1


@pytest.mark.parametrize(("vertices", "end", "score"), [(2, 4, 5 / 6), (20, 4, 1), (999, 50, 1)])
def test_a_chord_is_not_the_curved_floor(vertices, end, score):
    ax, x = plot(floor=None), np.linspace(0, end, vertices)
    ax.plot(x, -np.sqrt(x))
    assert mark("bands_plot", ax).score == pytest.approx(score)


def test_the_figures_labels_serve_for_its_one_panel():
    ax = plot()
    ax.set(xlabel="", ylabel="")
    ax.figure.supxlabel("Fitted mean")
    ax.figure.supylabel("Pearson residual")
    assert mark("bands_plot", ax).score == 1


def test_the_librarys_own_plot_is_right():
    ax = rl.plots.points(COUNTS, MEANS, ax=Figure().subplots())
    assert mark("bands_plot", ax).score == 1


@pytest.mark.parametrize(
    ("changes", "score", "words"),
    [
        ({"floor": None}, 5 / 6, "lower boundary"),
        ({"floor": lambda mean: -mean}, 5 / 6, "lower boundary"),
        ({"ylabel": "Residual"}, 5 / 6, '"Pearson"'),
        ({"y": COUNTS - MEANS}, 1 / 2, "raw residual"),
        ({"x": COUNTS}, 1 / 2, "observed counts"),
        ({"x": MEANS[1:], "y": PEARSON[1:]}, 1 / 2, "not the ones"),
        ({"x": [*MEANS, 9], "y": [*PEARSON, 9]}, 1 / 2, "not the ones"),
        ({"x": np.arange(10**5), "y": np.arange(10**5)}, 0, "over 2000 points"),
    ],
)
def test_each_part_of_a_plot_earns_its_share(changes, score, words):
    judgement = mark("bands_plot", plot(**changes))
    assert judgement.score == pytest.approx(score)
    assert words in judgement.message


def test_a_horizontal_line_counts_however_it_is_drawn():
    key = Plot(([1, 2], [3, 4]), lines={"zero": lambda x: 0})
    for draw in (lambda ax: ax.axhline(0), lambda ax: ax.hlines(0, 1, 2)):
        ax = Figure().subplots()
        ax.set(xlabel="x", ylabel="y")
        ax.scatter([1, 2], [3, 4])
        assert key.mark(ax).score < 1
        draw(ax)
        assert key.mark(ax).score == 1


def test_labels_on_empty_axes_earn_nothing():
    ax = Figure().subplots()
    ax.set(xlabel="Fitted mean", ylabel="Pearson")
    assert mark("bands_plot", ax).score == 0
    assert "2 panels" in mark("bands_plot", Figure().subplots(2)[0].figure).message


@pytest.mark.parametrize(
    "make",
    [
        lambda: Choice("e"),
        lambda: Choice("a", mistakes={rl.questions.misconceptions.MUST_BE_NORMAL: "a"}),
        lambda: Expression("sin(x)", symbols={"x": (0, 1)}),
        lambda: Expression("y", symbols={"x": (0, 1)}),
        lambda: Expression("log(x)", symbols={"x": (-1, 1)}),
        lambda: Function(abs, inputs=[1, 2]),
        lambda: Plot(([], [])),
    ],
)
def test_a_key_that_could_not_work_is_refused(make):
    with pytest.raises(rl.InputError):
        make()


def test_the_guides_new_kind_needs_no_other_edit(monkeypatch, capsys, session):
    guide = (Path(__file__).parents[3] / "docs/authoring.md").read_text(encoding="utf-8")
    source = re.search(r"```python\n# course/.*?/ranking.py\n(.*?)```", guide, re.DOTALL)[1]
    monkeypatch.setitem(FORMS, "ranking", None)  # so that it is removed afterwards
    exec(source, module := {})
    key = module["Ranking"](["mean", "variance"])
    exec(key.solution("order"), notebook := {})
    assert [key.mark(answer).score for answer in (notebook["order"], ["variance"], 3)] == [1, 0, 0]
    assert dataclasses.fields(key.form) == ()
    check("order", notebook["order"], form="ranking")
    assert "has the right form" in capsys.readouterr().out
