"""An nbgrader course directory: its configuration, folders, gradebook and lock.

Importing nbgrader takes seconds, so nothing here does until the gradebook is opened.
"""

import difflib
import glob
import os
import re
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import unquote
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from filelock import FileLock, Timeout
from jupyter_core.paths import jupyter_config_path
from traitlets.config.loader import Config, PyFileConfigLoader

from residgrade.course.settings import Deadlines, Grading, stock_execution
from residlab.errors import InputError

if TYPE_CHECKING:
    from nbgrader.api import Gradebook
    from nbgrader.coursedir import CourseDirectory

CONFIG_FILE = "nbgrader_config.py"
GRADEBOOK_FILE = "gradebook.db"
STEPS = ("source", "release", "submitted", "autograded", "feedback")


class Course:
    def __init__(self, root: Path, config: Config) -> None:
        self.root = root
        self.config = config
        self.grading = Grading(config)
        self.deadlines = Deadlines(config)
        self.state = root / ".residgrade"
        self._lock = FileLock(self.state / "lock", is_singleton=True)

    @classmethod
    def open(cls, root: Path | str = ".") -> Self:
        """Open the course in this folder, with the configuration that nbgrader would read."""
        root = Path(root).resolve()
        if str(root) not in sys.path:
            sys.path.append(str(root))  # a course's plug-ins lie beside its configuration
        config = Config()
        for folder in [*map(Path, reversed(jupyter_config_path())), root]:
            config.merge(_read_config(folder))
        course = cls((root / config.CourseDirectory.get("root", "")).resolve(), config)
        if not (root / CONFIG_FILE).exists() and not course.assignments():
            raise InputError(
                f"{root} is not a course folder: it has no {CONFIG_FILE} and no assignment. "
                "Change to your course's folder, or make one with `residgrade init DIR`."
            )
        return course

    def source(self, assignment: str) -> Path:
        return self._folder("source", ".", assignment)

    def release(self, assignment: str) -> Path:
        return self._folder("release", ".", assignment)

    def submitted(self, student: str, assignment: str) -> Path:
        return self._folder("submitted", student, assignment)

    def autograded(self, student: str, assignment: str) -> Path:
        return self._folder("autograded", student, assignment)

    def feedback(self, student: str, assignment: str) -> Path:
        return self._folder("feedback", student, assignment)

    def assignments(self) -> list[str]:
        names = _folder_names(self.source("\0"))
        return [name for name in names if any(self.source(name).glob("*.ipynb"))]

    def submitters(self, assignment: str) -> list[str]:
        names = _folder_names(self.submitted("\0", assignment))
        return [name for name in names if name not in self.excluded_students]

    @cached_property
    def excluded_students(self) -> set[str]:
        return set(self.config.CourseDirectory.get("student_id_exclude", "").split(","))

    def find_assignment(self, name: str) -> str:
        """The assignment's name, also when given as a path such as ``source/counts/``."""
        name, known = Path(name).name, self.assignments()
        if name in known:
            return name
        close = difflib.get_close_matches(name.lower(), known, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"It has: {', '.join(known) or 'none'}."
        raise InputError(f"This course has no assignment {name!r}. {hint}")

    @property
    def private_paths(self) -> list[Path]:
        """Everything of the course's that student code must not see, wherever it lies."""
        folders = [self.root / self._step_directory(step) for step in STEPS]
        url = self.config.CourseDirectory.get("db_url", "")
        database = unquote(url.partition("sqlite:///")[2].partition("?")[0])
        exchange = self.config.Exchange.get("root", "/usr/local/share/nbgrader/exchange")
        others = [self.state, self.root / "keys", self.root / database, self.root / exchange]
        return list(dict.fromkeys([self.root, *folders, *others]))

    @cached_property
    def timezone(self) -> ZoneInfo:
        name = self.deadlines.timezone
        if self.deadlines.due and not name:
            raise InputError(
                f"{CONFIG_FILE} sets due dates but no time zone. "
                'Add one, as in c.Deadlines.timezone = "America/New_York".'
            )
        try:
            return ZoneInfo(name or "UTC")
        except (ZoneInfoNotFoundError, ValueError, OSError) as error:
            raise InputError(
                f"{CONFIG_FILE}: {name!r} is not a time zone. Name a place, as in 'Europe/London'."
            ) from error

    @property
    def kernel(self) -> str:
        """The kernel that the course told nbgrader to grade in, if any."""
        return str(stock_execution(self.config).get("kernel_name", ""))

    @cached_property
    def directory(self) -> "CourseDirectory":
        from nbgrader.coursedir import CourseDirectory

        url = self.config.CourseDirectory.get("db_url") or gradebook_url(self.root)
        return CourseDirectory(config=self.config, root=str(self.root), db_url=url)

    @contextmanager
    def gradebook(self) -> Iterator["Gradebook"]:
        from nbgrader.api import Gradebook
        from sqlalchemy.exc import DatabaseError

        # nbgrader runs `alembic` by name to make a gradebook, and no environment may be active.
        scripts, path = sysconfig.get_path("scripts"), os.environ.get("PATH", "")
        if scripts not in path.split(os.pathsep):
            os.environ["PATH"] = os.pathsep.join([scripts, path])
        try:
            with Gradebook(self._usable_gradebook, self.directory.course_id) as gradebook:
                yield gradebook
        except DatabaseError as error:
            raise InputError(
                f"The gradebook could not be used: {error.orig}. What was saved before is intact; "
                "mend that and run the command again."
            ) from error

    @cached_property
    def _usable_gradebook(self) -> str:
        """Checked before nbgrader opens it, as the tables that it adds would stop an upgrade."""
        from residgrade.course.database import require_current_tables, require_in_place

        url: str = self.directory.db_url
        if url == gradebook_url(self.root):
            require_in_place(self.root / GRADEBOOK_FILE)
        require_current_tables(url)
        return url

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Keep other commands from changing the course. A killed holder frees the lock."""
        self.state.mkdir(exist_ok=True)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            print("Waiting for another command in this course to finish…", file=sys.stderr)
            self._lock.acquire()
        try:
            yield
        finally:
            self._lock.release()

    def _step_directory(self, step: str) -> Any:
        return self.config.CourseDirectory.get(f"{step}_directory", step)

    def _folder(self, step: str, student: str, assignment: str) -> Path:
        structure: str = self.config.CourseDirectory.get(
            "directory_structure", "{nbgrader_step}/{student_id}/{assignment_id}"
        )
        return self.root / structure.format(
            nbgrader_step=self._step_directory(step), student_id=student, assignment_id=assignment
        )


def gradebook_url(root: Path) -> str:
    """nbgrader's default, with the two signs escaped that a URL would not take as they stand."""
    return "sqlite:///" + str(root / GRADEBOOK_FILE).replace("%", "%25").replace("?", "%3F")


def _folder_names(template: Path) -> list[str]:
    """The names that make an existing folder when put in place of the NUL in the template."""
    before, after = str(template).split("\0", 1)
    pattern = re.compile(f"{re.escape(before)}(.+){re.escape(after)}", re.DOTALL)
    found = glob.glob(f"{glob.escape(before)}*{glob.escape(after)}")  # noqa: PTH207
    return sorted(
        match[1] for path in found if Path(path).is_dir() and (match := pattern.match(path))
    )


def _read_config(folder: Path) -> Config:
    path = folder / CONFIG_FILE
    if not path.is_file():
        return Config()
    try:
        config: Config = PyFileConfigLoader(str(path.absolute())).load_config()
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = "".join(f", line {frame.lineno}" for frame in frames if frame.filename == str(path))
        raise InputError(f"{path}{lines}: {type(error).__name__}: {error}") from error
    return config
