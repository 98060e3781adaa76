"""The commands that give an instructor the last word, and that carry marks to and from a sheet."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from residgrade.cli.output import OUTPUT, SHEET, show, show_next_step
from residgrade.cli.startup import open_course
from residgrade.common.wording import moment, some

if TYPE_CHECKING:
    from residgrade.marking.overrides import Overrides

reason_option = click.option("--reason", default="", metavar="TEXT", help="Why. It is logged.")


@contextmanager
def _overriding(assignment: str, reason: str) -> Iterator["Overrides"]:
    course = open_course()
    assignment = course.find_assignment(assignment)
    from residgrade.gradebook.ledger import open_ledger
    from residgrade.gradebook.spreadsheet import score_or_status
    from residgrade.marking.overrides import overriding

    with overriding(course, assignment, reason) as overrides:
        yield overrides
    with open_ledger(course, assignment) as ledger:
        results = ledger.results([decision.student for decision in overrides.made])
        lines = [
            f"{one.student}, {one.kind.label}: {one.before} -> {one.after}. "
            f"Now: {score_or_status(result)}."
            for one, result in zip(overrides.made, results, strict=True)
        ]
    show(None, lines or ["That applies to nobody."])
    show_next_step(course, assignment)


@click.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("assignment")
@click.argument("words", metavar="STUDENT SCORE|excused|auto", nargs=-1, required=True)
@reason_option
@click.option("--missing", is_flag=True, help="In place of STUDENT: all who handed in nothing.")
@click.option("--group", is_flag=True, help="Also for the rest of the student's group.")
def set_(assignment: str, words: tuple[str, ...], reason: str, missing: bool, group: bool) -> None:
    """Give the final score, also to held or missing work. `auto` takes it back."""
    if len(words) != (1 if missing else 2):
        raise click.UsageError("Give a STUDENT, or --missing, and then the score.")
    with _overriding(assignment, reason) as overrides:
        from residgrade.gradebook.decisions import NOTHING

        if missing:
            results, ledger = overrides.missing(words[-1]), overrides.ledger
            extended = list(filter(ledger.schedule.has_time_left, ledger.schedule.extended))
            if spared := [one.student for one in ledger.results(extended) if one.work == NOTHING]:
                show(None, [f"Left alone, as their extension is still running: {some(spared)}"])
        else:
            result = overrides.find(words[0])
            results = overrides.with_group(result) if group else [result]
            if result.group and not group:
                click.echo("This is for one member alone. --group sets it for the whole group.")
        overrides.set_score(results, words[-1])


@click.command()
@click.argument("assignment")
@click.argument("student")
@click.argument("when", nargs=-1, required=True)
@reason_option
def extend(assignment: str, student: str, when: tuple[str, ...], reason: str) -> None:
    """Give a student more time. WHEN is a length such as "2 days", a date, or `auto`."""
    with _overriding(assignment, reason) as overrides:
        overrides.extend(overrides.find(student), " ".join(when))


@click.command()
@click.argument("assignment")
@click.argument("days")
@click.option("--student", "students", multiple=True, metavar="ID", help="Only for this student.")
@reason_option
def late(assignment: str, days: str, students: tuple[str, ...], reason: str) -> None:
    """Settle work that the LMS flags as late with no time: count it as DAYS late.

    0 forgives it, and `auto` takes the decision back.
    """
    with _overriding(assignment, reason) as overrides:
        results = [overrides.find(student) for student in students]
        overrides.count_late(results or overrides.late_without_time(days), days)


@click.command()
@click.argument("assignment")
@click.argument("student")
@click.argument("file")
@reason_option
def choose(assignment: str, student: str, file: str, reason: str) -> None:
    """Say which of two versions counts. `auto` takes that back, and any --accept."""
    with _overriding(assignment, reason) as overrides:
        overrides.choose(overrides.find(student), file)


@click.command()
@click.argument("assignment")
@click.option("-o", "--output", type=OUTPUT, help="Write the answers to this .xlsx or .csv file.")
@click.option("--section", metavar="S", help="Only this section's answers.")
@click.option("--from", "returned", type=SHEET, help="Take in the marks from this file.")
def marks(assignment: str, output: Path | None, section: str | None, returned: Path | None) -> None:
    """Have written answers marked in a spreadsheet, by someone with no access to this machine."""
    if bool(output) == bool(returned) or (section and returned):
        raise click.UsageError("Give either -o FILE, perhaps with --section, or --from FILE.")
    course = open_course()
    assignment = course.find_assignment(assignment)
    from residgrade.marking.spreadsheet import read_marks, write_marks

    if output:
        count = write_marks(course, assignment, output, section)
        click.echo(
            f"Wrote {count} answers to {output}. It has marking notes: keep it private.\n"
            f"When its marks are filled in: residgrade marks {assignment} --from {output}"
        )
    elif returned:
        outcome = read_marks(course, assignment, returned)
        show(None, outcome.describe())
        if outcome.refused:
            raise SystemExit(1)
        show_next_step(course, assignment)


@click.command("log")
@click.argument("assignment")
@click.argument("student")
def log_(assignment: str, student: str) -> None:
    """Show what was decided about a student's work: who, when, why, and the value before."""
    course = open_course()
    assignment = course.find_assignment(assignment)
    from residgrade.gradebook.decisions import history
    from residgrade.gradebook.ledger import open_ledger

    with open_ledger(course, assignment) as ledger:
        student = ledger.resolver.resolve(student)
        decisions = history(ledger.session, assignment, student, ledger.folder_of(student))
    lines = [
        f"{moment(one.time.astimezone(course.timezone))}  {one.who}  {one.subject}: "
        f"{one.before} -> {one.after}" + (f" ({one.why})" if one.why else "")
        for one in decisions
    ]
    show(None, lines or [f"Nothing has been decided about {student}'s work."])


COMMANDS = [set_, extend, late, choose, marks, log_]
