"""Give a student their own copy of the course, and open it in JupyterLab."""

import os
import sysconfig
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from residlab import locations
from residlab.errors import InputError

FIRST_LESSON = "01-bands.ipynb"


class Copied(NamedTuple):
    new: list[Path]
    kept: list[Path]


def default_folder() -> Path:
    """``residlab-lessons``, unless the student is already standing in their copy."""
    here = Path.cwd()
    is_a_copy = (here / FIRST_LESSON).exists() and here.resolve() != locations.LESSONS.resolve()
    return here if is_a_copy else here / "residlab-lessons"


def copy_course(folder: Path) -> Copied:
    """Copy the lessons and open assignments that are not there yet. Nothing is overwritten."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the lessons.")
    copied = Copied([], [])
    for original, name in _course_files():
        is_new = _create(folder / name, original.read_bytes())
        (copied.new if is_new else copied.kept).append(name)
    return copied


def open_lab(folder: Path, *, first_visit: bool, options: Sequence[str] = ()) -> None:
    """Run JupyterLab in this interpreter until the student stops it."""
    # Its kernels and terminals must find this environment, even if it was never activated.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    os.environ.setdefault("JUPYTER_PREFER_ENV_PATH", "1")
    os.chdir(folder)  # nbgrader's Assignment List fetches into the working directory

    from jupyterlab.labapp import LabApp

    arguments = [f"--ServerApp.root_dir={Path.cwd()}", "--allow-root", *options]
    if first_visit:
        arguments.append(f"--LabApp.default_url=/lab/tree/{FIRST_LESSON}")
    LabApp.launch_instance(argv=arguments)  # type: ignore[no-untyped-call]


def _course_files() -> Iterator[tuple[Path, Path]]:
    folders = {locations.LESSONS: Path()}
    for name in locations.OPEN_ASSIGNMENTS:
        folders[locations.RELEASES / name] = Path("assignments", name)
    for source, destination in folders.items():
        if not source.is_dir():
            raise InputError(f"This installation lacks {source}. Install residlab again.")
        for path in sorted(source.rglob("*")):
            relative = path.relative_to(source)
            if path.is_file() and not any(part.startswith((".", "__")) for part in relative.parts):
                yield path, destination / relative


def _create(path: Path, content: bytes) -> bool:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        file = path.open("xb")
    except FileExistsError:
        return False
    try:
        with file:
            file.write(content)
    except BaseException:
        path.unlink()  # or the next run would keep half a lesson as the student's work
        raise
    return True
