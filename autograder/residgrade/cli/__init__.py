"""The ``residgrade`` command."""

import sys

import click

from residgrade.cli import authoring, marking, overview, term
from residlab.terminal import Group


@click.group(
    cls=Group, commands=[*authoring.COMMANDS, *marking.COMMANDS, *term.COMMANDS, *overview.COMMANDS]
)
@click.version_option(package_name="residlab")
def main() -> None:
    """Release, grade and return nbgrader assignments. Run it in your course's folder."""
    # jsonschema, under nbgrader, spends a second building this optional grammar for a format that
    # no notebook uses. Marked as absent, it is passed over.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
