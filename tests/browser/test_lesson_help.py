"""Lesson help opens with a click in JupyterLab's sandboxed viewer, and from a file on a phone."""

import pytest
from playwright.sync_api import expect

from residgrade.common.notebooks import read_notebook
from residgrade.course.assignment.spec import load_spec
from residgrade.feedback.insights import analyse, render
from residgrade.feedback.page import Pages
from residgrade.gradebook.results import QuestionResult, Status, StudentResult

TAUGHT = "How far apart are the bands?"


@pytest.fixture(scope="module")
def folder(new_course):
    course = new_course()
    spec = load_spec(course, "hw")
    missed = QuestionResult(
        "hw", "test_total", 5, 0, message="That is the gap between raw residuals. " * 3,
        title="Question 2", mistake="raw spacing", lesson="01-bands#Band spacing",
    )  # fmt: skip
    result = StudentResult("ada", Status.GRADED, 12, questions=(missed,))
    notebook = read_notebook(course.release("hw") / "hw.ipynb")
    pages = {
        "feedback.html": Pages(spec).render(spec.notebooks[0], notebook, result),
        "insights.html": render(analyse("hw", [result]), course.grading.lessons_url),
    }
    for name, page in pages.items():
        (course.root / name).write_text(page, encoding="utf-8")
    return course.root


def open_the_help(frame):
    expect(frame.get_by_text(TAUGHT).first).to_be_hidden()
    frame.get_by_text("Read “Band spacing”").first.click()
    expect(frame.get_by_text(TAUGHT).first).to_be_visible()


def test_in_jupyterlabs_viewer(folder, start_lab, page):
    lab = start_lab(folder)
    for name in ("insights.html", "feedback.html"):
        lab.visit(f"lab/tree/{name}?reset")
        frame = page.frame_locator(".jp-HTMLViewer iframe")
        frame.locator("h1").first.wait_for()
        open_the_help(frame)
    expect(frame.locator(".verdict")).not_to_be_in_viewport()
    frame.get_by_role("link", name="Question 2").click()
    expect(frame.locator(".verdict")).to_be_in_viewport()


@pytest.mark.parametrize("name", ["feedback.html", "insights.html"])
def test_from_a_saved_file_on_a_phone(folder, page, name):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((folder / name).as_uri())
    open_the_help(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    if name == "feedback.html":
        assert page.locator("td.why").bounding_box()["width"] > 330
