"""The one writer of grades: a submission goes into nbgrader's tables in a single transaction."""

from datetime import datetime
from typing import Any

import sqlalchemy as sql
from nbgrader import api

from residgrade import records
from residgrade.grading.judge import Marks
from residgrade.records import Record
from residgrade.tables import (
    COMMENTS,
    GRADES,
    NOTEBOOKS,
    STUDENTS,
    SUBMISSIONS,
    Layout,
    rows_by_cell,
    stored_time,
)

# Decided inside the statement, so that a mark just given in an open Formgrader is not undone.
_MARKED = GRADES.c.manual_score.is_not(None)
UPDATE_GRADE = (
    sql.update(GRADES)
    .where(
        GRADES.c.notebook_id == sql.bindparam("notebook"), GRADES.c.cell_id == sql.bindparam("cell")
    )
    .values(
        auto_score=sql.bindparam("score"),
        needs_manual_grade=sql.case(
            (_MARKED, GRADES.c.needs_manual_grade | sql.bindparam("rewritten", type_=sql.Boolean)),
            else_=sql.bindparam("manual", type_=sql.Boolean),
        ),
    )
)
UPDATE_COMMENT = (
    sql.update(COMMENTS)
    .where(
        COMMENTS.c.notebook_id == sql.bindparam("notebook"),
        COMMENTS.c.cell_id == sql.bindparam("cell"),
    )
    .values(auto_comment=sql.bindparam("text"))
)


class Recorder:
    def __init__(self, gradebook: api.Gradebook, assignment: str) -> None:
        self.session = gradebook.db
        self.assignment = assignment
        self.layout = Layout(gradebook, assignment)
        records.create_table(self.session)

    def previous(self, student: str) -> Record | None:
        return records.load(self.session, self.assignment, student)

    def has_scores(self, student: str) -> bool:
        return self._submission(student) is not None

    def knows(self, student: str) -> bool:
        return self._find(STUDENTS, id=student) is not None

    def save_held(self, student: str, record: Record) -> None:
        """Earlier scores and marks stay in place. No submission is made, as it would read as 0."""
        records.save(self.session, self.assignment, student, record)
        self.session.commit()

    def save(self, student: str, record: Record, marks: Marks, time: datetime | None) -> None:
        previous = self.previous(student)
        timestamp = stored_time(time)
        before = self._submission(student)
        if not self.knows(student):
            self.session.execute(sql.insert(STUDENTS), {"id": student})
        submission = self._ensure(
            SUBMISSIONS, assignment_id=self.layout.assignment_id, student_id=student
        )
        self.session.execute(
            sql.update(SUBMISSIONS).where(SUBMISSIONS.c.id == submission), {"timestamp": timestamp}
        )
        for name, notebook_marks in marks.items():
            notebook = self._ensure(
                NOTEBOOKS, assignment_id=submission, notebook_id=self.layout.notebook_ids[name]
            )
            answers = previous.answers.get(name, {}) if previous else {}
            # Of work that stock nbgrader graded, all we know is when it was handed in.
            resubmitted = before is not None and before.timestamp != timestamp
            grades = [
                {
                    "notebook": notebook,
                    "cell": self.layout.graded[name][cell],
                    "score": mark.score,
                    "manual": mark.score is None,
                    "rewritten": answers[cell] != mark.answer_fingerprint
                    if cell in answers
                    else resubmitted,
                }
                for cell, mark in notebook_marks.items()
            ]
            comments = [
                {
                    "notebook": notebook,
                    "cell": cell_id,
                    "text": "No response."
                    if cell in notebook_marks and notebook_marks[cell].score == 0
                    else None,
                }
                for cell, cell_id in self.layout.commented[name].items()
            ]
            self._write(GRADES, UPDATE_GRADE, notebook, grades)
            self._write(COMMENTS, UPDATE_COMMENT, notebook, comments)
        records.save(self.session, self.assignment, student, record)
        self.session.commit()

    def _write(
        self, table: sql.Table, update: sql.Update, notebook: str, rows: list[dict[str, Any]]
    ) -> None:
        if not rows:
            return
        cells = [row["cell"] for row in rows]
        present = rows_by_cell(self.session, table, notebook, cells)
        new = [{"notebook_id": notebook, "cell_id": cell} for cell in cells if cell not in present]
        if new:
            self.session.execute(sql.insert(table), new)
        self.session.execute(update, rows)

    def _submission(self, student: str) -> Any:
        return self._find(SUBMISSIONS, assignment_id=self.layout.assignment_id, student_id=student)

    def _find(self, table: sql.Table, **columns: str) -> Any:
        return self.session.execute(sql.select(table).filter_by(**columns)).one_or_none()

    def _ensure(self, table: sql.Table, **columns: str) -> str:
        row = self._find(table, **columns)
        row_id: str = row.id if row else api.new_uuid()
        if row is None:
            self.session.execute(sql.insert(table), {"id": row_id, **columns})
        return row_id
