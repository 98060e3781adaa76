"""The archive in which an LMS takes feedback pages back to their students."""

import io
import zipfile
from collections.abc import Sequence
from pathlib import Path

from residgrade.course import Course
from residgrade.feedback import is_current
from residgrade.files import write_atomically
from residgrade.gradebook.results import StudentResult
from residgrade.lms.history import History
from residgrade.lms.reports import ExportReport


def write_feedback_zip(
    course: Course,
    history: History,
    kind: str,
    results: Sequence[StudentResult],
    report: ExportReport,
) -> None:
    """Write it beside the grade file. Only pages that show the grade being uploaded go in."""
    assignment, output = history.assignment, Path(report.file)
    submitters = (one for one in history.submitters.values() if one.kind == kind)
    prefixes = {one.student: one.feedback for one in submitters}
    due = [one for one in results if one.student in report.written and prefixes.get(one.student)]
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
