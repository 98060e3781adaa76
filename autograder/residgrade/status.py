"""Where each assignment stands, and the next step. Every command and page takes it from here."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum, auto

from residgrade.common.reasons import Action, Reason
from residgrade.common.wording import moment, some
from residgrade.course import Course
from residgrade.course.assignment.spec import NotReleased, require_current
from residgrade.feedback import is_current
from residgrade.gradebook.ledger import Ledger, open_ledger
from residgrade.gradebook.results import Status, StudentResult
from residgrade.lms.outstanding import NextExport, next_export, undecided_groups, unmatched
from residlab.errors import InputError

# How each action is taken on the command line.
ADVICE = {
    Action.GRADE: "residgrade grade {assignment}",
    Action.ACCEPT: "residgrade grade {assignment} --accept {student}",
    Action.CHOOSE: "residgrade choose {assignment} {student} FILE",
    Action.REPLACE: "mend or replace the file, and grade again",
    Action.EXTEND: "residgrade late {assignment} DAYS",
    Action.INSTALL: "install those that you know (students chose the names), and grade again",
    Action.IDENTIFY: "import again with --roster",
    Action.MEND: "mend the test or key, and grade again",
    Action.DECIDE: "residgrade set {assignment} {student} SCORE|excused|auto --reason TEXT",
}


class NextStep(StrEnum):
    RELEASE = auto()
    IMPORT = auto()
    GRADE = auto()
    MARK = auto()
    FEEDBACK = auto()
    EXPORT = auto()
    SETTLE = auto()


class Stage(StrEnum):
    NO_MASTER = "has no master"
    UNREADABLE = "cannot be read"
    NOT_RELEASED = "not released"
    CHANGED = "changed since its release"
    NOT_DUE = "not due yet"
    NO_SUBMISSIONS = "no submissions yet"
    TO_GRADE = "ready to grade"
    TO_MARK = "waiting for marks"
    GRADED = "graded"
    TO_EXPORT = "ready to export"
    EXPORT_OUTDATED = "scores changed since the export"
    HELD_WORK = "held work remains"
    EXPORTED = "exported"


NEXT_STEPS = {
    Stage.NOT_RELEASED: NextStep.RELEASE,
    Stage.CHANGED: NextStep.RELEASE,
    Stage.NOT_DUE: NextStep.IMPORT,
    Stage.NO_SUBMISSIONS: NextStep.IMPORT,
    Stage.TO_GRADE: NextStep.GRADE,
    Stage.TO_MARK: NextStep.MARK,
    Stage.GRADED: NextStep.FEEDBACK,
    Stage.TO_EXPORT: NextStep.EXPORT,
    Stage.EXPORT_OUTDATED: NextStep.EXPORT,
    Stage.HELD_WORK: NextStep.SETTLE,
}


@dataclass
class Standing:
    assignment: str
    stage: Stage
    step: NextStep | None = None
    next: str = ""  # the command that takes it
    due: str = ""  # in the course's time zone
    counts: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # what only a person can do
    target: str = ""  # where the grades go: "csv", or an LMS. Empty unless the release can be read.


def orphans(course: Course) -> list[Standing]:
    """Graded assignments whose master was renamed or removed."""
    with course.gradebook() as gradebook:
        names = {one.name for one in gradebook.assignments if one.num_submissions}
    note = "Its grades are kept. To use them, put its master back in the source folder."
    return [
        Standing(name, Stage.NO_MASTER, notes=[note])
        for name in sorted(names - {*course.assignments()})
    ]


def standing(course: Course, assignment: str) -> Standing:
    try:
        with open_ledger(course, assignment) as ledger:
            return standing_of(ledger, list(ledger.results()))
    except NotReleased:
        command = f"residgrade release {shlex.quote(assignment)}"
        return Standing(assignment, Stage.NOT_RELEASED, NextStep.RELEASE, command)
    except InputError as error:  # one assignment's broken key must not hide the others
        return Standing(assignment, Stage.UNREADABLE, notes=[str(error)])


def standing_of(ledger: Ledger, results: Sequence[StudentResult]) -> Standing:
    export = next_export(ledger.course, ledger.assignment, results)
    stage = _stage(ledger, results, export)
    step, due = NEXT_STEPS.get(stage), ledger.schedule.due
    return Standing(
        ledger.assignment,
        stage,
        step,
        _command(ledger.assignment, step, export) if step else "",
        f"{moment(due)}, set in {ledger.schedule.origin}" if due else "",
        dict(sorted(Counter(map(_label, results)).items())),
        list(_notes(ledger, results)),
        export.target,
    )


def _label(result: StudentResult) -> str:
    if result.unmarked:
        return "to mark"
    return Status.GRADED.value if result.status is Status.REPAIRED else result.status.value


def _stage(ledger: Ledger, results: Sequence[StudentResult], export: NextExport) -> Stage:
    course, assignment, due = ledger.course, ledger.assignment, ledger.schedule.due
    try:
        require_current(ledger.spec)
    except NotReleased:
        return Stage.CHANGED
    statuses = {result.status for result in results}
    if statuses <= {Status.MISSING, Status.EXCUSED}:
        return Stage.NOT_DUE if due and due > datetime.now(UTC) else Stage.NO_SUBMISSIONS
    if Status.UNGRADED in statuses:
        return Stage.TO_GRADE
    if any(result.unmarked for result in results):
        return Stage.TO_MARK
    owed_a_page = [one for one in results if one.graded or one.status is Status.HELD]
    if not all(is_current(course, assignment, result) for result in owed_a_page):
        return Stage.GRADED
    if not export.is_current and any(result.score is not None for result in results):
        return Stage.EXPORT_OUTDATED if export.was_exported else Stage.TO_EXPORT
    return Stage.HELD_WORK if Status.HELD in statuses else Stage.EXPORTED


def _command(assignment: str, step: NextStep, export: NextExport) -> str:
    name = shlex.quote(assignment)
    if step in (NextStep.MARK, NextStep.SETTLE):
        return "residgrade desk"
    if step is NextStep.IMPORT:
        return f"residgrade import {name} ZIP --roster SHEET"
    if step is NextStep.EXPORT:
        roster = " --roster SHEET" if export.needs_sheet else ""
        return (
            f"residgrade export {name} --to {export.target}{roster} -o {shlex.quote(export.file)}"
        )
    return f"residgrade {step} {name}"


def _notes(ledger: Ledger, results: Sequence[StudentResult]) -> Iterator[str]:
    yield from _held(ledger.assignment, results)
    for cause in ledger.schedule.unknown.values():
        yield f"An extension is for nobody, and will stop the export. {cause}"
    strangers = unmatched(ledger.course, ledger.assignment)
    if unknown := [one.student for one in strangers if not one.rival]:
        yield f"Tied to nobody on a roster: {some(unknown)}"
    yield from (f"{one.rival}: {one.sentence}" for one in strangers if one.rival)
    for members in undecided_groups(ledger.course, ledger.assignment):
        yield f"{some(members)} are a group, and handed in different work."


def _held(assignment: str, results: Sequence[StudentResult]) -> Iterator[str]:
    """A line for each reason, with only what can settle it."""
    by_reason = defaultdict(list)
    for result in results:
        if result.status is Status.HELD and result.reason:
            by_reason[result.reason].append(result)
    for reason, held in by_reason.items():
        who = some([result.student for result in held])
        if reason is Reason.MISSING_LIBRARY:
            users = defaultdict(list)
            for result in held:
                for library in result.subjects:
                    users[library].append(result.student)
            who = "this machine lacks " + "; ".join(f"{k} ({some(v)})" for k, v in users.items())
        student = held[0].student if len(held) == 1 else "STUDENT"
        names = {"assignment": shlex.quote(assignment), "student": shlex.quote(student)}
        ways = ", or ".join(ADVICE[action].format(**names) for action in reason.actions)
        yield f"Held: {who}. To settle it: {ways}"
    if any(Action.DECIDE not in reason.actions for reason in by_reason):
        yield "Held work has no score. `residgrade set` gives one to any of it."


def describe(standings: Sequence[Standing]) -> Iterator[str]:
    if not standings:
        yield "This course has no assignment yet. Each is a folder in source/."
    if unreleased := [one.assignment for one in standings if one.stage is Stage.NOT_RELEASED]:
        yield f"{', '.join(unreleased)}: {Stage.NOT_RELEASED}"
        name = "ASSIGNMENT" if unreleased[1:] else shlex.quote(unreleased[0])
        yield f"  Next: residgrade release {name}"
    for one in standings:
        if one.assignment in unreleased:
            continue
        yield f"{one.assignment}: {one.stage}" + (f" (due {one.due})" if one.due else "")
        if one.counts.keys() - {Status.MISSING.value}:
            yield "  " + ", ".join(f"{count} {state}" for state, count in one.counts.items())
        yield from (f"  {note}" for note in one.notes)
        if one.next:
            yield f"  Next: {one.next}"
