"""The commands that make a course, and release its assignments."""

from pathlib import Path

import click

from residlab.terminal import progress_bar

FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
@click.option("--from", "checkout", type=FOLDER, help="A checkout, for the personal homework too.")
def init(folder: Path, checkout: Path | None) -> None:
    """Make a new course folder."""
    from residgrade.course import scaffold

    course = scaffold.init(folder, checkout)
    click.echo(
        f"Made a course in {folder}, with {', '.join(course.assignments())}.\n"
        "Keep course.secret private, and back it up: personal homework is graded with it.\n"
        "Next, in that folder: residgrade release counts"
    )


@click.command()
@click.argument("assignment")
@click.option("--drop-marks", is_flag=True, help="Discard the manual marks of a removed question.")
@click.option(
    "--scale-marks/--keep-marks",
    default=None,
    help="Whether to convert manual marks, if their question's points changed.",
)
@click.option("--sample", is_flag=True, help="Draw personal cases from the public sample secret.")
@click.option("--no-proof", is_flag=True, help="Skip the checks of the master.")
def release(
    assignment: str, drop_marks: bool, scale_marks: bool | None, sample: bool, no_proof: bool
) -> None:
    """Prove an assignment's master, and make the students' copy."""
    from residgrade.course import Course
    from residgrade.release import Options, release

    course = Course.open()
    assignment = course.find_assignment(assignment)
    options = Options(
        prove=not no_proof, sample=sample, drop_marks=drop_marks, scale_marks=scale_marks
    )
    with progress_bar(f"Releasing {assignment}"):
        unproved = release(course, assignment, options)
    if unproved:
        click.echo("\n  ".join(["Nothing leaks, and every test is proved but these:", *unproved]))
    elif not no_proof:
        click.echo("The solutions earn full marks, a blank notebook earns none, and nothing leaks.")
    from residgrade.assignment.blueprint import load_blueprint

    blueprint = load_blueprint(course, assignment)
    notebooks = ", ".join(f"{sheet.name}.ipynb" for sheet in blueprint.sheets)
    folder = course.release(assignment)
    click.echo(f"Wrote {folder}: {notebooks}, for {blueprint.points:g} points.")
    if course.submitters(assignment):
        click.echo(f"Next: residgrade grade {assignment}")
    elif not sample:
        click.echo(
            f"Post that folder in your LMS, or run: nbgrader release_assignment {assignment}"
        )


COMMANDS = [init, release]
