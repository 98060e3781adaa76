"""The archive in which an LMS takes feedback pages back to their students."""

import io
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from residgrade.course import Course
from residgrade.feedback import is_current
from residgrade.files import write_atomically
from residgrade.gradebook.results import Status, StudentResult
from residgrade.lms.history import History
from residgrade.lms.reports import ExportReport


def write_feedback_zip(
    course: Course,
    history: History,
    prefixes: Mapping[str, str],
    results: Sequence[StudentResult],
    report: ExportReport,
) -> None:
    """Write it beside the grade file, with the pages that show the grade sent or why work is held.

    ``prefixes`` say, by student, what the LMS needs before a page's name.
    """
    assignment, output = history.assignment, Path(report.file)
    due = [
        one
        for one in results
        if prefixes.get(one.student)
        and (one.status is Status.HELD or (one.graded and one.student in report.written))
    ]
    report.feedback = [one.student for one in due if is_current(course, assignment, one)]
    if lacking := len(due) - len(report.feedback):
        report.notes.append(
            f"Feedback is not written, or is out of date, for {lacking}. To return it too, "
            f"run `residgrade feedback {assignment}` and export again."
        )
    path = output.with_name(f"{output.stem}-feedback.zip")
    before = history.exports.get(report.target)
    if report.feedback:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for student in report.feedback:
                for page in sorted(course.feedback(student, assignment).glob("*.html")):
                    archive.writestr(prefixes[student] + page.name, page.read_bytes())
        write_atomically(path, buffer.getvalue())
        report.feedback_file = str(path)
    elif before and before.file == report.file:
        path.unlink(missing_ok=True)  # the last export's, which no longer matches the grades
