"""The class as the course knows it, kept in step with rosters, folders and the gradebook."""

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from nbgrader.api import Gradebook, Student, SubmittedAssignment

from residgrade.course import Course
from residgrade.course.names import split_name, unused, words
from residgrade.course.roster import Person, Roster
from residgrade.gradebook import records
from residgrade.lms.history import History, Submitter
from residgrade.lms.people.matching import Matcher, provisional_id
from residgrade.lms.sheet import GradeSheet
from residlab.errors import InputError


def attempts_folder(course: Course, student: str, assignment: str) -> Path:
    return course.state / "attempts" / assignment / student


def short_path(course: Course, path: Path) -> str:
    return path.as_posix().removeprefix(f"{course.root.as_posix()}/")


def two_submissions(course: Course, assignment: str, one: Submitter) -> str:
    folders = [
        short_path(course, course.submitted(who, assignment)) for who in (one.rival, one.student)
    ]
    return f"two submissions, {' and '.join(folders)}; remove the one that should not count"


@contextmanager
def open_register(course: Course) -> Iterator["Register"]:
    with course.lock(), course.gradebook() as gradebook:
        yield Register(course, gradebook)


class Register:
    def __init__(self, course: Course, gradebook: Gradebook) -> None:
        self.course, self.gradebook = course, gradebook
        self.histories = {name: History.load(course, name) for name in course.assignments()}
        self.moved: list[tuple[str, str, str]] = []  # assignment, from, to
        self._rows = {row.id: row for row in gradebook.db.query(Student)}
        self._provisional = {one.student for one in self._submitters() if one.doubt}
        self.roster = Roster.load(course)
        self.roster.borrow(
            {
                student: Person(
                    row.first_name or "",
                    row.last_name or "",
                    {"email": row.email} if row.email else {},
                )
                for student, row in self._rows.items()
                if student not in self._provisional
            }
        )

    def _submitters(self) -> Iterator[Submitter]:
        for history in self.histories.values():
            yield from history.submitters.values()

    def learn(self, sheet: GradeSheet, assignment: str, is_new: bool = True) -> dict[int, str]:
        """Take in a sheet's students. Returns the student id of each of their rows."""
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

    def tie(self, assignment: str, pairs: Sequence[tuple[str, str]]) -> None:
        """The instructor's own word on whose work is whose."""
        typed = Matcher(self.roster).typed
        submitters = self.histories[assignment].submitters.values()
        for key, wanted in pairs:
            named = [one for one in submitters if one.key == key]
            named = named or [one for one in submitters if one.doubt and one.student == key]
            student = wanted if wanted in self.roster.people else typed.find(wanted)
            if len(named) != 1:
                raise InputError(
                    f"--match: {key!r} is not the id of one of {assignment}'s submitters."
                )
            if student is None:
                raise InputError(f"--match: {wanted!r} is not the id of a student on the roster.")
            self.roster.matches[named[0].label] = student
            self.roster.by_name.pop(named[0].label, None)

    def settle(self) -> None:
        """Give every submitter a student, and move work that the roster now places elsewhere."""
        matcher = Matcher(self.roster)
        for history in self.histories.values():
            _Settling(self, history, matcher).run()

    def move(self, assignment: str, old: str, new: str) -> None:
        """Move one submission with its marks. Run again after a crash, it finishes the move."""
        course, session = self.course, self.gradebook.db
        rows = {
            row.student_id: row
            for row in session.query(SubmittedAssignment).filter(
                SubmittedAssignment.student_id.in_([old, new])
            )
            if row.name == assignment
        }
        has_work = course.submitted(old, assignment).exists()
        loser = new if has_work else old  # of two, the one whose folder the instructor deleted
        if loser in rows and (has_work or len(rows) == 2):
            self.gradebook.remove_submission(assignment, loser)
            del rows[loser]
        if old in rows:
            self._row(new)
            session.flush()
            rows[old].student_id = new
            session.flush()
        if has_work or old in rows:
            records.rename_student(session, assignment, old, new)
        for folder in (course.autograded, course.feedback, course.submitted):
            source, target = folder(old, assignment), folder(new, assignment)
            if has_work or target.exists():
                shutil.rmtree(target if has_work else source, ignore_errors=True)
            _move(source, target)
        for attempt in sorted(attempts_folder(course, old, assignment).glob("*")):
            _move(attempt, attempts_folder(course, new, assignment) / attempt.name)
        self.moved.append((assignment, old, new))

    def save(self) -> None:
        self.roster.save(self.course)
        self._write_names()
        self.gradebook.db.commit()
        for history in self.histories.values():
            history.save(self.course)

    def _row(self, student: str) -> Student:
        if student not in self._rows:
            self._rows[student] = Student(id=student)
            self.gradebook.db.add(self._rows[student])
        return self._rows[student]

    def _write_names(self) -> None:
        waiting = {
            one.student: Person(*split_name(one.name)) for one in self._submitters() if one.doubt
        }
        for student, person in (waiting | self.roster.people).items():
            row = self._row(student)
            if person.name and student not in self.roster.borrowed:
                row.first_name, row.last_name = person.first[:128], person.last[:128]
            row.email = person.ids.get("email", "")[:128] or row.email
        gone = self._provisional - waiting.keys() - self.roster.people.keys()
        busy = {row.student_id for row in self.gradebook.db.query(SubmittedAssignment.student_id)}
        for student in (gone & self._rows.keys()) - busy:
            self.gradebook.db.query(Student).filter_by(id=student).delete()
            del self._rows[student]


class _Settling:
    """One assignment's submitters, moved without any landing on another's work."""

    def __init__(self, register: Register, history: History, matcher: Matcher) -> None:
        self.register, self.assignment = register, history.assignment
        self.submitters = list(history.submitters.values())
        self.found = matcher.match(self.submitters)
        self.listed = {student.casefold() for student in register.roster.people}
        self.taken = self.listed | {one.student for one in self.submitters}
        self.names = Counter(words(one.name) for one in self.submitters)

    def run(self) -> None:
        for one in self.submitters:
            student, doubt = self.found[one.label]
            one.rival = ""
            if student is None:
                self._set_aside(one, doubt)
        # The second round completes a swap.
        for _ in range(2):
            self.claimed = {(one.kind, one.student): one for one in self.submitters}
            for one in self.submitters:
                student, _ = self.found[one.label]
                if student and self._is_free(student, one):
                    self._give(one, student)
                    one.doubt = one.rival = ""
                    self.claimed[one.kind, student] = one
                elif student:
                    self._set_aside(one, f"{student} has another submission")
                    one.rival = student

    def _has_folder(self, student: str) -> bool:
        return self.register.course.submitted(student, self.assignment).exists()

    def _is_free(self, student: str, one: Submitter) -> bool:
        if one.student == student:
            return True
        if one.current and self._has_folder(one.student):
            return not self._has_folder(student)
        other = self.claimed.get((one.kind, student))
        return bool(one.student) or other is None or bool(other.current and one.kind == "folder")

    def _set_aside(self, one: Submitter, doubt: str) -> None:
        if not one.doubt or one.student.casefold() in self.listed:
            wanted = provisional_id(one, self.names[words(one.name)] > 1)
            self._give(one, unused(wanted, self.taken.__contains__))
            self.taken.add(one.student)
        one.doubt = doubt

    def _give(self, one: Submitter, student: str) -> None:
        if one.student and one.student != student:
            if one.current:
                rivals = [other for other in self._holders(student) if other is not one]
                if self._has_folder(one.student):
                    for other in rivals:
                        other.current = None
                elif rivals:
                    one.current = None
                self.register.move(self.assignment, one.student, student)
            else:
                one.seen.clear()  # so that importing it again places it
        one.student = student

    def _holders(self, student: str) -> list[Submitter]:
        return [one for one in self.submitters if one.student == student and one.current]


def _move(source: Path, target: Path) -> None:
    if source.exists() and not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(source, target)
    with suppress(OSError):
        source.parent.rmdir()
