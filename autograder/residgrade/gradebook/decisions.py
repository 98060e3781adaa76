"""What people decided about a student's work: who, when, why, and the value before.

The log is only added to. The last decision of each kind is the one that stands.
"""

import getpass
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum, auto
from typing import Any

import sqlalchemy as sql

from residgrade.common.files import digest
from residgrade.gradebook import tables
from residgrade.gradebook.results import Status, StudentResult
from residgrade.gradebook.tables import DECISIONS, Session

EXCUSED = "excused"
NOTHING = "nothing"  # stands for the work of a student who has no submission,
UNREADABLE = "unreadable"  # or one that cannot be read


class Kind(StrEnum):
    SCORE = auto()  # {"score": a number, "of": the points at the time}, or EXCUSED
    EXTENSION = auto()  # {"when": as typed, "configured": the configuration's entry at the time}
    DAYS_LATE = auto()  # for work that the LMS flags as late, with no time
    ACCEPT = auto()  # the Reason that was overruled, or True for any
    VERSION = auto()  # {"file": the one that counts, "rivals": those that do not}
    IDENTITY = auto()  # only history: whose work it is, and who is in a group
    MARK = (
        auto()
    )  # only history: the mark itself is in nbgrader's table. Its value is the question.

    @property
    def label(self) -> str:
        return self.value.replace("_", " ")


@dataclass(frozen=True)
class Decision:
    student: str
    kind: Kind
    value: Any  # None takes the earlier decision back
    work: str  # the fingerprint of the work that it was made on, or the key of a sheet's row
    before: str  # both in words
    after: str
    why: str = ""
    who: str = field(default_factory=getpass.getuser)
    time: datetime = field(default_factory=lambda: datetime.now(UTC))

    @property
    def subject(self) -> str:
        return f"mark on {self.value}" if self.kind is Kind.MARK else self.kind.label


class Decisions:
    """Those that stand, for one assignment."""

    def __init__(self, session: Session, assignment: str) -> None:
        self._last: defaultdict[Kind, dict[str, Decision]] = defaultdict(dict)
        for decision in _read(session, assignment, DECISIONS.c.kind != Kind.MARK.value):
            self._last[decision.kind][decision.student] = decision

    def of_kind(self, kind: Kind) -> dict[str, Decision]:
        return {who: one for who, one in self._last[kind].items() if one.value is not None}

    def last(self, student: str, kind: Kind) -> Decision | None:
        """Also if it only took another back."""
        return self._last[kind].get(student)

    def on(self, student: str, kind: Kind, work: str) -> Any:
        """The value, if it was decided on this very work."""
        decision = self.last(student, kind)
        return decision.value if decision and decision.work == work else None

    def terms(self, student: str, work: str, members: Sequence[str]) -> str:
        """A fingerprint of all that changes how this work is graded. Usually there is nothing."""
        made = [self.last(student, kind) for kind in (Kind.ACCEPT, Kind.VERSION)]
        values = [(one.kind, one.value) for one in made if one and one.work == work]
        return digest(values, sorted(members))[:16] if values or members else ""


def acceptance(result: StudentResult, why: str = "", who: str | None = None) -> Decision:
    before = "; ".join([result.status, *result.notes])
    who = who or getpass.getuser()
    doubt = result.reason.value if result.status is Status.HELD and result.reason else True
    return Decision(result.folder, Kind.ACCEPT, doubt, result.work, before, "accepted", why, who)


def log(session: Session, assignment: str, decision: Decision) -> None:
    """The caller commits."""
    stored = {"kind": decision.kind.value, "time": tables.stored_time(decision.time)}
    session.execute(sql.insert(DECISIONS), {**vars(decision), **stored, "assignment": assignment})


def history(session: Session, assignment: str, student: str, folder: str) -> list[Decision]:
    """What was decided about the student, and about the work, which may be their group's."""
    on_work = [kind.value for kind in (Kind.DAYS_LATE, Kind.ACCEPT, Kind.VERSION, Kind.MARK)]
    shared = (DECISIONS.c.student == folder) & DECISIONS.c.kind.in_(on_work)
    return _read(session, assignment, (DECISIONS.c.student == student) | shared)


def set_from(session: Session, assignment: str, sources: Collection[str]) -> dict[str, set[str]]:
    """The marks and comments, in the log's words, that came from each of these rows of a sheet."""
    values = defaultdict(set)
    for decision in _read(session, assignment, DECISIONS.c.kind == Kind.MARK.value):
        if decision.work in sources:
            values[decision.work].add(decision.after)
    return values


def _read(session: Session, assignment: str, condition: Any) -> list[Decision]:
    rows = tables.select(session, DECISIONS, DECISIONS.c.assignment == assignment, condition)
    return [
        Decision(
            *(row.student, Kind(row.kind), row.value, row.work, row.before, row.after),
            why=row.why,
            who=row.who,
            time=row.time.replace(tzinfo=UTC),
        )
        for row in rows
    ]
