"""An instructor's last word: a score, an extension, lateness, or which file counts.

Each operation takes any id of a student, is logged, and is taken back with `AUTO`.
"""

import getpass
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from residgrade.common.reasons import Reason
from residgrade.common.wording import moment, number, read_number, some
from residgrade.course import CONFIG_FILE, Course
from residgrade.course.deadlines import extended_due
from residgrade.gradebook import tables
from residgrade.gradebook.decisions import EXCUSED, NOTHING, Decision, Kind, acceptance, log
from residgrade.gradebook.ledger import Ledger, open_ledger
from residgrade.gradebook.mirror import mirror
from residgrade.gradebook.results import Status, StudentResult
from residgrade.gradebook.spreadsheet import status_of
from residgrade.lms.outstanding import unmatched
from residlab.errors import InputError

AUTO = "auto"
LONGEST_REASON = 2000  # characters
MOST_SHARE = 1.5  # of the points. It allows for a bonus, and catches a percentage or a slip.


@contextmanager
def overriding(
    course: Course, assignment: str, why: str = "", who: str | None = None
) -> Iterator["Overrides"]:
    """All that is decided in the block is saved together, or not at all."""
    if len(why) > LONGEST_REASON:
        raise InputError(f"A reason may have {LONGEST_REASON} characters.")
    with course.lock(), open_ledger(course, assignment) as ledger:
        overrides = Overrides(ledger, why.strip(), who or getpass.getuser())
        yield overrides
        tables.create_ours(ledger.session)
        for decision in overrides.made:
            log(ledger.session, assignment, decision)
        ledger.session.commit()
        mirror(Ledger(ledger.gradebook, ledger.spec))


@dataclass
class Overrides:
    ledger: Ledger
    why: str
    who: str
    made: list[Decision] = field(default_factory=list)

    def find(self, typed: str) -> StudentResult:
        student = self.ledger.resolver.resolve(typed)
        if student in self.ledger.course.excluded_students:
            raise InputError(f"{student} is left out by c.CourseDirectory.student_id_exclude.")
        return self.ledger.result(student)

    def with_group(self, result: StudentResult) -> list[StudentResult]:
        return list(self.ledger.results(result.group)) or [result]

    def missing(self, typed: str) -> list[StudentResult]:
        """Those who handed in nothing and have no score; or, for "auto", those who were given one.

        So a score for all who are missing leaves alone a student who was excused, or whose
        extension is still running.
        """
        results = [one for one in self.ledger.results() if one.work == NOTHING]
        if _is_auto(typed):
            return [one for one in results if one.status is Status.OVERRIDDEN]
        strangers = unmatched(self.ledger.course, self.ledger.assignment)
        if unknown := [one.student for one in strangers if not one.rival]:
            raise InputError(
                f"Some work is tied to no student, and may be by one who seems missing: "
                f"{some(unknown)}. Match it first, or set each student's score by itself."
            )
        has_time_left = self.ledger.schedule.has_time_left
        return [one for one in results if not one.override and not has_time_left(one.student)]

    def set_score(self, results: Iterable[StudentResult], typed: str) -> None:
        """Give the final score, after any late penalty: a number, "excused", or "auto"."""
        value = self._score(typed)
        if value is not None and not self.why:
            raise InputError("Give a reason. It is kept with the score, for the day someone asks.")
        stored: object
        if isinstance(value, float):
            stored, after = {"score": value, "of": self.ledger.spec.points}, number(value)
        else:
            stored, after = value, value or AUTO
        for result in results:
            before = status_of(result) if result.score is None else number(result.score)
            self._decide(result.student, Kind.SCORE, stored, result.work, before, after)

    def extend(self, result: StudentResult, when: str) -> None:
        """``when`` is a length of time after the class's due date, a date, or "auto"."""
        schedule, zone = self.ledger.schedule, self.ledger.course.timezone
        configured = schedule.configured.get(result.student)
        if schedule.due is None:
            raise InputError(
                f"{self.ledger.assignment} has no due date to extend. "
                f"Set c.Deadlines.due in {CONFIG_FILE}."
            )
        value, after = None, AUTO
        if not _is_auto(when):
            due = extended_due(schedule.due, when, zone).astimezone(zone)
            if due < schedule.due:
                raise InputError(f"{moment(due)} is before the class's {moment(schedule.due)}.")
            value, after = {"when": when, "configured": configured}, moment(due)
        elif configured and result.student not in self.ledger.decisions.of_kind(Kind.EXTENSION):
            raise InputError(f"{result.student}'s extension is in {CONFIG_FILE}. Remove it there.")
        self._decide(result.student, Kind.EXTENSION, value, "", moment(result.due), after)

    def late_without_time(self, typed: str) -> list[StudentResult]:
        """The work that the LMS flags as late with no time, and that is not yet settled.

        For "auto", or as a correction when all of it is, it is the work that was settled.
        """
        ledger = self.ledger
        settled: list[StudentResult] = []
        waiting: list[StudentResult] = []
        for one in ledger.results():
            if _is_late_without_time(one) and one.student not in ledger.schedule.extended:
                days = ledger.decisions.on(one.folder, Kind.DAYS_LATE, one.work)
                (waiting if days is None else settled).append(one)
        return settled if _is_auto(typed) else waiting or settled

    def count_late(self, results: Iterable[StudentResult], typed: str) -> None:
        """Count such work as so many days late. 0 forgives it."""
        days = None if _is_auto(typed) else read_number(typed)
        if not _is_auto(typed) and (days is None or not 0 <= days <= 365):
            raise InputError(f"{typed[:40]!r} is not a number of days, or {AUTO}.")
        for result in {one.folder: one for one in results}.values():
            if not _is_late_without_time(result):
                raise InputError(
                    f"{result.student}'s work is not flagged as late without a time. "
                    "To move a deadline, use `residgrade extend`."
                )
            earlier = self.ledger.decisions.on(result.folder, Kind.DAYS_LATE, result.work)
            words = ["not known" if one is None else f"{one:g}" for one in (earlier, days)]
            self._decide(result.folder, Kind.DAYS_LATE, days, result.work, *words)

    def accept(self, result: StudentResult) -> None:
        """Have held work graded as it stands, in spite of a doubt."""
        self.made.append(acceptance(result, self.why, self.who))

    def choose(self, result: StudentResult, file: str) -> None:
        """Name the version that counts. "auto" takes back that choice, and any acceptance."""
        decisions, folder = self.ledger.decisions, result.folder
        earlier = decisions.on(folder, Kind.VERSION, result.work)
        before = earlier["file"] if earlier else "none chosen"
        if _is_auto(file):
            if earlier:
                self._decide(folder, Kind.VERSION, None, result.work, before, AUTO)
            if not earlier or decisions.on(folder, Kind.ACCEPT, result.work):
                self._decide(folder, Kind.ACCEPT, None, result.work, "accepted", AUTO)
            return
        versions = [earlier["file"], *earlier["rivals"]] if earlier else []
        versions += result.subjects if result.reason is Reason.TWO_VERSIONS else []
        if not versions:
            raise InputError(f"{result.student}'s work is not held over two versions.")
        if file not in versions:
            raise InputError(f"{file!r} is not one of the versions: {some(sorted(versions))}.")
        value = {"file": file, "rivals": sorted({*versions} - {file})}
        self._decide(folder, Kind.VERSION, value, result.work, before, file)

    def _score(self, typed: str) -> float | str | None:
        if _is_auto(typed):
            return None
        if typed.strip().lower() == EXCUSED:
            return EXCUSED
        score, points = read_number(typed), self.ledger.spec.points
        if score is None:
            raise InputError(f"{typed[:40]!r} is not a score. Give a number, {EXCUSED} or {AUTO}.")
        if not 0 <= score <= math.ceil(MOST_SHARE * points):
            raise InputError(f"{typed} is out of range: the assignment has {points:g} points.")
        return score

    def _decide(
        self, student: str, kind: Kind, value: object, work: str, before: str, after: str
    ) -> None:
        self.made.append(Decision(student, kind, value, work, before, after, self.why, self.who))


def _is_late_without_time(result: StudentResult) -> bool:
    return result.flagged_late and not result.submitted


def _is_auto(typed: str) -> bool:
    return typed.strip().lower() == AUTO
