import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nbconvert.filters import markdown2html

from residgrade.feedback import is_current, write_feedback
from residgrade.grading import grade
from residgrade.grading.inert import inert_markdown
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
    hand_in(course, "held", {"hw.ipynb": b"{", "submission_secret.txt": b"s"})
    grade(course, "hw")
    give_mark(course, "right", 1.5, "Mention $\\sqrt{\\mu}$ too. It is not <enough>.")
    assert write_feedback(course, "hw") == {
        "written": 4,
        "unmarked": 3,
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


def test_a_new_mark_outdates_a_page(course):
    assert is_current(course, "hw", results(course)["markup"])
    give_mark(course, "markup", 0)
    assert not is_current(course, "hw", results(course)["markup"])
