import json
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import residlab as rl
from residlab.questions import KeyFailure, load_keys
from residlab.questions.cases import NotebookState, cases_cell

IMPORTS = "from residlab.questions import *\n"
STEPS = """
variance = Question("Variance", Number(4, mistakes={Mistake("n for n - 1", ""): 9}), lesson="01-bands#Predict")

@question("Standard deviation")
def sd(variance):
    return Number(math.sqrt(variance))

@question("Ten of them")
def ten(sd):
    return Number(10 * sd)

import math
"""
PERSONAL = """
@pool(["low", "high"], size=40)
def readings(rng, truth):
    value = round(rng.uniform(0, 100), 1)
    return {"value": value} if (value > 50) == (truth == "high") else None

@question("The reading")
def level(readings):
    return Choice(readings.truth, options=["low", "high"])
"""


@pytest.fixture
def keys(tmp_path):
    def load(source, assignment="hw"):
        (tmp_path / "keys").mkdir(exist_ok=True)
        (tmp_path / "keys" / f"{assignment}.py").write_text(IMPORTS + source, encoding="utf-8")
        return load_keys(tmp_path, assignment, tmp_path / "handed out")

    return load


def judge(keys, **numbers):
    answers = {name: {"kind": "number", "value": [value]} for name, value in numbers.items()}
    return keys.judge(answers, secret=None, student_id="ada")


def test_an_assignment_without_keys_has_none(tmp_path):
    empty = load_keys(tmp_path, "hw")
    assert (empty.names, empty.personal, empty.release_files(b"s")) == ((), False, {})
    assert judge(empty, anything=1) == {}


def test_a_course_can_change_and_extend_an_open_assignment(keys, tmp_path):
    packaged = load_keys(tmp_path, "counts")
    source = 'zero_raw = Question("Loose", Number(-0.4, tolerance=0.2))\nextra = zero_raw'
    changed = keys(source, "counts")
    assert changed.names == (*packaged.names, "extra")
    assert judge(packaged, zero_raw=-0.3)["zero_raw"].score == 0
    assert judge(changed, zero_raw=-0.3)["zero_raw"].score == 1
    assert packaged.fingerprint != changed.fingerprint == keys(source, "counts").fingerprint


def test_an_absent_answer_scores_nothing_and_says_so(keys):
    judgement = judge(keys(STEPS), variance=4)["sd"]
    assert judgement.score == 0
    assert "No answer arrived" in judgement.message


def test_only_a_lost_mark_links_to_the_lesson(keys):
    lessons = [judge(keys(STEPS), variance=given)["variance"].lesson for given in (4, 5)]
    assert lessons == [None, "01-bands#Predict"]


def test_a_slip_costs_marks_once_and_the_feedback_says_so(keys):
    marks = judge(keys(STEPS), variance=9, sd=3, ten=30)
    assert [mark.score for mark in marks.values()] == [0, 1, 1]
    assert "Follow-through: marked from your own variance" in marks["sd"].message


def test_a_step_from_a_rounded_right_answer_is_right_without_remark(keys):
    marks = judge(keys(STEPS), sd=2.0004, ten=20.004)
    assert (marks["ten"].score, marks["ten"].message) == (1, "Right.")


@pytest.mark.parametrize(
    ("variance", "sd", "score"), [(9, 2, 1), (9, 5, 0), (0, 0, 0), (-9, 3, 0), ("nan", "nan", 0)]
)
def test_follow_through_neither_costs_marks_nor_gives_them_away(keys, variance, sd, score):
    assert judge(keys(STEPS), variance=variance, sd=sd)["sd"].score == score


@pytest.mark.parametrize(
    ("variance", "score"), [(9, 1), (4.3, 1), (40, 1), (0.04, 1), (1, 0), (100, 0), (5, 0)]
)
def test_marks_follow_only_from_a_known_slip_a_near_miss_or_a_slipped_point(keys, variance, score):
    sd = variance**0.5
    marks = judge(keys(STEPS), variance=variance, sd=sd, ten=10 * sd)
    assert marks["sd"].score == marks["ten"].score == score
    assert ("no marks follow from it" in marks["sd"].message) == (score == 0)


def test_a_mistakes_credit_and_a_relative_tolerance(keys):
    source = "x = Question('T', Number(2e6, relative=0.01, mistakes={Mistake('half', '', credit=0.25): 1e6}))"
    scores = [judge(keys(source), x=x)["x"].score for x in (2.019e6, 2.021e6, 1.009e6, 1.011e6)]
    assert scores == [1, 0, 0.25, 0]


OPTIONS = (
    PERSONAL
    + """
@question("What to do", ask="You read {readings.value:.0f}. Now?")
def action(level):
    return Choice(level, options={"low": "Turn it up.", "high": "Turn it down.", "x": "Leave."})

claims = Question("Claims", statements(
    [f"Sound {n}." for n in range(4)], {f"Unsound {n}.": Mistake("m", "No.") for n in range(6)}, shown=3
))
"""
)


def test_each_student_is_judged_on_the_options_that_they_were_shown(keys, session):
    grader, right_letters, sets = keys(OPTIONS), Counter(), set()
    exec(cases_cell("hw", "0" * 16, grader.cases(b"s")))
    for student in map(str, range(90)):
        value = rl.homework("hw", student).readings.value
        action, claims = (NotebookState.wordings[name] for name in ("action", "claims"))
        assert action.startswith(f"You read {value:.0f}. Now?")
        assert action == grader.version(b"s", student).questions["action"].wording
        level, turn = ("high", "down") if value > 50 else ("low", "up")
        picks = {
            "level": [level],
            "action": re.findall(rf"(\w)\.\*\* Turn it {turn}", action),
            "claims": re.findall(r"(\w)\.\*\* Sound", claims)
            or re.findall(r"(\w)\.\*\* None", claims),
        }
        answers = {name: {"kind": "choice", "value": pick} for name, pick in picks.items()}
        marks = grader.judge(answers, secret=b"s", student_id=student)
        assert [mark.score for mark in marks.values()] == [1, 1, 1]
        right_letters.update(picks["action"])
        sets.add(claims)
    assert min(right_letters[letter] for letter in "abc") > 18
    assert len(sets) > 70


def test_the_release_does_not_say_which_statements_are_sound(keys):
    swapped = OPTIONS.replace(
        '[f"Sound {n}." for n in range(4)]', '[f"Unsound {n}." for n in range(6)]'
    )
    swapped = swapped.replace(
        'f"Unsound {n}.": Mistake("m", "No.") for n in range(6)',
        'f"Sound {n}.": Mistake("m", "No.") for n in range(4)',
    )
    assert keys(swapped).cases(b"s") == keys(OPTIONS).cases(b"s")


def test_a_balanced_pool_has_each_truth_equally_often_in_a_secret_order(keys):
    balanced = keys(PERSONAL.replace("size=40", "size=40, balanced=True"))
    highs = [
        [value > 50 for value in values(balanced.cases(secret))] for secret in (b"a", b"b", b"c")
    ]
    assert list(map(sum, highs)) == [20, 20, 20]
    assert highs[0] != highs[1]


def test_a_students_numbers_cannot_make_a_sound_key_hold_the_work(keys):
    source = 'n = Question("n", Number(1))\nm = Question("m", lambda n: Number([5, 6][int(n)]))'
    assert judge(keys(source), n=10, m=0)["m"].score == 0


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("x = (", r"hw\.py, line 2: SyntaxError"),
        ("\n\nx = Question('T', Choice('z'))", r"hw\.py, line 4: z is not among"),
        ("x = Nmber(1)", r"hw\.py, line 2: NameError"),
        ("x = Question(Number(1), 'T')", "line 2: A question takes a title"),
        ("x = Question('T', Number(1, mistakes={'sign': 2}))", "line 2: .*Mistake"),
        ("x = Number(1)", "x needs a title"),
        ("x = Question('T', lambda later: Number(1))", "line 2: x asks for later"),
        ("@pool\ndef x(rng, truth): pass", "brackets"),
        ("@question\ndef x(): pass", "line 2: .*with its title"),
    ],
)
def test_an_error_in_a_key_file_is_located(keys, source, words):
    with pytest.raises(rl.InputError, match=words):
        keys(source)


def test_a_key_that_raises_holds_the_work(keys):
    with pytest.raises(KeyFailure, match=r"key of x .*line 2.*ZeroDivisionError"):
        judge(keys("x = Question('T', lambda: Number(1 / 0))"), x=1)


def test_answers_to_other_probe_inputs_hold_the_work_but_garbage_scores_nothing(keys):
    source = "f = Question('T', Function(abs, inputs=[({},)]))"
    answer = keys(source.format(-1)).questions["f"].key.form.reduce(abs)
    changed = keys(source.format(-2))
    with pytest.raises(KeyFailure, match="different things"):
        changed.judge({"f": answer}, secret=None, student_id="ada")
    garbage = {"kind": ["function"], "value": 1}
    assert changed.judge({"f": garbage}, secret=None, student_id="ada")["f"].score == 0


def hand_out(root, cases):
    cells = [{"source": cases_cell("hw", "0" * 16, cases)}]
    (root / "handed out").mkdir(exist_ok=True)
    (root / "handed out" / "hw.ipynb").write_text(
        json.dumps({"metadata": {"residgrade": {"format": 2}}, "cells": cells})
    )


def values(files):
    return [case["value"] for case in json.loads(files)["pools"]["readings"]]


def test_the_release_depends_on_the_secret_alone_and_holds_no_truth(keys):
    files = keys(PERSONAL).cases(b"one")
    assert files == keys(PERSONAL).cases(b"one")
    assert values(files) != values(keys(PERSONAL).cases(b"two"))
    assert not re.search(b"low|high|truth|one", files)
    assert 10 < sum(value > 50 for value in values(files)) < 30


def test_each_student_is_judged_on_the_case_that_their_id_picks(keys, session):
    exec(cases_cell("hw", "0" * 16, keys(PERSONAL).cases(b"s")))
    grader, scores = keys(PERSONAL), Counter()
    for student in map(str, range(30)):
        level = "high" if rl.homework("hw", f"S{student} ").readings.value > 50 else "low"
        answers = {"level": {"kind": "choice", "value": [level]}}
        for who in (f"s{student}", "someone else"):
            scores[who == "someone else"] += grader.judge(answers, secret=b"s", student_id=who)[
                "level"
            ].score
    assert scores[False] == 30 > scores[True]


def test_released_cases_outlive_a_change_in_numpys_streams(keys, tmp_path, monkeypatch):
    files = keys(PERSONAL).cases(b"s")
    monkeypatch.setattr(
        np.random, "default_rng", lambda seed: np.random.Generator(np.random.SFC64(seed))
    )
    assert keys(PERSONAL).cases(b"s") != files

    hand_out(tmp_path, files)
    assert keys(PERSONAL.replace("The reading", "Retitled")).cases(b"s") == files
    assert values(keys(PERSONAL).cases(b"another secret")) != values(files)
    assert values(keys(PERSONAL.replace("100", "99")).cases(b"s")) != values(files)
    hand_out(tmp_path, files.replace(b'"value":', b'"value":-', 1))
    assert min(values(keys(PERSONAL).cases(b"s"))) >= 0


def test_personal_work_is_never_judged_without_the_secret(keys):
    with pytest.raises(KeyFailure, match="secret"):
        judge(keys(PERSONAL))


def test_a_pool_that_never_draws_a_fair_case_says_so(keys):
    with pytest.raises(KeyFailure, match="No fair case"):
        keys("@pool()\ndef never(rng, truth):\n    return None").cases(b"s")


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("pd.DataFrame({'x': [1]})", "returns a dictionary"),
        ("{'data': pd.DataFrame({'x': [1, None]})}", "missing or infinite"),
        (
            "{'data': pd.DataFrame({'x': pd.to_datetime(['2027-01-04'])})}",
            "cannot hold a Timestamp",
        ),
    ],
)
def test_a_case_that_cannot_travel_is_named(keys, given, words):
    with pytest.raises(KeyFailure, match=words):
        keys(f"import pandas as pd\n@pool()\ndef odd(rng, truth):\n    return {given}").cases(b"s")


def test_the_guides_examples_work(keys):
    guide = (Path(__file__).parents[3] / "docs" / "authoring.md").read_text(encoding="utf-8")
    loaded = keys("\n".join(re.findall(r"```python\n(# keys/quiz.*?)```", guide, re.DOTALL)))
    answers = {"floor": {"kind": "number", "value": [-9]}}
    assert loaded.judge(answers, secret=b"s", student_id="ada")["floor"].mistake == "raw floor"
    assert loaded.cases(b"s")
