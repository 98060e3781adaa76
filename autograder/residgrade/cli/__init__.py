"""The ``residgrade`` command."""

import gc

import click

from residgrade.cli import authoring, grading, handout, lms, overrides, overview, worker
from residlab.terminal import Group

PARTS = (authoring, grading, handout, lms, overrides, overview, worker)


@click.group(cls=Group, commands=[command for part in PARTS for command in part.COMMANDS])
@click.version_option(package_name="residlab")
def main() -> None:
    """Release, grade and return nbgrader assignments. Run it in your course's folder."""
    # A large class's results are many small objects and no cycles. Looking for cycles among them
    # as often as Python does would take a third of the time.
    gc.set_threshold(100_000)
