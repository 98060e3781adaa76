"""A student does personal homework, from fetching to feedback, without a mouse."""

import getpass
import re

import pytest
from nbgrader.apps.api import NbGraderAPI
from playwright.sync_api import expect

from residgrade.course import scaffold
from residgrade.course.assignment.spec import load_spec
from residgrade.feedback import write_feedback
from residgrade.grading import grade
from residgrade.release import Options, release
from residlab.locations import ROOT
from support.notebooks import results

expect.set_options(timeout=60_000)
NAME = "hw1-bands"


def reach(page, target, key="Tab"):
    """Press the key until the target has the focus."""
    expect(target).to_be_attached()
    for _ in range(200):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press(key)
    raise AssertionError(f"{key} never reaches {target}")


def activate(page, target):
    reach(page, target)
    page.keyboard.press("Enter")


def from_the_palette(page, command):
    page.keyboard.press("ControlOrMeta+Shift+C")
    expect(page.locator(".lm-CommandPalette-input")).to_be_focused()
    page.keyboard.type(command)
    expect(page.locator(".lm-CommandPalette-item.lm-mod-active")).to_contain_text(command)
    page.keyboard.press("Enter")


@pytest.mark.filterwarnings("ignore:.*authentictor")  # a misspelling inside nbgrader
def test_personal_homework_by_keyboard_alone(tmp_path, start_lab):
    course, student = scaffold.init(tmp_path / "course", ROOT), getpass.getuser()
    keys = course.root / "keys" / f"{NAME}.py"  # a class of one needs few cases
    few = re.sub(r"size=\d+|balanced=True", "size=3", keys.read_text(encoding="utf-8"))
    keys.write_text(few, encoding="utf-8")
    release(course, NAME, Options(prove=False))
    # The other walk gives nbgrader's commands. These are what Formgrader's buttons call.
    exchange = NbGraderAPI(course.directory, config=course.config)
    assert exchange.release_assignment(NAME)["success"]
    (home := tmp_path / "home").mkdir()
    (home / "nbgrader_config.py").write_text(f"c.Exchange.root = {str(course.root / 'exchange')!r}")
    lab = start_lab(home)
    page = lab.page

    lab.visit("lab?reset")
    expect(page.locator(".jp-Launcher")).to_be_visible()
    from_the_palette(page, "Assignment List")
    activate(page, page.get_by_role("button", name="Fetch", exact=True))
    expect(page.get_by_role("button", name="Submit")).to_be_visible()
    activate(page, page.get_by_role("button", name=NAME))
    activate(page, page.get_by_role("link", name=NAME))
    lab.wait_for(f"{NAME}/{NAME}.ipynb")

    def answer(name, code):
        reach(page, page.locator(".jp-CodeCell", has_text=name).first, "ArrowDown")
        page.keyboard.press("Enter")
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.insert_text(code)
        page.keyboard.press("Escape")

    spec = load_spec(course, NAME)
    first, key = next(iter(spec.keys.keys_for(spec.secret, student).items()))
    answer("student_id", f"student_id = {student!r}")
    answer(f"Set {first}", key.solution(first))
    from_the_palette(page, "Run All Cells")
    expect(page.locator(".jp-OutputArea", has_text="These belong to")).to_contain_text(student)
    expect(page.locator(".jp-OutputArea", has_text="has the right form")).to_have_count(1)
    expect(page.locator(".jp-InputPrompt", has_text="*")).to_have_count(0)
    with page.expect_response(lambda response: response.request.method == "PUT" and ".ipynb" in response.url):  # fmt: skip
        page.keyboard.press("ControlOrMeta+s")

    from_the_palette(page, "Assignment List")
    activate(page, page.get_by_role("button", name="Submit"))
    expect(page.get_by_role("button", name="Fetch Feedback")).to_be_visible()

    assert exchange.collect(NAME)["success"]
    grade(course, NAME)
    write_feedback(course, NAME)
    assert exchange.release_feedback(NAME)["success"]
    marked = results(course, NAME)[student].questions[0]
    assert marked.score == marked.points

    activate(page, page.get_by_role("button", name="Fetch Feedback"))
    expect(page.get_by_text("view feedback")).to_be_visible()
    # nbgrader's link takes no focus, so the way to the page is through its folder.
    (saved,) = home.glob(f"{NAME}/feedback/*/{NAME}.html")
    from_the_palette(page, "Open from Path")
    expect(page.locator(".jp-Dialog input")).to_be_focused()
    page.keyboard.type(saved.relative_to(home).as_posix())
    page.keyboard.press("Enter")
    feedback = page.frame_locator(".jp-HTMLViewer iframe")
    expect(feedback.locator(".total")).to_contain_text(f"{marked.points:g} / ")
