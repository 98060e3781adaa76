"""The reports of import and export, as lines for a person."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from residgrade.lms.inbound.archive import CLUTTER
from residgrade.lms.inbound.handins import RECEIPT
from residgrade.lms.inbound.placing import Outcome
from residgrade.lms.people.matching import NAMELESS, NO_ROSTER
from residgrade.lms.reports import ExportReport, ImportReport
from residgrade.lms.services import FOLDER, SERVICES
from residgrade.wording import number, some


def tell_import(report: ImportReport) -> Iterator[str]:
    service, students = SERVICES.get(report.service, FOLDER), report.students
    counts = Counter(one.outcome for one in students)
    outcomes = ", ".join(f"{counts[outcome]} {outcome}" for outcome in Outcome if counts[outcome])
    yield f"{report.assignment}: {_count(students, 'submission')} from {service.title}: {outcomes}."
    if report.moved:
        moves = dict.fromkeys(f"{old} -> {new}" for _, old, new in report.moved)
        yield f"Moved with their marks: {some(list(moves), 4)}"
    if late := [one.student for one in students if one.late]:
        yield f"Late, says {service.title}: {some(late)}"
    if again := [one.student for one in students if one.outcome is Outcome.RESUBMITTED]:
        yield f"Resubmitted: {some(again)}"
    if older := [one.student for one in students if one.outcome is Outcome.OLDER]:
        yield f"Not used, as a later attempt is there (--replace overrules): {some(older)}"
    if report.earlier_attempts:
        yield f"Earlier attempts are kept in {report.earlier_attempts}"
    if report.missing:
        yield f"Nothing from {len(report.missing)}: {some(report.missing)}"
    yield from _section(
        "To look at:", (f"{one.student}: {n}" for one in students for n in one.notes)
    )
    doubts = [one for one in students if one.doubt not in ("", NO_ROSTER, NAMELESS)]
    if nameless := sum(one.doubt == NAMELESS for one in students):
        yield f"{nameless} {NAMELESS}."
    yield from _section(
        "Tied to no student until you import with a newer --roster, or with --match ID=STUDENT:",
        (f"{one.student} (ID {one.key}): {one.doubt}" for one in doubts),
    )
    routine = Counter(reason for _, reason in report.left_out if reason in (CLUTTER, RECEIPT))
    lines = [f"{path}: {reason}" for path, reason in report.left_out if reason not in routine]
    lines += [f"{_count(range(n), 'file')}: {reason}" for reason, n in routine.items()]
    yield from _section("Left out:", lines)
    if any(one.doubt == NO_ROSTER for one in students) and service is not FOLDER:
        yield f"No roster yet. For logins and the export, add --roster with {service.sheet_help}."
    if "submitted" in service.headers and not any(one.time for one in students):
        yield f"No submission times are known: they come with --roster, from {service.sheet_help}."
    yield f"Next: residgrade grade {shlex.quote(report.assignment)}"


def tell_export(report: ExportReport) -> Iterator[str]:
    service = SERVICES.get(report.target)
    column = f", column {report.column!r}" if report.column else ""
    scale = f", multiplied by {number(report.scale)}" if report.scale != 1 else ""
    yield f"Wrote {_count(report.written, 'grade')} to {report.file}{column}{scale}."
    yield from _section("No grade was written for:", _grouped(report.blank))
    yield from _section("To look at:", (f"{who}: {what}" for who, what in report.remarks.items()))
    yield from report.notes
    if service and report.written:
        yield f"Upload {report.file} in {service.title}: {service.upload_help}."
    if service and report.feedback:
        pages = f"the feedback of {_count(report.feedback, 'student')}"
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


def _count(things: Sequence[object] | Mapping[str, object], noun: str) -> str:
    return f"{len(things)} {noun}{'s' * (len(things) != 1)}"
