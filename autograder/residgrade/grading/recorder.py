"""The one writer of grades: a submission goes into nbgrader's tables in a single transaction."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import sqlalchemy as sql
from nbgrader import api

from residgrade.gradebook import records, tables
from residgrade.gradebook.records import Record
from residgrade.gradebook.results import Status
from residgrade.grading.judge import Mark, Marks


class Recorder:
    def __init__(self, gradebook: api.Gradebook, assignment: str) -> None:
        self.session = gradebook.db
        self.assignment = assignment
        self.layout = tables.Layout(gradebook, assignment)
        tables.create_ours(self.session)

    def previous(self, student: str) -> Record | None:
        return records.load(self.session, self.assignment, [student]).get(student)

    def has_scores(self, student: str) -> bool:
        return self._find(tables.SUBMISSIONS, self._of(student)) is not None

    def knows(self, student: str) -> bool:
        return self._find(tables.STUDENTS, {"id": student}) is not None

    def save_record(self, student: str, record: Record) -> None:
        """Scores and marks stay as they are. No submission is made, as it would read as 0."""
        records.save(self.session, self.assignment, student, record)
        self.session.commit()

    def save(self, student: str, record: Record, marks: Marks) -> float:
        """Gives what the tests' score gained, if this very work had been graded before."""
        assert record.arrival is not None
        previous, timestamp = self.previous(student), tables.stored_time(record.arrival.moment)
        before = self._find(tables.SUBMISSIONS, self._of(student))
        if previous:
            same_work = previous.is_for(record.arrival) and previous.terms == record.terms
            resubmitted = previous.status == Status.HELD or not same_work
        else:  # of work that stock nbgrader graded, all we know is when it was handed in
            resubmitted = before is not None and before.timestamp != timestamp
        self._ensure(tables.STUDENTS, {"id": student})
        submission = self._ensure(tables.SUBMISSIONS, self._of(student))
        # This first write also shuts out Formgrader's, so the marks read below stay true.
        self._update(tables.SUBMISSIONS, [{"row": submission, "timestamp": timestamp}])
        outdated, gain = {}, 0.0
        for name, cells in marks.items():
            place = {"assignment_id": submission, "notebook_id": self.layout.notebook_ids[name]}
            notebook = self._ensure(tables.NOTEBOOKS, place)
            answers = previous.answers.get(name, {}) if previous else {}
            changed = {
                cell
                for cell, mark in cells.items()
                if resubmitted and answers.get(cell) != mark.answer_fingerprint
            }
            earlier = record.outdated.get(name, {})
            grades = self._rows(tables.GRADES, notebook, self.layout.graded[name])
            for cell, grade in grades.items():
                gain += (cells[cell].score or 0) - (grade.auto_score or 0)
            outdated[name] = self._save_grades(grades, cells, changed, earlier)
            self._save_comments(name, notebook, cells)
        records.save(self.session, self.assignment, student, replace(record, outdated=outdated))
        self.session.commit()
        return round(gain, 6) if before is not None and not resubmitted else 0.0

    def _save_grades(
        self,
        grades: dict[str, Any],
        marks: dict[str, Mark],
        changed: Collection[str],
        earlier: dict[str, float],
    ) -> dict[str, float]:
        """Gives the manual marks that are for an earlier answer. They are kept, and queued."""
        outdated = {
            cell: grade.manual_score
            for cell, grade in grades.items()
            if grade.manual_score is not None
            and (cell in changed or records.is_outdated(grade, earlier.get(cell)))
        }
        updates = [
            {
                "row": grade.id,
                "auto_score": marks[cell].score,
                "needs_manual_grade": cell in outdated
                or (marks[cell].score is None and grade.manual_score is None),
            }
            for cell, grade in grades.items()
        ]
        self._update(tables.GRADES, updates)
        return outdated

    def _save_comments(self, name: str, notebook: str, marks: dict[str, Mark]) -> None:
        blank = {cell for cell, mark in marks.items() if mark.score == 0}
        comments = self._rows(tables.COMMENTS, notebook, self.layout.commented[name])
        updates = [
            {"row": comment.id, "auto_comment": "No response." if cell in blank else None}
            for cell, comment in comments.items()
        ]
        self._update(tables.COMMENTS, updates)

    def _rows(self, table: sql.Table, notebook: str, cells: dict[str, str]) -> dict[str, Any]:
        """A notebook's grades or comments by cell name, made where they are missing."""
        rows = tables.rows_by_cell(self.session, table, notebook, cells.values())
        new = [{"notebook_id": notebook, "cell_id": id} for id in cells.values() if id not in rows]
        if new:
            self.session.execute(sql.insert(table), new)
            rows = tables.rows_by_cell(self.session, table, notebook, cells.values())
        return {name: rows[cell] for name, cell in cells.items()}

    def _update(self, table: sql.Table, rows: list[dict[str, Any]]) -> None:
        if rows:
            self.session.execute(sql.update(table).where(table.c.id == sql.bindparam("row")), rows)

    def _of(self, student: str) -> dict[str, str]:
        return {"assignment_id": self.layout.assignment_id, "student_id": student}

    def _find(self, table: sql.Table, columns: dict[str, str]) -> Any:
        return self.session.execute(sql.select(table).filter_by(**columns)).one_or_none()

    def _ensure(self, table: sql.Table, columns: dict[str, str]) -> str:
        if row := self._find(table, columns):
            return str(row.id)
        return str(self.session.execute(sql.insert(table), columns).inserted_primary_key[0])
