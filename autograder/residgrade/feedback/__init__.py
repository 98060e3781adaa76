"""Writing each student's feedback pages, in nbgrader's feedback folder."""

import shutil
from collections.abc import Collection

from residgrade.assignment.blueprint import load_blueprint
from residgrade.course import Course
from residgrade.feedback.page import Pages, stamp
from residgrade.files import write_folder
from residgrade.gradebook.ledger import iter_results, load_schedule
from residgrade.gradebook.mirror import update_mirror
from residgrade.gradebook.results import Status, StudentResult
from residgrade.notebooks import read_notebook
from residgrade.submission.intake import RECEIPTS
from residlab.terminal import Progress


def write_feedback(
    course: Course,
    assignment: str,
    students: Collection[str] | None = None,
    progress: Progress | None = None,
) -> dict[str, int]:
    """Gives how many students are in each state.

    Held work loses its page. Work that only waits to be graded again keeps it, but a page that is
    not current is never returned.
    """
    counts = {"written": 0, "unmarked": 0, "withheld": 0, "ungraded": 0}
    with course.lock():
        blueprint = load_blueprint(course, assignment)
        pages = Pages(blueprint, load_schedule(course, assignment), course.grading.lessons_url)
        submitters = set(course.submitters(assignment))
        for result in iter_results(course, blueprint):
            if students is not None and result.student not in students:
                continue
            graded = course.autograded(result.folder, assignment)
            folder = course.feedback(result.student, assignment)
            if result.graded and graded.exists():
                # nbgrader's exchange needs the receipts to return a page to its student.
                files = {
                    name: (graded / name).read_bytes()
                    for name in RECEIPTS
                    if result.folder == result.student and (graded / name).exists()
                }
                for sheet in blueprint.sheets:
                    notebook = read_notebook(graded / f"{sheet.name}.ipynb")
                    files[f"{sheet.name}.html"] = pages.render(sheet, notebook, result).encode(
                        errors="replace"
                    )
                write_folder(folder, files)
                counts["written"] += 1
                counts["unmarked"] += bool(result.unmarked)
            elif result.status is Status.UNGRADED:
                counts["ungraded"] += 1
            elif result.folder in submitters:
                shutil.rmtree(folder, ignore_errors=True)
                counts["withheld"] += 1
            if progress:
                progress(counts["written"] + counts["withheld"], len(students or submitters))
        update_mirror(course, assignment)
    return counts


def is_current(course: Course, assignment: str, result: StudentResult) -> bool:
    """Whether the student's pages show this result, and the work that it is for."""
    pages = list(course.feedback(result.student, assignment).glob("*.html"))
    for page in pages:
        notebook = course.autograded(result.folder, assignment) / f"{page.stem}.ipynb"
        with page.open("rb") as file:
            stamped = stamp(result).encode() in file.read(1000)
        if not (stamped and notebook.exists() and notebook.stat().st_mtime <= page.stat().st_mtime):
            return False
    return bool(pages)
