"""Give a student their own copy of the course, and open it in JupyterLab."""

import importlib.util
import os
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from jupyter_core.paths import jupyter_config_path
from traitlets.config import Application

from residlab import locations
from residlab.errors import InputError

FIRST_LESSON = "01-bands.ipynb"
_DEFAULT_EXCHANGE = Path("/usr/local/share/nbgrader/exchange")  # nbgrader's
_JUPYTER_DEFAULTS = Path(__file__).with_name("jupyter_defaults")


class Copied(NamedTuple):
    new: list[Path]
    kept: list[Path]


def default_folder() -> Path:
    """``residlab-lessons``, unless the student is already standing in their copy."""
    here = Path.cwd()
    is_a_copy = (here / FIRST_LESSON).exists() and here.resolve() != locations.LESSONS.resolve()
    return here if is_a_copy else here / "residlab-lessons"


def copy_course(folder: Path) -> Copied:
    """Copy the lessons and open assignments that are not there yet. Nothing is overwritten.

    An assignment goes just where nbgrader's Fetch would put it, so there is never a second copy
    for Submit to overlook. With an exchange it is left to Fetch, which has the instructor's own.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the lessons.")
    copied = Copied([], [])
    assignments = () if _has_exchange(folder) else locations.OPEN_ASSIGNMENTS
    wanted = [name for name in assignments if not _old_place(folder, name).exists()]
    for original, name in _course_files(wanted):
        is_new = _create(folder / name, original.read_bytes())
        (copied.new if is_new else copied.kept).append(name)
    return copied


def gather_assignments(folder: Path) -> list[str]:
    """Move work from ``assignments/``, where 0.1.0 put it, to where Submit looks, and say so."""
    notes = []
    for name in locations.OPEN_ASSIGNMENTS:
        old, new = _old_place(folder, name), folder / name
        if not old.is_dir():
            continue
        if new.exists():
            notes.append(
                f"You have two copies of {name}. Submit hands in {new}, and never {old}. Keep "
                "your work in the first, and delete the second."
            )
        else:
            old.rename(new)
            notes.append(f"Moved {old} to {new}, where Submit finds it.")
            with suppress(OSError):  # it still holds something
                old.parent.rmdir()
    return notes


def open_lab(folder: Path, *, first_visit: bool, options: Sequence[str] = ()) -> None:
    """Run JupyterLab in this interpreter until the student stops it."""
    if not importlib.util.find_spec("jupyterlab"):
        raise InputError(
            "The lessons are copied, but this Python has no JupyterLab. Open them in your own "
            "editor, or run: python -m pip install jupyterlab"
        )
    # Its kernels and terminals must find this environment, even if it was never activated.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    os.environ.setdefault("JUPYTER_PREFER_ENV_PATH", "1")
    # These keep JupyterLab's offer of news off the lesson, and a warning off the terminal.
    configs = [os.environ.get("JUPYTER_CONFIG_PATH"), str(_JUPYTER_DEFAULTS)]
    os.environ["JUPYTER_CONFIG_PATH"] = os.pathsep.join(filter(None, configs))
    os.chdir(folder)  # nbgrader's Assignment List fetches into the working directory

    from jupyterlab.labapp import LabApp

    arguments = [f"--ServerApp.root_dir={Path.cwd()}", "--allow-root", *options]
    arguments.append("--Application.log_level=ERROR")  # or the address is lost among fifty lines
    if first_visit:
        arguments.append(f"--LabApp.default_url=/lab/tree/{FIRST_LESSON}")
    LabApp.launch_instance(argv=arguments)  # type: ignore[no-untyped-call]


def _old_place(folder: Path, name: str) -> Path:
    return folder / "assignments" / name


def _has_exchange(folder: Path) -> bool:
    """Whether the Assignment List of a JupyterLab started in ``folder`` has an exchange to ask."""
    reader = Application(raise_config_file_errors=True)
    try:
        reader.load_config_file("nbgrader_config", path=[str(folder), *jupyter_config_path()])
    except Exception as error:  # the file is Python, and can raise anything
        raise InputError(f"Mend your nbgrader_config.py, which cannot be read: {error}") from None
    is_configured = "Exchange" in reader.config or "ExchangeFactory" in reader.config
    return is_configured or _DEFAULT_EXCHANGE.is_dir()


def _course_files(assignments: Sequence[str]) -> Iterator[tuple[Path, Path]]:
    folders = {locations.LESSONS: Path()}
    for name in assignments:
        folders[locations.RELEASES / name] = Path(name)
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
