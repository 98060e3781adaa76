"""``residgrade export`` with no assignment: each student's scores over the course, and a total."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from residgrade.common.files import write_atomically
from residgrade.common.wording import number, some
from residgrade.course import Course
from residgrade.course.assignment.spec import NotReleased
from residgrade.gradebook.results import Status, StudentResult
from residgrade.gradebook.spreadsheet import as_text, escape_formula, status_of
from residgrade.lms.history import History
from residgrade.lms.outbound.exporting import check_output
from residgrade.lms.outbound.scores import results_and_doubts
from residgrade.lms.outstanding import unmatched
from residlab.errors import InputError

_FIRST, _LAST = ["student", "last_name", "first_name"], ["total", "points", "percent", "reasons"]


@dataclass
class StudentTotal:
    student: str
    last_name: str
    first_name: str
    scores: dict[str, float] = field(default_factory=dict)  # by assignment
    points: float = 0.0  # what the total is out of
    excused: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)  # due, and not handed in: these earn nothing
    waiting: dict[str, str] = field(default_factory=dict)  # assignment -> why it has no score yet
    total: float | None = 0.0  # None while anything waits

    def add(self, assignment: str, result: StudentResult, doubt: str | None) -> None:
        if doubt:
            self.waiting[assignment] = doubt
        elif result.score is not None:
            self.scores[assignment] = result.score
        elif result.status is not Status.MISSING:
            self.waiting[assignment] = status_of(result)
        elif result.due and result.due > datetime.now(UTC):
            return  # not due yet, so its points do not count either
        else:
            self.missing.append(assignment)
        self.points += result.points
        self.total = None if self.waiting else sum(self.scores.values(), 0.0)


@dataclass
class CourseTotals:
    file: str
    assignments: list[str]
    students: list[StudentTotal]


def export_course(course: Course, output: Path | None = None) -> tuple[bytes, CourseTotals]:
    """The CSV, which is also written to ``output`` if there is one."""
    if output:
        check_output(output, roster=None)
    assignments: list[str] = []
    students: dict[str, StudentTotal] = {}
    for assignment in course.assignments():
        try:
            results, doubts = results_and_doubts(course, assignment)
        except NotReleased:
            if course.submitters(assignment):
                raise  # a total without it would be wrong
            continue
        assignments.append(assignment)
        # Nobody has missed an assignment of which nothing has been imported.
        has_begun = any(
            result.status is not Status.MISSING and not result.override for result in results
        )
        doubts = _possibly_missing(course, assignment, results) | doubts
        exports = History.load(course, assignment).exports.values()
        excused_in_lms = {student for export in exports for student in export.excused_there}
        for result in results:
            row = StudentTotal(result.student, result.last_name, result.first_name)
            row = students.setdefault(result.student, row)
            if result.status is Status.EXCUSED or result.student in excused_in_lms:
                row.excused.append(assignment)
            elif has_begun or result.override:
                row.add(assignment, result, doubts.get(result.student))
    if not assignments:
        raise InputError("No assignment has been released, so there are no scores.")
    totals = CourseTotals(
        str(output or ""), assignments, [students[key] for key in sorted(students)]
    )
    data = as_text(list(_table(totals))).encode()
    if output:
        write_atomically(output, data)
    return data, totals


def _possibly_missing(
    course: Course, assignment: str, results: list[StudentResult]
) -> dict[str, str]:
    """While some work is tied to no student, nobody's is known to be missing."""
    strays = {one.student for one in unmatched(course, assignment) if not one.rival}
    missing = [one.student for one in results if one.status is Status.MISSING] if strays else []
    doubt = f"missing, unless it is the work of {some(sorted(strays), 3)}"
    return dict.fromkeys(missing, doubt)


def _table(totals: CourseTotals) -> Iterator[list[str]]:
    names = totals.assignments
    titles = [
        f"assignment/{name}" if name in _FIRST + _LAST else escape_formula(name) for name in names
    ]
    yield [*_FIRST, *titles, *_LAST]
    for row in totals.students:
        reasons = row.waiting | dict.fromkeys(row.missing, Status.MISSING.value)
        yield [
            *map(escape_formula, (row.student, row.last_name, row.first_name)),
            *("excused" if name in row.excused else number(row.scores.get(name)) for name in names),
            number(row.total),
            number(row.points),
            number(100 * row.total / row.points, 2) if row.total is not None and row.points else "",
            escape_formula(
                "; ".join(f"{name}: {reasons[name]}" for name in names if name in reasons)
            ),
        ]


def describe_totals(totals: CourseTotals) -> Iterator[str]:
    yield f"Wrote the scores of {some(totals.assignments)} to {totals.file}."
    if waiting := [row.student for row in totals.students if row.waiting]:
        yield f"No total yet, as some work has no score: {some(waiting, 40)}"
    if missing := [row.student for row in totals.students if row.missing]:
        yield f"Missing work earns nothing in the totals of: {some(missing, 40)}"
