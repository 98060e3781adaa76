"""What import and export did: as plain data, which ``--json`` prints, and in words."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from residgrade.common.wording import number, some
from residgrade.course import Course
from residgrade.lms.attempts import Placement
from residgrade.lms.history import Doubt, Submitter
from residgrade.lms.inbound.archive import Routine
from residgrade.lms.services import FOLDER, SERVICES
from residlab.errors import InputError


class NeedsSheet(InputError):
    """The export needs the LMS's grade sheet."""


class NeedsScale(InputError):
    """The LMS's maximum is not the assignment's, and the instructor must say whether to convert."""


class NeedsColumn(InputError):
    """No one column is plainly the assignment's. ``choices`` are each one's value and title."""

    def __init__(self, message: str, choices: list[tuple[str, str]]) -> None:
        super().__init__(message)
        self.choices = choices


@dataclass
class Imported:
    student: str
    key: str  # the LMS's id for the submitter
    name: str
    reason: Doubt | None = None  # why no student on the roster has this work
    doubt: str = ""  # the same in words
    outcome: Placement = Placement.UNCHANGED
    time: str = ""
    late: bool = False
    draft: bool = False
    notes: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)  # path in the archive -> in the course


@dataclass
class ImportReport:
    assignment: str
    service: str
    students: list[Imported] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)  # on the roster, with no submission
    left_out: list[tuple[str, Routine | str]] = field(default_factory=list)  # path, reason
    moved: list[tuple[str, str, str]] = field(default_factory=list)  # assignment, old id, new id
    earlier_attempts: str = ""  # their folder, if there are any
    groups: dict[str, list[str]] = field(default_factory=dict)  # the members, by their folder
    unknown_groups: list[str] = field(default_factory=list)  # named without their members
    undecided_groups: list[list[str]] = field(default_factory=list)


@dataclass
class ExportReport:
    assignment: str
    target: str
    file: str = ""
    column: str = ""
    scale: float = 1.0
    written: dict[str, float] = field(default_factory=dict)  # by student
    excused: list[str] = field(default_factory=list)  # those whom the file excuses
    excused_there: list[str] = field(default_factory=list)  # those whom the LMS excuses already
    to_excuse: list[str] = field(default_factory=list)  # by hand, as this LMS's files cannot
    blank: dict[str, str] = field(default_factory=dict)  # student -> why there is no grade
    remarks: dict[str, str] = field(default_factory=dict)  # student -> what to know of a grade
    notes: list[str] = field(default_factory=list)
    feedback_file: str = ""
    feedback: list[str] = field(default_factory=list)  # the students in that file


_DOUBTS = {
    Doubt.NO_ROSTER: "no roster was given",
    Doubt.NOT_LISTED: "not on the roster",
    Doubt.ANONYMOUS: "anonymous; import a new download once the LMS shows the names",
    Doubt.ROSTER_HAS_NO_NAMES: "the roster gives no names; export it with first and last names",
    Doubt.STUDENTS_SHARE_NAME: "{students} share that name",
    Doubt.SUBMITTERS_SHARE_NAME: "several submitters share that name",
    Doubt.NAME_FITS_BUT_NOT_ID: "{students} has that name, but another id",
    Doubt.ID_FITS_BUT_NOT_NAME: "the roster gives that id to {students}, who has another name",
    Doubt.UNKNOWN_GROUP: "no one group on the worksheet has that name",
    Doubt.SECOND_SUBMISSION: "two submissions, {folders}; remove the one that should not count",
}


def short_path(course: Course, path: Path) -> str:
    return path.as_posix().removeprefix(f"{course.root.as_posix()}/")


def describe_doubt(course: Course, assignment: str, one: Submitter) -> str:
    if one.doubt is None:
        return ""
    folders = (course.submitted(who, assignment) for who in (*one.candidates, one.student))
    return _DOUBTS[one.doubt].format(
        students=" and ".join(one.candidates) or "someone",
        folders=" and ".join(short_path(course, folder) for folder in folders),
    )


def describe_import(report: ImportReport) -> Iterator[str]:
    service, students = SERVICES.get(report.service, FOLDER), report.students
    counts = Counter(one.outcome for one in students)
    outcomes = ", ".join(f"{counts[kind]} {kind}" for kind in Placement if counts[kind])
    submissions = _count(len(students), "submission")
    yield f"{report.assignment}: {submissions} from {service.title}: {outcomes}."
    if report.moved:
        moves = dict.fromkeys(f"{old} -> {new}" for _, old, new in report.moved)
        yield f"Moved with their marks: {some(list(moves), 4)}"
    lists = {
        f"Late, says {service.title}": [one.student for one in students if one.late],
        "Drafts, which will be held": [one.student for one in students if one.draft],
        "Resubmitted": [one.student for one in students if one.outcome is Placement.RESUBMITTED],
        "Not used, as a later attempt is there (--replace overrules)": [
            one.student for one in students if one.outcome is Placement.OLDER
        ],
        f"Nothing handed in by {_count(len(report.missing), 'student')}": report.missing,
    }
    yield from (f"{heading}: {some(names)}" for heading, names in lists.items() if names)
    if report.earlier_attempts:
        yield f"Earlier attempts are kept in {report.earlier_attempts}"
    yield from _describe_groups(report)
    notes = (f"{one.student}: {note}" for one in students for note in one.notes)
    yield from _section("To look at:", notes)
    doubts = Counter(one.reason for one in students)
    if doubts[Doubt.ANONYMOUS]:
        yield f"{doubts[Doubt.ANONYMOUS]} {_DOUBTS[Doubt.ANONYMOUS]}."
    told_elsewhere = (None, Doubt.NO_ROSTER, Doubt.ANONYMOUS, Doubt.SECOND_SUBMISSION)
    yield from _section(
        "Tied to no student until you import with a newer --roster, or with --match ID=STUDENT:",
        (
            f"{one.student} (ID {one.key}): {one.doubt}"
            for one in students
            if one.reason not in told_elsewhere
        ),
    )
    routine = Counter(reason for _, reason in report.left_out if isinstance(reason, Routine))
    lines = [f"{path}: {why}" for path, why in report.left_out if not isinstance(why, Routine)]
    lines += [f"{_count(n, 'file')}: {reason}" for reason, n in routine.items()]
    yield from _section("Left out:", lines)
    if doubts[Doubt.NO_ROSTER] and service is not FOLDER:
        yield f"No roster yet. For logins and the export, add --roster with {service.sheet_help}."
    if "submitted" in service.headers and not any(one.time for one in students):
        yield f"No submission times are known: they come with --roster, from {service.sheet_help}."


def _describe_groups(report: ImportReport) -> Iterator[str]:
    command = f"residgrade group {shlex.quote(report.assignment)}"
    if report.groups:
        size = sum(map(len, report.groups.values()))
        groups = _count(len(report.groups), "group")
        yield f"{groups} with {size} members: `{command}` lists them."
    if report.unknown_groups:
        yield (
            f"These seem to be groups, and each grade would reach one member only: "
            f"{some(report.unknown_groups)}. Run `{command} --from FILE` with "
            f"{SERVICES[report.service].groups_help}."
        )
    for members in report.undecided_groups:
        yield (
            f"{some(members)} handed in different work. Say whose counts: "
            f"`{command} {shlex.join(members)} --work STUDENT`."
        )


def describe_export(report: ExportReport) -> Iterator[str]:
    service = SERVICES.get(report.target)
    column = f", column {report.column!r}" if report.column else ""
    scale = f", multiplied by {number(report.scale)}" if report.scale != 1 else ""
    yield f"Wrote {_count(len(report.written), 'grade')} to {report.file}{column}{scale}."
    if report.excused:
        yield f"Excused in that file: {some(report.excused, 40)}"
    if service and report.to_excuse:
        yield (
            f"{service.title}'s files cannot excuse anyone. Do that in {service.excuse_help}, "
            f"for: {some(report.to_excuse, 40)}"
        )
    yield from _section("No grade was written for:", _grouped(report.blank))
    yield from _section("To look at:", (f"{who}: {what}" for who, what in report.remarks.items()))
    yield from report.notes
    if service and (report.written or report.excused):
        yield f"Upload {report.file} in {service.title}: {service.upload_help}."
    if service and report.feedback:
        pages = f"the feedback of {_count(len(report.feedback), 'student')}"
        yield f"Upload {report.feedback_file}, {pages}: {service.feedback_help}."


def _grouped(reasons: Mapping[str, str]) -> Iterator[str]:
    by_reason = defaultdict(list)
    for student, reason in reasons.items():
        by_reason[reason].append(student)
    for reason, students in sorted(by_reason.items(), key=lambda group: (len(group[1]), group[0])):
        yield f"{some(students, 40)}: {reason}"


def _section(heading: str, lines: Iterable[str], most: int = 100) -> Iterator[str]:
    if listed := list(lines):
        yield heading
        yield from (f"  {line}" for line in listed[:most])
        if listed[most:]:
            yield f"  and {len(listed) - most} more, which --json lists"


def _count(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"
