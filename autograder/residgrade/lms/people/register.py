"""The class as the course knows it, kept in step with rosters, folders and the gradebook."""

import shutil
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sql
from nbgrader.api import Gradebook, SubmittedAssignment

from residgrade.course import Course
from residgrade.course.groups import rename_member
from residgrade.course.names import split_name, unused, words
from residgrade.course.roster import Person, Resolver, Roster
from residgrade.gradebook import decisions, records, tables
from residgrade.gradebook.decisions import Decision, Kind
from residgrade.gradebook.tables import STUDENTS, SUBMISSIONS
from residgrade.lms.attempts import attempts_folder
from residgrade.lms.gradesheet import GradeSheet
from residgrade.lms.history import Doubt, History, Submitter
from residgrade.lms.people.listings import publish_listings
from residgrade.lms.people.matching import Match, Matcher, provisional_id
from residlab.errors import InputError


@contextmanager
def open_register(course: Course) -> Iterator["Register"]:
    with course.lock(), course.gradebook() as gradebook:
        yield Register(course, gradebook)


class Register:
    def __init__(self, course: Course, gradebook: Gradebook) -> None:
        self.course, self.gradebook = course, gradebook
        self.histories = {name: History.load(course, name) for name in course.assignments()}
        self.moved: list[tuple[str, str, str]] = []  # assignment, from, to
        self._rows = {row.id: row._asdict() for row in gradebook.db.execute(STUDENTS.select())}
        self.roster = Roster.load(course)
        self.roster.provisional |= self._waiting().keys()
        self.roster.borrow(
            {
                student: Person(
                    row["first_name"] or "",
                    row["last_name"] or "",
                    {"email": row["email"]} if row["email"] else {},
                )
                for student, row in self._rows.items()
                if student not in self.roster.provisional
            }
        )

    def _waiting(self) -> dict[str, Submitter]:
        """The submitters who are tied to no student, by provisional id."""
        submitters = (one for past in self.histories.values() for one in past.submitters.values())
        return {one.student: one for one in submitters if one.doubt}

    def learn(self, sheet: GradeSheet, assignment: str, is_new: bool = True) -> dict[int, str]:
        """Take in a sheet's students, and what it says of their work. Gives each row's student."""
        self.histories[assignment].listings |= sheet.listings(assignment, self.course.timezone)
        # A row of Moodle's blind marking is nobody's yet.
        people = {
            at: one for at, one in sheet.people(assignment).items() if one.name or one.has_typed_id
        }
        # A student in two sections can be listed twice.
        distinct = {tuple(person.ids.items()): person for person in people.values()}
        students = dict(
            zip(distinct, self.roster.learn(list(distinct.values()), is_new), strict=True)
        )
        return {at: students[tuple(person.ids.items())] for at, person in people.items()}

    def require_own(self, sheet: GradeSheet, assignment: str) -> None:
        """Refuse another assignment's sheet of groups, whose names would fit this one's too."""
        rows = sheet.listings(assignment, self.course.timezone)
        keys = {label.rpartition(":")[2] for label, row in rows.items() if row.group}
        for name, history in self.histories.items():
            if name != assignment and keys & {
                label.rpartition(":")[2] for label in history.listings
            }:
                raise InputError(f"{sheet.file} is the worksheet of {name}, not of {assignment}.")

    def tie(self, assignment: str, pairs: Sequence[tuple[str, str]]) -> None:
        """The instructor's own word on whose work is whose."""
        submitters = self.histories[assignment].submitters.values()
        for key, typed in pairs:
            named = [one for one in submitters if one.key == key]
            named = named or [one for one in submitters if one.doubt and one.student == key]
            if len(named) != 1:
                raise InputError(f"{key!r} is not the id of one of {assignment}'s submitters.")
            student = Resolver.of(self.roster.people).resolve(typed)
            if self.roster.matches.get(named[0].label) != student:
                self.log(
                    assignment,
                    student,
                    "",
                    f"has the work of {named[0].name or 'ID'} {named[0].key}",
                )
            self.roster.matches[named[0].label] = student
            self.roster.by_name.pop(named[0].label, None)

    def log(self, assignment: str, student: str, before: str, after: str, why: str = "") -> None:
        """Add to the student's history. It is committed when the register is saved."""
        tables.create_ours(self.gradebook.db)
        decision = Decision(student, Kind.IDENTITY, None, "", before, after, why)
        decisions.log(self.gradebook.db, assignment, decision)

    def settle(self) -> None:
        """Give every submitter a student, move work to where it now belongs, and save."""
        self.save()  # a run that is killed among the moves leaves the next all that it knew
        matcher = Matcher(self.roster)
        for history in self.histories.values():
            _Settling(self, history, matcher).run()
        self.save()
        for history in self.histories.values():
            publish_listings(self.course, history, matcher)

    def move(self, assignment: str, old: str, new: str) -> None:
        """Move one submission with its marks. Run again after a crash, it finishes the move."""
        has_work = self.course.submitted(old, assignment).exists()
        self._move_marks(assignment, old, new, has_work)
        steps = (self.course.submitted, self.course.autograded, self.course.feedback)
        folders = [(folder(old, assignment), folder(new, assignment)) for folder in steps]
        for source, target in folders[1:]:
            # What was made from the one of two submissions that the instructor removed.
            if has_work or target.exists():
                shutil.rmtree(target if has_work else source, ignore_errors=True)
        for source, target in folders:
            _move(source, target)
        for attempt in sorted(attempts_folder(self.course, old, assignment).glob("*")):
            _move(attempt, attempts_folder(self.course, new, assignment) / attempt.name)
        rename_member(self.course, assignment, old, new)
        self.moved.append((assignment, old, new))

    def _move_marks(self, assignment: str, old: str, new: str, has_work: bool) -> None:
        session = self.gradebook.db
        rows = {
            row.student_id: row
            for row in session.query(SubmittedAssignment).filter(
                SubmittedAssignment.student_id.in_([old, new])
            )
            if row.name == assignment
        }
        removed = new if has_work else old
        if removed in rows and (has_work or len(rows) == 2):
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
        strangers = {student: Person(*split_name(one.name)) for student, one in waiting.items()}
        wanted: dict[str, dict[str, str]] = {}
        for student, person in (strangers | self.roster.people).items():
            wanted[student] = {"email": person.ids["email"][:128]} if "email" in person.ids else {}
            if person.name and student not in self.roster.borrowed:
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


class _Settling:
    """One assignment's submitters, moved without any landing on another's work."""

    def __init__(self, register: Register, history: History, matcher: Matcher) -> None:
        self.register, self.assignment = register, history.assignment
        self.submitters = list(history.submitters.values())
        self.matches = matcher.match(history, self._has_folder)
        self.listed = {student.casefold() for student in register.roster.people}
        self.taken = self.listed | {one.student for one in self.submitters}
        self.names = Counter(words(one.name) for one in self.submitters)
        self.vacated: set[str] = set()  # since the last save

    def run(self) -> None:
        for one in self.submitters:
            if self.matches[one.label].student is None:
                self._set_aside(one, self.matches[one.label])
            elif one.rival:  # should a crash have come before its move
                self._set_aside(one, Match(None, one.doubt, (one.rival,)))
        # The second round completes a swap.
        for _ in range(2):
            claimed = {(one.kind, one.student): one for one in self.submitters}
            for one in self.submitters:
                student = self.matches[one.label].student
                if student is None:
                    continue
                if self._would_displace(one, student, claimed.get((one.kind, student))):
                    self._set_aside(one, Match(None, Doubt.SECOND_SUBMISSION, (student,)))
                else:
                    self._give(one, student)
                    one.doubt, one.candidates = None, []
                    claimed[one.kind, student] = one

    def _has_folder(self, student: str) -> bool:
        return self.register.course.submitted(student, self.assignment).exists()

    def _would_displace(self, one: Submitter, student: str, claimant: Submitter | None) -> bool:
        """Whether giving the student this submitter's work would put it in the place of other work.

        ``claimant`` is a submitter from the same source who has been given the student already.
        """
        if one.student == student:
            return False
        if one.student:
            # Known before under another id. Only a folder that has to move can land on another.
            brings_folder = one.current is not None and self._has_folder(one.student)
            return brings_folder and self._has_folder(student)
        if claimant is None:
            return False  # work from another source, such as email, is an earlier attempt
        # An LMS has one id for a student, so a second id is someone else's. A plain folder may bear
        # any of the student's ids, so it is a resubmission, unless both came in one download.
        is_resubmission = one.kind == "folder" and claimant.current is not None
        return not is_resubmission

    def _set_aside(self, one: Submitter, match: Match) -> None:
        has_provisional_id = one.doubt is not None and one.student.casefold() not in self.listed
        one.doubt, one.candidates = match.doubt, list(match.candidates)
        if not has_provisional_id:
            if one.rival and one.current:
                self.register.save()  # once the folder has moved, nothing else shows why
            wanted = provisional_id(one, self.names[words(one.name)] > 1)
            self._give(one, unused(wanted, self.taken.__contains__))
            self.taken.add(one.student)

    def _give(self, one: Submitter, student: str) -> None:
        if one.student not in ("", student):
            if one.current:
                self._move_work(one, student)
            else:
                one.seen.clear()  # so that importing it again places it
        one.student = student

    def _move_work(self, one: Submitter, student: str) -> None:
        if student in self.vacated:
            self.register.save()  # or, after a crash, the newcomer would pass for the one who left
            self.vacated.clear()
        holders = [other for other in self.submitters if other.student == student and other.current]
        # Where there were two submissions, the one whose folder is left counts.
        if self._has_folder(one.student):
            for other in holders:
                other.current = None
        elif holders:
            one.current = None
        self.register.move(self.assignment, one.student, student)
        self.vacated.add(one.student)


def _move(source: Path, target: Path) -> None:
    if source.exists() and not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(source, target)
    with suppress(OSError):
        source.parent.rmdir()
