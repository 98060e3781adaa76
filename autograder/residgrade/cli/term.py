"""The commands that carry an assignment from the LMS and back."""

import json
from collections.abc import Iterable
from pathlib import Path

import click

from residgrade.lms.services import FOLDER, SERVICES
from residgrade.wording import printable
from residlab.terminal import progress_bar

SHEET = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the outcome as JSON.")


def _print(outcome: object, lines: Iterable[str], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(outcome, indent=1, default=vars))
    else:
        click.echo("\n".join(map(printable, lines)))


def _pairs(
    context: click.Context, option: click.Parameter, values: list[str]
) -> list[tuple[str, str]]:
    pairs = [
        (key.strip(), student.strip()) for key, _, student in (v.rpartition("=") for v in values)
    ]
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
    help="Say whose work an LMS's id is. Remembered.",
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
    from residgrade.course import Course

    course = Course.open()
    assignment = course.find_assignment(assignment)
    with progress_bar(f"Importing {assignment}") as progress:
        from residgrade.lms.inbound.importing import import_submissions
        from residgrade.lms.telling import tell_import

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
    _print(report, tell_import(report), as_json)


@click.command()
@click.argument("assignment")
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
    assignment: str,
    target: str,
    roster: Path | None,
    output: Path | None,
    column: str | None,
    scale: bool | None,
    as_json: bool,
) -> None:
    """Write the grade file that your LMS accepts, or a plain CSV."""
    from residgrade.course import Course

    if target == "csv" and (column or scale is not None):
        raise click.UsageError(
            "--column and --scale are for an LMS's sheet. Name the LMS with --to."
        )
    course = Course.open()
    assignment = course.find_assignment(assignment)
    from residgrade.lms.outbound.exporting import export_sheet, export_table
    from residgrade.lms.telling import tell_export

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
    _print(report, tell_export(report), as_json)


@click.command()
@click.argument("assignment")
@click.option("-o", "--output", type=OUTPUT, help="[default: insights/ASSIGNMENT.html]")
@json_option
def insights(assignment: str, output: Path | None, as_json: bool) -> None:
    """Write a page on how the class did, and what to teach again."""
    from residgrade.course import Course

    course = Course.open()
    assignment = course.find_assignment(assignment)
    from residgrade.files import require_replaceable, write_atomically
    from residgrade.gradebook.ledger import load_results
    from residgrade.insights import analyse, render

    found = analyse(assignment, load_results(course, assignment))
    if output or not as_json:
        output = output or course.root / "insights" / f"{assignment}.html"
        require_replaceable(output, ".html", ".htm")
        write_atomically(output, render(found, course.grading.lessons_url).encode())
    _print(found, [f"Wrote {output}. It names students: keep it from the class."], as_json)


@click.command()
@click.argument("assignment", required=False)
@json_option
def status(assignment: str | None, as_json: bool) -> None:
    """Show where each assignment stands, and what to run next."""
    from residgrade.course import Course

    course = Course.open()
    names = [course.find_assignment(assignment)] if assignment else course.assignments()
    from residgrade.status import orphans, standing, tell

    standings = [standing(course, name) for name in names]
    standings += [] if assignment else orphans(course)
    _print({"assignments": standings}, tell(standings), as_json)


COMMANDS = [import_, export, insights, status]
