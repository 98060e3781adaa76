"""The commands that make a course, and release its assignments."""

from pathlib import Path
from urllib.parse import quote

import click

from residgrade.cli.output import OUTPUT, show_next_step
from residlab.errors import InputError
from residlab.terminal import progress_bar

FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
@click.option("--from", "checkout", type=FOLDER, help="A checkout, for the personal homework too.")
@click.option("--empty", is_flag=True, help="No assignments, and the folder's name as course id.")
def init(folder: Path, checkout: Path | None, empty: bool) -> None:
    """Make a new course folder."""
    if empty and checkout:
        raise click.UsageError("Give either --empty or --from.")
    from residgrade.course import scaffold

    course = scaffold.init(folder, checkout, empty=empty)
    click.echo(
        f"Made a course in {folder}, with {', '.join(course.assignments()) or 'no assignments'}.\n"
        "Keep course.secret private, and back it up: personal homework is graded with it.\n"
        f"Next, in that folder: residgrade {'new NAME' if empty else 'release counts'}"
    )


@click.command()
@click.argument("name")
def new(name: str) -> None:
    """Write a small personal assignment, to edit into your own."""
    from residgrade.course import Course
    from residgrade.release.starter import new_assignment

    master, keys = new_assignment(Course.open(), name)
    click.echo(f"Wrote {master} and {keys}.\nEdit them. Next: residgrade preview {name}")


@click.command()
@click.argument("assignment")
@click.argument("student", default="instructor")
@click.option("-o", "output", type=OUTPUT, help="Where to write. By default, in previews/.")
def preview(assignment: str, student: str, output: Path | None) -> None:
    """Show the version that a student's id gets, with its answers, as one page."""
    from residgrade.common.files import write_atomically
    from residgrade.course import Course
    from residgrade.release.preview import preview

    course = Course.open()
    assignment = course.find_assignment(assignment)
    if not student.strip():
        raise InputError("Give the id that the student types into the notebook.")
    path = output or course.root / "previews" / f"{assignment}-{quote(student, safe='')[:100]}.html"
    handed_out = course.source(assignment), course.release(assignment)
    if any(map(path.resolve().is_relative_to, handed_out)) or path.suffix != ".html":
        raise InputError(
            f"The page holds the answers. Name an .html file that students do not get, not {path}."
        )
    with progress_bar(f"Running {assignment}"):
        made = preview(course, assignment, student)
    write_atomically(path, made.page.encode())
    click.echo(f"Wrote {path}. It holds the answers, so keep it private.")
    if made.errors:
        raise InputError(f"The page shows what went wrong in the master. First: {made.errors[0]}")


@click.command()
@click.argument("assignment")
@click.option("--drop-marks", is_flag=True, help="Discard the manual marks of a removed question.")
@click.option(
    "--scale-marks/--keep-marks",
    default=None,
    help="Convert manual marks to their question's new points, or keep them if none is too high.",
)
@click.option("--sample", is_flag=True, help="Draw personal cases from the public sample secret.")
@click.option("--no-proof", is_flag=True, help="Skip the checks of the master.")
@click.option(
    "--via", metavar="COMMAND", help='Prove it on Linux: "ssh HOST", wsl, docker or podman.'
)
def release(
    assignment: str,
    drop_marks: bool,
    scale_marks: bool | None,
    sample: bool,
    no_proof: bool,
    via: str | None,
) -> None:
    """Prove an assignment's master, and make the students' copy."""
    from residgrade.course import Course
    from residgrade.release import Options, release

    course = Course.open()
    assignment = course.find_assignment(assignment)
    course.grading.via = course.grading.via if via is None else via
    options = Options(
        prove=not no_proof, sample=sample, drop_marks=drop_marks, scale_marks=scale_marks
    )
    with progress_bar(f"Releasing {assignment}"):
        unproved = release(course, assignment, options)
    if unproved:
        click.echo("\n  ".join(["Nothing leaks, and every test is proved but these:", *unproved]))
    elif not no_proof:
        click.echo("The solutions earn full marks, a blank notebook earns none, and nothing leaks.")
    from residgrade.course.assignment.spec import load_spec

    spec = load_spec(course, assignment)
    notebooks = ", ".join(f"{original.name}.ipynb" for original in spec.notebooks)
    folder = course.release(assignment)
    click.echo(f"Wrote {folder}: {notebooks}, for {spec.points:g} points.")
    if course.submitters(assignment):
        show_next_step(course, assignment)
    elif not sample:
        posted = "notebook" if len(list(folder.iterdir())) == 1 else "folder"
        click.echo(
            f"Post that {posted} in your LMS, or run: nbgrader release_assignment {assignment}"
        )


COMMANDS = [init, new, preview, release]
