"""The commands that show how a course stands. They change nothing in it."""

from pathlib import Path

import click

from residgrade.cli.output import OUTPUT, json_option, show
from residgrade.cli.startup import open_course


@click.command()
@click.argument("assignment")
@click.option("-o", "--output", type=OUTPUT, help="[default: insights/ASSIGNMENT.html]")
@json_option
def insights(assignment: str, output: Path | None, as_json: bool) -> None:
    """Write a page on how the class did, and what to teach again."""
    course = open_course()
    assignment = course.find_assignment(assignment)
    from residgrade.common.files import require_replaceable, write_atomically
    from residgrade.feedback.insights import analyse, render
    from residgrade.gradebook.ledger import load_results

    found = analyse(assignment, load_results(course, assignment))
    if output or not as_json:
        output = output or course.root / "insights" / f"{assignment}.html"
        require_replaceable(output, ".html", ".htm")
        write_atomically(output, render(found, course.grading.lessons_url, course.root).encode())
    show(found, [f"Wrote {output}. It names students: keep it from the class."], as_json)


@click.command()
@click.argument("assignment", required=False)
@json_option
def status(assignment: str | None, as_json: bool) -> None:
    """Show where each assignment stands, and what to run next."""
    course = open_course()
    names = [course.find_assignment(assignment)] if assignment else course.assignments()
    from residgrade.status import describe, orphans, standing

    standings = [standing(course, name) for name in names]
    standings += [] if assignment else orphans(course)
    show({"assignments": standings}, describe(standings), as_json)


COMMANDS = [insights, status]
