"""The outcome of grading, as data and as a table."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from residgrade.common.wording import duration, number, printable
from residgrade.course import Course
from residgrade.gradebook.ledger import open_ledger
from residgrade.gradebook.results import Status
from residgrade.grading.batch import Tally
from residgrade.lms.outstanding import contested
from residgrade.status import standing_of

MOST_PLAIN_ROWS = 40  # a larger class lists only the students with something to note
COLOURS = {Status.HELD: "red", Status.REPAIRED: "yellow"}


def summarise(course: Course, assignment: str, tally: Tally) -> dict[str, Any]:
    with open_ledger(course, assignment) as ledger:
        results, due = list(ledger.results()), ledger.schedule.due
        standing = standing_of(ledger, results)
    undecided = contested(course, assignment)
    students = [
        {
            "student": result.student,
            "status": result.status,
            "reason": result.reason,
            "score": result.score,
            "score_so_far": result.score_so_far if result.unmarked else result.score,
            "unmarked": result.unmarked,
            "submitted": result.submitted and result.submitted.isoformat(),
            "seconds_late": result.seconds_late,
            "late_penalty": result.late_penalty,
            "notes": result.notes,
            "contested": result.student in undecided,
        }
        for result in results
    ]
    return {
        "assignment": assignment,
        "points": ledger.spec.points,
        "due": due and due.isoformat(" "),
        "run": asdict(tally),
        "unknown_extensions": sorted(ledger.schedule.unknown),
        "students": students,
        "notes": standing.notes,
        "next": standing.next,
    }


def show(outcome: dict[str, Any], next_step: bool = True) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    students = outcome["students"]
    rows = [row for row in students if len(students) <= MOST_PLAIN_ROWS or _notes(row)]
    table = Table(
        Column("Student", overflow="fold"),
        Column(f"Of {outcome['points']:g}", justify="right", no_wrap=True),
        Column("Status", no_wrap=True),
        Column("Notes", overflow="fold"),
        box=None,
    )
    for row in rows:
        score = number(row["score_so_far"], 2)
        status = Text(row["status"], COLOURS.get(row["status"], ""))
        table.add_row(
            printable(row["student"]), score + "+" * bool(row["unmarked"]), status, _notes(row)
        )
    if rows:
        console.print(table, "")
    for line in _totals(outcome):
        console.print(line, soft_wrap=True)
    if next_step and outcome["next"]:
        console.print(printable(f"Next: {outcome['next']}"), soft_wrap=True)


def _totals(outcome: dict[str, Any]) -> list[str]:
    students, run = outcome["students"], outcome["run"]
    counts = Counter(row["status"] for row in students)
    states = ", ".join(f"{counts[status]} {status}" for status in Status if counts[status])
    lines = [f"{outcome['assignment']}: {states or 'no submissions yet'}."]
    if run["unchanged"] or run["rejudged"]:
        lines.append(
            f"Run: {run['executed']}. Judged again without running: {run['rejudged']}. "
            f"Unchanged: {run['unchanged']}."
        )
    if run["raised"] or run["lowered"]:
        lines.append(f"Regraded: {run['raised']} scores went up, and {run['lowered']} went down.")
    if outcome["due"]:
        lines.append(
            f"Due {outcome['due']}. Late: {sum(row['seconds_late'] > 0 for row in students)}."
        )
    if waiting := sum(bool(row["unmarked"]) for row in students):
        lines.append(f"Waiting for marks (+): {waiting}.")
    return [*lines, *map(printable, outcome["notes"])]


def _notes(row: dict[str, Any]) -> str:
    late = []
    if row["seconds_late"]:
        cost = f", -{number(row['late_penalty'], 2)}" if row["late_penalty"] else ""
        late = [f"{duration(row['seconds_late'])} late{cost}"]
    withheld = ["not exported until you say which work counts"] if row["contested"] else []
    return printable("; ".join([*row["notes"], *late, *withheld]))
