"""What an assignment's dealings with the LMS still need, for ``status`` and the desk."""

from collections.abc import Sequence
from dataclasses import dataclass

from residgrade.course import Course
from residgrade.course.groups import Grouping
from residgrade.gradebook.results import StudentResult
from residgrade.lms.history import History
from residgrade.lms.outbound.exporting import scores_digest
from residgrade.lms.people.register import two_submissions
from residgrade.lms.services import SERVICES
from residgrade.lms.sheet import GradeSheet


@dataclass(frozen=True)
class Unmatched:
    """Work that is tied to no student."""

    student: str  # the provisional id of its folder
    key: str  # the LMS's id for the submitter
    name: str
    sentence: str
    rival: str  # the student whose it is, if they have another submission


@dataclass(frozen=True)
class NextExport:
    target: str  # "csv", or the name of an LMS
    file: str
    needs_sheet: bool
    was_exported: bool
    is_current: bool  # the last export holds today's scores


def unmatched(course: Course, assignment: str) -> list[Unmatched]:
    def has_work(student: str) -> bool:
        return course.submitted(student, assignment).exists()

    return [
        Unmatched(
            one.student,
            one.key,
            one.name,
            f"{one.rival} has {two_submissions(course, assignment, one)}"
            if one.rival
            else one.doubt,
            one.rival,
        )
        for one in History.load(course, assignment).submitters.values()
        if one.doubt and has_work(one.student) and (not one.rival or has_work(one.rival))
    ]


def undecided_groups(course: Course, assignment: str) -> list[list[str]]:
    """The members of each group for which nobody has said whose work counts."""
    return [group.members for group in Grouping.load(course, assignment).named if not group.folder]


def next_export(course: Course, assignment: str, results: Sequence[StudentResult]) -> NextExport:
    """Where the grades go: to the LMS that the work came from, or that they went to before."""
    history = History.load(course, assignment)
    target = history.service or min(history.exports.keys() - {"csv"}, default="csv")
    last = history.exports.get(target)
    return NextExport(
        target,
        last.file if last else f"{assignment}-{'grades' if target == 'csv' else target}.csv",
        target != "csv" and not GradeSheet.remembered(course, SERVICES[target], assignment),
        was_exported=last is not None,
        is_current=last is not None and last.scores == scores_digest(results),
    )
