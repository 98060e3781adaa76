"""What nbgrader's tables have no place for: statuses, reasons, and what a grade was made from.

It is one more table in the gradebook, so that a record and its scores are saved in one transaction.
"""

import json
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sql

from residgrade.gradebook.migrations import from_format_1
from residgrade.gradebook.results import Status
from residgrade.reasons import Reason
from residlab.errors import InputError

FORMAT = 2

TABLE = sql.Table(
    "residgrade_record",
    sql.MetaData(),
    sql.Column("assignment", sql.String(128), primary_key=True),
    sql.Column("student", sql.String(128), primary_key=True),
    sql.Column("format", sql.Integer, nullable=False),
    sql.Column("record", sql.Text(2**24), nullable=False),
)
_OF_ONE = (TABLE.c.assignment == sql.bindparam("of")) & (TABLE.c.student == sql.bindparam("by"))
_SELECT, _DELETE = sql.select(TABLE).where(_OF_ONE), sql.delete(TABLE).where(_OF_ONE)

Session = Any  # nbgrader's scoped session, which has no annotations


@dataclass(frozen=True)
class Record:
    status: Status
    notes: list[str]
    work: str  # the fingerprints of the submission,
    marking: str  # of the tests, keys and points,
    conditions: str  # and of the limits that it ran under
    accepted: bool = False  # the instructor overruled a doubt about this very submission
    # By notebook, then by cell: the fields of QuestionResult that are not in the gradebook.
    explanations: dict[str, dict[str, dict[str, str]]] = field(default_factory=dict)
    # By notebook, then by cell: a fingerprint of the answer that a manual mark would be for.
    answers: dict[str, dict[str, str]] = field(default_factory=dict)
    # By notebook, then by cell: a manual mark that was given before the answer changed.
    outdated: dict[str, dict[str, float]] = field(default_factory=dict)
    reason: Reason | None = None  # why it is held
    subjects: list[str] = field(default_factory=list)  # what that reason is about


def is_outdated(grade: Any, earlier_mark: float | None) -> bool:
    """A marker settles it by giving another mark, or by pressing Resolve in Formgrader."""
    return (
        earlier_mark is not None and grade.manual_score == earlier_mark and grade.needs_manual_grade
    )


def create_table(session: Session) -> None:
    TABLE.create(session.connection(), checkfirst=True)
    session.commit()


def has_table(session: Session) -> bool:
    return bool(sql.inspect(session.connection()).has_table(TABLE.name))


def load(session: Session, assignment: str, student: str) -> Record | None:
    row = session.execute(_SELECT, _key(assignment, student)).one_or_none()
    return None if row is None else _decode(row)


def save(session: Session, assignment: str, student: str, record: Record) -> None:
    session.execute(_DELETE, _key(assignment, student))
    row = {"assignment": assignment, "student": student, "format": FORMAT}
    session.execute(sql.insert(TABLE), {**row, "record": json.dumps(vars(record))})


def rename_student(session: Session, assignment: str, old: str, new: str) -> None:
    if has_table(session):
        session.execute(_DELETE, _key(assignment, new))
        session.execute(sql.update(TABLE).where(_OF_ONE).values(student=new), _key(assignment, old))


def scale_outdated(
    session: Session, assignment: str, notebook: str, cell: str, factor: float
) -> None:
    """Follow manual marks that were scaled, or those for an earlier answer would seem new."""
    query = sql.select(TABLE).where(TABLE.c.assignment == assignment)
    for row in session.execute(query).all() if has_table(session) else []:
        record = _decode(row)
        if cell in record.outdated.get(notebook, {}):
            record.outdated[notebook][cell] *= factor
            save(session, assignment, row.student, record)


def _key(assignment: str, student: str) -> dict[str, str]:
    return {"of": assignment, "by": student}


def _decode(row: Any) -> Record:
    if row.format > FORMAT:
        raise InputError("This gradebook was written by a later residgrade. Upgrade residlab.")
    fields = json.loads(row.record)
    if row.format == 1:
        fields = from_format_1(fields)
    reason = fields["reason"] and Reason(fields["reason"])
    return Record(**{**fields, "status": Status(fields["status"]), "reason": reason})
