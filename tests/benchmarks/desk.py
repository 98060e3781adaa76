"""Times the desk in Chromium: marking against Formgrader, and every page with a large class.

    python tests/benchmarks/desk.py [--students 3000] [--keep DIR]

Grading is not what is measured, so only 30 simulated notebooks of `counts` are run. Every other
student has a copy of one, with a written answer of their own.
"""

import argparse
import json
import random
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import sqlalchemy as sql

sys.path.insert(0, str(Path(__file__).parents[1]))
from benchmarks.term import DISTINCT, copy_rows
from residgrade.common.notebooks import nbgrader_metadata, read_notebook
from residgrade.course import Course, scaffold
from residgrade.demo.essays import essay
from residgrade.demo.simulated import ESSAY, SimulatedClass
from residgrade.feedback import write_feedback
from residgrade.gradebook.tables import GRADES, STUDENTS
from support.desk import Desk
from support.jupyterlab import chromium, jupyterlab
from support.notebooks import hand_in, run

PAGES = ["", "needs", "mark", "students", "student", "likeness", "insights"]
READING_MS = 700  # between key presses; far less than anyone takes over an answer
# From the key press until the frame after the next answer is in the page.
PRESS = """() => { window.took = new Promise((resolve) => {
  addEventListener("keydown", ({ timeStamp }) => new MutationObserver((_, observer) => {
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - timeStamp)));
  }).observe(document.getElementById("shown"), { childList: true }), { once: true, capture: true });
}); }"""


def build(root, size):
    course = scaffold.init(root)
    run(root, "residgrade", "release", "counts", "--no-proof")
    students, chance = [f"sim{n:04}" for n in range(size)], random.Random(0)
    simulated = SimulatedClass(course, "counts")
    for student in students[:DISTINCT]:
        notebook = simulated.notebook(chance.betavariate(5, 2), effort=1)
        hand_in(course, student, {"counts.ipynb": json.dumps(notebook).encode()}, "counts")
    run(root, "residgrade", "grade", "counts")
    with course.gradebook() as gradebook:
        session = gradebook.db
        session.execute(sql.insert(STUDENTS), [{"id": one} for one in students[DISTINCT:]])
        for at, model in enumerate(students[:DISTINCT]):
            twins = students[at + DISTINCT :: DISTINCT]
            for twin in twins:
                text = essay(chance.betavariate(5, 2), chance)
                for folder in (course.submitted, course.autograded):
                    shutil.copytree(folder(model, "counts"), folder(twin, "counts"))
                    rewrite(folder(twin, "counts") / "counts.ipynb", text)
            copy_rows(course, session, model, twins)
        session.commit()


def rewrite(path, text):
    notebook = read_notebook(path)
    for cell in notebook["cells"]:
        if nbgrader_metadata(cell).get("grade_id") == ESSAY:
            cell["source"] = text
    path.chmod(0o644)
    path.write_text(json.dumps(notebook))


def time_pages(page, desk, stage):
    for name in PAGES:
        seconds = []
        for _ in range(3):
            started = time.perf_counter()
            assert page.goto(f"{desk.url}/{name}?assignment=counts&student=sim0007").ok
            if name == "mark":
                page.wait_for_selector("#answer, #finished:visible")
            page.wait_for_selector("main:not(:has([data-card]))" if name != "insights" else "body")
            seconds.append(time.perf_counter() - started)
            page.wait_for_timeout(3000 if name == "mark" else 0)  # its answers are being read
        print(
            f"{stage:<10}{name or 'overview':<10} first {seconds[0]:.2f} s, then {min(seconds[1:]):.2f} s"
        )


def time_desk(page, desk, presses=30):
    page.goto(f"{desk.url}/mark?assignment=counts")
    page.wait_for_selector("#answer")
    times = []
    for _ in range(presses):
        page.wait_for_timeout(READING_MS)
        page.keyboard.press("1")
        page.evaluate(PRESS)
        page.keyboard.press("Enter")
        times.append(page.evaluate("window.took"))
    return times


def time_formgrader(page, course, presses=8):
    """Its own keys need MathJax from the web, so this leaves the box and follows "Next"."""
    with course.gradebook() as gradebook:
        first = gradebook.find_submission_notebook("counts", "counts", "sim0001").id
    with jupyterlab(page, course.root) as lab:
        page.route(lambda url: not url.startswith(lab.url), lambda route: route.abort())
        lab.visit("api/status")
        page.goto(f"{lab.url}formgrader/submissions/{first}/")
        times = []
        for _ in range(presses):
            page.locator(f"input#{ESSAY}").fill("1")
            started = time.perf_counter()
            with page.expect_response(lambda response: response.request.method == "PUT"):
                page.locator(f"input#{ESSAY}").blur()
            page.goto(page.url.split("?")[0].rstrip("/") + "/next")
            page.wait_for_selector("input#check_zero_raw[placeholder]", timeout=20_000)
            times.append(1000 * (time.perf_counter() - started))
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--students", type=int, default=3000)
    parser.add_argument("--keep", type=Path, help="a folder to build the course in, or to reuse")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        root = (options.keep or Path(scratch, "course")).resolve()
        if not root.exists():
            build(root, options.students)
        course, page = Course.open(root), browser.new_page()
        essays = sql.update(GRADES).where(GRADES.c.auto_score.is_(None))

        def mark_all(mark):
            with course.gradebook() as gradebook:
                gradebook.db.execute(essays.values(manual_score=mark, needs_manual_grade=not mark))
                gradebook.db.commit()

        mark_all(None)
        with Desk(root) as desk:
            desk.sign_in(page, "student?student=sim0001")
            time_pages(page, desk, "unmarked")
            ours = time_desk(page, desk)
            page.goto("about:blank")
            mark_all(1)
            write_feedback(course, "counts")
            time_pages(page, desk, "returned")
        mark_all(None)
        theirs = statistics.median(time_formgrader(page, course))
        median = statistics.median(ours)
        print(
            f"Next answer: desk {median:.0f} ms (slowest {max(ours):.0f}), Formgrader {theirs:.0f} ms"
        )
        print(f"{theirs / median:.0f} times as fast")


if __name__ == "__main__":
    main()
