"""The ``residgrade`` command."""

import click

from residgrade.cli import marking, term
from residlab.terminal import Group


@click.group(cls=Group, commands=[*marking.COMMANDS, *term.COMMANDS])
@click.version_option(package_name="residlab")
def main() -> None:
    """Release, grade and return nbgrader assignments. Run it in your course's folder."""
