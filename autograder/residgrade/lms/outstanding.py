"""What an assignment's dealings with the LMS still need, for ``status`` and the desk."""

from collections.abc import Sequence
from dataclasses import dataclass

from residgrade.common.files import digest
from residgrade.course import Course
from residgrade.course.groups import AssignmentGroups
from residgrade.gradebook.results import StudentResult
from residgrade.lms.gradesheet import GradeSheet
from residgrade.lms.history import Doubt, History
from residgrade.lms.reports import describe_doubt
from residgrade.lms.services import SERVICES


@dataclass(frozen=True)
class Unmatched:
    """Work that is tied to no student."""

    student: str  # the provisional id of its folder
    key: str  # the LMS's id for the submitter
    name: str
    doubt: Doubt
    sentence: str
    candidates: list[str]  # the students whose it may be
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
            one.doubt,
            describe_doubt(course, assignment, one),
            one.candidates,
            one.rival,
        )
        for one in History.load(course, assignment).submitters.values()
        if one.doubt and has_work(one.student) and (not one.rival or has_work(one.rival))
    ]


def undecided_groups(course: Course, assignment: str) -> list[list[str]]:
    """The members of each group that handed in different versions, in no known order."""
    return [
        group.members
        for group in AssignmentGroups.load(course, assignment).in_force()
        if group.counting_folder(course, assignment) is None
    ]


def contested(course: Course, assignment: str) -> dict[str, str]:
    """The students for whom it is open which work counts, each with the reason."""
    rivals = {one.rival: one.sentence for one in unmatched(course, assignment) if one.rival}
    reason = "their group handed in different work; say whose counts with `residgrade group`"
    members = [member for group in undecided_groups(course, assignment) for member in group]
    return rivals | dict.fromkeys(members, reason)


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


def scores_digest(results: Sequence[StudentResult]) -> str:
    return digest(
        {one.student: one.score for one in results if one.score is not None or one.override}
    )
