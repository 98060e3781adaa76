"""Writing each student's feedback pages, in nbgrader's feedback folder."""

import os
from collections.abc import Collection
from typing import TYPE_CHECKING

from residgrade.common.files import write_folder
from residgrade.common.notebooks import read_notebook
from residgrade.course import Course
from residgrade.course.assignment.spec import load_spec
from residgrade.course.submissions import read_receipts
from residgrade.gradebook.ledger import iter_results
from residgrade.gradebook.migrations import earlier_fingerprint
from residgrade.gradebook.mirror import update_mirror
from residgrade.gradebook.results import Status, StudentResult
from residlab.terminal import Progress

if TYPE_CHECKING:
    from residgrade.feedback.page import Pages


def write_feedback(
    course: Course,
    assignment: str,
    students: Collection[str] | None = None,
    progress: Progress | None = None,
) -> dict[str, int]:
    """Gives how many students are in each state.

    Held work gets a page that says so, and counts as withheld. Work that only waits to be graded
    again keeps its old page, but a page that is not current is never returned.
    """
    from residgrade.feedback.page import Pages  # slow, and `is_current` needs none of it

    counts = {"written": 0, "unmarked": 0, "withheld": 0, "ungraded": 0}
    with course.lock():
        spec = load_spec(course, assignment)
        pages = Pages(spec)
        everyone = iter_results(course, spec)
        chosen = (one for one in everyone if students is None or one.student in students)
        results = [result for result in chosen if result.status is not Status.MISSING]
        for done, result in enumerate(results, 1):
            is_lost = result.graded and not spec.has_graded_notebooks(result.folder)
            if result.status is Status.UNGRADED or is_lost:
                counts["ungraded"] += 1
            else:
                write_folder(course.feedback(result.student, assignment), _files(pages, result))
                counts["withheld" if result.status is Status.HELD else "written"] += 1
                counts["unmarked"] += bool(result.unmarked)
            if progress:
                progress(done, len(results))
        update_mirror(course, assignment)
    return counts


def _files(pages: "Pages", result: StudentResult) -> dict[str, bytes]:
    course, assignment = pages.spec.course, pages.spec.assignment
    graded = course.autograded(result.folder, assignment)
    # nbgrader's exchange needs the receipts to return a page to its student.
    is_own = result.folder == result.student
    files = read_receipts(course.submitted(result.student, assignment)) if is_own else {}
    for original in pages.spec.notebooks:
        if result.graded:
            page = pages.render(original, read_notebook(graded / f"{original.name}.ipynb"), result)
        else:
            page = pages.render_notice(original, result)
        files[f"{original.name}.html"] = page.encode(errors="replace")
    return files


def is_current(course: Course, assignment: str, result: StudentResult) -> bool:
    """Whether the student's pages show this result, and the work that it is for."""
    # The overview asks this of a whole class, and pathlib would take twice as long.
    folder = course.feedback(result.student, assignment)
    graded = course.autograded(result.folder, assignment)
    fingerprint = result.fingerprint.encode()

    def shows_result(page: os.DirEntry[str]) -> bool:
        with open(page, "rb", buffering=0) as file:  # noqa: PTH123
            head = file.read(1000)
        if fingerprint not in head and earlier_fingerprint(result).encode() not in head:
            return False
        notebook = f"{graded}/{page.name.removesuffix('.html')}.ipynb"
        return not result.graded or os.stat(notebook).st_mtime <= page.stat().st_mtime  # noqa: PTH116

    try:
        pages = [entry for entry in os.scandir(folder) if entry.name.endswith(".html")]
        return bool(pages) and all(map(shows_result, pages))
    except FileNotFoundError:
        return False
