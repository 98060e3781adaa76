"""What nbgrader's tables have no place for: statuses, reasons, and what a grade was made from."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sql

from residgrade.common.reasons import Reason
from residgrade.gradebook import tables
from residgrade.gradebook.arrivals import Arrival
from residgrade.gradebook.decisions import EXCUSED, NOTHING, Kind
from residgrade.gradebook.migrations import record_from_format_1
from residgrade.gradebook.results import Status
from residgrade.gradebook.tables import DECISIONS, RECORDS, Session
from residlab.errors import InputError

FORMAT = 2


@dataclass(frozen=True)
class Record:
    status: Status
    notes: list[str]
    arrival: Arrival | None  # the submission that was graded, unless it could not be read
    marking: str  # the fingerprints of the tests, keys and points,
    conditions: str  # of the limits that it ran under,
    terms: str = ""  # and of the instructor's decisions on how to take it
    accepted: bool = False  # the instructor overruled a doubt about this very submission
    worked_under: str = ""  # the id that drew its cases, if it is personal
    reason: Reason | None = None  # why it is held
    subjects: list[str] = field(default_factory=list)  # what that reason is about
    # By notebook, then by cell: the fields of QuestionResult that are not in the gradebook.
    explanations: dict[str, dict[str, dict[str, str]]] = field(default_factory=dict)
    # By notebook, then by cell: a fingerprint of the answer that a manual mark would be for.
    answers: dict[str, dict[str, str]] = field(default_factory=dict)
    # By notebook, then by cell: a manual mark that was given before the answer changed.
    outdated: dict[str, dict[str, float]] = field(default_factory=dict)

    def is_for(self, arrival: Arrival | None) -> bool:
        return bool(self.arrival and arrival and self.arrival.whole == arrival.whole)


def is_outdated(grade: Any, earlier_mark: float | None) -> bool:
    """A marker settles it by marking again, or by pressing Resolve in Formgrader."""
    return (
        earlier_mark is not None and grade.manual_score == earlier_mark and grade.needs_manual_grade
    )


def load(session: Session, assignment: str, students: Collection[str]) -> dict[str, Record]:
    mine = RECORDS.c.assignment == assignment, RECORDS.c.student.in_(students)
    return {row.student: _decode(row) for row in tables.select(session, RECORDS, *mine)}


def save(session: Session, assignment: str, student: str, record: Record) -> None:
    text = json.dumps(record, default=vars)
    tables.put(session, RECORDS, assignment=assignment, student=student, format=FORMAT, record=text)


def rename_student(
    session: Session, assignment: str, old: str, new: str, is_student: bool = False
) -> None:
    """The record and the decisions follow the work to its true owner.

    ``is_student`` says that ``old`` is someone's own id. What was granted to that person stays.
    """
    if tables.exists(session, RECORDS):
        session.execute(sql.delete(RECORDS).filter_by(assignment=assignment, student=new))
        record = sql.update(RECORDS).filter_by(assignment=assignment, student=old)
        session.execute(record.values(student=new))
    of_old = DECISIONS.c.assignment == assignment, DECISIONS.c.student == old
    for row in tables.select(session, DECISIONS, *of_old):
        is_excuse_or_absence = row.value == EXCUSED or row.work == NOTHING
        is_personal = row.kind in (Kind.EXTENSION, Kind.IDENTITY) or is_excuse_or_absence
        if not (is_student and is_personal):
            session.execute(sql.update(DECISIONS).filter_by(id=row.id).values(student=new))


def scale_outdated_marks(
    session: Session, assignment: str, notebook: str, cell: str, factor: float
) -> None:
    """Follow manual marks that were scaled, so that those for an earlier answer still wait."""
    for row in tables.select(session, RECORDS, RECORDS.c.assignment == assignment):
        record = _decode(row)
        if cell in record.outdated.get(notebook, {}):
            record.outdated[notebook][cell] *= factor
            save(session, assignment, row.student, record)


def _decode(row: Any) -> Record:
    if row.format > FORMAT:
        raise InputError("This gradebook was written by a later residgrade. Upgrade residlab.")
    fields = json.loads(row.record)
    if row.format == 1:
        fields = record_from_format_1(fields)
    fields["status"] = Status(fields["status"])
    fields["reason"] = fields["reason"] and Reason(fields["reason"])
    fields["arrival"] = fields["arrival"] and Arrival(**fields["arrival"])
    return Record(**fields)
