"""What grading an assignment needs, once its release, keys and secret are found to agree."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import cached_property
from importlib.metadata import version

from residgrade.assignment.blueprint import Blueprint, load_blueprint, require_current
from residgrade.assignment.sheet import Sheet
from residgrade.course import Course
from residgrade.course.secret import require_secret, seal_of
from residgrade.files import digest
from residgrade.grading.extras import Extras
from residgrade.grading.judge import Judge
from residgrade.notebooks import read_notebook
from residlab.errors import InputError


class Setup:
    def __init__(self, course: Course, assignment: str) -> None:
        self.course, self.assignment = course, assignment
        self.blueprint = load_blueprint(course, assignment)
        require_current(self.blueprint)
        self.blueprint.require_keys()
        self.judge = Judge(self.blueprint.keys, _secret(self.blueprint))
        self.extras = Extras(course, assignment)
        self.other_sheets = list(_other_sheets(course, assignment))

    @cached_property
    def conditions(self) -> str:
        """Everything but the code itself that could change what a run gives."""
        settings = self.course.grading
        limits = asdict(settings.run_limits())
        return digest(limits, settings.executor, settings.readable, version("residlab"))


def _secret(blueprint: Blueprint) -> bytes | None:
    if not blueprint.keys.personal:
        return None
    name = blueprint.assignment
    secret = require_secret(blueprint.course, name, seal_of(blueprint.sheets[0].metadata))
    for file, data in blueprint.keys.release_files(secret).items():
        if blueprint.files.get(file) != data:
            raise InputError(
                f"keys/{name}.py no longer draws the cases in release/{name}/{file}, so its "
                "answers would be for other data. Undo the change to how cases are drawn."
            )
    return secret


def _other_sheets(course: Course, assignment: str) -> Iterator[Sheet]:
    for other in course.assignments():
        for path in course.release(other).glob("*.ipynb") if other != assignment else []:
            yield Sheet.build(path.stem, read_notebook(path), {}, {})
