"""When an assignment is due, for the class and for each student, and who said so."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from enum import StrEnum
from typing import Self

import sqlalchemy as sql

from residgrade.course import CONFIG_FILE, Course
from residgrade.course.deadlines import extended_due, lms_due_dates
from residgrade.course.groups import groups
from residgrade.course.roster import Resolver
from residgrade.gradebook import tables
from residgrade.gradebook.decisions import Decisions, Kind
from residgrade.gradebook.tables import ASSIGNMENTS, DUE_DATES, STUDENTS, SUBMISSIONS, Session
from residlab.errors import InputError
from residlab.tables.dates import read_time


class Origin(StrEnum):
    CONFIGURATION = CONFIG_FILE
    FORMGRADER = "Formgrader"
    EXTEND = "residgrade extend"
    LMS = "the LMS's sheet"
    GROUP = "another member of the group"


@dataclass(frozen=True)
class DueDates:
    """An assignment's date can be set in two places, and the later edit counts.

    nbgrader has one column for it, which we also fill from the configuration. Keeping what was last
    seen in each place tells an edit in Formgrader from our own copy. Times are as nbgrader's.
    """

    configured: datetime | None = None
    from_formgrader: datetime | None = None
    in_force: datetime | None = None

    def after(self, configured: datetime | None, stored: datetime | None) -> Self:
        """The dates, given what the configuration and nbgrader's column hold today."""
        edited = stored != self.in_force  # in Formgrader
        reconfigured = configured != self.configured
        own = stored if edited else self.from_formgrader
        if own is None or configured is None or own == configured:
            in_force = own or configured
        elif edited and reconfigured:
            raise InputError(
                f"the due date was changed both here, to {configured:%Y-%m-%d %H:%M} UTC, and in "
                f"Formgrader, to {own:%Y-%m-%d %H:%M} UTC. Clear the one that should not count."
            )
        elif edited:
            in_force = own
        else:
            in_force = configured if reconfigured else self.in_force
        return type(self)(configured, own, in_force)


@dataclass(frozen=True)
class Schedule:
    due: datetime | None  # in the course's zone, as are those below
    extended: dict[str, datetime]  # the students who have their own due date
    origins: dict[str, Origin]  # of those
    configured: dict[str, str]  # the configuration's extensions, by student
    unknown: dict[str, str]  # why each of its other ids is nobody's
    dates: DueDates

    @property
    def origin(self) -> Origin:
        from_configuration = self.dates.in_force == self.dates.configured
        return Origin.CONFIGURATION if from_configuration else Origin.FORMGRADER

    def has_time_left(self, student: str) -> bool:
        """Whether an extension of theirs is still running."""
        return student in self.extended and self.extended[student] > datetime.now(UTC)

    def due_for(self, student: str) -> datetime | None:
        return self.extended.get(student, self.due)


def read_schedule(
    course: Course, session: Session, assignment: str, decisions: Decisions
) -> Schedule:
    try:
        for name in [*course.deadlines.due, *course.deadlines.extensions]:
            course.find_assignment(name)
        dates = _due_dates(course, session, assignment)
        configured, unknown = _configured_extensions(course, session, assignment)
        if dates.in_force is None:
            if configured or unknown:
                raise InputError("it has extensions but no due date.")
            return Schedule(None, {}, {}, {}, {}, dates)
        due = dates.in_force.replace(tzinfo=UTC).astimezone(course.timezone)
        extensions = list(_extensions(course, session, assignment, due, configured, decisions))
    except InputError as error:
        raise InputError(f"{CONFIG_FILE}, c.Deadlines, for {assignment}: {error}") from error
    extended = {student: own.astimezone(course.timezone) for student, own, _ in extensions}
    origins = {student: origin for student, _, origin in extensions}
    for members in groups(course, assignment).values():
        latest = max(extended.get(member, due) for member in members)
        for member in members:
            if latest > extended.get(member, due):
                extended[member], origins[member] = latest, Origin.GROUP
    return Schedule(due, extended, origins, configured, unknown, dates)


def store_due_date(session: Session, assignment: str, schedule: Schedule) -> None:
    tables.put(session, DUE_DATES, assignment=assignment, **asdict(schedule.dates))
    of_assignment = sql.update(ASSIGNMENTS).filter_by(name=assignment)
    session.execute(of_assignment.values(duedate=schedule.dates.in_force))


def _due_dates(course: Course, session: Session, assignment: str) -> DueDates:
    text = course.deadlines.due.get(assignment)
    configured = None if text is None else tables.stored_time(read_time(text, course.timezone))
    stored = session.scalar(sql.select(ASSIGNMENTS.c.duedate).filter_by(name=assignment))
    if rows := tables.select(session, DUE_DATES, DUE_DATES.c.assignment == assignment):
        (seen,) = rows
        return DueDates(seen.configured, seen.from_formgrader, seen.in_force).after(
            configured, stored
        )
    # With nothing seen yet, a stored date beside a configured one is an earlier release's copy.
    return DueDates(configured, None if configured else stored, configured or stored)


def _configured_extensions(
    course: Course, session: Session, assignment: str
) -> tuple[dict[str, str], dict[str, str]]:
    entries = course.deadlines.extensions.get(assignment, {})
    if not entries:
        return {}, {}
    resolver = Resolver.load(course, session.scalars(sql.select(STUDENTS.c.id)))
    by_student: dict[str, str] = {}
    unknown = {}
    for typed, extension in entries.items():
        try:
            student = resolver.resolve(typed)
        except InputError as error:
            unknown[typed] = str(error)
            continue
        if by_student.setdefault(student, extension) != extension:
            raise InputError(f"{student} has two extensions, one of them as {typed!r}.")
    return by_student, unknown


def _extensions(
    course: Course,
    session: Session,
    assignment: str,
    due: datetime,
    configured: dict[str, str],
    decisions: Decisions,
) -> Iterator[tuple[str, datetime, Origin]]:
    """A student's later entry overrules an earlier one."""
    for student, own in lms_due_dates(course, assignment).items():
        if own > due:  # the sheet also lists the class's own date, which may differ from ours
            yield student, own, Origin.LMS
    stored = sql.select(SUBMISSIONS.c.student_id, SUBMISSIONS.c.extension).join(ASSIGNMENTS)
    stored = stored.where(ASSIGNMENTS.c.name == assignment, SUBMISSIONS.c.extension.is_not(None))
    for student, extra in session.execute(stored):
        yield student, due.astimezone(UTC) + extra, Origin.FORMGRADER
    for student, when in configured.items():
        yield student, extended_due(due, when, course.timezone), Origin.CONFIGURATION
    for student, decision in decisions.of_kind(Kind.EXTENSION).items():
        reconfigured_since = configured.get(student) not in (None, decision.value["configured"])
        if not reconfigured_since:
            yield student, extended_due(due, decision.value["when"], course.timezone), Origin.EXTEND
