"""What people decided about a student's work: who, when, why, and the value before.

The log is only added to. The last decision of each kind is the one that stands.
"""

import getpass
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum, auto
from typing import Any

import sqlalchemy as sql

from residgrade.common.files import digest
from residgrade.common.wording import number
from residgrade.gradebook import tables
from residgrade.gradebook.migrations import mark_edit_from_words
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
    MARK = auto()  # only history: a MarkEdit. The mark itself is in nbgrader's table.

    @property
    def label(self) -> str:
        return self.value.replace("_", " ")


class Part(StrEnum):
    """What a marker can give to an answer."""

    MARK = "mark"
    COMMENT = "comment"
    EXTRA_CREDIT = "extra credit"


@dataclass(frozen=True)
class MarkEdit:
    question: str
    part: Part
    value: float | str | None  # the new one
    sheet_row: str = ""  # the key of the spreadsheet's row that it came from


@dataclass(frozen=True)
class Source:
    """Where a mark or a comment came from."""

    who: str
    why: str = ""
    sheet_row: str = ""


@dataclass(frozen=True)
class Decision:
    student: str
    kind: Kind
    value: Any  # None takes the earlier decision back
    work: str  # the fingerprint of the work that it was made on
    before: str  # both in words
    after: str
    why: str = ""
    who: str = field(default_factory=getpass.getuser)
    time: datetime = field(default_factory=lambda: datetime.now(UTC))

    @property
    def subject(self) -> str:
        if self.kind is Kind.MARK:
            return f"{self.value.part} on {self.value.question}"
        return self.kind.label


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
    stored = {
        "assignment": assignment,
        "kind": decision.kind.value,
        "value": vars(decision.value) if decision.kind is Kind.MARK else decision.value,
        "time": tables.stored_time(decision.time),
    }
    session.execute(sql.insert(DECISIONS), vars(decision) | stored)


def mark_edit(
    student: str,
    question: str,
    part: Part,
    before: float | str | None,
    after: float | str | None,
    source: Source,
) -> Decision:
    def in_words(value: float | str | None) -> str:
        return f"“{value}”" if isinstance(value, str) else number(value) or f"no {part}"

    edit = MarkEdit(question, part, after, source.sheet_row)
    return Decision(
        student, Kind.MARK, edit, "", in_words(before), in_words(after), source.why, source.who
    )


def history(session: Session, assignment: str, student: str, folder: str) -> list[Decision]:
    """What was decided about the student, and about the work, which may be their group's."""
    on_work = [kind.value for kind in (Kind.DAYS_LATE, Kind.ACCEPT, Kind.VERSION, Kind.MARK)]
    shared = (DECISIONS.c.student == folder) & DECISIONS.c.kind.in_(on_work)
    return _read(session, assignment, (DECISIONS.c.student == student) | shared)


def saved_from_sheets(session: Session, assignment: str) -> dict[str, dict[Part, Any]]:
    """By the key of a spreadsheet's row: the mark and the comment that last came from it."""
    saved: defaultdict[str, dict[Part, Any]] = defaultdict(dict)
    for decision in _read(session, assignment, DECISIONS.c.kind == Kind.MARK.value):
        if (edit := decision.value).sheet_row:
            saved[edit.sheet_row][edit.part] = edit.value
    return saved


def _read(session: Session, assignment: str, condition: Any) -> list[Decision]:
    rows = tables.select(session, DECISIONS, DECISIONS.c.assignment == assignment, condition)
    return list(map(_decode, rows))


def _decode(row: Any) -> Decision:
    kind, value = Kind(row.kind), row.value
    if kind is Kind.MARK:
        fields = mark_edit_from_words(row) if isinstance(value, str) else value
        value = MarkEdit(**fields | {"part": Part(fields["part"])})
    time = row.time.replace(tzinfo=UTC)
    return Decision(
        row.student, kind, value, row.work, row.before, row.after, row.why, row.who, time
    )
