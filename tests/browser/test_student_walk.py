"""A student fetches, answers, validates, submits and reads the feedback, all in JupyterLab."""

import subprocess

import nbformat
from playwright.sync_api import expect

from residgrade.course import scaffold
from residgrade.feedback import write_feedback
from residgrade.grading import grade
from residgrade.release import Options, release
from residlab.start import copy_course
from support.jupyterlab import quick_module

expect.set_options(timeout=60_000)


def nbgrader(course, *arguments):
    command = [*quick_module("nbgrader"), *arguments]
    done = subprocess.run(command, cwd=course.root, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr


def test_from_the_assignment_list_to_the_feedback(tmp_path, start_lab):
    course = scaffold.init(tmp_path / "course")
    # Two questions will do here. test_masters.py runs all of them, blank and solved.
    path = course.source("counts") / "counts.ipynb"
    master = nbformat.read(path, 4)
    kept = ("title", "setup", "four-pearson", "zero-raw")
    master.cells = [cell for cell in master.cells if cell.id.endswith(kept)]
    nbformat.write(master, path)
    release(course, "counts", Options(prove=False))
    nbgrader(course, "release_assignment", "counts")
    home = tmp_path / "home"
    home.mkdir()
    (home / "nbgrader_config.py").write_text(f"c.Exchange.root = {str(course.root / 'exchange')!r}")
    copy_course(home)
    lab = start_lab(home)
    page = lab.page

    def open_assignment_list():
        page.get_by_role("menuitem", name="Nbgrader").click()
        page.get_by_role("menuitem", name="Assignment List").click()

    lab.visit("lab?reset")
    open_assignment_list()
    page.get_by_role("button", name="Fetch", exact=True).click()
    expect(page.get_by_role("button", name="Submit")).to_be_visible()
    assert list(home.rglob("counts.ipynb")) == [home / "counts" / "counts.ipynb"]

    lab.open_beside("counts/counts.ipynb")
    lab.run_all()
    expect(page.locator(".jp-OutputArea-output[data-mime-type*=stderr]")).to_have_count(0)

    def answer(name, code):
        """By keyboard: replace the cell's text, then run it and the check below."""
        page.locator(".jp-CodeCell .cm-content", has_text=name).first.focus()
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.insert_text(code)
        page.keyboard.press("Shift+Enter")
        page.keyboard.press("Shift+Enter")

    answer("zero_raw", "zero_raw = -0.4")
    answer("four_pearson", "four_pearson = -1.108")
    diagnosis = page.locator(".jp-OutputArea-output", has_text="You gave -1.108")
    expect(diagnosis).to_contain_text("deviance residual")

    # After a restart, a check that is run before its answer says so calmly, and twice is no worse.
    page.evaluate("() => window.jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    check = page.locator(".jp-CodeCell", has_text='rl.check("four_pearson"')
    for count in (1, 2):
        check.locator(".cm-content").click()
        lab.command("notebook:run-cell")
        expect(check.locator(".jp-InputPrompt")).to_have_text(f"[{count}]:")
        expect(check.locator(".jp-OutputArea")).to_contain_text("No answer")
    lab.run_all()
    expect(diagnosis).to_be_visible()
    lab.command("docmanager:save")
    page.locator(".jp-NotebookPanel-toolbar").get_by_text("Validate").click()
    expect(page.locator(".jp-Dialog")).to_contain_text("You gave -1.108")
    page.locator(".jp-Dialog").get_by_role("button", name="OK").click()

    open_assignment_list()
    page.get_by_role("button", name="Submit").click()
    expect(page.get_by_role("button", name="Fetch Feedback")).to_be_visible()

    nbgrader(course, "collect", "counts")
    grade(course, "counts")
    write_feedback(course, "counts")
    nbgrader(course, "release_feedback", "counts")

    page.get_by_role("button", name="Fetch Feedback").click()
    page.get_by_text("view feedback").click()
    page.locator(".jp-DirListing-item", has_text="counts.html").dblclick()
    feedback = page.frame_locator(".jp-HTMLViewer iframe")
    expect(feedback.locator(".total")).to_contain_text("1 / ")
    expect(feedback.locator("tr", has_text="You gave -1.108")).to_contain_text("deviance residual")
