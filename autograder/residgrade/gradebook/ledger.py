"""Where each student stands: the gradebook, held against today's submissions, keys and dates."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sql
from nbgrader.api import Gradebook, MissingEntry

from residgrade.assignment.blueprint import Blueprint, load_blueprint
from residgrade.assignment.sheet import Sheet
from residgrade.course import Course
from residgrade.course.deadlines import Schedule, read_schedule
from residgrade.gradebook import records
from residgrade.gradebook.lateness import LatePolicy
from residgrade.gradebook.records import Record
from residgrade.gradebook.results import QuestionResult, Status, StudentResult
from residgrade.gradebook.tables import (
    COMMENTS,
    GRADES,
    NOTEBOOKS,
    STUDENTS,
    SUBMISSIONS,
    Layout,
    rows_by_cell,
    stored_time,
)
from residgrade.reasons import Held
from residgrade.submission.intake import LATE_MARK, read_submission

REWRITTEN = "The answer changed after it was marked, and waits to be marked again."


def load_results(course: Course, assignment: str) -> list[StudentResult]:
    return list(iter_results(course, load_blueprint(course, assignment)))


def iter_results(course: Course, blueprint: Blueprint) -> Iterator[StudentResult]:
    """One result a student. At the end, the gradebook's due date and penalties are made current."""
    with course.gradebook() as gradebook:
        ledger = Ledger(course, gradebook, blueprint)
        yield from map(ledger.result, ledger.students)
        ledger.store_lateness()


def load_schedule(course: Course, assignment: str) -> Schedule:
    with course.gradebook() as gradebook:
        return _schedule(course, gradebook, assignment)


def due_date(course: Course, assignment: str) -> datetime | None:
    return load_schedule(course, assignment).due


def _schedule(course: Course, gradebook: Gradebook, assignment: str) -> Schedule:
    try:
        found = gradebook.find_assignment(assignment)
    except MissingEntry:
        return read_schedule(course, assignment, None, {})
    query = sql.select(SUBMISSIONS.c.student_id, SUBMISSIONS.c.extension).where(
        SUBMISSIONS.c.assignment_id == found.id, SUBMISSIONS.c.extension.is_not(None)
    )
    return read_schedule(course, assignment, found.duedate, dict(gradebook.db.execute(query).all()))


class Ledger:
    def __init__(self, course: Course, gradebook: Gradebook, blueprint: Blueprint) -> None:
        self.course, self.blueprint, self.assignment = course, blueprint, blueprint.assignment
        self.gradebook, self.session = gradebook, gradebook.db
        self.layout = Layout(gradebook, self.assignment)
        self.schedule = _schedule(course, gradebook, self.assignment)
        self.policy = LatePolicy(course)
        self.has_records = records.has_table(self.session)
        self.submitters = set(course.submitters(self.assignment))
        self.names = {row.id: row for row in self.session.execute(sql.select(STUDENTS))}
        of_assignment = SUBMISSIONS.c.assignment_id == self.layout.assignment_id
        self.submissions = {
            row.student_id: row
            for row in self.session.execute(sql.select(SUBMISSIONS).where(of_assignment))
        }
        self.notebooks = {
            (row.assignment_id, row.notebook_id): row
            for row in self.session.execute(
                sql.select(NOTEBOOKS).join(SUBMISSIONS).where(of_assignment)
            )
        }
        self.students = sorted((self.submitters | self.names.keys()) - course.excluded_students)
        self._penalties: list[dict[str, Any]] = []

    def result(self, student: str) -> StudentResult:
        name = self.names.get(student)
        first, last = (name.first_name or "", name.last_name or "") if name else ("", "")
        result = StudentResult(student, Status.MISSING, self.blueprint.points, first, last)
        record = records.load(self.session, self.assignment, student) if self.has_records else None
        if student not in self.submitters and student not in self.submissions:
            return result
        try:
            status, notes = self._standing(student, record)
        except Held as held:
            return replace(result, status=Status.HELD, notes=(str(held),), reason=held.reason)
        result = replace(result, status=status, notes=tuple(notes))
        if record and status == record.status == Status.HELD:
            result = replace(result, reason=record.reason, subjects=tuple(record.subjects))
        return self._with_scores(result, record) if result.graded else result

    def _standing(self, student: str, record: Record | None) -> tuple[Status, list[str]]:
        row = self.submissions.get(student)
        if student in self.submitters:
            submission = read_submission(self.course, student, self.assignment)
            time = submission.time(self.course)
            if record and record.work != submission.fingerprint:
                return Status.UNGRADED, ["the submission changed after it was graded"]
            if not record and row and stored_time(time) != row.timestamp:
                return Status.UNGRADED, ["the submission is newer than its grade"]
            if (
                record
                and row
                and LATE_MARK in submission.receipts
                and self._needs_time(student, time)
            ):
                return Status.HELD, [
                    "the LMS marks it late but gives no time, which the late policy needs: put it "
                    "in the submission's timestamp.txt, or give an extension"
                ]
        if record is None:
            # nbgrader stores zeros for a notebook that it did not find under its own name.
            by_nbgrader = row and self.blueprint.has_graded_notebooks(student)
            return (Status.GRADED, []) if by_nbgrader else (Status.UNGRADED, [])
        if record.marking != self.blueprint.fingerprint:
            return Status.UNGRADED, ["a test, key or weight changed after it was graded"]
        if record.status != Status.HELD and row is None:
            return Status.UNGRADED, ["its scores were removed from the gradebook"]
        return record.status, record.notes

    def _needs_time(self, student: str, time: datetime | None) -> bool:
        excused = student in self.schedule.extended
        return (
            time is None and self.policy.is_active and self.schedule.due is not None and not excused
        )

    def _with_scores(self, result: StudentResult, record: Record | None) -> StudentResult:
        row = self.submissions[result.student]
        time = row.timestamp and row.timestamp.replace(tzinfo=UTC).astimezone(self.course.timezone)
        late = self.schedule.seconds_late(result.student, time)
        questions: list[QuestionResult] = []
        penalties = 0.0
        for sheet in self.blueprint.sheets:
            notebook = self.notebooks.get((row.id, self.layout.notebook_ids[sheet.name]))
            if notebook is None:
                return replace(result, status=Status.UNGRADED, notes=(f"{sheet.name} is new",))
            found = self._questions(sheet, notebook.id, record)
            penalty = self.policy.penalty(result.student, sum(q.score or 0.0 for q in found), late)
            if penalty != notebook.late_submission_penalty:
                self._penalties.append(
                    {"notebook": notebook.id, "late_submission_penalty": penalty}
                )
            questions += found
            penalties += penalty or 0.0
        again = [
            f"{q.name} changed after it was marked" for q in questions if q.message == REWRITTEN
        ]
        return replace(
            result,
            notes=(*result.notes, *again),
            questions=tuple(questions),
            submitted=time,
            seconds_late=late,
            late_penalty=penalties,
        )

    def _questions(
        self, sheet: Sheet, notebook: str, record: Record | None
    ) -> list[QuestionResult]:
        graded, commented = self.layout.graded[sheet.name], self.layout.commented[sheet.name]
        grades = rows_by_cell(self.session, GRADES, notebook, graded.values())
        comments = rows_by_cell(self.session, COMMENTS, notebook, commented.values())
        reasons = record.explanations.get(sheet.name, {}) if record else {}
        outdated = record.outdated.get(sheet.name, {}) if record else {}
        questions = []
        remarks = []  # a comment on an answer cell belongs with the test that follows it
        for name, cell in sheet.named.items():
            if (comment := comments.get(commented.get(name, ""))) and comment.manual_comment:
                remarks.append(comment.manual_comment)
            if cell.points is not None:
                score, reason = _score(
                    grades.get(graded[name]), reasons.get(name, {}), outdated.get(name)
                )
                question = QuestionResult(sheet.name, name, cell.points, score, not cell.is_test)
                questions.append(replace(question, comment="\n\n".join(remarks), **reason))
                remarks = []
        if remarks and questions:
            comment = "\n\n".join([questions[-1].comment, *remarks]).strip()
            questions[-1] = replace(questions[-1], comment=comment)
        return questions

    def store_lateness(self) -> None:
        self.gradebook.find_assignment(self.assignment).duedate = stored_time(self.schedule.due)
        if self._penalties:
            update = sql.update(NOTEBOOKS).where(NOTEBOOKS.c.id == sql.bindparam("notebook"))
            self.session.execute(update, self._penalties)
        self.session.commit()


def _score(
    grade: Any, reason: dict[str, str], earlier_mark: float | None
) -> tuple[float | None, dict[str, Any]]:
    if grade is None:
        return None, reason
    extra = grade.extra_credit or 0.0
    if grade.manual_score is None:
        return None if grade.auto_score is None else grade.auto_score + extra, reason
    if records.is_outdated(grade, earlier_mark):
        return None, {**reason, "message": REWRITTEN}
    if grade.auto_score not in (None, grade.manual_score):
        reason = {"title": reason.get("title", ""), "message": "Your marker set this score."}
    return grade.manual_score + extra, reason
