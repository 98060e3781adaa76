import hashlib
import html
import json
import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nbconvert.filters import markdown2html

from residgrade.common.notebooks import read_notebook
from residgrade.common.reasons import Reason
from residgrade.course.assignment.spec import load_spec
from residgrade.feedback import is_current, write_feedback
from residgrade.feedback.page import Pages
from residgrade.gradebook.results import Override, RubricItem, Status
from residgrade.grading import grade
from residgrade.grading.graded_copy import inert_markdown
from support.markup import ACTIVE_CODE, ACTIVE_TEXT, active_parts
from support.notebooks import Work, give_mark, hand_in, results

PRINTS_ITS_INPUT = "def square(x):\n    print('called with', x)\n    return 9"


@pytest.fixture(scope="module")
def course(new_course):
    course = new_course()
    Work(course).solved().hand_in("right", timestamp="2026-10-01 12:00:00 UTC")
    Work(course).solved(square="def square(x):\n    return 0").hand_in("fails_visible")
    Work(course).solved(square=PRINTS_ITS_INPUT).add("print(In[-2])", "test_square").hand_in(
        "fails_hidden"
    )
    Work(course).solved(essay=ACTIVE_TEXT).add(ACTIVE_CODE, "total").hand_in("markup")
    Work(course).solved(total="total = 1 / 0").delete("setup").hand_in("crashes")
    hand_in(course, "held", {"hw.ipynb": b"{", "submission_secret.txt": b"s"})
    grade(course, "hw")
    give_mark(course, "right", 1.5, "Mention $\\sqrt{\\mu}$ too. It is not <enough>.")
    assert write_feedback(course, "hw") == {
        "written": 5,
        "unmarked": 4,
        "withheld": 1,
        "ungraded": 0,
    }
    return course


def page(course, student):
    return (course.feedback(student, "hw") / "hw.html").read_text()


def words(markup):
    return " ".join(
        html.unescape(re.sub(r"<style.*?</style>|<[^>]+>", "", markup, flags=re.S)).split()
    )


def test_the_score_and_reasons_come_first_and_need_no_network(course):
    markup = page(course, "right")
    top, _, work = words(markup).partition("Your notebook, as it ran")
    assert "11.5 / 12" in top
    assert "Every test passed" in top
    assert "Your marker writes: Mention" in top
    assert "It is not <enough>." in top
    assert "return x * x" in work
    assert "<msqrt>" in markup
    assert "<msup>" in markup
    assert not re.search(r"https?://|<script|<link", markup)


def test_a_questions_own_picture_file_is_on_the_page(course):
    spec = load_spec(course, "hw")
    original = spec.notebooks[0]
    cells = [replace(cell, source="![](plot.png)") if cell.name == "why" else cell for cell in original.cells]  # fmt: skip
    original = replace(original, cells=tuple(cells))
    pages = Pages(replace(spec, notebooks=(original,), files={"plot.png": b"hi"}))
    notebook = read_notebook(course.autograded("right", "hw") / "hw.ipynb")
    assert "data:image/png;base64,aGk=" in pages.render(
        original, notebook, results(course)["right"]
    )


def test_a_crashed_answer_names_its_error_and_no_cell_goes_by_its_id(course):
    said = words(page(course, "crashes"))
    assert (
        "Question 2 · 5 points lost The cell with your answer stopped with ZeroDivisionError"
        in said
    )
    assert "cell 2 was missing" in said
    assert not re.search("test_total|test_square|essay|setup", said)


def rendered(course, **changes):
    spec = load_spec(course, "hw")
    result, pages = replace(results(course)["right"], **changes), Pages(spec)
    if not result.graded:
        return words(pages.render_notice(spec.notebooks[0], result))
    notebook = read_notebook(course.autograded("right", "hw") / "hw.ipynb")
    return words(pages.render(spec.notebooks[0], notebook, result))


def test_the_costliest_mistakes_lead_with_their_lessons_and_practice(course):
    square, total, essay = results(course)["right"].questions
    slip = {"mistake": "raw", "message": "That is raw.", "lesson": "01-bands#Band spacing"}
    rubric = (RubricItem("a", 1.5, "Says y < 1 <only>.", "01-bands#The lower boundary"), RubricItem("b", 0.5, "Is brief."))  # fmt: skip
    questions = (
        replace(square, score=4, **slip),
        replace(total, score=4, **slip),
        replace(essay, score=0.5, rubric=rubric, ticked=("b",)),
    )
    top, _, table = rendered(course, questions=questions).partition("Every question")
    assert re.findall(r"Question \d · [\d.]+", top) == ["Question 1 · 2", "Question 3 · 1.5"]
    first, _, second = top.partition("Says y < 1 <only>.")
    assert "How far apart are the bands?" in first
    assert "No count is below zero" not in first
    assert "No count is below zero" in second
    assert table.count('rl.practice("spacing")') == 2
    assert "+0.5 Is brief." in table


def test_what_is_for_staff_stays_off_the_page(course):
    overridden = rendered(course, status=Status.OVERRIDDEN, override=Override(7, "private"))
    excused = rendered(
        course, status=Status.EXCUSED, override=Override(None, "private"), questions=()
    )
    held = rendered(
        course, status=Status.HELD, reason=Reason.FAULTY_TEST, notes=("private",), questions=()
    )
    assert "7 / 12 Your instructor set this score" in overridden
    assert "has excused you" in excused
    assert "Not graded" in held
    assert "private" not in overridden + excused + held


def test_a_visible_failure_is_explained(course):
    assert "A test failed: AssertionError: three squared" in words(page(course, "fails_visible"))


@pytest.mark.parametrize("student", ["right", "fails_visible", "fails_hidden"])
def test_no_hidden_test_is_shown(course, student):
    assert "12345" in (course.autograded(student, "hw") / "hw.ipynb").read_text()
    assert "12345" not in words(page(course, student))


def test_a_students_markup_is_inert(course):
    assert active_parts(page(course, "markup").partition("<body>")[2]) == []
    assert not list(course.autograded("markup", "hw").glob("*.html"))
    assert (course.autograded("markup", "hw") / "page.html.txt").exists()


PIECES = ["<", ">", "script", "img src=x onerror=f()", "[a]", "(", ")", "javascript:f()", ": ", "\n", "!", "`", "$", "\\", "<b>", "attachment:p.png", "![p](attachment:p.png)", "&#106;", "http://e.test/", '"']  # fmt: skip


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
@settings(max_examples=1500)
def test_formgraders_renderer_finds_nothing_active_in_inert_markdown(text):
    assert active_parts(markdown2html(inert_markdown(text))) == []


def test_held_work_gets_a_page_that_says_why_and_what_to_do(course):
    said = words(page(course, "held"))
    assert "This is not a zero" in said
    assert "hw.ipynb is cut short" in said
    assert "hand it in again" in said
    assert (course.feedback("held", "hw") / "submission_secret.txt").read_text() == "s"
    assert is_current(course, "hw", results(course)["held"])


def test_a_page_from_0_2_0_is_still_current(course):
    result, path = results(course)["held"], course.feedback("held", "hw") / "hw.html"
    then = hashlib.sha256(json.dumps([repr(result)]).encode()).hexdigest()[:24]
    path.write_bytes(path.read_bytes().replace(result.fingerprint.encode(), then.encode()))
    assert then.encode() in path.read_bytes() and is_current(course, "hw", result)


def test_a_new_mark_outdates_a_page(course):
    assert is_current(course, "hw", results(course)["markup"])
    give_mark(course, "markup", 0)
    assert not is_current(course, "hw", results(course)["markup"])
