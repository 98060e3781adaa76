"""``nbgrader export``, with a blank where nbgrader would write 0 for work that has no score yet."""

import csv
from collections.abc import Iterator
from pathlib import Path

from nbgrader.api import Gradebook
from nbgrader.plugins import ExportPlugin

from residgrade.course import Course
from residgrade.gradebook.mirror import final_results
from residgrade.gradebook.spreadsheet import escape_formula, status_of
from residgrade.gradebook.tables import stored_time
from residgrade.stock.selection import course_of
from residlab.errors import InputError

COLUMNS = (
    "assignment", "duedate", "timestamp", "student_id", "last_name", "first_name", "email",
    "raw_score", "late_submission_penalty", "score", "max_score", "status",
)  # fmt: skip


class CsvExport(ExportPlugin):  # type: ignore[misc]
    def export(self, gradebook: Gradebook) -> None:
        try:
            course = course_of(self, self.parent.coursedir.root)
            rows = list(self._rows(course, gradebook))
        except InputError as error:
            self.parent.fail("%s", error)
        with Path(self.to or "grades.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([COLUMNS, *rows])
        self.log.info("Exported %d rows to %s", len(rows), file.name)

    def _rows(self, course: Course, gradebook: Gradebook) -> Iterator[list[object]]:
        emails = {student.id: student.email or "" for student in gradebook.students}
        assignments, students = set(map(str, self.assignment)), set(map(str, self.student))
        released = [one.name for one in gradebook.assignments if one.notebooks]
        for name in released:
            if assignments and name not in assignments:
                continue
            for result in final_results(course, name):
                if students and result.student not in students:
                    continue
                email = emails.get(result.student, "")
                who = [result.student, result.last_name, result.first_name, email]
                score, penalty = result.score, result.late_penalty
                scores = ["", "", ""] if score is None else [score + penalty, penalty, score]
                yield [
                    name,
                    stored_time(result.due),
                    stored_time(result.submitted),
                    *map(escape_formula, who),
                    *scores,
                    result.points,
                    status_of(result),
                ]
