"""The desk's pages on the course, on an assignment's class, and on one student."""

from collections import defaultdict
from contextlib import suppress
from typing import Any

from markupsafe import Markup

from residgrade.common.reasons import Action, Reason
from residgrade.course.assignment.spec import NotReleased
from residgrade.course.names import words
from residgrade.course.roster import Roster, sections
from residgrade.desk.files import files_of
from residgrade.desk.rendering import render
from residgrade.desk.visit import Visit
from residgrade.gradebook import records
from residgrade.gradebook.decisions import Kind, history
from residgrade.gradebook.ledger import Ledger, open_ledger
from residgrade.gradebook.results import Status, StudentResult
from residgrade.lms.attempts import list_attempts
from residgrade.lms.identifying import matched_by_hand
from residgrade.lms.outstanding import contested, undecided_groups, unmatched
from residgrade.lms.services import SERVICES
from residgrade.marking.likeness import stored_likeness
from residgrade.marking.questions import written_questions
from residgrade.status import NextStep, standing
from residlab.errors import InputError

MOST_AT_ONCE = 1000  # submissions that the overview reads before it is shown
MOST_SHOWN = 100  # of one kind on "Needs you". Settling these brings up the next.


def overview(visit: Visit) -> str:
    """The latest release comes first. In a large course, each card is fetched by itself."""
    course = visit.course

    def released(assignment: str) -> float:
        folder = course.release(assignment)
        return folder.stat().st_mtime if folder.exists() else 0.0

    cards: dict[str, Markup | None] = {}
    submissions = 0
    for name in sorted(course.assignments(), key=released, reverse=True):
        if submissions <= MOST_AT_ONCE:
            submissions += len(course.submitters(name))
        cards[name] = _card(visit, name) if submissions <= MOST_AT_ONCE else None
    return render(visit, "overview", cards=cards, assignment="")


def card(visit: Visit) -> str:
    return _card(visit, visit.assignment)


def _card(visit: Visit, assignment: str) -> Markup:
    one = standing(visit.course, assignment)
    return Markup(render(visit, "card", one=one, NextStep=NextStep, services=SERVICES))


def needs_you(visit: Visit) -> str:
    course, assignment = visit.course, visit.assignment
    with open_ledger(course, assignment) as ledger:
        results = list(ledger.results())
        held = _held_by_reason(results)
        strangers = unmatched(course, assignment)
        shown = [one.folder for some in held.values() for one in some[:MOST_SHOWN]]
        shown += [
            name for one in strangers[:MOST_SHOWN] for name in (one.student, one.rival) if name
        ]
        files = {folder: list(files_of(ledger, folder)) for folder in shown}
    return render(
        visit,
        "needs",
        held=held,
        files=files,
        strangers=strangers,
        matches={
            one.rival: matched_by_hand(course, assignment, one.rival)
            for one in strangers[:MOST_SHOWN]
            if one.rival
        },
        groups=undecided_groups(course, assignment),
        late=[one for one in results if one.seconds_late and not one.override],
        missing=[
            one
            for one in results
            if one.status is Status.MISSING and not ledger.schedule.has_time_left(one.student)
        ],
        unknown_extensions=ledger.schedule.unknown.values(),
        most=MOST_SHOWN,
    )


def _held_by_reason(results: list[StudentResult]) -> dict[Reason, list[StudentResult]]:
    """A group's work is listed once, but each member's override is their own."""
    held, listed_folders = defaultdict(list), set()
    for result in results:
        if result.status is not Status.HELD or result.reason is None:
            continue
        if Action.DECIDE in result.reason.actions:
            held[result.reason].append(result)
        elif result.folder not in listed_folders:
            held[result.reason].append(result)
            listed_folders.add(result.folder)
    return held


def students(visit: Visit) -> str:
    with open_ledger(visit.course, visit.assignment) as ledger:
        results = list(ledger.results())
    return render(
        visit,
        "students",
        results=results,
        sections=sections(visit.course),
        contested=contested(visit.course, visit.assignment),
    )


def likeness(visit: Visit) -> str:
    found, people = (
        stored_likeness(visit.course, visit.assignment),
        Roster.load(visit.course).people,
    )
    return render(visit, "likeness", found=found, people=people, most=MOST_SHOWN)


def student(visit: Visit) -> str:
    typed, people = visit["student"], Roster.load(visit.course).people
    name = set(words(typed))
    namesakes = {
        key: one.name for key, one in people.items() if name and name <= {*words(one.name)}
    }
    if namesakes and typed not in people:
        if len(namesakes) > 1:
            return render(visit, "namesakes", namesakes=namesakes)
        (typed,) = namesakes
    cards, problems = [], []
    for assignment in visit.course.assignments():
        try:
            with suppress(NotReleased), open_ledger(visit.course, assignment) as ledger:
                cards.append(_student_card(ledger, typed))
        except InputError as error:
            problems.append(str(error))
    if not cards:
        raise InputError(problems[0] if problems else "No assignment is released yet.")
    person = cards[0]["result"]
    own = sections(visit.course).get(person.student, [])
    return render(visit, "student", cards=cards, person=person, sections=own, problems=problems)


def _student_card(ledger: Ledger, typed: str) -> dict[str, Any]:
    """What a student's page shows of one assignment."""
    student = typed if typed in ledger.students else ledger.resolver.resolve(typed)
    result, decisions = ledger.result(student), ledger.decisions
    folder, zone = result.folder, ledger.course.timezone
    record = records.load(ledger.session, ledger.assignment, [folder]).get(folder)
    return {
        "assignment": ledger.assignment,
        "result": result,
        "notebooks": [original.name for original in ledger.spec.notebooks],
        "labels": {(one.original.name, one.name): one.label for one in written_questions(ledger)},
        "files": list(files_of(ledger, folder)) if folder in ledger.submitters else [],
        "attempts": list_attempts(ledger.course, ledger.assignment, folder),
        "matches": matched_by_hand(ledger.course, ledger.assignment, student),
        "is_contested": student in contested(ledger.course, ledger.assignment),
        "extension": ledger.schedule.origins.get(student),
        "is_extended": student in decisions.of_kind(Kind.EXTENSION),
        "is_set": student in decisions.of_kind(Kind.SCORE),
        "days_late": decisions.on(folder, Kind.DAYS_LATE, result.work),
        "is_taken_on_trust": bool(
            decisions.on(folder, Kind.VERSION, result.work) or (record and record.accepted)
        ),
        "history": [
            (decision, decision.time.astimezone(zone))
            for decision in reversed(history(ledger.session, ledger.assignment, student, folder))
        ],
    }
