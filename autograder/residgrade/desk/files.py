"""Files that the desk shows or hands over. No path is ever made from what a request says."""

import io
import zipfile
from pathlib import PurePosixPath

from residgrade.common.notebooks import read_notebook
from residgrade.common.reasons import Held
from residgrade.course.submissions import read_submission
from residgrade.desk.rendering import TABS, render
from residgrade.desk.visit import File, Visit
from residgrade.feedback.insights import analyse
from residgrade.feedback.insights import render as render_insights
from residgrade.feedback.page import Pages
from residgrade.gradebook.ledger import Ledger, load_results, open_ledger
from residgrade.grading.submission.parse import Unreadable, parse_cells
from residlab.errors import InputError

# Only kinds that can run nothing in the desk's name are shown, and only if they start as such.
SIGNATURES = {b"%PDF-": "application/pdf", b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg"}
LONGEST_PREVIEW = 20_000  # bytes


def files_of(ledger: Ledger, folder: str) -> dict[str, bytes]:
    """As the grader reads them: within its limits, and never through a link."""
    try:
        return read_submission(ledger.course, folder, ledger.assignment).files
    except Held:
        return {}


def submitted(visit: Visit) -> File:
    with open_ledger(visit.course, visit.assignment) as ledger:
        student, language = visit["student"], ledger.spec.notebooks[0].language
        files = files_of(ledger, student) if student in ledger.submitters else {}
    if (content := files.get(visit["name"])) is None:
        raise InputError(f"{student} handed in no such file.")
    name = PurePosixPath(visit["name"]).name
    if visit.get("save"):
        return File(name, content)
    for signature, kind in SIGNATURES.items():
        if content.startswith(signature):
            return File(name, content, kind)
    try:
        cells, text = parse_cells(content), ""
    except Unreadable:
        cells, text = [], content[:LONGEST_PREVIEW].decode(errors="replace")
    page = render(visit, "preview", cells=cells, text=text, language=language, name=name)
    return _page(name, page)


def feedback(visit: Visit) -> File:
    """The page as the student would get it now."""
    with open_ledger(visit.course, visit.assignment) as ledger:
        result = ledger.result(ledger.resolver.resolve(visit["student"]))
    original = {one.name: one for one in ledger.spec.notebooks}.get(visit["notebook"])
    if not (result.graded and original):
        raise InputError(f"{result.student} has no such graded notebook.")
    graded = visit.course.autograded(result.folder, visit.assignment) / f"{original.name}.ipynb"
    return _page(original.name, Pages(ledger.spec).render(original, read_notebook(graded), result))


def insights(visit: Visit) -> File:
    course, assignment = visit.course, visit.assignment
    found = analyse(assignment, load_results(course, assignment))
    links = [(visit.course_name, visit.url())]
    links += [(text, visit.url(page, assignment=assignment)) for page, text in TABS.items()]
    return _page("insights", render_insights(found, course.grading.lessons_url, course.root, links))


def _page(name: str, html: str) -> File:
    return File(f"{name}.html", html.encode(errors="replace"), "text/html; charset=utf-8")


def handout(visit: Visit) -> File:
    """The released folder, to post in an LMS."""
    folder, buffer = visit.course.release(visit.assignment), io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(folder.rglob("*")):
            if path.is_file() and not path.is_symlink() and ".ipynb_checkpoints" not in path.parts:
                archive.write(path, path.relative_to(folder.parent))
    return File(f"{visit.assignment}.zip", buffer.getvalue())


def download(visit: Visit) -> File:
    command = visit.memory.commands.get(visit.get("assignment"))
    for path in command.files if command and not command.is_outdated else []:
        if path.name == visit["name"]:
            return File(path.name, path.read_bytes())
    raise InputError("That file may be out of date. Press its button again.")
