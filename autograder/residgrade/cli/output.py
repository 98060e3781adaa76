"""What the commands share: their usual options, and how they print."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from residgrade.common.wording import printable

if TYPE_CHECKING:
    from residgrade.course import Course

SHEET = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the outcome as JSON.")


def show(outcome: object, lines: Iterable[str], as_json: bool = False) -> None:
    if as_json:
        click.echo(json.dumps(outcome, indent=1, default=vars))
    else:
        click.echo("\n".join(map(printable, lines)))


def wants_next_step() -> bool:
    """The desk shows the next step as a button, and tells its commands not to print it."""
    return "RESIDGRADE_NO_NEXT_STEP" not in os.environ


def show_next_step(course: "Course", assignment: str) -> None:
    from residgrade.status import standing

    if wants_next_step() and (command := standing(course, assignment).next):
        click.echo(printable(f"Next: {command}"))
