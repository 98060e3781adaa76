"""The commands that carry an assignment from the LMS and back."""

from pathlib import Path

import click


@click.command()
@click.argument("assignment")
@click.option("--to", "target", type=click.Choice(["csv"]), default="csv")
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path))
def export(assignment: str, target: str, output: Path | None) -> None:
    """Write the grades."""
    from residgrade.course import Course
    from residgrade.files import write_atomically
    from residgrade.ledger import load_results
    from residgrade.lms.table import as_text, grade_table

    course = Course.open(Path())
    data = as_text(grade_table(load_results(course, course.find_assignment(assignment)))).encode()
    if output:
        write_atomically(output, data)
    else:
        click.echo(data, nl=False)


COMMANDS = [export]
