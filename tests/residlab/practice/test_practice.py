import math
import re

import numpy as np
import pytest
from latex2mathml.converter import convert

import residlab as rl
from residlab.explore import display
from residlab.practice import TOPICS, practice


def deviance(y, mean):
    return math.copysign(math.sqrt(2 * (y * math.log(y / mean) - y + mean)), y - mean)


def cdf(y, mean):
    return sum(math.exp(-mean) * mean**k / math.factorial(k) for k in range(int(y) + 1))


def mean_above_zero(mean):
    return np.average(range(1, 40), weights=np.diff([cdf(y, mean) for y in range(40)]))


def averages(*numbers):
    groups = np.reshape(numbers, (2, -1))
    return [(np.mean(counts) - mean) / math.sqrt(mean) for _, mean, *counts in groups]


def normal_quantile(probability):
    grid = np.linspace(-4, 4, 8001)
    return np.interp(probability, [(1 + math.erf(z / 2**0.5)) / 2 for z in grid], grid)


# Each topic's answer, from the numbers in its statement in the order in which they are printed.
BY_HAND = {
    "raw": lambda a, b, mean: [a - mean, b - mean],
    "pearson": lambda a, b, mean: [(y - mean) / mean**0.5 for y in (a, b)],
    "deviance": lambda a, b, mean: [deviance(y, mean) for y in (a, b)],
    "spacing": lambda mean: [mean**-0.5],
    "zeros": lambda mean: [-mean, -(mean**0.5), -((2 * mean) ** 0.5)],
    "expected-zeros": lambda n, a, m, b: [n * math.exp(-a) + m * math.exp(-b)],
    "exposure": lambda rate, years, y: [(y - rate * years) / (rate * years) ** 0.5],
    "bernoulli": lambda p: [-((p / (1 - p)) ** 0.5), ((1 - p) / p) ** 0.5],
    "upper-stripe": lambda n, p: [n * p],
    "binomial": lambda m, p, y: [(y - m * p) / (m * p * (1 - p)) ** 0.5],
    "averages": averages,
    "standard-errors": lambda n, average: [average * n**0.5],
    "quantile-limits": lambda y, mean: [cdf(y - 1, mean), cdf(y, mean)],
    "quantile-residual": lambda _, low, high, percent: [
        normal_quantile(low + percent / 100 * (high - low))
    ],
    "dispersion": lambda *n: [sum((y - m) ** 2 / m for m, y in zip(n[:5], n[5:], strict=True)) / 3],
    "moments": lambda mean, theta, pi, rate: [
        mean + mean**2 / theta,
        (1 - pi) * rate,
        (1 - pi) * (rate + rate**2) - ((1 - pi) * rate) ** 2,
    ],
    "marginal-mean": lambda eta, sd: [math.exp(eta + sd**2 / 2)],
    "inflated-zeros": lambda pi, rate: [zero := pi + (1 - pi) * cdf(0, rate), pi / zero],
    "truncated-mean": lambda rate: [mean_above_zero(rate)],
    "hurdle-mean": lambda _, zero, rate: [(1 - zero) * mean_above_zero(rate)],
    "aic": lambda count, zero, loglik, theta=0: [2 * (count + zero + theta - loglik)],
    "rate-ratio": lambda beta, error, _: [math.exp(beta + z * error) for z in (0, -1.96, 1.96)],
}


@pytest.mark.parametrize("topic", TOPICS)
def test_the_statement_the_key_and_the_worked_solution_agree(topic):
    session, statements = practice(topic, seed=0), set()
    for _ in range(25):
        problem = session.problem
        numbers = re.findall(r"-?\d+\.?\d*", problem.statement)
        theta = [1] * ("negative binomial model" in problem.statement)
        answer = BY_HAND[topic](*map(float, numbers), *theta)
        assert len(answer) == len(problem.boxes)
        assert session.answer(*(f"{value:.3f}" for value in answer)).score == 1
        worked = list(map(float, re.findall(r"(?:=|approx) (-?[\d.]+)\$", " ".join(problem.steps))))
        assert all(min(abs(value - step) for step in worked) < 6e-4 for value in answer)
        for mistake, gives in problem.key.known_mistakes.items():
            assert session.answer(*gives.round(3)).mistake == mistake.name
        statements.add(problem.statement)
        session.next()
    assert session.solved == 25
    assert len(statements) > 15
    text = " ".join([problem.statement, *problem.hints, *problem.steps])
    assert text.count("$") % 2 == 0
    assert all("\\" not in convert(formula) for formula in text.split("$")[1::2])


@pytest.fixture
def spacing():
    """The problem at a mean of 4, whose answer is 0.5."""
    session = practice("Spacing ")
    key = rl.questions.calculations.band_spacing(4)
    session.problem = type(session.problem)("", ["Spacing"], key, ["one", "two"], ["step"])
    return session


HALVES = """+0.5; 0,5; .5 ; 1/sqrt(4); 4^−0.5; ln(exp(0.5)); 1/np.sqrt(4); 1/√4; √0,25; √(1/4); 2√0.0625
; math.log(np.e)/2; e^-ln(2); 2[1 - 0.75]; 2²/8; norm.ppf(0.69146); scipy.stats.norm.cdf(0); Φ⁻¹(0.69146)
; poisson.cdf(0, np.log(2)); poisson.pmf(2,2) * e^2/4; poisson.cdf(-1, 2) + 5e-1; xlogy(0, 0) + abs(-.5)"""


@pytest.mark.parametrize("entry", [0.5, *HALVES.split(";")])
def test_an_entry_may_be_a_sum(spacing, entry):
    assert spacing.answer(entry).score == 1


@pytest.mark.parametrize(
    "entry",
    [
        "",
        "half",
        "1 +",
        "exit()",
        "np.load(1)",
        "sqrt(1, 2).x",
        "rl.residuals(1)",
        "(" * 500,
        "-" * 200 + "1",
        "\0",
    ],
)
def test_anything_else_is_not_checked_and_not_run(spacing, entry):
    assert spacing.answer(entry).answer is None


def test_a_huge_power_is_just_wrong(spacing):
    assert spacing.answer("9**9**9**9").answer == "inf"


def test_a_problem_counts_once_and_not_after_its_solution(spacing):
    spacing.answer(0.5)
    spacing.answer(0.5)
    spacing.next()
    spacing.solution()
    assert spacing.answer(*spacing.problem.key.values).score == 1
    assert spacing.solved == 1


def test_the_widgets_check_hint_solve_and_move_on(spacing):
    view = spacing.view
    view.entries.children[0].value = "0.25"
    assert "divides by the variance" in view.diagnosis.value
    view.buttons["Hint"].click()
    assert "one" in view.hints.value and "two" not in view.hints.value
    view.buttons["Hint"].click()
    assert "two" in view.hints.value and view.buttons["Hint"].disabled
    view.entries.children[0].value = "<b>"
    assert "&lt;b&gt;" in view.diagnosis.value
    view.buttons["Worked solution"].click()
    assert "step" in view.solution.value
    view.buttons["New numbers"].click()
    assert "Problem 2" in view.statement.value
    assert view.hints.value == view.solution.value == view.entries.children[0].value == ""


@pytest.mark.parametrize(
    ("variable", "formats"), [("NONE", 3), ("RESIDLAB_STATIC", 1), ("RESIDLAB_GRADING", 0)]
)
def test_widgets_are_built_only_for_a_live_reader(variable, formats, monkeypatch):
    shown = {}
    monkeypatch.setattr(display, "publish", shown.update)
    monkeypatch.setenv(variable, "1")
    session = practice()
    session._ipython_display_()
    assert len(shown) == formats
    assert ("view" in vars(session)) == (variable == "NONE")


def test_help_names_every_topic():
    assert [topic for topic in TOPICS if topic not in practice.__doc__] == []


@pytest.mark.parametrize("topic", ["spacing", "marginal-mean", "dispersion", "upper-stripe"])
def test_a_wrong_sign_is_not_blamed_on_a_residual_that_was_not_asked_for(topic):
    session = practice(topic, seed=0)
    message = session.answer(*-session.problem.key.values).message
    assert "sign" in message and "residual" not in message


def test_an_unknown_topic_lists_the_real_ones():
    with pytest.raises(rl.InputError, match="pearson, deviance"):
        practice("pearsons")
