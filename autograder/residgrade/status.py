"""``residgrade status``: where each assignment stands, and what to run next."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from residgrade.assignment.blueprint import NotReleased, load_blueprint, require_current
from residgrade.course import Course
from residgrade.feedback import is_current
from residgrade.gradebook.ledger import due_date, iter_results
from residgrade.gradebook.results import Status, StudentResult
from residgrade.lms.history import History
from residgrade.lms.outbound.exporting import scores_digest
from residgrade.lms.people.register import two_submissions
from residgrade.lms.services import SERVICES
from residgrade.lms.sheet import GradeSheet
from residgrade.wording import some
from residlab.errors import InputError

NOT_RELEASED = "not released"


@dataclass
class Standing:
    assignment: str
    stage: str
    next: str = ""  # a command
    due: str = ""  # in the course's time zone
    counts: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # what only a person can do


def orphans(course: Course) -> list[Standing]:
    """Graded assignments whose master was renamed or removed."""
    with course.gradebook() as gradebook:
        names = {one.name for one in gradebook.assignments if one.num_submissions}
    note = "Its grades are kept. To use them, put its master back in the source folder."
    return [
        Standing(name, "has no master", notes=[note])
        for name in sorted(names - {*course.assignments()})
    ]


def standing(course: Course, assignment: str) -> Standing:
    name = shlex.quote(assignment)
    try:
        blueprint = load_blueprint(course, assignment)
    except NotReleased:
        return Standing(assignment, NOT_RELEASED, f"residgrade release {name}")
    except InputError as error:  # one assignment's broken key must not hide the others
        return Standing(assignment, "cannot be read", notes=[str(error)])
    results = list(iter_results(course, blueprint))
    history, due = History.load(course, assignment), due_date(course, assignment)
    counts = Counter("to mark" if one.unmarked else _label(one) for one in results)
    try:
        require_current(blueprint)
        stage, command = _stage(course, history, results, due)
    except NotReleased:
        stage, command = "changed since its release", f"residgrade release {name}"
    shown = f"{due:%Y-%m-%d %H:%M %Z}" if due else ""
    notes = _notes(course, history, results)
    return Standing(assignment, stage, command, shown, dict(sorted(counts.items())), notes)


def _label(result: StudentResult) -> str:
    return "graded" if result.graded else result.status.value


def _stage(
    course: Course, history: History, results: Sequence[StudentResult], due: datetime | None
) -> tuple[str, str]:
    name = shlex.quote(history.assignment)
    statuses = {result.status for result in results} - {Status.MISSING}
    if not statuses:
        stage = "not due yet" if due and due > datetime.now(UTC) else "no submissions yet"
        return stage, f"residgrade import {name} ZIP --roster SHEET"
    if Status.UNGRADED in statuses:
        return "ready to grade", f"residgrade grade {name}"
    if any(result.unmarked for result in results):
        return "waiting for marks", "jupyter lab  # then Nbgrader > Formgrader"
    graded = [result for result in results if result.graded]
    if not all(is_current(course, history.assignment, result) for result in graded):
        return "graded", f"residgrade feedback {name}"
    target = history.service or next(iter(history.exports.keys() - {"csv"}), "csv")
    export = history.exports.get(target)
    if graded and (export is None or export.scores != scores_digest(results)):
        has_sheet = target == "csv" or GradeSheet.remembered(
            course, SERVICES[target], history.assignment
        )
        usual = f"{history.assignment}-{'grades' if target == 'csv' else target}.csv"
        command = f"residgrade export {name} --to {target}{'' if has_sheet else ' --roster SHEET'}"
        stage = "scores changed since the export" if export else "ready to export"
        return stage, f"{command} -o {shlex.quote(export.file if export else usual)}"
    if Status.HELD in statuses:
        return "held work remains", f"residgrade grade {name}"
    return "exported", ""


def _notes(course: Course, history: History, results: Sequence[StudentResult]) -> list[str]:
    notes = []
    if held := [result.student for result in results if result.status is Status.HELD]:
        notes.append(f"Held: {some(held)}")
    submitters = history.submitters.values()
    if unknown := [one.student for one in submitters if one.doubt and not one.rival]:
        notes.append(f"Tied to nobody on a roster: {some(unknown)}")
    for one in submitters:
        if one.rival and all(
            course.submitted(who, history.assignment).exists() for who in (one.rival, one.student)
        ):
            notes.append(f"{one.rival} has {two_submissions(course, history.assignment, one)}")
    return notes


def tell(standings: Sequence[Standing]) -> Iterator[str]:
    if not standings:
        yield "This course has no assignment yet. Each is a folder in source/."
    if unreleased := [one.assignment for one in standings if one.stage == NOT_RELEASED]:
        yield f"{', '.join(unreleased)}: {NOT_RELEASED}"
        name = "ASSIGNMENT" if unreleased[1:] else shlex.quote(unreleased[0])
        yield f"  Next: residgrade release {name}"
    for one in standings:
        if one.stage == NOT_RELEASED:
            continue
        yield f"{one.assignment}: {one.stage}" + (f" (due {one.due})" if one.due else "")
        if one.counts.keys() - {Status.MISSING.value}:
            yield "  " + ", ".join(f"{count} {state}" for state, count in one.counts.items())
        yield from (f"  {note}" for note in one.notes)
        if one.next:
            yield f"  Next: {one.next}"
