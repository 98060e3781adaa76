"""One student's version of an assignment, run and answered, as one page."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from residgrade.common.notebooks import is_folded
from residgrade.common.reasons import Held
from residgrade.course import Course
from residgrade.course.assignment.master import ID
from residgrade.course.secret import SAMPLE, read_secret, released_seal, require_secret
from residgrade.feedback import markup
from residgrade.grading.master_check import run_master
from residgrade.grading.preprocessors import CoursePreprocessors
from residgrade.grading.submission.repair import Cell
from residgrade.grading.workers import open_runner
from residgrade.release.generate import GeneratedAssignment, keys_to_release
from residlab.errors import InputError
from residlab.questions import Mistake
from residlab.questions.keys import Asked
from residlab.questions.kinds.base import Key

_SETS_ID = re.compile(rf"^{ID} *=.*", re.MULTILINE)
_DELIMITER = re.compile(r"^.*(?:BEGIN|END) (?:SOLUTION|MARK SCHEME).*\n?", re.MULTILINE)


@dataclass(frozen=True)
class Preview:
    page: str
    errors: list[str]  # what the cells raised


@dataclass(frozen=True)
class _Shown:
    """A cell, with the answer if it is a question's test."""

    parts: list[Markup]
    is_private: bool = False  # students do not get this text
    points: float | None = None
    asked: Asked | None = None
    mistakes: list[tuple[Mistake, str]] = field(default_factory=list)


def preview(course: Course, assignment: str, student: str) -> Preview:
    """Today's master and keys, on the cases that a release would give. It changes nothing."""
    paths = sorted(course.source(assignment).glob("*.ipynb"))
    with open_runner(course, paths, jobs=1, trusted=True) as runner:
        keys = keys_to_release(course, assignment)
        secret = _secret(course, assignment) if keys.personal else None
        generated = GeneratedAssignment(course, paths, keys, secret, student)
        notebooks = generated.solved()
        cells = [cell for notebook in notebooks for cell in notebook.cells]
        for cell in cells:  # a master may set its own id
            if cell.origin and cell.origin.is_answer:
                cell.source = _SETS_ID.sub(lambda _: f"{ID} = {student!r}", cell.source)
        spec, preprocessors = generated.spec, CoursePreprocessors(course, assignment)
        try:
            run_master(spec, notebooks, spec.solved_files, preprocessors, runner.run)
        except Held as held:
            raise InputError(f"The master could not be run: {held}.") from held
    errors = [f"{error['ename']}: {error['evalue']}" for cell in cells for error in cell.errors]
    errors += [f"A cell {cell.stopped}." for cell in cells if cell.stopped]
    return Preview(_page(generated, student, cells), errors)


def _secret(course: Course, assignment: str) -> bytes:
    if sealed := released_seal(course, assignment):
        return require_secret(course, assignment, sealed)
    return read_secret(course) or SAMPLE


def _page(generated: GeneratedAssignment, student: str, cells: list[Cell]) -> str:
    version = generated.keys.version(generated.secret, student)
    keys = generated.keys.keys_for(generated.secret, student)

    def shown(cell: Cell) -> _Shown:
        released = cell.origin
        assert released is not None
        if name := released.question:
            asked, mistakes = version.questions[name], _mistakes(keys[name])
            return _Shown(
                [], is_private=True, points=released.points, asked=asked, mistakes=mistakes
            )
        is_bare = bool(released.is_answer and released.name in generated.bare_answers)
        source = released.source if is_bare else _DELIMITER.sub("", cell.source)
        parts = list(_parts(cell, source, generated.spec.notebooks[0].language))
        return _Shown(parts, is_private=source != released.source, points=released.points)

    templates = Environment(
        loader=PackageLoader("residgrade.release", "."),
        autoescape=True,
        undefined=StrictUndefined,
    )
    return templates.get_template("preview.html").render(
        assignment=generated.spec.assignment,
        points=generated.spec.points,
        student=student,
        is_sample=generated.secret == SAMPLE,
        truths=version.truths,
        cells=map(shown, cells),
        code_styles=markup.CODE_STYLES,
    )


def _parts(cell: Cell, source: str, language: str) -> Iterator[Markup]:
    assert cell.origin is not None
    if cell.cell_type != "code":
        yield markup.prose(source, cell.origin.node.get("attachments"))
    elif not is_folded(cell.origin.node):
        yield markup.code(source, language)
    yield from map(markup.output, cell.outputs)


def _mistakes(key: Key) -> list[tuple[Mistake, str]]:
    return [(mistake, key.in_words(gives)) for mistake, gives in key.mistakes.items()]
