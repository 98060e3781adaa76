"""The command that makes the folder to post for students."""

from pathlib import Path

import click


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.argument("assignments", metavar="[ASSIGNMENT]...", nargs=-1)
@click.option("--url", default="", help="Where you will post it, if that needs no login.")
def handout(folder: Path, assignments: tuple[str, ...], url: str) -> None:
    """Make a folder to post for students on Colab or their own computers.

    DIR gets the lessons, the light wheel, a page of instructions, each released ASSIGNMENT that
    you name, and a zip of them all. With --url, the notebooks fetch the wheel. Without it,
    students on Colab upload it.
    """
    from residgrade.course import Course
    from residgrade.release.handout import ARCHIVE, PAGE, write_handout

    releases = {}
    if assignments:
        course = Course.open()
        releases = {name: course.release(name) for name in map(course.find_assignment, assignments)}
    wheel = write_handout(folder, releases, url)
    click.echo(f"Wrote {folder}. Post it on a web site, or only its {ARCHIVE} in your LMS.")
    click.echo(f"Students begin with {PAGE}.")
    click.echo(f"On Colab, the notebooks {'fetch' if url else 'ask for'} {wheel}")


COMMANDS = [handout]
