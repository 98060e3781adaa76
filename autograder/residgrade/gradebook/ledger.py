"""Where each student stands: the stored marks, held against today's files, keys and dates.

Reading here never writes. Every command and page shows these results, and no other.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import sqlalchemy as sql
from nbgrader.api import Gradebook

from residgrade.common.notebooks import nbgrader_metadata, read_notebook
from residgrade.common.reasons import Held, NotGraded, Reason
from residgrade.common.wording import number
from residgrade.course import Course
from residgrade.course.assignment.spec import AssignmentSpec, load_spec
from residgrade.course.groups import groups
from residgrade.course.roster import Resolver
from residgrade.course.secret import seal_of
from residgrade.gradebook import records
from residgrade.gradebook.arrivals import Arrival, current_arrival
from residgrade.gradebook.decisions import EXCUSED, NOTHING, UNREADABLE, Decisions, Kind
from residgrade.gradebook.lateness import SECONDS_A_DAY, LatePolicy
from residgrade.gradebook.records import Record
from residgrade.gradebook.results import Override, Status, StudentResult
from residgrade.gradebook.schedule import Schedule, read_schedule
from residgrade.gradebook.scores import StoredScores, scored_cells
from residgrade.gradebook.tables import STUDENTS, SUBMISSIONS, Layout, stored_time

AT_A_TIME = 1000  # students, so that memory does not grow with the class


def load_results(course: Course, assignment: str) -> list[StudentResult]:
    return list(iter_results(course, load_spec(course, assignment)))


def iter_results(course: Course, spec: AssignmentSpec) -> Iterator[StudentResult]:
    with course.gradebook() as gradebook:
        yield from Ledger(gradebook, spec).results()


def load_schedule(course: Course, assignment: str) -> Schedule:
    with course.gradebook() as gradebook:
        return read_schedule(course, gradebook.db, assignment, Decisions(gradebook.db, assignment))


@contextmanager
def open_ledger(course: Course, assignment: str) -> Iterator["Ledger"]:
    spec = load_spec(course, assignment)
    with course.gradebook() as gradebook:
        yield Ledger(gradebook, spec)


class Ledger:
    """Settings and decisions are read once. Make a new ledger after changing them."""

    def __init__(self, gradebook: Gradebook, spec: AssignmentSpec) -> None:
        self.spec, self.assignment = spec, spec.assignment
        self.course = course = spec.course
        self.gradebook, self.session = gradebook, gradebook.db
        self.layout = Layout(gradebook, self.assignment)
        self._cells = {one.name: scored_cells(one, self.layout) for one in spec.notebooks}
        self.decisions = Decisions(self.session, self.assignment)
        self.schedule = read_schedule(course, self.session, self.assignment, self.decisions)
        self.policy = LatePolicy(course)
        self.submitters = set(course.submitters(self.assignment))
        self.groups = groups(course, self.assignment)
        self._folders = {one: folder for folder, members in self.groups.items() for one in members}
        self._names = {row.id: row for row in self.session.execute(sql.select(STUDENTS))}
        of_assignment = sql.select(SUBMISSIONS).filter_by(assignment_id=self.layout.assignment_id)
        self.submissions = {row.student_id: row for row in self.session.execute(of_assignment)}
        known = {
            *self.submitters,
            *self._names,
            *self._folders,
            *self.decisions.of_kind(Kind.SCORE),
        }
        self.students = sorted(known - course.excluded_students)

    @cached_property
    def resolver(self) -> Resolver:
        return Resolver.load(self.course, self.students)

    def folder_of(self, student: str) -> str:
        """The id under which this student's work lies: another member's, if it is a group's."""
        return self._folders.get(student, student)

    def terms(self, folder: str, work: str) -> str:
        """A fingerprint of the decisions that change how this work is graded."""
        # A group's members matter only to personal homework, which may be done under any one's id.
        is_personal = seal_of(self.spec.notebooks[0].metadata) is not None
        members = self.groups.get(folder, []) if is_personal else []
        return self.decisions.terms(folder, work, members)

    def result(self, student: str) -> StudentResult:
        return next(self.results([student]))

    def results(self, students: Sequence[str] | None = None) -> Iterator[StudentResult]:
        students = self.students if students is None else students
        for start in range(0, len(students), AT_A_TIME):
            some = students[start : start + AT_A_TIME]
            folders = {self.folder_of(student) for student in some}
            found = records.load(self.session, self.assignment, folders)
            scores = self._stored_scores(folders)
            for student in some:
                result = self._automatic(student, found.get(self.folder_of(student)), scores)
                yield self._overridden(result)

    def _stored_scores(self, folders: Collection[str]) -> StoredScores:
        ids = {one: self.submissions[one].id for one in folders if one in self.submissions}
        return StoredScores(self.session, self.layout, self._cells, ids)

    def _automatic(
        self, student: str, record: Record | None, scores: StoredScores
    ) -> StudentResult:
        name, folder = self._names.get(student), self.folder_of(student)
        result = StudentResult(
            student,
            Status.MISSING,
            self.spec.points,
            first_name=(name and name.first_name) or "",
            last_name=(name and name.last_name) or "",
            folder=folder,
            group=tuple(self.groups.get(folder, ())),
            work=NOTHING,
            due=self.schedule.due_for(student),
        )
        if folder not in self.submitters and folder not in self.submissions:
            return result
        try:
            result.work = UNREADABLE  # unless the next line can read it
            arrival = self._arrival(folder, record)
            result.work, result.flagged_late = arrival.work, arrival.flagged_late
            result.submitted = arrival.moment and arrival.moment.astimezone(self.course.timezone)
            self._require_graded(folder, record, arrival)
            return self._with_scores(result, record, scores)
        except Held as held:
            status = Status.UNGRADED if isinstance(held, NotGraded) else Status.HELD
            notes = (str(held),) if str(held) else ()
            return replace(
                result, status=status, notes=notes, reason=held.reason, subjects=held.subjects
            )

    def _arrival(self, folder: str, record: Record | None) -> Arrival:
        known = record.arrival if record else None
        if folder in self.submitters:
            return current_arrival(self.course, folder, self.assignment, known)
        # A grade outlives a submission folder that was archived.
        time: datetime | None = self.submissions[folder].timestamp
        moment = time.replace(tzinfo=UTC).isoformat() if time else ""
        return replace(known or Arrival(""), time=moment)

    def _require_graded(self, folder: str, record: Record | None, arrival: Arrival) -> None:
        row, has_files = self.submissions.get(folder), folder in self.submitters
        if record is None:
            return self._require_graded_by_nbgrader(folder, row, arrival)
        if has_files and not record.is_for(arrival):
            raise NotGraded(Reason.NEW_WORK, "the submission changed after it was graded")
        if record.marking != self.spec.fingerprint:
            raise NotGraded(Reason.NEW_MARKING, "a test, key or weight changed after it was graded")
        if has_files and record.terms != self.terms(folder, arrival.work):
            raise NotGraded(Reason.NEW_MARKING, "a decision on it changed after it was graded")
        if record.reason:
            raise Held(record.reason, "; ".join(record.notes), record.subjects)
        if row is None:
            raise NotGraded(Reason.NEW_WORK, "its scores were removed from the gradebook")
        return None

    def _require_graded_by_nbgrader(self, folder: str, row: Any, arrival: Arrival) -> None:
        if row and stored_time(arrival.moment) != row.timestamp:
            raise NotGraded(Reason.NEW_WORK, "the submission is newer than its grade")
        # nbgrader stores zeros for a notebook that it did not find under its own name.
        if not (row and self.spec.has_graded_notebooks(folder)):
            raise NotGraded(Reason.NEW_WORK, "")
        for original in self.spec.notebooks:
            graded = self.course.autograded(folder, self.assignment) / f"{original.name}.ipynb"
            released = self.course.release(self.assignment) / graded.name
            if released.stat().st_mtime > graded.stat().st_mtime:
                cells = map(nbgrader_metadata, read_notebook(graded)["cells"])
                points = {cell.get("grade_id"): cell.get("points") for cell in cells}
                if any(points.get(name) != original.points[name] for name in original.points):
                    raise NotGraded(Reason.NEW_MARKING, "a weight changed after it was graded")

    def _with_scores(
        self, result: StudentResult, record: Record | None, scores: StoredScores
    ) -> StudentResult:
        late = self._seconds_late(result)
        by_notebook = {name: scores.questions(result.folder, name, record) for name in self._cells}
        for name, questions in by_notebook.items():
            result.questions += tuple(questions)
            if late:
                earned = sum(question.score or 0.0 for question in questions)
                if penalty := self.policy.penalty(result.student, earned, late):
                    result.penalties[name] = penalty
        rewritten = [one.name for one in result.questions if one.rewritten]
        result.notes = (
            *(record.notes if record else ()),
            *(f"{name} changed after it was marked" for name in rewritten),
        )
        result.status = record.status if record else Status.GRADED
        result.seconds_late = late
        return result

    def _seconds_late(self, result: StudentResult) -> float:
        due = result.due
        if result.submitted:
            late = result.submitted.timestamp() - due.timestamp() if due else 0.0
            return late if late > self.policy.grace else 0.0
        days = self.decisions.on(result.folder, Kind.DAYS_LATE, result.work)
        if result.student in self.schedule.extended or not result.flagged_late:
            return 0.0
        if days is None and due and self.policy.is_active:
            raise Held(
                Reason.LATE_WITHOUT_TIME,
                "the LMS marks it late but gives no time, which the late policy needs",
            )
        return float(days or 0) * SECONDS_A_DAY

    def _overridden(self, result: StudentResult) -> StudentResult:
        decision = self.decisions.last(result.student, Kind.SCORE)
        if decision is None or decision.value is None:
            return result
        score = None if decision.value == EXCUSED else float(decision.value["score"])
        done = "it was excused" if score is None else f"its score was set to {number(score)}"
        doubt = None
        if decision.work != result.work:
            doubt = Reason.RESUBMITTED_AFTER_OVERRIDE, f"the work that counts changed after {done}"
        elif score and decision.value["of"] != result.points:
            points = f"from {decision.value['of']:g} to {result.points:g}"
            doubt = Reason.REWEIGHTED_AFTER_OVERRIDE, f"the points went {points} after {done}"
        if doubt:
            reason, note = doubt
            unscored = replace(result, subjects=(), questions=(), penalties={})
            return replace(unscored, status=Status.HELD, reason=reason, notes=(note,))
        return replace(
            result,
            status=Status.EXCUSED if score is None else Status.OVERRIDDEN,
            override=Override(score, decision.why),
            notes=result.notes if result.graded else (),
            reason=None,
            subjects=(),
            penalties={},
        )
