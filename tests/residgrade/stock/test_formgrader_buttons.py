"""Formgrader's buttons, pressed in one long-lived application, as in a running JupyterLab."""

import shutil
import sys

import pytest
from nbgrader.apps.api import NbGraderAPI
from nbgrader.server_extensions.formgrader.formgrader import FormgradeExtension
from nbgrader.utils import notebook_hash

from residgrade.grading import grade
from support.notebooks import Work, check, configure, give_mark, hand_in, master_cells, write_master

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="nbgrader has no exchange there")
SETTINGS = [
    "c.Exchange.root = 'exchange'",
    "c.Deadlines.timezone = 'UTC'",
    "c.Deadlines.due = {'hw': '2026-10-01 12:00'}",
    "from residgrade.stock import use_residgrade",
    "use_residgrade(c)",
]


@pytest.fixture(scope="module")
def original(new_course):
    course = new_course(*SETTINGS)
    (course.root / "exchange").mkdir()
    Work(course).solved().hand_in("ada", "hw (1).ipynb", "2026-10-01 13:00:00 UTC")
    hand_in(course, "ada", {"submission_secret.txt": b"ada's"})
    Work(course).solved().hand_in("a-imported")
    grade(course, "hw")
    give_mark(course, "ada", 1)
    return course.root


@pytest.fixture
def course(original, tmp_path, monkeypatch):
    root = shutil.copytree(original, tmp_path / "stats [2027]")
    monkeypatch.chdir(root)
    return configure(root, *SETTINGS, "c.Deadlines.penalty_per_day = 0.5")


@pytest.fixture
def api(course):
    """Called for each request, it does what Formgrader's handlers do."""
    formgrader = FormgradeExtension()
    formgrader.initialize([])

    def for_request():
        formgrader.load_config_file()
        return NbGraderAPI(formgrader.coursedir, formgrader.authenticator, parent=formgrader)

    return for_request


def returned(course, notebook="hw"):
    name = notebook_hash(secret="ada's", notebook_id=notebook)
    page = course.root / "exchange/test/feedback" / f"{name}.html"
    return page.read_text() if page.exists() else ""


def test_the_lists_find_a_course_whose_path_looks_like_a_pattern(api):
    (assignment,) = api().get_assignments()
    assert (assignment["name"], assignment["num_submissions"]) == ("hw", 2)


def test_an_option_that_is_removed_stops_counting(course, api):
    page = course.feedback("ada", "hw") / "hw.html"
    assert api().generate_feedback("hw")["success"]
    assert "5.5 / 12" in page.read_text()
    configure(course.root, *SETTINGS)
    assert api().generate_feedback("hw")["success"]
    assert "11 / 12" in page.read_text()


def test_a_new_weight_asks_for_a_regrade_and_loses_no_page(course, api):
    assert api().generate_feedback("hw")["success"]
    cells = master_cells()
    cells[6] = check("test_total", cells[6].source, 8)
    write_master(course.root, cells)
    assert "Autograde hw again" in api().generate_assignment("hw")["log"]
    assert not api().get_submission("hw", "ada")["autograded"]
    outcome = api().generate_feedback("hw")
    assert not outcome["success"] and "Regrade first" in outcome["log"]
    assert (course.feedback("ada", "hw") / "hw.html").exists()
    assert not api().release_feedback("hw")["success"]
    assert returned(course) == ""
    assert api().autograde("hw", "ada")["success"]
    assert api().get_submission("hw", "ada")["score"] == 14  # Formgrader shows no penalty


def test_only_todays_page_is_released(course, api):
    assert api().generate_feedback("hw")["success"]
    give_mark(course, "ada", 2)
    outcome = api().release_feedback("hw")
    assert outcome["success"] and "a-imported did not use the exchange" in outcome["log"]
    assert "6 / 12" in returned(course, "hw (1)")  # the name that the student fetches by

    hand_in(course, "ada", {"hw (1).ipynb": b"{"})
    api().autograde("hw", "ada")
    assert api().release_feedback("hw")["success"]
    assert "cut short" in returned(course, "hw (1)") and "/ 12" not in returned(course, "hw (1)")
