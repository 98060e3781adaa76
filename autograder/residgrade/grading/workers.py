"""Starting the runner that a course's settings ask for: here, behind a command, or on Dask."""

import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import cast

from residgrade.course import Course
from residgrade.grading.preload import imported_modules, names_imported
from residgrade.runner import CannotConfine, LocalRunner, Runner, RunOptions
from residgrade.runner.model import Executor
from residlab.cores import usable_cores
from residlab.errors import InputError

# What `--via` can be given, if this machine has the program.
_WAYS_TO_LINUX = ("docker", "podman", *["wsl"] * (sys.platform == "win32"), "ssh HOST")


@contextmanager
def open_runner(
    course: Course,
    masters: Iterable[Path],
    jobs: int | None = None,
    scheduler: str | None = None,
    trusted: bool = False,
) -> Iterator[Runner]:
    """``trusted`` code is the instructor's own, so it also runs where nothing can be confined."""
    settings = course.grading
    options = RunOptions(
        settings.run_limits(),
        cast(Executor, settings.executor),
        settings.confined and ("if possible" if trusted else True),
        private=list(map(str, course.private_paths)),
        readable=[_data_folder(course, path) for path in settings.readable],
        preload=imported_modules(masters),
    )
    if scheduler or settings.via:
        runner = _remote_runner(course, options, jobs, scheduler)
    else:
        runner = LocalRunner(options, jobs or usable_cores())
    try:
        with runner:
            yield runner
    except CannotConfine as error:
        raise InputError(f"{error} {_ways_forward()}") from error


def worker_recipe(course: Course) -> dict[str, bytes]:
    """One for the whole course, so that one image or installation serves every assignment."""
    from residgrade.runner.remote.container import recipe

    imported = []
    for folder in map(course.source, course.assignments()):
        imported += imported_modules(folder.glob("*.ipynb"))
        for module in folder.rglob("*.py"):
            imported += names_imported(module.read_text(encoding="utf-8", errors="replace"))
    return recipe(imported, course.grading.libraries)


def _data_folder(course: Course, path: str) -> str:
    """On Windows, ``/data`` is a path of the Linux machine, and must not gain a drive."""
    return path if path.startswith("/") else str(course.root / Path(path).expanduser())


def _remote_runner(
    course: Course, options: RunOptions, jobs: int | None, scheduler: str | None
) -> Runner:
    from residgrade.runner.remote import RemoteRunner
    from residgrade.runner.remote.cluster import DaskTransport
    from residgrade.runner.remote.command import CommandTransport, worker_command
    from residgrade.runner.remote.container import ENGINES, container_command

    if scheduler:
        return RemoteRunner(DaskTransport(scheduler), options)
    via = course.grading.via.strip()
    if via in ENGINES:
        command = container_command(via, worker_recipe(course))
    else:
        command = worker_command(via)
    # A release should learn that the worker cannot confine, before any student hands in.
    options = replace(options, confined=bool(options.confined))
    return RemoteRunner(CommandTransport(command), options, jobs)


def _ways_forward() -> str:
    """Whole commands and settings, since the desk and Formgrader's buttons take no options."""
    found = [via for via in _WAYS_TO_LINUX if shutil.which(via.split()[0])]
    ways = found or ["docker"]
    offers = "".join(f'\n  residgrade grade NAME --via "{via}"' for via in ways)
    return (
        f"Nothing was run. {'Run' if found else 'Install Docker, and run'} it elsewhere:{offers}\n"
        "To make that the rule for every command and button, put it in nbgrader_config.py, as in "
        f'c.Grading.via = "{ways[0]}".\n'
        "If you trust every submission with your files: residgrade grade NAME --unconfined, or "
        "c.Grading.confined = False."
    )
