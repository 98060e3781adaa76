"""The course, assignments and students that one of nbgrader's commands or buttons works on."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from residgrade.common.wording import some
from residgrade.course import CONFIG_FILE, Course
from residgrade.gradebook.results import Status, StudentResult
from residlab.errors import InputError


def course_of(part: Any, root: str) -> Course:
    """``part`` is a converter, an exchange, a plug-in or nbgrader's API.

    Formgrader lays each reading of the configuration over the last, so an option that was removed
    would stay in force until Jupyter stops. Under it, the files are read afresh.
    """
    owner = part
    while owner is not None and getattr(owner, "name", "") != "formgrade":
        owner = owner.parent
    if owner is None:
        return Course(Path(root), part.config)
    course = Course.open() if owner.load_cwd_config and Path(CONFIG_FILE).exists() else None
    return course if course and course.root == Path(root).resolve() else Course.open(root)


def matching(names: Iterable[str], pattern: str) -> list[str]:
    """nbgrader takes a pattern for a name. One that is a name stands for that alone."""
    names = list(names)
    return [pattern] if pattern in names else [one for one in names if fnmatchcase(one, pattern)]


def require_graded(results: Iterable[StudentResult], assignment: str) -> None:
    if waiting := [result for result in results if result.status is Status.UNGRADED]:
        why = "".join(f" ({note})" for note in waiting[0].notes)
        raise InputError(
            f"No feedback for {some([one.student for one in waiting])}: not graded yet{why}. "
            f"Regrade first, with Autograde or `residgrade grade {assignment}`."
        )
