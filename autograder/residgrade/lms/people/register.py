"""The class as the course knows it, kept in step with rosters, folders and the gradebook."""

import getpass
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sql
from nbgrader.api import Gradebook, SubmittedAssignment

from residgrade.course import Course
from residgrade.course.groups import rename_member
from residgrade.course.names import split_name
from residgrade.course.roster import Person, Resolver, Roster
from residgrade.gradebook import decisions, records, tables
from residgrade.gradebook.decisions import Decision, Kind
from residgrade.gradebook.tables import STUDENTS, SUBMISSIONS
from residgrade.lms.attempts import attempts_folder
from residgrade.lms.gradesheet import GradeSheet
from residgrade.lms.history import AttemptRecord, History, Submitter, split_label
from residgrade.lms.people.enrolment import enrol
from residlab.errors import InputError

AUTO = "auto"  # in the place of a student, it takes a match back


@contextmanager
def open_register(course: Course, who: str = "") -> Iterator["Register"]:
    """Decisions are logged as made by ``who``, or else by the account that runs this."""
    with course.lock(), course.gradebook() as gradebook:
        yield Register(course, gradebook, who)


class Register:
    """The roster, every assignment's history and the gradebook's students, saved together."""

    def __init__(self, course: Course, gradebook: Gradebook, who: str) -> None:
        self.course, self.gradebook, self.who = course, gradebook, who
        self.histories = {name: History.load(course, name) for name in course.assignments()}
        self.moved: list[tuple[str, str, str]] = []  # assignment, from, to
        self._rows = {row.id: row._asdict() for row in gradebook.db.execute(STUDENTS.select())}
        self.roster = roster = Roster.load(course)
        roster.provisional |= self._waiting().keys()
        for student, row in self._rows.items():
            if student not in roster.people and student not in roster.provisional:
                first, last = row["first_name"] or "", row["last_name"] or ""
                ids = {"email": row["email"]} if row["email"] else {}
                roster.people[student] = Person(first, last, ids)
                roster.gradebook_only.add(student)

    def _waiting(self) -> dict[str, Submitter]:
        """The submitters who are tied to no student, by provisional id."""
        submitters = (one for past in self.histories.values() for one in past.submitters.values())
        return {one.student: one for one in submitters if one.doubt}

    def take_sheet(self, sheet: GradeSheet, assignment: str, is_new: bool = True) -> dict[int, str]:
        """Take in a sheet's students, and what it says of their work. Gives each row's student."""
        listings = sheet.listings(assignment, self.course.timezone)
        self.histories[assignment].listings |= listings
        # A row of Moodle's blind marking is nobody's yet.
        people = {
            at: one for at, one in sheet.people(assignment).items() if one.name or one.has_typed_id
        }
        # A student in two sections can be listed twice.
        distinct = {tuple(person.ids.items()): person for person in people.values()}
        enrolled = enrol(self.roster, list(distinct.values()), is_new)
        students = dict(zip(distinct, enrolled, strict=True))
        return {at: students[tuple(person.ids.items())] for at, person in people.items()}

    def refuse_other_worksheet(self, sheet: GradeSheet, assignment: str) -> None:
        """Another assignment's worksheet has the same groups, so its names would fit this one."""
        listings = sheet.listings(assignment, self.course.timezone)
        keys = {split_label(row)[1] for row, listing in listings.items() if listing.group}
        for other, history in self.histories.items():
            if other != assignment and any(split_label(row)[1] in keys for row in history.listings):
                raise InputError(f"{sheet.file} is the worksheet of {other}, not of {assignment}.")

    def match(self, assignment: str, key: str, typed: str) -> None:
        """Remember the instructor's word on whose work a submitter's is, or take it back."""
        submitters = self.histories[assignment].submitters.values()
        named = [one for one in submitters if one.key == key]
        named = named or [one for one in submitters if one.doubt and one.student == key]
        if len(named) != 1:
            raise InputError(f"{key!r} is not the id of one of {assignment}'s submitters.")
        label, work = named[0].label, f"the work of {named[0].name or 'ID'} {named[0].key}"
        student = None if typed.lower() == AUTO else Resolver(self.roster.people).resolve(typed)
        before = self.roster.matches.pop(label, None)
        if before and before != student:
            self.log(assignment, before, f"has {work}", f"it is {student}'s" if student else AUTO)
        if student:
            self.roster.matches[label] = student
            self.roster.by_name.pop(label, None)
            if student != before:
                self.log(assignment, student, "", f"has {work}")

    def log(self, assignment: str, student: str, before: str, after: str, why: str = "") -> None:
        """Add to the student's history. It is committed when the register is saved."""
        tables.create_ours(self.gradebook.db)
        who = self.who or getpass.getuser()
        decision = Decision(student, Kind.IDENTITY, None, "", before, after, why, who)
        decisions.log(self.gradebook.db, assignment, decision)

    def move(self, assignment: str, old: str, new: str, attempts: Sequence[AttemptRecord]) -> None:
        """Move one submission with its marks. Run again after a crash, it finishes the move."""
        course = self.course
        has_work = course.submitted(old, assignment).exists()
        self._move_marks(assignment, old, new, has_work)
        # Where there were two submissions, drop what was made from the one that was removed.
        for folder in (course.autograded, course.feedback):
            if has_work:
                shutil.rmtree(folder(new, assignment), ignore_errors=True)
            elif folder(new, assignment).exists():
                shutil.rmtree(folder(old, assignment), ignore_errors=True)
        for folder in (course.submitted, course.autograded, course.feedback):
            _move(folder(old, assignment), folder(new, assignment))
        own = tuple(attempt.short_digest for attempt in attempts)
        for earlier in sorted(attempts_folder(course, old, assignment).glob("*")):
            # Under a student's own id there may be attempts from other submitters, which stay.
            if old not in self.roster.people or earlier.name.endswith(own):
                _move(earlier, attempts_folder(course, new, assignment) / earlier.name)
        rename_member(course, assignment, old, new)
        self.moved.append((assignment, old, new))

    def _move_marks(self, assignment: str, old: str, new: str, has_work: bool) -> None:
        session = self.gradebook.db
        of_both = session.query(SubmittedAssignment).filter(
            SubmittedAssignment.student_id.in_([old, new])
        )
        rows = {row.student_id: row for row in of_both if row.name == assignment}
        # Where there were two submissions, drop the marks of the one that was removed.
        if new in rows and (has_work or old in rows):
            removed = new if has_work else old
            self.gradebook.remove_submission(assignment, removed)
            del rows[removed]
        if old in rows:
            self._write_rows({new: {}})
            rows[old].student_id = new
            session.flush()
        if has_work or old in rows:
            is_student = old in self.roster.people  # who keeps their extension or excuse
            records.rename_student(session, assignment, old, new, is_student=is_student)

    def save(self) -> None:
        # The roster comes first, so that no provisional id in the gradebook passes for a student's.
        waiting = self._waiting()
        self.roster.provisional |= waiting.keys()
        self.roster.save(self.course)
        self._write_names(waiting)
        self.gradebook.db.commit()
        for history in self.histories.values():
            history.save(self.course)
        if self.roster.provisional != waiting.keys():
            self.roster.provisional = set(waiting)
            self.roster.save(self.course)

    def _write_names(self, waiting: Mapping[str, Submitter]) -> None:
        """Name everyone in the gradebook, and drop the provisional ids that are out of use."""
        strangers = {student: Person(*split_name(one.name)) for student, one in waiting.items()}
        wanted: dict[str, dict[str, str]] = {}
        for student, person in (strangers | self.roster.people).items():
            wanted[student] = {"email": person.ids["email"][:128]} if "email" in person.ids else {}
            if person.name and student not in self.roster.gradebook_only:
                wanted[student] |= {
                    "first_name": person.first[:128],
                    "last_name": person.last[:128],
                }
        self._write_rows(wanted)
        if gone := (self.roster.provisional & self._rows.keys()) - wanted.keys():
            busy = self.gradebook.db.scalars(sql.select(SUBMISSIONS.c.student_id))
            for student in gone - set(busy):
                self.gradebook.db.execute(sql.delete(STUDENTS).filter_by(id=student))
                del self._rows[student]

    def _write_rows(self, wanted: Mapping[str, Mapping[str, str]]) -> None:
        """Give each of these students a row in the gradebook, with these values."""
        empty, new = dict.fromkeys(STUDENTS.c.keys()), []
        for student, values in wanted.items():
            if student not in self._rows:
                self._rows[student] = {**empty, "id": student, **values}
                new.append(self._rows[student])
            elif not values.items() <= self._rows[student].items():
                self._rows[student] |= values
                self.gradebook.db.execute(sql.update(STUDENTS).filter_by(id=student).values(values))
        if new:
            self.gradebook.db.execute(sql.insert(STUDENTS), new)


def _move(source: Path, target: Path) -> None:
    if source.exists() and not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(source, target)
    with suppress(OSError):
        source.parent.rmdir()
