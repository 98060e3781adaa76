"""The archive in which an LMS takes feedback pages back to their students."""

import io
import zipfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from residgrade.common.files import write_atomically
from residgrade.course import Course
from residgrade.feedback import is_current
from residgrade.gradebook.results import Status, StudentResult
from residgrade.lms.gradesheet import GradeSheet
from residgrade.lms.history import History, Submitter
from residgrade.lms.reports import ExportReport


def feedback_prefixes(
    sheet: GradeSheet, students: Mapping[int, str], submitters: Sequence[Submitter]
) -> dict[str, set[str]]:
    """What the LMS needs before a page's name, by student. A blind group has several rows."""
    from_download = {one.student: one.feedback for one in submitters}
    prefixes = defaultdict(set)
    for at, student in students.items():
        row = sheet.students[at]
        from_row = sheet.service.feedback_prefix(row.ids.get(sheet.service.key_role, ""), row.name)
        if prefix := from_row or from_download.get(student):
            prefixes[student].add(prefix)
    return prefixes


def write_feedback_zip(
    course: Course,
    history: History,
    prefixes: Mapping[str, set[str]],
    results: Sequence[StudentResult],
    report: ExportReport,
) -> None:
    """Write it beside the grade file. A page goes in if it shows the grade sent, or a hold."""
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
                    for prefix in sorted(prefixes[student]):
                        archive.writestr(prefix + page.name, page.read_bytes())
        write_atomically(path, buffer.getvalue())
        report.feedback_file = str(path)
    elif before and before.file == report.file:
        path.unlink(missing_ok=True)  # the last export's, which no longer matches the grades
