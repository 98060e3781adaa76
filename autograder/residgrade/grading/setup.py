"""What grading an assignment needs, once its release, keys and secret are found to agree."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import cached_property
from importlib.metadata import version

from residgrade.common.files import digest
from residgrade.common.notebooks import read_notebook
from residgrade.course import Course
from residgrade.course.assignment.notebook import ReleasedNotebook
from residgrade.course.assignment.spec import load_spec, require_current
from residgrade.grading.judge import Judge
from residgrade.grading.preprocessors import CoursePreprocessors


class Setup:
    def __init__(self, course: Course, assignment: str) -> None:
        self.course, self.assignment = course, assignment
        self.spec = load_spec(course, assignment)
        require_current(self.spec)
        self.spec.require_keys()
        self.judge = Judge(self.spec.keys, self.spec.secret)
        self.preprocessors = CoursePreprocessors(course, assignment)
        self.other_notebooks = list(_other_notebooks(course, assignment))

    @cached_property
    def conditions(self) -> str:
        """Everything but the code itself that could change what a run gives."""
        settings = self.course.grading
        limits = asdict(settings.run_limits())
        return digest(limits, settings.executor, settings.readable, version("residlab"))


def _other_notebooks(course: Course, assignment: str) -> Iterator[ReleasedNotebook]:
    for other in course.assignments():
        for path in course.release(other).glob("*.ipynb") if other != assignment else []:
            yield ReleasedNotebook.build(path.stem, read_notebook(path), {}, {})
