"""What grading an assignment needs, once its release, keys and secret are found to agree."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import cached_property
from importlib.metadata import version

from residgrade.assignment.blueprint import load_blueprint, require_current
from residgrade.assignment.sheet import Sheet
from residgrade.course import Course
from residgrade.files import digest
from residgrade.grading.extras import Extras
from residgrade.grading.judge import Judge
from residgrade.notebooks import read_notebook


class Setup:
    def __init__(self, course: Course, assignment: str) -> None:
        self.course, self.assignment = course, assignment
        self.blueprint = load_blueprint(course, assignment)
        require_current(self.blueprint)
        self.blueprint.require_keys()
        self.judge = Judge(self.blueprint.keys, self.blueprint.secret)
        self.extras = Extras(course, assignment)
        self.other_sheets = list(_other_sheets(course, assignment))

    @cached_property
    def conditions(self) -> str:
        """Everything but the code itself that could change what a run gives."""
        settings = self.course.grading
        limits = asdict(settings.run_limits())
        return digest(limits, settings.executor, settings.readable, version("residlab"))


def _other_sheets(course: Course, assignment: str) -> Iterator[Sheet]:
    for other in course.assignments():
        for path in course.release(other).glob("*.ipynb") if other != assignment else []:
            yield Sheet.build(path.stem, read_notebook(path), {}, {})
