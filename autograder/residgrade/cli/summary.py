"""The outcome of grading, as data and as a table."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from residgrade.assignment.blueprint import load_blueprint
from residgrade.course import Course
from residgrade.gradebook.ledger import iter_results, load_schedule
from residgrade.gradebook.results import Status
from residgrade.grading.batch import Tally
from residgrade.wording import number, printable

MOST_PLAIN_ROWS = 40  # a larger class lists only the students with something to note
COLOURS = {Status.HELD: "red", Status.REPAIRED: "yellow"}


def summarise(course: Course, assignment: str, tally: Tally) -> dict[str, Any]:
    blueprint, schedule = load_blueprint(course, assignment), load_schedule(course, assignment)
    students = [
        {
            "student": result.student,
            "status": result.status,
            "score": result.score,
            "score_so_far": result.score_so_far if result.graded else None,
            "unmarked": result.unmarked,
            "submitted": result.submitted and result.submitted.isoformat(),
            "seconds_late": result.seconds_late,
            "late_penalty": result.late_penalty,
            "notes": result.notes,
        }
        for result in iter_results(course, blueprint)
    ]
    return {
        "assignment": assignment,
        "points": blueprint.points,
        "due": schedule.due and schedule.due.isoformat(" "),
        "run": asdict(tally),
        "unknown_extensions": sorted(
            schedule.extended.keys() - {row["student"] for row in students}
        ),
        "students": students,
    }


def show(outcome: dict[str, Any], next_step: bool = True) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    students, name = outcome["students"], outcome["assignment"]
    rows = (
        students if len(students) <= MOST_PLAIN_ROWS else [row for row in students if _notes(row)]
    )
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
    if next_step:
        console.print(f"Next: {_next_command(students, name)}")


def _next_command(students: list[dict[str, Any]], assignment: str) -> str:
    if any(row["status"] == Status.UNGRADED for row in students):
        return f"residgrade grade {assignment}"
    if any(row["unmarked"] for row in students):
        return "jupyter lab, then Nbgrader > Formgrader"
    if any(row["score"] is not None for row in students):
        return f"residgrade feedback {assignment}"
    return f"residgrade status {assignment}"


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
    if unknown := outcome["unknown_extensions"]:
        lines.append(
            f"Check these ids, which have an extension but no student: {', '.join(unknown)}."
        )
    if waiting := sum(bool(row["unmarked"]) for row in students):
        lines.append(f"Waiting for marks (+): {waiting}.")
    if counts[Status.HELD]:
        lines.append(
            "Held work has no score. Mend its folder, or overrule a doubt with --accept ID."
        )
    return lines


def _notes(row: dict[str, Any]) -> str:
    late = []
    if row["seconds_late"]:
        minutes = -(-int(row["seconds_late"]) // 60) or 1
        cost = f", -{number(row['late_penalty'], 2)}" if row["late_penalty"] else ""
        late = [f"{minutes // 60} h {minutes % 60} min late{cost}"]
    return printable("; ".join([*row["notes"], *late]))
