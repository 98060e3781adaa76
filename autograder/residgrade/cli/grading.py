"""The commands that grade and return an assignment."""

import json
import shlex
import sys
from pathlib import Path

import click

from residgrade.cli.output import OUTPUT, json_option, show_next_step, wants_next_step
from residgrade.cli.startup import open_course
from residlab.errors import InputError
from residlab.terminal import progress_bar

FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.argument("assignment")
@click.option(
    "--jobs", "-j", type=click.IntRange(1, 512), help="How many at once. [default: all cores]"
)
@click.option("--force", is_flag=True, help="Run every submission again, changed or not.")
@click.option("--student", "students", multiple=True, metavar="ID", help="Grade only this student.")
@click.option(
    "--accept", multiple=True, metavar="ID", help="Grade this student's held work as it is."
)
@click.option("--via", metavar="COMMAND", help='Run on Linux: "ssh HOST", wsl, docker or podman.')
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option("--unconfined", is_flag=True, help="Run students' code with your own rights.")
@json_option
def grade(
    assignment: str,
    jobs: int | None,
    force: bool,
    students: tuple[str, ...],
    accept: tuple[str, ...],
    via: str | None,
    scheduler: str | None,
    unconfined: bool,
    as_json: bool,
) -> None:
    """Grade what is new or has changed. Safe to interrupt, and to run again."""
    from residgrade import grading
    from residgrade.course import Course

    if via and scheduler:
        raise click.UsageError("Give --via or --scheduler, not both.")
    course = Course.open()
    course.grading.via = course.grading.via if via is None else via
    course.grading.confined &= not unconfined
    assignment = course.find_assignment(assignment)
    with progress_bar(f"Grading {assignment}") as progress:
        tally = grading.grade(
            course,
            assignment,
            students=students or None,
            accept=accept,
            force=force,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    from residgrade.cli import summary

    outcome = summary.summarise(course, assignment, tally)
    if as_json:
        click.echo(json.dumps(outcome, indent=1))
    else:
        summary.show(outcome, next_step=wants_next_step())


@click.command()
@click.argument("assignment")
@click.option("--student", "students", multiple=True, metavar="ID", help="Only for this student.")
def feedback(assignment: str, students: tuple[str, ...]) -> None:
    """Write each graded student's feedback page."""
    course = open_course()
    assignment = course.find_assignment(assignment)
    with progress_bar("Writing feedback") as progress:
        from residgrade.feedback import write_feedback
        from residgrade.gradebook.ledger import open_ledger

        with open_ledger(course, assignment) as ledger:
            only = {ledger.resolver.resolve(typed) for typed in students}
        counts = write_feedback(course, assignment, only or None, progress)
    if counts["ungraded"] and not counts["written"]:
        raise InputError(
            f"The work has changed, or its marking has. Run `residgrade grade {assignment}` first."
        )
    click.echo(
        f"Wrote feedback for {counts['written']} in {course.feedback('STUDENT', assignment)}"
    )
    if counts["unmarked"]:
        click.echo(f"{counts['unmarked']} still wait for marks, and their pages say so.")
    if counts["withheld"]:
        click.echo(f"The work of {counts['withheld']} is held, and their pages say so.")
    if counts["ungraded"]:
        click.echo(f"{counts['ungraded']} get no new page, as their work is not graded yet.")
    show_next_step(course, assignment)


@click.command()
@click.argument("folder", metavar="[DIR]", type=FOLDER, required=False)
@click.option("--students", type=click.IntRange(1, 10_000), default=12, show_default=True)
def demo(folder: Path | None, students: int) -> None:
    """Run a whole cycle on a simulated class."""
    from residgrade.cli import summary
    from residgrade.demo import ASSIGNMENT, free_folder, run_demo

    course, tally, grades = run_demo(folder or free_folder(), students, progress_bar)
    summary.show(summary.summarise(course, ASSIGNMENT, tally), next_step=False)
    click.echo(
        "\nThe class is simulated, and so are the marks that a few written answers have.\n"
        f"Feedback pages: {course.feedback('STUDENT', ASSIGNMENT) / f'{ASSIGNMENT}.html'}\n"
        f"Grades:         {grades}\n"
        f"The rest wait for you: cd {shlex.quote(str(course.root))} && residgrade desk"
    )
    if (
        sys.stdin.isatty()
        and sys.stdout.isatty()
        and click.confirm("Open the desk now?", default=True)
    ):
        from residgrade.desk.server import serve

        serve(course.root, [])


@click.command()
@click.argument("assignment")
@click.option("-o", "--output", type=OUTPUT, help="The zip to write.")
@click.option(
    "--minutes",
    type=click.IntRange(2, 40),
    default=10,
    show_default=True,
    help="The autograder's timeout, as set in Gradescope.",
)
def gradescope(assignment: str, output: Path | None, minutes: int) -> None:
    """Build an autograder zip for Gradescope."""
    course = open_course()
    from residgrade.gradescope import build

    assignment = course.find_assignment(assignment)
    archive = build(course, assignment, output or Path(f"{assignment}-autograder.zip"), minutes)
    click.echo(f"Wrote {archive}. It holds the keys: give it to Gradescope, and to no student.")


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("jupyter_options", nargs=-1, type=click.UNPROCESSED)
def desk(jupyter_options: tuple[str, ...]) -> None:
    """Open the course in the browser: mark answers, settle held work, and run each step.

    Further options go to Jupyter Server, as in --port=8899 or --no-browser.
    """
    from residgrade.course import Course
    from residgrade.desk.server import serve

    Course.open()  # so that a wrong folder is named here, and not on a page
    serve(Path.cwd(), jupyter_options)


COMMANDS = [grade, desk, feedback, demo, gradescope]
