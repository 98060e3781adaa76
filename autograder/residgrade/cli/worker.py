"""The commands for running students' code on another machine."""

import os
import sys
from pathlib import Path

import click

from residlab.errors import InputError


@click.command()
@click.option(
    "--container",
    is_flag=True,
    envvar="RESIDGRADE_CONTAINER",
    help="Set by the container's recipe.",
)
def worker(container: bool) -> None:
    """Run the code that `grade --via` sends. You need not start it yourself."""
    from residgrade.runner.remote.command import serve

    if sys.stdin.isatty():
        raise InputError(
            "residgrade is installed here. A worker is started by `residgrade grade --via` on the "
            "instructor's machine, with no terminal (so without -t)."
        )
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library that prints must not break a reply
    serve(sys.stdin.buffer, replies, container)


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def recipe(folder: Path) -> None:
    """Write what to install on a Linux machine that is to run students' code."""
    from residgrade.common.files import write_atomically
    from residgrade.course import Course
    from residgrade.grading.workers import worker_recipe

    contents = worker_recipe(Course.open())
    for path in folder.glob("*"):  # such as a Dockerfile that the instructor has edited
        if not path.is_file() or path.read_bytes() != contents.get(path.name):
            raise InputError(f"{folder} already holds another {path.name}. Name a new folder.")
    for name, data in contents.items():
        write_atomically(folder / name, data)
    click.echo(
        f"Wrote {folder}. It holds no key or solution. Copy it to the Linux machine, and there:\n"
        "  python3 -m venv ~/grader\n"
        "  ~/grader/bin/pip install -r requirements.txt *.whl\n"
        'Then, here: residgrade grade NAME --via "ssh HOST grader/bin/residgrade"'
    )


COMMANDS = [worker, recipe]
