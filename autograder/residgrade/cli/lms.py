"""The commands that carry an assignment from the LMS and back."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from residgrade.cli.output import OUTPUT, SHEET, json_option, show, show_next_step
from residgrade.cli.startup import open_course
from residgrade.lms.services import FOLDER, SERVICES
from residlab.errors import InputError
from residlab.terminal import progress_bar

if TYPE_CHECKING:
    from residgrade.course import Course


def _pairs(
    context: click.Context, option: click.Parameter, values: list[str]
) -> list[tuple[str, str]]:
    parts = (value.rpartition("=") for value in values)
    pairs = [(key.strip(), student.strip()) for key, _, student in parts]
    if not all(key and student for key, student in pairs):
        raise click.BadParameter("write the LMS's id and the student, as in 3101=aquill.")
    return pairs


@click.command("import")
@click.argument("assignment")
@click.argument("download", metavar="ZIP", type=click.Path(exists=True, path_type=Path))
@click.option("--roster", type=SHEET, help="The LMS's grade sheet, or any class list. Remembered.")
@click.option(
    "--from", "origin", type=click.Choice([*SERVICES, FOLDER.name]), help="[default: recognised]"
)
@click.option(
    "--match",
    "matches",
    multiple=True,
    callback=_pairs,
    metavar="ID=STUDENT",
    help="Say whose work an LMS's id is. Remembered until you give ID=auto.",
)
@click.option(
    "--replace", is_flag=True, help="Use these even if they seem older, or for another assignment."
)
@json_option
def import_(
    assignment: str,
    download: Path,
    roster: Path | None,
    origin: str | None,
    matches: list[tuple[str, str]],
    replace: bool,
    as_json: bool,
) -> None:
    """Take in the zip from your LMS, or a folder of submissions."""
    course = open_course()
    assignment = course.find_assignment(assignment)
    with progress_bar(f"Importing {assignment}") as progress:
        from residgrade.lms.inbound.importing import import_submissions
        from residgrade.lms.reports import describe_import

        report = import_submissions(
            course,
            assignment,
            download,
            roster=roster,
            service=SERVICES.get(origin, FOLDER) if origin else None,
            matches=matches,
            replace=replace,
            progress=progress,
        )
    show(report, describe_import(report), as_json)
    if not as_json:
        show_next_step(course, assignment)


@click.command()
@click.argument("assignment", required=False)
@click.option(
    "--to", "target", type=click.Choice(["csv", *SERVICES]), default="csv", show_default=True
)
@click.option("--roster", type=SHEET, help="The LMS's grade sheet. [default: the one given before]")
@click.option(
    "-o", "--output", type=OUTPUT, help="[default: ASSIGNMENT-LMS.csv; for csv, standard output]"
)
@click.option(
    "--column", metavar="TITLE", help="The sheet's column, by title or number. Remembered."
)
@click.option(
    "--scale/--no-scale",
    default=None,
    help="Whether to convert to the LMS's maximum, if it differs.",
)
@json_option
def export(
    assignment: str | None,
    target: str,
    roster: Path | None,
    output: Path | None,
    column: str | None,
    scale: bool | None,
    as_json: bool,
) -> None:
    """Write the grade file that your LMS accepts, or a plain CSV.

    With no ASSIGNMENT, write the whole course's scores and totals.
    """
    if target == "csv" and (column or scale is not None):
        raise click.UsageError(
            "--column and --scale are for an LMS's sheet. Name the LMS with --to."
        )
    if assignment is None:
        if target != "csv" or roster:
            raise click.UsageError("--to and --roster are for one assignment. Name it.")
        _export_course(output, as_json)
        return
    course = open_course()
    assignment = course.find_assignment(assignment)
    from residgrade.lms.outbound.exporting import export_sheet, export_table
    from residgrade.lms.reports import describe_export

    if target == "csv":
        table, report = export_table(course, assignment, output, roster)
        if not output and not as_json:
            click.echo(table, nl=False)
            return
    else:
        output = output or Path(f"{assignment}-{target}.csv")
        report = export_sheet(
            course, assignment, SERVICES[target], output, roster=roster, column=column, scale=scale
        )
    show(report, describe_export(report), as_json)


def _export_course(output: Path | None, as_json: bool) -> None:
    course = open_course()
    from residgrade.lms.outbound.totals import describe_totals, export_course

    table, totals = export_course(course, output)
    if output or as_json:
        show(totals, describe_totals(totals), as_json)
    else:
        click.echo(table, nl=False)


@click.command()
@click.argument("assignment")
@click.argument("students", nargs=-1)
@click.option("--work", metavar="STUDENT", help="Whose submission counts. [default: the latest]")
@click.option("--from", "members", type=SHEET, help="A class list with a column of groups.")
@click.option("--undo", is_flag=True, help="Dissolve the groups of these students.")
@click.option("--reason", default="", metavar="TEXT", help="For the log.")
@json_option
def group(
    assignment: str,
    students: tuple[str, ...],
    work: str | None,
    members: Path | None,
    undo: bool,
    reason: str,
    as_json: bool,
) -> None:
    """Name students who handed in together. Their work is graded and marked once.

    With no students, list the groups.
    """
    if (members and students) or (work and undo) or ((work or undo) and not students):
        raise click.UsageError("Give STUDENTS, with --work or --undo if need be, or else --from.")
    course = open_course()
    assignment = course.find_assignment(assignment)
    from residgrade.lms import grouping

    before = _scores(course, assignment)
    if undo:
        grouping.dissolve_groups(course, assignment, students, reason)
    elif members:
        grouping.name_groups_from(course, assignment, members, reason)
    elif students:
        grouping.name_group(course, assignment, students, work, reason)
    listed = grouping.list_groups(course, assignment)
    show({"groups": listed}, grouping.describe_groups(assignment, listed), as_json)
    if (students or members) and not as_json:
        for student, score in _scores(course, assignment).items():
            if before.get(student, score) != score:
                show(None, [f"{student}'s score so far: {before[student]:g} -> {score:g}"])
        show_next_step(course, assignment)


def _scores(course: "Course", assignment: str) -> dict[str, float]:
    from residgrade.gradebook.ledger import load_results

    with suppress(InputError):  # groups may be named before the release
        return {
            one.student: one.score_so_far for one in load_results(course, assignment) if one.graded
        }
    return {}


@click.command()
@click.argument("assignment")
@json_option
def likeness(assignment: str, as_json: bool) -> None:
    """List the pairs who share unusual code or prose. No grade changes."""
    course = open_course()
    assignment = course.find_assignment(assignment)
    with progress_bar(f"Comparing {assignment}") as progress:
        from residgrade.marking.likeness import describe, find_likeness

        found = find_likeness(course, assignment, progress)
    show(found, describe(found), as_json)


COMMANDS = [import_, export, group, likeness]
